"""Turns a decoder's pictures into upright frames of one size with square pixels."""

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from smilestream.usage.errors import SmilestreamError
from smilestream.usage.limits import MAX_PIXELS, MAX_SIDE
from smilestream.video.frame import DecodedFrame


def check_size(width: int, height: int, name: object = "the video") -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise SmilestreamError(
            f"{name}: {width}×{height} is past the limit of {MAX_PIXELS // 10**6} megapixels "
            f"and {MAX_SIDE} pixels a side"
        )


class Upright:
    """The first picture sets the size. Later pictures of another size are fitted into it."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: av.AVRational | None, turn_deg: int = 0) -> None:
        turn = np.linalg.matrix_power([[0, -1], [1, 0]], turn_deg // 90)
        self._to_display = turn @ _orientation(first) @ np.diag([float(pixel_aspect or 1), 1.0])
        width, height = np.abs(self._to_display) @ (first.width, first.height)
        self.size_wh = (max(round(width), 1), max(round(height), 1))
        check_size(*self.size_wh, "its display size")
        self._reformatter = VideoReformatter()
        self._stored_wh = (0, 0)
        self._to_stored: np.ndarray | None = None

    def __call__(self, picture: av.VideoFrame, time_s: float, index: int) -> DecodedFrame:
        if (picture.width, picture.height) != self._stored_wh:
            self._stored_wh = (picture.width, picture.height)
            self._to_stored = self._fit()
        if picture.format.name not in ("yuv420p", "yuvj420p"):
            picture = self._reformatter.reformat(picture, format="yuv420p", dst_color_range=ColorRange.MPEG)
        return DecodedFrame(picture, time_s, index, self.size_wh, self._to_stored)

    def _fit(self) -> np.ndarray | None:
        stored, upright = np.array(self._stored_wh), np.array(self.size_wh)
        scale = np.min(upright / (np.abs(self._to_display) @ stored))
        linear = np.linalg.inv(scale * self._to_display)
        to_stored = np.column_stack([linear, (stored - 1) / 2 - linear @ (upright - 1) / 2])
        return None if np.allclose(to_stored, np.eye(2, 3)) and self._stored_wh == self.size_wh else to_stored


def _orientation(picture: av.VideoFrame) -> np.ndarray:
    """The turn and reflection of the display matrix. `picture.rotation` would lose the reflection."""
    data = picture.side_data.get("DISPLAYMATRIX")
    if data is None:
        return np.eye(2)
    matrix = np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2].T.astype(float)
    return matrix / np.linalg.norm(matrix, axis=0) if np.linalg.det(matrix) else np.eye(2)
