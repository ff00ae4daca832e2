"""joblib's jobs, on workers that log as their parent does and never outlive it."""

import multiprocessing
import os
import time
from collections.abc import Generator, Iterable
from functools import partial
from typing import Any, Literal

from ictal.console import log_if_debugging
from ictal.threads import start

Backend = Literal["processes", "threads", "one thread"]
"""What suits some jobs, unless there is a cluster. One thread is for those that are brief and hold the GIL."""


def results_of(jobs: Iterable[Any], prefer: Backend = "processes") -> Generator[Any, None, None]:
    """The results of `joblib.delayed` calls, in order, from the workers that `joblib.parallel_config` has chosen."""
    from joblib import Parallel, effective_n_jobs

    parallel = Parallel(
        effective_n_jobs(None) if prefer == "threads" else None,  # Left to itself, joblib starts only one thread.
        prefer="processes" if prefer == "processes" else "threads",
        return_as="generator",
        initializer=_prepare_worker,
        initargs=(os.getpid(),),
    )
    results: Generator[Any, None, None] = parallel(jobs)
    return results


def _prepare_worker(parent: int) -> None:
    log_if_debugging()
    start(partial(exit_after, parent))


def exit_after(parent: int) -> None:
    """A parent that is killed cannot end its workers, which would go on working and then idle for minutes."""
    if os.name == "nt" and (process := multiprocessing.parent_process()):
        process.join()
    else:  # joblib gives a POSIX worker nothing to wait on.
        while os.getppid() == parent:
            time.sleep(0.25)
    os._exit(1)
