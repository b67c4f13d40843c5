import re
import zipfile

import numpy as np
import pytest
from browsing import CHROMIUM, PAINTED, browser_page, log_in, slow_link, until
from media import portrait, scarfed, write_video
from playwright.sync_api import expect
from running import page_url, snapshot, started

import smilestream
from smilestream.app.routes import SAMPLE
from smilestream.networks.models import Models
from smilestream.output.pages import clock
from smilestream.signals.mouth import proportions
from smilestream.signals.perception import PerceptionModel

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
PLAYHEAD = "document.querySelector('.playhead')"


@pytest.mark.parametrize("delay_ms", [pytest.param(0, marks=pytest.mark.slow), 150])
def test_the_webcam_gets_an_overlay_a_verdict_and_its_tables(app, camera, delay_ms):
    with browser_page(camera, slow_link(delay_ms)) as page:
        page.goto(app)
        expect(page.locator(".card:not(.none) .verdict").first).to_have_text(re.compile("Spontaneous|Posed|Uncertain"))
        strength = page.evaluate("replies.flatMap(reply => reply.samples).map(sample => sample[1] ?? 0)")
        at_rest = np.flatnonzero(np.array(strength) < 0.4)  # the session may have begun within a smile
        assert max(strength[at_rest[0] : at_rest[-1]]) > 0.9
        expect(page.locator("[data-rate]")).to_contain_text("frames a second")
        until(page, f"({PAINTED})(document.querySelector('[data-overlay]')) > 2000")
        for layer in ("mesh", "lips and eyes"):
            page.get_by_label(layer).uncheck()
        until(page, f"({PAINTED})(document.querySelector('[data-overlay]')) == 0")

        page.get_by_role("button", name="Stop").click()
        expect(page.locator("[data-status]")).to_have_text("The camera is off.")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download tables").click()
        assert zipfile.ZipFile(download.value.path()).read("smiles.csv").count(b"\n") >= 2


def test_a_refused_camera_is_explained_and_videos_still_work(app, frames, clip, long_clip, tmp_path):
    with browser_page() as page:
        page.goto(app)
        expect(page.get_by_role("alert")).to_contain_text("The camera was refused")
        page.get_by_role("tab", name="Video").click()
        (tmp_path / "<img src=x>.mp4").write_text("words")
        page.locator("[data-file]").set_input_files(tmp_path / "<img src=x>.mp4")
        expect(page.get_by_role("alert")).to_contain_text("<img src=x>.mp4: not a video")

        page.locator("[data-file]").set_input_files(clip)
        expect(page.get_by_role("link", name="frames.csv")).to_be_visible()
        expect(page.locator(".card")).to_have_count(1)
        assert page.locator("[data-player]").evaluate("video => video.src").startswith("blob:")
        page.get_by_role("button", name="Play from").press("Enter")
        assert page.locator("[data-player]").evaluate("video => video.currentTime") >= 0.95
        until(page, "document.querySelector('[data-player]').currentTime > 1.5")
        until(page, f"({PAINTED})(document.querySelector('[data-painted]')) > 2000")
        until(page, f"{PLAYHEAD}.offsetLeft / {PLAYHEAD}.parentElement.offsetWidth > 0.3")
        for name in ("frames.csv", "overlay.mp4"):
            with page.expect_download() as download:
                page.get_by_role("link", name=name).click()
            download.value.save_as(tmp_path / name)
        assert (tmp_path / "frames.csv").read_text().count("\n") == 121
        with smilestream.open_video(tmp_path / "overlay.mp4") as overlay:
            assert len(list(overlay)) == 120

        page.locator("[data-file]").set_input_files(write_video(tmp_path / "a.avi", frames[:10], "mpeg4"))
        until(page, "(v => v.src.endsWith('overlay.mp4') && v.videoWidth)(document.querySelector('[data-player]'))")

        page.locator("[data-file]").set_input_files(long_clip)
        expect(page.locator(".card").first).to_be_visible()
        expect(page.locator("[data-step]")).to_have_text("Analysing")

        page.get_by_role("button", name="Try the synthetic sample").click()
        expect(page.locator("[data-result] h2").first).to_contain_text("2 smiles")


def test_recording_and_the_explorer(app, camera):
    with browser_page(camera, slow_link(150)) as page:  # so that the sliders move while replies are on their way
        page.goto(app)
        until(page, "replies.some(reply => reply.face)")
        page.get_by_role("button", name="Stop").click()
        page.get_by_role("tab", name="Video").click()
        page.get_by_role("button", name="Record").click()
        expect(page.get_by_role("timer")).to_have_text(re.compile("Recording (?!0:0[01])"))
        page.get_by_role("button", name="Stop and analyse").click()
        expect(page.locator("[data-result] h2").first).to_contain_text("of 1 person")

        page.get_by_role("tab", name="Explorer").click()
        happy, mouth = page.locator(".keyed .bars > :nth-child(3)"), page.locator(".lips")
        expect(happy).to_contain_text("%")
        before, shape = happy.inner_text(), mouth.get_attribute("d")
        page.get_by_role("slider").first.press("End")
        expect(happy).not_to_have_text(before)
        assert int(happy.inner_text()[:-1]) > int(before[:-1]) and mouth.get_attribute("d") != shape

        page.set_viewport_size({"width": 360, "height": 640})
        for name, place in (("Extent", "0"), ("Dental show", "-1"), ("Angle", "1")):
            page.get_by_role("slider", name=name).fill(place)
        expect(page.get_by_role("slider", name="Angle")).to_have_attribute(
            "aria-valuetext", re.compile("^1, read as happy")
        )
        page.get_by_role("button", name="My mouth").scroll_into_view_if_needed()
        for shown in (mouth, page.locator(".keyed"), page.get_by_role("slider", name="Angle")):
            expect(shown).to_be_in_viewport(ratio=0.99)
        drawn = np.array(re.findall(r"[-\d.e]+", mouth.get_attribute("d")), float).reshape(1, 30, 2) * (1, -1)
        assert proportions(drawn)[0, 1] < 0.01 < proportions(drawn)[0, 2]
        widths = page.locator(".keyed i").evaluate_all("bars => bars.map(bar => parseFloat(bar.style.width) / 100)")
        assert widths == pytest.approx(PerceptionModel(Models())(drawn)[0], abs=1e-4)
        page.get_by_role("button", name="My mouth").click()
        expect(page.get_by_role("button", name="My mouth")).to_have_attribute("aria-pressed", "true")


