"""Keeps a table of ours that a user has changed, where a run would replace it."""

import itertools
from collections.abc import Callable
from pathlib import Path

from smilestream.system.files import sha256

Note = Callable[[str], None]  # tells the user something that is no one input's outcome


def keep_if_edited(table: Path, checksums: list[str | None], note: Note) -> None:
    """`checksums` are those of what may be overwritten. Format 1 stored none, so its tables are kept unless equal."""
    if not table.is_file() or sha256(table) in checksums:
        return
    names = (table.with_stem(f"{table.stem}.kept-{number}") for number in itertools.count(1))
    kept = table.rename(next(name for name in names if not name.exists()))
    note(f"{table} {'has' if all(checksums) else 'may have'} been edited, so it is kept as {kept.name}")
