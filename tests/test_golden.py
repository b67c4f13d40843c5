"""Holds the tables' numbers. After a change that is meant to move them, `make golden` renews the files."""

import sys
from pathlib import Path

import pandas as pd
import pytest

import smilestream

GOLDEN = Path(__file__).with_name("golden")
SAMPLE = Path(smilestream.__file__).parent / "app/scripts/sample.mp4"
# By a column's last word. With AVX2 and with AVX-512 the tables differ by up to two thirds of these.
TOLERANCES = {"deg": 0.4, "px": 1, "iod": 0.005, "s": 0.035, "spontaneous": 0.06}
REAL = ["videos/single_face.mp4", "everyday/d19.mp4", "pedfe/clips/10_fg_1.avi"]


def made_tables():
    analysis = smilestream.analyze(SAMPLE)
    return {"frames": analysis.frames[::5], "smiles": analysis.smiles, "faces": analysis.faces}


def real_smiles(data):
    return pd.concat({name: smilestream.analyze(data / name).smiles for name in REAL}, names=["video"]).reset_index(0)


def assert_golden(table, name):
    """The tolerance is for other processors' rounding, which tracking feeds back."""
    golden = pd.read_csv(GOLDEN / f"{name}.csv")
    assert len(table) == len(golden)
    for column, expected in golden.items():
        found, tolerance = table[column], TOLERANCES.get(column.rpartition("_")[2], 0.02)
        assert found.isna().tolist() == expected.isna().tolist(), column
        assert found.dropna().tolist() == pytest.approx(expected.dropna().tolist(), abs=tolerance), column


def test_the_made_clips_tables():
    for name, table in made_tables().items():
        assert_golden(table, name)


def test_the_smiles_of_three_real_clips(data):
    assert_golden(real_smiles(data), "real_smiles")


if __name__ == "__main__":
    for name, table in (made_tables() | {"real_smiles": real_smiles(Path(sys.argv[1]))}).items():
        table.to_csv(GOLDEN / f"{name}.csv", index=False, float_format="%.4f")
