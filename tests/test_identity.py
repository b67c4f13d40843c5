"""A study knows each recording by its content, counts it once, and loses nothing."""

import csv
import os
import random
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from media import smile_curve, smiling_frames, write_video

from smilestream import Analysis, Settings, SmilestreamError
from smilestream.study.run import run_study
from smilestream.usage.settings import Request

ONSETS = [0, 1, 2]  # each recording's smile begins in a second of its own


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    return [
        write_video(
            folder / f"{n}.mp4",
            smiling_frames(n + 1.6, 10, (240, 180), lambda t, n=n: smile_curve(t, n + 0.3, n + 1.1, 0.2)),
        )
        for n in ONSETS
    ]


@pytest.fixture
def study(recordings, tmp_path):
    class Study:
        inputs, output, notes = tmp_path / "in", tmp_path / "out", []

        def run(self, *inputs, threshold=0.6, **request):
            self.notes.clear()
            settings, request = Settings(smile_threshold=threshold), Request(**{"video": False} | request)
            return list(run_study(inputs or [self.inputs], self.output, settings, request, 1, note=self.notes.append))

        def table(self, name="smiles.csv"):
            return pd.read_csv(self.output / name, dtype={"video": str})

    Study.inputs.mkdir()
    for name, path in zip("ab", recordings, strict=False):
        shutil.copy(path, Study.inputs / f"{name}.mp4")
    return Study()


class Killed(BaseException):
    pass


def run_until_killed(study, monkeypatch, steps, **options):
    """From its n-th change of a name on, nothing that the run does to a name or a folder reaches the disk."""
    left = iter(range(steps))

    def mortal(function):
        def call(*args, **kwargs):
            if next(left, None) is None:
                raise Killed
            return function(*args, **kwargs)

        return call

    with monkeypatch.context() as patch:
        for module, name in ((os, "rename"), (os, "replace"), (shutil, "rmtree")):
            patch.setattr(module, name, mortal(getattr(module, name)))
        try:
            study.run(**options)
        except Killed:
            return


@pytest.mark.parametrize("seed", range(int(os.environ.get("SMILESTREAM_SEEDS", 4))))
def test_whatever_is_done_each_smile_is_counted_once_and_no_edit_is_lost(study, recordings, monkeypatch, seed):
    chance, edits = random.Random(seed), []
    study.run()
    shutil.copy(recordings[2], study.inputs / "c.mp4")
    for step in range(10):
        file, new = (
            chance.choice(sorted(study.inputs.rglob("*.mp4"))),
            study.inputs / f"{step}/{chance.choice('abcd')}.mp4",
        )
        new.parent.mkdir()
        options = {"threshold": chance.choice([0.6, 0.6, 0.5])}
        match chance.choice(["analyse", "rename", "copy", "part", "rerun", "edit", "kill", "kill"]):
            case "analyse":
                study.run(file)
            case "rename":
                file.rename(new)
            case "copy":
                shutil.copy(file, new)
            case "part":
                study.run(file, start_s=chance.choice([0, 0.2]), end_s=chance.choice([0.8, 1.5]))
            case "rerun":
                study.run(**options)
            case "edit":
                table = chance.choice(sorted(p for p in study.output.glob("**/[a-z]*.csv") if "/." not in str(p)))
                edits.append(f"my note {step}")
                table.write_text(table.read_text().replace(",", chance.choice(",;")) + edits[-1] + "\n")
            case "kill":
                run_until_killed(study, monkeypatch, chance.randrange(25), **options)
        whole = [s for folder in study.output.glob("*/summary.json") if '"end_s": null' in (s := folder.read_text())]
        assert len(whole) >= 2
    assert all(outcome.ok for outcome in study.run())
    with (study.output / "smiles.csv").open() as file:
        assert Counter(int(float(row["onset_s"])) for row in csv.DictReader(file)) == Counter(ONSETS)
    everything = "".join(path.read_text() for path in study.output.glob("**/*.csv"))
    assert all(edit in everything for edit in edits)


