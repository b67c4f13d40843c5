import io
import os
import socket
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from gradio_client import Client, handle_file
from media import write_video
from running import app_server, eventually, local_app, packed

from smilestream import Frame
from smilestream.app.server import Address


def visit(url, frames, per_request=1):
    """A webcam session's tables."""
    with httpx.Client(base_url=f"{url}smilestream", timeout=60) as client:
        session = f"/sessions/{client.post('/sessions').json()['token']}"
        for start in range(0, len(frames), per_request):
            client.post(
                f"{session}/frames", content=b"".join(map(packed, frames[start : start + per_request]))
            ).raise_for_status()
        with zipfile.ZipFile(io.BytesIO(client.get(f"{session}/tables").content)) as tables:
            client.delete(session)
            return {name: tables.read(name).decode() for name in tables.namelist()}


def finished(client, token):
    return eventually(
        lambda: (status := client.get(f"/videos/{token}").json())["state"] in ("done", "failed") and status
    )


def test_visitors_get_what_they_would_alone_however_slow_their_link(app, frames):
    clips = [[Frame(frame.rgb, frame.time_s * (1 + i / 4)) for frame in frames] for i in range(4)]
    alone = [visit(app, clip) for clip in clips]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(visit, [app] * 4, clips, [1, 2, 5, 9])) == alone
    assert len({tables["smiles.csv"] for tables in alone}) == 4
    assert len(pd.read_csv(io.StringIO(alone[0]["smiles.csv"]))) == 1


def test_the_page_is_told_what_to_do(app, frames):
    from media import portrait

    def advice(clip):
        token = httpx.post(f"{app}smilestream/sessions").json()["token"]
        reply = httpx.post(f"{app}smilestream/sessions/{token}/frames", content=b"".join(map(packed, clip))).json()
        httpx.delete(f"{app}smilestream/sessions/{token}")
        return reply["advice"], reply["face"]

    assert "No face" in advice([Frame(frames[0].rgb * 0, 0)])[0]
    assert "closer" in advice([Frame(portrait(zoom=0.24), 0)])[0]
    words, face = advice(frames[:70:6])
    assert "Only 5 frames a second" in words and (face["title"], face["detail"]) == ("No verdict", "frame rate too low")


def test_webcam_limits_are_enforced_and_frames_touch_no_disk(frames):
    with local_app(sessions=2, idle_s=3600) as (client, _, _):
        first, second, third = (client.post("/sessions") for _ in range(3))
        assert third.status_code == 503 and "Sorry" in third.json()["message"]
        path = f"/sessions/{first.json()['token']}/frames"
        refused = {
            packed(Frame(np.zeros((10, 1300, 3), np.uint8), 0)): 413,
            packed(frames[0]) * 33: 413,
            bytes(9_000_000): 413,
            b"not a picture at all": 400,
            packed(frames[1]) + packed(frames[0]): 400,
        }
        assert [client.post(path, content=body).status_code for body in refused] == list(refused.values())
        assert client.post(path, content=packed(frames[0])).json()["face"]
        assert client.post("/sessions/guess/frames").status_code == 404
        client.delete(f"/sessions/{second.json()['token']}")
        assert client.post("/sessions").status_code == 200
        assert not list(Path(os.environ["GRADIO_TEMP_DIR"]).iterdir())


