"""The page beside the straight path. These wait in real time, so `make test-slow` runs them."""

import io
import re
import signal
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from browsing import CAMERAS_ON, CHROMIUM, PAINTED, browser_page, log_in, until
from gradio_client import Client, handle_file
from media import write_video
from playwright.sync_api import expect
from proxies import FIREFOX, NGINX, firefox, free_port, nginx
from running import app_server, eventually, local_app, page_url, started

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")]
HIDE = "hidden => { Object.defineProperty(document, 'hidden', {value: hidden, configurable: true}); document.dispatchEvent(new Event('visibilitychange')) }"


def more_frames(page, count=30):
    analysed = "replies.flatMap(reply => reply.samples).length"
    until(page, f"{analysed} > {page.evaluate(analysed) + count}")


def downloaded(page, name="Download tables"):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).click()
    return Path(download.value.path()).read_bytes()


def tables(page, name="Download tables"):
    with zipfile.ZipFile(io.BytesIO(downloaded(page, name))) as files:
        return pd.read_csv(files.open("frames.csv")), pd.read_csv(files.open("smiles.csv"))


def assert_cards_equal(page, smiles):
    cards = page.locator(".card").evaluate_all("cards => cards.map(({dataset: d}) => [+d.onset, +d.who, +d.p])")
    rows = smiles[["onset_s", "person", "p_spontaneous"]].fillna(0).to_numpy()
    assert len(cards) == len(rows) > 0 and rows == pytest.approx(pd.DataFrame(sorted(cards)).to_numpy(), abs=1e-3)


def test_analysis_goes_on_out_of_sight_and_through_a_cut_and_the_tables_equal_the_cards(app, camera):
    with browser_page(camera, viewport={"width": 400, "height": 300}) as page:
        page.goto(app)
        expect(page.locator(".card").first).to_be_attached()
        page.locator(".card").first.scroll_into_view_if_needed()
        expect(page.locator("[data-video]")).not_to_be_in_viewport()
        more_frames(page, 60)
        page.get_by_role("tab", name="About").click()
        more_frames(page)
        expect(page.get_by_role("button", name="Camera is on")).to_be_in_viewport()
        page.get_by_role("tab", name="Live").click()

        page.context.set_offline(True)
        expect(page.locator("[data-status]")).to_contain_text("Reconnecting")
        expect(page.locator("[data-title]")).to_have_text("No connection")
        assert downloaded(page).startswith(b"face,person,onset_s")
        page.wait_for_timeout(2000)
        page.context.set_offline(False)
        more_frames(page)

        page.evaluate(HIDE, True)
        expect(page).to_have_title("Paused: smilestream")
        page.evaluate(HIDE, False)
        expect(page.locator("[data-note]")).to_contain_text("was hidden")

        asked = []
        page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
        page.evaluate("location.reload()")
        more_frames(page)
        assert asked == ["beforeunload"]

        page.get_by_role("button", name="Camera is on").click()
        assert page.evaluate(CAMERAS_ON) == 0
        expect(page.locator("[data-status]")).to_have_text("The camera is off.")
        frames, smiles = tables(page)
        assert 0 < frames["time_s"].diff().min() <= frames["time_s"].diff().max() < 1.5
        assert_cards_equal(page, smiles)


def test_a_hung_server_does_not_hold_the_camera_and_a_lost_camera_starts_again(camera):
    with app_server() as (url, server), browser_page(camera) as page:
        page.goto(url)
        expect(page.locator(".card").first).to_be_visible()
        server.send_signal(signal.SIGSTOP)
        try:
            expect(page.locator("[data-title]")).to_have_text("No connection")
            expect(page.locator("[data-rate]")).to_be_empty()
            page.get_by_role("button", name="Stop").click()
            assert page.evaluate(CAMERAS_ON) == 0
            assert_cards_equal(page, pd.read_csv(io.BytesIO(downloaded(page))))
        finally:
            server.send_signal(signal.SIGCONT)
        expect(page.locator("[data-status]")).to_have_text("The camera is off.")

        page.get_by_role("button", name="Start the camera").click()
        more_frames(page)
        assert len(tables(page, "Download the tables of")[1]) >= 1
        page.evaluate("tracks.at(-1).enabled = false")
        expect(page.locator("[data-status]")).to_contain_text(re.compile("frozen|stopped sending"))
        page.evaluate("tracks.at(-1).stop()")
        expect(page.locator("[data-problem]").first).to_have_text("The camera was disconnected.")
        page.get_by_role("button", name="Start the camera").click()
        more_frames(page)


def test_a_double_click_records_once_and_a_failed_poll_loses_nothing(camera):
    with local_app(keep_s=3600) as (client, _, url), browser_page(camera) as page:
        page.goto(url)
        page.get_by_role("button", name="Stop").click()
        page.get_by_role("tab", name="Video").click()
        page.get_by_role("button", name="Record").dblclick(delay=100)
        expect(page.get_by_role("timer")).to_have_text("Recording 0:02")
        assert page.evaluate(CAMERAS_ON) == 1
        page.route("**/videos/*?reading=*", lambda route: route.abort(), times=3)
        page.get_by_role("button", name="Stop and analyse").dblclick(delay=100)
        expect(page.locator("[data-result] h2").first).to_contain_text("of 1 person")
        assert page.evaluate(CAMERAS_ON) == 0

        page.get_by_role("button", name="Try the synthetic sample").click()
        expect(page.locator("[data-result] h2").first).to_contain_text("2 smiles")
        earlier = page.locator("section[data-earlier]")
        link = earlier.get_by_role("link", name="frames.csv").get_attribute("href")
        assert client.get(link).status_code == 200
        client.delete(link.removesuffix("/frames.csv"))
        expect(earlier).to_contain_text("The server has deleted these files.")
        expect(earlier.get_by_role("link")).to_have_count(0)


