import subprocess
import sys
from threading import Barrier

import joblib
import psutil

from ictal.processes import results_of
from tests.patience import LONG_S, eventually
from tests.stream.notify.hooks import has_ended

SCRIPT = """
import os, time, joblib
from ictal.processes import results_of
from ictal.threads import thread_count

def work():
    os.write(1, b"%d %d\\n" % (os.getpid(), thread_count()))  # One write, so that the workers' lines cannot mix.
    time.sleep(600)

with joblib.parallel_config("loky", n_jobs=2, inner_max_num_threads=4):
    list(results_of([joblib.delayed(work)()] * 2))
"""


def test_workers_start_no_threads_and_end_when_their_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        pids, threads = zip(*(map(int, parent.stdout.readline().split()) for _ in range(2)), strict=True)
        workers = list(map(psutil.Process, pids))
        parent.kill()
    assert threads == (1, 1) and eventually(lambda: all(map(has_ended, workers)))


def test_jobs_that_prefer_threads_get_as_many_as_there_are_workers():
    meeting = Barrier(3, timeout=LONG_S)
    with joblib.parallel_config(n_jobs=3):
        assert sorted(results_of([joblib.delayed(meeting.wait)()] * 3, "threads")) == [0, 1, 2]
