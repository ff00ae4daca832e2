"""EMD and the ten features on one core, beside PyEMD, emd and pyemd-rs, and how closely the results agree."""

import os
import warnings
from collections.abc import Callable
from functools import partial

import emd
import numpy as np
import pyemd_rs
from PyEMD import EMD
from scipy.signal import hilbert

import ictal
from benchmarks.common import best_time, data_folder, hardware, print_table
from tests.features.reference import RATE, bonn_windows, features_of, pyemd_imfs

SIFTS = 8
TIMED_WINDOWS = 25


def pyemd_features(window: np.ndarray, sampling_rate: float, sifts: int) -> np.ndarray:
    """The ten bandwidths as they are usually computed: PyEMD, then SciPy's Hilbert transform."""
    analytic = hilbert(pyemd_imfs(window, sifts))
    amplitude, turn = np.abs(analytic), np.diff(np.unwrap(np.angle(analytic)))
    power = amplitude[:, 1:] ** 2
    energy = power.sum(axis=1) + np.finfo(float).tiny
    frequency = (turn * power).sum(axis=1) / energy
    am = (np.diff(amplitude) ** 2).sum(axis=1) / energy
    fm = ((turn - frequency[:, None]) ** 2 * power).sum(axis=1) / energy
    return np.sqrt(np.concatenate([am, fm])) * sampling_rate / (2 * np.pi)


def compare(windows: np.ndarray, ours: dict[str, Callable], peers: dict[str, Callable]) -> None:
    """Time ours on the batch and each peer window by window. The first peer is the yardstick."""
    times = {name: best_time(partial(work, windows), repeats=20) for name, work in ours.items()}
    times |= {
        name: best_time(lambda work=work: list(map(work, windows)), repeats=2, warm_up=False)
        for name, work in peers.items()
    }
    yardstick = next(iter(peers))
    rows = [(name, 1e3 * time / len(windows), times[yardstick] / time) for name, time in times.items()]
    print_table(["One 4097-sample window, five IMFs", "ms", f"Times as fast as {yardstick}"], rows)


def speed(windows: np.ndarray) -> None:
    never_converged = dict.fromkeys(["svar_thresh", "energy_ratio_thresh", "std_thresh"], 0.0)
    fixed = {"stop_method": "fixed", "max_iters": SIFTS}
    compare(
        windows,
        {f"`ictal.emd`, {SIFTS} sifts": partial(ictal.emd, sifts=SIFTS)},
        {
            f"PyEMD, {SIFTS} sifts": partial(pyemd_imfs, sifts=SIFTS),
            f"emd, {SIFTS} sifts": partial(emd.sift.sift, max_imfs=5, imf_opts=fixed),
            f"pyemd-rs, {SIFTS} sifts": partial(pyemd_rs.emd, max_imf=5, max_iteration=SIFTS + 1, **never_converged),
            "PyEMD, defaults": partial(EMD().emd, max_imf=5),
            "emd, defaults": partial(emd.sift.sift, max_imfs=5),
            "pyemd-rs, defaults": partial(pyemd_rs.emd, max_imf=5),
        },
    )
    extract = partial(ictal.extract_features, sampling_rate=RATE, sifts=SIFTS)
    compare(
        windows,
        {f"`ictal.extract_features`, {name}": partial(extract, features=name) for name in ("bandwidth", "envelope")},
        {"PyEMD and SciPy": partial(pyemd_features, sampling_rate=RATE, sifts=SIFTS)},
    )


def agreement(windows: np.ndarray) -> None:
    imfs = np.array([pyemd_imfs(window, SIFTS) for window in windows])
    errors = {"IMFs, over the RMS": np.abs(ictal.emd(windows, sifts=SIFTS) - imfs).max(axis=(1, 2)) / windows.std(1)}
    for name, expected in features_of(imfs, RATE).items():
        found = ictal.extract_features(windows, RATE, name, sifts=SIFTS)
        errors[f"`{name}`, relative"] = np.abs(found / expected - 1).max(axis=1)
    print_table(
        [f"Largest difference from PyEMD in each of {len(windows)} windows", "Median", "99th percentile", "Worst"],
        [(name, *(f"{q:.1e}" for q in np.quantile(error, [0.5, 0.99, 1]))) for name, error in errors.items()],
    )


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    warnings.filterwarnings("ignore", module="emd")
    print(f"{hardware()}. Bonn windows, one core, CPU time.\n")
    bonn = bonn_windows(data_folder(), step=1)
    speed(bonn[:: len(bonn) // TIMED_WINDOWS])
    agreement(bonn)
