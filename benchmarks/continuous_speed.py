"""`ictal train` on continuous recordings, as a whole process with a cold cache of features.

    python -m benchmarks.continuous_speed [PYTHON ...]

Each PYTHON is another environment's interpreter, such as one that has ictal 0.1.0. One job is the corpus of `scalp`,
with its cross-validation. The other fits `scalp` to ten hours of 18 channels: one patient's EEG from between seizures,
repeated, of which three hours end in a seizure.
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


def train(python: str, data: Path, *options: str) -> tuple[float, float]:
    """Wall and CPU seconds."""
    with TemporaryDirectory() as folder:
        command = [python, "-m", "ictal", "train", data, *options, "--out", "model.json"]
        wall, cpu = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run(command, check=True, capture_output=True, cwd=folder, env=os.environ | {"ICTAL_CACHE": folder})
        return time.perf_counter() - wall, sum(os.times()[2:4]) - cpu


def main() -> None:
    print(hardware(), end="\n\n", flush=True)
    pythons, rows = (sys.executable, *sys.argv[1:]), []
    with TemporaryDirectory() as folder:
        short, long = write_patient(Path(folder, "short"), 1, 300), write_patient(Path(folder, "long"), HOURS, 3600)
        jobs = {"The corpus": (data_folder() / "scalp", ()), "One patient": (long, ("--base", "scalp"))}
        for name, (data, options) in jobs.items():
            for python in pythons:
                train(python, short, *options)  # so that nothing is left to compile
                rows.append((name, python, *train(python, data, *options)))
                print(*rows[-1], file=sys.stderr)
    print_table(["Job", "Interpreter", "Wall, s", "CPU, s"], rows)


if __name__ == "__main__":
    main()
