"""Finds where smiles begin and end, one frame at a time.

A smile needs two things: a corner of the mouth lifted from the person's own rest, and a face that looks like a smile.
Evidence of both adds up over time, so a broad smile is found at once, and a faint one when it has been held.
"""

import math
from dataclasses import dataclass

import numpy as np

from smilestream.signals.catalogue import COLUMN, SPEECH_IOD
from smilestream.signals.history import SLACK_S, History
from smilestream.smile.rest import Rest

LOOK_BACK_S = 4.0  # for a smile's rise, from when it is found
_NAMES = "smile", "corner_left_iod", "corner_right_iod", "brows", "extent", "eyes", "chatter", "speaking"
_READ = [COLUMN[name] for name in _NAMES]
# What each iod adds to the strength's logit: of lift, of one corner's lead, of a frown, and of the mouth's width.
# Speech moves the corners by itself, so there only the width counts, and more.
_LIFT, _ONE_SIDED, _FROWN, _WIDTH, _WIDTH_IN_SPEECH = 8.0, 12.0, 18.0, 5.0, 25.0
_SHUT_IOD, _BLINK_S, _SHUT = 0.035, 0.5, 2.0  # eyes that stay shut take this off: the mouth alone can't tell crying
_USUAL_LIFT, _FULL_LIFT, _USUAL_WIDTH = 0.06, 0.1, 0.62
_MIN_LIFT, _CLEAR_LIFT = 0.025, 0.04
_STILL_S, _STILL_IOD = 0.3, 0.003
_MAX_MARGIN, _NEEDED, _NEEDED_IN_SPEECH = 3.5, 0.25, 1.3  # logits, and logits × seconds
_MIN_S, _SPEECH_FADES_S = 0.15, 3.0
# A smile shows down to this share of its highest lift, and this many logits under the threshold...
_SHOWS, _SLACK = 0.3, 2.0
_OVER_S, _OVER_IF_SMILE_LIKE_S, _OVER_IN_SPEECH_S = 0.24, 0.5, 1.0  # ...and is over when it has not for this long
_SMILE_LIKE = 1.0  # the logit from which a first frame is taken for a smile under way
_PROVES_REST_S = 0.7  # how late a smile must rise from such a start, for that to have been the person's rest


@dataclass
class Episode:
    """When a smile happens. From `start_s` on it has some rest before it, unless its track starts first."""

    start_s: float
    first_smiling_s: float
    last_smiling_s: float
    highest: float  # lift


