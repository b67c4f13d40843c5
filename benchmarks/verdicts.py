"""How good the smile model's verdicts are. Usage: verdicts.py DATA RUNS [splits]

With `splits`, it compares the preset with release 0.1.0's recipe on three other splits by person: choose designs by that.
Without, it scores the nine folds, also in poor video, which needs the ffmpeg program. RUNS keeps what is finished.
"""

import json
import multiprocessing
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.special import expit, logit
from smiles import analysed

from smilestream.training.meshsmilenet import metrics
from smilestream.training.meshsmilenet.clips import read_dataset, read_others
from smilestream.training.meshsmilenet.examples import as_inputs, make_examples, smile_windows
from smilestream.training.meshsmilenet.fit import fit
from smilestream.training.meshsmilenet.recipes import PRESETS, Recipe
from smilestream.training.meshsmilenet.runs import folds_folder, read_scores

STORED_1 = Path(__file__).parents[1] / "tests/format1/run/run.json"
RECIPES = {
    "small": PRESETS["small"],
    "0.1.0": replace(Recipe.read(json.loads(STORED_1.read_bytes()), STORED_1), epochs=16),
}
POOR = {
    "dim and noisy": ["-vf", "eq=brightness=-0.2:contrast=0.55,noise=alls=12:allf=t", "-preset", "veryfast"],
    "video call": ["-vf", "fps=15", "-crf", "36"],
}
examples = []  # forked workers share them


def held_out_logits(recipe, people):
    with tempfile.TemporaryDirectory() as folder:
        model = fit([e for e in examples if e.clip.subject not in people], recipe, Path(folder), "cpu")[0]
    logits = {}
    for clip in (e.clip for e in examples if e.clip.subject in people and e.clip.spontaneous is not None):
        if windows := [window for window in smile_windows(clip, recipe) if not window.withheld]:
            with torch.no_grad():
                logits[clip.name] = model(*as_inputs(windows)).mean().item()
    return logits


def compare_on_other_splits(dataset):
    torch.set_num_threads(1)
    table, clips = read_dataset(dataset)
    clips += read_others(dataset)
    people, men = table["subject"].unique(), table["gender"] == "M"
    for name, recipe in RECIPES.items():
        with multiprocessing.get_context("fork").Pool() as pool:
            examples[:] = [e for own in pool.starmap(make_examples, [([clip], recipe) for clip in clips]) for e in own]
        figures = []
        for seed in (1, 2, 3):
            folds = np.array_split(np.random.default_rng(seed).permutation(people), 9)
            with multiprocessing.get_context("fork").Pool() as pool:
                parts = pool.starmap(held_out_logits, [(recipe, set(fold)) for fold in folds], 1)
            scores = table.assign(
                logit=table["path"].map({path: value for part in parts for path, value in part.items()}),
                fold=table["subject"].map({person: n for n, fold in enumerate(folds) for person in fold}),
            )
            y, p = metrics.truth(scores), metrics.calibrate_by_fold(scores).fillna(0.5).to_numpy()
            figures.append({key: metric(y, p) for key, metric in metrics.METRICS.items()})
            figures[-1]["AUC on men"] = metrics.auc(y[men], p[men])
        print(name, pd.DataFrame(figures).agg(["mean", "min", "max"]).round(3), sep="\n", flush=True)


def degraded(source, options, folder):
    if not (target := folder / f"{source.stem}.mp4").exists():
        folder.mkdir(parents=True, exist_ok=True)
        command = ["ffmpeg", "-v", "error", "-y", "-i", source, *options, "-c:v", "libx264", "-threads", "1"]
        subprocess.run([*command, part := target.with_suffix(".part.mp4")], check=True)
        part.rename(target)
    return target


def report_poor_video(pedfe, runs):
    """Each fold's model analyses its held-out clips, with the calibration that it has in good video."""
    scores = read_scores(runs / "small")
    for name, options in POOR.items():
        folder, p = runs / name.replace(" ", "-"), pd.Series(np.nan, scores.index)
        with ThreadPoolExecutor(2) as pool:
            paths = pd.Series(pool.map(lambda path: degraded(pedfe / path, options, folder), scores["path"]))  # noqa: B023
        for fold, rows in scores.groupby("fold"):
            models = folds_folder(runs / "small") / f"fold-{fold}"
            results = analysed(paths[rows.index].tolist(), folder / "results", models)
            slope, intercept = metrics.fit_calibration(scores[scores["fold"] != fold])
            p[rows.index] = expit(slope * logit(np.array([r.p_spontaneous for r in results], float)) + intercept)
        change, low, high, _ = metrics.paired_test(scores, p, scores["p_spontaneous"])
        print(
            f"{name}: AUC {metrics.with_interval(scores, metrics.auc, p)[0]:.3f}, "
            f"{change:+.3f} ({low:+.2f} to {high:+.2f}); a probability for {p.notna().mean():.1%}, "
            f"and for {p[scores['logit'].notna()].notna().mean():.1%} of those that had one",
            flush=True,
        )


def main(pedfe, runs, splits):
    train, dataset = Path(sys.executable).with_name("smilestream-train"), runs / "pedfe"
    sources = [pedfe / "smiles.csv", "--others", pedfe / "other_expressions.csv"]
    subprocess.run([train, "extract", *sources, "-o", dataset], check=True)
    if splits:
        compare_on_other_splits(dataset)
    else:
        subprocess.run([train, "evaluate", dataset, "-o", runs / "small"], check=True)
        report_poor_video(pedfe, runs)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() / "pedfe", Path(sys.argv[2]), sys.argv[3:] == ["splits"])
