"""Which smiles are counted, and how stable their verdicts are. Usage: smiles.py DATA [RUNS]

RUNS (default: runs) keeps the results, so that a second run is quicker.
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import numpy as np
import pandas as pd
from accuracy import analyse, load, probability

from smilestream import Analysis, Frame, Settings
from smilestream.face import topology
from smilestream.face.align import align, canonical_head
from smilestream.face.tracked import one_face
from smilestream.networks.models import Models
from smilestream.smile.stream import SmileStream
from smilestream.study.run import run_study
from smilestream.usage.settings import Request

LOWER_FACE = canonical_head().points[:, 1] > canonical_head().points[topology.NOSE_BASE, 1]


def analysed(paths, output, models=None):
    outcomes = run_study(paths, output, Settings(models), Request(video=False, pictures=False, landmarks=True))
    results = {outcome.path: Analysis.load(outcome.folder) for outcome in outcomes}
    return [results[path] for path in paths]


def listed(table, output):
    clips = pd.read_csv(table)
    clips["file"] = [table.parent / path for path in clips["path"]]
    clips["result"] = analysed(clips["file"].tolist(), output)
    return clips.assign(smiles=[len(result.smiles) for result in clips["result"]])


def outcomes(results):
    smiles = pd.concat(result.smiles for result in results)
    return Counter(smiles["verdict"].fillna(smiles["no_verdict_reason"]))


def face_of(result):
    seen = result.frames["face"].notna().to_numpy()
    return result.frames["time_s"].to_numpy()[seen], result.landmarks[seen]


def smiles_of(time_s, points):
    stream = SmileStream(Models())
    return [smile for result in stream.push(one_face(time_s, points)) for smile in result.smiles] + stream.finish()


def report_everyday(data, output):
    labels, paths = pd.read_csv(data / "everyday/smiles.csv"), sorted(data.glob("everyday/*.mp4"))
    right = outside = 0
    for path, result in zip(paths, analysed(paths, output), strict=True):
        own, rows = labels[labels["path"] == path.name], result.smiles
        meets = np.less.outer(own["start_s"].values, rows["offset_s"].values)
        meets &= np.greater.outer(own["end_s"].values, rows["onset_s"].values)
        clear = meets[own["kind"] == "smile"]
        right += ((clear.sum(axis=1) == 1) & (clear @ clear.sum(axis=0) == 1)).sum()
        outside += (~meets.any(axis=0)).sum()
    clear = (labels["kind"] == "smile").sum()
    print(f"everyday, model-labelled: {right} of {clear} clear smiles are exactly one row; {outside} rows lie outside")
    for name in ("squeezed", "frozen_rise"):
        print(f"{name}:", dict(outcomes(analysed([data / f"awkward/{name}.mp4"], output))))


def is_voiced(path, time_s):
    """Within 20 dB of the line's loudest tenth of a second."""
    with av.open(str(path)) as container:
        rate = container.streams.audio[0].rate
        sound = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    energy = np.diff(np.interp((time_s[:, None] + (-0.05, 0.05)) * rate, np.arange(len(sound)), np.cumsum(sound**2.0)))
    return energy[:, 0] > energy.max() / 100


def report_talk(talk, pedfe):
    happy = talk[(talk["acted"] == "happy") & (talk["person"] != 4)]  # the fourth actor never smiles
    sober, verdicts = talk[talk["acted"].isin(["neutral", "sad", "anger"])], outcomes(talk["result"])
    print(f"talk: a smile in {(happy['smiles'] > 0).sum()} of {len(happy)} happy lines", end=", ")
    print(f"and in {(sober['smiles'] > 0).sum()} of {len(sober)} neutral, sad and angry ones; all:", dict(verdicts))
    frames = pd.concat(
        result.frames.assign(voiced=is_voiced(path, result.frames["time_s"].to_numpy())).dropna(subset="speaking")
        for path, result in zip(talk["file"], talk["result"], strict=True)
    )
    voiced, silent = frames[frames["voiced"]], pd.concat(result.frames for result in pedfe["result"])
    print(
        f"speaking: in {voiced['speaking'].mean():.1%} of voiced frames, {voiced['speaking'][voiced['time_s'] > 1].mean():.1%} "
        f"after the first second, {frames['speaking'][~frames['voiced']].mean():.1%} of the lines' pauses, "
        f"and {silent['speaking'].mean():.1%} of the frames of PEDFE's smiles"
    )


