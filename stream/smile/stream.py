"""The half that needs no pixels: from landmarks to signals, smiles and verdicts, a batch of frames at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from smilestream.face.tracked import FACT, Tracked, person_of
from smilestream.networks.models import Models
from smilestream.signals.catalogue import COLUMN
from smilestream.signals.meter import Meter
from smilestream.smile.contract import Contract
from smilestream.smile.follower import Ending, Follower
from smilestream.smile.reasons import HIDDEN
from smilestream.smile.results import Faces, FrameResult, Smile, Verdict
from smilestream.smile.scorer import Scorer
from smilestream.smile.windows import Window
from smilestream.video.gaps import is_gap


@dataclass
class Followed:
    """What a batch of frames has brought, before any window is scored. A row is one face in one frame."""

    rows: np.ndarray  # (rows, SIGNALS + emotions)
    mouths: np.ndarray
    joined: list[bool] = field(default_factory=list)  # whether each row continues its face's previous one
    grounds: list[tuple[Window, ...]] = field(default_factory=list)  # of each row's verdict
    due: list[Window] = field(default_factory=list)
    endings: list[list[Ending]] = field(default_factory=list)  # by frame


class Followers:
    """Gives each face a follower, and a new one after a cut or a gap. Training takes its windows from here."""

    def __init__(self, models: Models, contract: Contract) -> None:
        self.meter, self._contract = Meter(models), contract
        self._followers: dict[int, Follower] = {}
        self._hidden: set[int] = set()  # the faces whose mouth was hidden when they were last seen

    def push(self, frames: Sequence[Tracked]) -> Followed:
        facts = np.concatenate([tracked.facts for tracked in frames])
        measured = self.meter(np.concatenate([tracked.points for tracked in frames]), facts)
        followed = Followed(np.hstack([measured.signals, measured.emotions]), measured.mouths)
        points = measured.points[:, self._contract.landmark_ids]
        for tracked in frames:
            time_s = tracked.frame.time_s
            facts_of = dict(zip(tracked.ids, tracked.facts.tolist(), strict=True))
            cut = {face for face, known in facts_of.items() if known[FACT["cut"]] == 1}
            over = [f.face for f in self._followers.values() if f.face in cut or is_gap(time_s - f.history.now_s)]
            followed.endings.append(self._finish(over))
            for place, (face, known) in enumerate(facts_of.items()):
                if known[FACT["mouth_visible"]] == 0:  # to a follower, such a frame is missing
                    self._hidden.add(face)
                    followed.joined.append(False)
                    followed.grounds.append(())
                    continue
                row = len(followed.joined)
                followed.joined.append(face in self._followers and face not in self._hidden)
                follower = self._follower(face, time_s)
                follower.person = person_of(known)
                match follower.add(time_s, followed.rows[row], points[row], partial(tracked.portrait, place)):
                    case Window() as window:
                        followed.due.append(window)
                    case Ending() as ending:
                        followed.endings[-1].append(ending)
                followed.grounds.append(follower.windows)
        return followed

    def finish(self) -> list[Ending]:
        """Ends every follower, and returns the smiles that were under way."""
        return self._finish(list(self._followers))

    def _follower(self, face: int, time_s: float) -> Follower:
        if face not in self._followers:
            self._followers[face] = Follower(face, self._contract, self.meter.perception.emotions)
        if face in self._hidden:
            self._hidden.remove(face)
            self._followers[face].uncover(time_s)
        return self._followers[face]

    def _finish(self, faces: list[int]) -> list[Ending]:
        return [ending for face in faces if (ending := self._followers.pop(face).finish())]


class SmileStream:
    def __init__(self, models: Models) -> None:
        self.scorer = Scorer(models)
        self._followers = Followers(models, self.scorer.contract)
        self.perception = self._followers.meter.perception

    def push(self, frames: Sequence[Tracked]) -> list[FrameResult]:
        if not frames:
            return []
        followed, names = self._followers.push(frames), self.perception.emotions
        self.scorer.score([window for window in followed.due if not window.withheld])
        verdicts = [
            Verdict(withheld=HIDDEN) if visible == 0 else self.scorer.verdict(windows)
            for windows, visible in zip(followed.grounds, followed.rows[:, COLUMN["mouth_visible"]], strict=True)
        ]
        latest = np.array([self.scorer.verdict(windows[-1:]).p_spontaneous for windows in followed.grounds], float)
        signals, emotions = np.hsplit(followed.rows, [-len(names)])
        results, end = [], 0
        for tracked, endings in zip(frames, followed.endings, strict=True):
            at = slice(end, end := end + len(tracked.ids))
            faces = Faces(
                *(tracked.ids, tracked.points, tracked.facts, followed.joined[at], signals[at]),
                *(latest[at], verdicts[at], followed.mouths[at], emotions[at], names),
            )
            results.append(FrameResult(tracked.frame, tracked.index, faces, list(map(self._judged, endings))))
        return results

    def finish(self) -> list[Smile]:
        """The smiles that were still under way."""
        return list(map(self._judged, self._followers.finish()))

    def _judged(self, ending: Ending) -> Smile:
        verdict = self.scorer.verdict(ending.windows)
        return replace(
            ending.smile, p_spontaneous=verdict.p_spontaneous, verdict=verdict.label, no_verdict_reason=verdict.withheld
        )
