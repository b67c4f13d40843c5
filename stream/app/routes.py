"""The requests that the page's scripts make."""

import asyncio
import shutil

import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from smilestream.app.limits import NO_STORE, Refusal
from smilestream.app.readout import TEMPLATES
from smilestream.app.uploads import Uploads
from smilestream.app.webcam import Sessions
from smilestream.output.recorder import OVERLAY
from smilestream.signals.mouth import MOUTH_POINTS
from smilestream.signals.perception import PerceptionModel

SAMPLE = TEMPLATES / "scripts" / "sample.mp4"
_CHECK_ROOM_BYTES = 20_000_000
_SWEEP = np.linspace(-1, 1, 21)


def whole_number(request: Request, name: str) -> int:
    """From the query, where it defaults to 0."""
    text = request.query_params.get(name, "0")
    if not (text.isdecimal() and len(text) < 10):
        raise Refusal(400, f"{name} must be a whole number.")
    return int(text)


def webcam_routes(sessions: Sessions) -> list[Route]:
    def start(request: Request) -> Response:
        return JSONResponse({"token": sessions.open(request.state.visitor)})

    async def frames(request: Request) -> Response:
        session, layers = sessions[request.path_params["token"]], request.query_params.get("layers", "").split(",")
        body, changes = await request.body(), whole_number(request, "changes")
        return JSONResponse(await run_in_threadpool(session.process, body, layers, changes))

    def tables(request: Request) -> Response:
        return Response(sessions[request.path_params["token"]].tables(), media_type="application/zip", headers=NO_STORE)

    def end(request: Request) -> Response:
        return JSONResponse(sessions.end(request.path_params["token"]).cards.since(whole_number(request, "changes")))

    def forget(request: Request) -> Response:
        sessions.forget(request.path_params["token"])
        return JSONResponse({})

    return [
        Route("/sessions", start, methods=["POST"]),
        Route("/sessions/{token}/frames", frames, methods=["POST"]),
        Route("/sessions/{token}/tables", tables),
        Route("/sessions/{token}/end", end, methods=["POST"]),
        Route("/sessions/{token}", forget, methods=["DELETE"]),
    ]


def video_routes(uploads: Uploads) -> list[Route]:
    async def receive(request: Request, token: str) -> None:
        with uploads[token].video.open("wb") as file:
            checked = 0
            async for chunk in request.stream():
                uploads.left_s(token)  # refuses once the job is gone
                await run_in_threadpool(file.write, chunk)
                if file.tell() > checked + _CHECK_ROOM_BYTES:
                    checked = file.tell()
                    await run_in_threadpool(uploads.check_room)

    async def upload(request: Request) -> Response:
        sample = "sample" in request.query_params
        name = "synthetic sample" if sample else request.query_params.get("name", "")
        token, job = await run_in_threadpool(uploads.reserve, name, request.state.visitor)
        try:
            await (run_in_threadpool(shutil.copyfile, SAMPLE, job.video) if sample else receive(request, token))
            await run_in_threadpool(uploads.start, token, fps=request.query_params.get("fps", ""))
        except BaseException:
            uploads.cancel(token)
            raise
        return JSONResponse({"token": token})

    def status(request: Request) -> Response:
        counts = (whole_number(request, name) for name in ("reading", "cards"))
        return JSONResponse(uploads.news(request.path_params["token"], *counts), headers=NO_STORE)

    def expiry(request: Request) -> Response:
        return JSONResponse({"left_s": uploads.left_s(request.path_params["token"])}, headers=NO_STORE)

    def scenes(request: Request) -> Response:
        replay, side = uploads[request.path_params["token"]].replay, whole_number(request, "side")
        found = (reading := replay.reading) and replay.scenes(reading, request.path_params["second"], side)
        return JSONResponse(found or {}, headers=NO_STORE)

    async def overlay(request: Request) -> Response:
        """POST has it made and says how far that is, and GET waits for it."""
        future = uploads.overlay(token := request.path_params["token"])
        if request.method == "POST":
            return JSONResponse(uploads[token].state_of(future))
        await asyncio.wait([asyncio.wrap_future(future)])
        if (state := uploads[token].state_of(future))["state"] == "failed":
            raise Refusal(500, state["message"])
        return FileResponse(uploads.file(token, OVERLAY), filename=OVERLAY, headers=NO_STORE)

    def cancel(request: Request) -> Response:
        uploads.cancel(request.path_params["token"])
        return JSONResponse({})

    def file(request: Request) -> Response:
        path = uploads.file(request.path_params["token"], request.path_params["name"])
        return FileResponse(path, filename=path.name, headers=NO_STORE)

    return [
        Route("/videos", upload, methods=["POST"]),
        Route("/videos/{token}", status),
        Route("/videos/{token}", cancel, methods=["DELETE"]),
        Route("/videos/{token}/expiry", expiry),
        Route("/videos/{token}/scenes/{second:int}", scenes),
        Route(f"/videos/{{token}}/{OVERLAY}", overlay, methods=["GET", "POST"]),
        Route("/videos/{token}/{name}", file),
    ]


def explorer_routes(model: PerceptionModel) -> list[Route]:
    async def explore(request: Request) -> Response:
        """A mouth moved by three amounts, its profile, and the profile along each of the three sliders."""
        try:
            asked = await request.json()
            start = np.array(asked.get("mouth") or model.sliders.typical, float).reshape(MOUTH_POINTS, 2)
            amounts = np.array(asked["amounts"], float).reshape(3)
            if not ((np.abs(start) < 10).all() and (np.abs(amounts) <= 1).all()):
                raise ValueError
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError) as error:
            raise Refusal(400, "Expected a mouth of 30 points and three amounts from -1 to 1.") from error
        grid = np.where(np.eye(3, dtype=bool)[:, None], _SWEEP[:, None], amounts).reshape(-1, 3)
        mouths, held = model.sliders.move(start, np.vstack([amounts, grid]))
        profiles = model(mouths).astype(float).round(4)
        return JSONResponse(
            {
                "mouth": mouths[0].tolist(),
                "held": bool(held[0]),
                "emotions": list(zip(model.emotions, profiles[0].tolist(), strict=True)),
                "sweeps": profiles[1:].reshape(3, len(_SWEEP), -1).tolist(),
            }
        )

    return [Route("/explore", explore, methods=["POST"])]
