"""The smiles' pictures of an earlier result, for a report that is made without the video."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

from smilestream.output.report import REPORT
from smilestream.smile.results import Smile

SPARE = "spare_pictures.json"  # of smiles that a rescore has lost, and that the next may find again
_URL = r"data:image/jpeg;base64,[\w+/=]+"
_CARD = re.compile(rf'id="smile-(\d+)-(\d+)">\s*<div>\s*<img src="({_URL})"')
_ROUNDING_S = 1e-3


class EarlierPictures:
    def __init__(self, folder: Path, smiles: list[dict[str, str]]) -> None:
        self._urls: dict[int, dict[float, str]] = defaultdict(dict)  # by face and time
        if (folder / SPARE).is_file():
            for face, time_s, url in json.loads((folder / SPARE).read_bytes()):
                if re.fullmatch(_URL, url):
                    self._urls[face][time_s] = url
        if (folder / REPORT).is_file():
            page = (folder / REPORT).read_text(encoding="utf-8", errors="replace")
            cards = {(face, int(number)): url for face, number, url in _CARD.findall(page)}
            counts: Counter[str] = Counter()
            for row in sorted(smiles, key=lambda row: float(row["onset_s"])):
                counts[row["face"]] += 1
                if url := cards.get((row["face"], counts[row["face"]])):
                    self._urls[int(row["face"])][float(row["apex_s"])] = url

    def take(self, smile: Smile) -> str | None:
        """The picture nearest to its apex, of those taken during it."""
        urls = self._urls[smile.face]
        during = [t for t in urls if smile.onset_s - _ROUNDING_S <= t <= smile.offset_s + _ROUNDING_S]
        return urls.pop(min(during, key=lambda t: abs(t - smile.apex_s))) if during else None

    def write_spare(self, folder: Path) -> None:
        if spare := [(face, time_s, url) for face, urls in self._urls.items() for time_s, url in urls.items()]:
            (folder / SPARE).write_text(json.dumps(spare), encoding="utf-8")
