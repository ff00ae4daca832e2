"""A recording as a source, at the pace of its own clock or as fast as it can be read."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import Protocol

from ictal.events import Event, Note
from ictal.signals import Chunk, Layout, Tick

_STEP_S = 0.05
"""How often a paced recording hands on samples, by the wall clock."""
_TICK_S = 0.2
_LONGEST_CHUNK_S = 60.0


class Playable(Protocol):
    """A recording or a simulation."""

    @property
    def layout(self) -> Layout: ...

    @property
    def duration(self) -> float: ...

    @property
    def notes(self) -> Sequence[str]: ...

    def chunks(self, seconds: float) -> Iterator[Chunk]: ...


def play(recording: Playable, speed: float | None = None) -> Iterator[Layout | Chunk | Tick | Event]:
    """`speed` is seconds of signal for each second; with None or infinity nothing waits.

    A chunk comes when its last sample is due, as from an amplifier. Gaps are waited out, with ticks.
    """
    layout, speed = recording.layout, speed or math.inf
    yield layout
    for note in recording.notes:
        yield Note(source=layout.source, time=0.0, message=note)
    began, end = time.monotonic(), 0.0
    for chunk in recording.chunks(min(_STEP_S * speed, _LONGEST_CHUNK_S)):
        reached, end = end, chunk.start + chunk.samples.shape[1] / layout.sampling_rate
        while (wait := began + end / speed - time.monotonic()) > _TICK_S:
            time.sleep(_TICK_S / 2)
            yield Tick(max(reached, min((time.monotonic() - began) * speed, chunk.start)))
        if wait > 0:
            time.sleep(wait)
        yield chunk
    if recording.duration > end + 1 / layout.sampling_rate:
        yield Tick(recording.duration)
