import itertools
import shutil
import signal
import ssl
import threading
import time
from contextlib import contextmanager

import av
import httpx
import numpy as np
import pandas as pd
import pytest
import streams
from media import write_video
from running import assert_one_line_error, certificate, command, eventually, page_url, started

from smilestream import Analysis, SmilestreamError, open_video
from smilestream.output.pages import jpeg
from smilestream.video.live import LiveSource


@contextmanager
def broadcast(chunks, content_type):
    """Serves the chunks at 30 a second. The first connection is cut half-way."""
    counts = itertools.chain([len(chunks) // 2], itertools.repeat(len(chunks)))
    with streams.http(lambda _: streams.paced(chunks[: next(counts)]), content_type) as port:
        yield f"http://user:secret@127.0.0.1:{port}/camera?key=secret"


def transport_stream(path, frames):
    """A chunk for each frame."""
    content = write_video(path, frames, options={"preset": "ultrafast", "g": "30"}).read_bytes()
    with av.open(path) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    return [content[start:end] for start, end in itertools.pairwise([0, *starts[1:], len(content)])]


@pytest.mark.parametrize("kind", [pytest.param("mjpeg", marks=pytest.mark.slow), "mpegts"])
def test_a_stream_that_breaks_is_reopened_and_ctrl_c_leaves_whole_files(frames, tmp_path, kind):
    if kind == "mjpeg":
        pictures = [jpeg(frame.rgb) for frame in frames]
        chunks = [
            b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(p), p) for p in pictures
        ]
    else:
        chunks = transport_stream(tmp_path / "a.ts", frames)
    content_type = "multipart/x-mixed-replace; boundary=f" if kind == "mjpeg" else "video/mp2t"
    with broadcast(chunks, content_type) as url, started("live", url, "-o", tmp_path / "out", "--landmarks") as process:
        view = f"{page_url(process)}smilestream/view"
        eventually(lambda: httpx.get(view).json().get("index", 0) > 140)
        process.send_signal(signal.SIGINT)
        out, error = process.communicate(timeout=30)
    assert (process.returncode, error) == (0, "")
    folder = tmp_path / "out/http-127.0.0.1"
    analysis = Analysis.load(folder)
    assert analysis.summary["reconnections"] >= 1 and analysis.frames["time_s"].diff().max() > 0.5
    assert len(analysis.smiles) >= 1 and len(analysis.landmarks) == len(analysis.frames)
    with open_video(folder / "overlay.mp4") as overlay:
        assert len(list(overlay)) == analysis.summary["frames"]
    assert "secret" not in out + (folder / "summary.json").read_text() + (folder / "report.html").read_text()


@pytest.mark.parametrize("how", [signal.SIGHUP, signal.SIGKILL])
def test_a_session_that_is_ended_from_outside_keeps_its_smiles_and_its_overlay(long_clip, tmp_path, how):
    with started("live", long_clip, "-o", tmp_path, "--landmarks") as process:
        view = f"{page_url(process)}smilestream/view"
        eventually(lambda: httpx.get(view).json().get("index", 0) > 150)  # the first smile has ended at 3 s
        process.stdout.close()
        process.send_signal(how)
        assert process.wait(30) == (0 if how == signal.SIGHUP else -how)
    analysis = Analysis.load(tmp_path / "long")
    assert analysis.summary["status"] == ("complete" if how == signal.SIGHUP else "unfinished")
    assert analysis.smiles["verdict"][0] == pd.read_csv(tmp_path / "smiles.csv")["verdict"][0]
    assert len(analysis.landmarks) == len(analysis.frames) and analysis.frames["time_s"].max() > 3.5
    with open_video(tmp_path / "long/overlay.mp4") as overlay:
        assert max(frame.time_s for frame in overlay) > 3.5


@pytest.mark.parametrize("kind", ["hls", "rtsp"])
def test_no_frame_of_a_stream_is_dropped_while_there_is_time_for_it(frames, tmp_path, kind):
    chunks, indices = transport_stream(tmp_path / "a.ts", frames), []
    server = (
        streams.rtsp(chunks) if kind == "rtsp" else streams.hls([b"".join(chunks[n : n + 30]) for n in (0, 30, 60)])
    )
    with server as url, LiveSource(url, threading.Event()) as source:
        for frame in itertools.islice(source, 70):
            indices.append(frame.index)
            time.sleep(0.01)
    assert indices == list(range(70)) and frame.time_s == pytest.approx(69 / 30, abs=0.05)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_https_and_rtsps_are_read_if_their_certificate_is_trusted_and_only_then(frames, tmp_path, monkeypatch):
    (public, key), tls = certificate(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(public, key)
    chunks = transport_stream(tmp_path / "a.ts", frames[:40])
    with streams.http(lambda _: chunks, tls=tls) as port, streams.rtsp(chunks, tls) as camera:
        for url in (f"https://localhost:{port}", camera):
            monkeypatch.delenv("SSL_CERT_FILE", raising=False)
            with pytest.raises(SmilestreamError, match="can't be read"), LiveSource(url, threading.Event()):
                pass
            monkeypatch.setenv("SSL_CERT_FILE", str(public))
            with LiveSource(url, threading.Event()) as source:
                assert source.info.codec == "h264"


def test_a_slow_consumer_gets_the_newest_frame_and_the_rest_are_counted(clip):
    indices = []
    with LiveSource(str(clip), threading.Event()) as source:
        for frame in source:
            indices.append(frame.index)
            time.sleep(0.25)
    assert indices[-1] == 119 and indices == sorted(set(indices))
    assert source.dropped == 120 - len(indices) > 60


def test_a_file_ends_by_itself_and_never_replaces_an_earlier_recording(frames, tmp_path):
    path = write_video(tmp_path / "a.mp4", frames[:15])
    assert [command("live", path, "-o", tmp_path / "out").returncode for _ in range(2)] == [0, 0]
    assert len(list(tmp_path.glob("out/*/summary.json"))) == 2


def test_a_camera_is_read_unmirrored_in_rgb(monkeypatch, frames):
    class Camera:
        def __init__(self, index):
            self.isOpened = lambda: index == 0
            self.grab = lambda: not time.sleep(0.01)
            self.retrieve = lambda: (True, frames[0].rgb[:, :, ::-1].copy())
            self.release = lambda: None

    monkeypatch.setattr("cv2.VideoCapture", Camera)
    with LiveSource("0", threading.Event()) as source:
        np.testing.assert_array_equal(next(iter(source)).rgb, frames[0].rgb)
    with pytest.raises(SmilestreamError, match="camera 1 can't be opened"), LiveSource("1", threading.Event()):
        pass


def test_a_source_that_is_not_there_is_an_error(tmp_path):
    assert_one_line_error(command("live", tmp_path / "a.mp4", "-o", tmp_path / "out"), "no such file")
    assert not (tmp_path / "out").exists()
    with pytest.raises(SmilestreamError, match="must start with"):
        LiveSource("file://a.mp4", threading.Event())
