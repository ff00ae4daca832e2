"""Whether marks say that a whole recording has no seizure. A moment or a short span says nothing of the rest."""

import math
from collections.abc import Sequence

from ictal.io.annotations.labels import Claim, claim_of, is_routine
from ictal.io.annotations.timing import SLACK_S
from ictal.io.contents import Annotation
from ictal.spans import Span, union, without

_EDGE_S, _EDGE_SHARE = 60, 0.05
"""So much of either end may be left unmarked: times are typed in round minutes, and epochs stop at a whole one."""


def cover(marks: Sequence[Annotation], recorded: Sequence[Span]) -> bool:
    """Whether the spans of background leave nothing of what was `recorded`, but for marked artefacts and states."""
    if not any(mark.duration > 0 and claim_of(mark.text) for mark in marks):
        return False
    harmless = {mark.text for mark in marks if claim_of(mark.text) or is_routine(mark.text)}
    spans = [(mark.onset, mark.onset + mark.duration) for mark in marks if mark.text in harmless]
    others = [mark.onset for mark in marks if mark.text not in harmless]
    length = recorded[-1][1]
    edge = min(_EDGE_S, _EDGE_SHARE * length)
    return all(
        (end <= edge or start >= length - edge) and not any(start - SLACK_S <= onset < end for onset in others)
        for start, end in without(recorded, union((span for span in spans if span[0] < span[1]), SLACK_S))
        if end - start > SLACK_S
    )


def verdict(marks: Sequence[Annotation], length: float) -> Annotation | None:
    """The mark that, by its words or its place, is about the whole recording whatever its own extent."""
    marks = [mark for mark in marks if not is_routine(mark.text)]
    is_alone = len({(str(mark.onset), str(mark.duration), mark.text) for mark in marks}) == 1  # TUH repeats by channel.
    latest = max((mark.onset for mark in marks), default=0)

    def is_verdict(mark: Annotation) -> bool:
        if not (claim := claim_of(mark.text)):
            return False
        if math.isnan(mark.onset) or claim is Claim.WHOLE or (claim is Claim.CODE and is_alone):
            return True
        if claim is Claim.PATTERN or mark.duration > SLACK_S or (math.isnan(mark.duration) and not is_alone):
            return False
        at_an_end = min(abs(mark.onset), abs(mark.onset - length)) <= SLACK_S
        return at_an_end or (claim is Claim.SUMMARY and is_alone) or (claim is Claim.FINDING and mark.onset == latest)

    return next(filter(is_verdict, marks), None)
