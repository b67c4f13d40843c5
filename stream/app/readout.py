"""What the page shows of live results, as JSON."""

from pathlib import Path
from typing import Any

import numpy as np

from smilestream.output.overlay import Scene, face_headline, settled_label
from smilestream.output.pages import render
from smilestream.output.report import Card
from smilestream.pipeline.analyzer import Analyzer
from smilestream.smile.reasons import Conditions, advice
from smilestream.smile.results import FrameResult

TEMPLATES = Path(__file__).parent
RATE_FRAMES = 30
_ROOM_TO_LEAN = 1.2  # a face is told to come closer before it is too small


def _nearest(result: FrameResult) -> int:
    """The largest face, but a person before any photograph."""
    return int(np.lexsort([result.faces.measure("iod_px"), ~result.faces.still])[-1])


def _known(values: np.ndarray, places: int) -> Any:
    """For JSON, which has no NaN."""
    return None if np.isnan(values).any() else values.astype(float).round(places).tolist()


def sample(result: FrameResult) -> tuple[float, float | None, str | None, bool, bool]:
    """For the timeline: time, the nearest face's strength and final verdict, if it joins the last, and if it smiles."""
    faces = result.faces
    if not len(faces):
        return result.time_s, None, None, False, False
    face = _nearest(result)
    verdict = faces.verdicts[face]
    label = (verdict.label or "none") if verdict.final else None
    return result.time_s, _known(faces.smile[face], 3), label, faces.joined[face], verdict.smiling


def readout(result: FrameResult, rate_hz: float | None, analyzer: Analyzer) -> dict[str, Any]:
    """The nearest face, and what to do if it can't get a verdict."""
    faces = result.faces
    if not len(faces):
        return {"face": None, "advice": "No face in view. Face the camera, with some light on you."}
    face = _nearest(result)
    iod_px, yaw, pitch, jitter = (faces.measure(name)[face] for name in ("iod_px", "yaw_deg", "pitch_deg", "jitter"))
    conditions = Conditions(
        iod_px / _ROOM_TO_LEAN, yaw, pitch, jitter, analyzer.contract, rate_hz or np.inf, hidden=faces.hidden[face]
    )
    title, detail = face_headline(faces, face)
    shown = {
        "smile": _known(faces.smile[face], 3),
        "person": faces.people[face],
        "title": title,
        "detail": detail,
        "verdict": settled_label(faces.verdicts[face]),
        "speaking": bool(faces.measure("speaking")[face] == 1),
        "p_spontaneous": faces.verdicts[face].p_spontaneous,
        "emotions": (profile := _known(faces.emotions[face], 3))
        and list(zip(faces.emotion_names, profile, strict=True)),
        "mouth": _known(faces.mouths[face], 4),
    }
    if analyzer.left_out and len(faces) == analyzer.settings.max_faces:
        return {"face": shown, "advice": f"Only {len(faces)} faces are followed at once. Any others are left out."}
    return {"face": shown, "advice": advice(conditions, faces.verdicts[face].withheld)}


def frame_rate(times: list[float]) -> float | None:
    """Of the last `RATE_FRAMES` frames, once there are enough to tell."""
    times = times[-RATE_FRAMES:]
    return (len(times) - 1) / (times[-1] - times[0]) if len(times) > 4 and times[-1] > times[0] else None


def card_html(card: Card, seek: bool = False) -> str:
    return render(TEMPLATES / "card.html", item=card, seek=seek)


def scene_json(scene: Scene) -> dict[str, Any]:
    """Coordinates of lines are in tenths of a pixel: whole numbers are shorter, and quicker to write."""
    lines = [
        {"paths": np.rint(10 * item.paths).astype(int).reshape(len(item.paths), -1).tolist()}
        | {"colour": item.colour, "width": item.width, "opacity": item.opacity}
        for item in scene.lines
    ]
    return {"lines": lines, "boxes": [vars(box) for box in scene.boxes], "texts": [vars(text) for text in scene.texts]}
