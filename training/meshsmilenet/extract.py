"""Finds the landmarks of every clip once, and keeps them."""

import hashlib
import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from smilestream.face.topology import POINTS
from smilestream.face.tracked import FACT
from smilestream.face.tracker import FaceTracker
from smilestream.networks.models import Models
from smilestream.system.files import atomic
from smilestream.system.workers import each_result
from smilestream.training.meshsmilenet.clips import TABLE, read_landmarks, write_clip_table
from smilestream.usage.errors import SmilestreamError, explain
from smilestream.usage.settings import Settings
from smilestream.video.reader import open_video


@dataclass(frozen=True)
class ArrayFormat:
    """The video that an array of normalised landmarks came from. The defaults are UvA-NEMO's."""

    width: int = 1920
    height: int = 1080
    rate_hz: float = 50.0


def track_video(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The times and landmarks of the main person, wherever their mouth is visible."""
    tracker = FaceTracker(Settings(people=1), Models())
    seen: list[tuple[int, float, np.ndarray]] = []
    with open_video(path) as video:
        for tracked in itertools.chain.from_iterable(tracker.batches(video)):
            rows = zip(tracked.ids, tracked.points, tracked.facts[:, FACT["mouth_visible"]], strict=True)
            seen += [(face, tracked.frame.time_s, points) for face, points, visible in rows if visible]
        if video.damage:
            raise SmilestreamError(f"{path} is {video.damage}")
    cast, own = tracker.cast()[0], dict[float, np.ndarray]()
    for face, time_s, points in seen:
        if face in cast:
            own.setdefault(time_s, points)
    return np.array(list(own)), np.array(list(own.values()), np.float32).reshape(-1, POINTS, 3)


def _read_array(path: Path, form: ArrayFormat) -> tuple[np.ndarray, np.ndarray]:
    try:
        points = np.load(path).astype(np.float32)
    except (ValueError, EOFError, AttributeError) as error:
        raise SmilestreamError(f"{path} is not a plain array of numbers") from error
    if points.shape[1:] != (POINTS, 3):
        raise SmilestreamError(f"{path} has the shape {points.shape}, not (frames, {POINTS}, 3)")
    found = np.flatnonzero(np.isfinite(points).all(axis=(1, 2)) & points.any(axis=(1, 2)))
    if len(found) and np.median(np.abs(points[found])) > 2:
        raise SmilestreamError(f"{path} holds pixels, not MediaPipe's normalised coordinates")
    return found / form.rate_hz, points[found] * np.array([form.width, form.height, form.width], np.float32)


def _extract_one(file: Path, folder: Path, form: ArrayFormat, networks: list[str]) -> tuple[str, int]:
    """The clip's landmark file within `folder`, and how many frames have a face."""
    status, is_array = file.stat(), file.suffix.lower() == ".npy"
    identity = json.dumps([str(file), status.st_size, status.st_mtime_ns, repr(form) if is_array else networks])
    name = f"landmarks/{hashlib.sha256(identity.encode()).hexdigest()[:20]}.npz"
    if not (folder / name).exists():
        time_s, points = _read_array(file, form) if is_array else track_video(file)
        with atomic(folder / name) as temporary:
            np.savez(temporary, time_s=time_s, points=points)
    return name, len(read_landmarks(folder / name)[0])


def _extract_or_explain(*call: Any) -> tuple[str, int] | str:
    try:
        return _extract_one(*call)
    except (SmilestreamError, OSError) as error:
        return explain(error)


def extract(
    source: Path, folder: Path, jobs: int, form: ArrayFormat, on_progress: Callable[[int, int], None]
) -> tuple[int, list[str], list[str]]:
    """Writes the dataset. Returns the number of its clips, those without a face, and the errors of the rest."""
    from smilestream.training.meshsmilenet.sources import list_clips  # slow to import, and the workers don't need it

    if (folder / TABLE).exists() and not (folder / "landmarks").is_dir():
        raise SmilestreamError(f"{folder / TABLE} was not made by extract and would be replaced: choose another folder")
    clips = list_clips(source).assign(landmarks="", frames=0)
    networks = list(Models().hashes("face_").values())
    errors = {}
    calls = [(file, folder, form, networks) for file in clips["file"]]
    for done, (row, result) in enumerate(each_result(_extract_or_explain, calls, jobs), 1):
        if isinstance(result, str):
            errors[row] = result
        else:
            clips.loc[row, ["landmarks", "frames"]] = result
        on_progress(done, len(calls))
    clips = clips.drop(index=list(errors), columns="file")
    if len(clips):
        write_clip_table(folder, clips)
    return len(clips), clips["path"][clips["frames"] == 0].tolist(), [errors[row] for row in sorted(errors)]
