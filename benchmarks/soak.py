"""A day of simulated signal with a hundred faults, at full speed: is every fault and seizure told, in flat memory?

Everything after the socket is what `ictal live` runs: intake, detector, ECG sidecar, journal, clips and report.
The amplifier and the wall clock are simulated. Arguments: hours (24), and a model (scalp).
"""

import sys
import tempfile
import time
from collections import Counter
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import hardware, print_table
from ictal.model.file import load_model
from ictal.replay.simulator import Simulation
from ictal.runs.folder import About, RunFolder
from ictal.session.run_writer import RunWriter
from ictal.stream.pipeline import run
from tests.stream.lsl.rig import MISHAPS, misbehave

FAULTS_A_DAY = 100
SEIZURE_S, LONG_SEIZURE_S = 90, 45 * 60
DROPOUT_EVERY_S, DROPOUTS = 17, 40


def plan(hours):
    """Evenly spaced faults, and a seizure with every fourth: half of them around it, half well clear of it.

    The second seizure is a long one. The fourth comes within a spell in which 2 s are lost of every 17.
    """
    random, spacing = np.random.default_rng(0), 86_400 / FAULTS_A_DAY
    starts = [round(start) for start in np.arange(spacing / 2, 3600 * hours - 300, spacing)]
    lengths = random.integers(6, 20, len(starts)).tolist()
    cues = zip(cycle(MISHAPS), starts, lengths, strict=False)
    mishaps = [(name, start, 1 if name == "dropout" else length) for name, start, length in cues]
    onsets = [start - (200 if number % 2 else 40) for number, start in enumerate(starts[::4])]
    seizures = [(onset, onset + (LONG_SEIZURE_S if number == 1 else SEIZURE_S)) for number, onset in enumerate(onsets)]
    spell = [("samples lost", start + DROPOUT_EVERY_S * n, 2) for start in starts[12:13] for n in range(-DROPOUTS, 0)]
    return mishaps, spell, tuple(seizures)


def weighed(source, hours, memory):
    """Pass the source on, and note the resident memory at each eighth of it."""
    for item in source:
        if getattr(item, "start", 0) >= 450 * hours * (len(memory) + 1) - 60:
            memory.append(psutil.Process().memory_info().rss / 1e6)
        yield item


def main():
    hours = float(sys.argv[1]) if sys.argv[1:] else 24
    model = load_model(sys.argv[2] if sys.argv[2:] else "scalp")
    mishaps, spell, seizures = plan(hours)
    simulation, memory = Simulation(channels=5, duration=3600 * hours, seizures=seizures), []
    began = time.process_time()
    with tempfile.TemporaryDirectory() as out:
        source = weighed(misbehave(simulation, sorted(mishaps + spell, key=lambda cue: cue[1])), hours, memory)
        writer = RunWriter(RunFolder.create(Path(out)), About(source="soak"))
        events = run(source, model, writer.sinks, name="soak")
        writer.write_report()
    summary, counts = events[-1], Counter(event.event for event in events)

    # Time is counted in samples, so each spell at a wrong rate moves it by up to a second against the plan.
    slack = 3 + sum(name == "half the rate" for name, _, _ in mishaps)
    faults = [event for event in events if event.event == "fault_start"]
    told = sum(
        any(fault.kind == MISHAPS[name] and abs(fault.time - start) <= slack for fault in faults)
        for name, start, _ in mishaps
    )
    alarms = [event.time for event in events if event.event == "seizure_start"]
    hits = [sum(onset - slack <= alarm <= end + 30 for alarm in alarms) for onset, end in seizures]
    clears = [event.time for event in events if event.event == "seizure_end" and event.reason == "ended"]
    early = sum(onset < time < end - slack for time in clears for onset, end in seizures)
    print(hardware(), end="\n\n")
    rows = [
        ("Hours of signal; monitored", f"{summary.duration / 3600:.2f}; {summary.monitored / 3600:.2f}"),
        ("Faults injected; told", f"{len(mishaps)}; {told}"),
        ("Faults still standing at the end", counts["fault_start"] - counts["fault_end"]),
        ("Seizures; with exactly one alarm; missed", f"{len(seizures)}; {hits.count(1)}; {hits.count(0)}"),
        ("Dropouts in the spell; `dropouts` faults", f"{len(spell)}; {sum(f.kind == 'dropouts' for f in faults)}"),
        ("All-clears before a seizure's end", early),
        ("Other alarms", len(alarms) - sum(hits)),
        ("Resident MB at each eighth", " ".join(f"{megabytes:.0f}" for megabytes in memory)),
        ("Processor seconds", time.process_time() - began),
    ]
    print_table(["Soak", "Result"], rows)


if __name__ == "__main__":
    main()
