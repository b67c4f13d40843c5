"""Faces, people and hidden mouths on ordinary recordings. Usage: people.py DATA [SEED]"""

import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from skimage import data as pictures

from smilestream import Analysis, Analyzer, Frame, Settings, open_video
from smilestream.face import topology
from smilestream.study.run import run_study
from smilestream.usage.settings import Request

CASTS = 100
TEXTURES = ["brick", "grass", "gravel", "coffee", "chelsea", "rocket", "coins", "text", "immunohistochemistry"]


def load(path):
    """Without the black frames that some clips start with."""
    with open_video(path) as video:
        return [rgb for frame in video if (rgb := frame.rgb).max() > 20]


def run(images):
    analyzer = Analyzer()
    return [analyzer.process(Frame(rgb, i / 30)).faces for i, rgb in enumerate(images)], analyzer.cast()


def cast_errors(talk, seed):
    """Eight turns of up to 3 s by two to six actors: whether anybody was split, and whether any two were joined."""
    random, clips = np.random.default_rng(seed), pd.read_csv(talk / "clips.csv")
    actors = random.choice(random.choice(clips["person"].unique(), random.integers(2, 7), replace=False), 8)
    turns = [load(talk / random.choice(clips["path"][clips["person"] == actor]))[:90] for actor in actors]
    seen, cast = run(rgb for turn in turns for rgb in turn)
    truth = np.repeat(actors, list(map(len, turns)))
    pairs = Counter(
        (a, cast[face].person) for a, faces in zip(truth, seen, strict=True) for face in faces.ids if face in cast
    )
    split, joined = (len({pair[side] for pair in pairs}) < len(pairs) for side in (0, 1))
    return {"split": split, "joined": joined, "right": not (split or joined), "with a face": pairs.total() / len(truth)}


def interrupted(how, paths):
    """How many people are found when something happens in the middle of one clip, or between two people's."""
    first, second = (load(path) for path in paths)
    if how == "a dissolve to someone else":
        blend = [cv2.addWeighted(first[-1], 1 - share, second[0], share, 0) for share in np.linspace(0, 1, 15)]
        return len({role.person for role in run(first + blend + second + second[::-1])[1].values()})
    xy = run(first[-1:])[0][0].points[0, :, :2]
    (left, top), (right, bottom) = xy.min(axis=0).astype(int) - 10, xy.max(axis=0).astype(int) + 10
    middle, rest = [rgb.copy() for rgb in (first[::-1] + first)[:90]], first[::-1]
    for rgb in middle:
        if how != "dimmer light":
            rgb[top if how == "a covered face" else int(xy[topology.NOSE_BASE, 1]) : bottom, left:right] = (60, 90, 150)
    if how == "dimmer light":
        middle, rest = [rgb * 0 for rgb in middle], [(rgb * (0.6, 0.55, 0.45)).astype(np.uint8) for rgb in rest]
    return len({role.person for role in run(first + middle + rest)[1].values()})


def scarf(number, path):
    """The share of frames in which a photograph of a texture, from the nose down, is taken for a mouth."""
    images = load(path)[:30]
    texture = np.atleast_3d(getattr(pictures, TEXTURES[number % len(TEXTURES)])())[:170, 100:300, :3]
    for rgb, faces in zip(images, run(images)[0], strict=True):
        xy = faces.points[0, :, :2].astype(int)
        area = rgb[xy[topology.NOSE_BASE, 1] - 3 : xy[topology.CHIN, 1] + 15, xy[:, 0].min() : xy[:, 0].max()]
        area[:] = np.atleast_3d(cv2.resize(texture, area.shape[1::-1], interpolation=cv2.INTER_AREA))
    return np.mean([(~faces.hidden).any() for faces in run(images)[0]])


def analysed(inputs, output):
    outcomes = run_study(inputs, output, Settings(), Request(video=False, pictures=False))
    return {outcome.path: Analysis.load(outcome.folder) for outcome in outcomes}


def report_genki(data, output):
    labels, results = pd.read_csv(data / "genki/labels.csv"), analysed([data / "genki"], output)
    largest = [results[data / "genki" / path].frames.sort_values("iod_px").iloc[-1] for path in labels["path"]]
    faces = pd.DataFrame(largest, index=labels.index).dropna(subset="face")
    visible = faces[faces["mouth_visible"].astype(bool)]
    right = ((visible["smile"] > 0.5) == labels["smile"][visible.index]).mean()
    print(
        f"genki: a face in {len(faces)} of {len(labels)}, a visible mouth in {len(visible)}, the label right in {right:.1%} of those"
    )
    print("  turned:", sum(bool(result.summary["turned_deg"]) for result in results.values()))


def report_clips(data, output):
    smiles = [data / "pedfe" / path for path in pd.read_csv(data / "pedfe/smiles.csv")["path"]]
    sets = {
        "everyday": [data / "everyday"],
        "talk": [data / "talk"],
        "PEDFE's smiles": smiles,
        "PEDFE": [data / "pedfe"],
    }
    for name, inputs in sets.items():
        results, wrong = analysed(inputs, output), defaultdict(list)
        for path, result in results.items():
            wrong["not one face and one person"] += [path.name] * (
                (result.summary["faces"], result.summary["people"]) != (1, 1)
            )
            wrong["still"] += [path.name] * int(result.faces["still"].any())
        visible = pd.concat(result.frames["mouth_visible"] for result in results.values()).mean()
        print(f"{name}, {len(results)} clips: the mouth visible in {visible:.2%} of the faces' frames;", dict(wrong))


def report_awkward(data, output):
    names = ["speakers", "gallery", "sideways", "upside_down", "poster", "masked", "mouth_out_of_frame"]
    inputs = [data / f"awkward/{name}.mp4" for name in names]
    inputs += [data / f"videos/{name}.mp4" for name in ("single_face", "two_faces", "no_face", "WolfgangLanger_Pexels")]
    results = analysed(inputs, output)
    rows = {
        path.stem: {
            key: result.summary[key]
            for key in ("frames", "frames_with_face", "faces", "people", "smiles", "p_spontaneous", "turned_deg")
        }
        | {"still": result.faces["still"].sum(), "visible": result.frames["mouth_visible"].sum()}
        for path, result in results.items()
    }
    print(pd.DataFrame.from_dict(rows, orient="index").to_string())
    frames = results[inputs[-1]].frames
    print(
        f"the real hand: visible in {frames['mouth_visible'][frames['time_s'].between(3.5, 5)].mean():.0%} of its frames"
    )


def main(data, seed):
    with tempfile.TemporaryDirectory() as output:
        for report in (report_awkward, report_genki, report_clips):
            report(data, Path(output))
    with ProcessPoolExecutor() as pool:
        clips = sorted(data.glob("talk/clips/*"))[::4] + sorted(data.glob("everyday/*.mp4")) * 2
        print(
            f"{len(clips)} scarves: visible in {np.mean(list(pool.map(scarf, range(len(clips)), clips))):.2%} of frames"
        )
        talk = sorted(data.glob("talk/clips/*"))
        pairs = list(zip(talk[::5], (talk * 2)[24::5], strict=False))
        for how in ("a mask", "a covered face", "dimmer light", "a dissolve to someone else"):
            print(f"people found with {how}:", Counter(pool.map(partial(interrupted, how), pairs)))
        casts = pd.DataFrame(pool.map(partial(cast_errors, data / "talk"), range(seed, seed + CASTS)))
        print(f"{CASTS} casts:", casts.mean().round(4).to_dict())


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if len(sys.argv) > 2 else 1000)
