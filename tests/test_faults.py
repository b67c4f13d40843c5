import json
import resource
import shutil
import signal
import wave
from pathlib import Path

import numpy as np
import psutil
import pytest
from media import write_video
from running import assert_one_line_error, command, eventually, snapshot, started, with_metadata

import smilestream
from smilestream import Analysis, Analyzer, Frame, Settings, SmilestreamError
from smilestream.networks.inference import SHIPPED


def _sound(path):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(16000))


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.mp4", lambda path: None, "no such file"),
        ("a.mp4", Path.touch, "empty"),
        ("a.mp4", lambda path: path.write_text("some words\n" * 999), "not a video"),
        ("a.txt", lambda path: path.write_text("some words\n" * 999), "not a video"),
        ("a.jpg", lambda path: path.write_text("some words\n" * 999), "not a video"),
        ("a.wav", _sound, "sound but no picture"),
        ("a", Path.mkdir, "holds no video"),
        ("a.y4m", lambda path: path.write_bytes(b"YUV4MPEG2 W16000 H16000 F30:1 C420\nFRAME\n"), "limit"),
    ],
)
def test_bad_input_gets_one_line_and_no_folder(tmp_path, name, make, cause):
    make(tmp_path / name)
    assert_one_line_error(command("analyze", tmp_path / name, "-o", tmp_path / "out"), name, cause)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "playlist",
    ["ffconcat version 1.0\nfile real.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:1,\nreal.ts\n#EXT-X-ENDLIST\n"],
)
@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
def test_a_playlist_is_not_followed(tmp_path, frames, playlist, name):
    write_video(tmp_path / "real.ts", frames[:5])
    (tmp_path / name).write_text(playlist)
    with pytest.raises(SmilestreamError, match="not a video"):
        smilestream.analyze(tmp_path / name)


def test_a_video_of_many_days_is_refused(tmp_path, frames):
    with pytest.raises(SmilestreamError, match="limit of 48"):
        smilestream.analyze(write_video(tmp_path / "a.mkv", [frames[0], Frame(frames[0].rgb, 50 * 3600)]))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("harm", ["cut", "garbled"])
def test_a_broken_video_keeps_what_decodes_and_is_not_complete(tmp_path, frames, name, harm):
    options = {"movflags": "+faststart"} if name == "a.mp4" else {}
    content = write_video(tmp_path / name, frames, container_options=options).read_bytes()
    middle = len(content) // 2
    noise = np.random.default_rng(0).bytes(9000)
    (tmp_path / name).write_bytes(content[:middle] + (b"" if harm == "cut" else noise + content[middle + len(noise) :]))
    with pytest.warns(UserWarning, match=r"at about [12]\.\d s"):
        analysis = smilestream.analyze(tmp_path / name, tmp_path / "out")
    assert analysis.summary["status"] == "damaged" and len(analysis.frames) > 40
    assert_one_line_error(command("analyze", tmp_path / name, "-o", tmp_path / "out"), "at about")


@pytest.mark.parametrize("video", ["--video", "--no-video"])
def test_a_full_disk_loses_no_earlier_result(clip, tmp_path, video):
    command("analyze", clip, "-o", tmp_path, "--end", 1)
    before = snapshot(tmp_path / "smile")
    cap = 40_000 if video == "--video" else 9_000
    done = command(
        "analyze", clip, "-o", tmp_path, video, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (cap, cap))
    )
    assert_one_line_error(done, "too large")
    assert snapshot(tmp_path / "smile") == before
    assert not list(tmp_path.glob(".smilestream-work-*"))


def test_an_output_that_cannot_be_used_is_named(clip, copy_of, tmp_path):
    video = copy_of(clip, "a.mp4")
    assert_one_line_error(command("analyze", video, "-o", video), "must be a folder")
    assert_one_line_error(command("analyze", video, "-o", video / "below"), "below")
    assert video.read_bytes().startswith(clip.read_bytes())
    if Path("/proc/self").exists():  # which not even root can write to
        assert_one_line_error(command("analyze", video, "-o", "/proc/self"), "/proc/self")