def test_a_job_whose_visitor_has_vanished_stops_and_leaves_no_file(frames, long_clip, tmp_path):
    with local_app(idle_s=3) as (_, sweep, url), browser_page() as page:
        page.goto(url)
        page.get_by_role("tab", name="Video").click()
        page.locator("[data-file]").set_input_files(long_clip)
        expect(page.locator(".card").first).to_be_visible()
        page.context.set_offline(True)
        eventually(lambda: sweep() == [], 10)
        page.context.set_offline(False)
        expect(page.locator("[data-problem]").last).to_contain_text("have been deleted")


def test_logging_out_ends_only_that_visitor(camera):
    with app_server("--auth", "ada:secret") as (url, _), browser_page(camera) as staying:
        leaving = staying.context.browser.new_page()
        for page in (staying, leaving):
            log_in(page, url)
            page.get_by_role("tab", name="Video").click()
            page.get_by_role("button", name="Try the synthetic sample").click()
        kept, gone = (page.get_by_role("link", name="faces.csv").get_attribute("href") for page in (staying, leaving))
        leaving.get_by_role("link", name="Log out").click()
        expect(leaving.get_by_label("Password")).to_be_visible()
        assert [staying.request.get(link).status for link in (kept, gone)] == [200, 404]
        assert leaving.request.get(kept).status == 401
        more_frames(staying)


@pytest.mark.parametrize("script", ["**/scripts/painter.js", "**/assets/index-*.js"])
def test_a_failed_script_is_reported_and_fetched_again(app, script):
    with browser_page() as page:
        page.route(script, lambda route: route.abort(), times=1)
        page.goto(app)
        expect(page.get_by_text("could not be downloaded")).to_be_visible()
        expect(page.get_by_text("The camera was refused")).to_be_visible()


def test_the_live_page_tells_an_end_and_keeps_runs_apart(frames, clip, long_clip, tmp_path):
    port = free_port()
    with browser_page() as page:
        with started("live", write_video(tmp_path / "a.mp4", frames), "--port", port) as process:
            page.goto(page_url(process))
            assert process.wait(60) == 0
        page.wait_for_timeout(2500)
        expect(page.locator("[data-status]")).to_have_text("This run has ended. The source is at its end.")
        expect(page.locator(".card")).to_have_count(1)
        page.locator(".card").evaluate("card => card.id = 'old'")
        with started("live", long_clip, "--port", port) as process:
            expect(page.locator("[data-status]")).to_have_text("Analysing.")
            expect(page.locator("#old")).to_have_count(0)
            process.kill()
            expect(page.locator("[data-status]")).to_have_text("The server does not answer.")


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
@pytest.mark.parametrize("root", ["", "/lab/smiles", "/smilestream"])
def test_every_tab_works_behind_nginx_with_a_login(camera, clip, tmp_path, root):
    port, options = free_port(), ["--root-path", root] * bool(root)
    with (
        app_server("--auth", "ada:secret", "--port", port, *options),
        nginx(tmp_path, port, root) as url,
        browser_page(camera, ignore_https_errors=True) as page,
    ):
        origins = set()
        page.on("request", lambda request: request.url.startswith("http") and origins.add(request.url.split("/")[2]))
        log_in(page, url.rstrip("/"))
        assert [(cookie["secure"], cookie["path"]) for cookie in page.context.cookies()] == [(True, f"{root}/")]
        more_frames(page)
        page.get_by_role("button", name="Stop").click()
        page.get_by_role("tab", name="Video").click()
        page.locator("[data-file]").set_input_files(clip)
        with page.expect_download() as download:
            page.get_by_role("link", name="overlay.mp4").click()
        assert download.value.failure() is None
        page.get_by_role("tab", name="Explorer").click()
        expect(page.locator(".keyed")).to_contain_text("%")
        page.get_by_role("link", name="Log out").click()
        expect(page.get_by_label("Password")).to_be_visible()
        assert page.url == url and origins == {url.split("/")[2]}
        client = Client(url, auth=("ada", "secret"), ssl_verify=False, verbose=False, download_files=tmp_path)
        assert client.predict(handle_file(clip), api_name="/analyze")[0]["smiles"] == 1


@pytest.mark.skipif(not FIREFOX, reason="firefox-esr is not installed")
def test_an_upload_finds_its_way_to_its_result_in_firefox(app, clip, tmp_path):
    def one(selector):
        return f"document.querySelector('{selector}')"

    with firefox(tmp_path, app) as browser:
        assert "frames a second" in browser.until(f"{one('[data-rate]')}?.textContent")
        browser.run(f"{one('[data-stop]')}.click(); document.querySelectorAll('[role=tab]')[1].click()")
        browser.until(f"Boolean({one('[data-file]')}?.onchange)")
        chooser = {"sharedId": browser.run(one("[data-file]"))["sharedId"]}
        browser.send("input.setFiles", context=browser.context, element=chooser, files=[str(clip)])
        link = browser.until(f"{one('[download^=frames]')}?.href")
        assert browser.until(f"fetch('{link}').then(reply => reply.text())").count("\n") == 121
        browser.run(f"{one('[data-result] .card button')}.click()")
        browser.until(f"{one('[data-player]')}.currentTime > 1.5 && !{one('.playhead')}.hidden")
        browser.until(f"({PAINTED})({one('[data-painted]')}) > 2000")
