"""Where jobs run: on threads, in processes of this machine, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from smilestream.usage.errors import SmilestreamError


class Processes(ThreadPoolExecutor):
    """Each thread has a process of its own, so a file that crashes a decoder takes no other job with it."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._pools: dict[int, ProcessPoolExecutor] = {}
        self._context = multiprocessing.get_context("spawn")
        self._leash, self._hand = self._context.Pipe(duplex=False)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        return super().submit(self._call, function, *args, **kwargs)

    def _call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        slot = threading.get_ident()
        if slot not in self._pools:
            self._pools[slot] = ProcessPoolExecutor(1, self._context, _follow_parent, (self._leash,))
        try:
            return self._pools[slot].submit(function, *args, **kwargs).result()
        except BrokenProcessPool as error:
            del self._pools[slot]
            raise SmilestreamError("the process that was working on it died, perhaps for lack of memory") from error

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """With `cancel_futures`, running jobs are ended too."""
        if cancel_futures:
            super().shutdown(wait=False, cancel_futures=True)
            self._hand.close()
        super().shutdown(wait)
        for pool in self._pools.values():
            pool.shutdown(wait)


def _follow_parent(leash: Connection) -> None:
    """Leaves Ctrl-C to the parent, and exits when that lets go of the pipe or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        with suppress(EOFError, OSError):
            leash.recv_bytes()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def each_result(function: Callable[..., Any], calls: Sequence[tuple], jobs: int) -> Iterator[tuple[int, Any]]:
    """The number and result of each call as it finishes. Ctrl-C ends them all at once."""
    if min(jobs, len(calls)) <= 1:
        yield from ((number, function(*call)) for number, call in enumerate(calls))
        return
    with open_executor(min(jobs, len(calls))) as executor:
        futures = {executor.submit(function, *call): number for number, call in enumerate(calls)}
        yield from ((futures[future], future.result()) for future in as_completed(futures))


@contextmanager
def open_executor(jobs: int, threads: bool = False) -> Iterator[Executor]:
    """If the block fails, its jobs are dropped."""
    executor = ThreadPoolExecutor(jobs) if threads or jobs == 1 else Processes(jobs)
    try:
        yield executor
    except BaseException:
        executor.shutdown(cancel_futures=True)
        raise
    executor.shutdown()
