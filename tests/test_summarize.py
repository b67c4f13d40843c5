import re
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import assert_one_line_error, command
from scipy import stats
from studies import made_result, sheet

from smilestream import SmilestreamError, summarize
from smilestream.research import spans
from smilestream.research.differences import difference

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DESIGN = "video,participant,condition,age\na.mp4,03,joke,31\nb,03,news,31\n/videos/c.mp4,4,joke,25\nd,5,joke,\n"


@pytest.fixture
def study(tmp_path):
    made_result(tmp_path, "a", [[(1, 3, 0.8), (10, 14, 0.2), (20, 21)]], hidden=(30, 60))
    made_result(tmp_path, "b", [[]])
    made_result(tmp_path, "c", [[(5, 6, 0.9)]], duration_s=20)
    made_result(tmp_path, "d", [])
    return tmp_path


def test_rates_are_of_the_time_with_a_visible_mouth_and_unknown_is_empty(study):
    made_result(study, "extra", [[(1, 2)]])
    with pytest.warns(UserWarning) as remarks:
        found = summarize(study, sheet(study, DESIGN + "lost.mp4,6,joke,\n"))
    assert "line 6 (lost.mp4)" in str(remarks[0].message) and str(remarks[1].message).endswith("left out: extra")
    lines = (study / "participants.csv").read_text().splitlines()
    assert lines[1:] == [
        "03,joke,31,3,6.0000,0.233333,2.3333,0.1,0.5,1,1,0,1,0,1,30.0000,0.5",
        "03,news,31,0,0,0,,,,0,0,0,0,0,1,60.0000,1.0000",
        "4,joke,25,1,3.0000,0.05,1.0000,0.1,0.9,1,0,0,0,0,1,20.0000,1.0000",
        "5,joke,,,,,,,,,,,,,1,0,0",
        "6,joke,,,,,,,,,,,,,0,,",
    ]
    assert found.quality["video"].tolist()[:2] == ["d", "a"]


