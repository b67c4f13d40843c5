"""The overlay, described once as lines, boxes and text. OpenCV paints it for files, a canvas for the page."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from smilestream.face import topology
from smilestream.face.align import canonical_head
from smilestream.smile.results import POSED, SPONTANEOUS, UNCERTAIN, Faces, Verdict

LAYERS = ("mesh", "features", "labels", "emotions")
# From Okabe and Ito's palette, which colour-blind people can tell apart. A word always goes with the colour.
COLOURS = {SPONTANEOUS: "#56b4e9", POSED: "#e69f00", UNCERTAIN: "#c4c9d1"}
_WHITE, _MUTED, _INK, _STRENGTH, _EMOTION = "#ffffff", "#c4c9d1", "#11151c", "#f0e442", "#cc79a7"
_CARD_WIDTH = 12.5  # in ems
_OUTLINES = [
    np.array([[*ring, ring[0]] for ring in rings])
    for rings in ((topology.OUTER_LIPS, topology.INNER_LIPS), (topology.LEFT_EYE, topology.RIGHT_EYE))
]


@dataclass(frozen=True)
class Lines:
    paths: np.ndarray  # (paths, points, 2)
    colour: str
    width: float
    opacity: float


@dataclass(frozen=True)
class Box:
    xywh: tuple[float, float, float, float]
    colour: str
    opacity: float = 1.0


@dataclass(frozen=True)
class Text:
    text: str
    xy: tuple[float, float]  # of the baseline's left end, or its right end
    size: int
    colour: str = _WHITE
    from_right: bool = False


@dataclass
class Scene:
    """Painted in this order."""

    lines: list[Lines] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)


def headline(verdict: Verdict) -> tuple[str, str]:
    """A verdict in words, and the line below them."""
    if verdict.label is None or verdict.p_spontaneous is None:
        return ("No verdict", verdict.withheld) if verdict.withheld else ("No smile", "")
    return verdict.label.capitalize(), f"{min(max(verdict.p_spontaneous, 0.01), 0.99):.0%} likely spontaneous"


def face_headline(faces: Faces, i: int) -> tuple[str, str]:
    return ("Still picture", "it never moves") if faces.still[i] else headline(faces.verdicts[i])


class Overlay:
    """Lays out one video's scenes. It remembers where the cards were, so that they don't shake with the face."""

    def __init__(self, size_wh: tuple[int, int], scale: float = 1.0, mirrored: bool = False) -> None:
        """`size_wh` is the picture's size: `scale` times the analysed frame's."""
        self._size_wh, self._scale, self._mirrored = size_wh, scale, mirrored
        self._em = max(11, round(min(size_wh) / 32))
        self._places: dict[int, tuple[float, float]] = {}

    def scene(self, faces: Faces, layers: Collection[str] = LAYERS) -> Scene:
        scene = Scene()
        points = faces.points[:, :, :2] * self._scale
        if self._mirrored:
            points[:, :, 0] = self._size_wh[0] - 1 - points[:, :, 0]
        self._places = {face: place for face, place in self._places.items() if face in faces.ids}
        carded = "labels" in layers or "emotions" in layers
        taken = np.hstack([points.min(axis=1), points.max(axis=1)]).tolist() if carded else []
        for i, xy in enumerate(points):
            stroke = max(1.0, float(faces.measure("iod_px")[i]) * self._scale / 70)
            if "mesh" in layers:
                scene.lines.append(Lines(xy[canonical_head().edges], _WHITE, max(1.0, stroke / 2), 0.28))
            if "features" in layers:
                lips = COLOURS.get(faces.verdicts[i].label or "", _WHITE)
                if not faces.hidden[i]:
                    scene.lines.append(Lines(xy[_OUTLINES[0]], lips, stroke, 0.9))
                scene.lines.append(Lines(xy[_OUTLINES[1]], _WHITE, stroke, 0.75))
            if carded:
                self._card(scene, faces, i, taken, "emotions" in layers)
        return scene

    def caption(self, scene: Scene, text: str) -> None:
        size = max(9, min(round(0.7 * self._em), int(1.75 * self._size_wh[0] / len(text))))
        width, height = self._size_wh
        scene.boxes.append(Box((0, height - 1.7 * size, width, 1.7 * size), _INK, 0.6))
        scene.texts.append(Text(text, (0.6 * size, height - 0.5 * size), size, _WHITE))

    def _card(self, scene: Scene, faces: Faces, i: int, taken: list[list[float]], with_emotions: bool) -> None:
        """`taken` holds the rectangles (xyxy) of all faces, then of the cards so far."""
        crowd = len(faces) > 1
        em = max(11, min(self._em, round((taken[i][2] - taken[i][0]) / 12))) if crowd else self._em
        small, emotions = round(0.85 * em), faces.emotions[i]
        # One face shows the emotions in a fixed order; a crowd has room only for each face's first.
        shown = [int(emotions.argmax())] if crowd else sorted(np.argsort(-emotions)[:8].tolist())
        shown = shown if with_emotions and not faces.hidden[i] else []
        height = em * (5.5 + (1.6 + 1.15 * len(shown) if shown else 0))
        left, top = self._place(faces.ids[i], taken[i], taken, _CARD_WIDTH * em, height, crowd)
        if crowd:  # a line from the card's nearest point to the face's says whose it is
            centre = np.reshape(taken[i], (2, 2)).mean(axis=0)
            on_card = np.clip(centre, (left, top), (left + _CARD_WIDTH * em, top + height))
            scene.lines.append(
                Lines(np.array([[on_card, np.clip(on_card, taken[i][:2], taken[i][2:])]]), _INK, em / 4, 0.78)
            )
        taken.append([left, top, left + _CARD_WIDTH * em, top + height])
        x, right = left + 0.7 * em, left + (_CARD_WIDTH - 0.7) * em

        def bar(label: str, share: float, y: float, colour: str) -> None:
            start = x + 5.4 * em
            scene.texts.append(Text(label if len(label) <= 11 else label[:10] + "…", (x, y), small))
            scene.boxes.append(Box((start, y - 0.55 * em, right - start, 0.5 * em), _WHITE, 0.2))
            scene.boxes.append(Box((start, y - 0.55 * em, (right - start) * share, 0.5 * em), colour))

        verdict = faces.verdicts[i]
        title, detail = face_headline(faces, i)
        scene.boxes.append(Box((left, top, _CARD_WIDTH * em, height), _INK, 0.78))
        scene.texts.append(Text(title, (x, top + 1.7 * em), round(1.15 * em), COLOURS.get(verdict.label or "", _WHITE)))
        scene.texts.append(Text(f"#{faces.people[i]}", (right, top + 1.7 * em), small, _MUTED, from_right=True))
        scene.texts.append(Text(detail, (x, top + 3.05 * em), small))
        if not faces.hidden[i]:
            bar("smile", float(faces.smile[i]), top + 4.65 * em, _STRENGTH)
        if shown:
            scene.texts.append(Text("mouth perceived as", (x, top + 6.25 * em), small, _MUTED))
        for row, emotion in enumerate(shown):
            bar(faces.emotion_names[emotion], float(emotions[emotion]), top + (7.45 + 1.15 * row) * em, _EMOTION)

    def _place(
        self, face: int, xyxy: list[float], taken: list[list[float]], width: float, height: float, crowd: bool
    ) -> tuple[float, float]:
        """The spot that hides least: a corner for a lone face, or beside its own face in a crowd."""
        (left, top, right, bottom), gap = xyxy, self._em
        room_x, room_y = self._size_wh[0] - width - gap / 2, self._size_wh[1] - height - 1.5 * gap

        def inside(x: float, y: float) -> tuple[float, float]:
            return round(max(min(x, room_x), gap / 2)), round(max(min(y, room_y), gap / 2))

        def covers(place: tuple[float, float]) -> float:
            x, y = place
            return sum(
                max(0, min(x + width, x1) - max(x, x0)) * max(0, min(y + height, y1) - max(y, y0))
                for x0, y0, x1, y1 in taken
            )

        if crowd:
            spots = [inside((left + right - width) / 2, y) for y in (bottom + gap / 2, top - height - gap / 2)]
            spots += [inside(x, y) for x in (right + gap, left - width - gap) for y in (top, bottom - height)]
        else:
            spots = [inside(0, 0), inside(room_x, 0), inside(0, room_y), inside(room_x, room_y)]
        best, old = min(spots, key=covers), self._places.get(face)
        near_a_spot = old and min(abs(old[0] - x) + abs(old[1] - y) for x, y in spots) < 2 * gap
        if old and near_a_spot and old == inside(*old) and covers(old) <= covers(best) + gap * width / 2:
            return old
        self._places[face] = best
        return best
