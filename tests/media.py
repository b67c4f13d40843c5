"""Makes synthetic smiles from NASA's public-domain portrait of Eileen Collins, which scikit-image ships.

Run as a script, it writes the app's sample.
"""

from fractions import Fraction
from functools import cache, lru_cache

import av
import cv2
import numpy as np
from scipy.interpolate import LinearNDInterpolator
from skimage import data

from smilestream import Frame, Settings
from smilestream.face import topology
from smilestream.face.align import align, canonical_head
from smilestream.face.tracker import FaceTracker
from smilestream.networks.models import Models

SIZE = (480, 360)
_SIDE = 560


@cache
def _portrait():
    """The smiling picture, and for each landmark its place there and its place at rest."""
    picture = cv2.resize(data.astronaut()[:280, 85:365], (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)
    tracker = FaceTracker(Settings(), Models())
    pixels = tracker.track(Frame(picture, 0)).points
    aligned = align(pixels).points[0]
    mouth = aligned[topology.OUTER_LIPS].mean(axis=0)
    shift = canonical_head().points - aligned
    shift -= shift[topology.NOSE_BASE]
    shift[:, 1] += 0.55 * np.minimum(np.abs(aligned[:, 0]), 0.35) ** 2  # the canonical head smiles a little
    shift[:, 0] -= 0.15 * aligned[:, 0]
    shift *= np.exp(-((np.linalg.norm(((aligned - mouth) * (0.9, 1.2, 0)), axis=1) / 0.52) ** 4))[:, None]
    rest = aligned + shift
    lips = topology.INNER_UPPER_LIP, topology.INNER_LOWER_LIP
    middle = (rest[lips[0], 1] + rest[lips[1], 1]) / 2
    rest[lips[0], 1], rest[lips[1], 1] = middle - 0.001, middle + 0.001
    to_pixels = np.linalg.lstsq(np.c_[aligned, np.ones(len(aligned))], pixels[0, :, :2], rcond=None)[0]
    return picture, pixels[0, :, :2], np.c_[rest, np.ones(len(rest))] @ to_pixels


@lru_cache(maxsize=64)
def _expression(smile):
    picture, smiling, resting = _portrait()
    now = resting + smile * (smiling - resting)
    left, top = smiling.min(axis=0).astype(int) - 30
    right, bottom = smiling.max(axis=0).astype(int) + 30
    rim = [(x, y) for x in (left, (left + right) / 2, right) for y in (top, bottom)]
    field = LinearNDInterpolator(np.r_[now, rim], np.r_[smiling - now, np.zeros((len(rim), 2))], fill_value=0)
    grid = np.stack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)), axis=-1)
    warped = picture.copy()
    warped[top:bottom, left:right] = cv2.remap(picture, (grid + field(grid)).astype(np.float32), None, cv2.INTER_LINEAR)
    # Closing lips hide the teeth, which a warp alone would only squeeze into a bright line.
    shade = np.zeros(picture.shape[:2], np.uint8)
    cv2.polylines(shade, [(now[topology.INNER_LIPS] * 8).astype(np.int32)], True, 255, 2, cv2.LINE_AA, 3)
    cover = cv2.GaussianBlur(shade, (0, 0), 0.9)[..., None] / 255 * max(0, 1 - 1.6 * smile)
    return (warped * (1 - cover) + cover * (125, 62, 52)).astype(np.uint8)


def portrait(smile=1.0, size=SIZE, centre=(0.5, 0.5), zoom=1.0, roll_deg=0.0):
    """At zoom 1 the face is about half the frame high."""
    matrix = cv2.getRotationMatrix2D((_SIDE / 2, 0.43 * _SIDE), roll_deg, zoom * size[1] / 460)
    matrix[:, 2] += np.multiply(centre, size) - (_SIDE / 2, 0.43 * _SIDE)
    return cv2.warpAffine(_expression(round(float(smile), 2)), matrix, size, borderValue=(150, 140, 125))


