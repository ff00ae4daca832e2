"""Several formats store what came before and after a pause end to end. Here a pause becomes a gap."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ictal.io.contents import Annotation, Contents, Segment
from ictal.spans import within, without


class Pause(NamedTuple):
    sample: int
    """The first one after it."""
    seconds: float
    """NaN where the file does not say."""


def pauses_between(starts: Sequence[tuple[int, float]], rate: float, tolerance: float) -> list[Pause]:
    """From the first sample of each stretch and its clock, in seconds. A clock that went back tells nothing."""
    late = [(b, later - earlier - (b - a) / rate) for (a, earlier), (b, later) in pairwise(starts)]
    return [Pause(b, 0.0 if abs(s) <= tolerance else s if s > 0 else math.nan) for b, s in late]


def with_gaps(stored: Contents, pauses: Sequence[Pause], filled: Sequence[tuple[int, int]]) -> Contents:
    """`stored` is one stretch, of which the `filled` samples are made up. Its annotations move with their samples."""
    rate, length, marks = stored.frame_rate, stored.segments[0].stop, stored.annotations()
    lengths = {sample: seconds for sample, seconds in pauses if 0 < sample < length}
    # Where a pause is of unknown length, the clock goes on, and just enough is left out to be reported as a gap.
    seams = [(sample, sample + math.ceil(rate / 8)) for sample, seconds in lengths.items() if math.isnan(seconds)]
    timed = {sample: seconds for sample, seconds in lengths.items() if seconds > 0}
    contents = replace(
        stored,
        segments=list(_segments(rate, length, [*filled, *seams], timed)),
        notes=[f"it was cut or paused in {len(seams)} place(s), and does not say for how long"] if seams else [],
        spliced=bool(timed),
    )
    spans = [(contents.time_of(onset), contents.time_of(onset + span), text) for onset, span, text in marks]
    annotations = [Annotation(start, end - start, text) for start, end, text in spans] if timed else marks
    return replace(contents, annotations=lambda: annotations)


def _segments(rate: float, length: int, missing: list[tuple[int, int]], pauses: dict[int, float]) -> Iterator[Segment]:
    paused = 0.0
    kept = without([(0, length)], missing)
    edges = sorted({*pauses, *(int(edge) for span in kept for edge in span)})
    for (first, stop), is_kept in zip(pairwise(edges), within(np.array(edges[:-1]) + 0.5, kept), strict=True):
        paused += pauses.get(first, 0.0)
        if is_kept:
            yield Segment(first / rate + paused, first, stop)
