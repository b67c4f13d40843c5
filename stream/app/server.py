"""Starts Gradio with nothing switched on that reports home, keeps history, or lets visitors roam."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.middleware import Middleware
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from smilestream.app.gate import LOOPBACK, Gate
from smilestream.app.limits import Limits, Refusal
from smilestream.app.login import Logins
from smilestream.app.readout import TEMPLATES
from smilestream.output import pages
from smilestream.smile.results import CAVEAT
from smilestream.usage.console import say
from smilestream.usage.errors import SmilestreamError

SCRIPTS = TEMPLATES / "scripts"


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int | None = None
    share: bool = False
    auth: tuple[str, str] | None = None
    open_browser: bool = False
    root_path: str | None = None  # where a proxy serves the page

    @property
    def root(self) -> str:
        """Without its last slash."""
        return f"/{(self.root_path or '').strip('/')}".rstrip("/")


def panel(name: str, script: bool = True, **values: object) -> gr.HTML:
    """`<name>.html`, brought to life by `mount` in `scripts/<name>.js`. All scripts load together, or not at all."""
    scripts = "new URL('smilestream/scripts/all.js', document.baseURI)"
    load = f"import({scripts}).then(all => all.{name}(element), scriptFailed)"  # which lifeline.html has
    html = pages.render(TEMPLATES / f"{name}.html", caveat=CAVEAT, **values)
    return gr.HTML(html, js_on_load=load if script else None, apply_default_css=False, elem_classes="ss")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder for all that visitors upload, gone when the server stops. Build the page inside this."""
    with tempfile.TemporaryDirectory(prefix="smilestream-", ignore_cleanup_errors=True) as folder:
        os.environ["GRADIO_TEMP_DIR"] = folder
        yield Path(folder)


class _Scripts(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        """A browser asks each time whether its copy is current, so that no page mixes two releases."""
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"
        return response


def _no_uploads() -> None:
    raise Refusal(404, "This page takes no uploads.")


@contextmanager
def serving(
    page: gr.Blocks,
    routes: Sequence[BaseRoute],
    address: Address,
    limits: Limits,
    folder: Path,
    check_room: Callable[[], None] = _no_uploads,
    on_logout: Callable[[str], None] = lambda visitor: None,
) -> Iterator[str]:
    """Yields the page's URL. `routes` go under /smilestream."""
    local_only = address.host in LOOPBACK and not (address.share or address.auth or address.root_path)
    logins, scripts = Logins(address.auth, address.root, on_logout), _Scripts(directory=SCRIPTS)
    scripts.all_directories.append(pages.SCRIPTS)
    fonts = ["system-ui", "sans-serif"]  # the theme's own come from Google
    try:
        _, url, public_url = page.queue(max_size=limits.waiting_uploads, api_open=False).launch(
            server_name=f"[{address.host}]" if ":" in address.host else address.host,
            server_port=address.port,
            share=address.share,
            root_path=address.root,
            inbrowser=address.open_browser,
            prevent_thread_lock=True,
            quiet=True,
            max_file_size=limits.upload_bytes,
            footer_links=[],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            mcp_server=False,
            pwa=False,
            theme=gr.themes.Base(primary_hue="sky", font=fonts, font_mono=["ui-monospace", "monospace"]),
            css_paths=[pages.HERE / "smiles.css", SCRIPTS / "app.css"],
            app_kwargs={
                "routes": [*logins.routes, Mount("/smilestream", routes=[*routes, Mount("/scripts", scripts)])],
                "middleware": [Middleware(Gate, limits, logins, address.root, folder, local_only, check_room)],
            },
        )
    except OSError as error:
        raise SmilestreamError(
            f"can't listen on {address.host}, port {address.port or '7860 and up'}: choose another --port"
        ) from error
    try:
        url = f"{url.rstrip('/')}{address.root}/"
        say(f"smilestream is at {url} (Ctrl-C stops it)")
        if address.share and not public_url:
            say("the public link could not be made, so only this address works", error=True)
        elif address.share and not address.auth:
            say(f"Anyone who has {public_url} can use it. --auth adds a login.")
        yield url
    finally:
        page.close(verbose=False)


def wait_for_interrupt(every_s: float, chore: Callable[[], None]) -> None:
    idle = threading.Event()
    try:
        while not idle.wait(every_s):
            chore()
    except KeyboardInterrupt:
        return
