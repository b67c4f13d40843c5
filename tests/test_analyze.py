import csv
import json

import cv2
import matplotlib
import numpy as np
import pandas as pd
import pytest
from media import portrait, write_video
from running import command

import smilestream
from smilestream import Analysis, Frame, open_video


@pytest.fixture(scope="module")
def result(clip, tmp_path_factory):
    output = tmp_path_factory.mktemp("results")
    done = command("analyze", clip, "-o", output, "--landmarks")
    assert (done.returncode, done.stderr) == (0, "")
    return output / "smile"


def test_the_files_agree_with_each_other(result):
    analysis = Analysis.load(result)
    assert sorted(path.name for path in result.iterdir()) == sorted([*analysis.summary["files"], "summary.json"])
    assert analysis.summary["frames"] == len(analysis.frames) == 120
    assert analysis.landmarks.shape == (120, 478, 3) and analysis.landmarks.dtype == np.float32
    assert analysis.p_spontaneous == pytest.approx(analysis.smiles["p_spontaneous"].item(), abs=1e-5)
    assert analysis.faces.iloc[0].tolist() == pytest.approx([0, 0, 0, 119 / 30, 4, 4, 1, False], abs=1e-3)
    profile = analysis.frames.filter(regex="^p_(?!spontaneous)")
    assert profile.shape[1] == 8
    np.testing.assert_allclose(profile.sum(axis=1), 1, atol=1e-4)
    assert analysis.summary["device"] in ("cpu", "cuda")


def test_the_overlay_is_drawn_on_the_face(result, frames):
    with open_video(result / "overlay.mp4") as video:
        drawn = list(video)
    change = np.abs(drawn[60].rgb.astype(int) - frames[60].rgb).max(axis=2)
    lips = Analysis.load(result).landmarks[60, smilestream.face.topology.OUTER_LIPS, :2].round().astype(int)
    assert len(drawn) == 120
    assert change[lips[:, 1], lips[:, 0]].mean() > 25 > 5 > change[:300, -40:].mean()


@pytest.mark.parametrize(("asked", "size"), [((), (540, 960)), (("--video-size", "Full"), (720, 1280))])
def test_the_overlay_of_a_turned_hd_video_is_capped_and_keeps_its_colours(tmp_path, asked, size):
    upright = portrait(size=(720, 1280), zoom=0.6)

    def tag(stream):
        stream.set_display_rotation(-90)
        stream.codec_context.colorspace = 1

    path = write_video(tmp_path / "a.mp4", [smilestream.Frame(np.rot90(upright), 0)], prepare=tag)
    assert command("analyze", path, "-o", tmp_path / "out", *asked).returncode == 0
    with open_video(path) as before, open_video(tmp_path / "out/a/overlay.mp4") as after:
        source, drawn = cv2.resize(next(iter(before)).rgb, size), next(iter(after)).rgb
    assert np.median(np.abs(drawn.astype(int) - source)[size[1] // 2 :].max(axis=2)) <= 3


def test_python_gives_the_same_tables(result, clip):
    direct, loaded = smilestream.analyze(clip), Analysis.load(result)
    for table in ("frames", "smiles", "faces"):
        pd.testing.assert_frame_equal(getattr(direct, table), getattr(loaded, table))
    matplotlib.use("agg")
    (ax,) = direct.plot().axes
    assert len(ax.lines[0].get_xdata()) == 120 and len(ax.patches) == 1


def test_a_frame_without_a_face_has_one_empty_row(tmp_path, frames):
    path = write_video(tmp_path / "a.mp4", [Frame(frames[0].rgb * np.uint8(i % 2), i / 30) for i in range(2)])
    analysis = smilestream.analyze(path, tmp_path, landmarks=True)
    rows = list(csv.reader((tmp_path / "a/frames.csv").read_text().splitlines()))
    assert len(rows[1]) == len(rows[0]) and set(rows[1][2:]) == {""} and rows[2][2] == "0"
    assert np.isnan(analysis.landmarks).all(axis=(1, 2)).tolist() == [True, False]
    assert json.loads((tmp_path / "a/summary.json").read_text())["p_spontaneous"] is None


def test_pictures_can_be_left_out(result, clip, tmp_path):
    assert "data:image/jpeg" in (result / "report.html").read_text()
    assert command("analyze", clip, "-o", tmp_path, "--no-pictures", "--no-video").returncode == 0
    assert "data:image" not in (tmp_path / "smile/report.html").read_text()
    assert not (tmp_path / "smile/overlay.mp4").exists()


def test_a_two_hour_report_stays_small(tmp_path, frames):
    from dataclasses import replace

    from running import analyse

    from smilestream.face.people import Role
    from smilestream.output.report import Report, own_picture
    from smilestream.output.tables import Presence

    results, (smile,) = analyse(frames)
    report = Report(own_picture)
    for second in range(7200):
        report.write(replace(results[second % 120], smiles=[], frame=Frame(np.zeros((1, 1, 3), np.uint8), second)))
    for minute in range(120):
        report.add([replace(smile, onset_s=60 * minute, offset_s=60 * minute + 2)])
    (face,) = report.values([Presence(0, 0, 0, 7199, 7200)], {0: Role(0, 0, False)})["people"]
    assert len(face["path"]) < 100_000 and len(face["cards"][0].picture) < 8_000


def test_names_stay_text(clip, copy_of, tmp_path):
    names = ["=cmd() é 100%d: <script>alert(1)<.mp4", "http:x.mp4", "-dash.mp4"]
    for name in names:
        copy_of(clip, name)
    assert command("analyze", "-o", "a:b %d", "--jobs", 1, "--end", 2, "--", *names, cwd=tmp_path).returncode == 0
    output = tmp_path / "a:b %d"
    assert "<script>alert" not in (output / names[0][:-4] / "report.html").read_text()
    for table in ("videos.csv", "smiles.csv"):
        assert set(pd.read_csv(output / table)["video"]) == {"'" + names[0][:-4], "http:x", "'-dash"}


@pytest.mark.parametrize(
    "wrong", [["--start", "3", "--end", "1"], ["--max-faces", "0"], ["--device", "tpu"], ["--start", "nan"]]
)
def test_wrong_usage_exits_with_2(clip, tmp_path, wrong):
    assert command("analyze", clip, "-o", tmp_path / "out", *wrong).returncode == 2
    assert not (tmp_path / "out").exists()
