"""A picture as an encoder takes it, so that video is scaled and painted without becoming RGB."""

from functools import cache

import cv2
import numpy as np

BT709, BT601 = 1, 6  # FFmpeg's numbers for the colour spaces
# Red's and blue's share of luma. Untagged video is BT.601.
_LUMA_SHARES = {BT709: (0.2126, 0.0722), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}


class Planes:
    """NV12 of limited range, with even sides: `luma` is (height, width), and `chroma` (height / 2, width / 2, 2)."""

    def __init__(self, size_wh: tuple[int, int], colorspace: int) -> None:
        width, height = self.size_wh = size_wh
        self.colorspace, self.nv12 = colorspace, np.empty((height * 3 // 2, width), np.uint8)
        self.luma, self.chroma = self.nv12[:height], self.nv12[height:].reshape(height // 2, width // 2, 2)

    @staticmethod
    def from_rgb(rgb: np.ndarray) -> Planes:
        planes, i420 = Planes((rgb.shape[1], rgb.shape[0]), BT601), cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
        planes.luma[:] = i420[: len(rgb)]
        cv2.merge(list(i420[len(rgb) :].reshape(2, *planes.chroma.shape[:2])), planes.chroma)
        return planes

    def to_rgb(self, full_range: bool = False) -> np.ndarray:
        chroma = cv2.split(cv2.resize(self.chroma, self.size_wh))
        return cv2.transform(cv2.merge([self.luma, *chroma]), yuv_to_rgb(self.colorspace, full_range))


def resized(image: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """Halving comes first, which is quick and loses no thin line."""
    while image.shape[1] > 2 * size_wh[0] and image.shape[0] > 2 * size_wh[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image if image.shape[1::-1] == size_wh else cv2.resize(image, size_wh)


@cache
def yuv_to_rgb(colorspace: int, full_range: bool) -> np.ndarray:
    """A 3×4 matrix."""
    red, blue = _LUMA_SHARES.get(colorspace, (0.299, 0.114))
    green = 1 - red - blue
    matrix = np.array(
        [
            [1, 0, 2 * (1 - red)],
            [1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green],
            [1, 2 * (1 - blue), 0],
        ]
    )
    if not full_range:
        matrix *= (255 / 219, 255 / 224, 255 / 224)
    return np.column_stack([matrix, -matrix @ (0 if full_range else 16, 128, 128)]).astype(np.float32)