def test_a_users_files_are_never_replaced(clip, copy_of, tmp_path):
    video = copy_of(clip, "overlay/overlay.mp4")
    assert command("analyze", video, "-o", tmp_path).returncode == 0
    assert video.read_bytes().startswith(clip.read_bytes())
    (tmp_path / "overlay/smiles.csv").write_text("path,label\n")
    assert_one_line_error(command("analyze", video, "-o", tmp_path / "overlay"), "smiles.csv")
    assert (tmp_path / "overlay/smiles.csv").read_text() == "path,label\n"


@pytest.mark.parametrize(
    ("how", "status", "jobs"), [(signal.SIGINT, 130, 1), (signal.SIGINT, 130, 2), (signal.SIGKILL, -9, 2)]
)
def test_a_stopped_run_leaves_earlier_results_and_no_process(long_clip, copy_of, tmp_path, how, status, jobs):
    inputs, output = [copy_of(long_clip, "a.mp4"), copy_of(long_clip, "b.mp4")], tmp_path / "out"
    command("analyze", inputs[0], "-o", output, "--end", 1)
    before = snapshot(output)
    with started("analyze", *inputs, "-o", output, "--jobs", jobs) as process:
        eventually(lambda: list(output.glob(".smilestream-work-*/*/progress")))
        if jobs == 1:
            assert_one_line_error(command("analyze", inputs[0], "-o", output), "another run")
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(how)
        assert process.wait(15) == status
        assert "Traceback" not in process.communicate(timeout=15)[1]
    eventually(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children), 10)
    assert snapshot(output) == before
    assert command("analyze", inputs[1], "-o", output, "--end", 1).returncode == 0
    assert not list(output.glob(".smilestream-work-*"))


def test_a_worker_that_dies_fails_only_its_own_video(long_clip, copy_of, tmp_path):
    inputs = [copy_of(long_clip, f"{name}.mp4") for name in "abc"]
    with started("analyze", *inputs, "-o", tmp_path / "out", "--jobs", 2, "--end", 20, "--no-video") as process:
        eventually(lambda: len(list(tmp_path.glob("out/.smilestream-work-*/*/progress"))) == 2)
        next(child for child in psutil.Process(process.pid).children() if "spawn_main" in str(child.cmdline())).kill()
        out, error = process.communicate(timeout=60)
    assert "2 of 3 complete" in out and "died" in error


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (lambda folder: folder.rmdir(), "no such folder"),
        (lambda folder: None, "holds no model"),
        (lambda folder: shutil.copy(SHIPPED / "smile_head.onnx", folder), "smile_encoder.onnx is missing"),
        (
            lambda folder: (folder / "perception.onnx").write_bytes((SHIPPED / "perception.onnx").read_bytes()[:999]),
            "damaged",
        ),
        (
            lambda folder: shutil.copy(SHIPPED / "smile_strength.onnx", folder / "perception.onnx"),
            "holds a smile_strength",
        ),
        (lambda folder: shutil.copy(SHIPPED / "perception.onnx", folder / "mine.onnx"), "not a model's name"),
        (lambda folder: with_metadata(folder, "perception", format=3), "newer"),
        (
            lambda folder: [with_metadata(folder, f"smile_{part}", weights_id=part) for part in ("head", "encoder")],
            "different exports",
        ),
    ],
)
def test_a_wrong_folder_of_models_is_refused(tmp_path, prepare, cause):
    (tmp_path / "models").mkdir()
    prepare(tmp_path / "models")
    with pytest.raises(SmilestreamError, match=cause):
        Analyzer(Settings(models=tmp_path / "models"))


def test_results_of_a_newer_format_are_neither_read_nor_replaced(clip, tmp_path):
    summary = smilestream.analyze(clip, tmp_path, video=False).summary
    (tmp_path / "smile/summary.json").write_text(json.dumps(summary | {"format": 3}))
    for attempt in (lambda: Analysis.load(tmp_path / "smile"), lambda: smilestream.analyze(clip, tmp_path)):
        with pytest.raises(SmilestreamError, match="newer"):
            attempt()


def test_cuda_without_a_gpu_says_what_is_missing(clip, tmp_path):
    if Analyzer().models.device == "cuda":
        pytest.skip("this machine has a GPU")
    assert_one_line_error(command("analyze", clip, "-o", tmp_path / "out", "--device", "cuda"), "CUDA is not usable: ")


def test_a_part_without_frames_is_an_error(clip):
    with pytest.raises(SmilestreamError, match="no frame"):
        smilestream.analyze(clip, start_s=60)
