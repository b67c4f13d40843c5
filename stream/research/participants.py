"""`participants.csv`, and each participant's course around events."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from smilestream.research.decisions import VERDICTS, Reviewed
from smilestream.research.design import Event, Part
from smilestream.research.results import Entry, Person, Seen, smiling
from smilestream.research.sheets import key
from smilestream.research.spans import ALWAYS, common, inside, length_s, union

_COUNTS = ["smiles", *VERDICTS, "no_verdict", "reviewed"]
MEASURES = [
    *["smiles", "smiles_per_min", "share_smiling", "mean_duration_s", "mean_amplitude_iod", "p_spontaneous"],
    *[*_COUNTS[1:], "videos", "mouth_visible_s", "coverage"],
]
_COURSE_POINTS, _AROUND_S = 101, 3.0


@dataclass
class _Tally:
    parts: list[Part] = field(default_factory=list)
    smiles: list[Entry] = field(default_factory=list)
    recordings: set[str] = field(default_factory=set)
    courses: list[np.ndarray] = field(default_factory=list)
    reviewed: int = 0
    wanted_s: float = 0.0
    visible_s: float = 0.0
    smiling_s: float = 0.0

    def measures(self) -> dict[str, Any]:
        time = {"videos": len(self.recordings)}
        if self.wanted_s:
            time |= {"mouth_visible_s": self.visible_s, "coverage": self.visible_s / self.wanted_s}  # type: ignore[dict-item]
        if not self.visible_s and not self.smiles:
            return time
        verdicts = [smile.verdict or "no_verdict" for smile in self.smiles]
        return time | {
            "smiles": len(self.smiles),
            "smiles_per_min": 60 * len(self.smiles) / (self.visible_s or math.nan),
            "share_smiling": self.smiling_s / (self.visible_s or math.nan),
            "mean_duration_s": _mean(smile.offset_s - smile.onset_s for smile in self.smiles),
            "mean_amplitude_iod": _mean(smile.amplitude_iod for smile in self.smiles),
            "p_spontaneous": _mean(smile.p_spontaneous for smile in self.smiles),
            **{verdict: verdicts.count(verdict) for verdict in (*VERDICTS, "no_verdict")},
            "reviewed": self.reviewed,
        }


def _mean(values: Iterable[float]) -> float:
    return statistics.fmean(known) if (known := [value for value in values if not math.isnan(value)]) else math.nan


class Participants:
    """Give it every result that the design names. `events` are by recording."""

    def __init__(self, parts: Sequence[Part], events: Mapping[str, list[Event]] | None) -> None:
        self._events = events
        self._tallies: dict[tuple[str, str, str], _Tally] = defaultdict(_Tally)
        for part in parts:
            own = events.get(part.results[0].recording, []) if events and part.results else []
            for name in dict.fromkeys(event.name for event in own) or [""]:
                self._tallies[part.participant, part.condition, name].parts.append(part)
        lengths = defaultdict(list)
        for event in (event for own in (events or {}).values() for event in own):
            lengths[event.name].append(event.end_s - event.start_s)
        self._grids = {
            name: np.linspace(-_AROUND_S, statistics.median(own) + _AROUND_S, _COURSE_POINTS)
            for name, own in lengths.items()
        }

    def add(self, part: Part, recording: str, seen: Seen, persons: list[int], reviewed: list[Reviewed]) -> None:
        """`persons` are all that the participant is in one result."""
        people = [seen.people[person] for person in persons]
        own = [item for item in reviewed if item.smile.person in persons]
        smiles = [item.smile for item in own if item.counts]
        # A coder who gives someone a smile has seen their mouth.
        given = [i.smile for i in own if i.counts and (not i.found or i.found.person != i.smile.person)]
        visible = union(*(person.visible for person in people), smiling(given))
        events = self._events.get(recording, []) if self._events is not None else None
        for name in [""] if events is None else dict.fromkeys(event.name for event in events):
            bounds = [(event.start_s, event.end_s) for event in events or [] if event.name == name]
            window, tally = union(bounds) if name else ALWAYS, self._tallies[part.participant, part.condition, name]
            shown = common(visible, window) if name else visible
            tally.smiles += [smile for smile in smiles if inside(window, smile.onset_s)]
            tally.reviewed += sum(bool(item.decision and inside(window, item.smile.onset_s)) for item in own)
            tally.wanted_s += (
                length_s(window) * (recording not in tally.recordings) if name else length_s(seen.recorded)
            )
            tally.visible_s += length_s(shown)
            tally.smiling_s += length_s(common(smiling(smiles), shown)) if smiles else 0
            tally.recordings.add(recording)
            for person in people if name else []:
                tally.courses += list(_courses(person, np.array(bounds)[:, 0], self._grids[name]))

    def table(self) -> pd.DataFrame:
        keys, rows = ["participant", "condition", "event"], []
        ours = {*keys, *MEASURES}
        for names, tally in self._tallies.items():
            carried = {
                f"design_{column}" if key(column) in ours else column: "; ".join(
                    dict.fromkeys(part.carried[column] for part in tally.parts if part.carried[column])
                )
                for column in tally.parts[0].carried
            }
            rows.append(dict(zip(keys, names, strict=True)) | carried | tally.measures())
        columns = [*keys[: 2 if self._events is None else 3], *carried, *MEASURES]
        types = dict.fromkeys(MEASURES, "float64") | dict.fromkeys([*_COUNTS, "videos"], "Int64")
        return pd.DataFrame(rows, columns=columns).astype(types)

    def courses(self) -> dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]:
        """By event and condition: the seconds from its start, and each participant's mean strength at those."""
        each = defaultdict(list)
        for (_, condition, event), tally in self._tallies.items():
            if tally.courses:
                known = np.isfinite(np.array(tally.courses)).sum(axis=0)
                each[event, condition].append(np.nansum(tally.courses, axis=0) / np.where(known, known, np.nan))
        return {names: (self._grids[names[0]], np.array(courses)) for names, courses in each.items()}


def _courses(person: Person, starts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(starts, offsets): the mean strength around each time, or with no frame that near, that of the one on show."""
    times, strength = (values[np.isfinite(person.strength)] for values in (person.times, person.strength))
    grid = starts[:, None] + offsets
    if not len(times):
        return np.full(grid.shape, np.nan)
    half_s, sums = (offsets[1] - offsets[0]) / 2, np.concatenate([[0], strength.cumsum()])
    first, last = times.searchsorted(grid - half_s), times.searchsorted(grid + half_s)
    shown = np.where(inside(person.visible, grid), strength[np.maximum(first - 1, 0)], np.nan)
    return np.where(last > first, (sums[last] - sums[first]) / np.maximum(last - first, 1), shown)
