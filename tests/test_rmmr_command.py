import httpx
import numpy as np
import pandas as pd
import pytest
from media import portrait
from mouths import EMOTIONS, category_study, make_mouths, write_study
from PIL import Image
from running import app_server, packed, train
from scipy.special import softmax

import smilestream
from smilestream import SmilestreamError
from smilestream.networks.models import Models
from smilestream.research.sheets import read_table
from smilestream.signals.mouth import proportions
from smilestream.signals.perception import PerceptionModel
from smilestream.training.rmmr.answers import Form
from smilestream.training.rmmr.ratings import read_ratings


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path)


def rmmr(folder, *options, name="rmmr"):
    files = folder / "ratings.csv", "--stimuli", folder / "stimuli.csv"
    return train(name, *files, "--stimulus-column", "smile", "-o", folder / "out", *options, "--jobs", 1).output


def read(path, **form):
    return read_ratings(read_table(path, "smile"), [str(i + 1) for i in range(27)], "smile", None, Form(**form))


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
    report = (tmp_path / "out/report.html").read_text()
    assert report.count("<figure>") == report.count("<figcaption>") == 9 and report.count("<polygon") == 27 + 9
    assert pd.read_csv(tmp_path / "out/comparison.csv")["features"].tolist() == ["B", "C"]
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
    from_table = (tmp_path / "out/fitted.csv").read_text()
    rmmr(tmp_path, "--stimuli", tmp_path)
    assert (tmp_path / "out/fitted.csv").read_text() == from_table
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
        (lambda table: table.assign(took=table.index % 7 * 90), r'took \(reaches 540.*--emotions "Joy,Unease,Mépris"'),
        (lambda table: table.assign(teeth=table["smile"] % 2), "teeth .never differs within a stimulus"),
        (lambda table: table.assign(Correct=table.index % 2), "Correct .by its name"),
        (lambda table: table.assign(Joy=table["Joy"].mask(table.index == 0, "1?")), "line 2: Joy is '1.'"),
        (lambda table: table.assign(Joy=-table["Joy"]), "from -1 to 1, which look like ratings on a scale"),
        (lambda table: table.melt(["rater", "smile"], var_name="emotion"), "has a row for every emotion"),
        (lambda table: table[["rater", "smile"]].assign(said="Joy"), "--choice-column: said"),
        (lambda table: table.drop(columns="smile"), "no header row with a column 'smile'"),
    ],
)
def test_doubtful_ratings_are_named(study, tmp_path, change, message):
    change(study[0]).to_csv(tmp_path / "ratings.csv", index=False)
    with pytest.raises(SmilestreamError, match=message):
        read(tmp_path / "ratings.csv")


def test_a_scale_is_read_only_as_the_user_says(study, tmp_path):
    path, ratings = tmp_path / "scale.csv", study[0].assign(**dict.fromkeys(EMOTIONS, 0))
    ratings[EMOTIONS] = values = np.random.default_rng(0).integers(5, size=(len(ratings), 3))
    ratings.assign(morph=ratings["smile"] % 3 + 1, Summe=values.sum(axis=1)).to_csv(path, index=False)
    with pytest.raises(SmilestreamError, match=r"--threshold T.*--strongest.*morph.*Summe \(the sum"):
        read(path)
    strongest = (values == values.max(axis=1, keepdims=True)) & (values > 0)
    for form, picks in (({"threshold": 3}, values >= 3), ({"strongest": True}, strongest), ({"counts": True}, values)):
        found = read(path, **form)
        assert found.emotions == EMOTIONS
        np.testing.assert_array_equal(found.counts, picks[picks.any(axis=1)])
    ratings.assign(Joy=ratings["Joy"].mask(ratings.index == 5, 99)).to_csv(path, index=False)
    with pytest.raises(SmilestreamError, match="line 7: Joy is '99', which is no rating"):
        read(path, threshold=3, emotions=EMOTIONS)