def report_pedfe(pedfe, others):
    scored = np.mean([result.p_spontaneous is not None for result in pedfe["result"]])
    print(f"PEDFE's smile clips by their smiles: {dict(Counter(pedfe['smiles']))}; a probability for {scored:.1%}")
    print(f"  {dict(outcomes(pedfe['result']))}; a smile in {(others['smiles'] > 0).mean():.1%} of the other emotions")


def report_cuts(pedfe):
    withheld = {"0.2 s before": [], "0.1 s after": [], "0.3 s after": [], "at the apex": []}
    for result in (result for result in pedfe["result"] if len(result.smiles) == 1 and result.p_spontaneous):
        (time_s, points), corners = face_of(result), result.frames[["corner_left_iod", "corner_right_iod"]].sum(axis=1)
        speed = np.diff(np.interp(time_s[:, None] + (-0.1, 0.1), result.frames["time_s"], corners))
        starts = [*(time_s[speed.argmax()] + np.array([-0.2, 0.1, 0.3])), result.smiles["apex_s"][0]]
        for shares, first in zip(withheld.values(), time_s.searchsorted(starts), strict=True):
            if 0 < first < len(time_s) - 9:
                shares.append(np.isnan(probability(smiles_of(time_s[first:], points[first:]))))
    print("no probability, if cut around the steepest moment:", {k: f"{np.mean(v):.0%}" for k, v in withheld.items()})


def report_speech(posed, lines):
    """The lower face's movement in a neutral line, added to the aligned landmarks of posed smiles."""
    rows = []
    for number, result in enumerate(posed):
        (time_s, points), (line_s, line) = face_of(result), face_of(lines[number % len(lines)])
        points, line = align(points).points, align(line).points
        speech = (line - line.mean(axis=0))[np.minimum((line_s - line_s[0]).searchsorted(time_s), len(line) - 1)]
        rows.append([probability(smiles_of(time_s, 100 * (points + k * LOWER_FACE[:, None] * speech))) for k in (0, 1)])
    before, after = np.array(rows).T
    both = ~np.isnan(before + after)
    print(
        f"speech added to {len(rows)} posed smiles: {np.isnan(after).sum()} get no probability; "
        f"the mean of the other {both.sum()} goes from {before[both].mean():.2f} to {after[both].mean():.2f}"
    )


def moved(path):
    """How far the first smile's probability moves, from the clip between a second of its first frame and 3 s of its last."""
    frames = load(path)
    before = [Frame(frames[0].rgb, i / 30 - 1) for i in range(30)]

    def first(frames):
        return probability(analyse(frames)[1][:1])

    def followed(pictures):
        return before + frames + [Frame(f.rgb, frames[-1].time_s + (i + 1) / 30) for i, f in enumerate(pictures)]

    held = frames[-1:] * 66  # past the end of any window
    p, *dropped = (first(before[count:] + frames) for count in range(6))
    short, *longer = (first(followed(held + more)) for more in ([], frames[-1:] * 30, frames[::-3] + frames[::3]))
    return {
        "one to five first frames dropped": np.abs(np.subtract(dropped, p)).max(),
        "the file ends later": abs(longer[0] - short),
        "faster movement follows": abs(longer[1] - short),
        "gains or loses its probability": len({*np.isnan([p, *dropped])}) + len({*np.isnan([short, *longer])}) > 2,
    }


def main(data, runs):
    output = runs / "results"
    report_everyday(data, output)
    talk, pedfe = listed(data / "talk/clips.csv", output), listed(data / "pedfe/smiles.csv", output)
    report_talk(talk, pedfe)
    report_pedfe(pedfe, listed(data / "pedfe/other_expressions.csv", output))
    report_cuts(pedfe)
    report_speech(pedfe["result"][pedfe["label"] == "posed"][::2], talk["result"][talk["acted"] == "neutral"].tolist())
    with ProcessPoolExecutor() as pool:
        changes = pd.DataFrame(pool.map(moved, pedfe["file"][::5])).astype(float)
    print(
        f"On the pixels of {len(changes)} clips:",
        changes.agg(["count", "mean", "max"]).round(3).T,
        sep="\n",
        flush=True,
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2] if len(sys.argv) > 2 else "runs"))
