"""What both command lines share: messages, progress bars and exit statuses."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

import typer

from smilestream.usage.errors import SmilestreamError, explain, needs_extra

if TYPE_CHECKING:
    from rich.progress import Progress

_YOUNG_OBJECTS = 10_000


def create_app(description: str) -> typer.Typer:
    return typer.Typer(
        description=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def say(text: str, error: bool = False) -> None:
    """Prints one line, in which a file's name can't steer the terminal."""
    line = "".join(character if character.isprintable() else "?" for character in text)
    stream = sys.stderr if error else sys.stdout
    try:
        print(f"error: {line}" if error else line, file=stream, flush=True)
    except OSError:  # the terminal or the pipe has gone, and the results matter more
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def stop_signals() -> list[signal.Signals]:
    """Ctrl-C, a scheduler's request to stop, and the closing of the terminal, unless nohup has that ignored."""
    hang_up = [signal.SIGHUP] if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *hang_up]


def _progress_bar() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    return Progress(
        *columns,
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
    )


@contextmanager
def counting(description: str) -> Iterator[Callable[[float, float | None], None]]:
    """A progress bar. Yields the function to call with what is done and the total."""
    with _progress_bar() as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def run(app: typer.Typer, extra: str | None = None) -> None:
    """Exits with 0 when done, 1 on a failure, 2 on wrong usage and 130 when interrupted."""
    # The libraries' objects last as long as the process, and searching them for garbage takes a tenth of a short run.
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)
    for number in stop_signals()[1:]:
        signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Windows redirects in a code page that lacks most letters
    try:
        with needs_extra(extra) if extra else nullcontext():
            app()
    except (SmilestreamError, OSError, MemoryError) as error:
        say(explain(error), error=True)
        sys.exit(1)