def test_uploads_are_limited_and_everything_expires(clip, frames, tmp_path):
    endless = write_video(tmp_path / "a.h264", frames).read_bytes()  # no duration in its header
    short = write_video(tmp_path / "a.mp4", frames[:60]).read_bytes()
    with local_app(upload_s=3, upload_bytes=2_000_000, keep_s=0, idle_s=0) as (client, sweep, _):
        folder = Path(os.environ["GRADIO_TEMP_DIR"])
        assert client.post("/videos", content=iter([bytes(1_500_000)] * 2)).status_code == 413
        assert "at most 0.05 minutes" in client.post("/videos", content=clip.read_bytes()).json()["message"]
        assert "at most" in finished(client, client.post("/videos", content=endless).json()["token"])["message"]
        playlist = client.post("/videos?name=<b>.m3u8", content=f"ffconcat version 1.0\nfile {clip}\n").json()[
            "message"
        ]
        assert playlist.startswith("<b>.m3u8: not a video")

        token = client.post("/videos?name=<img src=x>", content=short).json()["token"]
        status = finished(client, token)
        assert (
            status["summary"]["frames"] == 60 and "<img src=x" not in status["html"] and str(folder) not in str(status)
        )
        assert client.get(f"/videos/{token}/overlay.mp4", headers={"Range": "bytes=0-9"}).status_code == 206
        assert client.get(f"/videos/{token}/video").status_code == 404
        session = client.post("/sessions").json()["token"]
        sweep(), sweep()  # the first ends the session, and the second forgets it
        assert (
            client.get(f"/videos/{token}").status_code == client.get(f"/sessions/{session}/tables").status_code == 404
        )
        assert not list(folder.iterdir())
    assert not folder.exists()


def test_a_session_survives_lost_answers_and_silence_and_its_cards_follow_its_tables(frames):
    with local_app(idle_s=0, sessions=1) as (client, sweep, _):
        session = f"/sessions/{client.post('/sessions').json()['token']}"
        for start in (0, 0, 30, 45, 60, 90, 90, 30):
            reply = client.post(f"{session}/frames", content=b"".join(map(packed, frames[start : start + 30]))).json()
        sweep()
        assert client.post(f"{session}/frames").status_code == 410 and client.post("/sessions").status_code == 200
        assert client.post(f"{session}/end?changes={reply['changes']}").json()["cards"] == []
        with zipfile.ZipFile(io.BytesIO(client.get(f"{session}/tables").content)) as tables:
            assert len(pd.read_csv(tables.open("frames.csv"))) == 120
            assert [card["csv"] for card in reply["cards"]] == [tables.read("smiles.csv").decode()]


def test_stalled_uploads_block_nobody_and_a_result_that_nobody_has_seen_goes_soon(frames, tmp_path):
    raw = write_video(tmp_path / "a.mjpeg", frames[:1], "mjpeg", pix_fmt="yuvj420p").read_bytes() * 5
    with local_app(stall_s=3, idle_s=0, arriving_uploads=9) as (client, sweep, _), ExitStack() as stack:
        folder = Path(os.environ["GRADIO_TEMP_DIR"])
        stalled = [
            stack.enter_context(socket.create_connection(("127.0.0.1", client.base_url.port))) for _ in range(12)
        ]
        for link in stalled:
            link.sendall(b"POST /smilestream/videos HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\nstart")
        eventually(lambda: len(list(folder.iterdir())) == 9)
        unseen = client.post("/videos?sample").json()["token"]
        seen = client.post("/videos?name=a.MJPEG&fps=5", content=raw).json()["token"]
        assert finished(client, seen)["summary"]["frames"] == 5 and (folder / seen / "video.MJPEG").exists()
        assert all(link.recv(12).startswith(b"HTTP/1.1 40") for link in stalled) and (folder / unseen).exists()
        assert sweep() == [folder / seen]


def test_a_cancelled_video_frees_the_worker(app, long_clip):
    with httpx.Client(base_url=f"{app}smilestream") as client:
        token = client.post("/videos", content=long_clip.read_bytes()).json()["token"]
        eventually(lambda: client.get(f"/videos/{token}").json()["share"])
        client.delete(f"/videos/{token}")
        assert client.get(f"/videos/{token}").status_code == 404
        assert finished(client, client.post("/videos?sample").json()["token"])["summary"]["smiles"] == 2


