"""`smilestream app`: the page's tabs, and the same video analysis for `gradio_client`."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import gradio as gr

from smilestream.app.limits import Limits, Refusal
from smilestream.app.routes import explorer_routes, video_routes, webcam_routes
from smilestream.app.server import Address, panel, scratch_folder, serving, wait_for_interrupt
from smilestream.app.uploads import Uploads
from smilestream.app.webcam import Sessions
from smilestream.output.overlay import LAYERS
from smilestream.pipeline.analyzer import Analyzer
from smilestream.signals.mouth import SCORES
from smilestream.usage.settings import Settings
from smilestream.video.container import SUFFIXES

_SWEEP_S, _ASK_CLIENT_S = 5.0, 10.0


def _build_page(uploads: Uploads, limits: Limits, address: Address, analyzer: Analyzer) -> gr.Blocks:
    def analyze(video: str | None, request: gr.Request) -> Iterator[Any]:
        """Analyses a video, and returns its summary and its result files."""
        if video is None:
            raise gr.Error("Give a video.", print_exception=False)
        token = ""
        try:
            token, job = uploads.reserve(Path(video).name, request.state.visitor, Path(video))
            shutil.copyfile(video, job.video)
            future = uploads.start(token, overlay=True)
            while wait([future], _ASK_CLIENT_S).not_done:
                yield gr.skip()  # Gradio comes back only while the client is there
                uploads.left_s(token)
            if (status := uploads.status(token))["state"] == "failed":
                raise Refusal(400, status["message"])
        except Refusal as refusal:
            uploads.cancel(token)
            raise gr.Error(str(refusal), print_exception=False) from None
        yield status["summary"], [str(job.results / name) for name in status["files"]]

    with gr.Blocks(title="smilestream", analytics_enabled=False) as page:
        panel("header", login=bool(address.auth), root=address.root)
        with gr.Tab("Live"):
            panel("live", layers=LAYERS)
        with gr.Tab("Video"):
            panel("video", limits=limits, suffixes=",".join(sorted(SUFFIXES)))
        with gr.Tab("Explorer"):
            panel("explorer", scores=SCORES, seen_in=analyzer.perception.seen_in)
        with gr.Tab("About"):
            panel("about", script=False, limits=limits, own_models=analyzer.settings.models is not None)
        outputs = [gr.JSON(visible=False), gr.File(file_count="multiple", visible=False)]
        gr.Button(visible=False).click(analyze, gr.File(label="video", visible=False), outputs, api_name="analyze")
    return page


@contextmanager
def running_app(settings: Settings, address: Address, limits: Limits) -> Iterator[tuple[str, Callable[[], None]]]:
    """Yields the URL, and the function that deletes what has expired."""
    analyzer = Analyzer(settings)  # bad models fail here, and good ones are loaded before the first visitor
    with scratch_folder() as folder, closing(Uploads(folder, settings, limits)) as uploads:
        sessions = Sessions(settings, limits)
        routes = [*webcam_routes(sessions), *video_routes(uploads), *explorer_routes(analyzer.perception)]

        def sweep() -> None:
            sessions.sweep()
            uploads.sweep()

        def dismiss(visitor: str) -> None:
            sessions.dismiss(visitor)
            uploads.dismiss(visitor)

        page = _build_page(uploads, limits, address, analyzer)
        with serving(page, routes, address, limits, folder, uploads.check_room, dismiss) as url:
            yield url, sweep


def serve_app(settings: Settings, address: Address) -> None:
    with running_app(settings, address, Limits()) as (_, sweep):
        wait_for_interrupt(_SWEEP_S, sweep)
