"""The one place that every request passes: path, login, origin, size, and the parts of Gradio that stay shut."""

import asyncio
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from smilestream.app.limits import Limits, Refusal
from smilestream.app.login import Logins
from smilestream.app.readout import TEMPLATES

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# Any other route is shut, whatever Gradio adds.
_ROUTES = re.compile(
    r"/(|login|logout|config/?|theme\.css|favicon\.ico|(assets|static|svelte|smilestream)/.*"
    r"|gradio_api/(startup-events|info/?|upload|upload_progress|queue/(join|data)|cancel|heartbeat/.*|file=.*))"
)
_WITHOUT_LOGIN = ("/login", "/logout", "/gradio_api/startup-events")  # Gradio calls the last one itself
_UPLOADS = ("/smilestream/videos", "/gradio_api/upload")


@dataclass(frozen=True)
class Gate:
    app: ASGIApp
    limits: Limits
    logins: Logins
    root: str  # the page's path at a proxy, without its last slash
    folder: Path  # of the uploads
    local_only: bool  # whether only pages served under a loopback name may call
    check_room: Callable[[], None]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send) if scope["type"] == "lifespan" else None
        # A proxy may pass the root path on, or take it off.
        path = within if _ROUTES.fullmatch(within := scope["path"].removeprefix(self.root)) else scope["path"]
        request = Request({**scope, "path": self.root + path, "root_path": self.root}, receive)
        request.state.visitor = self.logins.visitor(request)
        try:
            app = self._destination(request, path)
            await app(request.scope, await self._body(request, path), _with_lifeline(send) if path == "/" else send)
        except Refusal as refusal:
            await JSONResponse({"message": str(refusal)}, refusal.status)(scope, receive, send)
        except ClientDisconnect:
            return

    def _destination(self, request: Request, path: str) -> ASGIApp:
        if self.local_only and request.url.hostname not in LOOPBACK:  # another site's name, pointed at this machine
            raise Refusal(403, "This server answers only as localhost. To serve other names, use --auth or --host.")
        if path == self.root:
            return self.logins.home()
        if self.logins.required and not request.state.visitor and path not in _WITHOUT_LOGIN:
            if path == "/":
                return self.logins.page()
            raise Refusal(401, "You are not logged in. Reload the page to log in.")
        if not _ROUTES.fullmatch(path):
            raise Refusal(404, "There is no such page.")
        if path != "/" and request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            raise Refusal(403, "Other sites may not use this server.")
        if path.startswith("/gradio_api/file="):
            self._check_file(path.partition("=")[2])
        return self.app

    async def _body(self, request: Request, path: str) -> Receive:
        most = self.limits.upload_bytes if path in _UPLOADS else self.limits.request_bytes
        receive = _capped(request, most, self.limits.stall_s)
        if path == "/gradio_api/upload":
            await run_in_threadpool(self.check_room)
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
        spelled, folders = Path(os.path.normpath(name)), (self.folder.absolute(), self.folder.resolve())
        inside = "\0" not in name and any(map(spelled.is_relative_to, folders))
        if not inside or not Path(name).resolve().is_relative_to(self.folder.resolve()):
            raise Refusal(403, "Upload the video itself. Paths and URLs are not accepted.")


def _capped(request: Request, most: int, stall_s: float) -> Receive:
    too_large = Refusal(413, f"That is larger than the limit of {most / 1e6:g} MB.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    received, more = 0, True

    async def receive() -> Message:
        nonlocal received, more
        try:
            async with asyncio.timeout(stall_s if more else None):
                message = await request.receive()
        except TimeoutError:
            raise Refusal(408, f"Nothing more arrived for {stall_s:g} s. Please try again.") from None
        received, more = received + len(message.get("body", b"")), message.get("more_body", False)
        if received > most:
            raise too_large
        return message

    return receive


def _with_lifeline(send: Send) -> Send:
    """Ends the page with `lifeline.html`. Gradio's own `head=` is put in by the very scripts that it watches."""

    async def appending(message: Message) -> None:
        if message["type"] == "http.response.start":
            del MutableHeaders(scope=message)["content-length"]
        elif message["type"] == "http.response.body" and not message.get("more_body"):
            message["body"] = message.get("body", b"") + (TEMPLATES / "lifeline.html").read_bytes()
        await send(message)

    return appending
