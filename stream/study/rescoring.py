"""Makes results again from their stored landmarks: the second half of the analysis alone."""

import hashlib
import itertools
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from smilestream.networks.inference import choose_device
from smilestream.networks.models import Models
from smilestream.output.landmarks import LANDMARKS, TRACKS, read_tracked
from smilestream.output.pictures import EarlierPictures
from smilestream.output.recorder import OVERLAY, Recorder
from smilestream.output.stored import found_smiles
from smilestream.output.summary import INCOMPLETE, NAME, UNFINISHED, Summary, find_summary, versions
from smilestream.output.tables import FRAMES, SMILES
from smilestream.smile.stream import SmileStream
from smilestream.study.combined import VIDEOS, check_replaceable, write_combined
from smilestream.study.edits import Note
from smilestream.study.folder import workspace
from smilestream.study.jobs import Job, Outcome, Progress, run_jobs
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.settings import Request, Settings

_BATCH_FRAMES = 128


def rescore_study(
    folder: Path,
    settings: Settings,
    pictures: bool = True,
    jobs: int | None = None,
    on_progress: Progress = lambda done_s, total_s: None,
    note: Note = lambda text: None,
) -> Generator[Outcome]:
    """`folder` is a study or one result. Yields each result's outcome as it is known."""
    if not folder.is_dir():
        raise SmilestreamError(f"{folder}: no such folder of results")
    alone = find_summary(folder) is not None
    study = folder.resolve().parent if alone and (folder.resolve().parent / VIDEOS).exists() else folder
    results = [folder] if alone else sorted(p for p in folder.iterdir() if (p / NAME).exists() or (p / FRAMES).exists())
    if not any(map(find_summary, results)):
        raise SmilestreamError(f"{folder} holds no result of smilestream analyze")
    models = Models(settings.models, choose_device(settings.device))
    SmileStream(models)  # bad models fail here, once
    if combined := not alone or study != folder:
        check_replaceable(study)
    with workspace(study, note) as work:
        todo = []
        for result in results:
            summary = find_summary(result)
            if summary is None or summary.status in (INCOMPLETE, UNFINISHED):
                yield Outcome(result, error=f"{result}: skipped, as it is not a whole result")
            elif LANDMARKS not in summary.files or not (result / LANDMARKS).exists():
                yield Outcome(result, error=f"{result}: skipped, as it has no {LANDMARKS} (analyze --landmarks)")
            else:
                again = partial(_rescore, result, summary, models, settings, pictures)
                todo.append(Job(result, result, summary.duration_s, again))
        try:
            yield from run_jobs(todo, work, jobs, models.device, None, on_progress, note)
        finally:
            if combined:
                write_combined(study, note)


def _rescore(
    result: Path,
    old: Summary,
    models: Models,
    settings: Settings,
    pictures: bool,
    folder: Path,
    on_progress: Callable[[float], None],
) -> Summary:
    threshold, blendshapes = settings.smile_threshold, settings.blendshapes or old.settings.get("blendshapes", False)
    stream, frames = SmileStream(models, threshold, blendshapes), read_tracked(result, old.frames, TRACKS in old.files)
    request = Request(video=False, pictures=pictures and old.settings["pictures"])
    changed = SmilestreamError(f"{result}: its {SMILES} has been changed: move that away, and run again")
    if (found := found_smiles(result)) is None and (result / SMILES).exists():
        raise changed  # without its rows, the report's pictures would be lost
    try:
        earlier = EarlierPictures(result, found or [])
        drawn = old.overlay_verdicts or _fingerprint(
            (int(row["face"]), float(row["onset_s"]), float(row["p_spontaneous"] or -1), row["verdict"])
            for row in found or []
        )
    except (KeyError, ValueError, TypeError) as error:
        raise changed from error
    with Recorder(
        folder,
        stream.perception.emotions,
        request,
        old.input,
        picture_of=earlier.take,
        blendshapes=stream.blendshape_names,
    ) as recorder:
        while batch := list(itertools.islice(frames, _BATCH_FRAMES)):
            for scored in stream.push(batch):
                recorder.write(scored)
            on_progress(recorder.report.end_s - recorder.report.start_s)
        recorder.add(stream.finish())
        if request.pictures:
            earlier.write_spare(folder)
        kept = [name for name in (OVERLAY, LANDMARKS, TRACKS) if name in old.files and (result / name).exists()]
        outdated = OVERLAY in kept and drawn != _fingerprint(
            (smile.face, smile.onset_s, -1 if smile.p_spontaneous is None else smile.p_spontaneous, smile.verdict or "")
            for smile in recorder.tables.so_far().smiles
        )
        summary = replace(
            old,
            calibrated=stream.scorer.calibrated,
            overlay_outdated=outdated,
            overlay_verdicts=drawn if outdated else None,
            settings=old.settings
            | {"pictures": request.pictures, "smile_threshold": threshold, "blendshapes": blendshapes},
            models=models.hashes() | {kind: value for kind, value in old.models.items() if kind.startswith("face_")},
            versions=versions(),
            files=kept,
        )
        return recorder.finish(summary, recorder.tables.streamed)


def _fingerprint(verdicts: Iterable[tuple[int, float, float, str]]) -> str:
    """Of each smile's face, onset, probability and verdict, as coarsely as an overlay shows them."""
    shown = sorted((face, round(onset_s + 1e-3, 1), round(float(p), 2), label) for face, onset_s, p, label in verdicts)
    return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]
