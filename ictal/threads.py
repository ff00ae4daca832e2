"""Threads for work that frees the GIL, as compiled kernels do."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.dummy import DummyProcess
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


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
