"""joblib's work on a Dask cluster."""

from __future__ import annotations  # The Future of older versions of Dask takes no type argument.

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Client, Future, KilledWorker
from joblib import ParallelBackendBase

from ictal.errors import InputError

CONNECT_S = 10
FIRST_WORKER_S = 60


class Backend(ParallelBackendBase):  # type: ignore[misc]
    """Each task carries its arguments, so the scheduler can run it again elsewhere.

    joblib's own Dask backend leaves arrays on one worker, and the work is lost if that worker dies.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Client) -> None:
        super().__init__()
        self._client = client

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, sum(self._client.nthreads().values()))  # Told of one, joblib would keep the work here.

    def submit(self, func: Callable[[], Any], callback: Callable[[Future[Any]], None]) -> Future[Any]:
        future: Future[Any] = self._client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Future[Any]) -> Any:
        return future.result()


@contextmanager
def connect(address: str) -> Iterator[Backend]:
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # It logs what the errors below say.
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"{address}: no Dask scheduler answers there; give the address that it printed") from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_S)
        except TimeoutError:
            raise InputError(f"{address}: the scheduler has no worker; start one with `dask worker`") from None
        try:
            yield Backend(client)
        except KilledWorker:
            raise InputError(f"{address}: one task ended every worker that ran it; give them more memory") from None
        except Exception as error:
            if client.status == "running":
                raise
            raise InputError(f"{address}: the scheduler was lost; start it, and run again") from error
