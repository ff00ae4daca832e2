"""Each missed seizure and false alarm of an evaluation, with its EEG and the score around it."""

import logging
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from ictal.errors import InputError
from ictal.evaluation.figures import Mistake, SegmentResult
from ictal.evaluation.metrics import rule_of
from ictal.evaluation.results import Evaluation
from ictal.evaluation.scoring import Trace
from ictal.evaluation.tables import KINDS, score_text
from ictal.io.recording import Recording
from ictal.reports.charts import Axis, Band, Chart, Line
from ictal.reports.clock import Clock
from ictal.reports.printed_eeg import PAGE_S, excerpt_pages
from ictal.reports.traces import Flags
from ictal.runs.recent import Excerpt, kept_of
from ictal.spans import clipped, within
from ictal.times import duration_text, elapsed_text

logger = logging.getLogger(__name__)

MOST_DRAWN = 300
"""A page of a full cap takes about 80 kB, so past this a browser would labour."""
_AROUND_S = 60  # of score on either side
_SETTLING_S = 5  # of signal before a page, for the filters
_MOST_PAGES = 3  # of a segment: all of a Bonn file
_ELAPSED = Clock(None)  # as in the terminal, and in annotations


@dataclass(frozen=True)
class Illustrated:
    heading: str
    source: str
    details: str
    score: Chart | None = None
    pages: tuple[str, ...] = ()
    """The EEG, as markup."""
    remark: str = ""
    """Why there is no EEG."""


def illustrated(evaluation: Evaluation, most: int = MOST_DRAWN) -> list[Illustrated]:
    """All the errors in order. Where they are too many to draw, missed seizures come before false alarms."""
    mistakes = evaluation.mistakes
    drawn = set(sorted(mistakes, key=lambda mistake: mistake.kind != "missed")[:most])
    traces = {own.recording.file.name: own for trace in evaluation.traces for own in trace.by_file()}
    entries = []
    for source, own in groupby(mistakes, lambda mistake: mistake.source):
        trace, recording = traces[source], None
        for mistake in own:
            entry = _entry(mistake)
            if mistake not in drawn:
                entries.append(replace(entry, remark=f"Only {most} errors are drawn. Evaluate this recording alone."))
                continue
            segment = isinstance(evaluation.result, SegmentResult)
            if not segment and evaluation.model:
                entry = replace(entry, score=_score_chart(mistake, trace, evaluation))
            try:
                recording = recording or trace.recording.open()
                entries.append(replace(entry, pages=_pages(mistake, trace, recording, segment=segment)))
            except InputError as error:
                logger.debug("the EEG of an error cannot be read again", exc_info=True)
                entries.append(replace(entry, remark=f"Its EEG could not be read again: {error}"))
    return entries


def _entry(mistake: Mistake) -> Illustrated:
    score = "" if mistake.score is None else f"top score {score_text(mistake.score)}"
    details = ", ".join(filter(None, [duration_text(mistake.duration), score, mistake.note]))
    return Illustrated(f"{KINDS[mistake.kind]} at {elapsed_text(mistake.time)}", mistake.source, details)


def _pages(mistake: Mistake, trace: Trace, recording: Recording, *, segment: bool) -> tuple[str, ...]:
    """A segment whole; a false alarm with what led to it; a missed seizure at its onset and at its top score."""
    time, moments = mistake.time, []
    if segment:
        starts = np.arange(0, recording.duration - 0.5, PAGE_S)[:_MOST_PAGES].tolist()
    elif mistake.kind == "false":
        lead = 0.8 if len(trace.times) else 0.2  # A table's detection begins where a model's alarm is yet to come.
        starts, moments = [time - lead * PAGE_S], [(time, "alarm")]
    else:
        starts, moments = [time - 0.2 * PAGE_S], [(time, "marked onset")]
        during = within(trace.times, [(time, time + mistake.duration)])
        peak = (
            float(trace.times[during][trace.scores[during].argmax()]) if during.any() else time + mistake.duration / 2
        )
        if peak > starts[0] + PAGE_S:
            starts.append(max(peak - 0.8 * PAGE_S, starts[0] + PAGE_S))
            moments += [(peak, "top score")] * bool(during.any())
    rows, layout = kept_of(recording.layout)
    pages: tuple[str, ...] = ()
    for start in (max(start, 0.0) for start in starts):  # each read apart, since a seizure may last an hour
        chunk = recording.read(start - _SETTLING_S, start + PAGE_S)
        excerpt = Excerpt(layout, chunk.start, chunk.samples[rows])
        pages += excerpt_pages(excerpt, (start,), tuple(moments), Flags(), _ELAPSED)
    return pages


def _score_chart(mistake: Mistake, trace: Trace, evaluation: Evaluation) -> Chart:
    start = max(mistake.time - _AROUND_S, 0.0)
    end = max(min(mistake.time + mistake.duration + _AROUND_S, trace.duration), start + 1)
    shown = within(trace.times, [(start, end)])
    times, scores = trace.times[shown], trace.scores[shown].astype(float)
    steps = np.diff(times)
    breaks = np.flatnonzero(steps > 2 * np.median(steps)) + 1 if len(steps) else np.empty(0, int)  # no verdicts there
    raised = [raised for raised, _ in trace.alarms(rule_of(evaluation.model)) if start <= raised <= end]
    return Chart(
        "The score around it",
        _ELAPSED.axis(start, end),
        Axis("Score", 0, 1, [(0, "0"), (0.5, "0.5"), (1, "1")]),
        [
            Line([start, end], [trace.threshold] * 2, "guide"),
            Line(np.insert(times, breaks, times[breaks]), np.insert(scores, breaks, np.nan), "score"),
        ],
        [
            *(Band(*span, "seizure") for span in clipped(trace.recording.seizures, (start, end))),
            *(Band(time, time, "instant", "alarm") for time in raised),
        ],
        height_mm=24,
    )
