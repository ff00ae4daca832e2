import subprocess
import sys

import psutil

from tests.patience import eventually
from tests.stream.notify.hooks import has_ended

SCRIPT = """
import os, time, joblib
from ictal.processes import results_of

def work():
    os.write(1, b"%d\\n" % os.getpid())  # One write, so that the two workers' lines cannot mix.
    time.sleep(600)

with joblib.parallel_config(n_jobs=2):
    list(results_of([joblib.delayed(work)()] * 2))
"""


def test_workers_end_when_their_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.kill()
    assert eventually(lambda: all(map(has_ended, workers)))