class EpisodeFinder:
    """Reads one face's history. `episode` is the smile under way, if any."""

    def __init__(self, history: History, threshold: float, rest: Rest | None) -> None:
        self.episode: Episode | None = None
        self.rest = rest
        self.may_be_apex = False  # whether the newest frame is the highest of its smile so far. An apex always is
        self._history, self._threshold = history, _logit(threshold)
        self._evidence = self._speech = 0.0  # the second is 1 during speech, and fades after it
        self._floor = 0.0  # the lowest lift since the last smile: the next must rise from there
        self._time_s = self._since_s = self._opened_s = self._earliest_s = self._highest = -math.inf

    def update(self) -> Episode | None:
        """Takes in the history's newest frame, and returns the smile that it ends, if any."""
        history, time_s = self._history, self._history.now_s
        step_s, self._time_s = time_s - max(self._time_s, history.first_s), time_s
        strength, left, right, brows, width, eyes, chatter, speaking = history.rows[-1, _READ].tolist()
        self._opened_s = time_s if eyes > _SHUT_IOD else self._opened_s
        logit, wide = _logit(strength) - _SHUT * (time_s - self._opened_s > _BLINK_S), width - _USUAL_WIDTH
        if (rest := self.rest) is None:
            guess = min(max(0.05 * (logit + _WIDTH * wide - _SMILE_LIKE), 0), 2 * _CLEAR_LIFT)
            rest = self.rest = Rest(left, right, brows, guess)
        speech = self._speech = max(
            min((chatter / SPEECH_IOD - 0.7) / 0.3, 1), self._speech - step_s / _SPEECH_FADES_S, 0
        )

        lift = max(left - rest.left, right - rest.right)
        if rest.guess and lift > _CLEAR_LIFT and not speaking:
            self._drop_guess(rest)
        lift += rest.guess
        movement = (
            _LIFT * (min(lift, _FULL_LIFT) - _USUAL_LIFT)
            + _ONE_SIDED * min(abs(left - rest.left - right + rest.right), 2 * _CLEAR_LIFT)
            - _FROWN * max(rest.brows - brows, 0)
        )
        margin = logit - self._threshold + _mix(movement + _WIDTH * wide, _WIDTH_IN_SPEECH * wide, speech)

        ended = None
        if self.episode:
            rest.drift(step_s)
            ended = self._continue(self.episode, lift, margin, rest)
        elif not self._gather(step_s, lift, margin):
            rest.follow(step_s, left, right, brows, quiet=not speech)
        self._highest = max(self._highest, left + right) if self._evidence else -math.inf
        self.may_be_apex = bool(self._evidence) and left + right >= self._highest
        return ended

    def finish(self) -> Episode | None:
        """Ends the smile under way, if any. Its frames stay in the history until the next one comes."""
        episode, self.episode, self._evidence, self._history.hold_s = self.episode, None, 0.0, math.inf
        if episode:
            self._earliest_s = episode.last_smiling_s + _OVER_S / 2
        return episode

    def _gather(self, step_s: float, lift: float, margin: float) -> bool:
        """Whether a smile may be beginning. With enough evidence, it has."""
        time_s, self._floor = self._time_s, max(min(self._floor, lift), 0)
        margin = min(margin, 100 * (lift - self._floor - _MIN_LIFT), _MAX_MARGIN)
        if not self._evidence:
            self._since_s, step_s = time_s, 1e-6  # one frame proves nothing, however slow the camera
        self._evidence = max(self._evidence + step_s * max(margin, _mix(-9, -2, self._speech)), 0)
        held = margin > 0 and time_s - self._since_s >= _MIN_S
        if held and self._evidence >= _mix(_NEEDED, _NEEDED_IN_SPEECH, self._speech):
            start_s = self._history.hold_s = self._start_s(self._since_s)
            self.episode = Episode(start_s, max(self._since_s, start_s), time_s, lift)
        return self._evidence > 0

    def _continue(self, episode: Episode, lift: float, margin: float, rest: Rest) -> Episode | None:
        episode.highest = max(episode.highest, lift)
        if lift >= _mix(_SHOWS, 0, self._speech) * episode.highest and margin >= -_SLACK:
            episode.last_smiling_s = self._time_s
        over_s = _mix(_OVER_IF_SMILE_LIKE_S if margin > 0 else _OVER_S, _OVER_IN_SPEECH_S, self._speech)
        if self._time_s - episode.last_smiling_s < over_s - SLACK_S:
            return None
        self._floor, rest.guess = max(lift - rest.guess, 0), 0.0
        return self.finish()

    def _drop_guess(self, rest: Rest) -> None:
        """The face has risen from what looked like a smile, so it can do without one."""
        rest.guess = 0.0
        if episode := self.episode:
            episode.highest = 0.0
            if self._time_s - self._history.first_s > _PROVES_REST_S:
                episode.start_s = self._start_s(self._time_s)
                episode.first_smiling_s = episode.last_smiling_s = self._time_s

    def _start_s(self, smiling_s: float) -> float:
        """Shortly before the corners last stood still, in the lower half of their way to `smiling_s`."""
        earliest_s = max(self._time_s - LOOK_BACK_S, self._earliest_s)
        frames = self._history.since(earliest_s)
        times, corners = self._history.times[frames], self._history["corners"][frames]
        still = corners - np.interp(times - _STILL_S, times, corners) <= _STILL_IOD
        low = 2 * corners <= corners.min() + np.interp(smiling_s, times, corners)
        return max(times[still & low & (times <= smiling_s)].max(initial=times[0]) - 2 * _STILL_S, earliest_s)


def _logit(share: float) -> float:
    return math.log(max(share, 1e-6) / max(1 - share, 1e-6))


def _mix(silent: float, spoken: float, speech: float) -> float:
    return silent + speech * (spoken - silent)
