"""Checkpoints: tensors and plain values only, so that loading one never runs code."""

from pathlib import Path
from typing import Any

import torch

from smilestream.networks.inference import SHIPPED
from smilestream.system.files import atomic
from smilestream.training.meshsmilenet.recipes import Recipe
from smilestream.training.meshsmilenet.student import Network, new_network
from smilestream.usage.errors import SmilestreamError

CHECKPOINT, WEIGHTS = "checkpoint.pt", "smile_weights.pt"


def save_checkpoint(path: Path, model: Network, recipe: Recipe, **state: Any) -> None:
    with atomic(path) as temporary, temporary.open("wb") as file:  # by name, the archive would record that name
        torch.save({**recipe.stored(), "model": model.state_dict(), **state}, file)


def load_checkpoint(path: Path) -> tuple[Network, Recipe, dict[str, Any]]:
    if not path.is_file():
        raise SmilestreamError(f"{path}: no such checkpoint")
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        recipe = Recipe.read(state, path)
        recipe.contract.check(path)
        model = new_network(recipe.config)
        model.load_state_dict(state["model"])
    except SmilestreamError:
        raise
    except Exception as error:  # torch.load's errors have no common base
        raise SmilestreamError(f"{path} is damaged, or is not a smilestream checkpoint") from error
    return model.eval(), recipe, state


def find_weights(name: str) -> Path:
    """The file behind `shipped`, a run's folder, an exported folder or a file's path."""
    path = SHIPPED if name == "shipped" else Path(name)
    if path.is_dir():
        return path / (CHECKPOINT if (path / CHECKPOINT).exists() else WEIGHTS)
    return path
