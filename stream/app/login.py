"""Logins. Each is one visitor, even where all share a password, so that logging out ends nobody else's work."""

import secrets
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from smilestream.app.limits import NO_STORE
from smilestream.app.readout import TEMPLATES
from smilestream.output.pages import render


class Logins:
    def __init__(self, auth: tuple[str, str] | None, root: str, on_logout: Callable[[str], None]) -> None:
        """`root` is the page's path without its last slash. `on_logout` is given the visitor."""
        self.required, self._auth, self._root, self._on_logout = auth is not None, auth, root, on_logout
        self._cookie = f"smilestream-{secrets.token_hex(4)}"  # servers on other ports of a host share its cookies
        self._visitors: set[str] = set()

    @property
    def routes(self) -> list[Route]:
        return [Route("/login", self._login, methods=["GET", "POST"]), Route("/logout", self._logout)]

    def visitor(self, request: Request) -> str | None:
        token = request.cookies.get(self._cookie)
        return token if token in self._visitors else None

    def page(self, failed: bool = False) -> Response:
        html = render(TEMPLATES / "login.html", title="smilestream", root=self._root, failed=failed)
        return HTMLResponse(html, 400 if failed else 200, NO_STORE)

    def home(self) -> Response:
        return RedirectResponse(f"{self._root}/", 303, NO_STORE)

    async def _login(self, request: Request) -> Response:
        """Takes the form that `gradio_client` sends too, which follows no redirect."""
        if request.method != "POST" or not self._auth:
            return self.home()
        form = await request.form(max_files=0)
        given = str(form.get("username", "")).strip(), str(form.get("password", ""))
        if not secrets.compare_digest(ascii(given), ascii(self._auth)):
            return self.page(failed=True)
        self._visitors.add(token := self.visitor(request) or secrets.token_urlsafe(24))
        response = self.home() if "text/html" in request.headers.get("accept", "") else JSONResponse({"success": True})
        secure = request.headers.get("x-forwarded-proto", request.url.scheme) == "https"
        response.set_cookie(self._cookie, token, path=f"{self._root}/", secure=secure, httponly=True)
        return response

    async def _logout(self, request: Request) -> Response:
        if visitor := self.visitor(request):
            self._visitors.discard(visitor)
            await run_in_threadpool(self._on_logout, visitor)
        response = self.home()
        response.delete_cookie(self._cookie, f"{self._root}/")
        return response
