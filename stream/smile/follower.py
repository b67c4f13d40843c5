"""Follows one face: all that needs memory is here, and no network runs here."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from smilestream.signals.catalogue import COLUMN, SIGNALS
from smilestream.signals.history import SLACK_S, History
from smilestream.signals.signal import MEMORY_S
from smilestream.smile.contract import Contract
from smilestream.smile.description import describe
from smilestream.smile.episodes import LOOK_BACK_S, Episode, EpisodeFinder
from smilestream.smile.reasons import Conditions, obstacle
from smilestream.smile.rest import Rest
from smilestream.smile.results import Smile
from smilestream.smile.rise import Rise, find_rise
from smilestream.smile.windows import Window, samples

_RISE_S = 0.6  # after its steepest moment: a mouth that was hidden any time before then gets no verdict
_LINGER_S = 1.0  # how long a verdict stays on show after its smile
_RECALLED = [(column, signal.recall) for column, signal in enumerate(SIGNALS) if signal.recall]


@dataclass(frozen=True)
class Ending:
    """A smile that is over, still without its verdict, and the windows that the verdict rests on."""

    smile: Smile
    windows: tuple[Window, ...]


class Follower:
    """One unbroken stretch of a face. Its rows are the signals, followed by the emotion profile."""

    def __init__(
        self, face: int, contract: Contract, emotion_names: tuple[str, ...], threshold: float, rest: Rest | None
    ) -> None:
        self.face, self._contract, self._emotion_names = face, contract, emotion_names
        self.history = History((len(SIGNALS) + len(emotion_names),), max(MEMORY_S, LOOK_BACK_S), COLUMN)
        self._mesh = History((len(contract.landmark_ids), 3), LOOK_BACK_S)
        self.finder = EpisodeFinder(self.history, threshold, rest)
        self.windows: tuple[Window, ...] = ()  # the latest of the smile under way, or of one that has just ended
        self.person: int | None = None
        self._pictures: dict[float, np.ndarray] = {}
        self._uncovered_s: list[float] = []
        self._due_s = self._ended_s = -math.inf

    def add(
        self, time_s: float, row: np.ndarray, points: np.ndarray, portrait: Callable[[], np.ndarray | None]
    ) -> Ending | None:
        """Takes the next frame, and fills in its signals with memory. Returns the smile that it ends."""
        history, is_new = self.history, time_s > self.history.now_s  # a repeated time adds no frame
        if is_new:
            history.append(time_s, row)
            self._mesh.append(time_s, points)
        newest = history.rows[-1]
        for column, recall in _RECALLED:
            row[column] = newest[column] = recall(history) if is_new else newest[column]
        if not is_new:
            return None

        before, ended = self.finder.episode, self.finder.update()
        if ended:
            return self._end(ended, cut=False)
        if self.finder.may_be_apex and (picture := portrait()) is not None:
            oldest_s = min(history.hold_s, time_s - MEMORY_S)
            self._pictures = {t: p for t, p in self._pictures.items() if t >= oldest_s} | {time_s: picture}
        episode = self.finder.episode
        if not before and (episode or time_s - self._ended_s > _LINGER_S):
            self.windows, self._due_s = (), time_s
        if episode and time_s >= self._due_s - SLACK_S:
            self._add_window(episode, ended=False)
        return None

    def uncover(self, time_s: float) -> None:
        """Notes that the mouth was hidden until the frame that comes now."""
        oldest_s = min(self.history.hold_s, time_s - MEMORY_S)
        self._uncovered_s = [*(t for t in self._uncovered_s if t >= oldest_s), time_s]

    def finish(self) -> Ending | None:
        """Ends the stretch, and with it the smile under way."""
        episode = self.finder.finish()
        return self._end(episode, cut=True) if episode else None

    def _add_window(self, episode: Episode, ended: bool) -> None:
        """Provisional ones end on the model's steps from the rise, so they share them. The last ends with the smile."""
        contract, timing, now_s = self._contract, self._contract.timing, self.history.now_s
        rise = find_rise(episode, self.history)
        # What looked like a smile from the first frame on may yet turn out to be this face's rest.
        may_rise = not rise.happened and self.finder.rest is not None and self.finder.rest.guess > 0
        complete_s = math.inf if may_rise else rise.time_s + timing.horizon_s
        final = ended or now_s >= complete_s - SLACK_S
        steps = timing.rate_hz * min(max(episode.last_smiling_s - rise.time_s, 0), timing.horizon_s)
        steps = steps if final or steps < 1 else math.floor(steps)
        since_rise_s, start_s = steps / timing.rate_hz, max(rise.time_s - timing.lead_s, episode.start_s)
        end_s = rise.time_s + since_rise_s
        signals = samples(self.history, timing.signal_rate_hz, timing.signal_samples, end_s, start_s)
        conditions = self._conditions(episode, rise, start_s)
        window = Window(
            samples(self._mesh, timing.mesh_rate_hz, timing.mesh_samples, end_s, start_s),
            signals[:, [COLUMN[name] for name in contract.signals]],
            since_rise_s,
            obstacle(conditions),
            final,
            conditions.speaking,
        )
        self.windows = (*self.windows, window)[-contract.averaged_windows :]
        self._due_s = math.inf if final else min(now_s + 1 / timing.rate_hz, complete_s)
        self._mesh.hold_s = math.inf if final else episode.start_s

    def _conditions(self, episode: Episode, rise: Rise, start_s: float) -> Conditions:
        history = self.history
        end = history.since(rise.time_s + self._contract.timing.horizon_s).start + 1
        return replace(
            Conditions.during(slice(history.since(start_s).start, end), history, self._contract),
            hidden=any(episode.start_s <= t <= rise.time_s + _RISE_S for t in self._uncovered_s),
            speaking=bool(history["speaking"][history.since(rise.time_s).start : end].any()),
            rise_seen=rise.happened and rise.whole,
        )

    def _end(self, episode: Episode, cut: bool) -> Ending:
        if not self.windows[-1].final:
            self._add_window(episode, ended=True)
        self._ended_s = self.history.now_s
        smile = describe(self.face, episode, self.history, self._emotion_names, self._pictures, cut)
        return Ending(replace(smile, person=self.person), self.windows)