def test_gradio_client_analyses_an_upload_but_no_path_or_url(app, clip, tmp_path):
    client = Client(app, verbose=False, download_files=tmp_path)
    summary, files = client.predict(handle_file(clip), api_name="/analyze")
    assert summary["smiles"] == 1
    assert len(pd.read_csv(next(file for file in files if file.endswith("frames.csv")))) == 120

    fetched = []

    class Witness(BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)

    with HTTPServer(("127.0.0.1", 0), Witness) as witness:
        threading.Thread(target=witness.serve_forever, daemon=True).start()
        for name in (str(clip), f"http://127.0.0.1:{witness.server_port}/a.mp4"):
            call = {"data": [{"path": name, "meta": {"_type": "gradio.FileData"}}], "fn_index": 0, "session_hash": "a"}
            assert httpx.post(f"{app}gradio_api/queue/join", json=call).status_code == 403
            assert httpx.post(f"{app}gradio_api/call/analyze", json=call).status_code == 404
            assert httpx.get(f"{app}gradio_api/file={name}").status_code == 403
        witness.shutdown()
    assert not fetched


def test_other_sites_and_gradios_extras_are_shut_out(app):
    assert app.startswith("http://127.0.0.1:")
    assert httpx.get(app, headers={"Host": "other.test"}).status_code == 403
    assert httpx.post(f"{app}smilestream/sessions", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert {httpx.get(app + path).status_code for path in ("monitoring", "runs", "docs", "openapi.json")} == {404}


def test_a_login_guards_every_route_and_a_logout_ends_only_its_own(clip, tmp_path):
    options, environment = ("--auth", "ada:pass:word", "--root-path", "smiles/"), os.environ | {"TMPDIR": str(tmp_path)}
    with app_server(*options, env=environment) as (url, _), httpx.Client(base_url=url) as client:
        posts = [
            "smilestream/sessions",
            "smilestream/sessions/a/frames",
            "smilestream/videos?sample",
            "smilestream/explore",
        ]
        gets = [
            "config",
            "gradio_api/info",
            "gradio_api/file=a",
            "smilestream/scripts/live.js",
            "smilestream/videos/a/frames.csv",
        ]
        posts += ["gradio_api/upload", "gradio_api/queue/join"]
        assert {client.post(path).status_code for path in posts} | {client.get(path).status_code for path in gets} == {
            401
        }
        assert client.post("login", data={"username": "ada", "password": "wrong"}).status_code == 400
        client.post("login", data={"username": "ada", "password": "pass:word"}).raise_for_status()
        session = f"smilestream/sessions/{client.post(posts[0]).json()['token']}/tables"
        remote = Client(url, auth=("ada", "pass:word"), verbose=False, download_files=tmp_path)
        assert remote.predict(handle_file(clip), api_name="/analyze")[0]["frames"] == 120

        assert list(tmp_path.glob("smilestream-*/*/smile.mp4"))  # Gradio's own copy
        assert httpx.get(f"{url}logout", cookies=remote.cookies).headers["location"] == "/smiles/"
        assert not [path for path in tmp_path.glob("smilestream-*/**/*") if path.is_file() and path.stat().st_size]
        assert httpx.get(url + session, cookies=remote.cookies).status_code == 401
        assert client.get(session).status_code == 200
        client.get("logout")
        client.post("login", data={"username": "ada", "password": "pass:word"})
        assert client.get(session).status_code == 404


@pytest.mark.parametrize("share", [False, True])
def test_only_share_asks_for_a_tunnel(monkeypatch, capsys, share):
    asked = []
    monkeypatch.setenv("GRADIO_SHARE", "true")
    monkeypatch.setattr(
        "gradio.networking.setup_tunnel", lambda **options: asked.append(options) or "https://link.test"
    )
    with local_app(Address(share=share)) as (client, _, _):
        assert client.post("/sessions", headers={"Host": "link.test"}).status_code == (200 if share else 403)
    assert [options["local_host"] for options in asked] == ["127.0.0.1"] * share
    assert ("https://link.test" in capsys.readouterr().out) == share