@pytest.mark.slow
def test_the_live_command_shows_its_source_after_a_login(long_clip):
    with started("live", long_clip, "--auth", "ada:secret") as process, browser_page() as page:
        log_in(page, page_url(process))
        expect(page.locator(".card").first).to_be_visible()
        assert (
            page.locator("[data-picture]").evaluate(
                "picture => picture.decode().catch(() => {}).then(() => picture.naturalWidth)"
            )
            == 480
        )


def test_smiles_are_reviewed_by_keyboard_and_a_killed_server_loses_nothing(tmp_path):
    smilestream.analyze(SAMPLE, tmp_path, video=False)
    found, options = snapshot(tmp_path), ("review", tmp_path, "--coder", "ada")
    with browser_page() as page:
        with started(*options, "--blind", "--auth", "ada:secret") as process:
            url = page_url(process)
            assert page.request.get(f"{url}smilestream/review").status == 401
            log_in(page, url)
            until(page, "document.querySelector('[data-player]')?.currentTime > 1")
            assert "likely" not in page.request.get(f"{url}smilestream/review/0?start=0&end=1").text()
            page.locator("[data-strip]").click(position={"x": 1, "y": 5})
            for key in ["Shift+ArrowRight", "i", "s", "a", "r"]:
                page.keyboard.press(key)
            expect(page.locator("[data-tally]")).to_have_text("All 2 are decided.")
            page.locator("[data-strip]").click(position={"x": 100, "y": 5})
            page.keyboard.press("n")
            expect(page.locator("[data-title]")).to_have_text("Added")
            process.kill()
            page.keyboard.press("p")
            expect(page.get_by_role("alert")).to_contain_text("Not saved")
        with started(*options) as process:
            page.goto(page_url(process))
            expect(page.locator("[data-tally]")).to_have_text("All 3 are decided.")
            expect(page.locator("[data-detail]")).to_contain_text("0:00.33 to")
            expect(page.locator("[data-model]")).to_contain_text("likely spontaneous")
    decided = smilestream.reviews(tmp_path).sort_values("onset_s")
    assert decided["decision"].tolist() == ["accepted", "added", "rejected"] and decided["blind"].all()
    assert decided["verdict"].tolist() == ["spontaneous", "", ""] and found.items() <= snapshot(tmp_path).items()


def test_the_report_sorts_zooms_and_plays_the_overlay_if_that_lies_beside_it(tmp_path):
    smiles = smilestream.analyze(SAMPLE, tmp_path, start_s=0.3).smiles
    with browser_page() as page:
        page.goto((tmp_path / "sample/report.html").as_uri())
        assert page.locator("img").evaluate_all("pictures => pictures.map(p => p.naturalWidth > 0)") == [True] * 3
        for label, column in (("Time", "onset_s"), ("Most likely posed", "p_spontaneous")):
            page.get_by_label("Sort by").select_option(label=label)
            shown = page.locator(".card").evaluate_all("cards => cards.map(card => +card.dataset.onset)")
            assert shown == pytest.approx(smiles.sort_values(column)["onset_s"].tolist(), abs=1e-3)
        page.get_by_role("button", name="Zoom in").press("Enter")
        expect(page.locator("[data-range]")).to_have_text(re.compile(r"0:02\.\d to 0:05"))
        page.evaluate("HTMLMediaElement.prototype.play = async () => {}")
        page.get_by_role("button", name=f"Play from {clock(smiles['onset_s'][0])}").press("Enter")
        until(page, f"Math.abs(document.querySelector('video').currentTime - {smiles['onset_s'][0] - 0.3}) < 0.01")
        until(page, f"{PLAYHEAD}.offsetLeft > {PLAYHEAD}.closest('.lanes').scrollLeft")
        (tmp_path / "sample/overlay.mp4").unlink()
        page.reload()
        expect(page.locator("video, .card button").filter(visible=True)).to_have_count(0)


@pytest.mark.slow
def test_a_covered_mouth_gets_advice_and_no_figures(app, tmp_path):
    covered = [smilestream.Frame(scarfed(portrait()), i / 30) for i in range(5)]
    with browser_page(write_video(tmp_path / "camera.y4m", covered, "wrapped_avframe")) as page:
        page.goto(app)
        expect(page.get_by_text("Your mouth can't be seen")).to_be_visible()
        assert page.locator("[data-strength]").inner_text().split() == ["smile", "\N{EN DASH}"]
