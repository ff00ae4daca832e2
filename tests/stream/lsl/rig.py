"""A simulated amplifier that misbehaves on cue, on a clock of its own, so that a night takes no real time."""

from datetime import UTC, datetime

import numpy as np

from ictal.channels.options import SourceOptions
from ictal.io.stream_info import Description
from ictal.stream.lsl.intake import Delivery, Intake

# Each mishap, and the kind of fault that it must raise.
MISHAPS = {
    "killed": "no_data",
    "frozen": "no_data",
    "another rate": "no_data",
    "another montage": "no_data",
    "samples lost": "gap",
    "dropout": "gap",
    "NaNs": "bad_signal",
    "stamps jump back": "clock",
    "Unix time": "clock",
    "half the rate": "wrong_rate",
    "slow detector": "behind",
}
_RESTARTS = ("killed", "another rate", "another montage")


def description(labels, rate, unit="microvolts"):
    count = len(labels)
    return Description(
        "amp", "EEG", "1", "host", "uid", rate, True, tuple(labels), ("",) * count, (unit,) * count, False
    )


def misbehave(simulation, mishaps, step=0.5):
    """The source that `live` would see. `mishaps` are (name, start, seconds), in order and apart."""
    labels, rate = [channel.label for channel in simulation.layout.channels], simulation.sampling_rate
    rows, stride, shift, connected = slice(None), 1, 1000.0, False
    intake, queued, previous, upcoming = Intake(SourceOptions(), 0.0), [], None, list(mishaps)
    random = np.random.default_rng(0)
    for chunk in simulation.chunks(step):
        now = chunk.start + step
        if upcoming and chunk.start >= upcoming[0][1] + upcoming[0][2]:
            upcoming.pop(0)
        mishap = upcoming[0][0] if upcoming and chunk.start >= upcoming[0][1] else None
        if mishap != previous:
            shift = {"stamps jump back": shift - 500, "Unix time": shift + 1.8e9}.get(mishap, shift)
            stride = 3 - stride if mishap == "another rate" else stride
            rows = slice(None if rows.start else 1, None) if mishap == "another montage" else rows
            if mishap in _RESTARTS:
                connected = False
                yield from intake.lost()
        previous = mishap
        if mishap in (*_RESTARTS, "frozen", "samples lost", "dropout"):
            yield from intake.idle(now, listening=connected)
            continue
        if not connected:
            connected = True
            offsets = random.uniform(-20_000, 20_000, (len(labels), 1))  # of an amplifier that is DC-coupled
            intake.connected(description(labels[rows], rate / stride), now, datetime.now(UTC))
        every = 2 * stride if mishap == "half the rate" else stride
        stamps = shift + chunk.start + np.arange(chunk.samples.shape[1]) / rate
        samples = (chunk.samples + offsets)[rows, ::every] * (np.nan if mishap == "NaNs" else 1)
        queued.append((samples, stamps[::every], now))
        while queued and mishap != "slow detector":
            yield from intake.receive(Delivery(*queued.pop(0), more=bool(queued)), now)
    yield from intake.finish()
