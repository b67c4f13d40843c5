"""Shows HDR pictures as ordinary ones, with the paper white of ITU-R BT.2408 near the top of the range."""

from functools import cache

import cv2
import numpy as np

PQ, HLG = 16, 18  # FFmpeg's numbers for the two transfer curves
_WHITE_NITS, _HLG_PEAK_NITS = 203, 1000
_KNEE = 0.6  # of white; brighter light is squeezed into what is left
# BT.2020's primaries to BT.709's. Applied after the curve it is a tenth of the work, and as good for skin.
_GAMUT = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32)


def tone_map(rgb: np.ndarray, transfer: int) -> np.ndarray:
    """Pictures with any other `transfer` stay as they are."""
    return cv2.transform(cv2.LUT(rgb, _curve(transfer)), _GAMUT) if transfer in (PQ, HLG) else rgb


@cache
def _curve(transfer: int) -> np.ndarray:
    """The constants are those of BT.2100."""
    code = np.linspace(0, 1, 256)
    if transfer == PQ:
        power = code ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
    else:
        scene = np.where(code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = _HLG_PEAK_NITS * scene**1.2
    light = nits / _WHITE_NITS
    over = np.maximum(light - _KNEE, 0)
    shown = np.minimum(light, _KNEE) + over / (1 + over / (1 - _KNEE))
    return (255 * shown ** (1 / 2.4)).round().astype(np.uint8)
