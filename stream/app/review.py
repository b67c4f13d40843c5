"""`smilestream review`: the page in which a coder checks each smile."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from smilestream.app.excerpts import Excerpts
from smilestream.app.limits import NO_STORE, Limits, Refusal
from smilestream.app.server import Address, panel, scratch_folder, serving, wait_for_interrupt
from smilestream.output.overlay import headline
from smilestream.research.codings import SHOWN_AROUND_S
from smilestream.research.decisions import Reviewed
from smilestream.research.results import Entry, Person, Result
from smilestream.research.reviewer import Reviewer
from smilestream.smile.results import Verdict
from smilestream.usage.console import say
from smilestream.usage.errors import SmilestreamError, explain

_LONGEST_S = 60  # of a stretch


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (SmilestreamError, OSError) as error:
        raise Refusal(409, explain(error)) from error
    except (ValueError, KeyError, TypeError, IndexError, OverflowError, RecursionError) as error:
        raise Refusal(400, "The request is not one that this page makes.") from error


def _smile(item: Reviewed, blind: bool) -> dict[str, Any]:
    """A blind coder's browser never gets the model's verdict."""
    smile, decision, found = item.smile, item.decision, item.found
    shown = {"key": smile.key, "person": smile.person, "onset_s": smile.onset_s, "offset_s": smile.offset_s}
    shown |= {"decision": decision and decision.decision, "verdict": (decision and decision.verdict) or None}
    if found and not blind:
        p = None if math.isnan(found.p_spontaneous) else found.p_spontaneous
        shown["model"] = ", ".join(filter(None, headline(Verdict(p, found.verdict, final=True))))
    return shown


def _rows(person: Person, start_s: float, end_s: float) -> list[list[float | None]]:
    """Time, strength and box."""
    rows = slice(*person.times.searchsorted([start_s, end_s]))
    values = np.column_stack([person.times[rows], person.strength[rows], person.boxes[rows]]).round(3)
    return [[None if math.isnan(value) else value for value in row] for row in values.tolist()]


def _video(result: Result) -> dict[str, Any]:
    start_s, source = result.summary.part[0], result.summary.input
    frame_s = result.summary.duration_s / max(result.summary.frames - 1, 1) or 0.04
    end_s = start_s + result.summary.duration_s + frame_s
    return {
        "name": result.name,
        "start_s": start_s,
        "end_s": end_s,
        "frame_s": frame_s,
        "size": (source.width, source.height),
    }


def review_routes(reviewer: Reviewer, excerpts: Excerpts, sample: int | None, seed: int) -> list[BaseRoute]:
    def overview(request: Request) -> Response:
        with _explained():
            queue = [{"video": number} | _smile(item, blind=True) for number, item in reviewer.queue(sample, seed)]
        videos = list(map(_video, reviewer.results))
        return JSONResponse({"videos": videos, "queue": queue, "around_s": SHOWN_AROUND_S}, headers=NO_STORE)

    def stretch(request: Request) -> Response:
        with _explained():
            result = reviewer.results[request.path_params["video"]]
            start_s, end_s = (float(request.query_params[name]) for name in ("start", "end"))
            if not 0 <= start_s < end_s <= start_s + _LONGEST_S + 1e-6:
                raise ValueError
            reply: dict[str, Any] = {
                "people": [
                    (number, _rows(own, start_s, end_s)) for number, own in reviewer.seen(result).people.items()
                ],
                "smiles": [_smile(item, reviewer.blind) for item in reviewer.smiles(result)],
            }
        try:
            reply["excerpt"], reply["first_s"] = excerpts.make(result, start_s, end_s)
        except SmilestreamError as error:
            reply["problem"] = str(error)
        return JSONResponse(reply, headers=NO_STORE)

    async def decide(request: Request) -> Response:
        with _explained():
            result, asked = reviewer.results[request.path_params["video"]], await request.json()
            onset_s, offset_s = float(asked["onset_s"]), float(asked["offset_s"])
            wanted = Entry(str(asked["key"]), int(asked["person"]), onset_s, offset_s, asked["verdict"])
            key = await run_in_threadpool(reviewer.decide, result, wanted, asked["decision"])
            smiles = await run_in_threadpool(reviewer.smiles, result)
        return JSONResponse({"key": key, "smiles": [_smile(item, reviewer.blind) for item in smiles]})

    return [
        Route("/review", overview),
        Route("/review/{video:int}", stretch),
        Route("/review/{video:int}", decide, methods=["PUT"]),
        Mount("/excerpts", StaticFiles(directory=excerpts.folder)),
    ]


def serve_review(study: Path, coder: str, blind: bool, sample: int | None, seed: int, address: Address) -> None:
    reviewer = Reviewer(study, coder, blind, say)
    with scratch_folder() as folder:
        with gr.Blocks(title="smilestream review", analytics_enabled=False) as page:
            panel(
                "review",
                coder=reviewer.path.stem,
                blind=blind,
                longest_s=_LONGEST_S,
                login=bool(address.auth),
                root=address.root,
            )
        routes = review_routes(reviewer, Excerpts(folder, blind), sample, seed)
        with serving(page, routes, address, Limits(), folder):
            say(f"Decisions are saved at once, in {reviewer.path}")
            wait_for_interrupt(60, lambda: None)
