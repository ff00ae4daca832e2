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
"""A verdict covers what a detection has beyond its mark only up to this, or to the mark's own length."""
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
    is_rest: bool = False
    """Whether it is only the part of a detection that reaches far beyond what a reader judged."""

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
        is_part = self.is_rest or (self.review == "false" and self.span != self.detected)
        if verdict == "false" and self.detections and not is_part:
            spans = [detection.span_with_rise for detection in self.detections]
            return Mark(verdict, spans[0][0], spans[-1][1], self.note)
        if verdict == "real" and not self.alarm:
            verdict = "missed"
        goes_on = self.alarm is not None and self.alarm.end is None and self.span == self.detected
        return Mark(verdict, self.onset, None if verdict == "real" and goes_on else self.end, self.note)


def findings(alarms: Alarms, marks: Iterable[Mark], now: float) -> list[Finding]:
    """One finding for each seizure and each false alarm, in order of time. An alarm still raised lasts until `now`.

    Marks that overlap are one seizure, and so are the detections that they overlap. What a detection has far beyond
    them, as after a replay with other settings, is a finding of its own.
    """
    detections = [Detection(*span, alarm) for alarm in alarms.values() for span in alarm.seizures(now)]
    marks = with_ends(marks, alarms)
    # A mark that still has no end is kept as it is stored, beside the stretch that it stands for at present.
    placed = [(part.span, mark) for mark in marks for part in with_ends([mark], alarms, now)]
    upheld = _Index((span, mark) for span, mark in placed if mark.verdict in ("real", "unsure"))
    rejections = _Index((span, mark) for span, mark in placed if mark.verdict == "false")

    added = _Index((span, span) for span, mark in placed if mark.verdict == "missed")

    def is_divided(detection: Detection, rejecting: Sequence[Mark]) -> bool:
        """Whether a reader has found a seizure in one part of it, and none in another."""
        return any(not overlap(span, [mark.span for mark in rejecting]) for span in added.meeting(detection.span))

    found, others = [], []
    for detection in detections:
        rejecting = tuple(mark for mark in rejections.meeting(detection.span_with_rise) if _rejects(mark, detection))
        if rejecting and not upheld.meeting(detection.span) and not is_divided(detection, rejecting):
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
    found = _with_rests(found, rejections, [span for span, mark in placed if mark.verdict == "trimmed"])
    notes = _Index((span, mark) for span, mark in placed if mark.verdict == "note")
    found = [replace(f, marks=f.marks + own) if (own := notes.meeting(f.span)) else f for f in found]
    return sorted(found, key=lambda finding: finding.span)


def seizure_free(found: Sequence[Finding], marks: Iterable[Mark]) -> list[Span]:
    """The time that a reader has called free of seizures. A detection that nobody has judged is no part of it."""
    free = [mark.span for mark in marks if mark.verdict in ("false", "clear")]
    for finding in found:
        if finding.review == "false" and not finding.is_rest and (alarm := finding.alarm):
            start, end = finding.detections[0].span_with_rise
            # Whoever called a standing alarm false had not seen the rest of it.
            seen_to = max(
                alarm.start.time + _RISE_S, *(mark.span[1] for mark in finding.marks if mark.verdict == "false")
            )
            free.append((start, min(end, seen_to)))
    return without(union(free), [finding.span for finding in found if finding.is_seizure])


def _with_rests(found: list[Finding], rejections: "_Index[Mark]", trimmed: list[Span]) -> list[Finding]:
    """The findings, and whatever their detections have that no verdict can have been about."""
    kept, rests = [], []
    upheld: dict[int, tuple[Detection, list[Span]]] = {}
    for finding in found:
        if finding.review == "false":
            beyond = _far_beyond(finding.span, [mark.span for mark in finding.marks])
            rests += [
                replace(_of(finding.detections[0], "unreviewed"), onset=a, end=b, is_rest=True) for a, b in beyond
            ]
            own = without([finding.span], beyond) or [finding.span]
            kept += [replace(finding, onset=a, end=b) for a, b in own]
            continue
        kept.append(finding)
        for detection in finding.detections:
            upheld.setdefault(id(detection), (detection, []))[1].append(finding.span)
    for detection, spans in upheld.values():
        for span in _far_beyond(detection.span, spans, trimmed):
            marks = rejections.meeting(span)
            still_open = _far_beyond(span, [mark.span for mark in marks]) if marks else [span]
            rest = replace(_of(detection, "unreviewed"), is_rest=True)
            rests += [replace(rest, onset=a, end=b) for a, b in still_open]
            rests += [
                replace(rest, onset=a, end=b, review="false", marks=marks) for a, b in without([span], still_open)
            ]
    return kept + rests


def _far_beyond(span: Span, judged: Sequence[Span], trimmed: Sequence[Span] = ()) -> list[Span]:
    slack = max(_UNSEEN_S, overlap(span, union(judged)))
    return [(start, end) for start, end in without([span], [*judged, *trimmed]) if end - start > slack]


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
