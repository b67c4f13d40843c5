"""`smilestream-train rmmr` on simulated studies of 20 raters and 150 stimuli. Usage: ratings.py DATA"""

import resource
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from mouths import category_study
from running import TRAIN, train

from smilestream.face.align import align
from smilestream.signals.mouth import mouth_shape, proportions
from smilestream.training.meshsmilenet.extract import track_video

STUDIES = 50


def trial(seed, strength):
    """Half of the raters are kept back, as new ones."""
    ratings, stimuli, truth = category_study(seed, strength, raters=40)
    known, new = ratings[ratings["rater"] < 20], ratings[ratings["rater"] >= 20]
    with tempfile.TemporaryDirectory() as name:
        known.to_csv((folder := Path(name)) / "r.csv", index=False)
        stimuli.to_csv(folder / "s.csv", index=False)
        options = "--stimulus-column", "smile", "--tune", "cv", "--covariates", "age", "--jobs", 1
        train("rmmr", folder / "r.csv", "--stimuli", folder / "s.csv", "-o", folder / "out", *options)
        fitted, effects, row = (pd.read_csv(folder / f"out/{n}.csv") for n in ("fitted", "effects", "comparison"))
    picks, frequencies = new.filter(like="emotion").to_numpy(), known.filter(like="emotion").mean().to_numpy()
    gain = (picks * np.log(fitted.filter(like="emotion").to_numpy()[new["smile"]] / frequencies)).sum(axis=1).mean()
    own = effects[effects["feature"] == "expression"]
    covered = ((own["low"] <= truth.ravel()) & (truth.ravel() <= own["high"])).mean() if len(own) else np.nan
    return {"kept": row["terms_kept"][0] > 0, "gain": gain, "covered": covered}


def faces(data, folder):
    """CPU seconds of `--features B,C` from pictures, whose ratings follow their mouths."""
    (folder / "faces").mkdir()
    found = ((path, points) for path in sorted(data.glob("genki/*/*"))[::6] if len(points := track_video(path)[1]))
    chosen = [next(found) for _ in range(150)]
    for number, (path, _) in enumerate(chosen):
        shutil.copy(path, folder / "faces" / f"{number}{path.suffix}")
    shape, random = (
        proportions(mouth_shape(align(np.concatenate([p for _, p in chosen])).points)),
        np.random.default_rng(0),
    )
    logits = (shape - shape.mean(axis=0)) / shape.std(axis=0) @ random.normal(0, 0.5, (3, 7)) + random.normal(
        0, 0.3, (150, 7)
    )
    rater, face = np.divmod(np.arange(3000), 150)
    picks = random.multinomial(1, softmax(logits[face] + random.normal(0, 0.5, (20, 7))[rater], axis=1))
    pd.DataFrame(picks, columns=list("tuvwxyz")).assign(rater=rater, face=face).to_csv(folder / "r.csv", index=False)
    options = "--stimuli", "faces", "--stimulus-column", "face", "--features", "B,C", "-o", "out"
    subprocess.run([*TRAIN, "rmmr", "r.csv", *options], cwd=folder, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(f"--features B,C on 150 pictures: {faces(Path(sys.argv[1]), Path(scratch)):.0f} CPU seconds", flush=True)
    with ProcessPoolExecutor() as pool:
        real, noise = (pd.DataFrame(pool.map(trial, range(1000, 1000 + STUDIES), [s] * STUDIES)) for s in (0.6, 0.0))
    print(f"With effects: better than class frequencies on new raters in {(real['gain'] > 0).sum()} of {STUDIES}")
    print(f"The 95% intervals cover {real['covered'].mean():.1%} of the true effects")
    print(f"Without: no feature in {(~noise['kept']).sum()} of {STUDIES}")
