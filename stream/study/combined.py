"""The two tables of a study: every result in the folder, whichever run made it, and each smile once."""

import csv
import io
import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from smilestream.output.stored import found_smiles
from smilestream.output.summary import INCOMPLETE, WHOLE, Summary, find_summaries, find_summary
from smilestream.output.tables import COLUMNS, SMILES, cell
from smilestream.study.edits import Note, keep_if_edited
from smilestream.system.files import atomic, sha256
from smilestream.usage.errors import SmilestreamError

VIDEOS = "videos.csv"
STUDY_REPORT, REVIEWS, EXPORTS = "report.html", "reviews", "exports"
FAILED, DUPLICATE, REPLACED = "failed", "duplicate", "replaced"
_STATE = ".smilestream.json"  # the tables' checksums, and the inputs of the latest run that have no result of their own
_COUNTS = ["frames", "frames_with_face", "duration_s", "faces", "people", "smiles", "p_spontaneous"]
_COLUMNS = {
    VIDEOS: ["video", "path", "status", *_COUNTS, "start_s", "end_s", "made_with", "message"],
    SMILES: ["video", *COLUMNS[SMILES], "made_with"],
}
_SEAM_S = 0.2  # between the two halves of a smile that the border of two parts cuts

Row = dict[str, Any]


def check_replaceable(output: Path) -> None:
    """Refuses a folder that is no study, and in which a table of the user's own has one of our names."""
    tables = [output / name for name in _COLUMNS if (output / name).exists()]
    if tables and not (output / _STATE).exists() and not any(map(find_summary, output.iterdir())):
        raise SmilestreamError(f"{tables[0]} is not a study's table and would be replaced: choose another folder")


def write_combined(output: Path, note: Note, others: list[Row] | None = None) -> None:
    """`others` are the failed and duplicate inputs of the `analyze` that has just ended. Other commands leave them."""
    others = _state(output).get("others", []) if others is None else others
    summaries = find_summaries(output)
    videos, smiles = count_once(summaries, note)
    tables = {
        VIDEOS: [{key: cell(value) for key, value in row.items()} for row in (*videos.values(), *others)],
        SMILES: [
            {"video": cell(folder.name), **smile, "made_with": videos[folder]["made_with"]}
            for folder in summaries
            for smile in smiles.get(folder, [])
        ],
    }
    texts = {name: io.StringIO() for name in tables}
    for name, rows in tables.items():
        columns = dict.fromkeys([*_COLUMNS[name], *(column for row in rows for column in row)])
        writer = csv.DictWriter(texts[name], columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    write_own(output, {name: text.getvalue() for name, text in texts.items()}, note, others=others)


def write_own(output: Path, texts: Mapping[str, str], note: Note, **remembered: Any) -> None:
    """Writes files of the study as a whole. One that is not as it was last written is kept."""
    state = _state(output) | remembered
    for name, text in texts.items():
        with atomic(output / name) as temporary:
            temporary.write_text(text, encoding="utf-8", errors="replace", newline="")
            keep_if_edited(output / name, [state.get(name), checksum := sha256(temporary)], note)
        state[name] = checksum
    with atomic(output / _STATE) as temporary:
        temporary.write_text(json.dumps(state), encoding="utf-8")


def _state(output: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((output / _STATE).read_bytes()))
    except OSError, ValueError, TypeError:
        return {}


def count_once(summaries: Mapping[Path, Summary], note: Note) -> tuple[dict[Path, Row], dict[Path, list[Row]]]:
    """Each result's row, and the smiles of those that count. Of one recording, the longest result comes first."""
    videos = {folder: _row(folder, summary) for folder, summary in summaries.items()}
    smiles: dict[Path, list[Row]] = {}
    earlier: dict[object, list[Path]] = defaultdict(list)
    for folder, summary in sorted(summaries.items(), key=lambda item: (item[1].part != WHOLE, -item[1].duration_s)):
        row, longer = videos[folder], earlier[summary.input.sha256 or folder]
        spans = [span_of(summaries[other]) for other in longer]
        (start_s, end_s), found = span_of(summary), found_smiles(folder)
        covering = [other.name for other, (a, b) in zip(longer, spans, strict=True) if a <= start_s and end_s <= b]
        uncounted = dict.fromkeys(_COUNTS)
        if summary.replaced:
            row |= uncounted | {"status": REPLACED, "message": "Its file holds another recording now."}
        elif covering:
            row |= uncounted | {"status": DUPLICATE, "message": f"Counted in {covering[0]}."}
        elif summary.status == INCOMPLETE or found is None:
            row |= {"status": INCOMPLETE, "smiles": None, "message": f"Its {SMILES} can't be read: analyze it again."}
        else:
            cut = [
                smile for other in longer for smile in smiles[other] if "TRUE" in (smile["cut_start"], smile["cut_end"])
            ]
            smiles[folder] = [smile for smile in found if not _is_counted(smile, spans, cut)]
            row["smiles"] = len(smiles[folder])
            if any(a < end_s and start_s < b for a, b in spans):
                row["message"] += " It overlaps a longer part, in which the smiles of both are counted."
            longer.append(folder)
    _mark_mixtures({folder: summaries[folder] for folder in smiles if videos[folder]["frames"]}, videos, note)
    return videos, smiles


def _row(folder: Path, summary: Summary) -> Row:
    row = {"video": folder.name, "path": summary.input.path, "message": " ".join(summary.warnings)}
    row |= dict(zip(("start_s", "end_s"), summary.part, strict=True))  # type: ignore[arg-type]
    return row | {key: getattr(summary, key) for key in ("status", *_COUNTS, "made_with")}


def span_of(summary: Summary) -> tuple[float, float]:
    return summary.part[0], summary.part[1] or math.inf


def _is_counted(smile: Row, spans: list[tuple[float, float]], cut: list[Row]) -> bool:
    onset_s, offset_s = float(smile["onset_s"]), float(smile["offset_s"])
    return any(a <= onset_s < b for a, b in spans) or any(
        float(other["onset_s"]) - _SEAM_S <= offset_s and onset_s <= float(other["offset_s"]) + _SEAM_S for other in cut
    )


def _mark_mixtures(counted: Mapping[Path, Summary], videos: Mapping[Path, Row], note: Note) -> None:
    ways = Counter(summary.made_with for summary in counted.values())
    if len(ways) < 2:
        return
    usual = next(summary.method for summary in counted.values() if summary.made_with == ways.most_common(1)[0][0])
    differences = {folder: [key for key in usual if s.method.get(key) != usual[key]] for folder, s in counted.items()}
    odd = {folder: keys for folder, keys in differences.items() if keys}
    for folder, keys in odd.items():
        videos[folder]["message"] += f" Made with another {', '.join(keys)} than most of this study."
    what = ", ".join(dict.fromkeys(key for keys in odd.values() for key in keys))
    note(
        f"This study pools results that differ in {what}: {len(odd)} of {len(counted)}, by made_with in {VIDEOS}. "
        "To bring them in line, run analyze on all the recordings with one set of options, or rescore."
    )
