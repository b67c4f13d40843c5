"""Times the command on the GPU and on the processor of one machine, and compares their results.

Usage: gpu.py DATA [VIDEOS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from inputs import make_video
from timing import SMILESTREAM, timed

# name: height, faces, seconds
CASES = {"720p, 3 seconds": (720, 1, 3), "720p": (720, 1, 60), "720p, four faces": (720, 4, 60), "1080p": (1080, 1, 60)}


def run(videos, device):
    with tempfile.TemporaryDirectory() as output:
        spent = timed(*SMILESTREAM, "analyze", *videos, "-o", output, "--no-video", "--device", device)
        return spent, pd.read_csv(Path(output) / "smiles.csv")


def main(data, folder=Path("build/videos")):
    folder.mkdir(parents=True, exist_ok=True)
    cases = {name: [make_video(data, folder, *case)] for name, case in CASES.items()}
    cases["folder of 60 short clips"] = sorted(data.glob("pedfe/clips/*_f[gs]_*"))[::4][:60]
    print(
        "| Case | CPU: seconds | CUDA: seconds | CPU: CPU s | CUDA: CPU s | Smiles | Largest difference in a probability |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, videos in cases.items():
        (cpu, ours), (cuda, theirs) = (run(videos, device) for device in ("cpu", "cuda"))
        apart = (ours["p_spontaneous"] - theirs["p_spontaneous"]).abs().max() if len(ours) == len(theirs) else np.nan
        times = f"{cpu.seconds:.1f} | {cuda.seconds:.1f} | {cpu.cpu_s:.0f} | {cuda.cpu_s:.0f}"
        print(f"| {name} | {times} | {len(ours)} and {len(theirs)} | {apart:.3f} |", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
