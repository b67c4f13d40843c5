"""A folder of results. One run writes to it at a time, and a result appears in it only when it is whole."""

import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from smilestream.output.recorder import FILES
from smilestream.output.summary import INCOMPLETE, NAME, find_summary, write_summary
from smilestream.output.tables import COLUMNS
from smilestream.study.edits import Note, keep_if_edited
from smilestream.usage.errors import SmilestreamError

_WORK = ".smilestream-work-"
_WAITING = ".smilestream-new"
_PATIENCE_S = 1.0  # live takes the lock for a moment, to renew the tables


@contextmanager
def workspace(output: Path, note: Note) -> Iterator[Path]:
    """Locks `output`, and yields a scratch folder inside it that is gone afterwards."""
    if output.exists() and not output.is_dir():
        raise SmilestreamError(f"{output} is a file: the output must be a folder")
    output.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(output / ".smilestream.lock").acquire(timeout=_PATIENCE_S)
    except Timeout as error:
        raise SmilestreamError(f"another run is writing to {output}: wait for it, or choose another folder") from error
    with lock:
        for leftover in output.glob(f"{_WORK}*"):  # of a run that was killed
            shutil.rmtree(leftover, ignore_errors=True)
        for waiting in [*output.glob(_WAITING), *output.glob(f"*/{_WAITING}")]:
            _move_in(waiting, note)
        work = output.absolute() / f"{_WORK}{uuid.uuid4().hex}"
        work.mkdir()
        try:
            yield work
        finally:
            shutil.rmtree(work, ignore_errors=True)


def publish(staging: Path, target: Path, aside: Mapping[Path, Path], note: Note) -> None:
    """Moves a finished result into place, and those in `aside` out of its way. The user's files and edits stay."""
    new = find_summary(staging)
    for folder, elsewhere in aside.items():
        if folder.exists() and new and (old := find_summary(folder)):
            if replaced := old.input.sha256 != new.input.sha256:
                write_summary(folder, replace(old, replaced=True))
            folder.rename(elsewhere)
            what = "what that file held before, which is no longer counted," if replaced else "a part"
            note(f"{new.input.name}: the result of {what} is now in {elsewhere}")
    if target.exists():
        _move_in(staging.rename(target / _WAITING), note)
    else:
        staging.rename(target)


def _move_in(waiting: Path, note: Note) -> None:
    """Replaces a result by the whole one that waits inside it. If this is killed, the next run calls it again."""
    target = waiting.parent
    if summary := find_summary(waiting):
        earlier, written = (old.files, old.checksums) if (old := find_summary(target)) else ([], {})
        for name in COLUMNS:
            keep_if_edited(target / name, [written.get(name), summary.checksums.get(name)], note)
        files = sorted({*earlier, *summary.files})
        write_summary(target, replace(summary, status=INCOMPLETE, files=files, checksums=written))
        for name in FILES:
            if (waiting / name).exists():
                (waiting / name).replace(target / name)
            elif name in earlier and name not in summary.files:
                (target / name).unlink(missing_ok=True)
        (waiting / NAME).replace(target / NAME)
    shutil.rmtree(waiting)
