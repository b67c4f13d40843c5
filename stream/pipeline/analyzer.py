"""The one pipeline behind files, cameras and the browser."""

import itertools
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing

from smilestream.face.tracker import FaceTracker, Located
from smilestream.networks.inference import choose_device
from smilestream.networks.models import Models
from smilestream.smile.results import FrameResult, Smile
from smilestream.smile.stream import Seen, SmileStream
from smilestream.usage.settings import Settings
from smilestream.video.frame import Frame


class Analyzer:
    """Follows the faces of one video or camera. Analyzers share their models, so a new one is cheap."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.models = Models(self.settings.models, choose_device(self.settings.device))
        self._tracker = FaceTracker(self.settings, self.models)
        self._smiles = SmileStream(self.models)
        self._count = itertools.count()
        self.perception, self.spontaneity = self._smiles.perception, self._smiles.spontaneity

    @property
    def left_out(self) -> bool:
        """Whether `max_faces` ever kept a face from being followed."""
        return self._tracker.landmarker.left_out

    def process(self, frame: Frame) -> FrameResult:
        """The result of the next frame, at once."""
        return self._results([self._tracker.locate(frame)])[0]

    def run(self, frames: Iterable[Frame]) -> Generator[FrameResult, None, None]:
        """The same results as `process`, faster. `frames` is read on another thread, at most 48 frames ahead."""
        with closing(self._tracker.batches(frames)) as batches:
            for batch in batches:
                yield from self._results(batch)

    def finish(self) -> list[Smile]:
        """The smiles still open at the end."""
        return self._smiles.finish()

    def _results(self, batch: Sequence[Located]) -> list[FrameResult]:
        tracked, points = self._tracker.finish(batch)
        seen = [Seen(t.frame.time_s, t.ids, t.unbroken, t.portrait) for t in tracked]
        results = []
        for t, (faces, smiles) in zip(tracked, self._smiles.push(seen, points), strict=True):
            count = next(self._count)
            results.append(FrameResult(t.frame, count if t.frame.index is None else t.frame.index, faces, smiles))
        return results
