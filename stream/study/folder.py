"""A folder of results. One run writes to it at a time, and a result appears in it only when it is whole."""

import hashlib
import itertools
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from smilestream.output.recorder import FILES
from smilestream.output.summary import INCOMPLETE, NAME, Summary, find_summary, write_summary
from smilestream.system.files import sha256
from smilestream.usage.errors import SmilestreamError

_WORK = ".smilestream-work-"
_WAITING = ".smilestream-new"
_RESERVED = {"smiles.csv", "videos.csv"}


@contextmanager
def workspace(output: Path) -> Iterator[Path]:
    """Locks `output`, and yields a scratch folder inside it that is gone afterwards."""
    if output.exists() and not output.is_dir():
        raise SmilestreamError(f"{output} is a file: the output must be a folder")
    output.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(output / ".smilestream.lock").acquire(blocking=False)
    except Timeout as error:
        raise SmilestreamError(f"another run is writing to {output}: wait for it, or choose another folder") from error
    with lock:
        for leftover in output.glob(f"{_WORK}*"):  # of a run that was killed
            shutil.rmtree(leftover, ignore_errors=True)
        for waiting in [*output.glob(_WAITING), *output.glob(f"*/{_WAITING}")]:
            _move_in(waiting)
        work = output.absolute() / f"{_WORK}{uuid.uuid4().hex}"
        work.mkdir()
        try:
            yield work
        finally:
            shutil.rmtree(work, ignore_errors=True)


def publish(staging: Path, target: Path) -> None:
    """Moves a finished result into place. Files that the user has put in `target` stay."""
    if target.exists():
        _move_in(staging.rename(target / _WAITING))
    else:
        staging.rename(target)


def _move_in(waiting: Path) -> None:
    """Replaces a result by the whole one that waits inside it. If this is killed, the next run calls it again."""
    target = waiting.parent
    if summary := find_summary(waiting):
        earlier = old.files if (old := find_summary(target)) else []
        write_summary(target, replace(summary, status=INCOMPLETE, files=sorted({*earlier, *summary.files})))
        for name in FILES:
            if (waiting / name).exists():
                (waiting / name).replace(target / name)
            elif name in earlier and name not in summary.files:
                (target / name).unlink(missing_ok=True)
        (waiting / NAME).replace(target / NAME)
    shutil.rmtree(waiting)


def same_content(path: Path, summary: Summary) -> bool:
    """Whether a result was made from this file as it is now. Only a file that has been touched or moved is read."""
    source, status = summary.input, path.stat()
    if source.bytes != status.st_size:
        return False
    return (source.path, source.modified_ns) == (str(path), status.st_mtime_ns) or source.sha256 == sha256(path)


class Names:
    """Gives each input its folder: its stem or, if another input or the user's own files have that, stem and a code."""

    def __init__(self, output: Path) -> None:
        self._output = output
        self._existing = {path.name.casefold(): path for path in output.iterdir()} if output.is_dir() else {}
        self._taken = set(_RESERVED)
        summaries = ((path, find_summary(path)) for path in self._existing.values())
        self._owned = {summary.input.path: path for path, summary in summaries if summary}

    def for_file(self, path: Path) -> Path:
        target = self._owned.get(str(path)) or self.unused(path.stem, path)
        self._taken.add(target.name.casefold())
        return target

    def unused(self, stem: str, path: Path | None = None) -> Path:
        """Names are compared without letter case, as some file systems do."""
        stem = stem.encode(errors="replace")[:200].decode(errors="ignore").strip(". ") or "video"
        codes = (hashlib.sha256(f"{path}{n}".encode(errors="replace")).hexdigest()[:6] for n in itertools.count())
        for name in itertools.chain([stem], (f"{stem}-{code}" for code in codes)):
            existing = self._existing.get(name.casefold())
            if name.casefold() not in self._taken and (existing is None or _may_use(existing, path)):
                return existing or self._output / name
        raise AssertionError("the codes never run out")


def _may_use(folder: Path, path: Path | None) -> bool:
    """Whether a folder holds nothing that a result would replace, or the result of this file before it was moved."""
    if summary := find_summary(folder):
        was_at = summary.input.path
        return bool(path and was_at and not Path(was_at).exists() and same_content(path, summary))
    return folder.is_dir() and not any((folder / name).exists() for name in (*FILES, NAME))
