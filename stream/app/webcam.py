"""Visitors' webcam sessions. Each has its own analyzer, and all that it keeps is in memory."""

import io
import math
import secrets
import struct
import threading
import time
import zipfile
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import dropwhile
from typing import Any, NoReturn

import cv2
import numpy as np
from PIL import Image

from smilestream.app.cards import Cards
from smilestream.app.limits import BUSY, Limits, Refusal
from smilestream.app.readout import RATE_FRAMES, frame_rate, readout, sample, scene_json
from smilestream.output.overlay import Overlay
from smilestream.output.tables import FRAMES, Tables, frame_lines
from smilestream.pipeline.analyzer import Analyzer
from smilestream.smile.results import FrameResult
from smilestream.usage.settings import Settings
from smilestream.video.frame import Frame

FRAME_HEADER = struct.Struct("<dI")  # capture time in seconds, and the length of the JPEG that follows
_ENDED = "The session has ended, because no frame arrived for too long."


def _unpack(body: bytes, limits: Limits) -> list[tuple[float, bytes]]:
    frames: list[tuple[float, bytes]] = []
    at = 0
    while at < len(body):
        if len(frames) == limits.frames_per_request:
            raise Refusal(413, f"A request may carry at most {limits.frames_per_request} frames.")
        try:
            time_s, length = FRAME_HEADER.unpack_from(body, at)
            jpeg = body[at + FRAME_HEADER.size : (at := at + FRAME_HEADER.size + length)]
            size_wh = Image.open(io.BytesIO(jpeg), formats=["JPEG"]).size  # reads only the header
        except (struct.error, OSError, Image.DecompressionBombError) as error:
            raise Refusal(400, "A frame is not a JPEG picture of a usable size.") from error
        if max(size_wh) > limits.frame_side:
            raise Refusal(413, f"Frames may be at most {limits.frame_side} pixels a side.")
        frames.append((time_s, jpeg))
    return frames


@dataclass(frozen=True)
class Ended:
    """What is left of a session until its page has fetched it."""

    visitor: str | None
    cards: Cards
    archive: bytes
    heard: float = field(default_factory=time.monotonic)

    def process(self, body: bytes, layers: Collection[str], changes: int = 0) -> NoReturn:
        raise Refusal(410, _ENDED)

    def tables(self) -> bytes:
        return self.archive

    def end(self) -> Ended:
        return self


