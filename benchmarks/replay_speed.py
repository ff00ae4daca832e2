"""`ictal replay` as a whole process: beside a neural detector, at ten times the length, and on one Bonn file.

    python -m benchmarks.replay_speed

Times are by the wall clock, so run it on a quiet machine. The recordings are three minutes of real EEG, repeated.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import edfio
import numpy as np
from scipy.signal import resample_poly

from benchmarks.common import data_folder, hardware, print_table
from ictal.io.finding import open_recording

RATE = 256
FEW_CHANNELS = 3

# A child's peak memory starts at its parent's, so a small process stands between this one and the command.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10))
"""

# brainmaze-eeg-models at its fastest setting, on as many channels as ictal has derivations.
BRAINMAZE = """
import sys, edfio
from brainmaze_eeg_models.seizure import load_trained_model, predict_channel_seizure_probability
model = load_trained_model("modelB")
for signal in edfio.read_edf(sys.argv[1]).signals[:18]:
    predict_channel_seizure_probability(signal.data, signal.sampling_frequency, model, step_s=279)
"""


def measure(*arguments: object, repeats: int = 1) -> tuple[float, float]:
    """The least seconds, with that run's peak MiB, of Python with these arguments."""
    command = [sys.executable, "-c", METER, sys.executable, *map(str, arguments)]
    runs = [subprocess.check_output(command).split() for _ in range(repeats)]
    return min((float(seconds), float(peak)) for seconds, peak in runs)


def replay(path: Path, repeats: int = 1) -> tuple[float, float]:
    return measure("-m", "ictal", "replay", path, "--json", repeats=repeats)


def real_eeg() -> dict[str, np.ndarray]:
    recording = open_recording(data_folder() / "scalp/awake/sub-mat00/eeg/sub-mat00_run-1_eeg.edf")
    samples = np.hstack([chunk.samples for chunk in recording.chunks()])[:19]
    samples = resample_poly(samples, RATE, round(recording.layout.sampling_rate), axis=1)[:, : 180 * RATE]
    return {channel.label: row for channel, row in zip(recording.layout.channels, samples, strict=False)}


def write(path: Path, eeg: dict[str, np.ndarray], minutes: int, channels: int) -> Path:
    signals = [
        edfio.EdfSignal(np.resize(row, minutes * 60 * RATE), RATE, label=label, physical_dimension="uV")
        for label, row in list(eeg.items())[:channels]
    ]
    edfio.Edf(signals).write(path)
    return path


def main() -> None:
    eeg, bonn = real_eeg(), data_folder() / "bonn/S/S001.txt"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "recording.edf"
        replay(write(path, eeg, 3, 19))  # fills the cache of compiled code
        write(path, eeg, 240, 19)
        full, peer = np.min([(replay(path)[0], measure("-c", BRAINMAZE, path)[0]) for _ in range(4)], axis=0)
        day, _ = replay(write(path, eeg, 1440, 19))
        one, ten = (replay(write(path, eeg, minutes, FEW_CHANNELS)) for minutes in (60, 600))
    segment, scipy = replay(bonn, repeats=3)[0], measure("-c", "import scipy.signal", repeats=3)[0]

    print(hardware(), end="\n\n")
    hours = f"Ten hours of {FEW_CHANNELS} channels"
    print_table(
        ["`ictal replay` of", "Takes", "Beside", "Which takes", "Ratio"],
        [
            [
                "Four hours of 19 channels",
                f"{full:.2f} s",
                "brainmaze-eeg-models",
                f"{peer:.2f} s",
                f"1/{peer / full:.1f}",
            ],
            ["A day of 19 channels", f"{day:.1f} s", "Four hours", f"{full:.2f} s", day / full],
            [hours, f"{ten[0]:.2f} s", "One hour", f"{one[0]:.2f} s", ten[0] / one[0]],
            [hours, f"{ten[1]:.0f} MiB", "One hour", f"{one[1]:.0f} MiB", ten[1] / one[1]],
            ["One Bonn file", f"{segment:.2f} s", "`import scipy.signal`", f"{scipy:.2f} s", segment / scipy],
        ],
    )


if __name__ == "__main__":
    main()
