"""The one pipeline behind files, cameras and the browser."""

from collections.abc import Generator, Iterable
from contextlib import closing

from smilestream.face.people import Cast, Census
from smilestream.face.tracked import Tracked
from smilestream.face.tracker import FaceTracker
from smilestream.networks.inference import choose_device
from smilestream.networks.models import Models
from smilestream.smile.results import FrameResult, Smile
from smilestream.smile.stream import SmileStream
from smilestream.usage.settings import Settings
from smilestream.video.frame import Frame


class Analyzer:
    """Follows the faces of one video or camera. Analyzers share their models, so a new one is cheap."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.models = Models(self.settings.models, choose_device(self.settings.device))
        self._tracker = FaceTracker(self.settings, self.models)
        self._census = self._tracker.census
        self._smiles = SmileStream(self.models, self.settings.smile_threshold, self.settings.blendshapes)
        self.perception, self.calibrated = self._smiles.perception, self._smiles.scorer.calibrated
        self.contract, self.blendshape_names = self._smiles.scorer.contract, self._smiles.blendshape_names

    @property
    def left_out(self) -> bool:
        """Whether `max_faces` ever kept a face from being followed."""
        return self._census.left_out

    def process(self, frame: Frame) -> FrameResult:
        """The result of the next frame, at once."""
        return self._smiles.push([self._tracker.track(frame)])[0]

    def run(self, frames: Iterable[Frame]) -> Generator[FrameResult]:
        """The same results as `process`, faster. `frames` is read on another thread, at most 48 frames ahead."""
        return self.follow(self._tracker.batches(frames), self._tracker.census)

    def follow(self, batches: Generator[list[Tracked]], census: Census) -> Generator[FrameResult]:
        """The second half alone, for faces that another tracker follows."""
        self._census = census
        with closing(batches):
            for batch in batches:
                yield from self._smiles.push(batch)

    def finish(self) -> list[Smile]:
        """The smiles still open at the end, but for those of photographs, ghosts and passers-by."""
        cast = self.cast()
        return [smile for smile in self._smiles.finish() if smile.face in cast and not cast[smile.face].still]

    def cast(self) -> Cast:
        """What each streamed id has turned out to be, by all the frames so far. Ghosts and passers-by have no entry."""
        return self._census.cast()[0]

    @property
    def passers_by(self) -> int:
        """How many people the setting `people` leaves out of the cast."""
        return self._census.cast()[1]
