"""Where joblib's work runs: on this machine's cores, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from ictal.errors import InputError

_CONNECT_S = 10


@contextmanager
def workers(cluster: str | None = None) -> Iterator[None]:
    """Within this block, a plain `joblib.Parallel()` uses all cores, or the Dask scheduler at `cluster`."""
    import joblib

    if cluster is None:
        with joblib.parallel_config(n_jobs=-1):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--cluster needs Dask; install it with: pip install 'ictal[cluster]'") from None
    try:
        client = Client(cluster, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"{cluster}: no Dask scheduler answers there; give the address that it printed") from error
    with client, joblib.parallel_config(backend="dask", n_jobs=-1):
        yield
