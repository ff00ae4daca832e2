"""The first run after installing, which has to compile: seconds from its start to the end of a minute of EEG.

    python -m benchmarks.first_run [PYTHON ...]

Each PYTHON is another environment's interpreter, such as one that has ictal 0.1.0. They take turns, and each
figure is the median of three.

pip writes Python's bytecode as it installs, and uv leaves that to the first run. The row with no bytecode is an upper
bound for uv, since it lacks the standard library's too.
"""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.common import hardware, print_table
from benchmarks.replay_speed import real_eeg, write

ROUNDS = 3


def seconds(python: str, recording: Path, cache: Path, **variables: str) -> float:
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)} | variables
    command = [python, "-m", "ictal", "replay", str(recording)]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, cwd=recording.parent, env=environment)
    return time.perf_counter() - start


def runs(python: str) -> dict[str, float]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        run = partial(seconds, python, write(folder / "minute.edf", real_eeg(), 1, 19))
        return {
            "First run": run(folder / "first"),
            "First run, on one thread": run(folder / "alone", OMP_NUM_THREADS="1"),
            "First run, with no bytecode": run(folder / "bare", PYTHONPYCACHEPREFIX=str(folder / "bytecode")),
            "Second run": run(folder / "first"),
        }


def main() -> None:
    rounds = [[runs(python) for python in (sys.executable, *sys.argv[1:])] for _ in range(ROUNDS)]
    ours, *others = ({run: median(each[run] for each in own) for run in own[0]} for own in zip(*rounds, strict=True))
    header = ["Run", "Seconds", *(title for python in sys.argv[1:] for title in (python, "Times as fast"))]
    rows = [[run, own, *(n for other in others for n in (other[run], other[run] / own))] for run, own in ours.items()]
    print(hardware(), end="\n\n")
    print_table(header, rows)


if __name__ == "__main__":
    main()
