"""The `smilestream` command. Each command imports what it needs, so that `--help` answers at once."""

import getpass
import os
import re
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import smilestream
from smilestream.research import commands
from smilestream.usage.console import counting, create_app, run, say
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.settings import DEVICES, LANDMARKERS, VIDEO_SIZE, Request, Settings

if TYPE_CHECKING:
    from smilestream.app.server import Address
    from smilestream.study.edits import Note
    from smilestream.study.jobs import Outcome, Progress

cli = create_app("Finds smiles in video, and says how likely each is spontaneous and how people would read it.")

DeviceName = StrEnum("DeviceName", DEVICES)  # type: ignore[misc]
LandmarkerName = StrEnum("LandmarkerName", LANDMARKERS)  # type: ignore[misc]
Models = Annotated[Path | None, Option(metavar="DIR", help="A folder of models that replace the shipped ones.")]
Device = Annotated[DeviceName, Option(help="auto takes a GPU where one works.")]
Landmarker = Annotated[LandmarkerName, Option(help="mediapipe is the slower reference.")]
MaxFaces = Annotated[int, Option(metavar="N", help="The most faces to follow at once.")]
People = Annotated[int | None, Option(metavar="N", help="How many people there are. Passers-by are left out.")]
Threshold = Annotated[float, Option(metavar="T", help="Between 0 and 1. Higher finds fewer smiles.")]
Video = Annotated[bool, Option(help="Write overlay.mp4.")]
VideoSize = Annotated[str, Option(metavar="PX|full", help="The most pixels along the overlay's longer side.")]
Landmarks = Annotated[bool, Option("--landmarks", help="Write landmarks.npy.")]
Blendshapes = Annotated[bool, Option("--blendshapes", help="Add MediaPipe's expression scores to frames.csv.")]
Pictures = Annotated[bool, Option(help="Show each smile's face in report.html.")]
Jobs = Annotated[
    int | None, Option(metavar="N", min=1, help="Videos, or pieces of one, at once.  [default: one a core, up to 16]")
]
Fps = Annotated[
    float | None, Option(metavar="R", help="The true frames a second, where the clock is missing or wrong.")
]
Host = Annotated[str, Option(metavar="H", help="The address to listen on. The default serves this machine only.")]
Port = Annotated[int | None, Option(metavar="P", min=1, max=65535, help="[default: the first free port from 7860]")]
Share = Annotated[bool, Option("--share", help="Make a public link through Gradio's servers.")]
Auth = Annotated[str | None, Option(metavar="USER:PASSWORD", envvar="SMILESTREAM_AUTH", help="Ask visitors to log in.")]
RootPath = Annotated[str | None, Option(metavar="PATH", help="Where a proxy serves the page, such as /smiles.")]
Browser = Annotated[bool, Option("--open", help="Open the page in a browser.")]


@contextmanager
def _usage() -> Iterator[None]:
    try:
        yield
    except SmilestreamError as error:
        raise typer.BadParameter(str(error)) from error


def _size(text: str) -> Any:
    """Whatever is neither a number nor `full` is left for `Request` to refuse."""
    return int(text) if text.isdecimal() else text.lower()


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"smilestream {smilestream.__version__}")
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    # The matrices here are tiny, and BLAS threads that wait for more would only spin on the pipeline's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@cli.command()
def analyze(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Videos, still images, folders of them, or a pattern like frames/%d.png."),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Gets a folder for each input.")] = Path(
        "results"
    ),
    video: Video = True,
    video_size: VideoSize = str(VIDEO_SIZE),
    landmarks: Landmarks = False,
    blendshapes: Blendshapes = False,
    pictures: Pictures = True,
    max_faces: MaxFaces = Settings.max_faces,
    people: People = None,
    start: Annotated[float, Option(metavar="S", help="Begin at this second.")] = 0.0,
    end: Annotated[float | None, Option(metavar="S", help="Stop before this second.")] = None,
    fps: Fps = None,
    jobs: Jobs = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    smile_threshold: Threshold = Settings.smile_threshold,
    models: Models = None,
    device: Device = DeviceName["auto"],
    landmarker: Landmarker = LandmarkerName["onnx"],
) -> None:
    """Analyse recordings into tables, an overlay video and a report."""
    with _usage():
        settings = Settings(models, device.value, landmarker.value, max_faces, people, smile_threshold, blendshapes)
        request = Request(start, end, video, landmarks, pictures, fps, _size(video_size))
    from smilestream.study.run import run_study

    _report_all("Analysing", output, partial(run_study, inputs, output, settings, request, jobs, cluster))


@cli.command()
def rescore(
    study: Annotated[Path, Argument(help="A folder that analyze --landmarks wrote, or one result in it.")],
    pictures: Annotated[bool, Option(help="Keep each smile's face in report.html.")] = True,
    blendshapes: Blendshapes = False,
    jobs: Jobs = None,
    smile_threshold: Threshold = Settings.smile_threshold,
    models: Models = None,
    device: Device = DeviceName["auto"],
) -> None:
    """Make the tables and reports again from the stored landmarks, without the videos."""
    with _usage():
        settings = Settings(models, device.value, smile_threshold=smile_threshold, blendshapes=blendshapes)
    from smilestream.study.rescoring import rescore_study

    _report_all("Scoring", study, partial(rescore_study, study, settings, pictures, jobs))


