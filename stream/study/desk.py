"""A job's scratch folder, which also carries its progress and its cancellation between processes and machines."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from smilestream.usage.errors import SmilestreamError

TICK_S = 0.2
_WANTED = "wanted"


@dataclass(frozen=True)
class Desk:
    folder: Path

    def open(self) -> None:
        self.folder.mkdir()
        (self.folder / _WANTED).touch()

    def check_visible(self) -> None:
        if not self.folder.is_dir():
            raise SmilestreamError("the worker can't see the output folder: a cluster needs a shared file system")

    def reporter(self) -> Callable[[float], None]:
        """For the worker: call it with the seconds done. It raises once the desk has been cleared."""
        due = 0.0

        def report(done_s: float) -> None:
            nonlocal due
            if time.monotonic() > due:
                if not (self.folder / _WANTED).exists():
                    raise SmilestreamError("it was cancelled")
                (self.folder / "progress").write_text(f"{done_s:.2f}")
                due = time.monotonic() + TICK_S

        return report

    @contextmanager
    def working(self) -> Iterator[None]:
        """For the worker: leaves nothing behind if it has been cancelled."""
        try:
            yield
        finally:
            if not (self.folder / _WANTED).exists():
                self.clear()

    def done_s(self) -> float:
        try:
            return float((self.folder / "progress").read_text())
        except OSError, ValueError:  # not started, or caught in the middle of a write
            return 0.0

    def clear(self) -> None:
        """On Windows a worker's open files stay, and with them the folder, until it has stopped and cleared it too."""
        for _ in range(2):  # the worker may add a file during the first pass
            shutil.rmtree(self.folder, ignore_errors=True)
