import os
import threading

import joblib
import pytest

from ictal.threads import Worker, map_in_threads, thread_count
from tests.patience import LONG_S


@pytest.fixture(autouse=True)
def four_free_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"])
@pytest.mark.parametrize(("limit", "threads"), [("1", 1), ("3", 3), ("64", 4), ("", 4)])
def test_the_users_limit_holds(monkeypatch, name, limit, threads):
    monkeypatch.setenv(name, limit)
    assert thread_count() == threads


def test_a_thread_of_joblibs_starts_no_threads():
    assert joblib.Parallel(2, backend="threading")(joblib.delayed(thread_count)() for _ in range(2)) == [1, 1]


def test_a_thread_outside_any_pool_may_use_every_core():
    counts = []
    thread = threading.Thread(target=lambda: counts.append(thread_count()))
    thread.start()
    thread.join()
    assert counts == [4]


def test_items_run_at_once_keep_their_order_and_start_no_more_threads():
    all_started = threading.Barrier(4, timeout=LONG_S)

    def work(item):
        all_started.wait()
        return item, thread_count()

    assert map_in_threads(work, "abcd") == [(item, 1) for item in "abcd"]


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        map_in_threads(lambda item: 1 / item, [1, 0, 2])


def test_a_worker_does_its_jobs_in_order_and_outlives_one_that_fails():
    worker, done = Worker("test"), []
    outcomes = [worker.submit(done.append, 1), worker.submit(lambda: 1 / 0), worker.submit(done.append, 2)]
    worker.shutdown()
    assert done == [1, 2] and isinstance(outcomes[1].exception(), ZeroDivisionError)
