"""What a smile model was trained on. It gets exactly that, or is refused."""

import math
from dataclasses import asdict, dataclass, fields
from typing import Any

from smilestream.face.align import check_alignment
from smilestream.face.topology import POINTS
from smilestream.networks.inference import Network
from smilestream.networks.models import MARKERS, Models
from smilestream.signals.catalogue import COLUMN
from smilestream.smile.windows import Timing
from smilestream.usage.errors import SmilestreamError


def strength_id() -> str:
    """Names the network behind the signal `strength`."""
    return Models(MARKERS).hashes("smile_strength")["smile_strength"]


@dataclass(frozen=True)
class Contract:
    timing: Timing
    landmark_ids: tuple[int, ...]
    signals: tuple[str, ...]
    alignment: str
    strength: str
    averaged_windows: int  # in a verdict
    min_frame_rate_hz: float
    knows_speech: bool

    def to_metadata(self) -> dict[str, Any]:
        """For the head. The landmarks are the encoder's."""
        values = asdict(self)
        del values["landmark_ids"]
        return values.pop("timing") | values

    @staticmethod
    def of(encoder: Network, head: Network) -> Contract:
        timing = Timing(*head.require(*(field.name for field in fields(Timing))))
        (landmark_ids,) = encoder.require("landmark_ids")
        signals, *others = head.require(*(field.name for field in fields(Contract)[2:]))
        try:
            contract = Contract(timing, tuple(landmark_ids), tuple(signals), *others)
            contract.check(head.path)
            contract._check_shapes(encoder, head)
        except TypeError as error:
            raise SmilestreamError(f"{head.path} is damaged: its metadata has a value of the wrong kind") from error
        return contract

    def check(self, model: object) -> None:
        """Refuses what this release can't provide. `model` is named in the message."""
        check_alignment(self.alignment, model)
        if unknown := [name for name in self.signals if name not in COLUMN]:
            raise SmilestreamError(f"{model} takes the signal {unknown[0]!r}, which this release does not have")
        if "strength" in self.signals and self.strength != strength_id():
            raise SmilestreamError(
                f"{model} was trained on the smile strength {self.strength[:12]}, "
                f"and this release has {strength_id()[:12]}: train it again"
            )
        if not set(self.landmark_ids) <= set(range(POINTS)):
            raise SmilestreamError(f"{model} takes landmarks that the mesh of {POINTS} points does not have")
        for name, value in (asdict(self.timing) | {"averaged_windows": self.averaged_windows}).items():
            if name != "motion" and not 0 < value < math.inf:
                raise SmilestreamError(f"{model} asks for a window that can't be cut: its {name} is {value}")

    def _check_shapes(self, encoder: Network, head: Network) -> None:
        """What the model says of itself must be what its network takes."""
        timing, shapes = self.timing, encoder.input_shapes | head.input_shapes
        sizes = {
            "landmarks": (len(self.landmark_ids), shapes["points"][-2]),
            "axes of its landmarks": (3 + timing.motion, len(shapes["points"])),
            "steps in a window": (timing.window, shapes["tokens"][1]),
        }
        if "markers" in shapes:
            sizes["signals"] = len(self.signals), shapes["markers"][2]
            sizes["samples of its signals in a window"] = timing.signal_samples, shapes["markers"][1]
        for what, (declared, taken) in sizes.items():
            if declared != taken:
                raise SmilestreamError(f"{head.path} declares {declared} {what}, but its network takes {taken}")
