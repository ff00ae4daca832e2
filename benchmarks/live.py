"""What `ictal live --publish` costs, and how soon it tells, with real liblsl and the amplifier in another process.

Latency runs from the amplifier's push of a window's last sample to a reader's receipt of the marker. So that a short
run has hundreds of windows, every window sends a marker along the path of an alarm, and the signal runs ten times fast.
LSL is kept on this machine. An argument names another model than `scalp`.
"""

import json
import multiprocessing
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from threading import Event as Flag
from threading import Thread

import numpy as np

from benchmarks.common import hardware, print_table
from ictal.events import Note
from ictal.replay.simulator import Simulation
from ictal.session.live import PUBLISH_GATHER_S
from ictal.session.options import WatchOptions
from ictal.session.session import watch
from ictal.sink import Sink
from ictal.stream.pipeline import warm_up
from tests.lsl_guard import confine, is_confined

LEAD_IN_S = 26  # sent at once, to fill the first window
PUSH_S = 0.01


def amplifier(labels, rate, speed, done, results):
    """Send 10 ms at a time until `done`, and answer with the latency of each marker."""
    import pylsl

    signal = Simulation(sampling_rate=rate, channels=len(labels), duration=8, seizures=(), ecg=False).samples().T
    info = pylsl.StreamInfo("amplifier", "EEG", len(labels), rate, "float32", "benchmark")
    info.set_channel_labels(labels)
    info.set_channel_units("microvolts")
    outlet, pushes, markers = pylsl.StreamOutlet(info), [], []
    reader = pylsl.StreamInlet(pylsl.resolve_byprop("name", "ictal-markers", timeout=60)[0], recover=False)
    reader.open_stream(10)

    def listen():
        while not done.is_set():
            if marker := reader.pull_sample(0.1)[0]:
                markers.append((time.perf_counter(), json.loads(marker[0])))

    noise = np.random.default_rng(0)
    listener = Thread(target=listen)
    listener.start()
    outlet.wait_for_consumers(60)
    began, first_stamp, sent = time.perf_counter(), pylsl.local_clock() - LEAD_IN_S, 0
    while not done.is_set():
        due = int((LEAD_IN_S + (time.perf_counter() - began) * speed) * rate)
        samples = signal[np.arange(sent, due) % len(signal)]
        samples += noise.normal(0, 2, samples.shape)  # A buffer that repeats exactly would be a fault.
        pushes.append((due / rate, time.perf_counter()))
        outlet.push_chunk(samples, first_stamp + (due - 1) / rate)
        sent = due
        time.sleep(PUSH_S)
    listener.join()
    ends, moments = np.array(pushes).T
    windows = [(heard, event["time"]) for heard, event in markers if event.get("message") == "window"]
    results.put([heard - moments[np.searchsorted(ends, end, side="right")] for heard, end in windows])


class Meter(Sink):
    """From two seconds after the lead-in was judged: a marker for each window, and the share of a core."""

    def __init__(self, seconds, stop, done):
        self._seconds, self._stop, self._done = seconds, stop, done
        self._caught_up, self._first, self._notes = None, None, []
        self.faults = set()

    def on_layout(self, layout, derivations):
        self.derivations = len(derivations)

    def on_event(self, event):
        if self._first and not self._done.is_set() and event.event == "fault_start":
            self.faults.add(event.kind)

    def on_verdict(self, verdict):
        now = np.array([time.perf_counter(), time.process_time(), verdict.time])
        if verdict.time < LEAD_IN_S or self._done.is_set():
            return
        self._caught_up = self._caught_up or now[0]
        if self._first:
            self._notes.append(Note(source="", time=verdict.time, message="window"))
            wall, processor, signal = now - self._first
            self.core, self.pace = processor / wall, signal / wall
            if wall > self._seconds:
                self._done.set()
        elif now[0] > self._caught_up + 2:
            self._first = tuple(now)

    def poll(self):
        if self._done.is_set():
            self._stop.set()
        notes, self._notes = self._notes, []
        return notes


def measure(model, channels, rate, *, named, seconds, speed=1):
    from ictal.channels.options import SourceOptions
    from ictal.stream.lsl.source import LiveSource

    layout = Simulation(channels=channels, ecg=False).layout
    labels = [channel.label if named else f"E{row + 1}" for row, channel in enumerate(layout.channels)]
    context, stop = multiprocessing.get_context("spawn"), Flag()
    done, results = context.Event(), context.Queue()
    process = context.Process(target=amplifier, args=(labels, rate, speed, done, results), daemon=True)
    process.start()
    meter = Meter(seconds, stop, done)
    with tempfile.TemporaryDirectory() as out, redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        options = WatchOptions(out=Path(out), publish=True)
        watch(
            iter(LiveSource(SourceOptions(), 120, gather=PUBLISH_GATHER_S)),
            options,
            name="",
            model=model,
            live=True,
            sinks=[meter],
            stop=stop,
        )
    latencies = 1000 * np.array(results.get(timeout=10))
    process.join()
    return meter, latencies


def main():
    if not is_confined(confine()):
        sys.exit("liblsl did not load tests/lsl_api.cfg")
    model = WatchOptions(model=sys.argv[1] if sys.argv[1:] else None).load_model()
    warm_up(model)
    print(hardware(), end="\n\n")

    meter, latencies = measure(model, 32, 500, named=False, seconds=20, speed=10)
    row = ["32 at 500 Hz", meter.derivations, len(latencies), *np.percentile(latencies, [50, 99, 100]).tolist()]
    print_table(["Channels", "Derivations", "Windows", "Median, ms", "99th percentile, ms", "Longest, ms"], [row])

    rows = []
    for channels, rate, named in [(64, 1000, True), (64, 1000, False), (256, 2000, False)]:
        meter, latencies = measure(model, channels, rate, named=named, seconds=5)
        figures = [100 * meter.core, meter.pace, float(latencies.max()), ", ".join(sorted(meter.faults)) or "none"]
        rows.append([f"{channels} at {rate} Hz, {'10-10' if named else 'numbered'}", meter.derivations, *figures])
    print_table(["Channels", "Derivations", "% of a core", "Signal s per s", "Longest latency, ms", "Faults"], rows)


if __name__ == "__main__":
    main()
