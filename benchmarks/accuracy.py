"""The stability of the shipped models under changes to PEDFE's pixels. Usage: accuracy.py DATA"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from smilestream import Analyzer, Frame, open_video
from smilestream.output.tables import clip_probability


def load(path):
    with open_video(path) as video:
        return [Frame(frame.rgb, frame.time_s) for frame in video]


def analyse(frames):
    analyzer = Analyzer()
    results = [analyzer.process(frame) for frame in frames]
    return results, [smile for result in results for smile in result.smiles] + analyzer.finish()


def each(change):
    return lambda frames: (Frame(change(frame.rgb), frame.time_s) for frame in frames)


def retimed(rate):
    def change(frames):
        times = np.array([frame.time_s for frame in frames])
        return (Frame(frames[np.abs(times - t).argmin()].rgb, t) for t in np.arange(0, times[-1], 1 / rate))

    return change


def rolled(rgb):
    return cv2.warpAffine(rgb, cv2.getRotationMatrix2D((rgb.shape[1] / 2, rgb.shape[0] / 2), 20, 1), rgb.shape[1::-1])


CHANGES = {
    "mirrored": each(lambda rgb: rgb[:, ::-1]),
    "halved in size": each(lambda rgb: cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)),
    "rolled by 20 degrees": each(rolled),
    **{f"{rate} frames a second": retimed(rate) for rate in (10, 15, 60)},
    "three still seconds before": lambda frames: [Frame(frames[0].rgb, i / 30 - 3) for i in range(90)] + frames,
    "its reverse appended": lambda frames: (
        frames + [Frame(f.rgb, 2 * frames[-1].time_s - f.time_s) for f in frames[-2::-1]]
    ),
}


def probability(smiles):
    return np.nan if (p := clip_probability(smiles)) is None else p


def scored(path):
    return probability(analyse(load(path))[1])


def stability(path):
    frames = load(path)
    results, smiles = analyse(frames)
    rows = []
    for name, change in CHANGES.items():
        new_results, new_smiles = analyse(change(frames))
        p, new_p = probability(smiles), probability(new_smiles)
        row = {
            "change": name,
            "p": abs(p - new_p),
            "p, none as 0.5": np.abs(np.diff(np.nan_to_num([p, new_p], nan=0.5)))[0],
        }
        if name in ("mirrored", "halved in size", "rolled by 20 degrees"):
            pairs = [
                (a.faces, b.faces)
                for a, b in zip(results, new_results, strict=True)
                if len(a.faces) == len(b.faces) == 1
            ]
            moves = np.mean([np.abs(a.emotions - b.emotions)[0] for a, b in pairs], axis=0)
            row |= dict(zip(pairs[0][0].emotion_names, moves, strict=True))
        if name == "mirrored" and len(smiles) == len(new_smiles) == 1:
            # A perfect mesh would give the mirror image the opposite asymmetry.
            row["asymmetry noise"] = abs(smiles[0].asymmetry_iod + new_smiles[0].asymmetry_iod) / np.sqrt(2)
        if name == "its reverse appended" and len(smiles) == 1 and smiles[0].cut_end:
            row["one episode"] = float(len(new_smiles) == 1)
            row["offset mirrors onset"] = float(
                abs(new_smiles[0].onset_s + new_smiles[-1].offset_s - 2 * frames[-1].time_s) < 0.3
            )
        rows.append(row)
    return rows


def main(pedfe):
    with ProcessPoolExecutor() as pool:
        twins = sorted(pedfe.glob("unmasked/*"))
        masked = [pedfe / f"clips/{path.stem}.avi" for path in twins]
        a, b = pd.DataFrame([list(pool.map(scored, paths)) for paths in (twins, masked)]).dropna(axis=1).to_numpy()
        clips = [pedfe / path for path in pd.read_csv(pedfe / "smiles.csv")["path"]]
        print(
            f"unmasked twins: {len(a)} of {len(twins)} both scored, mean difference {np.abs(a - b).mean():.3f}, "
            f"correlation {np.corrcoef(a, b)[0, 1]:.2f}, same side of 0.5 in {((a > 0.5) == (b > 0.5)).sum()}"
        )
        rows = pd.DataFrame([row for rows in pool.map(stability, clips[::3]) for row in rows])
    print("Mean absolute change, on every third smile clip:")
    print(rows.groupby("change", sort=False).mean().round(3).to_string(na_rep=""))
    print(f"95% of asymmetry noise is below {rows['asymmetry noise'].quantile(0.95):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "pedfe")
