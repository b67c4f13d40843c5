"""The presets: a network and the way to train it."""

import math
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
    preset: str = "paper"  # that it comes from, which may have changed since
    epochs: int = 300
    batch: int = 16
    learning_rate: float = 5e-4
    weight_decay: float = 0.01
    decay_rate: bool = False  # whether the learning rate warms up and decays
    variants: int = 0  # varied copies of each clip, cut as the stream cuts them; 0: any 16 consecutive frames
    moved: int = 0  # copies of each clip on other faces and at other paces, which the teacher labels
    averaged: int = 5  # windows in a smile's verdict
    marker_penalty: float = 1.0  # ridge penalty on the marker dynamics
    face_swap: float = 0.0  # each window's face moves by this share of the difference between two training people's
    seed: int = 0

    @property
    def contract(self) -> Contract:
        c = self.config
        fed = c.timing, tuple(c.landmark_ids), c.markers.names, c.alignment, c.strength
        return Contract(*fed, self.averaged, MIN_FRAME_RATE_HZ, knows_speech=c.motion)

    def stored(self) -> dict[str, Any]:
        return {"format": FORMAT, "recipe": asdict(self)}

    @staticmethod
    def read(stored: dict[str, Any], path: Path) -> Recipe:
        """From a checkpoint or a run's description, of any released format."""
        version, values = stored.get("format", 1), stored["recipe"]
        if version > FORMAT:
            raise SmilestreamError(f"{path} has format {version}, newer than this release reads: upgrade smilestream")
        config = values["config"] | {"widths": tuple(values["config"]["widths"])}
        if version == 1:
            markers = MARKERS_1 if config["marker_share"] else Markers()
            config |= {"markers": markers, "alignment": ALIGNMENT_1, "strength": STRENGTH_1}
            values = values | {"preset": "small" if values["variants"] else "paper"}
        else:
            config["markers"] = Markers(**{kind: tuple(names) for kind, names in config["markers"].items()})
        return Recipe(**values | {"config": Config(**config)})


SMALL = Config(
    rate_hz=6.0,
    motion=True,
    lead_s=0.6,
    all_points=False,
    curvenet=False,
    widths=(32,),
    heads=2,
    spatial_blocks=1,
    temporal_blocks=1,
    dropout=0.0,
    markers=MARKERS_1,
)
PRESETS = {
    "paper": Recipe(),
    "small": Recipe(
        SMALL, "small", 3, 32, learning_rate=3e-3, weight_decay=0.05, decay_rate=True, variants=4, moved=12, averaged=1
    ),
}


def at_rate(config: Config, rate_hz: float, same_duration: bool) -> Config:
    """With as many steps, as the paper varies it, or else with as long a window."""
    window = math.ceil(config.window * rate_hz / config.rate_hz) if same_duration else config.window
    return replace(config, rate_hz=rate_hz, window=window)


def ablated(recipe: Recipe) -> dict[str, Recipe]:
    """The paper's ablations. They leave out a marker branch, which would hide what the mesh branch loses."""
    mesh = replace(recipe.config, marker_share=0.0)
    configs = {
        "mesh only": mesh,
        **({"no CurveNet": replace(mesh, curvenet=False)} if mesh.curvenet else {}),
        "spatial only": replace(mesh, temporal_blocks=0),
        "temporal only": replace(mesh, spatial_blocks=0),
        **{f"{rate:g} steps a second": at_rate(mesh, rate, same_duration=True) for rate in (2.0, 10.0)},
    }
    return {name: replace(recipe, config=config) for name, config in configs.items() if config != recipe.config}
