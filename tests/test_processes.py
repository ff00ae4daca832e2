import subprocess
import sys
from contextlib import suppress

import psutil

SCRIPT = """
import os, time, joblib
from ictal.processes import results_of

def work():
    os.write(1, b"%d\\n" % os.getpid())  # One write, so that the two workers' lines cannot mix.
    time.sleep(200)

with joblib.parallel_config(n_jobs=2):
    list(results_of([joblib.delayed(work)()] * 2))
"""


def test_workers_end_when_their_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.kill()
    _, left = psutil.wait_procs(workers, timeout=1)
    for _ in range(60):
        with suppress(psutil.NoSuchProcess):
            left = [worker for worker in left if worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE]
        if not left:
            break
        psutil.wait_procs(left, timeout=0.5)
    assert not left
