"""The figures of the SzCORE benchmark (Dan and others, 2024), as its `timescoring` library computes them."""

from collections.abc import Iterator, Sequence
from typing import Any

from ictal.evaluation.results import SzcoreFigures
from ictal.evaluation.scoring import DAY_S, Trace, judged_spans
from ictal.spans import Span, clipped, shifted, union

LABEL_RATE_HZ = 1


def szcore_figures(traces: Sequence[Trace]) -> dict[str, SzcoreFigures]:
    """Event and sample scoring at SzCORE's default tolerances, pooled.

    A detection runs from its estimated onset to its offset, as in the `events.tsv` that `replay` writes.
    """
    from timescoring.annotations import Annotation
    from timescoring.scoring import EventScoring, SampleScoring

    pairs = [
        (Annotation(seizures, LABEL_RATE_HZ, length), Annotation(alarms, LABEL_RATE_HZ, length))
        for trace in traces
        for seizures, alarms, length in _judged_parts(trace)
    ]
    return {
        "event": _pooled([EventScoring(*pair) for pair in pairs]),
        "sample": _pooled([SampleScoring(*pair) for pair in pairs]),
    }


def _judged_parts(trace: Trace) -> Iterator[tuple[list[Span], list[Span], int]]:
    """Each stretch that someone judged, as a recording of its own: its seizures, alarms and number of labels."""
    for start, end in judged_spans(trace.recording.seizures, trace.duration, trace.recording.reviewed):
        if length := int((end - start) * LABEL_RATE_HZ):
            part = start, start + length / LABEL_RATE_HZ
            seizures, alarms = (
                shifted(clipped(union(spans), part), -start) for spans in (trace.recording.seizures, trace.reported)
            )
            yield seizures, alarms, length


def _pooled(scorings: Sequence[Any]) -> SzcoreFigures:
    marked = int(sum(scoring.refTrue for scoring in scorings))
    true = int(sum(scoring.tp for scoring in scorings))
    false = int(sum(scoring.fp for scoring in scorings))
    days = sum(scoring.numSamples / scoring.fs for scoring in scorings) / DAY_S
    return SzcoreFigures(
        sensitivity=true / marked if marked else None,
        precision=true / (true + false) if true + false else None,
        f1=2 * true / (true + false + marked) if marked + false else None,
        false_positives_per_day=false / days if days else None,
    )
