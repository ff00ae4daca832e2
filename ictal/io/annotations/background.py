"""Whether marks say that a whole recording has no seizure. A moment or a short span says nothing of the rest."""

import math
from collections.abc import Sequence

from ictal.io.annotations.labels import Claim, claim_of, marks_artefact
from ictal.io.annotations.timing import SLACK_S
from ictal.io.contents import Annotation
from ictal.spans import Span, union, without

_TAIL_S, _TAIL_SHARE = 60, 0.05
"""A length is typed in round minutes, and scoring by epochs stops at the last whole one."""


def cover(marks: Sequence[Annotation], recorded: Sequence[Span]) -> bool:
    """Whether the spans of background leave nothing of what was `recorded`, but for marked artefacts."""
    spans = [(mark, (mark.onset, mark.onset + mark.duration)) for mark in marks if mark.duration > 0]
    if not (background := [span for mark, span in spans if claim_of(mark.text)]):
        return False
    artefacts = [span for mark, span in spans if marks_artefact(mark.text)]
    left = without(recorded, union((span for span in background + artefacts if span[0] < span[1]), SLACK_S))
    if (first := next((start for start, end in left if end - start > SLACK_S), None)) is None:
        return True
    length = recorded[-1][1]
    is_tail = length - first <= min(_TAIL_S, _TAIL_SHARE * length)
    return is_tail and not any(first - SLACK_S <= mark.onset < length for mark in marks if not claim_of(mark.text))


def verdict(marks: Sequence[Annotation], length: float) -> Annotation | None:
    """The mark that, by its words or its place, is about the whole recording whatever its own extent."""
    marks = [mark for mark in marks if not marks_artefact(mark.text)]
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
