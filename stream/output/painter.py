"""Paints overlay scenes onto pixels, touching only the parts that they cover."""

import importlib.util
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from smilestream.output.overlay import Box, Lines, Overlay, Scene, Text
from smilestream.smile.results import CAVEAT, FrameResult

_SUBPIXEL_BITS = 3
_MIN_SIDE = 240  # smaller frames are enlarged, so that the text fits
_MAX_SIDE = 4096  # browsers don't play larger H.264


class OverlayPainter:
    """Turns the results of one video into pictures of `size_wh`."""

    def __init__(self, frame_wh: tuple[int, int], with_caveat: bool = True) -> None:
        self._with_caveat = with_caveat
        scale = min(max(1.0, _MIN_SIDE / min(frame_wh)), _MAX_SIDE / max(frame_wh))
        self.size_wh = (max(2, round(frame_wh[0] * scale)), max(2, round(frame_wh[1] * scale)))
        self._overlay = Overlay(self.size_wh, scale)

    def __call__(self, result: FrameResult) -> np.ndarray:
        rgb = result.frame.rgb
        if result.frame.size_wh != self.size_wh:
            rgb = cv2.resize(
                rgb, self.size_wh, interpolation=cv2.INTER_AREA if rgb.shape[1] > self.size_wh[0] else cv2.INTER_CUBIC
            )
        elif not rgb.flags.writeable:
            rgb = rgb.copy()
        scene = self._overlay.scene(result.faces)
        if self._with_caveat and len(result.faces):
            self._overlay.caption(scene, CAVEAT)
        paint(rgb, scene)
        return rgb


def paint(rgb: np.ndarray, scene: Scene) -> None:
    for lines in scene.lines:
        _paint_lines(rgb, lines)
    for box in scene.boxes:
        _paint_box(rgb, box)
    for text in scene.texts:
        _paint_text(rgb, text)


def _window(rgb: np.ndarray, left: float, top: float, right: float, bottom: float) -> tuple[np.ndarray, int, int]:
    """The part of the picture inside a rectangle, and where it starts."""
    x, y = max(round(left), 0), max(round(top), 0)
    return rgb[y : max(round(bottom), 0), x : max(round(right), 0)], x, y


def _paint_lines(rgb: np.ndarray, lines: Lines) -> None:
    xs, ys, margin = lines.paths[..., 0], lines.paths[..., 1], lines.width + 2
    part, x, y = _window(rgb, xs.min() - margin, ys.min() - margin, xs.max() + margin, ys.max() + margin)
    if part.size:
        drawn = part.copy()
        paths = np.ascontiguousarray((lines.paths - (x, y)) * 2**_SUBPIXEL_BITS, np.int32)
        cv2.polylines(drawn, list(paths), False, _rgb(lines.colour), round(lines.width), cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.addWeighted(drawn, lines.opacity, part, 1 - lines.opacity, 0, dst=part)


def _paint_box(rgb: np.ndarray, box: Box) -> None:
    x, y, width, height = box.xywh
    part = _window(rgb, x, y, x + width, round(y) + round(height))[0]
    if part.size:
        cv2.transform(part, _tint(box.colour, box.opacity), dst=part)


def _paint_text(rgb: np.ndarray, text: Text) -> None:
    ink, keep, ascent = _glyphs(text.text, text.size, text.colour)
    height, width = keep.shape[:2]
    left, top = round(text.xy[0]) - width * text.from_right, round(text.xy[1]) - ascent
    part, x, y = _window(rgb, left, top, left + width, top + height)
    if part.size:
        visible = slice(y - top, y - top + part.shape[0]), slice(x - left, x - left + part.shape[1])
        cv2.add(cv2.multiply(part, keep[visible], scale=1 / 255), ink[visible], dst=part)


def _rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


@cache
def _tint(colour: str, opacity: float) -> np.ndarray:
    return np.column_stack([(1 - opacity) * np.eye(3), opacity * np.array(_rgb(colour))])


@lru_cache(maxsize=512)
def _glyphs(text: str, size: int, colour: str) -> tuple[np.ndarray, np.ndarray, int]:
    """The text's colour times its coverage, the share of the background that stays, and the baseline's row."""
    font = _font(size)
    ascent, descent = font.getmetrics()
    mask = Image.new("L", (round(font.getlength(text)) + 1, ascent + descent))
    ImageDraw.Draw(mask).text((0, 0), text, fill=255, font=font)
    coverage = np.asarray(mask)[:, :, None].repeat(3, axis=2)
    return (coverage / 255 * _rgb(colour)).astype(np.uint8), 255 - coverage, ascent


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's DejaVu Sans, found without the slow import. OpenCV 4's own font has no accented letters."""
    spec = importlib.util.find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf", size)
