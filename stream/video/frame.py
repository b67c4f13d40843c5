"""A picture with its time."""

import threading

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from smilestream.usage.errors import SmilestreamError
from smilestream.video.hdr import HLG, PQ, tone_map
from smilestream.video.planes import BT601, BT709, Planes, resized, yuv_to_rgb

cv2.setNumThreads(1)  # the pictures handled here are small, and the pipeline's stages already fill the cores

_INVERSE_BILINEAR = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_FULL_RANGE = 2
_LATEST_S = 1e11  # since 1970, a date in seconds is far below this, and one in milliseconds far above
_thread = threading.local()


class Frame:
    """`rgb` is (height, width, 3) bytes, upright and not mirrored. `time_s` must not run backwards."""

    after_break = False  # whether its source's clock jumped just before it, so that nothing may be followed across

    def __init__(self, rgb: np.ndarray, time_s: float, index: int | None = None) -> None:
        if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
            raise SmilestreamError("a frame must be a uint8 array of shape (height, width, 3)")
        if not abs(time_s) < _LATEST_S:
            raise SmilestreamError(f"a frame's time must be a number of seconds, not {time_s}")
        self._rgb = np.array(rgb, order="C")  # a copy: callers reuse their buffer while frames wait in a batch
        self._rgb.flags.writeable = False
        self.time_s, self.index = float(time_s), index
        self.size_wh = (rgb.shape[1], rgb.shape[0])

    @staticmethod
    def from_bgr(bgr: np.ndarray, time_s: float, index: int | None = None) -> Frame:
        """For OpenCV's pictures."""
        return Frame(bgr[..., ::-1] if isinstance(bgr, np.ndarray) else bgr, time_s, index)

    @property
    def rgb(self) -> np.ndarray:
        return self._rgb

    def crop(self, to_frame: np.ndarray, side: int) -> np.ndarray:
        """A square RGB picture whose pixel (x, y) is read at `to_frame @ (x, y, 1)`."""
        return _warp(self._rgb, to_frame, side)

    def planes(self, size_wh: tuple[int, int]) -> Planes:
        """A copy of the whole picture, at a size with even sides."""
        return Planes.from_rgb(resized(self._rgb, size_wh))


class Unseen(Frame):
    """A frame of which only the time was kept."""

    def __init__(self, time_s: float) -> None:
        self.time_s, self.index = time_s, None


class DecodedFrame(Frame):
    """A frame that stays in the decoder's YUV planes, so that only the pixels of a crop are converted.

    `to_stored` takes a pixel of the upright frame to the stored one; None if they are the same.
    """

    def __init__(
        self, picture: av.VideoFrame, time_s: float, index: int, size_wh: tuple[int, int], to_stored: np.ndarray | None
    ) -> None:
        self.time_s, self.index, self.size_wh = time_s, index, size_wh
        self._picture, self._to_stored = picture, to_stored
        self._planes = [
            np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))
            for plane in picture.planes
        ]
        self._to_rgb = yuv_to_rgb(picture.colorspace, picture.color_range == _FULL_RANGE)

    @property
    def rgb(self) -> np.ndarray:
        """Converted anew on each use, so that frames in a queue stay small."""
        if not hasattr(_thread, "reformatter"):  # setting one up costs more than using it
            _thread.reformatter = VideoReformatter()
        stored = _thread.reformatter.reformat(self._picture, format="rgb24", threads=1).to_ndarray()
        stored = tone_map(stored, self._picture.color_trc)
        if self._to_stored is None:
            return np.ascontiguousarray(stored)
        return cv2.warpAffine(stored, self._to_stored, self.size_wh, flags=_INVERSE_BILINEAR)

    def crop(self, to_frame: np.ndarray, side: int) -> np.ndarray:
        to_luma = (
            to_frame if self._to_stored is None else self._to_stored[:, :2] @ to_frame + self._to_stored * (0, 0, 1)
        )
        to_chroma = to_luma / 2 - (0, 0, 0.25)
        luma, blue, red = self._planes
        planes = [_warp(luma, to_luma, side), _warp(blue, to_chroma, side), _warp(red, to_chroma, side)]
        return tone_map(cv2.transform(cv2.merge(planes), self._to_rgb), self._picture.color_trc)

    def planes(self, size_wh: tuple[int, int]) -> Planes:
        picture, half_wh = self._picture, (size_wh[0] // 2, size_wh[1] // 2)
        planes, full_range = Planes(size_wh, picture.colorspace), picture.color_range == _FULL_RANGE
        planes.luma[:] = self._upright(self._planes[0], size_wh, black=16)
        cv2.merge([self._upright(plane, half_wh, black=128) for plane in self._planes[1:]], planes.chroma)
        if full_range or picture.color_trc in (PQ, HLG) or picture.colorspace > BT601:
            return Planes.from_rgb(tone_map(planes.to_rgb(full_range), picture.color_trc))
        planes.colorspace = BT709 if picture.colorspace == BT709 else BT601
        return planes

    def _upright(self, plane: np.ndarray, size_wh: tuple[int, int], black: int) -> np.ndarray:
        if self._to_stored is None:
            return resized(plane, size_wh)
        linear, stored_wh = self._to_stored[:, :2] * self.size_wh / size_wh, (self._picture.width, self._picture.height)
        steps = np.linalg.norm(linear, axis=1, keepdims=True)
        width, height = np.maximum(np.rint(stored_wh / steps[:, 0]), 1).astype(int).tolist()
        linear = linear / steps  # only a turn is left, about the middle, once the plane has its final scale
        to_plane = np.column_stack([linear, (np.array([width - 1, height - 1]) - linear @ np.subtract(size_wh, 1)) / 2])
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if np.allclose(linear, linear.round()) else cv2.INTER_LINEAR)
        return cv2.warpAffine(resized(plane, (width, height)), to_plane, size_wh, flags=flags, borderValue=(black,))


def _warp(image: np.ndarray, to_image: np.ndarray, side: int) -> np.ndarray:
    return cv2.warpAffine(image, to_image, (side, side), flags=_INVERSE_BILINEAR, borderMode=cv2.BORDER_REPLICATE)
