"""Made the folders beside this file from synthetic media, with release 0.1.0 (1fa2a6b). Never run it with a later one.

Usage, in an empty folder whose path may be published: make.py. Then copy `study`, `dataset`, `run` and `models` here.
`pedfe.csv` is what that release's `analyze` gave every fourth smile clip of PEDFE that it scored.
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import numpy as np
from media import smile_curve, smiling_frames, write_video
from running import command, train

import smilestream
from smilestream.training.meshsmilenet.clips import read_dataset
from smilestream.training.meshsmilenet.examples import make_examples
from smilestream.training.meshsmilenet.fit import fit
from smilestream.training.meshsmilenet.recipes import PRESETS

assert smilestream.__version__ == "0.1.0"
SIZE = (240, 180)

frames = list(smiling_frames(2.5, 12, SIZE, lambda t: smile_curve(t, 0.5, 1.4)))
frames[-1] = smilestream.Frame(np.zeros_like(frames[0].rgb), frames[-1].time_s)
video = write_video(Path("smile.mp4"), frames, options={"crf": "23"})
command("analyze", video, "-o", "study", "--landmarks")
command("analyze", shutil.copy(video, "tables-only.mp4"), "-o", "study", "--no-video", "--no-pictures")
Path("study/.smilestream.lock").unlink(missing_ok=True)

Path("clips").mkdir()
for person in range(3):
    for kind, ramp_s in (("deliberate", 0.2), ("spontaneous", 0.7)):
        curve = lambda t, ramp_s=ramp_s: smile_curve(t, 0.1, 9, ramp_s)  # noqa: E731
        write_video(
            Path(f"clips/00{person}_{kind}_smile_1.mp4"), smiling_frames(1.2, 10, SIZE, curve, 0.9 + person / 10)
        )
train("extract", "clips", "-o", "dataset", "--jobs", 1)
train("evaluate", "dataset", "-o", "finished", "--epochs", 2, "--jobs", 1)
shutil.copytree("finished", "run", ignore=shutil.ignore_patterns("*.pt", "*.onnx", "*.html"))
train("fit", "dataset", "-o", "finished", "--epochs", 2)
train("export", "finished", "-o", "models")
print("The exported model gives smile.mp4", smilestream.analyze(video, models="models").p_spontaneous)

recipe = replace(PRESETS["small"], epochs=2)
fit(make_examples(read_dataset(Path("dataset"))[1], recipe), recipe, Path("run"), on_epoch=lambda _: sys.exit())
