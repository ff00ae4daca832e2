"""Threads: for slow work beside the detector, and for work that frees the GIL, as compiled kernels do."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from multiprocessing.dummy import DummyProcess
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


class Worker(Executor):
    """Does jobs in order, on one thread. Unlike a pool's, that thread cannot keep the process from exiting."""

    def __init__(self, name: str) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
        self._thread.start()

    def submit(
        self, fn: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        outcome: Future[Result] = Future()
        self._jobs.put((partial(fn, *args, **kwargs), outcome))
        return outcome

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the thread once the jobs that it has are done."""
        self._jobs.put(None)
        if wait:
            self._thread.join()

    def _serve(self) -> None:
        while job := self._jobs.get():
            work, outcome = job
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(work())
                except BaseException as error:
                    outcome.set_exception(error)
            del job, work, outcome  # They may hold minutes of signal.


def start(work: Callable[[], Result]) -> Future[Result]:
    """Do one job on a worker of its own."""
    worker = Worker("background")
    outcome = worker.submit(work)
    worker.shutdown(wait=False)
    return outcome


def thread_count() -> int:
    """The cores that this process may use, within `NUMBA_NUM_THREADS` and `OMP_NUM_THREADS`.

    It is 1 in a worker process and in a pool's thread, since whoever started those has shared out the cores.
    """
    thread = threading.current_thread()
    in_pool = isinstance(thread, DummyProcess) or thread.name.startswith(("ThreadPoolExecutor", "Dask"))
    if in_pool or multiprocessing.parent_process():
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = (os.environ.get(name, "") for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"))
    return max(1, min([cores, *(int(limit) for limit in limits if limit.isdecimal())]))


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[function(item) for item in items]`, on up to `thread_count()` threads. Starting them costs about 0.2 ms."""
    threads = min(len(items), thread_count())
    if threads <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
