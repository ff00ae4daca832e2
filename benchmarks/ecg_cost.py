"""What an ECG lead adds to `ictal replay`, and the time and peak memory of `ictal denoise` on one hour and on ten.

    python -m benchmarks.ecg_cost

The recordings are three minutes of real EEG and ECG, repeated. The times of `replay` are its process's CPU time.
"""

import resource
import tempfile
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

from benchmarks.common import hardware, print_table
from benchmarks.ecg import MIT_RATE, read
from benchmarks.replay_speed import RATE, measure, real_eeg, write


def cpu_seconds(*arguments: object) -> float:
    """The least of two runs of the command."""
    used = []
    for _ in range(3):
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        used.append(usage.ru_utime + usage.ru_stime)
        if len(used) < 3:
            measure("-m", "ictal", *arguments)
    return float(np.diff(used).min())


def main() -> None:
    eeg = dict(list(real_eeg().items())[:18])
    both = eeg | {"ECG": resample_poly(read("mitdb/100")[0][0, : 180 * MIT_RATE], RATE, MIT_RATE, padtype="mean")}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        times = [cpu_seconds("replay", write(folder / "night.edf", leads, 240, 19)) for leads in (eeg, both)]
        print_table(
            ["`replay` of four hours", "18 channels, s", "With ECG", "Ratio"], [["", *times, times[1] / times[0]]]
        )
        rows = []
        for hours in (1, 10):
            night = write(folder / "night.edf", both, 60 * hours, 19)
            rows.append([hours, *measure("-m", "ictal", "denoise", night, "--out", folder / "clean.edf")])
        print_table(["`denoise`, hours", "Seconds on the clock", "Peak MiB"], rows)
    print(hardware())


if __name__ == "__main__":
    main()
