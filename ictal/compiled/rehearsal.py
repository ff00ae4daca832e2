"""Compiling on a second core. While a first run compiles the kernels that it needs first, a helper process calls
those that come later, which leaves them in the cache. Whatever becomes of the helper, the run compiles what it lacks.

Numba compiles one function at a time in a process, so a thread would not do. Nor would `multiprocessing`, which either
forks a process that has threads or runs the user's script again.
"""

import atexit
import gc
import os
import pkgutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path

from ictal.processes import exit_after
from ictal.threads import Worker, start, thread_count

Rehearsal = Callable[[], object]
"""A function at the top of a module, which does all its work on the thread that calls it."""

_HELPER = "import sys; sys.path = sys.argv[1:]; from ictal.compiled.rehearsal import serve; serve()"
_PATIENCE_S = 60
_shared: dict[int, dict[Rehearsal, Future[None]]] = {}  # by process, since a fork has no helper


def share_out(rehearsals: Iterable[Rehearsal]) -> None:
    """Have a helper go through these in order. A process has one helper at most."""
    if os.getpid() in _shared or not (wanted := list(rehearsals)) or not (helper := _start_helper()):
        return
    worker = Worker("rehearsals")
    _shared[os.getpid()] = {rehearsal: worker.submit(_ask, helper, rehearsal) for rehearsal in wanted}
    worker.submit(helper.communicate, b"\n")
    worker.shutdown(wait=False)


def take_or_await(rehearsal: Rehearsal) -> None:
    """Take this one back from the helper. If the helper has begun it, do others of its jobs until it is done."""
    jobs = _shared.get(os.getpid(), {})
    job = jobs.pop(rehearsal, None)
    if job is None or job.cancel():
        return
    for other, queued in list(jobs.items()):
        if not job.done() and queued.cancel():
            other()
    with suppress(OSError):  # The helper has died, or is stuck.
        job.result(_PATIENCE_S)


def _start_helper() -> subprocess.Popen[bytes] | None:
    """None without a core to spare, or where Python is frozen or embedded in another program."""
    is_python = Path(sys.executable or "").name.lower().startswith("python") and not hasattr(sys, "frozen")
    if thread_count() == 1 or not is_python:
        return None
    try:
        helper = subprocess.Popen(
            [sys.executable, "-c", _HELPER, *map(str, sys.path)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OMP_NUM_THREADS": "1"},  # which also keeps it from having a helper
        )
    except OSError:
        return None
    atexit.register(helper.wait)
    atexit.register(helper.kill)  # The last runs first.
    return helper


def _ask(helper: subprocess.Popen[bytes], rehearsal: Rehearsal) -> None:
    assert helper.stdin and helper.stdout
    helper.stdin.write(f"{rehearsal.__module__}:{rehearsal.__name__}\n".encode())
    helper.stdout.readline()


def serve() -> None:
    """The helper: call the function that each line names, and answer with a line, until one is empty."""
    start(partial(exit_after, os.getppid()))  # On Windows the parent never changes, and the end of input stops it.
    gc.disable()
    while name := sys.stdin.readline().strip():
        pkgutil.resolve_name(name)()
        print(flush=True)
    os._exit(0)  # Freeing all that it compiled would take a while.