def test_a_result_follows_its_file_even_when_two_swap_names(study):
    study.run()
    (study.output / "a/mine.txt").touch()
    for old, new in ("ax", "ba", "xb"):
        (study.inputs / f"{old}.mp4").rename(study.inputs / f"{new}.mp4")
    assert all(outcome.skipped for outcome in study.run())
    assert study.table().set_index("video")["onset_s"].astype(int).to_dict() == {"a": 1, "b": 0}
    assert (study.output / "b/mine.txt").exists() and "<h1>b.mp4<" in (study.output / "b/report.html").read_text()


def test_copies_and_links_are_named_and_counted_once_and_linked_folders_are_followed(study, recordings, tmp_path):
    shutil.copy(study.inputs / "b.mp4", study.inputs / "b copy.mp4")
    (study.inputs / "0.mp4").symlink_to("a.mp4")
    (tmp_path / "more").mkdir()
    shutil.copy(recordings[2], tmp_path / "more/c.unknown")
    (study.inputs / "more").symlink_to(tmp_path / "more")
    (tmp_path / "more/loop").symlink_to(study.inputs)
    (study.inputs / "list.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:1,\na.mp4\n")
    study.run()
    assert len(study.table()) == 3 and "a" in set(study.table()["video"]) and "list.m3u8" in study.notes[0]
    assert study.table("videos.csv")["status"].tolist() == ["complete"] * 3 + ["duplicate"] * 2


@pytest.mark.parametrize("part_first", [True, False])
def test_a_quick_look_and_the_whole_are_both_kept(study, part_first):
    for end_s in (1.5, None) if part_first else (None, 1.5):
        study.run(study.inputs / "a.mp4", end_s=end_s)
    assert [len(Analysis.load(study.output / name).frames) for name in ("a", "a-0-1.5s")] == [16, 15]
    assert study.table()["video"].tolist() == ["a"] and study.table("videos.csv")["frames"].sum() == 16


def test_a_smile_on_the_border_of_two_parts_is_one(study):
    study.run(study.inputs / "a.mp4", end_s=0.8)
    study.run(study.inputs / "a.mp4", start_s=0.8)
    assert len(study.table()) == 1


def test_a_file_that_holds_another_recording_keeps_the_earlier_result_aside(study, recordings):
    study.run()
    shutil.copy(recordings[2], study.inputs / "a.mp4")
    study.run()
    assert "a-replaced" in study.notes[0] and sorted(study.table()["onset_s"].astype(int)) == [1, 2]
    shutil.copy(recordings[0], study.inputs / "found.mp4")
    assert all(outcome.skipped for outcome in study.run()) and study.table()["video"].tolist() == ["a", "b", "found"]


def test_a_rerun_that_fails_leaves_the_result_counted(study):
    study.run()
    assert not any(outcome.ok for outcome in study.run(start_s=60)) and len(study.table()) == 2


def test_results_that_were_made_differently_say_so(study):
    study.run()
    study.run(study.inputs / "b.mp4", threshold=0.5)
    assert "smile_threshold" in study.notes[0] and "rescore" in study.notes[0]
    assert study.table()["made_with"].nunique() == 2
    study.run()
    assert not study.notes and study.table("videos.csv")["made_with"].nunique() == 1


def test_an_edited_table_opens_and_is_kept_beside_the_new_one(study):
    study.run(landmarks=True)
    clean, mine = study.table(), study.output / "a/smiles.csv"
    pd.read_csv(mine).assign(coder="looks tired").to_csv(mine, index=False)
    assert Analysis.load(mine.parent).smiles["coder"].tolist() == ["looks tired"]
    assert all(outcome.skipped for outcome in study.run()) and study.table().equals(clean)
    pd.read_csv(mine).to_csv(mine, index=False, sep=";", decimal=",", encoding="utf-16")
    edited = mine.read_bytes()
    with pytest.raises(SmilestreamError, match="another separator"):
        Analysis.load(mine.parent)
    study.run()
    assert study.table().equals(clean) and Path(mine.parent, study.notes[0].split()[-1]).read_bytes() == edited
    assert Analysis.load(mine.parent).landmarks is not None


def test_without_pictures_and_video_no_picture_is_left(study):
    study.run(study.inputs / "a.mp4", video=True, pictures=False)
    study.run(study.inputs / "a.mp4", pictures=False)
    assert not list(study.output.rglob("*.mp4"))
