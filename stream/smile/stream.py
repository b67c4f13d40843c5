"""From landmarks to measures, smiles and verdicts, a batch of frames at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from smilestream.face.align import align
from smilestream.face.measures import measure
from smilestream.networks.models import Models
from smilestream.signals.mouth import mouth_shape
from smilestream.signals.perception import PerceptionModel
from smilestream.smile.description import describe
from smilestream.smile.episodes import RESTING, Episode, EpisodeFinder, Moment
from smilestream.smile.markers import markers
from smilestream.smile.results import Faces, Smile, Verdict
from smilestream.smile.spontaneity import SpontaneityModel
from smilestream.smile.windows import Window, WindowStream
from smilestream.video.frame import MAX_GAP_S


@dataclass(frozen=True)
class Seen:
    """The faces of one frame. `portrait` makes a picture of the n-th."""

    time_s: float
    ids: Sequence[int]
    unbroken: Sequence[bool]  # whether each continues its id's previous frame
    portrait: Callable[[int], np.ndarray] | None = None


@dataclass(frozen=True)
class _Evidence:
    """A smile's latest windows, or why they are withheld. Their logits arrive at the end of the batch."""

    windows: tuple[Window, ...] = ()
    withheld: str | None = None


class _Track:
    """An unbroken stretch of one face."""

    def __init__(self, face: int, time_s: float, model: SpontaneityModel) -> None:
        self.face, self.start_s, self.time_s = face, time_s, -math.inf
        self.finder = EpisodeFinder()
        self.windows = WindowStream(model.timing, model.token_shape)
        self.evidence = self.shown = _Evidence()


_Ending = tuple[_Track, Episode, _Evidence, bool]  # the last: whether the track ended too
_Samples = list[tuple[float, np.ndarray]]


class SmileStream:
    def __init__(self, models: Models) -> None:
        self.spontaneity, self.perception = SpontaneityModel(models), PerceptionModel(models)
        self._strength = models["smile_strength"]
        self._tracks: dict[int, _Track] = {}

    def push(self, frames: Sequence[Seen], pixels: np.ndarray) -> list[tuple[Faces, list[Smile]]]:
        """`pixels` holds the landmarks of all these frames' faces, in order."""
        aligned = align(pixels)
        measures, mouths = measure(aligned), mouth_shape(aligned.points)
        strength = self._strength(aligned.points)[0] if len(pixels) else np.zeros(0, np.float32)
        emotions = self.perception(mouths) if len(pixels) else np.zeros((0, len(self.perception.emotions)), np.float32)
        marker_rows = markers(aligned.points, measures, strength)

        closed, rows = self._resample(frames, aligned.points[:, self.spontaneity.landmark_ids])
        tokens = iter(self.spontaneity.encode([points for _, samples in rows for _, points in samples or []]))

        windows: list[Window] = []
        evidence: list[_Evidence] = []
        endings: list[list[_Ending]] = []
        for seen, tracks in zip(frames, closed, strict=True):
            endings.append(self._close(tracks))
            for face in range(len(seen.ids)):
                row = len(evidence)
                track, samples = rows[row]
                if samples is not None:
                    moment = Moment(seen.time_s, float(strength[row]), measures[row], emotions[row])
                    if episode := track.finder.add(moment):
                        endings[-1].append((track, episode, track.evidence, False))
                        track.evidence = _Evidence()
                    if seen.portrait and track.finder.may_be_apex(moment):
                        moment.picture = seen.portrait(face)
                    encoded = [(time_s, next(tokens)) for time_s, _ in samples]
                    windows += self._advance(track, moment, marker_rows[row], encoded)
                evidence.append(track.shown)
        self.spontaneity.score(windows)

        latest = np.array([self.spontaneity.probability(e.windows[-1:]) if e.windows else np.nan for e in evidence])
        verdicts = [self._verdict(e) for e in evidence]
        results, start = [], 0
        for seen, ended in zip(frames, endings, strict=True):
            at = slice(start, start := start + len(seen.ids))
            faces = Faces(
                *(list(seen.ids), pixels[at], strength[at], latest[at], verdicts[at]),
                *(measures[at], mouths[at], emotions[at], self.perception.emotions),
            )
            results.append((faces, [self._smile(*ending) for ending in ended]))
        return results

    def finish(self) -> list[Smile]:
        """Ends every track, and returns the smiles that were under way."""
        tracks, self._tracks = self._tracks, {}
        return [self._smile(*ending) for ending in self._close(list(tracks.values()))]

    def _resample(
        self, frames: Sequence[Seen], points: np.ndarray
    ) -> tuple[list[list[_Track]], list[tuple[_Track, _Samples | None]]]:
        """For each frame the tracks that it ends; for each face its track and samples (None if the time repeats)."""
        closed: list[list[_Track]] = []
        rows: list[tuple[_Track, _Samples | None]] = []
        for seen in frames:
            broken = {face for face, unbroken in zip(seen.ids, seen.unbroken, strict=True) if not unbroken}
            over = [t for t in self._tracks.values() if t.face in broken or seen.time_s - t.time_s > MAX_GAP_S]
            closed.append([self._tracks.pop(track.face) for track in over])
            for face in seen.ids:
                if face not in self._tracks:
                    self._tracks[face] = _Track(face, seen.time_s, self.spontaneity)
                track = self._tracks[face]
                rows.append(
                    (
                        track,
                        track.windows.resample(seen.time_s, points[len(rows)]) if seen.time_s > track.time_s else None,
                    )
                )
                track.time_s = seen.time_s
        return closed, rows

    def _advance(self, track: _Track, moment: Moment, marker_row: np.ndarray, encoded: _Samples) -> list[Window]:
        """Updates the track's evidence, and returns the window that needs scoring, if any."""
        episode, model = track.finder.episode, self.spontaneity
        window = track.windows.advance(moment, marker_row, encoded, episode)
        if window and episode:
            withheld = model.obstacle(episode.since(episode.rise_s - model.timing.lead_s))
            track.evidence = _Evidence(
                () if withheld else (*track.evidence.windows, window)[-model.averaged :], withheld
            )
        track.shown = track.evidence if moment.strength >= RESTING else _Evidence()
        return [window] if window and track.evidence.windows else []

    def _close(self, tracks: list[_Track]) -> list[_Ending]:
        return [(track, episode, track.evidence, True) for track in tracks if (episode := track.finder.finish())]

    def _verdict(self, evidence: _Evidence) -> Verdict:
        return self.spontaneity.verdict(evidence.windows) if evidence.windows else Verdict(withheld=evidence.withheld)

    def _smile(self, track: _Track, episode: Episode, evidence: _Evidence, track_ended: bool) -> Smile:
        return describe(
            episode, track.face, self._verdict(evidence), self.perception.emotions, track.start_s, track_ended
        )


def clip_probability(smiles: Sequence[Smile]) -> float | None:
    """The mean over one face's smiles, or None if none has a verdict."""
    scored = [smile.p_spontaneous for smile in smiles if smile.p_spontaneous is not None]
    return sum(scored) / len(scored) if scored else None
