"""Finds the frames at which decoding can start, with their true numbers and times, by counting packets."""

import itertools
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

import av

from smilestream.video.clock import has_timestamps
from smilestream.video.container import open_container
from smilestream.video.decoder import Decoder, Key

_OPENING = 8  # pictures that are decoded, to see that each has one packet. Interlaced video may have two


def keyframes(path: Path, fps: float | None, choice: int) -> Generator[Key]:
    """Those after the first, for as long as packets can be trusted to count and time the frames.

    That ends at damage, at a packet without a timestamp, and where the clock starts again.
    """
    with open_container(path) as container:
        decoder = Decoder(path, container, fps, choice)
        clock, number, codec = decoder.clock, decoder.stream.index, decoder.stream.cctx.name
        opening = [clock.stamp(picture) for _, picture, _ in itertools.islice(decoder.pictures(), _OPENING)]
        stamps = [stamp for stamp in opening if stamp is not None]
        if decoder.damage or len(stamps) < _OPENING or not has_timestamps(decoder.stream):
            return
    with open_container(path) as container:
        key, frames, early, latest = None, 0, 0, stamps[0]
        try:
            for count, packet in enumerate(packet for packet in container.demux(number) if packet.size):
                if (stamp := clock.stamp(packet)) is None or packet.is_corrupt or clock.restarts(latest, stamp):
                    return
                if stamp < stamps[0] or not _is_shown(packet, codec):
                    continue
                early += stamp <= stamps[-1]
                # The frames that are shown before a key frame may be stored just after it.
                if key and stamp >= key.stamp:
                    if early != _OPENING:
                        return
                    yield replace(key, index=frames - 1, time_s=clock.time_of(key.stamp, frames - 1))
                    key = None
                if packet.is_keyframe and packet.pos and stamp > max(latest, stamps[-1]):
                    key = Key(stamp, stamp if packet.dts is None else packet.dts, packet.pos, count)
                frames, latest = frames + 1, max(latest, stamp)
        except av.FFmpegError, OSError, IndexError:  # whoever decodes that far reports it
            return


def can_start_at(path: Path, key: Key, fps: float | None, choice: int) -> bool:
    with open_container(path) as container:
        return next(Decoder(path, container, fps, choice).pictures_from(key), None) is not None


def _is_shown(packet: av.Packet, codec: str) -> bool:
    """VP8 has packets that only later pictures refer to."""
    hidden = codec == "vp8" and not memoryview(packet)[0] & 0x10
    return not (hidden or packet.is_discard)
