"""Each frame has its true time, or the file is refused or called damaged."""

import json
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from media import write_video

import smilestream
from smilestream import Analyzer, Frame, SmilestreamError, open_video
from smilestream.face.people import Role
from smilestream.output.pages import jpeg
from smilestream.output.report import Report
from smilestream.output.tables import Presence


def read(path, **options):
    with open_video(path, **options) as video:
        return np.array([frame.time_s for frame in video]), video


def later(frames, seconds):
    return [Frame(frame.rgb, frame.time_s + seconds) for frame in frames]


def test_a_clock_that_wraps_is_whole_and_lost_packets_are_damage(tmp_path, frames):
    times, video = read(write_video(tmp_path / "a.ts", later(frames[:60], 2**33 / 90_000 - 1)))
    np.testing.assert_allclose(times, np.arange(60) / 30, atol=0.001)
    assert video.damage is None
    with av.open(tmp_path / "a.ts") as container:
        starts = [packet.pos for packet in container.demux()]
    content = (tmp_path / "a.ts").read_bytes()
    (tmp_path / "b.ts").write_bytes(content[: starts[20]] + content[starts[23] :])
    assert read(tmp_path / "b.ts")[1].damage.startswith("damaged at about 0.")


@pytest.mark.parametrize("jump_s", [-100, 100])
def test_a_jump_in_the_clock_ends_the_face(tmp_path, frames, jump_s):
    parts = [write_video(tmp_path / f"{n}.ts", later(frames[:15], 200 + n * jump_s)).read_bytes() for n in (0, 1)]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    analysis = smilestream.analyze(tmp_path / "a.ts")
    assert analysis.frames["face"].tolist() == [0] * 15 + [1] * 15 and analysis.summary["status"] == "complete"


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.avi"])
def test_damage_at_the_start_shifts_no_later_time(tmp_path, frames, name):
    path = write_video(
        tmp_path / name, frames[:60], options={"g": "30", "bf": "0", "x264-params": "slices=1:sliced-threads=0"}
    )
    with av.open(path) as container:
        start = next(container.demux()).pos
    content = bytearray(path.read_bytes())
    content = content[:start] + content[start:].replace(b"\x65\x88", b"\x7f\x88", 1)  # the key frame is no picture
    path.write_bytes(content)
    times = read(path)[0]
    assert times[-1] == pytest.approx(59 / 30, abs=0.001) and len(times) < 60


def test_a_matroska_file_whose_first_second_is_garbled_keeps_its_times(tmp_path, frames):
    path = write_video(tmp_path / "a.mkv", frames[:60], options={"g": "30", "preset": "ultrafast"})
    with av.open(path) as container, path.open("r+b") as file:
        file.seek(next(container.demux()).pos - 4)
        file.write(bytes(2000))
    times, video = read(path)
    assert times[[0, -1]] == pytest.approx([1, 59 / 30], abs=0.001) and video.damage


