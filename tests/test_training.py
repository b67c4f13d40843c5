import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from media import smile_curve, smiling_frames, write_video
from running import train
from sklearn.metrics import roc_auc_score

import smilestream
from smilestream import Frame, SmilestreamError
from smilestream.networks.inference import SHIPPED
from smilestream.training.meshsmilenet.checkpoint import WEIGHTS, load_checkpoint
from smilestream.training.meshsmilenet.clips import read_clip_table, read_dataset, read_others, write_clip_table
from smilestream.training.meshsmilenet.commands import PresetName, _recipe
from smilestream.training.meshsmilenet.examples import consecutive_windows, make_examples
from smilestream.training.meshsmilenet.fit import fit
from smilestream.training.meshsmilenet.recipes import PRESETS, ablated
from smilestream.training.meshsmilenet.sources import list_clips


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """Named as in UvA-NEMO. The slow smiles play the spontaneous ones."""
    folder = tmp_path_factory.mktemp("videos")
    for person in range(3):
        for kind, ramp_s in (("deliberate", 0.2), ("spontaneous", 1.0)):
            for take in range(2):
                curve = lambda t, ramp_s=ramp_s + 0.1 * take: smile_curve(t, 0.3, 9, ramp_s)  # noqa: E731
                frames = smiling_frames(2, 15, curve=curve, zoom=0.9 + 0.1 * person)
                write_video(folder / f"00{person}_{kind}_smile_{take}.mp4", frames)
    write_video(folder / "000_deliberate_smile_9.mp4", [Frame(np.zeros((90, 90, 3), np.uint8), 0)])
    return folder


@pytest.fixture(scope="module")
def dataset(videos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    assert (
        "no face: 000_deliberate_smile_9.mp4"
        in train("extract", videos, "-o", folder, "--jobs", 1, "--copies", 1).output
    )
    return folder


def test_extraction_is_cached_and_goes_on_past_a_bad_clip(videos, dataset, tmp_path):
    rows = [
        f"{path};{'Posed' if 'deliberate' in path.name else 'GENUINE'};{path.name[:3]}"
        for path in sorted(videos.iterdir())
    ]
    (tmp_path / "list.csv").write_text("\n".join(["My clips", "Path;Label;Subject", *rows, "missing.mp4;posed;9"]))
    (tmp_path / "out").mkdir()
    (tmp_path / "out/landmarks").symlink_to(dataset / "landmarks")
    before = {path: path.stat().st_mtime_ns for path in dataset.glob("landmarks/*")}
    done = train("extract", tmp_path / "list.csv", "-o", tmp_path / "out", "--jobs", 1, "--copies", 1)
    assert done.exit_code == 1 and "missing.mp4" in done.output
    assert {path: path.stat().st_mtime_ns for path in dataset.glob("landmarks/*")} == before
    assert read_dataset(tmp_path / "out")[0]["label"].tolist() == read_dataset(dataset)[0]["label"].tolist()


def test_the_authors_arrays_and_folds_are_read(dataset, tmp_path):
    clips = [clip for clip in read_dataset(dataset)[1] if len(clip.time_s)]
    for clip in clips:
        np.save(tmp_path / f"{clip.name}.npy", clip.points / (480, 360, 480))
    for fold in range(3):
        (tmp_path / f"labels/{fold}").mkdir(parents=True)
        (tmp_path / f"labels/{fold}/test.json").write_text(
            json.dumps({c.name: int(c.spontaneous) for c in clips if c.fold == fold})
        )
    with pytest.raises(SmilestreamError, match="give --array-rate"):
        train("extract", tmp_path, "-o", tmp_path / "out")
    options = "-o", tmp_path / "out", "--array-size", 480, 360, "--array-rate", 15, "--jobs", 1
    train("extract", tmp_path, *options)
    for ours, theirs in zip(clips, sorted(read_dataset(tmp_path / "out")[1], key=lambda clip: clip.name), strict=True):
        assert (ours.spontaneous, ours.subject, ours.fold) == (theirs.spontaneous, theirs.subject, theirs.fold)
        np.testing.assert_allclose(ours.points, theirs.points, atol=1e-3)
        np.testing.assert_allclose(ours.time_s, theirs.time_s, atol=1e-6)

    np.save(tmp_path / f"{clips[0].name}.npy", np.array([{}], object))
    assert "not a plain array" in train("extract", tmp_path, *options).output


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,1,1,0", "neither spontaneous nor posed"), ("a,posed,1,0\nb,posed,1,1", "more than one fold")],
)
def test_doubtful_lists_are_refused(tmp_path, rows, message):
    (tmp_path / "list.csv").write_text(f"path,label,subject,fold\n{rows}")
    with pytest.raises(SmilestreamError, match=message):
        list_clips(tmp_path / "list.csv")


def test_a_stopped_fit_resumes_to_the_same_weights(dataset, tmp_path):
    recipe = replace(PRESETS["small"], epochs=3, variants=2, moved=1)
    examples = make_examples(read_dataset(dataset)[1], recipe)

    def stop(losses):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(examples, recipe, tmp_path / "stopped", "cpu", on_epoch=stop)
    (resumed, losses), (straight, expected) = (
        fit(examples, recipe, tmp_path / name, "cpu") for name in ("stopped", "straight")
    )
    assert losses == expected
    torch.testing.assert_close(resumed.state_dict(), straight.state_dict(), rtol=0, atol=0)
    with pytest.raises(SmilestreamError, match="other data or settings"):
        fit(examples[1:], recipe, tmp_path / "stopped", "cpu")


