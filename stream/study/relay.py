"""Follows a recording's faces, those of a long one piece by piece, here or on workers. They come out as one stream."""

import hashlib
import itertools
import shutil
import uuid
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import smilestream
from smilestream.face.joining import Joiner
from smilestream.face.people import Census
from smilestream.face.tracked import Tracked
from smilestream.face.tracker import FaceTracker, batch_size
from smilestream.networks.inference import choose_device
from smilestream.networks.models import Models
from smilestream.study.desk import TICK_S, Desk
from smilestream.study.pieces import Piece
from smilestream.study.shelf import Found, read_found, read_frames, shelved, write_found
from smilestream.system.memory import release_memory
from smilestream.usage.settings import Request, Settings
from smilestream.video.reader import Reading, Video

Batches = Generator[list[Tracked]]


@dataclass(frozen=True)
class Task:
    """All that a worker needs. Finished pieces are kept on `shelf`, if there is one."""

    path: Path
    settings: Settings
    request: Request
    reading: Reading
    shelf: Path | None

    @property
    def portraits(self) -> bool:
        return self.request.pictures and not self.request.video  # an overlay has the pixels at hand

    def video(self, piece: Piece) -> Video:
        release_memory()  # that of the piece before
        return Video(self.path, replace(self.request, start_s=piece.from_s, end_s=piece.end_s), self.reading, piece.key)

    def folder(self, piece: Piece) -> Path | None:
        """Its name changes with whatever changes the piece's landmarks."""
        status, settings, reading = self.path.stat(), self.settings, self.reading
        of = status.st_size, status.st_mtime_ns, piece, self.request.fps, reading.turn_deg, reading.choice
        by = smilestream.__version__, Models(settings.models).hashes("face_"), settings.landmarker, settings.max_faces
        return self.shelf and self.shelf / hashlib.sha256(repr((of, by, self.portraits)).encode()).hexdigest()[:16]

    def tracker(self, census: Census | None = None) -> FaceTracker:
        return FaceTracker(self.settings, Models(self.settings.models, choose_device(self.settings.device)), census)

    def follow(self, piece: Piece, scratch: Path) -> tuple[Found, Batches]:
        """The first is complete when the second has ended."""
        tracker, kept, staging = self.tracker(), self.folder(piece), scratch / uuid.uuid4().hex
        found = Found(tracker.census, None, tracker.device)

        def batches() -> Batches:
            with self.video(piece) as video, closing(tracker.batches(video)) as followed:
                yield from shelved(followed, staging, self.portraits) if kept else followed
                found.damage = video.damage
            if kept and not read_found(kept):  # a cluster may run a piece twice
                write_found(staging, found)
                shutil.rmtree(kept, ignore_errors=True)
                staging.rename(kept)

        return found, batches()

    def stored(self, piece: Piece) -> tuple[Found, Batches] | None:
        """A piece from the shelf. For an overlay, its frames are decoded again."""
        if not ((kept := self.folder(piece)) and (found := read_found(kept))):
            return None

        def batches(frames: Iterator[Tracked]) -> Batches:
            if not self.request.video:
                yield from iter(lambda: list(itertools.islice(frames, 64)), [])
                return
            with self.video(piece) as video:
                seen = (replace(tracked, frame=frame) for tracked, frame in zip(frames, video, strict=True))
                size = batch_size((video.info.width, video.info.height))
                yield from iter(lambda: list(itertools.islice(seen, size)), [])

        return found, batches(read_frames(kept, found, self.portraits))


def _follow_at(desk: Desk, task: Task, piece: Piece) -> None:
    desk.check_visible()
    report = desk.reporter()
    with desk.working(), closing(task.follow(piece, desk.folder)[1]) as batches:
        for batch in filter(None, batches):
            report(batch[-1].frame.time_s - piece.from_s)


class Relay:
    """With an `executor`, that follows the faces. `on_progress` gets the seconds done, and may raise to stop."""

    def __init__(
        self, task: Task, scratch: Path, executor: Executor | None, on_progress: Callable[[float], None]
    ) -> None:
        self._task, self._scratch, self._executor, self._on_progress = task, scratch, executor, on_progress
        self.census, self.device = Census(task.settings.people), "cpu"
        self.damage: str | None = None
        self._given: dict[Piece, tuple[Future, Desk]] = {}
        self._scored_s = self._followed_s = 0.0

    def batches(self, video: Video, pieces: Iterator[Piece]) -> Batches:
        """`video` is the whole, which is read only if it is the one piece."""
        if (first := next(pieces)).end_s == self._task.request.end_s:
            tracker = self._task.tracker(self.census)
            yield from tracker.batches(video)
            self.damage, self.device = video.damage, tracker.device
            return
        if self._task.shelf:
            self._task.shelf.mkdir(parents=True, exist_ok=True)
        joiner, pieces = Joiner(self.census), itertools.chain([first], pieces)
        try:
            for piece in self._give_out(list(pieces), self._executor) if self._executor else pieces:
                self._wait_for(piece)
                found, batches = self._task.stored(piece) or self._task.follow(piece, self._scratch)
                with closing(batches):
                    yield from joiner.join(batches, found.census, piece.start_s)
                self.damage, self.device = self.damage or found.damage, found.device
        finally:
            for future, desk in self._given.values():
                future.cancel()
                desk.clear()

    def _give_out(self, pieces: list[Piece], executor: Executor) -> list[Piece]:
        for piece in pieces:
            if not self._task.stored(piece):
                (desk := Desk(self._scratch / uuid.uuid4().hex)).open()
                self._given[piece] = executor.submit(_follow_at, desk, self._task, piece), desk
        return pieces

    def _wait_for(self, piece: Piece) -> None:
        while piece in self._given:
            done = wait([self._given[piece][0]], TICK_S).done
            ahead = itertools.takewhile(bool, (desk.done_s() for _, desk in self._given.values()))
            self._followed_s = max(self._followed_s, self._scored_s + sum(ahead))
            self.report(self._scored_s)
            if done:
                future, desk = self._given.pop(piece)
                desk.clear()
                future.result()

    def report(self, scored_s: float) -> None:
        """What the workers have followed counts as half done."""
        self._scored_s = scored_s
        self._on_progress((scored_s + max(scored_s, self._followed_s)) / 2)
