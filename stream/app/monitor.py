"""`smilestream live`: a source on this machine, shown in a page and perhaps recorded."""

import math
import secrets
import signal
import threading
import time
from collections import deque
from contextlib import ExitStack
from pathlib import Path

import gradio as gr
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from smilestream.app.cards import Cards
from smilestream.app.limits import NO_STORE, Limits
from smilestream.app.readout import frame_rate, readout, sample
from smilestream.app.routes import whole_number
from smilestream.app.server import Address, panel, scratch_folder, serving
from smilestream.output import pages
from smilestream.output.painter import OverlayPainter
from smilestream.pipeline.analyzer import Analyzer
from smilestream.smile.results import FrameResult, Smile
from smilestream.study.combined import check_replaceable
from smilestream.study.session import Session
from smilestream.usage.console import say, stop_signals
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.settings import VIDEO_SIZE, Request, Settings
from smilestream.video.live import LiveSource

_FAREWELL_S = 1.5


class Monitor:
    """One run's latest result, for any number of viewers. It is painted once, and only if someone is looking."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer, self._run = analyzer, secrets.token_hex(8)
        self._source: LiveSource | None = None
        self._ending: str | None = None
        self._change, self._painting = threading.Condition(), threading.Lock()
        self._result: FrameResult | None = None
        self._picture, self._viewed = (-1, ""), -math.inf
        self._samples: deque[tuple[int, tuple]] = deque(maxlen=1800)
        self._cards = Cards(analyzer.perception.emotions)

    def begin(self, source: LiveSource) -> None:
        self._painter = OverlayPainter((source.info.width, source.info.height), VIDEO_SIZE, with_caveat=False)
        self._source = source

    def write(self, result: FrameResult) -> None:
        with self._change:
            self._result = result
            self._samples.append((result.index, sample(result)))
            self._cards.add(result.smiles)
            self._change.notify_all()

    def end(self, smiles: list[Smile], words: str) -> None:
        """Settles the cards, and gives viewers a moment to learn of it."""
        with self._change:
            self._cards.add(smiles, self._analyzer.cast())
            self._ending = words
            self._change.notify_all()
        time.sleep(_FAREWELL_S * (time.monotonic() - self._viewed < _FAREWELL_S))

    def view(self, request: HttpRequest) -> Response:
        """What a page lacks that has seen so many `frames` and `changes` of its `run`. Waits a moment for news."""
        same_run = request.query_params.get("run") == self._run
        seen, changes = (whole_number(request, name) * same_run for name in ("frames", "changes"))
        with self._change:
            self._change.wait_for(lambda: self._ending or (self._result and self._result.index >= seen), 0.5)
            result, samples, source, self._viewed = self._result, list(self._samples), self._source, time.monotonic()
            reply = self._cards.since(changes) | {"run": self._run, "ending": self._ending}
        reply["state"] = (
            "ended" if reply["ending"] else "waiting" if not source else "live" if source.connected else "broken"
        )
        reply["samples"] = [point for index, point in samples if index >= seen]
        if result and source and reply["samples"]:
            rate_hz = frame_rate([point[0] for _, point in samples])
            reply |= readout(result, rate_hz, self._analyzer) | {"index": result.index, "picture": self._paint(result)}
            reply |= {"rate_hz": rate_hz, "dropped": source.dropped}
        return JSONResponse(reply, headers=NO_STORE)

    def _paint(self, result: FrameResult) -> str:
        with self._painting:
            if self._picture[0] < result.index:
                rgb = self._painter(result.frame, result.faces).to_rgb()
                self._picture = result.index, pages.data_url(pages.jpeg(rgb), "image/jpeg")
            return self._picture[1]


def serve_live(name: str, output: Path | None, settings: Settings, request: Request, address: Address) -> None:
    analyzer, stop = Analyzer(settings), threading.Event()
    if output:
        check_replaceable(output)
    with gr.Blocks(title="smilestream", analytics_enabled=False) as page:
        panel("header", login=bool(address.auth), root=address.root)
        panel("monitor")
    monitor = Monitor(analyzer)
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        # The page is up before the source opens, so that a file loses none of its start.
        stack.enter_context(serving(page, [Route("/view", monitor.view)], address, Limits(), folder))
        for number in stop_signals():  # ending between two frames leaves every file complete
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stop.set()))
        monitor.begin(source := stack.enter_context(LiveSource(name, stop, request.fps)))
        session = output and stack.enter_context(Session(output, source, analyzer, request, say))
        for frame in source:
            monitor.write(result := analyzer.process(frame))
            if session:
                session.write(result)
        ending = "It was stopped." if stop.is_set() else f"The source is {source.damage or 'at its end'}."
        say(f"{source.delivered} frames analysed, {source.dropped} dropped, {source.reconnections} reconnection(s)")
        smiles = analyzer.finish()
        if session and source.delivered:
            for line in (*session.finish(smiles).warnings, f"-> {session.folder}"):
                say(line)
        monitor.end(smiles, ending)
    if source.damage:
        raise SmilestreamError(f"{source.name} is {source.damage}")
