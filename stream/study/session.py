"""Records a live source. It can't be analysed again, so its result is whole at nearly every moment."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from smilestream.output.recorder import Recorder
from smilestream.output.summary import Input, Summary
from smilestream.pipeline.analyzer import Analyzer
from smilestream.smile.results import FrameResult, Smile
from smilestream.study.catalogue import Catalogue
from smilestream.study.combined import write_combined
from smilestream.study.edits import Note
from smilestream.study.folder import workspace
from smilestream.study.recording import summarise
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.settings import Request
from smilestream.video.live import LiveSource

_SAVE_EVERY_S = 1.0
_SAVING_SHARE = 0.1  # of the time, at most, however many smiles a long session has to write


class Session:
    """Writes straight into a new folder of the study `output`."""

    def __init__(self, output: Path, source: LiveSource, analyzer: Analyzer, request: Request, note: Note) -> None:
        self._output, self._source, self._analyzer = output, source, analyzer
        self._note = cache(note)  # the study's tables are renewed after each smile, and say the same each time
        self.folder = Catalogue(output).unused(source.stem)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._recorder = Recorder(
            self.folder,
            analyzer.perception.emotions,
            request,
            source.info,
            live=True,
            blendshapes=analyzer.blendshape_names,
        )
        self._described = summarise(analyzer, request, Input(name=source.name, **vars(source.info)), None)
        self._combiner, self._combining = ThreadPoolExecutor(1), Future[None]()
        self._due = 0.0

    def write(self, result: FrameResult) -> None:
        self._recorder.write(result)
        if (started := time.monotonic()) < self._due and not result.smiles:
            return
        with suppress(PermissionError):  # on Windows, while a spreadsheet has one of the tables open
            self._recorder.save(self._summary())
        if result.smiles or not self._due:
            self._combining.cancel()  # if it is still waiting for its turn
            self._combining = self._combiner.submit(self._combine)
        self._due = started + max(_SAVE_EVERY_S, (time.monotonic() - started) / _SAVING_SHARE)

    def _summary(self) -> Summary:
        source, analyzer = self._source, self._analyzer
        return replace(
            self._described,
            damage=source.damage,
            faces_left_out=analyzer.left_out,
            dropped_frames=source.dropped,
            reconnections=source.reconnections,
        )

    def _combine(self) -> None:
        """If another run holds the study, that one writes its tables."""
        with suppress(SmilestreamError, PermissionError), workspace(self._output, self._note):
            write_combined(self._output, self._note)

    def finish(self, smiles: list[Smile]) -> Summary:
        """Takes the smiles that end with the source, settles who was there, and writes the report."""
        self._combiner.shutdown()
        self._recorder.add(smiles)
        summary = replace(self._summary(), passers_by=self._analyzer.passers_by)
        summary = self._recorder.finish(summary, self._analyzer.cast())
        self._combine()
        return summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._combiner.shutdown()
        self._recorder.__exit__(*error)
