"""The peak memory of `ictal replay` on one hour and on ten, for the formats that pass through a temporary file.

    python -m benchmarks.file_memory

Each file has two channels of simulated EEG at 256 Hz, and a time for each sample. One has lost a fifth
of its packets of 16 samples.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import hardware, print_table
from benchmarks.replay_speed import replay
from ictal.io.formats.xdf import XdfWriter
from ictal.replay.simulator import Simulation
from ictal.signals import Chunk

RATE = 256
MINUTE = Simulation(channels=2, ecg=False, duration=60, sampling_rate=RATE, seizures=())


def seconds_of(hours: int) -> Iterator[tuple[int, np.ndarray]]:
    samples = MINUTE.samples().astype(np.float32)
    return ((second, samples[:, second % 60 * RATE :][:, :RATE]) for second in range(3600 * hours))


def write_csv(path: Path, hours: int, loss: float = 0) -> None:
    # Formatting is the slow part, so each second of the minute is formatted once, with a place for its time.
    kept = np.repeat(np.random.default_rng(0).random((60, RATE // 16)) >= loss, 16, axis=1)
    rows = [
        "".join(
            f"@{n / RATE:.6f},{a:.2f},{b:.2f}\n".replace("@0", "@")
            for n, (a, b) in enumerate(samples.T)
            if kept[second, n]
        )
        for second, samples in list(seconds_of(1))[:60]
    ]
    with path.open("w", encoding="ascii") as file:
        file.write("time,F7 (uV),T3 (uV)\n")
        file.writelines(rows[second % 60].replace("@", str(second)) for second in range(3600 * hours))


def write_xdf(path: Path, hours: int) -> None:
    """As another recorder's, whose stamps have to be followed: the stream that says where the gaps are is disguised."""
    writer = XdfWriter(path, MINUTE.layout)
    for second, samples in seconds_of(hours):
        writer.append([Chunk(samples, second)], [])
    writer.close()
    with path.open("rb+") as file:
        head = file.read(1 << 12)
        file.seek(0)
        file.write(head.replace(b"ictal-segments", b"other-segments"))


def main() -> None:
    rows = []
    for suffix, write in {".csv": write_csv, "-lossy.csv": partial(write_csv, loss=0.2), ".xdf": write_xdf}.items():
        peaks = []
        for hours in (1, 1, 10):  # The first run may have kernels to compile.
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder, f"night{suffix}"), hours)
                peaks.append(replay(path)[1])
        rows.append([suffix, f"{peaks[1]:.0f} MiB", f"{peaks[2]:.0f} MiB", peaks[2] / peaks[1]])
    print_table(["Format", "One hour", "Ten hours", "Ratio"], rows)
    print(hardware())


if __name__ == "__main__":
    main()