def test_blank_ratings_are_counted_and_the_long_form_equals_the_wide(study, tmp_path):
    ratings, clean = study[0], read(tmp_path / "ratings.csv")
    ratings.assign(Joy=ratings["Joy"].mask(ratings.index < 3)).to_csv(tmp_path / "blank.csv", index=False)
    blank = read(tmp_path / "blank.csv")
    assert blank.notes == ["3 row(s) with blank cells are left out, the first on line 2."]
    np.testing.assert_array_equal(blank.counts, clean.counts[3:])
    chosen = [";".join(np.array(EMOTIONS)[row == 1]) for row in ratings[EMOTIONS].to_numpy()]
    long = ratings.drop(columns=EMOTIONS).assign(RT=ratings.index % 9 * 70, Response=chosen)
    long.assign(Response=long["Response"].mask(long.index > 99, long["Response"].str.upper())).to_csv(
        tmp_path / "l.csv"
    )
    assert read(tmp_path / "l.csv").emotions == sorted(EMOTIONS)
    np.testing.assert_array_equal(read(tmp_path / "l.csv", emotions=EMOTIONS).counts, clean.counts)


def test_a_category_is_recovered_with_intervals_and_noise_selects_nothing(tmp_path):
    def run(strength):
        ratings, stimuli, truth = category_study(0, strength)
        ratings.assign(brightness=stimuli["brightness"][ratings["smile"]].to_numpy()).to_csv(tmp_path / "ratings.csv")
        stimuli.drop(columns="brightness").to_csv(tmp_path / "stimuli.csv", index=False)
        said = rmmr(tmp_path, "--tune", "cv", "--features", "expression+brightness", "--covariates", "age")
        return said, truth, *(pd.read_csv(tmp_path / f"out/{n}.csv") for n in ("comparison", "effects", "coefficients"))

    said, truth, row, effects, coefficients = run(0.6)
    own = effects[effects["feature"] == "expression"]
    assert "expression matters most" in said and row["gain"][0] > 5 * row["gain_se"][0]
    assert (
        ((own["low"] < truth.ravel()) & (truth.ravel() < own["high"])).mean() > 0.85 > np.mean(own["high"] - own["low"])
    )
    np.testing.assert_allclose(coefficients.set_index("term").loc["expression=W"], truth[2], atol=0.4)
    said, _, row, effects, coefficients = run(0.0)
    assert (
        "No model won" in said
        and row["terms_kept"][0] == len(effects) == 0
        and not coefficients.iloc[1:, 1:].any().any()
    )


def test_the_default_never_chooses_what_predicts_worse_than_no_features(study, tmp_path):
    shuffled = study[0].assign(smile=np.random.default_rng(1).integers(27, size=320) + 1)
    shuffled.to_csv(tmp_path / "ratings.csv", index=False)
    rmmr(tmp_path, "--features", "A,C+dental", "--penalty", "lasso,MCP", "--cv-by", "stimulus")
    table = pd.read_csv(tmp_path / "out/comparison.csv")
    assert table[["features", "penalty"]].to_numpy().tolist() == [
        [f, p] for f in ("A", "C+dental") for p in ("lasso", "mcp")
    ]
    assert (table["held_out_cross_entropy"] <= table["class_frequencies_cross_entropy"]).all()


def test_the_explorer_keeps_to_mouths_that_can_be(data):
    from smilestream.training.rmmr.shipped import read_mouths

    sliders, real = PerceptionModel(Models()).sliders, proportions(read_mouths(data / "ferplus/landmarks.npz")[0])
    amounts = np.random.default_rng(0).choice([-1, -0.6, 0, 0.4, 1], (100, 3))
    mouths = sliders.move(sliders.typical, amounts)[0]
    assert (mouths[:, 1:15, 1] <= mouths[:, :15:-1, 1]).all()
    assert np.abs((proportions(mouths)[:, None] - real) / real.std(axis=0)).max(axis=2).min(axis=1).max() < 0.4


def test_empty_rows_unpicked_emotions_and_constant_features_are_handled(study, tmp_path):
    ratings, stimuli = study
    ratings.loc[:1, EMOTIONS] = 0
    ratings.assign(**{"=<script>$x^$": 0}).to_csv(tmp_path / "ratings.csv", index=False)
    stimuli.assign(flat=2.5).to_csv(tmp_path / "stimuli.csv", index=False)
    said = rmmr(tmp_path, "--features", "x1,flat")
    assert all(words in said for words in ("2 row(s) with no pick", "Nobody picked =<script>", "without effect: flat"))
    assert (pd.read_csv(tmp_path / "out/fitted.csv")["'=<script>$x^$"] == 0).all()
    assert "<script>$" not in (tmp_path / "out/report.html").read_text()


@pytest.mark.slow
def test_a_simulation_resumes(study, tmp_path):
    options = "--features", "C", "--replications", 1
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
