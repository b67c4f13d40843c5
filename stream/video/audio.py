"""Carries a recording's sound over into its overlay video."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
from av.container import InputContainer, OutputContainer

_RATE = 48_000
_PRIMING_S = 0.05  # of sound before the start, which a decoder needs and a player skips
_SLACK = _RATE // 25  # samples that the sound may drift from its timestamps before it is corrected


def soundtrack(source: InputContainer, target: OutputContainer) -> Copied | Encoded | None:
    """Of the first audio stream, as AAC, which browsers play whatever the source used."""
    if not (source.streams.audio and (codec := source.streams.audio[0].cctx)):
        return None
    fits = source.format.name.startswith("mov") and (codec.name, codec.profile) == ("aac", "LC") and codec.channels <= 2
    return Copied(source, target) if fits else Encoded(source, target)


def _packets(source: InputContainer) -> Iterator[av.Packet]:
    """Damaged sound is left silent; the video reader reports damaged files."""
    with suppress(av.FFmpegError, IndexError):
        yield from source.demux(source.streams.audio[0])


class Copied:
    def __init__(self, source: InputContainer, target: OutputContainer) -> None:
        self._target, self._stream = target, target.add_stream_from_template(source.streams.audio[0])
        self._packets, self._written_s = _packets(source), -_PRIMING_S

    def advance(self, origin_s: float, until_s: float) -> None:
        """Writes the sound up to `until_s`. `origin_s` is the source's time of the video's first frame."""
        while self._written_s < until_s and (packet := next(self._packets, None)) is not None:
            if packet.size and packet.pts is not None and not packet.is_corrupt:
                packet.pts = packet.dts = packet.pts - round(origin_s / packet.time_base)
                if (time_s := float(packet.pts * packet.time_base)) > self._written_s:
                    self._written_s, packet.stream = time_s, self._stream
                    self._target.mux(packet)

    def close(self) -> None:
        """Nothing is held back."""


class Encoded:
    def __init__(self, source: InputContainer, target: OutputContainer) -> None:
        self._source, self._target = source, target
        self._layout = "mono" if source.streams.audio[0].cctx.channels == 1 else "stereo"
        self._stream = target.add_stream("aac", rate=_RATE, layout=self._layout, options={"aac_coder": "fast"})
        self._chunks: Iterator[np.ndarray] | None = None
        self._written = 0

    def advance(self, origin_s: float, until_s: float) -> None:
        self._chunks = self._chunks or self._in_step(origin_s)
        while self._written < until_s * _RATE and (samples := next(self._chunks, None)) is not None:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), format="fltp", layout=self._layout)
            frame.sample_rate, frame.pts, frame.time_base = _RATE, self._written, Fraction(1, _RATE)
            self._target.mux(self._stream.encode(frame))
            self._written += samples.shape[1]

    def close(self) -> None:
        self._target.mux(self._stream.encode(None))

    def _in_step(self, origin_s: float) -> Iterator[np.ndarray]:
        """(channels, samples) without a break from the origin on: gaps become silence, and overlaps are dropped."""
        resamplers: dict[tuple, av.AudioResampler] = {}
        position = 0
        for frame in self._decode():
            time_s = origin_s + position / _RATE if frame.time is None else frame.time
            due = round((time_s - origin_s) * _RATE)
            if position and due < position - _RATE:  # joined recordings start their clock again
                origin_s, due = time_s - position / _RATE, position
            if due + frame.samples * _RATE // frame.sample_rate <= position - _SLACK:
                continue
            key = (frame.format.name, frame.layout.name, frame.sample_rate)
            if key not in resamplers:
                resamplers[key] = av.AudioResampler("fltp", self._layout, _RATE)
            frame.pts = None
            for part in resamplers[key].resample(frame):
                samples = part.to_ndarray()
                if not position or abs(due - position) > _SLACK:
                    while position < due:
                        yield np.zeros((len(samples), count := min(due - position, 1024)), np.float32)
                        position += count
                    samples = samples[:, position - due :]
                if samples.size:
                    yield samples
                due = position = position + samples.shape[1]

    def _decode(self) -> Iterator[av.AudioFrame]:
        for packet in _packets(self._source):
            with suppress(av.FFmpegError):
                yield from packet.decode()
