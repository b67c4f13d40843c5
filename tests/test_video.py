from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from media import portrait, write_video
from PIL import Image

import smilestream
from smilestream import Frame, open_video


def read(path, *part):
    with open_video(path, *part) as video:
        return list(video), video


def difference(a, b):
    return np.abs(a.astype(float) - b).mean()


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.mkv", "libx264", "yuv420p10le"),
        ("a.mov", "mjpeg", "yuvj422p"),
        ("a.mov", "png", "rgb24"),
        ("a.avi", "mpeg4", "yuv420p"),
        ("a.webm", "libvpx", "yuv420p"),
        ("a.ts", "libx264", "yuv420p"),
        ("a.h264", "libx264", "yuv420p"),
    ],
)
def test_formats_give_their_frames_times_and_colours(tmp_path, frames, name, codec, pix_fmt):
    found, video = read(write_video(tmp_path / name, frames[:10], codec, pix_fmt))
    assert [frame.index for frame in found] == list(range(10))
    np.testing.assert_allclose([frame.time_s for frame in found], np.arange(10) / 30, atol=0.001)
    assert difference(found[0].rgb, frames[0].rgb) < 3.5
    region = np.array([[1.2, 0.1, 100], [-0.1, 1.2, 80]])
    assert difference(found[0].crop(region, 192), frames[0].crop(region, 192)) < 4
    assert video.damage is None


def test_b_frames_in_an_avi_keep_their_order(tmp_path, frames):
    found, _ = read(write_video(tmp_path / "a.avi", frames[:30], options={"bf": "3"}))
    np.testing.assert_allclose([frame.time_s for frame in found], np.arange(30) / 30, atol=0.001)


@pytest.mark.parametrize(("turns", "flip"), [(1, False), (2, False), (3, False), (0, True), (1, True)])
def test_rotation_and_reflection_are_applied(tmp_path, frames, turns, flip):
    stored = np.rot90(frames[0].rgb[:, ::-1] if flip else frames[0].rgb, -turns)
    path = write_video(
        tmp_path / "a.mp4", [Frame(stored, 0)], prepare=lambda s: s.set_display_rotation(90 * turns, hflip=flip)
    )
    assert difference(read(path)[0][0].rgb, frames[0].rgb) < 3


def test_pixels_that_are_not_square_are_stretched(tmp_path, frames):
    def wide_pixels(stream):
        stream.cctx.sample_aspect_ratio = Fraction(2)

    squeezed = Frame(cv2.resize(frames[0].rgb, None, fx=0.5, fy=1), 0)
    assert (
        difference(read(write_video(tmp_path / "a.mp4", [squeezed], prepare=wide_pixels))[0][0].rgb, frames[0].rgb) < 4
    )


def test_a_change_of_resolution_keeps_the_face_and_the_clock(tmp_path, frames):
    larger = [Frame(cv2.resize(frame.rgb, None, fx=1.5, fy=1.5), frame.time_s) for frame in frames[60:]]
    parts = [write_video(tmp_path / f"{i}.ts", part).read_bytes() for i, part in enumerate((frames[:60], larger))]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    analysis = smilestream.analyze(tmp_path / "a.ts", tmp_path / "out")
    assert (len(analysis.frames), len(analysis.faces), len(analysis.smiles)) == (120, 1, 1)
    assert (analysis.frames["time_s"].diff()[1:] > 0).all()
    assert len(read(tmp_path / "out/a/overlay.mp4")[0]) == 120


@pytest.mark.parametrize(("size", "pix_fmt"), [((481, 361), "yuv444p"), ((480, 360), "gray"), ((121, 91), "yuv420p")])
def test_odd_sizes_and_grey_get_an_overlay(tmp_path, size, pix_fmt):
    path = write_video(tmp_path / "a.mkv", [Frame(portrait(size=size), i / 30) for i in range(3)], "ffv1", pix_fmt)
    assert smilestream.analyze(path, tmp_path).frames["face"].tolist() == [0, 0, 0]
    assert len(read(tmp_path / "a/overlay.mp4")[0]) == 3


