"""Paints overlay scenes onto a picture's planes, touching only the parts that they cover."""

import importlib.util
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from smilestream.output.overlay import Box, Lines, Overlay, Text, overlay_size
from smilestream.smile.results import CAVEAT, Faces
from smilestream.usage.settings import VideoSize
from smilestream.video.frame import Frame
from smilestream.video.planes import Planes, yuv_to_rgb

_SUBPIXEL_BITS = 3
_GREY = 8  # a letter or a faint mark with less chroma is painted in luma alone, which looks the same


class OverlayPainter:
    """Turns the frames of one video into pictures of `size_wh`."""

    def __init__(self, frame_wh: tuple[int, int], size: VideoSize, with_caveat: bool = True) -> None:
        self._with_caveat, self.size_wh = with_caveat, overlay_size(frame_wh, size)
        self._overlay = Overlay(self.size_wh, np.divide(self.size_wh, frame_wh))

    def __call__(self, frame: Frame, faces: Faces) -> Planes:
        planes, scene = frame.planes(self.size_wh), self._overlay.scene(faces)
        if self._with_caveat and len(faces):
            self._overlay.caption(scene, CAVEAT)
        for lines in scene.lines:
            for plane, ink, scale in _layers(planes, lines.colour, lines.opacity > 0.5):
                _paint_lines(plane, lines, ink, scale)
        for box in scene.boxes:
            for plane, ink, scale in _layers(planes, box.colour, box.opacity > 0.5) if box.xywh[2] > 0.5 else []:
                _paint_box(plane, box, ink, scale)
        for text in scene.texts:
            for plane, ink, scale in _layers(planes, text.colour):
                _paint_text(plane, text, ink, scale)
        return planes


def _layers(planes: Planes, colour: str, covers: bool = False) -> list[tuple[np.ndarray, tuple[int, ...], float]]:
    """Each plane that a colour goes into, with its values there and the plane's scale."""
    luma, blue, red = _yuv(colour, planes.colorspace)
    both = [(planes.luma, (luma,), 1.0), (planes.chroma, (blue, red), 0.5)]
    return both if covers or max(abs(blue - 128), abs(red - 128)) > _GREY else both[:1]


@cache
def _yuv(colour: str, colorspace: int) -> list[int]:
    matrix = yuv_to_rgb(colorspace, False)
    return np.linalg.solve(matrix[:, :3], list(bytes.fromhex(colour[1:])) - matrix[:, 3]).round().astype(int).tolist()


def _window(plane: np.ndarray, left: float, top: float, right: float, bottom: float) -> tuple[np.ndarray, int, int]:
    """The part of the plane inside a rectangle, and where it starts."""
    x, y = max(round(left), 0), max(round(top), 0)
    return plane[y : max(round(bottom), 0), x : max(round(right), 0)], x, y


def _paint_lines(plane: np.ndarray, lines: Lines, ink: tuple[int, ...], scale: float) -> None:
    paths, margin = lines.paths * scale, lines.width + 2
    left, top, width, height = cv2.boundingRect(paths.reshape(-1, 2).astype(np.float32))
    part, x, y = _window(plane, left - margin, top - margin, left + width + margin, top + height + margin)
    if part.size:
        drawn, thickness = part.copy(), max(round(lines.width * scale), 1)
        paths = np.ascontiguousarray((paths - (x, y)) * 2**_SUBPIXEL_BITS, np.int32)
        cv2.polylines(drawn, paths, False, ink, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.addWeighted(drawn, lines.opacity, part, 1 - lines.opacity, 0, dst=part)


def _paint_box(plane: np.ndarray, box: Box, ink: tuple[int, ...], scale: float) -> None:
    x, y, width, height = box.xywh
    part = _window(plane, x * scale, y * scale, (x + width) * scale, (round(y) + round(height)) * scale)[0]
    if box.opacity == 1:
        part[:] = ink
    elif part.size:
        cv2.transform(part, _tint(ink, box.opacity), dst=part)


def _paint_text(plane: np.ndarray, text: Text, ink: tuple[int, ...], scale: float) -> None:
    colour, keep, ascent = _glyphs(text.text, text.size, ink, scale)
    height, width = keep.shape[:2]
    left, top = round(text.xy[0] * scale) - width * text.from_right, round((round(text.xy[1]) - ascent) * scale)
    part, x, y = _window(plane, left, top, left + width, top + height)
    if part.size:
        visible = slice(y - top, y - top + part.shape[0]), slice(x - left, x - left + part.shape[1])
        cv2.add(cv2.multiply(part, keep[visible], scale=1 / 255), colour[visible], dst=part)


@cache
def _tint(ink: tuple[int, ...], opacity: float) -> np.ndarray:
    return np.column_stack([(1 - opacity) * np.eye(len(ink)), opacity * np.array(ink)])


@lru_cache(maxsize=512)
def _glyphs(text: str, size: int, ink: tuple[int, ...], scale: float) -> tuple[np.ndarray, np.ndarray, int]:
    """The ink times the text's coverage, the share of the background that stays, and the baseline's row in luma."""
    font = _font(size)
    ascent, descent = font.getmetrics()
    mask = Image.new("L", (round(font.getlength(text)) + 2, ascent + descent))
    ImageDraw.Draw(mask).text((0, 0), text, fill=255, font=font)
    coverage = np.asarray(mask)
    if scale < 1:  # colour spreads a little past a stroke, which would otherwise be pale
        coverage = cv2.resize(cv2.dilate(coverage, np.ones((2, 2))), None, fx=scale, fy=scale)
    coverage = coverage[:, :, None].repeat(len(ink), axis=2)
    return (coverage / 255 * ink).round().astype(np.uint8), 255 - coverage, ascent


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's DejaVu Sans, found without the slow import. OpenCV 4's own font has no accented letters."""
    spec = importlib.util.find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf", size)
