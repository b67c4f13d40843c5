"""Holds the tables' numbers. After a change that is meant to move them, `make golden` renews the files."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import smilestream
from smilestream.networks.inference import Network

GOLDEN = Path(__file__).with_name("golden")
SAMPLE = Path(smilestream.__file__).parent / "app/scripts/sample.mp4"
# By a column's last word, the mean and the largest difference. They leave room above 100 seeds of `round_otherwise`.
TOLERANCES = {
    "deg": (0.2, 1),
    "px": (0.5, 4),
    "iod": (0.002, 0.015),
    "s": (0.02, 0.07),
    "spontaneous": (0.035, 0.12),
    "happy": (0.03, 0.15),  # a smile's profile is that of its apex, which may move by a frame
}
OTHER_TOLERANCES = 0.012, 0.06
REAL = ["videos/single_face.mp4", "everyday/d19.mp4", "pedfe/clips/10_fg_1.avi"]


def made_tables():
    analysis = smilestream.analyze(SAMPLE)
    return {"frames": analysis.frames[::5], "smiles": analysis.smiles, "faces": analysis.faces}


def real_smiles(data):
    return pd.concat({name: smilestream.analyze(data / name).smiles for name in REAL}, names=["video"]).reset_index(0)


def round_otherwise(monkeypatch, seed):
    """Changes the networks' outputs by a millionth, as another processor would. Tracking feeds that back."""
    exact = Network.__call__

    def inexact(network, *inputs):
        rng = np.random.default_rng(seed)  # for each call, as they come from several threads
        return [(values * rng.normal(1, 1e-6, values.shape)).astype(values.dtype) for values in exact(network, *inputs)]

    monkeypatch.setattr(Network, "__call__", inexact)


def assert_golden(table, name):
    golden = pd.read_csv(GOLDEN / f"{name}.csv")
    assert len(table) == len(golden)
    for column, expected in golden.items():
        found, (mean, largest) = table[column], TOLERANCES.get(column.rpartition("_")[2], OTHER_TOLERANCES)
        assert found.isna().tolist() == expected.isna().tolist(), column
        found, expected = found.dropna().tolist(), expected.dropna()
        assert found == pytest.approx(expected.tolist(), abs=largest), column
        if expected.dtype == float:
            assert (expected - found).abs().sum() <= mean * len(found), column


@pytest.mark.parametrize("other_processor", [False, True])
def test_the_made_clips_tables(monkeypatch, other_processor):
    if other_processor:
        round_otherwise(monkeypatch, seed=0)
    for name, table in made_tables().items():
        assert_golden(table, name)


def test_the_smiles_of_three_real_clips(data):
    assert_golden(real_smiles(data), "real_smiles")


if __name__ == "__main__":
    for name, table in (made_tables() | {"real_smiles": real_smiles(Path(sys.argv[1]))}).items():
        table.to_csv(GOLDEN / f"{name}.csv", index=False, float_format="%.4f")
