"""Runs the product as its users do."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from smilestream import Analyzer, Settings
from smilestream.app.webcam import FRAME_HEADER
from smilestream.networks.inference import SHIPPED
from smilestream.output.pages import jpeg

SMILESTREAM = [sys.executable, "-m", "smilestream"]
TRAIN = [str(Path(sys.executable).with_name("smilestream-train"))]


def command(*args, program=SMILESTREAM, **options):
    return subprocess.run([*program, *map(str, args)], capture_output=True, text=True, timeout=300, **options)


def train(*args):
    """`smilestream-train` in this process, which spares each call the import of PyTorch."""
    from typer.testing import CliRunner

    from smilestream.training.cli import cli

    return CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)


@contextmanager
def started(*args, program=SMILESTREAM, **options):
    def allow_interrupt():  # a shell that runs the tests in the background would otherwise leave Ctrl-C ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*program, *map(str, args)], preexec_fn=allow_interrupt, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired as error:
                process.send_signal(signal.SIGABRT)
                error.add_note(process.communicate(timeout=20)[1])
                raise
            finally:
                process.kill()


def page_url(process):
    line = process.stdout.readline()
    assert "http" in line, line + process.stderr.read()
    return re.search(r"http\S+", line)[0]


@contextmanager
def app_server(*args, **options):
    with started("app", *args, **options) as process:
        yield page_url(process), process


@contextmanager
def local_app(address=None, **limits):
    """The app in this process. Yields a client, a function that sweeps and lists the files left, and the URL."""
    from smilestream.app.page import Address, Limits, running_app

    with (
        running_app(Settings(), address or Address(), Limits(**limits)) as (url, sweep),
        httpx.Client(base_url=f"{url}smilestream", timeout=60) as client,
    ):
        folder = Path(os.environ["GRADIO_TEMP_DIR"])
        yield client, lambda: sweep() or list(folder.iterdir()), url


def certificate(folder):
    """For localhost, and its key."""
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    files = folder / "certificate", folder / "key"
    subprocess.run([*request.split(), "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    return files


def eventually(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def analyse(frames, **settings):
    """Every frame's result, and every smile."""
    analyzer = Analyzer(Settings(**settings))
    results = list(analyzer.run(frames))
    return results, [smile for result in results for smile in result.smiles] + analyzer.finish()


def packed(frame):
    """A frame as the page sends it."""
    picture = jpeg(frame.rgb)
    return FRAME_HEADER.pack(frame.time_s, len(picture)) + picture


def assert_one_line_error(result, *words):
    assert result.returncode == 1, result.stdout + result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert all(word in result.stderr for word in ("error:", *words)), result.stderr


def snapshot(folder):
    """The content of every file that is not hidden."""
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and "/." not in str(path.relative_to(folder.parent))
    }


def with_metadata(folder, kind, source=SHIPPED, **changes):
    """Writes a model whose description is changed."""
    import onnx

    model = onnx.load(source / f"{kind}.onnx")
    model.metadata_props[0].value = json.dumps(json.loads(model.metadata_props[0].value) | changes)
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / f"{kind}.onnx")


def smile_model(folder, source=SHIPPED, **changes):
    """A folder with the smile model, whose head's description is changed."""
    with_metadata(folder, "smile_encoder", source)
    with_metadata(folder, "smile_head", source, **changes)
    return folder


def strength_model(folder, factor):
    """A folder with the model of smile strength, times a factor."""
    import onnx

    model = onnx.load(SHIPPED / "smile_strength.onnx")
    model.graph.node[-1].output[0] = "unscaled"
    model.graph.node.append(onnx.helper.make_node("Constant", [], ["factor"], value_float=factor))
    model.graph.node.append(onnx.helper.make_node("Mul", ["unscaled", "factor"], ["strength"]))
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "smile_strength.onnx")
    return folder