def test_sheets_saved_in_other_ways_give_the_same_table(study):
    clean = summarize(study, sheet(study, DESIGN)).participants
    untidy = "My study;;\n\n" + DESIGN.replace(",", ";").replace("video;participant", "Video; PARTICIPANT ").replace(
        "\nb;", "\n;;;\nC:\\data\\B.MP4;"
    )
    pd.testing.assert_frame_equal(
        summarize(study, sheet(study, untidy.replace("4;joke", "4;Joke"))).participants, clean
    )
    book = openpyxl.Workbook()
    for line in ["Title", *DESIGN.splitlines()]:
        book.active.append([int(cell) if cell in ("4", "31") else cell for cell in line.split(",")])
    book.save(study / "design.xlsx")
    pd.testing.assert_frame_equal(summarize(study, study / "design.xlsx").participants, clean)


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ("video,participant\na,1\na,2\n", "line 3: its video is also on line 2: say which person"),
        ("video,participant,condition\na,1,x\nb,1,\n", "line 3: condition is empty"),
        ("video,participant\nx,1\n", "names none of the study's videos"),
        ("video,subject\na,1\n", "no column 'participant'"),
        ("video,participant\ntwin,1\n", "may mean any of /1/twin.mp4, /2/twin.mp4"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_the_cause(study, design, cause):
    made_result(study, "twin", [[]], path="/1/twin.mp4")
    made_result(study, "twin-2", [[]], path="/2/twin.mp4")
    with pytest.raises(SmilestreamError, match=re.escape(cause)):
        summarize(study, sheet(study, design))


def test_nothing_of_the_users_is_overwritten_and_their_text_stays_text(study):
    own = sheet(study, "video,participant,condition,smiles\na,=1+1,<b>x,many\n", "participants.csv")
    assert_one_line_error(command("summarize", study, "--design", own), "rename it")
    summarize(study, sheet(study, text := own.read_text()))
    assert (study / "participants.kept-1.csv").read_text() == text
    assert (
        own.read_text().startswith("participant,condition,design_smiles,smiles,")
        and "\n'=1+1,<b>x,many,3," in own.read_text()
    )
    assert "<b>x" not in (study / "report.html").read_text()


def test_a_smile_belongs_to_the_event_in_which_it_begins(study):
    events = sheet(study, "Video;Event;Start;End\na;Q1;0:00;0:12\na;Q2;0:12;0:40\nc;Q1;4,5;10,5\n", "events.csv")
    found = summarize(study, sheet(study, DESIGN), events)
    rows = found.participants.dropna(subset="smiles")[["smiles", "smiles_per_min", "share_smiling", "coverage"]]
    np.testing.assert_allclose(
        rows.astype(float), [[2, 10, 4 / 12, 1], [1, 60 / 18, 3 / 18, 18 / 28], [1, 10, 1 / 6, 1]]
    )
    course = found.time_course.query("event == 'Q1'")
    assert np.interp([0.2, 0.75, 1.25, 2, 4], course["time_s"], course["smile"]).tolist() == [0, 0.5, 1, 0.5, 0]
    with pytest.raises(SmilestreamError, match="after the video's end"):
        summarize(
            study, study / "design.csv", sheet(study, "video,event,start,end\na,Q,00:10:00,00:20:00\n", "events.csv")
        )


def test_two_people_beside_chance(tmp_path):
    made_result(tmp_path, "talk", [[(10, 14), (30, 32), (50, 51)], [(11, 13), (29.5, 31)]], duration_s=100)
    found = summarize(tmp_path, sheet(tmp_path, "video,participant,person\ntalk,child,1\ntalk,mother,\n"), lag_s=1.5)
    assert found.participants["smiles"].tolist() == [2, 3]
    mother, child = found.pairs.to_dict("records")
    assert (mother["participant"], mother["answered"], mother["first"], child["first"]) == ("mother", 1, 1, 1)
    measures = [
        "share_answered",
        "share_answered_chance",
        "median_lag_s",
        "together_s",
        "together_s_chance",
        "share_first_chance",
    ]
    assert [mother[name] for name in measures] == pytest.approx(
        [1 / 3, 0.03, 1, 3, 7 * 3.5 / 100, 15 / (15 + 10.5)], abs=1e-5
    )
    assert (child["share_answered"], child["median_lag_s"]) == (0.5, 0.5)


@pytest.mark.parametrize("paired", [True, False])
def test_intervals_are_scipys(paired):
    rng = np.random.default_rng(0)
    own = rng.normal(0, 3, 25)
    a, b = pd.Series(own + rng.normal(1, 1, 25)), pd.Series(own, index=np.arange(25) + 100 * (not paired))
    found = difference(a, b)
    theirs = stats.bootstrap(
        (a, b), lambda x, y, axis: x.mean(axis) - y.mean(axis), paired=paired, method="percentile", rng=1
    )
    assert (found["paired"], found["difference"]) == (paired, pytest.approx(a.mean() - b.mean()))
    assert (found["low"], found["high"]) == pytest.approx(theirs.confidence_interval, abs=0.12 * theirs.standard_error)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(*[st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), max_size=5)] * 2)
def test_spans_behave_as_sets(a, b):
    def seconds(pairs):
        return {t for start, end in pairs for t in range(int(start), int(end))}

    ours = spans.union(np.array(a, float)), spans.union(np.array(b, float))
    assert seconds(spans.common(*ours)) == seconds(a) & seconds(b)
    assert seconds(spans.without(*ours)) == seconds(a) - seconds(b)
    assert spans.length_s(spans.union(*ours)) == len(seconds(a) | seconds(b))


@pytest.mark.slow
def test_the_tutorial_finds_more_smiles_in_happy_lines(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("talk").symlink_to(data / "talk")
    text = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, {})
        for _, *words in map(shlex.split, block.splitlines() * (language == "sh")):
            done = command(*(path for word in words for path in (sorted(Path().glob(word)) if "*" in word else [word])))
            assert done.returncode == 0, done.stderr
    rate = pd.read_csv("study/differences.csv").set_index("measure").loc["smiles_per_min"]
    assert (rate["group"], rate["against"], rate["paired"]) == ("happy", "neutral", True) and rate["low"] > 0
    assert pd.read_csv("study/participants.csv")["smiles"].sum() == len(pd.read_csv("study/smiles.csv")) > 0