class Session:
    def __init__(self, settings: Settings, limits: Limits, visitor: str | None = None) -> None:
        self.started = self.heard = time.monotonic()
        self.visitor, self._limits, self._lock = visitor, limits, threading.RLock()
        self._analyzer = Analyzer(replace(settings, max_faces=limits.faces))
        self._frames_csv = io.StringIO()
        self._tables = Tables(self._frames_csv, self._analyzer.perception.emotions)
        self._cards = Cards(self._analyzer.perception.emotions)
        self._times: deque[float] = deque(maxlen=RATE_FRAMES)
        self._origin_s: float | None = None
        self._count, self._latest_s = 0, -math.inf
        self._overlays: dict[tuple[int, int], Overlay] = {}
        self._ended: Ended | None = None

    def process(self, body: bytes, layers: Collection[str], changes: int = 0) -> dict[str, Any]:
        """Analyses a request's frames, and describes the newest. An empty request keeps the session alive.

        A request whose answer was lost may come again: no frame counts twice, and the page has `changes` of the cards.
        """
        with self._lock:
            if self._ended:
                raise Refusal(410, _ENDED)
            self.heard = began = time.monotonic()
            frames = list(dropwhile(lambda frame: frame[0] <= self._latest_s, _unpack(body, self._limits)))
            self._admit([time_s for time_s, _ in frames])
            results = [self._analyse(*frame) for frame in frames]
            reply = {"samples": [sample(result) for result in results]} | self._cards.since(changes)
            if results:
                newest, rate_hz = results[-1], frame_rate(list(self._times))
                size_wh = newest.frame.size_wh
                if size_wh not in self._overlays:
                    self._overlays = {size_wh: Overlay(size_wh, mirrored=True)}
                reply |= readout(newest, rate_hz, self._analyzer)
                reply |= {"scene": scene_json(self._overlays[size_wh].scene(newest.faces, layers)), "size": size_wh}
                reply |= {"rate_hz": rate_hz, "server_ms": 1000 * (time.monotonic() - began) / len(results)}
            return reply

    def _admit(self, times: list[float]) -> None:
        limits, age_s = self._limits, time.monotonic() - self.started
        if age_s > limits.session_s:
            raise Refusal(
                429, f"A session lasts at most {limits.session_s // 60} minutes. Start the camera again to go on."
            )
        if self._count + len(times) > limits.frames_per_second * (age_s + 10):
            raise Refusal(429, f"A session may send at most {limits.frames_per_second} frames a second.")
        if times:
            origin_s = times[0] if self._origin_s is None else self._origin_s
            elapsed = np.array([self._times[-1] if self._times else 0.0, *(time_s - origin_s for time_s in times)])
            if not (
                np.isfinite(elapsed).all() and (np.diff(elapsed) >= 0).all() and elapsed[-1] <= 2 * limits.session_s
            ):
                raise Refusal(400, "The frames' capture times must be seconds that run forwards.")
            self._origin_s, self._count = origin_s, self._count + len(times)

    def _analyse(self, time_s: float, jpeg: bytes) -> FrameResult:
        rgb = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
        if rgb is None:
            raise Refusal(400, "A frame is damaged.")
        self._tables.write(result := self._analyzer.process(Frame(rgb, time_s - (self._origin_s or 0.0))))
        self._times.append(result.time_s)
        self._latest_s = time_s
        if result.smiles:
            self._cards.add(result.smiles, self._analyzer.cast())
        return result

    def tables(self) -> bytes:
        """A zip of the tables so far."""
        archive = io.BytesIO()
        with self._lock, zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as files:
            settled, rows = self._tables.settle(cast := self._analyzer.cast())
            self._cards.add([], cast)
            frames = "".join(frame_lines(rows, io.StringIO(self._frames_csv.getvalue())))
            for name, text in {FRAMES: frames, **settled.texts()}.items():
                files.writestr(name, text)
        return archive.getvalue()

    def end(self) -> Ended:
        """Ends the smile under way too."""
        with self._lock:
            if not self._ended:
                self._tables.add(smiles := self._analyzer.finish())
                self._cards.add(smiles, self._analyzer.cast())
                self._ended = Ended(self.visitor, self._cards, self.tables())
            return self._ended


class Sessions:
    """A session runs, has ended, or is forgotten. Its token is its only key."""

    def __init__(self, settings: Settings, limits: Limits) -> None:
        self._settings, self._limits = settings, limits
        self._sessions: dict[str, Session | Ended] = {}
        self._lock = threading.Lock()

    def open(self, visitor: str | None) -> str:
        self.sweep()
        with self._lock:
            if sum(isinstance(session, Session) for session in self._sessions.values()) >= self._limits.sessions:
                raise Refusal(503, BUSY)
            token = secrets.token_urlsafe(24)
            self._sessions[token] = Session(self._settings, self._limits, visitor)
        return token

    def __getitem__(self, token: str) -> Session | Ended:
        if session := self._sessions.get(token):
            return session
        raise Refusal(404, "The server no longer has this session.")

    def end(self, token: str) -> Ended:
        ended = self[token].end()
        with self._lock:
            if self._sessions.pop(token, None):
                self._sessions[token] = ended
        return ended

    def forget(self, token: str) -> None:
        with self._lock:
            self._sessions.pop(token, None)

    def dismiss(self, visitor: str) -> None:
        for token, session in self._sessions.copy().items():
            if session.visitor == visitor:
                self.forget(token)

    def sweep(self) -> None:
        kept, now = 0, time.monotonic()
        for token, session in reversed(self._sessions.copy().items()):
            if isinstance(session, Ended):
                if (kept := kept + 1) > self._limits.ended_sessions or now - session.heard >= self._limits.keep_s:
                    self.forget(token)
            elif now - session.heard >= self._limits.idle_s:
                with suppress(Refusal):  # forgotten meanwhile
                    self.end(token)
