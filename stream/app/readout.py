"""What the page shows of live results, as JSON."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from smilestream.output.overlay import Scene, headline
from smilestream.output.pages import render
from smilestream.output.report import Card
from smilestream.smile.results import FrameResult, Smile
from smilestream.smile.spontaneity import MAX_TURN_DEG, MIN_IOD_PX, NO_RISE

TEMPLATES = Path(__file__).parent
RATE_FRAMES = 30


def _nearest(result: FrameResult) -> int:
    return int(result.faces.measure("iod_px").argmax())


def sample(result: FrameResult) -> tuple[float, float | None, str | None]:
    """A point of the rolling timeline: time, and the nearest face's smile strength and verdict."""
    if not len(result.faces):
        return result.time_s, None, None
    face = _nearest(result)
    return result.time_s, round(float(result.faces.smile[face]), 3), result.faces.verdicts[face].label


def readout(result: FrameResult, rate_hz: float | None, min_rate_hz: float) -> dict[str, Any]:
    """The nearest face, and what to do if it can't get a verdict."""
    faces = result.faces
    if not len(faces):
        return {"face": None, "advice": "No face in view. Face the camera, with some light on you."}
    face, advice = _nearest(result), ""
    if faces.measure("iod_px")[face] < 1.2 * MIN_IOD_PX:
        advice = "You are too far away. Come closer to the camera."
    elif max(abs(faces.measure(angle)[face]) for angle in ("yaw_deg", "pitch_deg")) > MAX_TURN_DEG:
        advice = "Turn your face towards the camera."
    elif rate_hz is not None and rate_hz < 0.9 * min_rate_hz:
        advice = f"Only {rate_hz:.0f} frames a second arrive, and a verdict needs {min_rate_hz:.0f}. "
        advice += "More light or a faster link helps."
    elif faces.verdicts[face].withheld == NO_RISE:
        advice = "Relax, then smile again: the verdict rests on how a smile begins."
    title, detail = headline(faces.verdicts[face])
    shown = {
        "smile": round(float(faces.smile[face]), 3),
        "title": title,
        "detail": detail,
        "verdict": faces.verdicts[face].label,
        "p_spontaneous": faces.verdicts[face].p_spontaneous,
        "emotions": list(zip(faces.emotion_names, faces.emotions[face].astype(float).round(3).tolist(), strict=True)),
        "mouth": faces.mouths[face].astype(float).round(4).tolist(),
    }
    return {"face": shown, "advice": advice}


def frame_rate(times: list[float]) -> float | None:
    """Of the last `RATE_FRAMES` frames, once there are enough to tell."""
    times = times[-RATE_FRAMES:]
    return (len(times) - 1) / (times[-1] - times[0]) if len(times) > 4 and times[-1] > times[0] else None


def cards(smiles: Iterable[Smile]) -> list[str]:
    return [render(TEMPLATES / "card.html", item=Card.of(smile)) for smile in smiles]


def scene_json(scene: Scene) -> dict[str, Any]:
    """Coordinates of lines are in tenths of a pixel: whole numbers are shorter, and quicker to write."""
    lines = [
        {"paths": np.rint(10 * item.paths).astype(int).reshape(len(item.paths), -1).tolist()}
        | {"colour": item.colour, "width": item.width, "opacity": item.opacity}
        for item in scene.lines
    ]
    return {"lines": lines, "boxes": [vars(box) for box in scene.boxes], "texts": [vars(text) for text in scene.texts]}
