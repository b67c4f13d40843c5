"""Runs the stages of a pipeline side by side."""

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

_END = object()


def usable_cores() -> int:
    return os.process_cpu_count() or 1


@contextmanager
def behind(work: Callable[..., None], depth: int) -> Iterator[Callable[..., None]]:
    """Yields `work` as it runs on another thread, in order and up to `depth` calls late. So do its errors."""
    calls: deque[Future] = deque()

    def call(*arguments: Any) -> None:
        calls.append(thread.submit(work, *arguments))
        if len(calls) > depth:
            calls.popleft().result()

    with ThreadPoolExecutor(1) as thread:
        yield call
        while calls:
            calls.popleft().result()


def ahead[T](items: Iterable[T], depth: int) -> Generator[T]:
    """The same items, produced up to `depth` ahead on a thread that has stopped once this generator is closed."""
    ready: queue.Queue[tuple[Any, BaseException | None]] = queue.Queue(depth)
    stop = threading.Event()

    def produce() -> None:
        failure = None
        try:
            for item in items:
                ready.put((item, None))
                if stop.is_set():
                    break
        except BaseException as error:
            failure = error
        ready.put((_END, failure))

    threading.Thread(target=produce, daemon=True).start()
    item = None
    try:
        while True:
            item, failure = ready.get()
            if failure:
                raise failure
            if item is _END:
                return
            yield item
    finally:
        stop.set()
        while item is not _END and threading.main_thread().is_alive():  # at exit the producer is frozen
            item, _ = ready.get()
