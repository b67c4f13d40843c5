import httpx
import numpy as np
import pandas as pd
import pytest
from media import portrait
from mouths import EMOTIONS, make_mouths, write_study
from PIL import Image
from running import app_server, packed, train
from scipy.special import softmax

import smilestream
from smilestream import SmilestreamError
from smilestream.networks.models import Models
from smilestream.signals.perception import PerceptionModel
from smilestream.training.rmmr.ratings import read_ratings


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path)


def rmmr(folder, *options, name="rmmr"):
    files = folder / "ratings.csv", "--stimuli", folder / "stimuli.csv"
    return train(name, *files, "--stimulus-column", "smile", "-o", folder / "out", *options).output


def read(path):
    return read_ratings(path, [str(i + 1) for i in range(27)], "smile", None, None)


@pytest.mark.parametrize("features", ["B", "C"])
def test_onnx_matches_python(study, tmp_path, features):
    rmmr(tmp_path, "--eye-distance", 200, "--features", features, "--penalty", "mcp")
    fitted = pd.read_csv(tmp_path / "out/fitted.csv")
    assert list(fitted) == ["smile", *EMOTIONS]
    np.testing.assert_allclose(PerceptionModel(Models(tmp_path / "out"))(make_mouths()[0]), fitted[EMOTIONS], atol=1e-5)
    assert np.corrcoef(fitted["Joy"], study[1]["extent"])[0, 1] > 0.4


def test_a_users_model_runs_in_analyze_and_the_app(study, tmp_path, clip, frames):
    rmmr(tmp_path, "--eye-distance", 200)
    analysis = smilestream.analyze(clip, tmp_path / "results", models=tmp_path / "out")
    assert list(analysis.frames)[-3:] == list(analysis.smiles)[-3:] == [f"p_{name}" for name in EMOTIONS]
    with app_server("--models", tmp_path / "out") as (url, _):
        token = httpx.post(f"{url}smilestream/sessions").json()["token"]
        live = httpx.post(f"{url}smilestream/sessions/{token}/frames", content=packed(frames[0])).json()["face"]
        explored = httpx.post(f"{url}smilestream/explore", json={"amounts": [0, 0, 0]}).json()
    assert [name for name, _ in live["emotions"]] == [name for name, _ in explored["emotions"]] == EMOTIONS


def test_coordinates_of_unknown_unit_or_order_are_not_exported(study, tmp_path):
    assert "No ONNX file: the coordinates' unit and point order are unknown" in rmmr(tmp_path, "--features", "B,C")
    assert (tmp_path / "out/report.html").read_text().count("data:image/png") == 6
    assert not (tmp_path / "out/perception.onnx").exists()
    with pytest.raises(SmilestreamError, match="eye distances wide"):
        rmmr(tmp_path, "--eye-distance", 1)
    study[1].rename(columns={"x2": "x9", "x9": "x2"}).to_csv(tmp_path / "stimuli.csv", index=False)
    with pytest.raises(SmilestreamError, match="must start at the corner"):
        rmmr(tmp_path, "--eye-distance", 200)


def test_stimuli_may_be_pictures_and_ratings_votes(tmp_path):
    smiles = np.linspace(0, 1, 8)
    for i, smile in enumerate(smiles):
        Image.fromarray(portrait(smile)).save(tmp_path / f"{i}.png")
    pd.DataFrame({"smile": range(8), "image": [f"{i}.png" for i in range(8)]}).to_csv(
        tmp_path / "stimuli.csv", index=False
    )
    votes = (5 + 90 * smiles).round()
    pd.DataFrame({"smile": range(8), "warm": votes, "cold": 100 - votes}).to_csv(tmp_path / "ratings.csv", index=False)
    rmmr(tmp_path)
    assert smilestream.analyze(tmp_path / "7.png", models=tmp_path / "out").frames["p_warm"].item() > 0.85


