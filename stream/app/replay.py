"""An upload's results by the second, written while it is analysed, so that the page can show them at once."""

import json
import math
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from smilestream.app.readout import card_html, scene_json
from smilestream.output.overlay import Overlay
from smilestream.output.report import Card, own_picture
from smilestream.smile.results import Faces, FrameResult
from smilestream.system.files import atomic
from smilestream.usage.errors import SmilestreamError
from smilestream.video.reader import Video

_READING, _CARDS = "reading.json", "cards"
_SCENES_A_SECOND = 60
_SIDES = range(240, 1281, 80)
_SAME_START_S = 0.05  # browsers differ in where they put a start that is not 0


class ReplayWriter:
    """A video may be read more than once, and each reading gets a folder of its own."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self._folder, self._room, self._readings = folder, most_bytes, 0
        self._second: list[tuple[float, Faces]] = []

    def begin(self, video: Video) -> Callable[[FrameResult], None]:
        self._readings, self._second, info = self._readings + 1, [], video.info
        (self._folder / str(self._readings)).mkdir(parents=True)
        origin_s = video.sound_from_s
        same_clock = origin_s is not None and abs(origin_s - (info.offset_s or 0)) < _SAME_START_S
        same_picture = not (video.reading.turn_deg or info.still) and video.streams == 1
        reading = {"number": self._readings, "frame": (info.width, info.height), "turn_deg": video.reading.turn_deg}
        reading |= {"choice": video.reading.choice, "offset_s": origin_s if same_clock and same_picture else None}
        with atomic(self._folder / _READING) as temporary:
            temporary.write_text(json.dumps(reading))
        return self._write

    def _write(self, result: FrameResult) -> None:
        if self._second and int(result.time_s) > int(self._second[0][0]):
            self.flush()
        self._second.append((result.time_s, result.faces))
        if result.smiles:
            with (self._folder / str(self._readings) / _CARDS).open("a") as file:
                cards = (Card.of(smile, own_picture(smile)) for smile in result.smiles)
                file.writelines(json.dumps(card_html(card, seek=True)) + "\n" for card in cards)

    def flush(self) -> None:
        with atomic(self._folder / str(self._readings) / f"{int(self._second[0][0])}.pickle") as temporary:
            self._room -= temporary.write_bytes(pickle.dumps(self._second))
        self._second = []
        if self._room < 0:
            raise SmilestreamError("This video has too many faces for too long. Use smilestream analyze.")


class Replay:
    """Reads a folder that only this server writes to."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._overlays = folder, dict[tuple[int, int], Overlay]()

    @property
    def reading(self) -> dict[str, Any] | None:
        """With an `offset_s`, a player shows the file as it was analysed, and the frame of time t that much later."""
        try:
            return json.loads((self.folder / _READING).read_bytes())
        except FileNotFoundError:
            return None

    def cards(self, reading: dict[str, Any], start: int) -> list[str]:
        path = self.folder / str(reading["number"]) / _CARDS
        return list(map(json.loads, path.read_bytes().split(b"\n")[start:-1])) if path.exists() else []

    def scenes(self, reading: dict[str, Any], second: int, side: int) -> dict[str, Any] | None:
        """For a picture whose longer side is about so many pixels. None if that second has no analysed frame."""
        if not (frames := self._frames(reading, second)):
            return None
        side = min(_SIDES, key=lambda step: abs(step - side))
        scale = side / max(reading["frame"])
        size_wh = max(1, round(scale * reading["frame"][0])), max(1, round(scale * reading["frame"][1]))
        overlay = self._overlays.setdefault((reading["number"], side), Overlay(size_wh, scale))
        shown = frames[:: math.ceil(len(frames) / _SCENES_A_SECOND)]
        return {"size": size_wh, "scenes": [(time_s, scene_json(overlay.scene(faces))) for time_s, faces in shown]}

    def faces(self, reading: dict[str, Any]) -> Iterator[Faces]:
        """Of every frame."""
        for second in sorted(int(path.stem) for path in (self.folder / str(reading["number"])).glob("[0-9]*.pickle")):
            yield from (faces for _, faces in self._frames(reading, second))

    def _frames(self, reading: dict[str, Any], second: int) -> list[tuple[float, Faces]]:
        try:
            return pickle.loads((self.folder / str(reading["number"]) / f"{second}.pickle").read_bytes())
        except OSError:
            return []
