"""Films a clip again with a worse camera, so that training meets the tracker's real errors and not only added noise."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from smilestream.video.reader import open_video

_TICKS = Fraction(1, 90_000)
_FIELD = 1.6  # the picture's side, in faces


def degrade(source: Path, points: np.ndarray, target: Path, random: np.random.Generator) -> None:
    """Writes the face at `points` tilted, and perhaps mirrored, small, dim, noisy, slow or heavily compressed."""
    low, high = np.median(points.min(axis=1), axis=0)[:2], np.median(points.max(axis=1), axis=0)[:2]
    field_px = _FIELD * (high - low).max()
    side = 2 * round(min(field_px, 480) * (random.uniform(0.5, 1) if random.random() < 0.3 else 1) / 2)
    turn = cv2.getRotationMatrix2D((0, 0), random.normal(0, 6), field_px / side)[:, :2] * np.array(
        [random.choice([-1, 1]), 1]
    )
    to_frame = np.column_stack([turn, (low + high) / 2 - turn @ (side / 2, side / 2)])
    dim = random.random() < 0.5
    contrast, lift, colour = random.uniform((0.4, -25, 0.4), (0.8, 25, 1)) if dim else (1, 0, 1)
    noise = random.uniform(2, 10) if dim else random.uniform(0, 3)
    rate_hz = random.uniform(11, 20) if random.random() < (0.25 if dim else 0.65) else np.inf
    options = {"preset": "veryfast", "crf": str(random.integers(20, 30) if dim else random.integers(26, 40))}

    with open_video(source) as video, av.open(str(target), "w") as container:
        stream = container.add_stream("libx264", rate=round(min(rate_hz, 30)), options=options)
        stream.cctx.width, stream.cctx.height, stream.cctx.thread_count = (
            side,
            side,
            1,
        )  # one thread gives the same file everywhere
        stream.time_base = stream.cctx.time_base = _TICKS
        due_s, last = 0.0, -1
        for frame in video:
            if frame.time_s < due_s or (pts := round(frame.time_s / _TICKS)) <= last:
                continue
            due_s, last = max(due_s + 1 / rate_hz, frame.time_s), pts
            planes = cv2.cvtColor(frame.crop(to_frame, side), cv2.COLOR_RGB2YUV_I420).astype(np.float32)
            planes[:side], planes[side:] = contrast * planes[:side] + lift, colour * (planes[side:] - 128) + 128
            planes += noise * random.standard_normal(planes.shape, np.float32)
            picture = av.VideoFrame.from_ndarray(planes.round().clip(0, 255).astype(np.uint8), "yuv420p")
            picture.pts, picture.time_base = pts, _TICKS
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
