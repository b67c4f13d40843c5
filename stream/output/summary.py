"""`summary.json`, which also marks a folder as a result. docs/outputs.md defines its keys."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import av
import onnxruntime

import smilestream
from smilestream.system.files import atomic
from smilestream.usage.errors import SmilestreamError
from smilestream.video.reader import VideoInfo

FORMAT = 2
NAME = "summary.json"
COMPLETE, DAMAGED, INCOMPLETE, UNFINISHED = "complete", "damaged", "incomplete", "unfinished"
Part = tuple[float, float | None]  # of a recording: its start and end
WHOLE: Part = 0.0, None
_DAMAGE = "The video is ", ". The results cover the frames that decode."
_ONLY_IF_KNOWN = {"path", "bytes", "modified_ns", "sha256", "offset_s", "slowdown", "stream"}  # of the input
_ONLY_IF_KNOWN |= {"dropped_frames", "reconnections", "rows", "overlay_verdicts"}


def versions() -> dict[str, str]:
    return {"smilestream": smilestream.__version__, "onnxruntime": onnxruntime.__version__, "av": av.__version__}


@dataclass(frozen=True, kw_only=True)
class Input(VideoInfo):
    """A camera, a stream and an upload have only a name."""

    name: str
    path: str | None = None
    bytes: int | None = None
    modified_ns: int | None = None
    sha256: str | None = None


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The counts and the files are the recorder's to fill in. None is unknown."""

    format: int = FORMAT
    status: str = COMPLETE
    frames: int = 0
    frames_with_face: int = 0
    duration_s: float = 0.0
    faces: int = 0
    people: int | None = None
    smiles: int = 0
    p_spontaneous: float | None = None
    calibrated: bool | None = None
    damage: str | None = None
    faces_left_out: bool
    passers_by: int | None = None
    turned_deg: int | None = None
    overlay_outdated: bool = False
    overlay_verdicts: str | None = None  # the fingerprint of those that an outdated overlay shows
    dropped_frames: int | None = None
    reconnections: int | None = None
    rows: int | None = None  # of an unfinished frames.csv: any more may be torn
    replaced: bool = False
    input: Input
    device: str
    settings: dict[str, Any]
    models: dict[str, str]
    versions: dict[str, str]
    landmarks_version: str  # of the smilestream that saw the pixels, which `rescore` leaves as it is
    files: list[str] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)  # of the tables as they were written

    @property
    def part(self) -> Part:
        return self.settings["start_s"], self.settings["end_s"]

    @property
    def method(self) -> dict[str, Any]:
        """What must be the same for two results to be comparable."""
        settings = {key: self.settings.get(key) for key in ("landmarker", "smile_threshold")}
        return {"version": self.versions["smilestream"], "models": self.models} | settings

    @property
    def made_with(self) -> str:
        code = hashlib.sha256(json.dumps(self.method, sort_keys=True).encode()).hexdigest()[:6]
        return f"{self.versions['smilestream']}-{code}"

    @property
    def warnings(self) -> list[str]:
        due = {
            str(self.damage).join(_DAMAGE): self.damage,
            f"Some faces were left out: there were more than {self.settings['max_faces']} at once (--max-faces).": (
                self.faces_left_out
            ),
            f"Passers-by were left out: {self.passers_by} besides the people asked for (--people).": self.passers_by,
            f"The picture was not upright, and had no tag to say so. It was turned {self.turned_deg}° clockwise.": (
                self.turned_deg
            ),
            f"By its tag, it plays at {1 / (self.input.slowdown or 1):.3g} times real speed. Times are real seconds.": (
                self.input.slowdown not in (None, 1) and not self.settings.get("fps")
            ),
            "The recording is still running, or was killed. Who was there is provisional, and there is no report.": (
                self.status == UNFINISHED
            ),
            "The smile model is not calibrated, so its scores are not probabilities and give no verdict.": (
                self.calibrated is False
            ),
            "overlay.mp4 is outdated: it shows the verdicts from before the result was scored again.": (
                self.overlay_outdated
            ),
        }
        return [warning for warning, applies in due.items() if applies]

    def to_dict(self) -> dict[str, Any]:
        known = asdict(
            self, dict_factory=lambda items: {k: v for k, v in items if v is not None or k not in _ONLY_IF_KNOWN}
        )
        return known | {"warnings": self.warnings}


def write_summary(folder: Path, summary: Summary) -> None:
    with atomic(folder / NAME) as temporary:
        temporary.write_text(json.dumps(summary.to_dict(), indent=2, allow_nan=False) + "\n", encoding="utf-8")


def find_summary(folder: Path) -> Summary | None:
    """The folder's summary, of any released format, or None if the folder is not a result of ours."""
    try:
        stored = json.loads((folder / NAME).read_bytes())
        made_by = stored["versions"]["smilestream"]
        if stored["format"] > FORMAT:
            raise SmilestreamError(
                f"{folder} has format {stored['format']}, newer than this release reads: upgrade smilestream"
            )
        if stored["format"] == 1:
            damage = (
                w.removeprefix(_DAMAGE[0]).removesuffix(_DAMAGE[1]) for w in stored["warnings"] if _DAMAGE[1] in w
            )
            stored = {"damage": next(damage, None), "landmarks_version": made_by} | stored
        stored["input"] = Input(**_known(Input, stored["input"]))
        return Summary(**_known(Summary, stored))
    except OSError, ValueError, KeyError, TypeError, RecursionError:
        return None


def find_summaries(study: Path) -> dict[Path, Summary]:
    return {folder: summary for folder in sorted(study.iterdir()) if (summary := find_summary(folder))}


def _known(kind: type, stored: dict[str, Any]) -> dict[str, Any]:
    return {field.name: stored[field.name] for field in fields(kind) if field.name in stored}
