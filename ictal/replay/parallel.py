"""Where joblib's work runs: on this machine's cores, or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

from ictal.errors import InputError


@contextmanager
def workers(cluster: str | None = None) -> Iterator[None]:
    """Within this block, a plain `joblib.Parallel()` uses all cores, or the Dask scheduler at `cluster`."""
    import joblib

    if cluster is None:
        try:
            with joblib.parallel_config(n_jobs=-1):
                yield
        except BrokenExecutor:
            remedy = "set LOKY_MAX_CPU_COUNT to fewer cores, and run again"
            raise InputError(f"a worker process was killed, perhaps for want of memory; {remedy}") from None
        return
    try:
        from ictal.replay.cluster import connect
    except ImportError:
        raise InputError('--cluster needs Dask; in ictal\'s folder, run: pip install ".[cluster]"') from None
    with connect(cluster) as backend, joblib.parallel_config(backend=backend, n_jobs=-1):
        yield
