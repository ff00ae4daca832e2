"""The figures of the SzCORE benchmark (Dan and others, 2024), as `szcore-evaluation` computes them."""

import statistics
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ictal.evaluation.figures import SzcoreFigures
from ictal.evaluation.scoring import DAY_S, Trace
from ictal.spans import Span


def szcore_figures(people: Iterable[Sequence[Trace]]) -> dict[str, SzcoreFigures]:
    """Event and sample scoring at SzCORE's tolerances: pooled over each person's recordings, then averaged.

    A detection runs from its estimated onset to its offset, as in the `events.tsv` that `replay` writes. What was
    reviewed only in part is left out, since SzCORE scores whole recordings.
    """
    from timescoring.scoring import EventScoring, SampleScoring

    whole = ([trace for trace in own if trace.whole and trace.duration >= 1] for own in people)
    pairs = [
        [(_labels(trace.recording.seizures, trace.duration), _labels(trace.reported, trace.duration)) for trace in own]
        for own in whole
        if own
    ]
    return {
        name: SzcoreFigures(*map(_mean, zip(*(_pooled([score(*pair) for pair in own]) for own in pairs), strict=True)))
        for name, score in (("event", EventScoring), ("sample", SampleScoring))
        if pairs
    }


def _labels(spans: Iterable[Span], duration: float) -> Any:
    """A label for each whole second. SzCORE rounds every time down."""
    from timescoring.annotations import Annotation

    mask = np.zeros(int(duration), bool)
    for start, end in spans:
        mask[max(int(start), 0) : int(end)] = True
    return Annotation(mask, 1)


def _pooled(scorings: Sequence[Any]) -> tuple[float | None, ...]:
    """One person's figures, in the order of `SzcoreFigures`."""
    marked = int(sum(scoring.refTrue for scoring in scorings))
    true = int(sum(scoring.tp for scoring in scorings))
    false = int(sum(scoring.fp for scoring in scorings))
    days = sum(scoring.numSamples / scoring.fs for scoring in scorings) / DAY_S
    return (
        true / marked if marked else None,
        true / (true + false) if true + false else None,
        2 * true / (true + false + marked) if marked + false else None,
        false / days,
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None
