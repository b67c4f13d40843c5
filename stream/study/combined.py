"""The two tables of a whole study. They cover every result in the folder, whichever run made it."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from smilestream.output.summary import find_summary
from smilestream.output.tables import SMILE_COLUMNS, cell
from smilestream.study.folder import INCOMPLETE
from smilestream.system.files import atomic
from smilestream.usage.errors import SmilestreamError

_FROM_SUMMARY = ["status", "frames", "frames_with_face", "duration_s", "faces", "smiles", "p_spontaneous"]
_COLUMNS = {"videos.csv": ["video", "path", *_FROM_SUMMARY, "message"], "smiles.csv": ["video", *SMILE_COLUMNS]}


def check_replaceable(output: Path) -> None:
    """Refuses a folder in which a table of the user's own has one of our names."""
    for name, columns in _COLUMNS.items():
        if (output / name).exists():
            with (output / name).open("rb") as file:
                if not file.read(100).startswith(",".join(columns[:4]).encode()):
                    raise SmilestreamError(
                        f"{output / name} is not a study's table and would be replaced: choose another folder"
                    )


def write_combined(output: Path, failures: Mapping[Path, str]) -> None:
    videos: list[dict[str, Any]] = []
    smiles: list[dict[str, Any]] = []
    failed = {str(path) for path in failures}
    for folder in sorted(output.iterdir()):
        summary = find_summary(folder)
        if not summary or summary["input"].get("path") in failed:
            continue
        row = {
            "video": folder.name,
            "path": summary["input"].get("path"),
            **{key: summary[key] for key in _FROM_SUMMARY},
        }
        row["message"] = " ".join(summary["warnings"])
        if summary["status"] == INCOMPLETE or not (folder / "smiles.csv").is_file():
            row["status"] = INCOMPLETE
        else:
            with (folder / "smiles.csv").open(encoding="utf-8", newline="") as file:
                smiles += [{"video": cell(folder.name), **smile} for smile in csv.DictReader(file)]
        videos.append(row)
    videos += [{"path": str(path), "status": "failed", "message": message} for path, message in failures.items()]
    _write(output / "videos.csv", [{key: cell(value) for key, value in row.items()} for row in videos])
    _write(output / "smiles.csv", smiles)


def _write(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    columns = dict.fromkeys([*_COLUMNS[path.name], *(column for row in rows for column in row)])
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