def test_extract_never_replaces_the_table_that_it_reads(videos, tmp_path):
    (tmp_path / "landmarks").mkdir()
    (tmp_path / "clips.csv").write_text(text := f"path,label,subject\n{videos}/001_deliberate_smile_0.mp4,posed,1\n")
    with pytest.raises(SmilestreamError, match="would be replaced"):
        train("extract", tmp_path / "clips.csv", "-o", tmp_path)
    assert (tmp_path / "clips.csv").read_text() == text


def test_copies_and_other_expressions_teach_only_in_their_persons_folds(videos, dataset, tmp_path):
    shutil.copytree(dataset, tmp_path / "data")
    other = videos / "001_deliberate_smile_0.mp4"
    (tmp_path / "others.csv").write_text(
        f"Path;Subject\n{other};001\n{other.with_name('002_deliberate_smile_0.mp4')};new"
    )
    train("extract", videos, "--others", tmp_path / "others.csv", "-o", tmp_path / "data", "--copies", 1, "--jobs", 1)
    clip = next(clip for clip in read_dataset(tmp_path / "data")[1] if clip.subject == "1")
    known, stranger = read_others(tmp_path / "data")
    assert (known.fold, stranger.fold, len(clip.copies)) == (clip.fold, -1, 1)
    smile, expression = make_examples([clip, known], replace(PRESETS["small"], variants=1, moved=1))
    assert sorted(set(smile.lessons.weights)) == [0, 0.3, 1] and expression.lessons.weights.tolist() == [0, 0, 0]


def test_the_rate_keeps_the_papers_sixteen_frames_and_the_small_models_duration(tmp_path):
    paper, small = (_recipe(tmp_path, PresetName[name], None, None, 10, None)[0].config for name in ("paper", "small"))
    assert (paper.rate_hz, paper.window, small.rate_hz, small.window) == (10, 16, 10, 27)


def test_fine_tuning_starts_from_the_shipped_model(dataset, tmp_path):
    train("fit", dataset, "-o", tmp_path, "--from", "shipped", "--epochs", 1)
    tuned, shipped = (
        load_checkpoint(path)[0].encoder.mix[0].weight for path in (tmp_path / "checkpoint.pt", SHIPPED / WEIGHTS)
    )
    assert 0 < (tuned - shipped).abs().max() < 0.01


def test_evaluate_fit_and_export_make_a_model_that_analyze_runs(videos, dataset, tmp_path, monkeypatch):
    small = PRESETS["small"]  # attention takes long to export, and has tests of its own
    config = replace(small.config, spatial_blocks=0, temporal_blocks=0)
    monkeypatch.setitem(PRESETS, "small", replace(small, config=config, moved=2, batch=8))
    run, options = tmp_path / "run", ("--epochs", 2, "--device", "cpu")
    train("evaluate", dataset, "-o", run, *options, "--jobs", 1, "--by", "subject")
    scores = pd.read_csv(run / "scores.csv")
    assert scores["logit"].isna().sum() == 1
    assert roc_auc_score(scores["label"] == "spontaneous", scores["p_spontaneous"].fillna(0.5)) > 0.9
    folds = {path: path.stat().st_mtime_ns for path in run.glob("folds-*/*/result.json")}
    train("evaluate", dataset, "-o", run, *options, "--against", run, "--by", "subject")
    assert len(folds) == 3 and folds == {path: path.stat().st_mtime_ns for path in run.glob("folds-*/*/result.json")}
    assert all(words in (run / "report.html").read_text() for words in ("subject = 2", "run, against the model"))
    with pytest.raises(SmilestreamError, match="other data or settings"):
        train("fit", dataset, "-o", run, "--epochs", 3)
    train("fit", dataset, "-o", run, *options)
    assert "not calibrated" not in train("export", run, "-o", tmp_path / "models").output
    slow, fast = (
        smilestream.analyze(videos / f"001_{kind}_smile_0.mp4", models=tmp_path / "models")
        for kind in ("spontaneous", "deliberate")
    )
    assert slow.p_spontaneous > 0.5 > fast.p_spontaneous


def test_the_papers_windows_and_every_ablation_train(dataset, tmp_path):
    clips = [clip for clip in read_dataset(dataset)[1] if clip.subject == "1"]
    long = replace(clips[0], time_s=2 * clips[0].time_s)
    assert [len(consecutive_windows(clip, PRESETS["paper"].config)) for clip in (clips[0], long)] == [1, 5]
    recipes = ablated(replace(PRESETS["small"], epochs=1, variants=1, moved=0))
    assert [recipe.config.window for recipe in recipes.values()] == [16, 16, 6, 27]  # each holds the rise
    for name, recipe in recipes.items():
        assert np.isfinite(fit(make_examples(clips, recipe), recipe, tmp_path / name, "cpu")[1]).all()


def test_a_datasets_negative_numbers_stay_numbers(tmp_path):
    write_clip_table(tmp_path, pd.DataFrame({"path": ["-a,b.mp4", "=b"], "subject": "03", "rating": ["-0.5", "2"]}))
    assert pd.read_csv(tmp_path / "clips.csv").to_numpy().tolist() == [["'-a,b.mp4", 3, -0.5], ["'=b", 3, 2]]
    with (tmp_path / "clips.csv").open("a") as file:
        file.write("c,03,'-1.5\n")  # as 0.1.0 wrote them
    assert read_clip_table(tmp_path).to_numpy().tolist() == [
        ["-a,b.mp4", "03", -0.5],
        ["=b", "03", 2],
        ["c", "03", -1.5],
    ]
