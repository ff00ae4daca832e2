"""The detector's word and the reader's, put together. Every table, export, report and page lists these findings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Literal, TypeVar

import numpy as np

from ictal.runs.alarms import Alarm, Alarms
from ictal.runs.marks import ROUNDING_S, Mark, MarkVerdict, with_ends
from ictal.spans import Span, overlap, union, without

Review = Literal["unreviewed", "real", "false", "unsure", "missed"]
Item = TypeVar("Item")

_UNSEEN_S = 60.0
"""A detection takes over a false mark only if it reaches no further past it than this, or than the mark is long."""
_RISE_S = 1.0
"""How long past the rise of an alarm its false mark reaches, so that the window that raised it lies inside."""


@dataclass(frozen=True)
class Detection:
    """One seizure as the detector estimated it. An alarm may cover several."""

    onset: float
    end: float
    alarm: Alarm

    @property
    def span(self) -> Span:
        return self.onset, self.end

    @property
    def span_with_rise(self) -> Span:
        """Takes in the moment when the alarm rose, which can be after a brief seizure's end."""
        start = self.alarm.start
        if self.onset > self.alarm.seizures(self.end)[0][0]:
            return self.span
        return min(self.onset, start.onset), max(self.end, start.time + _RISE_S)


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A detection, a seizure that a reader marked, or both. `onset` and `end` are the reader's where there are any."""

    onset: float
    end: float
    review: Review
    detections: tuple[Detection, ...] = ()
    marks: tuple[Mark, ...] = ()

    @property
    def span(self) -> Span:
        return self.onset, self.end

    @property
    def is_seizure(self) -> bool:
        """Whether it counts as one: all do but those marked false."""
        return self.review != "false"

    @property
    def alarm(self) -> Alarm | None:
        return self.detections[0].alarm if self.detections else None

    @property
    def detected(self) -> Span | None:
        """The detector's own onset and end."""
        return (self.detections[0].onset, self.detections[-1].end) if self.detections else None

    @property
    def raised(self) -> float | None:
        """When its alarm rose."""
        return self.alarm.start.time if self.alarm else None

    @property
    def channels(self) -> tuple[str, ...]:
        return self.alarm.start.channels if self.alarm else ()

    @property
    def score(self) -> float | None:
        return self.alarm.start.score if self.alarm else None

    @property
    def note(self) -> str:
        return "; ".join(dict.fromkeys(mark.note for mark in self.marks if mark.note))

    def is_of(self, alarm: Alarm) -> bool:
        return any(detection.alarm is alarm for detection in self.detections)

    def marked(self, verdict: MarkVerdict) -> Mark:
        """The mark that gives this finding a verdict, in place of its `marks`."""
        if verdict == "false" and self.detections:
            spans = [detection.span_with_rise for detection in self.detections]
            return Mark(verdict, spans[0][0], spans[-1][1], self.note)
        if verdict == "real" and not self.alarm:
            verdict = "missed"
        goes_on = self.alarm is not None and self.alarm.end is None and self.span == self.detected
        return Mark(verdict, self.onset, None if verdict == "real" and goes_on else self.end, self.note)


def findings(alarms: Alarms, marks: Iterable[Mark], now: float) -> list[Finding]:
    """One finding for each seizure and each false alarm, in order of time. An alarm still raised lasts until `now`.

    Marks that overlap are one seizure, and so are the detections that they overlap.
    """
    detections = [Detection(*span, alarm) for alarm in alarms.values() for span in alarm.seizures(now)]
    marks = with_ends(marks, alarms)
    # A mark that still has no end is kept as it is stored, beside the stretch that it stands for at present.
    placed = [(part.span, mark) for mark in marks for part in with_ends([mark], alarms, now)]
    upheld = _Index((span, mark) for span, mark in placed if mark.verdict in ("real", "unsure"))
    rejections = _Index((span, mark) for span, mark in placed if mark.verdict == "false")

    found, others = [], []
    for detection in detections:
        rejecting = tuple(mark for mark in rejections.meeting(detection.span_with_rise) if _rejects(mark, detection))
        if rejecting and not upheld.meeting(detection.span):
            found.append(_of(detection, "false", rejecting))
        else:
            others.append(detection)

    candidates = _Index((detection.span, detection) for detection in others)
    claims = _Index((span, mark) for span, mark in placed if mark.is_seizure or mark.verdict == "unsure")
    seizures = union(span for span, mark in placed if mark.is_seizure)
    settled = _Index((span, span) for span in seizures)
    doubts = union(span for span, mark in placed if mark.verdict == "unsure" and not settled.meeting(span))
    for span in (*seizures, *doubts):
        met, own = candidates.meeting(span), tuple(dict.fromkeys(claims.meeting(span)))
        review: Review = ("real" if met else "missed") if any(mark.is_seizure for mark in own) else "unsure"
        found.append(Finding(onset=span[0], end=span[1], review=review, detections=met, marks=own))
    taken = {id(detection) for finding in found for detection in finding.detections}
    found += [_of(detection, "unreviewed") for detection in others if id(detection) not in taken]
    notes = _Index((span, mark) for span, mark in placed if mark.verdict == "note")
    found = [replace(f, marks=f.marks + own) if (own := notes.meeting(f.span)) else f for f in found]
    return sorted(found, key=lambda finding: finding.span)


def seizure_free(found: Sequence[Finding], marks: Iterable[Mark]) -> list[Span]:
    """The time that a reader has called free of seizures. A detection that nobody has judged is no part of it."""
    free = [mark.span for mark in marks if mark.verdict in ("false", "clear")]
    for finding in found:
        if finding.review == "false" and (alarm := finding.alarm):
            start, end = finding.detections[0].span_with_rise
            # Whoever called a standing alarm false had not seen the rest of it.
            seen_to = max(
                alarm.start.time + _RISE_S, *(mark.span[1] for mark in finding.marks if mark.verdict == "false")
            )
            free.append((start, min(end, seen_to)))
    return without(union(free), [finding.span for finding in found if finding.is_seizure])


def _of(detection: Detection, review: Review, marks: tuple[Mark, ...] = ()) -> Finding:
    return Finding(onset=detection.onset, end=detection.end, review=review, detections=(detection,), marks=marks)


class _Index(Generic[Item]):
    """Finds what lies at a time, among the thousands of alarms and marks that a long recording can have."""

    def __init__(self, placed: Iterable[tuple[Span, Item]]) -> None:
        self._placed = list(placed)
        self._starts, self._ends = np.array([span for span, _ in self._placed]).reshape(-1, 2).T

    def meeting(self, span: Span) -> tuple[Item, ...]:
        """Those that share time with `span`. An instant shares the time of whatever it lies within."""
        if not self._placed:
            return ()
        starts, ends = np.maximum(self._starts, span[0]), np.minimum(self._ends, span[1])
        instant = (self._starts == self._ends) | (span[0] == span[1])
        return tuple(self._placed[index][1] for index in np.flatnonzero((starts < ends) | (instant & (starts == ends))))


def _rejects(mark: Mark, detection: Detection) -> bool:
    """Whether a false mark is about this detection: it was made for it, or for much the same stretch in another run."""
    (onset, end), (first, last) = mark.span, detection.span_with_rise
    if min(abs(onset - first), abs(onset - detection.onset)) <= ROUNDING_S:
        return True
    shared = overlap((first, last), [mark.span])
    return shared >= min(end - onset, last - first) / 2 and last - first - shared <= max(_UNSEEN_S, end - onset)
