"""The two tables of a whole study. They cover every result in the folder, whichever run made it."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from smilestream.output.summary import INCOMPLETE, find_summary
from smilestream.output.tables import COLUMNS, SMILES, cell, read_rows
from smilestream.system.files import atomic
from smilestream.usage.errors import SmilestreamError

_FROM_SUMMARY = ["status", "frames", "frames_with_face", "duration_s", "faces", "people", "smiles", "p_spontaneous"]
VIDEOS = "videos.csv"
_COLUMNS = {VIDEOS: ["video", "path", *_FROM_SUMMARY, "message"], SMILES: ["video", *COLUMNS[SMILES]]}
_STARTS = {  # in every released format
    VIDEOS: (b"video,path,status,frames",),
    SMILES: (b"video,face,person,onset_s,apex_s", b"video,face,onset_s,apex_s"),
}
_FAILED = "failed"


def check_replaceable(output: Path) -> None:
    """Refuses a folder in which a table of the user's own has one of our names."""
    for name, starts in _STARTS.items():
        if (output / name).exists():
            with (output / name).open("rb") as file:
                if not file.read(100).startswith(starts):
                    raise SmilestreamError(
                        f"{output / name} is not a study's table and would be replaced: choose another folder"
                    )


def write_combined(output: Path, failures: Mapping[Path, str] | None = None) -> None:
    """`failures` are those of the run of `analyze` that has just ended. Other commands leave them as they are."""
    if failures is not None:
        failed = [{"path": str(path), "status": _FAILED, "message": cell(why)} for path, why in failures.items()]
    else:
        failed = [row for row in read_rows(output / VIDEOS) if row.get("status") == _FAILED]
    failed_paths = {row["path"] for row in failed}
    videos: list[dict[str, Any]] = []
    smiles: list[dict[str, Any]] = []
    for folder in sorted(output.iterdir()):
        summary = find_summary(folder)
        if not summary or summary.input.path in failed_paths:
            continue
        row = {"video": folder.name, "path": summary.input.path, "message": " ".join(summary.warnings)}
        row |= {key: getattr(summary, key) for key in _FROM_SUMMARY}
        if summary.status == INCOMPLETE or not (folder / SMILES).is_file():
            row["status"] = INCOMPLETE
        else:
            smiles += [{"video": cell(folder.name), **smile} for smile in read_rows(folder / SMILES)]
        videos.append({key: cell(value) for key, value in row.items()})
    _write(output / VIDEOS, videos + failed)
    _write(output / SMILES, smiles)


def _write(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    columns = dict.fromkeys([*_COLUMNS[path.name], *(column for row in rows for column in row)])
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
