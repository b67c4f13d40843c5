"""Follows one face: all that needs memory is here, and no network runs here."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from smilestream.signals.catalogue import COLUMN, SIGNALS
from smilestream.signals.history import History
from smilestream.signals.signal import MEMORY_S
from smilestream.smile.contract import Contract
from smilestream.smile.description import describe
from smilestream.smile.episodes import Episode, EpisodeFinder
from smilestream.smile.reasons import Conditions, obstacle
from smilestream.smile.results import Smile
from smilestream.smile.windows import Window, latest_steps, step_time_s, steps_due

_RISE_S = 0.6  # after its steepest moment: a mouth that was hidden any time before then gets no verdict
_RECALLED = [(column, signal.recall) for column, signal in enumerate(SIGNALS) if signal.recall]


@dataclass(frozen=True)
class Ending:
    """A smile that is over, still without its verdict, and the windows that the verdict rests on."""

    smile: Smile
    windows: tuple[Window, ...]


class Follower:
    """One unbroken stretch of a face. Its rows are the signals, followed by the emotion profile."""

    def __init__(self, face: int, contract: Contract, emotion_names: tuple[str, ...]) -> None:
        self.face, self._contract, self._emotion_names = face, contract, emotion_names
        span_s = contract.timing.span_s
        self.history = History((len(SIGNALS) + len(emotion_names),), max(MEMORY_S, span_s), COLUMN)
        self._mesh = History((len(contract.landmark_ids), 3), span_s)
        self._finder = EpisodeFinder(self.history)
        self._pictures: dict[float, np.ndarray] = {}
        self._windows: tuple[Window, ...] = ()  # the latest of the smile under way
        self._steps = 0
        self._uncovered_s: list[float] = []
        self.person: int | None = None

    @property
    def windows(self) -> tuple[Window, ...]:
        """Those that the verdict on the newest frame rests on."""
        return self._windows if self._finder.shows else ()

    def add(
        self, time_s: float, row: np.ndarray, points: np.ndarray, portrait: Callable[[], np.ndarray | None]
    ) -> Window | Ending | None:
        """Takes the next frame, and fills in its signals with memory. Returns the window due, or the smile ended."""
        history, is_new = self.history, time_s > self.history.now_s  # a repeated time adds no frame
        if is_new:
            history.append(time_s, row)
            self._mesh.append(time_s, points)
        newest = history.rows[-1]
        for column, recall in _RECALLED:
            row[column] = newest[column] = recall(history) if is_new else newest[column]
        if not is_new:
            return None

        ended = self._finder.update()
        ending = self._end(ended, cut=False) if ended else None
        if self._finder.may_be_apex and (picture := portrait()) is not None:
            oldest_s = min(history.hold_s, time_s - MEMORY_S)
            self._pictures = {t: p for t, p in self._pictures.items() if t >= oldest_s} | {time_s: picture}
        return self._due_window() or ending

    def uncover(self, time_s: float) -> None:
        """Notes that the mouth was hidden until the frame that comes now."""
        oldest_s = min(self.history.hold_s, time_s - MEMORY_S)
        self._uncovered_s = [*(t for t in self._uncovered_s if t >= oldest_s), time_s]

    def finish(self) -> Ending | None:
        """Ends the stretch, and with it the smile under way."""
        episode = self._finder.finish()
        return self._end(episode, cut=True) if episode else None

    def _due_window(self) -> Window | None:
        """One at each of the model's steps, until its horizon. Every smile gets at least one."""
        contract, timing, episode = self._contract, self._contract.timing, self._finder.episode
        before, self._steps = self._steps, steps_due(self.history, timing.rate_hz)
        if episode is None:
            return None
        since_rise_s = step_time_s(self.history, timing.signal_rate_hz) - episode.rise_s
        if self._windows and not (self._steps > before and self._finder.shows and since_rise_s <= timing.horizon_s):
            return None
        start_s = episode.rise_s - timing.lead_s
        signals = latest_steps(self.history, timing.signal_rate_hz, timing.signal_samples, start_s)
        hidden = any(episode.start_s <= t <= episode.rise_s + _RISE_S for t in self._uncovered_s)
        window = Window(
            latest_steps(self._mesh, timing.rate_hz, timing.window, start_s),
            signals[:, [COLUMN[name] for name in contract.signals]],
            since_rise_s,
            obstacle(Conditions.since(max(start_s, episode.start_s), self.history, contract.min_frame_rate_hz, hidden)),
        )
        self._windows = (*self._windows, window)[-contract.averaged_windows :]
        return window

    def _end(self, episode: Episode, cut: bool) -> Ending:
        windows, self._windows = self._windows, ()
        smile = describe(self.face, episode, self.history, self._emotion_names, self._pictures, cut)
        return Ending(replace(smile, person=self.person), windows)
