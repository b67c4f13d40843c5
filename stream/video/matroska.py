"""FFmpeg passes over a broken start or end of a Matroska or WebM file in silence, so these look at its bytes."""

import re
from pathlib import Path

import av

_CLUSTER = b"\x1f\x43\xb6\x75"
_FIRST_CLUSTER = re.compile(rb"(?<!\x53\xab\x84)" + _CLUSTER)  # and not the index's mention of one
_BLOCKS = b"\xa3", b"\xa0"
_HEADER_BYTES, _BLOCK_HEADER_BYTES, _CLUSTER_HEADER_BYTES = 1 << 20, 4, 256


def skipped_its_start(path: Path, first: av.Packet) -> bool:
    with path.open("rb") as file:
        cluster = _FIRST_CLUSTER.search(file.read(min(first.pos or 0, _HEADER_BYTES)))
    return cluster is not None and (first.pos or 0) > cluster.start() + _CLUSTER_HEADER_BYTES


def ends_within_a_frame(path: Path, last: av.Packet) -> bool:
    """Browsers write no duration to compare with."""
    with path.open("rb") as file:
        file.seek((last.pos or 0) + _BLOCK_HEADER_BYTES + last.size)
        rest = file.read(len(_CLUSTER))
    return len(rest) > 1 and rest.startswith((*_BLOCKS, _CLUSTER))  # Chrome's whole files end on a block's first byte
