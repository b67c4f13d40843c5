"""Joins the calls that several threads make to one network into shared batches."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np


class SharedBatches:
    """Nobody waits for a batch to fill: whoever finds the network free takes along all the calls that have queued."""

    def __init__(self, run: Callable[..., list[np.ndarray]]) -> None:
        self._run, self._busy = run, threading.Lock()
        self._waiting: deque[tuple[tuple[np.ndarray, ...], Future]] = deque()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        mine: Future = Future()
        self._waiting.append((inputs, mine))
        with self._busy:
            if not mine.done():
                self._run_waiting()
        return mine.result()

    def _run_waiting(self) -> None:
        calls, futures = zip(*(self._waiting.popleft() for _ in range(len(self._waiting))), strict=True)
        try:
            outputs = self._run(*(np.concatenate(parts) for parts in zip(*calls, strict=True)))
        except BaseException as error:
            for future in futures:
                future.set_exception(error)
            return
        end = 0
        for inputs, future in zip(calls, futures, strict=True):
            rows = slice(end, end := end + len(inputs[0]))
            future.set_result([output[rows] for output in outputs])
