"""A run's folder: what `fit` and `evaluate` make of one dataset with one recipe, and `export` reads."""

import json
from pathlib import Path

import pandas as pd

from smilestream.system.files import atomic, sha256
from smilestream.training.meshsmilenet.clips import TABLE
from smilestream.training.meshsmilenet.recipes import Recipe
from smilestream.usage.errors import SmilestreamError

SCORES = "scores.csv"
_DESCRIPTION = "run.json"


def claim_run(folder: Path, dataset: Path, recipe: Recipe, start_from: Path | None) -> None:
    """Makes sure that a folder never mixes runs, so that its scores calibrate the model beside them."""
    description = {
        "data": sha256(dataset / TABLE),
        "start_from": start_from and sha256(start_from),
        "recipe": recipe.to_dict(),
    }
    text, path = json.dumps(description, indent=2), folder / _DESCRIPTION
    if not path.exists():
        if folder.is_dir() and any(folder.iterdir()):
            raise SmilestreamError(f"{folder} holds files that are not a run's: choose an empty folder")
        with atomic(path) as temporary:
            temporary.write_text(text, encoding="utf-8")
    elif path.read_text(encoding="utf-8") != text:
        raise SmilestreamError(f"{folder} holds a run with other data or settings: choose another folder")


def read_scores(folder: Path) -> pd.DataFrame:
    if not (folder / SCORES).is_file():
        raise SmilestreamError(f"{folder} has no {SCORES}: run smilestream-train evaluate into it")
    return pd.read_csv(folder / SCORES, dtype={"path": str, "subject": str}, keep_default_na=False, na_values=[""])
