"""A finished piece of a long recording, as a folder. It is kept until the whole is done, so that a run can resume."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from smilestream.face.people import Census, Stay
from smilestream.face.region import Region
from smilestream.face.stillness import Stillness
from smilestream.face.tracked import Tracked
from smilestream.output.landmarks import LandmarkFiles, read_tracked
from smilestream.output.pages import jpeg
from smilestream.usage.errors import SmilestreamError

_FOUND, _PORTRAITS = "found.json", "portraits"
_PORTRAIT_EVERY_S = 0.2


@dataclass
class Found:
    """What is known of a piece besides its frames."""

    census: Census
    damage: str | None
    device: str


def shelved(batches: Iterable[list[Tracked]], folder: Path, portraits: bool) -> Iterator[list[Tracked]]:
    """The same batches, written on their way. With `portraits`, a report can be made without the video."""
    taken: dict[int, float] = {}
    folder.mkdir()
    with closing(LandmarkFiles(folder)) as landmarks, (folder / _PORTRAITS).open("wb") as file:
        for batch in batches:
            for tracked in batch:
                landmarks.add(tracked)
                for place in _due(tracked, taken) if portraits else []:
                    np.save(file, np.frombuffer(jpeg(np.asarray(tracked.portrait(place))), np.uint8))
            yield batch


def read_frames(folder: Path, found: Found, portraits: bool) -> Iterator[Tracked]:
    taken: dict[int, float] = {}
    latest: dict[int, np.ndarray] = {}
    with (folder / _PORTRAITS).open("rb") as file:
        for tracked in read_tracked(folder, found.census.frames):
            if portraits:
                latest |= {tracked.ids[place]: np.load(file) for place in _due(tracked, taken)}
            yield replace(tracked, jpegs=[latest[face] for face in tracked.ids]) if portraits else tracked


def _due(tracked: Tracked, taken: dict[int, float]) -> Iterator[int]:
    for place, face in enumerate(tracked.ids):
        if tracked.frame.time_s - taken.get(face, -math.inf) >= _PORTRAIT_EVERY_S:
            taken[face] = tracked.frame.time_s
            yield place


def write_found(folder: Path, found: Found) -> None:
    text = json.dumps(asdict(found), default=lambda value: value.tolist() if hasattr(value, "tolist") else list(value))
    (folder / _FOUND).write_text(text, encoding="utf-8")


def read_found(folder: Path) -> Found | None:
    """None if the piece is not there, or is torn, as after a power cut."""
    try:
        stored = json.loads((folder / _FOUND).read_bytes())
        counts = stored.pop("census")
        census = Census(None, list(map(_stay, counts["stays"])), counts["frames"], counts["left_out"])
        next(read_tracked(folder, census.frames), None)
        return Found(census, **stored)
    except OSError, ValueError, SmilestreamError:
        return None


def _stay(stored: dict[str, Any]) -> Stay:
    stored |= {name: Region(**stored[name]) for name in ("first_place", "last_place")}
    stored |= {"company": set(stored["company"]), "looks": np.array(stored["looks"])}
    stored["stillness"] = Stillness(**stored["stillness"])
    return Stay(**stored)
