"""The share of a core that the ECG sidecar takes, fed a tenth of a second at a time."""

from functools import partial

import numpy as np

from benchmarks.common import best_time, hardware, print_table
from benchmarks.ecg import LENGTH_S, excerpt, with_noise
from ictal.ecg.sidecar import Sidecar
from ictal.signals import Channel, Chunk, Floats, Layout


def run(leads: Floats, rate: float) -> None:
    sidecar = Sidecar(realtime=False)
    sidecar.on_layout(Layout("benchmark", rate, (Channel("ECG", "ecg"),) * len(leads)), ())
    step = round(rate / 10)
    for start in range(0, leads.shape[1], step):
        sidecar.on_chunk(Chunk(leads[:, start : start + step], start / rate))
        sidecar.poll()
    sidecar.close()


if __name__ == "__main__":
    print(hardware(), end="\n\n")
    two, rate = excerpt("mitdb/100", [0, 1])
    clean = np.vstack([two, two[0] - two[1]])
    cases = {"Clean": clean, "Muscle noise at 0 dB": with_noise(clean, rate, "muscle", 0)}
    print_table(
        [f"At {rate:g} Hz", "One lead, % of a core", "Three leads"],
        [
            [name, *(100 * best_time(partial(run, leads[:count], rate)) / LENGTH_S for count in (1, 3))]
            for name, leads in cases.items()
        ],
    )
