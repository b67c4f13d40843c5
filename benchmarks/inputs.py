"""Makes the speed benchmarks' videos from real ones: played in turn, looped, scaled, and encoded as H.264 with sound."""

import itertools

import av
import cv2
import numpy as np

from smilestream import open_video

RATE = 30
_BITS_A_SECOND = {360: 600_000, 720: 1_500_000, 1080: 8_000_000, 2160: 20_000_000}
_SOURCES = {0: ["videos/no_face.mp4"], 1: [f"everyday/d{number}.mp4" for number in (19, 14, 3, 12, 20)]}


def make_video(data, folder, height, faces, seconds):
    """With one face, five people take turns. With -1 it is an empty picture that stands still."""
    path = folder / f"{height}p-{faces}-faces-{seconds}s.mp4"
    if path.exists():
        return path
    partial = path.with_suffix(".partial.mp4")
    if seconds > 60:
        _repeat(make_video(data, folder, height, faces, 60), partial, seconds // 60)
        return partial.rename(path)
    pictures = []
    for name in _SOURCES[faces > 0]:
        with open_video(data / name) as video:
            pictures += [_widened(frame.rgb) for frame in video]
    pictures = pictures[:1] if faces < 0 else pictures + pictures[-2:0:-1]
    rng = np.random.default_rng(0)
    with av.open(str(partial), "w") as container:
        stream = container.add_stream("libx264", rate=RATE, options={"preset": "veryfast"})
        stream.cctx.width, stream.cctx.height, stream.cctx.thread_type = height * 16 // 9, height, "FRAME"
        stream.cctx.bit_rate, sound = _BITS_A_SECOND[height], container.add_stream("aac", rate=48000, layout="stereo")
        for index in range(seconds * RATE):
            tiles = [pictures[(index + 350 * tile) % len(pictures)] for tile in range(max(faces, 1))]
            rgb = np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])]) if faces == 4 else tiles[0]
            yuv = cv2.cvtColor(cv2.resize(rgb, (stream.cctx.width, height)), cv2.COLOR_RGB2YUV_I420)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(yuv, format="yuv420p")))
            hiss = av.AudioFrame.from_ndarray(rng.normal(0, 0.01, (2, 1600)).astype(np.float32), "fltp", "stereo")
            hiss.sample_rate, hiss.pts = 48000, 1600 * index
            container.mux(sound.encode(hiss))
        container.mux(stream.encode(None) + sound.encode(None))
    return partial.rename(path)


def _widened(rgb):
    """To 16:9, by drawing out the edges."""
    rgb = cv2.resize(rgb, (min(rgb.shape[1] * 450 // rgb.shape[0], 800), 450), interpolation=cv2.INTER_AREA)
    spare = 800 - rgb.shape[1]
    return cv2.copyMakeBorder(rgb, 0, 0, spare // 2, spare - spare // 2, cv2.BORDER_REPLICATE)


def _repeat(minute, path, times):
    with av.open(str(path), "w") as target:
        with av.open(str(minute)) as source:
            streams = [target.add_stream_from_template(stream) for stream in source.streams]
        for repeat in range(times):
            with av.open(str(minute)) as source:
                for packet in itertools.takewhile(lambda packet: packet.size, source.demux()):
                    if 0 <= packet.pts * packet.time_base < 59.99:
                        shift = round(60 * repeat / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = streams[packet.stream.index]
                        target.mux(packet)