def test_variable_and_repeated_times_reach_the_table_and_the_overlay(tmp_path, frames):
    times = [0, 0.005, 0.1, 0.1, 1.6, 1.65]
    path = write_video(tmp_path / "a.mkv", [Frame(frames[0].rgb, 7 + t) for t in times], "mjpeg", "yuvj420p")
    np.testing.assert_allclose(smilestream.analyze(path, tmp_path).frames["time_s"], times, atol=0.001)
    np.testing.assert_allclose([frame.time_s for frame in read(tmp_path / "a/overlay.mp4")[0]], times, atol=0.001)


def test_start_and_end_change_neither_numbers_nor_times(clip):
    part, _ = read(clip, 1.0, 2.0)
    assert [(frame.index, frame.time_s) for frame in part] == [(f.index, f.time_s) for f in read(clip)[0][30:60]]


@pytest.mark.parametrize(
    ("name", "codec", "start_s"),
    [("a.mp4", "aac", 0), ("a.mp4", "aac", 0.5), ("a.mkv", "libopus", 0.5), ("a.mov", "pcm_s16le", 0.5)],
)
def test_the_overlays_sound_is_in_step(tmp_path, frames, name, codec, start_s):
    smilestream.analyze(write_video(tmp_path / name, frames[:60], audio=codec), tmp_path, start_s=start_s)
    with av.open(tmp_path / "a/overlay.mp4") as overlay:
        assert [s.cctx.name for s in overlay.streams] == ["h264", "aac"]
        assert overlay.duration / 1e6 == pytest.approx(2 - start_s, abs=0.11)
        loud = [
            f.time + np.argmax(np.abs(f.to_ndarray()) > 0.2) / 48000
            for f in overlay.decode(audio=0)
            if f.to_ndarray().max() > 0.2
        ]
    assert loud[0] == pytest.approx(1 - start_s, abs=0.02)


@pytest.mark.parametrize("name", ["100% a.jpg", "b%d.png"])
def test_a_still_image_gives_measures_and_a_profile_but_no_verdict(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6  # stored on its side
    Image.fromarray(np.rot90(portrait())).save(tmp_path / name, exif=exif)
    analysis = smilestream.analyze(tmp_path / name, tmp_path / "out")
    (row,) = analysis.frames.to_dict("records")
    assert row["p_happy"] > 0.8 and row["mouth_extent_iod"] > 0.6 and abs(row["roll_deg"]) < 10
    assert analysis.p_spontaneous is None and analysis.smiles.empty


@pytest.mark.parametrize("blank_is_main", [True, False])
def test_the_stream_with_the_face_is_taken(tmp_path, frames, blank_is_main):
    with av.open(tmp_path / "a.mkv", "w") as container:
        streams = [container.add_stream("mpeg4", rate=30, width=480, height=360) for _ in range(2)]
        streams[not blank_is_main].disposition = av.stream.Disposition.default.value
        for frame in frames[:5]:
            for stream, rgb in zip(streams, (0 * frame.rgb, frame.rgb), strict=True):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        container.mux([packet for stream in streams for packet in stream.encode()])
    summary = smilestream.analyze(tmp_path / "a.mkv").summary
    assert (summary["faces"], summary["input"]["stream"]) == (1, 1)


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_looks_like_the_ordinary_picture_that_it_holds(tmp_path, frames, transfer):
    """Encoded by the formulas of BT.2087 and BT.2100, with white at 203 nits."""
    to_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = 203 * (frames[0].rgb / 255) ** 2.4 @ to_2020.T
    power, scene = (nits / 10_000) ** 0.1593, (nits / 1000) ** (1 / 1.2)
    pq = ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.84
    hlg = np.where(scene <= 1 / 12, np.sqrt(3 * scene), 0.1788 * np.log(np.maximum(12 * scene - 0.2847, 0.1)) + 0.5599)
    stored = (255 * (pq if transfer == 16 else hlg)).round().astype(np.uint8)
    options = {
        "x264-params": f"transfer={'smpte2084' if transfer == 16 else 'arib-std-b67'}:colorprim=bt2020",
        "crf": "8",
    }
    (found,), _ = read(write_video(tmp_path / "a.mov", [Frame(stored, 0)], pix_fmt="yuv420p10le", options=options))
    region = np.array([[1.0, 0, 150], [0, 1.0, 80]])
    assert difference(found.rgb, frames[0].rgb) < 5 < 15 < difference(stored, frames[0].rgb)
    assert difference(found.crop(region, 192), frames[0].crop(region, 192)) < 5
