"""The presets: a network and the way to train it."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from smilestream.networks.formats import ALIGNMENT_1, STRENGTH_1
from smilestream.smile.contract import Contract
from smilestream.training.meshsmilenet.dynamics import Markers
from smilestream.training.meshsmilenet.model import Config
from smilestream.usage.errors import SmilestreamError

FORMAT = 2  # of checkpoints and runs, which both hold a recipe
MIN_FRAME_RATE_HZ = 10.0  # the lowest that training varies clips to, and that benchmarks/accuracy.py checks
MARKERS_1 = Markers(  # what format 1 means
    shape=(
        *("corners", "strength", "extent", "dental_show", "angle", "eyes", "brows", "brow_gap", "cheeks"),
        *("lower_lids", "upper_lids", "jaw", "upper_lip", "lower_lip", "lip_thickness", "nose_width"),
    ),
    up_down=("gaze_down", "pitch"),
    sideways=("gaze_left", "yaw", "asymmetry"),
)


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's."""

    config: Config = field(default_factory=Config)
    epochs: int = 300
    batch: int = 16
    learning_rate: float = 5e-4
    weight_decay: float = 0.01
    decay_rate: bool = False  # whether the learning rate warms up and decays
    variants: int = 0  # varied copies of each clip, cut as the stream cuts them; 0: any 16 consecutive frames
    averaged: int = 5  # windows in a smile's verdict
    marker_penalty: float = 1.0  # ridge penalty on the marker dynamics
    face_swap: float = 0.0  # each window's face moves by this share of the difference between two training people's
    seed: int = 0

    @property
    def contract(self) -> Contract:
        c = self.config
        return Contract(
            c.timing, tuple(c.landmark_ids), c.markers.names, c.alignment, c.strength, self.averaged, MIN_FRAME_RATE_HZ
        )

    def stored(self) -> dict[str, Any]:
        return {"format": FORMAT, "recipe": asdict(self)}

    @staticmethod
    def read(stored: dict[str, Any], path: Path) -> "Recipe":
        """From a checkpoint or a run's description, of any released format."""
        version, values = stored.get("format", 1), stored["recipe"]
        if version > FORMAT:
            raise SmilestreamError(f"{path} has format {version}, newer than this release reads: upgrade smilestream")
        config = values["config"] | {"widths": tuple(values["config"]["widths"])}
        if version == 1:
            markers = MARKERS_1 if config["marker_share"] else Markers()
            config |= {"markers": markers, "alignment": ALIGNMENT_1, "strength": STRENGTH_1}
        else:
            config["markers"] = Markers(**{kind: tuple(names) for kind, names in config["markers"].items()})
        return Recipe(**values | {"config": Config(**config)})


SMALL = Config(
    lead_s=0.6,
    all_points=False,
    widths=(16, 16, 16, 32, 32),
    neighbours=6,
    curves=8,
    steps=3,
    tokens=8,
    heads=2,
    spatial_blocks=1,
    temporal_blocks=1,
    relative=True,
    marker_share=0.85,
    markers=MARKERS_1,
)
PRESETS = {
    "paper": Recipe(),
    "small": Recipe(
        SMALL, epochs=16, learning_rate=2e-3, weight_decay=0.05, decay_rate=True, variants=16, averaged=1, face_swap=0.5
    ),
}


def ablated(recipe: Recipe) -> dict[str, Recipe]:
    """The paper's ablations. They leave the markers out, which would hide what the mesh branch loses."""
    changes: dict[str, dict[str, Any]] = {
        "mesh only": {},
        "no CurveNet": {"curvenet": False},
        "spatial only": {"temporal_blocks": 0},
        "temporal only": {"spatial_blocks": 0},
        **{f"{rate} frames a second": {"rate_hz": float(rate)} for rate in (2, 10)},
    }
    if not recipe.config.marker_share:
        del changes["mesh only"]
    return {
        name: replace(recipe, config=replace(recipe.config, marker_share=0.0, markers=Markers(), **change))
        for name, change in changes.items()
    }
