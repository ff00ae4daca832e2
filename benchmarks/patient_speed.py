"""`ictal train --base scalp` on ten hours of 18 channels, as a whole process with a cold cache.

    python -m benchmarks.patient_speed [PYTHON ...]

Each PYTHON is another environment's interpreter, such as one that has ictal 0.1.0. The hours are one patient's EEG from
between seizures, repeated, and three of them end in a seizure.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import edfio
import numpy as np
from scipy.signal import resample_poly

from benchmarks.common import data_folder, hardware, print_table
from ictal.evaluation.corpus import load_corpus

RATE, HOURS, SEIZURES = 256, 10, 3


def write_patient(folder: Path, hours: int, hour_s: int) -> Path:
    folder.mkdir()
    originals = load_corpus([data_folder() / "scalp/chbmit-cap/sub-chb15"], on_note=lambda _: None)
    for hour, annotated in enumerate(originals[:hours]):
        recording, ((onset, end),) = annotated.open(), annotated.seizures
        samples = np.hstack([chunk.samples for chunk in recording.chunks()])
        samples = resample_poly(samples, RATE, round(recording.layout.sampling_rate), axis=1)
        lead_in = samples[:, : round(onset - 3) * RATE]
        rows = np.tile(np.hstack([lead_in, lead_in[:, ::-1]]), hour_s // 50)[:, : hour_s * RATE]
        length, row = samples.shape[1] / RATE, f"0\t{hour_s}\tbckg"
        if hour < SEIZURES:
            rows[:, -samples.shape[1] :] = samples
            row = f"{hour_s - length + onset}\t{end - onset}\tsz"
        signals = [
            edfio.EdfSignal(signal.astype(float), RATE, label=channel.label, physical_dimension="uV")
            for channel, signal in zip(recording.layout.channels, rows, strict=True)
        ]
        edfio.Edf(signals).write(folder / f"sub-a_run-{hour}_eeg.edf")
        (folder / f"sub-a_run-{hour}_events.tsv").write_text(f"onset\tduration\teventType\n{row}\n")
    return folder


def fit(python: str, patient: Path) -> tuple[float, float]:
    """Wall and CPU seconds."""
    with TemporaryDirectory() as folder:
        command = [python, "-m", "ictal", "train", patient, "--base", "scalp", "--out", "patient.json"]
        wall, cpu = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run(command, check=True, capture_output=True, cwd=folder, env=os.environ | {"ICTAL_CACHE": folder})
        return time.perf_counter() - wall, sum(os.times()[2:4]) - cpu


def main() -> None:
    rows = []
    with TemporaryDirectory() as folder:
        short, long = write_patient(Path(folder, "short"), 1, 300), write_patient(Path(folder, "long"), HOURS, 3600)
        for python in (sys.executable, *sys.argv[1:]):
            fit(python, short)  # so that nothing is left to compile
            rows.append((python, *fit(python, long)))
    print(hardware(), end="\n\n")
    print_table(["Interpreter", "Wall, s", "CPU, s"], rows)


if __name__ == "__main__":
    main()
