"""`ictal train` on the Bonn files, as a whole process, beside PyEMD at its defaults followed by gplearn.

To keep this short, PyEMD's time is its median on every fifth file, times the number of files. That favours PyEMD, which
takes far longer on a few. gplearn is timed on one fit. Both use one core, and their start-up, reading and Hilbert
transforms are not counted.
"""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from gplearn.genetic import SymbolicClassifier
from PyEMD import EMD
from sklearn.preprocessing import scale

from benchmarks import gp_accuracy
from benchmarks.common import best_time, data_folder, hardware, print_table
from ictal.features.emd.features import extract_features
from ictal.signals import BONN_RATE_HZ

EVERY = 5
FITS = 11  # ten folds, and the model itself


def time_ictal(bonn: Path, *options: str) -> tuple[float, float]:
    """The wall and CPU seconds of the quickest of three runs."""
    runs = []
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "ictal", "train", bonn, "--out", Path(folder, "model.json"), *options]
        for _ in range(3):
            wall, cpu = time.perf_counter(), sum(os.times()[2:4])
            subprocess.run(command, check=True, capture_output=True)
            runs.append((time.perf_counter() - wall, sum(os.times()[2:4]) - cpu))
    return min(runs)


def main() -> None:
    bonn = data_folder() / "bonn"
    segments = gp_accuracy.bonn()
    inputs = scale(np.log(extract_features(segments.signals, BONN_RATE_HZ, "envelope") + 1e-6))
    each = [
        best_time(partial(EMD().emd, signal, max_imf=5), repeats=1, warm_up=False)
        for signal in segments.signals[::EVERY]
    ]
    sifting = float(np.median(each)) * len(segments.signals)
    fit = best_time(lambda: SymbolicClassifier(random_state=0).fit(inputs, segments.labels), repeats=1, warm_up=False)

    default, bare = time_ictal(bonn), time_ictal(bonn, "--folds", "0")
    cases = [
        ("`ictal train`", default, f"PyEMD, {FITS} gplearn fits", sifting + FITS * fit),
        ("`ictal train`", default, "PyEMD, one gplearn fit", sifting + fit),
        ("`ictal train --folds 0`", bare, "PyEMD, one gplearn fit", sifting + fit),
    ]
    print(hardware(), end="\n\n")
    print_table(
        ["Command", "Wall, s", "CPU, s", "Beside", "CPU, s", "Times as fast", "By CPU time"],
        [(name, wall, cpu, peer, theirs, theirs / wall, theirs / cpu) for name, (wall, cpu), peer, theirs in cases],
    )


if __name__ == "__main__":
    main()