@pytest.mark.parametrize(
    "save",
    [
        lambda table, path: table.to_csv(path, sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n"),
        lambda table, path: table.rename(columns={"smile": " SMILE", "rater": "Rater"}).to_csv(path, sep="\t"),
        lambda table, path: path.write_text(
            "Smile study, spring\n\n" + table.to_csv(index=False).replace("\n", "\n,,,,\n\n")
        ),
        lambda table, path: table.assign(Remarks="seen twice").to_csv(path, index=False),
        lambda table, path: table.astype(float).to_csv(path, sep=";", decimal=",", index=False),
        lambda table, path: table.astype(dict.fromkeys(EMOTIONS, bool)).to_csv(path, index=False),
        lambda table, path: table.astype(str).replace("0", "").to_csv(path, index=False),
        lambda table, path: table.to_excel(path.with_suffix(".xlsx"), index=False, startrow=2),
    ],
)
def test_ratings_as_people_save_them(study, tmp_path, save):
    save(study[0], tmp_path / "saved.csv")
    clean, saved = read(tmp_path / "ratings.csv"), read(next(tmp_path.glob("saved.*")))
    assert saved.emotions == clean.emotions and len(set(saved.rater)) == 40
    np.testing.assert_array_equal(saved.counts, clean.counts)
    np.testing.assert_array_equal(saved.stimulus, clean.stimulus)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(smile=table["smile"].mask(table.index == 3, 99)), "line 5: the stimulus '99'"),
        (lambda table: table.assign(rater="#REF!"), "rater is missing"),
        (lambda table: table.assign(age=30), "age is 30"),
        (lambda table: table.assign(Joy=table["Joy"].mask(table.index == 0)), "line 2: Joy is empty"),
        (lambda table: table.assign(Joy=-table["Joy"]), "Joy is '-1'"),
        (lambda table: table.drop(columns="smile"), "no header row with a column 'smile'"),
    ],
)
def test_doubtful_ratings_are_named(study, tmp_path, change, message):
    change(study[0]).to_csv(tmp_path / "ratings.csv", index=False)
    with pytest.raises(SmilestreamError, match=message):
        read(tmp_path / "ratings.csv")


def test_empty_rows_unpicked_emotions_and_constant_features_are_handled(study, tmp_path):
    ratings, stimuli = study
    ratings.loc[:1, EMOTIONS] = 0
    ratings.assign(**{"=<script>$x^$": 0}).to_csv(tmp_path / "ratings.csv", index=False)
    stimuli.assign(flat=2.5).to_csv(tmp_path / "stimuli.csv", index=False)
    said = rmmr(tmp_path, "--features", "x1,flat")
    assert all(words in said for words in ("2 row(s) with no pick", "Nobody picked =<script>", "without effect: flat"))
    assert (pd.read_csv(tmp_path / "out/fitted.csv")["'=<script>$x^$"] == 0).all()
    assert "<script>$" not in (tmp_path / "out/report.html").read_text()


def test_a_simulation_resumes(study, tmp_path):
    options = "--features", "C", "--replications", 1, "--jobs", 1
    rmmr(tmp_path, *options, name="simulate")
    errors = pd.read_csv(tmp_path / "out/errors.csv")
    assert (
        len(errors) == 18 and errors.groupby("variance")["mae"].mean()[["none", "low", "high"]].is_monotonic_increasing
    )
    lost, *kept = sorted((tmp_path / "out/trials").iterdir())
    lost.unlink()
    times = [path.stat().st_mtime_ns for path in kept]
    rmmr(tmp_path, *options, name="simulate")
    assert [path.stat().st_mtime_ns for path in kept] == times
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out/errors.csv"), errors)


def test_the_defaults_recover_the_truth(data, tmp_path):
    train(
        "rmmr",
        data / "rmmr/paper_ratings.csv",
        "--stimuli",
        data / "rmmr/stimuli.csv",
        "--stimulus-column",
        "smile",
        "-o",
        tmp_path,
    )
    truth = softmax(pd.read_csv(data / "rmmr/stimuli.csv").filter(like="eta_").to_numpy(), axis=1)
    assert np.abs(pd.read_csv(tmp_path / "fitted.csv", index_col="smile").to_numpy() - truth).mean() <= 0.025
