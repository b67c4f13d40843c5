"""Headless Chromium with a file as its webcam."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
# Keeps every answer that the Live tab has shown, with its time.
_RECORD = "window.replies = []; addEventListener('smilestream:reply', e => replies.push({...e.detail, scene: null, at: performance.now()}))"
_RECORD += """; window.tracks = []; const devices = navigator.mediaDevices, ask = devices?.getUserMedia.bind(devices);
if (ask) devices.getUserMedia = async wanted => { const stream = await ask(wanted); tracks.push(...stream.getTracks()); return stream }"""
CAMERAS_ON = "tracks.filter(track => track.readyState == 'live').length"
PAINTED = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.filter((v, i) => i % 4 == 3 && v).length"
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def browser_page(camera=None, init_script="", **context_options):
    """Without a `camera` (a .y4m file), asking for one is refused. Fails if the page errs or leaves loopback."""
    flags = ["--disable-background-networking", "--disable-component-update", "--use-fake-device-for-media-stream"]
    flags += (
        ["--use-fake-ui-for-media-stream", f"--use-file-for-fake-video-capture={camera}"]
        if camera
        else ["--deny-permission-prompts"]
    )
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=flags) as browser:
        context = browser.new_context(**context_options)
        context.set_default_timeout(PATIENCE_MS)
        requests, errors = [], []
        context.on("request", lambda request: requests.append(urlsplit(request.url)))
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.add_init_script(f"{_RECORD}; {init_script}")
        yield page
    assert requests and not errors, errors
    assert all(url.scheme in ("data", "blob", "file") or url.hostname == "127.0.0.1" for url in requests), requests


def until(page, condition):
    """As a function, since Playwright would `eval` an expression at each try, which the report's policy forbids."""
    page.wait_for_function(f"() => {condition}")


def log_in(page, url):
    page.goto(url)
    expect(page.get_by_role("heading", name="smilestream")).to_be_visible()
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill("secret")
    page.get_by_role("button", name="Login").click()


def slow_link(delay_ms):
    """A script that holds every reply back."""
    return f"{{ const real = fetch; fetch = (...a) => real(...a).then(r => new Promise(go => setTimeout(go, {delay_ms}, r))) }}"
