"""From the annotations that mark seizures to the seizures' spans."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ictal.errors import InputError
from ictal.io.annotations.labels import marks_edge, marks_end
from ictal.io.annotations.timing import SLACK_S
from ictal.io.contents import Annotation
from ictal.signals import MIN_RATE_HZ
from ictal.spans import Span, clipped, union

_ONE_SAMPLE_S = 1 / MIN_RATE_HZ
_NESTED_S = 300
"""Two onsets, or two ends, that lie further apart belong to two seizures."""


class UnannotatedError(InputError):
    """Nothing says where a recording's seizures are, or that it has none."""


@dataclass(frozen=True)
class Marks:
    """What a table, or a recording itself, says of one recording."""

    annotations: list[Annotation]
    notes: list[str] = field(default_factory=list)
    """What was assumed, for the user."""
    by_clock: bool = False
    """Whether the times already allow for any pause in the recording, as times of day do."""


def spans_of(seizure_marks: Sequence[Annotation]) -> list[Span]:
    """The marked seizures. A mark without a duration lasts until the next mark of a seizure's end."""
    marks = sorted(seizure_marks, key=lambda mark: mark.onset)
    if any(mark.duration < 0 for mark in marks):
        raise InputError("a seizure ends before it begins; correct its times")
    if any(math.isnan(mark.onset) for mark in marks):
        raise UnannotatedError(
            "a row has no onset, so its seizures are unknown; give its times, or 0 and 0 if there is no seizure"
        )
    # MNE and others give a mere moment the length of one sample.
    lasting = [mark for mark in marks if mark.duration > (SLACK_S if marks_edge(mark.text) else _ONE_SAMPLE_S)]
    spans = [(mark.onset, mark.onset + mark.duration) for mark in lasting]
    moments = [mark for mark in marks if mark not in lasting]
    return spans + _pair(moments, spans)


def _pair(moments: list[Annotation], known: list[Span]) -> list[Span]:
    """From each onset to the end that follows it. Onsets may nest, as an EEG onset and a clinical one do."""
    spans: list[Span] = []
    opened, by_edge, inner = None, False, 0
    for time, _, text in moments:
        covered = any(onset <= time <= end + SLACK_S for onset, end in known + spans)
        if not marks_end(text):
            if opened is None and not covered:
                opened, by_edge, inner = time, marks_edge(text), 0
            elif opened is not None and (marks_edge(text) or not by_edge):  # After an onset, `seizure` is a remark.
                if time - opened > _NESTED_S:
                    break
                inner += marks_edge(text)
        elif opened is not None:
            spans.append((opened, time))
            opened = None
        elif inner and time - spans[-1][1] <= _NESTED_S:
            spans[-1], inner = (spans[-1][0], time), inner - 1
        elif not covered:
            raise UnannotatedError(f"the seizure that ends at {time:g} s has no onset; mark it")
    if opened is not None:
        raise UnannotatedError(f"the seizure at {opened:g} s has no duration and no end; mark one")
    return spans


def tidy(spans: Iterable[Span], length: float) -> tuple[Span, ...]:
    """In order, within the recording, and with those that nest or overlap made one."""
    spans = sorted(spans)
    for onset, end in spans:
        if onset >= length or end <= 0:
            raise InputError(
                f"the seizure at {onset:g} s lies outside the recording's {length:g} s; "
                "give times in seconds from its start"
            )
    return tuple(clipped(union(spans), (0.0, length)))
