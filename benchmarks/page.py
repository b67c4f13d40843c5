"""The page under a real browser, a slow link, several visitors and many comings and goings. Usage: page.py DATA"""

import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browsing import browser_page, slow_link, until
from inputs import make_video
from media import write_video
from running import app_server, packed

from smilestream import Frame, open_video
from smilestream.app.routes import SAMPLE


def in_browser(url, camera, delay_ms):
    with browser_page(camera, slow_link(delay_ms)) as page:
        page.goto(url)
        until(page, "replies.length > 0")
        page.wait_for_timeout(20_500)
        status = page.locator("[data-rate]").inner_text()  # first, as fetching the replies holds the page up
        replies = page.evaluate("replies.filter(reply => reply.samples.length)")
        shown, dropped = page.locator("[data-video]").evaluate(
            "video => (q => [q.totalVideoFrames, q.droppedVideoFrames])(video.getVideoPlaybackQuality())"
        )
        page.get_by_role("button", name="Stop").click()
        page.get_by_text("The camera is off.", exact=True).wait_for()  # and its place on the server is free
    span_s = (replies[-1]["at"] - replies[0]["at"]) / 1000
    smiles = [re.search(r"\d+%(?= likely)|No verdict", card["html"])[0] for reply in replies for card in reply["cards"]]
    print(
        f"+{delay_ms} ms: {len(replies) / span_s:.1f} overlays a second; the page says '{status}'; {dropped} of {shown} video "
        f"frames dropped; server p95 {np.quantile([r['server_ms'] for r in replies], 0.95):.1f} ms a frame; smiles {smiles}"
    )


def first_card(url, video):
    with browser_page() as page:
        page.goto(url)
        page.get_by_role("tab", name="Video").click()
        with page.expect_response(lambda response: response.request.method == "POST", timeout=120_000):
            page.locator("[data-file]").set_input_files(video)
        uploaded = time.perf_counter()
        until(page, "document.querySelector('[data-result] .card')")
        print(f"{video.name}: the first card {time.perf_counter() - uploaded:.1f} s after the upload")
        page.get_by_role("button", name="Cancel").click()


def visitor(client, bodies):
    """Frames a second, one frame a request, as fast as they are answered; and the longest wait."""
    session, waits = f"/sessions/{client.post('/sessions').json()['token']}", []
    for body in bodies:
        start = time.perf_counter()
        client.post(f"{session}/frames?layers=mesh,features", content=body).raise_for_status()
        waits.append(time.perf_counter() - start)
    client.delete(session)
    return round(len(waits) / sum(waits)), f"{1000 * max(waits):.0f} ms"


def main():
    Path("build/videos").mkdir(parents=True, exist_ok=True)
    with open_video(SAMPLE) as video:
        frames = list(video)
    bodies = [packed(frame) for frame in frames]
    with (
        tempfile.TemporaryDirectory() as folder,
        app_server() as (url, server),
        httpx.Client(base_url=f"{url}smilestream") as client,
    ):
        # Two seconds of rest come first, so that no smile falls into the loading of the page.
        played = [Frame(frame.rgb, i / 30) for i, frame in enumerate(frames[:1] * 60 + frames)]
        camera = write_video(Path(folder, "camera.y4m"), played, "wrapped_avframe")
        first_card(url, make_video(Path(sys.argv[1]), Path("build/videos"), 720, 1, 600))
        for delay_ms in (0, 150):
            in_browser(url, camera, delay_ms)
        for count in (4, 8):
            with ThreadPoolExecutor(count) as pool:
                rates = list(pool.map(visitor, [client] * count, [bodies] * count))
            print(f"{count} visitors at once (replies a second, longest wait):", rates)
        with ThreadPoolExecutor(4) as pool:
            before = psutil.Process(server.pid).memory_info().rss
            list(pool.map(visitor, [client] * 200, [bodies[15:60]] * 200))
            print(
                f"memory after 200 more: {before / 1e6:.0f} -> {psutil.Process(server.pid).memory_info().rss / 1e6:.0f} MB"
            )
        long = write_video(Path(folder, "long.mp4"), (Frame(frames[i % len(frames)].rgb, i / 30) for i in range(1200)))
        client.post("/videos", content=long.read_bytes())
        time.sleep(1.5)
        print("one visitor during another's upload:", visitor(client, bodies))


if __name__ == "__main__":
    main()
