"""What differs on Windows and macOS, as far as it can be simulated."""

import os
import threading
from pathlib import Path

import pytest
from running import command

from smilestream import SmilestreamError
from smilestream.app.gate import Gate
from smilestream.app.limits import Limits, Refusal
from smilestream.study.desk import Desk
from smilestream.video.live import LiveSource


def test_a_name_outside_the_code_page_is_printed(clip, copy_of, tmp_path):
    options = "-o", tmp_path / "out", "--end", 0.1, "--no-video"
    done = command("analyze", copy_of(clip, "微笑.mp4"), *options, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (0, "") and "\\u5fae" in done.stdout


def test_a_job_is_cancelled_though_its_open_files_cannot_be_deleted(tmp_path, monkeypatch):
    desk, unlink = Desk(tmp_path / "job"), os.unlink
    desk.open()
    (desk.folder / "open").touch()

    def as_on_windows(path, **options):
        if Path(path).name == "open":
            raise PermissionError
        unlink(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", as_on_windows)
        desk.clear()
    with pytest.raises(SmilestreamError, match="cancelled"), desk.working():
        desk.reporter()(1.0)
    assert not desk.folder.exists()


def test_the_gate_never_resolves_a_path_on_another_host(tmp_path, monkeypatch):
    gate, resolved, resolve = Gate(None, Limits(), None, "", tmp_path, True, None), [], Path.resolve
    monkeypatch.setattr(Path, "resolve", lambda path: resolved.append(path) or resolve(path))
    for name in ("//host/share/a.mp4", r"\\host\share\a.mp4", f"{tmp_path}/../a.mp4"):
        with pytest.raises(Refusal):
            gate._check_file(name)
    assert set(resolved) == {tmp_path}


def test_macos_gets_time_to_ask_for_the_camera(monkeypatch, frames):
    class Camera:
        def __init__(self, index):
            self.tries, self.grab, self.release = [], lambda: True, lambda: None
            self.open, self.isOpened = self.tries.append, lambda: len(self.tries) > 1
            self.retrieve = lambda: (True, frames[0].rgb)

    monkeypatch.setattr("cv2.VideoCapture", Camera)
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr("smilestream.video.live._RETRY_S", 0.01)
    with LiveSource("0", threading.Event()) as source:
        assert source.info.width == frames[0].size_wh[0]
