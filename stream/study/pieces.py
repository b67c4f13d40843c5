"""Cuts a long recording at key frames, into pieces whose faces can be followed side by side."""

import itertools
import math
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from smilestream.face.joining import OVERLAP_S
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.settings import Request
from smilestream.video.decoder import Key
from smilestream.video.keyframes import can_start_at, keyframes
from smilestream.video.reader import probe_duration

PIECE_S = 60.0


@dataclass(frozen=True)
class Piece:
    """Its faces are followed from `from_s`, and count from `start_s`."""

    key: Key | None
    from_s: float
    start_s: float
    end_s: float | None


def cut(path: Path, request: Request, choice: int, duration_s: float | None) -> Generator[Piece]:
    """The cuts depend on the file and the part alone, so that any number of workers give the same result."""
    piece = Piece(None, request.start_s, request.start_s, request.end_s)
    last_s = min(duration_s or math.inf, request.end_s or math.inf) - PIECE_S / 2
    if last_s >= request.start_s + PIECE_S and path.is_file():
        with closing(keyframes(path, request.fps, choice)) as keys:
            for key in itertools.takewhile(lambda key: key.time_s <= last_s, keys):
                if key.time_s >= piece.from_s + PIECE_S and can_start_at(path, key, request.fps, choice):
                    yield replace(piece, end_s=key.time_s + OVERLAP_S)
                    piece = Piece(key, key.time_s, key.time_s + OVERLAP_S, request.end_s)
    yield piece


def is_divisible(path: Path, request: Request) -> bool:
    try:
        with closing(cut(path, request, 0, probe_duration(path, request.fps))) as pieces:
            return next(pieces).end_s != request.end_s
    except SmilestreamError, OSError:  # its job says so
        return False
