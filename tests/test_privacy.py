"""Watches the system calls, so that native libraries are covered as well as Python."""

import re
import shutil
import sys

import httpx
import psutil
import pytest
from media import write_video
from mouths import write_study
from running import SMILESTREAM, TRAIN, app_server, command, eventually, packed
from studies import sheet

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")


def traced(log, program):
    return [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-A",
        "-o",
        str(log),
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg",
        *program,
    ]


def destinations(log):
    """Every internet address that was sent to. A name's look-up shows as port 53."""
    found = re.findall(
        r'sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"', log.read_text(errors="replace")
    )
    return {(host, int(port)) for port, host in found}


def test_the_watch_sees_a_connection(tmp_path):
    code = "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    command("-c", code, program=traced(tmp_path / "log", [sys.executable]))
    assert [host for host, _ in destinations(tmp_path / "log")] == ["127.0.0.1"]


@pytest.mark.parametrize(
    "program", [SMILESTREAM, pytest.param(TRAIN, marks=pytest.mark.slow)], ids=["analysis", "training"]
)
def test_the_commands_send_nothing(clip, frames, tmp_path, program):
    log = tmp_path / "log"
    write_study(tmp_path)
    (tmp_path / "clips").mkdir()
    for person in range(1):
        for kind, part in (("deliberate", frames[25:60]), ("spontaneous", frames[20:55])):
            write_video(tmp_path / f"clips/{person}_{kind}_smile_1.mp4", part)
    ratings = ["ratings.csv", "--stimuli", "stimuli.csv", "--stimulus-column", "smile", "--features", "C"]
    steps = [
        (SMILESTREAM, "analyze", clip, "clips", "-o", "results"),
        (SMILESTREAM, "summarize", "results", "--design", sheet(tmp_path, "video,participant\nsmile,1\n")),
        (SMILESTREAM, "export", "results", "--to", "elan"),
        (TRAIN, "extract", "clips", "-o", "dataset", "--copies", 1),
        (TRAIN, "fit", "dataset", "-o", "run", "--epochs", 1),
        (TRAIN, "export", "run", "-o", "models"),
        (TRAIN, "rmmr", *ratings, "--eye-distance", 200, "-o", "rmmr"),
        (TRAIN, "simulate", *ratings, "--replications", 1, "-o", "simulation"),
    ]
    for _, *args in (step for step in steps if step[0] is program):
        done = command(*args, program=traced(log, program), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert destinations(log) == set()


def test_the_app_talks_only_to_itself(frames, tmp_path):
    with (
        app_server(program=traced(tmp_path / "log", SMILESTREAM)) as (url, tracer),
        httpx.Client(base_url=url) as client,
    ):
        try:
            client.get("/").raise_for_status()
            session = client.post("smilestream/sessions").json()["token"]
            client.post(f"smilestream/sessions/{session}/frames", content=packed(frames[0])).raise_for_status()
            video = client.post("smilestream/videos?sample").json()["token"]
            eventually(lambda: client.get(f"smilestream/videos/{video}").json()["state"] == "done")
        finally:
            psutil.Process(tracer.pid).children()[0].terminate()
            tracer.wait(30)
    assert destinations(tmp_path / "log") <= {("127.0.0.1", httpx.URL(url).port)}
