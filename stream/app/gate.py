"""The one place that every request passes: login, origin, size, and the parts of Gradio that stay shut."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from smilestream.app.limits import Limits, Refusal

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# What the login page is made of. Gradio's own `auth=` leaves other routes open, among them all that an app adds.
_PUBLIC = re.compile(
    r"/(|login/?|config/?|theme\.css|favicon\.ico|manifest\.json|(assets|static|svelte)/.*|gradio_api/startup-events)"
)
_PRIVATE = re.compile(
    r"/(logout|smilestream/.*|gradio_api/(info/?|upload|upload_progress|queue/(join|data)|cancel|heartbeat/.*|file=.*))"
)
_UPLOADS = ("/smilestream/videos", "/gradio_api/upload")


class Gate:
    def __init__(
        self, app: ASGIApp, limits: Limits, folder: Path, local_only: bool, check_room: Callable[[], None]
    ) -> None:
        """`folder` holds the uploads. With `local_only`, only pages served under a loopback name may call."""
        self._app, self._limits, self._folder = app, limits, folder.absolute()
        self._local_only, self._check_room = local_only, check_room

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            await self._app(scope, await self._admit(Request(scope, receive)), send)
        except Refusal as refusal:
            await JSONResponse({"message": str(refusal)}, refusal.status)(scope, receive, send)
        except ClientDisconnect:
            return

    async def _admit(self, request: Request) -> Receive:
        path = request.scope["path"]
        if self._local_only and request.url.hostname not in LOOPBACK:  # another site's name, pointed at this machine
            raise Refusal(403, "This server answers only as localhost. To serve other names, use --auth or --host.")
        if not _PUBLIC.fullmatch(path):
            if not await request.app.is_authenticated(request):
                raise Refusal(401, "Please log in.")
            if not _PRIVATE.fullmatch(path):
                raise Refusal(404, "There is no such page.")
            if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
                raise Refusal(403, "Other sites may not use this server.")
        if path.startswith("/gradio_api/file="):
            self._check_file(path.partition("=")[2])

        limit = self._limits.upload_bytes if path in _UPLOADS else self._limits.request_bytes
        receive = _capped(request, limit)
        if path == "/gradio_api/upload":
            await run_in_threadpool(self._check_room)
        if path != "/gradio_api/queue/join":
            return receive
        body = await Request(request.scope, receive).body()
        try:
            json.loads(body, object_hook=self._check_object)
        except (ValueError, RecursionError) as error:
            raise Refusal(400, "The request is not JSON.") from error
        pending: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return pending.pop() if pending else await receive()

        return replay

    def _check_object(self, value: dict[str, Any]) -> None:
        """Gradio would download a file that a call gives as a URL."""
        if "path" in value:
            self._check_file(str(value["path"]))

    def _check_file(self, name: str) -> None:
        # By its spelling first: merely resolving \\host\share makes Windows connect to that host.
        spelled = Path(os.path.normpath(name))
        inside = "\0" not in name and any(map(spelled.is_relative_to, (self._folder, self._folder.resolve())))
        if not inside or not Path(name).resolve().is_relative_to(self._folder.resolve()):
            raise Refusal(403, "Upload the video itself. Paths and URLs are not accepted.")


def _capped(request: Request, limit: int) -> Receive:
    too_large = Refusal(413, f"That is larger than the limit of {limit / 1e6:g} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise too_large
        return message

    return receive
