"""A source served as an LSL amplifier."""

import time
from collections.abc import Iterable

import numpy as np

from ictal.channels.roles import type_of
from ictal.signals import Chunk, Layout
from ictal.stream.lsl.library import open_outlet, pylsl

WAIT_S = 15.0  # LSL keeps no history, so the start is held for a reader that is starting too
LINGER_S = 1.0  # what is pushed just before an outlet closes never arrives


def serve(source: Iterable[object], name: str, *, wait: float = WAIT_S) -> None:
    """Send the chunks of a paced source, beginning when a reader has subscribed or `wait` seconds have passed.

    Stamps keep the recording's own spacing at any speed, so that a reader sees its true rate and gaps.
    """
    items = iter(source)
    layout = next(item for item in items if isinstance(item, Layout))
    channels = [(c.label, type_of(c), c.unit if c.role == "other" else "microvolts") for c in layout.channels]
    outlet = open_outlet(name, "EEG", f"ictal-recording:{name}", layout.sampling_rate, channels, origin="recording")
    deadline = time.monotonic() + wait
    while not outlet.have_consumers() and time.monotonic() < deadline:
        time.sleep(0.02)
    began = pylsl.local_clock()
    for chunk in items:
        if isinstance(chunk, Chunk):
            stamps = began + chunk.start + np.arange(chunk.samples.shape[1]) / layout.sampling_rate
            outlet.push_chunk(chunk.samples.T, stamps.tolist())
    if outlet.have_consumers():
        time.sleep(LINGER_S)
