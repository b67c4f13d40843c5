"""`smilestream live`: a source on this machine, shown in a page and perhaps recorded."""

import signal
import threading
from collections import deque
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import gradio as gr
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from smilestream.app.limits import Limits, Refusal
from smilestream.app.readout import cards, frame_rate, readout, sample
from smilestream.app.server import Address, panel, scratch_folder, serving
from smilestream.output import pages
from smilestream.output.painter import OverlayPainter
from smilestream.output.recorder import Recorder
from smilestream.output.summary import Input
from smilestream.pipeline.analyzer import Analyzer
from smilestream.smile.results import FrameResult
from smilestream.study.combined import check_replaceable, write_combined
from smilestream.study.folder import Names, workspace
from smilestream.study.recording import summarise
from smilestream.usage.console import say
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.settings import Request, Settings
from smilestream.video.live import LiveSource

_VIEW_SIDE = 960


class Monitor:
    """The latest result, for any number of viewers. It is painted once, and only if someone is looking."""

    def __init__(self, source: LiveSource, analyzer: Analyzer) -> None:
        self._source, self._analyzer = source, analyzer
        self._painter = OverlayPainter((source.info.width, source.info.height), with_caveat=False)  # the page has it
        self._change, self._painting = threading.Condition(), threading.Lock()
        self._result: FrameResult | None = None
        self._picture = (-1, "")
        self._samples: deque[tuple[int, tuple]] = deque(maxlen=1800)
        self._cards: deque[tuple[int, str]] = deque(maxlen=24)

    def write(self, result: FrameResult) -> None:
        with self._change:
            self._result = result
            self._samples.append((result.index, sample(result)))
            self._cards.extend((result.index, card) for card in cards(result.smiles))
            self._change.notify_all()

    def view(self, request: HttpRequest) -> Response:
        """What has happened since the frame `after`. Waits a moment for something to happen."""
        try:
            after = int(request.query_params.get("after", -1))
        except ValueError as error:
            raise Refusal(400, "after must be a frame's number.") from error
        with self._change:
            self._change.wait_for(lambda: self._result and self._result.index > after, 0.5)
            result, samples = self._result, list(self._samples)
            new_cards = [card for index, card in self._cards if index > after]
        reply: dict[str, Any] = {"samples": [point for index, point in samples if index > after], "cards": new_cards}
        if result:
            rate_hz = frame_rate([point[0] for _, point in samples])
            reply |= readout(result, rate_hz, self._analyzer)
            reply |= {
                "index": result.index,
                "picture": self._paint(result),
                "rate_hz": rate_hz,
                "dropped": self._source.dropped,
            }
        if not self._source.connected:
            reply["advice"] = "The source has broken off. Reconnecting…"
        return JSONResponse(reply, headers={"Cache-Control": "no-store"})

    def _paint(self, result: FrameResult) -> str:
        with self._painting:
            if self._picture[0] < result.index:
                rgb = self._painter(result)
                if (scale := _VIEW_SIDE / max(rgb.shape)) < 1:
                    rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                self._picture = result.index, pages.data_url(pages.jpeg(rgb), "image/jpeg")
            return self._picture[1]


def _no_uploads() -> None:
    raise Refusal(404, "This page takes no uploads.")


def serve_live(name: str, output: Path | None, settings: Settings, request: Request, address: Address) -> None:
    analyzer, stop = Analyzer(settings), threading.Event()
    if output:
        check_replaceable(output)
    with gr.Blocks(title="smilestream", analytics_enabled=False) as page:
        panel("header", script=False)
        panel("monitor")
    monitors: list[Monitor] = []  # the page is up before the source opens, so that a file loses none of its start

    def view(http_request: HttpRequest) -> Response:
        if not monitors:
            raise Refusal(503, "Waiting for the source…")
        return monitors[0].view(http_request)

    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        stack.enter_context(serving(page, [Route("/view", view)], address, Limits(), folder, _no_uploads))
        for number in (signal.SIGINT, signal.SIGTERM):  # ending between two frames leaves every file complete
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stop.set()))
        source = stack.enter_context(LiveSource(name, stop))
        monitors.append(Monitor(source, analyzer))
        sinks: list[Monitor | Recorder] = [*monitors]
        if output:
            # Straight into its own new folder: a recording can't be made again, so even a killed one keeps its rows.
            target = Names(output).unused(Path(source.name).stem if Path(name).is_file() else source.name)
            target.mkdir(parents=True, exist_ok=True)
            sinks.append(
                recorder := stack.enter_context(Recorder(target, analyzer.perception.emotions, request, source.info))
            )
        for frame in source:
            result = analyzer.process(frame)
            for sink in sinks:
                sink.write(result)
        say(f"{source.delivered} frames analysed, {source.dropped} dropped, {source.reconnections} reconnection(s)")
        if output and recorder.tables.frames:
            summary = summarise(analyzer, request, Input(name=source.name, **vars(source.info)), source.damage)
            summary = replace(summary, dropped_frames=source.dropped, reconnections=source.reconnections)
            recorder.add(analyzer.finish())
            for warning in recorder.finish(summary, analyzer.cast()).warnings:
                say(warning)
            say(f"-> {target}")
            with suppress(SmilestreamError), workspace(output):  # a run that holds the folder writes them itself
                write_combined(output)
    if source.damage:
        raise SmilestreamError(f"{source.name} is {source.damage}")