def _report_all(doing: str, output: Path, start: Callable[[Progress, Note], Generator[Outcome]]) -> None:
    from smilestream.smile.results import CAVEAT

    outcomes: list[Outcome] = []
    with counting(doing) as show, closing(start(show, say)) as study:
        for outcome in study:
            _report(outcome)
            outcomes.append(outcome)
    if len(outcomes) > 1 and any(outcome.summary for outcome in outcomes):
        say(f"{sum(o.ok for o in outcomes)} of {len(outcomes)} complete. All smiles are in {output / 'smiles.csv'}")
    if any(outcome.summary and outcome.summary.p_spontaneous is not None for outcome in outcomes):
        say(CAVEAT)
    if not all(outcome.ok for outcome in outcomes):
        raise typer.Exit(1)


def _report(outcome: Outcome) -> None:
    summary = outcome.summary
    if summary is None:
        say(str(outcome.error), error=True)
        return
    if outcome.copy_of:
        say(f"{outcome.path}: the same recording as {outcome.copy_of}, so it is counted once -> {outcome.folder}")
        return
    counts = {"frame": summary.frames, "face": summary.faces, "smile": summary.smiles}
    parts = [f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items()]
    if summary.people not in (None, summary.faces):
        parts[1] += f" of {summary.people} {'person' if summary.people == 1 else 'people'}"
    if (p := summary.p_spontaneous) is not None:
        parts.append(f"{p:.0%} likely spontaneous" if summary.calibrated else f"a score of {p:.2f}")
    say(f"{outcome.path.name}: {', '.join(parts)} -> {outcome.folder}{' (up to date)' if outcome.skipped else ''}")
    for warning in summary.warnings:
        say(f"{outcome.path.name}: {warning}", error=not outcome.ok)


def _address(
    host: str, port: int | None, share: bool, auth: str | None, root_path: str | None, browser: bool
) -> Address:
    user, _, password = (auth or "").partition(":")
    if auth is not None and not (user and password):
        raise typer.BadParameter("--auth takes USER:PASSWORD")
    if root_path is not None and not re.fullmatch(r"/?([\w~-][\w.~-]*(/|\Z))*", root_path, re.ASCII):
        raise typer.BadParameter("--root-path takes a path of letters, digits and dashes, such as /lab/smiles")
    from smilestream.app.server import Address

    return Address(host, port, share, (user, password) if auth else None, browser, root_path)


@cli.command()
def app(
    host: Host = "127.0.0.1",
    port: Port = None,
    share: Share = False,
    auth: Auth = None,
    root_path: RootPath = None,
    browser: Browser = False,
    smile_threshold: Threshold = Settings.smile_threshold,
    models: Models = None,
    device: Device = DeviceName["auto"],
    landmarker: Landmarker = LandmarkerName["onnx"],
) -> None:
    """Serve the page for webcams and uploaded videos."""
    with _usage():
        settings = Settings(models, device.value, landmarker.value, smile_threshold=smile_threshold)
    address = _address(host, port, share, auth, root_path, browser)
    from smilestream.app.page import serve_app

    serve_app(settings, address)


@cli.command()
def live(
    source: Annotated[str, Argument(help="A camera's index, an RTSP or HTTP stream, or a file to play at real speed.")],
    output: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="Record the results here.")] = None,
    video: Video = True,
    video_size: VideoSize = str(VIDEO_SIZE),
    landmarks: Landmarks = False,
    blendshapes: Blendshapes = False,
    pictures: Pictures = True,
    max_faces: MaxFaces = Settings.max_faces,
    people: People = None,
    fps: Fps = None,
    host: Host = "127.0.0.1",
    port: Port = None,
    share: Share = False,
    auth: Auth = None,
    root_path: RootPath = None,
    browser: Browser = False,
    smile_threshold: Threshold = Settings.smile_threshold,
    models: Models = None,
    device: Device = DeviceName["auto"],
    landmarker: Landmarker = LandmarkerName["onnx"],
) -> None:
    """Analyse a camera or stream of this machine, and show it in a page. Ctrl-C ends it."""
    with _usage():
        settings = Settings(models, device.value, landmarker.value, max_faces, people, smile_threshold, blendshapes)
        request = Request(video=video, landmarks=landmarks, pictures=pictures, fps=fps, video_size=_size(video_size))
    address = _address(host, port, share, auth, root_path, browser)
    from smilestream.app.monitor import serve_live

    serve_live(source, output, settings, request, address)


cli.command()(commands.summarize)


@cli.command()
def review(
    study: commands.Study,
    coder: Annotated[
        str | None, Option(metavar="NAME", help="Whose decisions these are.  [default: your login]")
    ] = None,
    blind: Annotated[bool, Option("--blind", help="Hide the model's verdicts.")] = False,
    sample: Annotated[int | None, Option(metavar="N", min=1, help="Only so many smiles, drawn at random.")] = None,
    seed: Annotated[int, Option(metavar="S", help="The same seed draws the same sample.")] = 0,
    host: Host = "127.0.0.1",
    port: Port = None,
    share: Share = False,
    auth: Auth = None,
    root_path: RootPath = None,
    browser: Annotated[bool | None, Option("--open/--no-open", help="[default: open it, from a terminal]")] = None,
) -> None:
    """Check and correct each smile in a page. Ctrl-C ends it."""
    address = _address(host, port, share, auth, root_path, sys.stdout.isatty() if browser is None else browser)
    from smilestream.app.review import serve_review

    serve_review(study, coder or (address.auth[0] if address.auth else getpass.getuser()), blind, sample, seed, address)


cli.command()(commands.export)
cli.command()(commands.agree)


def main() -> None:
    run(cli)
