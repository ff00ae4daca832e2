"""The first run after installing, which has to compile: seconds from its start to the end of a minute of EEG.

    python -m benchmarks.first_run [PYTHON ...]

Each PYTHON is another environment's interpreter, such as one that has ictal 0.1.0.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import hardware, print_table
from benchmarks.replay_speed import real_eeg, write


def main() -> None:
    rows = []
    for python in (sys.executable, *sys.argv[1:]):
        with TemporaryDirectory() as folder:
            command = [python, "-m", "ictal", "replay", write(Path(folder, "minute.edf"), real_eeg(), 1, 19)]
            seconds = []
            for _ in ("first", "second"):
                start = time.perf_counter()
                environment = os.environ | {"NUMBA_CACHE_DIR": folder}
                subprocess.run(command, check=True, capture_output=True, cwd=folder, env=environment)
                seconds.append(time.perf_counter() - start)
        rows.append([python, *seconds, seconds[0] / rows[0][1] if rows else 1])
    print(hardware(), end="\n\n")
    print_table(["Interpreter", "First run, s", "Second run, s", "First run against this one's"], rows)


if __name__ == "__main__":
    main()
