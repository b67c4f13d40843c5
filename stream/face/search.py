"""Decides when and where the detector looks for new faces. A look costs more than following two faces."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from smilestream.face.detector import INPUT
from smilestream.face.region import QUARTER, Region
from smilestream.face.sighting import Sighting
from smilestream.video.frame import Frame

# Sides of the views, as shares of the frame's longer side. The detector sees a face from about a tenth of a view's
# side, and misses some that fill half of it: most often those in dim light, or with dark skin.
_WIDE, _TILE, _FINE_TILE = 2.0, 0.5625, 0.3
_SMALL = 0.12  # a face's crop: where one is this small, others may be smaller
_EVERY_S = 1 / 3
_EVERY_EMPTY_S = 0.1  # while nobody is in view or somebody has just gone
_JUST_GONE_S = 2.0
_THOROUGH_EVERY_S = 2.0
_CUT_CHANGE = 8.0  # mean change of a thumbnail's bytes that may be a cut


class Search:
    def __init__(self) -> None:
        self._thumbnail: np.ndarray | None = None
        self._change = self._roll_rad = 0.0  # views are turned as the last face was
        self._searched_s = self._lost_s = self._thorough_s = -math.inf
        self._searches = 0

    def views(self, frame: Frame, found: Sequence[Sighting], lost: bool) -> Iterator[Region]:
        """All usual views after a cut or a loss; otherwise they take turns. The caller adds to `found` meanwhile."""
        if found:
            self._roll_rad = found[0].region.quarters * QUARTER
        if lost:
            self._lost_s = frame.time_s
        cut, expected = self._is_cut(frame), frame.time_s - self._lost_s <= _JUST_GONE_S
        every_s = _EVERY_S if found and not expected else _EVERY_EMPTY_S
        if not (cut or lost or frame.time_s - self._searched_s >= every_s - 1e-3):
            return
        self._searched_s = frame.time_s
        whole = Region(frame.size_wh[0] / 2, frame.size_wh[1] / 2, max(frame.size_wh), self._roll_rad)
        wide, tiles, fine = replace(whole, side=_WIDE * whole.side), _tiles(whole, _TILE), _tiles(whole, _FINE_TILE)

        def small() -> bool:
            return any(sighting.region.side < _SMALL * whole.side for sighting in found)

        if cut or lost:
            yield from (whole, *tiles)
            if not found:
                yield wide
            if (
                cut
                and not self._is_blank()
                and frame.time_s - self._thorough_s >= _THOROUGH_EVERY_S
                and (small() or not found)
            ):
                self._thorough_s = frame.time_s
                yield from itertools.takewhile(lambda _: not found, turned([whole, wide, *tiles]))
                yield from fine if small() or not found else ()
            return
        count = self._searches = self._searches + 1
        if found or expected or count % 3:
            usual = [whole, *tiles] if found else [whole, *tiles, wide]
            yield _in_turn(usual, count if found or expected else count - count // 3)
        else:
            yield _in_turn(turned([whole]) if count % 2 else [*fine, *turned([wide, *tiles])], count // 6)
        if fine and small():
            yield _in_turn(fine, count)

    def _is_blank(self) -> bool:
        return self._thumbnail is not None and np.ptp(self._thumbnail) == 0

    def _is_cut(self, frame: Frame) -> bool:
        width, height = frame.size_wh
        thumbnail = frame.crop(np.array([[width / 16, 0, width / 32], [0, height / 16, height / 32]]), 16)
        before, self._thumbnail = self._thumbnail, thumbnail
        if before is None:
            return True
        usual, self._change = self._change, cv2.norm(before, thumbnail, cv2.NORM_L1) / thumbnail.size
        return self._change > max(_CUT_CHANGE, 3 * usual)


def turned(views: Sequence[Region]) -> list[Region]:
    """Each view in the three other quarter turns."""
    return [replace(view, roll_rad=view.roll_rad + quarters * QUARTER) for view in views for quarters in (1, 2, 3)]


def _in_turn(views: Sequence[Region], count: int) -> Region:
    return views[count % len(views)]


def _tiles(whole: Region, share: float) -> list[Region]:
    """Overlapping squares that cover the frame, unless the detector would have to enlarge them."""
    side = share * whole.side
    if side < INPUT:
        return []
    xs, ys = (
        np.linspace(side / 2, extent - side / 2, math.ceil(1 + (extent - side) / (0.85 * side))).tolist()
        if extent > 1.02 * side
        else [extent / 2]
        for extent in (2 * whole.x, 2 * whole.y)
    )
    return [Region(x, y, side, whole.roll_rad) for y in ys for x in xs]