def stranger(smile=0.0):
    """Somebody else in the same place: dark-haired, with glasses and a beard."""
    rgb = portrait(smile)
    xy = FaceTracker(Settings(), Models()).track(Frame(rgb, 0)).points[0, :, :2].astype(np.int32)
    rgb[: xy[topology.FOREHEAD, 1] + 6] //= 4
    dark = rgb.copy()
    for eye in (topology.LEFT_EYE, topology.RIGHT_EYE):
        cv2.circle(dark, xy[eye].mean(axis=0).astype(int).tolist(), 21, (20, 20, 20), 3)
    cv2.ellipse(dark, xy[topology.OUTER_LIPS].mean(axis=0).astype(int).tolist(), (38, 24), 0, 0, 360, (50, 35, 30), 9)
    return cv2.addWeighted(dark, 0.7, rgb, 0.3, 0)


def scarfed(rgb):
    """A portrait with a photograph of bricks from the nose down."""
    covered = rgb.copy()
    covered[203:300, 170:310] = data.brick()[:97, :140, None] * np.array([1, 0.5, 0.4])
    return covered


def smile_curve(time_s, rise_s=1.0, fall_s=2.6, ramp_s=0.4):
    """From rest to a full smile, starting at `rise_s`, and back, starting at `fall_s`."""
    x = np.clip(min(time_s - rise_s, fall_s + ramp_s - time_s) / ramp_s, 0, 1)
    return x * x * (3 - 2 * x)


def smiling_frames(duration_s=4.0, rate=30, size=SIZE, curve=smile_curve, zoom=1.0):
    for index in range(round(duration_s * rate)):
        t = index / rate
        centre = (0.5 + 0.02 * np.sin(t * np.pi / 2), 0.5 + 0.01 * np.sin(t * np.pi))
        yield Frame(portrait(curve(t), size, centre, zoom, 2 * np.sin(t * np.pi / 2)), t)


def write_video(
    path, frames, codec="libx264", pix_fmt="yuv420p", audio=None, prepare=None, options=None, **container_options
):
    """`audio` is a codec; the sound is silent but for a beep from 1.0 to 1.2 s."""
    frames = list(frames)
    with av.open(str(path.absolute()), "w", **container_options) as container:
        options = options or ({"preset": "ultrafast", "crf": "18"} if codec == "libx264" else {})
        stream = container.add_stream(codec, rate=30, options=options)
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = *frames[0].size_wh, pix_fmt
        tick = (
            Fraction(1, 30) if path.suffix in (".avi", ".y4m", ".h264") or codec == "mpeg2video" else Fraction(1, 3000)
        )
        stream.time_base = stream.cctx.time_base = tick
        if prepare:
            prepare(stream)
        if audio:
            sound = container.add_stream(audio, rate=48000, layout="mono")
            t = np.arange(round(48000 * frames[-1].time_s)) / 48000
            beep = (0.5 * np.sin(2 * np.pi * 880 * t) * ((t >= 1) & (t < 1.2))).astype(np.float32)
            for start in range(0, len(beep), 4800):
                chunk = av.AudioFrame.from_ndarray(beep[None, start : start + 4800], format="flt", layout="mono")
                chunk.sample_rate, chunk.pts = 48000, start
                container.mux(sound.encode(chunk))
            container.mux(sound.encode(None))
        for previous, frame in zip([None, *frames], frames, strict=False):
            picture = av.VideoFrame.from_ndarray(frame.rgb, format="rgb24")
            repeated = previous is not None and previous.time_s == frame.time_s  # Matroska rounds the tick away again
            picture.pts, picture.time_base = round(frame.time_s / tick) + repeated, tick
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def _sample_frames():
    def two_smiles(t):
        return max(smile_curve(t, 0.8, 2.2, 0.25), smile_curve(t, 4.0, 6.0, 1.1))

    for frame in smiling_frames(8.0, size=(640, 480), curve=two_smiles, zoom=1.2):
        labelled = frame.rgb.copy()
        cv2.rectangle(labelled, (470, 8), (632, 36), (17, 21, 28), cv2.FILLED)
        cv2.putText(
            labelled, "synthetic sample", (480, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255), 1, cv2.LINE_AA
        )
        yield Frame(labelled, frame.time_s)


if __name__ == "__main__":
    from smilestream.app.routes import SAMPLE

    write_video(
        SAMPLE, _sample_frames(), options={"preset": "slow", "crf": "24"}, container_options={"movflags": "+faststart"}
    )
