"""`summary.json`, which also marks a folder as a result."""

import json
from pathlib import Path
from typing import Any

from smilestream.system.files import atomic
from smilestream.usage.errors import SmilestreamError

FORMAT = 1
NAME = "summary.json"
Summary = dict[str, Any]


def write_summary(folder: Path, summary: Summary) -> None:
    with atomic(folder / NAME) as temporary:
        temporary.write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def find_summary(folder: Path) -> Summary | None:
    """The folder's summary, or None if the folder is not a result of ours."""
    try:
        summary = json.loads((folder / NAME).read_bytes())
        ours = "smilestream" in summary["versions"] and isinstance(summary["format"], int)
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    if ours and summary["format"] > FORMAT:
        raise SmilestreamError(
            f"{folder} has format {summary['format']}, newer than this release reads: upgrade smilestream"
        )
    return summary if ours else None