@pytest.mark.parametrize("options", [{}, {"live": "1"}])
def test_a_truncated_webm_is_damaged_with_or_without_a_duration(tmp_path, frames, options):
    path = write_video(tmp_path / "a.webm", frames[:20], "libvpx", container_options=options)
    assert read(path)[1].damage is None
    with av.open(path) as container:
        packet = list(container.demux())[17]
    path.write_bytes(path.read_bytes()[: packet.pos + packet.size // 2])
    assert "cut short" in read(path)[1].damage


def test_a_picture_that_starts_after_the_sound_has_its_offset(tmp_path, frames):
    times, video = read(write_video(tmp_path / "a.mkv", later(frames[:5], 2), audio="pcm_s16le"))
    assert (times[0], video.info.offset_s) == (0, pytest.approx(2))


@pytest.mark.parametrize(("tag", "slowdown"), [("120", 4), ("30", 1), ("60", 1), ("5", 1 / 6), ("fast", 1)])
def test_slow_motion_is_timed_as_it_was_filmed(tmp_path, frames, tag, slowdown):
    def tagged(stream):
        stream.container.metadata["com.android.capture.fps"] = tag

    path = write_video(
        tmp_path / "a.mp4", frames[:9], prepare=tagged, container_options={"movflags": "use_metadata_tags"}
    )
    np.testing.assert_allclose(read(path)[0], np.arange(9) / 30 / slowdown, atol=1e-4)


def test_a_missing_clock_is_asked_for_and_a_wrong_one_is_overridden(tmp_path, frames):
    (tmp_path / "a.mjpeg").write_bytes(b"".join(jpeg(frame.rgb) for frame in frames[:6]))
    no_timing = {"x265-params": "vui-timing-info=0:log-level=none", "preset": "ultrafast"}
    write_video(tmp_path / "a.h265", frames[:6], "libx265", options=no_timing)
    for name in ("a.mjpeg", "a.h265"):
        with pytest.raises(SmilestreamError, match="give --fps"):
            read(tmp_path / name)
    for path in (tmp_path / "a.mjpeg", tmp_path / "a.h265", write_video(tmp_path / "a.mp4", frames[:6])):
        np.testing.assert_allclose(read(path, fps=12)[0], np.arange(6) / 12)


def test_a_photograph_with_a_preview_in_it_is_one_picture(tmp_path, frames):
    (tmp_path / "a.jpg").write_bytes(2 * jpeg(frames[0].rgb))
    times, video = read(tmp_path / "a.jpg")
    assert len(times) == 1 and video.info.still


def test_numbered_pictures_are_one_recording(tmp_path, frames):
    (tmp_path / "take").mkdir()
    for number in (8, 9, 10, 12):
        (tmp_path / f"take/f{number}.JPG").write_bytes(jpeg(frames[number].rgb))
    with pytest.raises(SmilestreamError, match="give --fps"):
        smilestream.analyze(tmp_path / "take/f%d.jpg")
    smilestream.analyze(tmp_path / "take/f%04d.jpg", tmp_path / "out", fps=10)
    assert smilestream.Analysis.load(tmp_path / "out/take").frames["time_s"].tolist() == [0, 0.1, 0.2, 0.4]
    (tmp_path / "take/f9.JPG").write_text("broken")
    assert "f9.JPG" in read(tmp_path / "take/f%d.jpg", fps=10)[1].damage


@pytest.mark.parametrize("start", [0, 1.8e12])
def test_milliseconds_are_refused(frames, start):
    with pytest.raises(SmilestreamError, match="seconds"):
        list(Analyzer().run(Frame(frame.rgb, start + 1000 * frame.time_s) for frame in frames[:9]))


def test_an_open_video_starts_again_and_a_closed_one_says_so(clip):
    with open_video(clip, end_s=1) as video:
        begun = iter(video)
        next(begun)
        assert [len(list(video)) for _ in range(2)] == [30, 30]
    for frames in (video, begun):
        with pytest.raises(SmilestreamError, match="closed"):
            list(frames)


def test_opencvs_pictures_and_numpys_numbers_are_taken(clip, frames, tmp_path):
    np.testing.assert_array_equal(Frame.from_bgr(cv2.cvtColor(frames[0].rgb, cv2.COLOR_RGB2BGR), 0).rgb, frames[0].rgb)
    options = {"end_s": np.float32(0.25), "people": np.int64(1), "max_faces": np.uint8(2), "video": np.False_}
    assert json.dumps(smilestream.analyze(clip, tmp_path, smile_threshold=np.float32(0.5), **options).summary)
    with pytest.raises(SmilestreamError, match="whole number"):
        smilestream.Settings(max_faces=1.5)


def test_a_session_of_many_days_has_a_timeline(frames):
    report, result = Report(None), smilestream.Analyzer().process(frames[0])
    for day in range(30):
        report.write(replace(result, frame=Frame(result.frame.rgb, 86400 * day)))
    (person,) = report.values([Presence(0, 0, 0, 29 * 86400, 1)], {0: Role(0, 0, False)})["people"]
    assert person["path"].split()[-2].endswith(str(person["bins"])) and person["bins"] <= 50_000
