"""From annotations to seizures: which of them mark one, and when."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from ictal.errors import InputError
from ictal.io.contents import Annotation
from ictal.spans import Span, clipped, union

_SEIZURE = re.compile(
    r"\b(sz|szs|seiz|seizures?|ictal|ictus|absence|gtcs?|f?btcs?|(fn|gn|sp|cp|ab|tn|cn|tc|at|my)sz|"
    r"a?tonic|(myo)?clonic|convulsi\w+|status epilepticus|fias|focal (aware|impaired|motor|onset)|"
    r"(complex|simple) partial)\b|^(focal|generali[sz]ed)$"
)
_NONE = re.compile(r"^(bckg|background|(no|non|without) ?(sz|seizures?)|seizure free)$")
_NOT_ONE = re.compile(
    r"\b(no|non|not|without|pre|post|inter|peri|before|after|false|psychogenic) (an? )?(sz|seiz|ictal|epileptic)"
    r"|\bseizure (free|button|detect)|\babsence of\b"
)
_END = re.compile(r"\b(end|ends|ended|stop|stops|offset|off|over)\b")
_EDGE = re.compile(rf"\b(onset|starts?|begins?|on)\b|{_END.pattern}")
SLACK_S = 1.0
_NESTED_S = 300
"""Two onsets, or two ends, that lie further apart belong to two seizures."""
_LEAST_MILLISECONDS = 1000
_LONGEST_LIKELY_S = 5000


class UnannotatedError(InputError):
    """Nothing says where a recording's seizures are, or that it has none."""


def seizures_in(annotations: Sequence[Annotation]) -> list[Span]:
    """The marked seizures. A mark without a duration lasts until the next mark of a seizure's end."""
    marks = sorted((a for a in annotations if _is_seizure(a.text)), key=lambda a: a.onset)
    if not marks and not any(_NONE.match(_words(a.text)) for a in annotations):
        raise UnannotatedError("no annotation is labelled seizure, sz or bckg, so its seizures are unknown; label them")
    if any(math.isnan(mark.onset) or mark.duration < 0 for mark in marks):
        raise InputError("a seizure has no onset, or ends before it begins; mend its times")
    # MNE and others give a mere moment the length of one sample.
    lasting = [mark for mark in marks if mark.duration > (SLACK_S if _EDGE.search(_words(mark.text)) else 0)]
    spans = [(mark.onset, mark.onset + mark.duration) for mark in lasting]
    moments = [mark for mark in marks if mark not in lasting]
    return spans + _pair(moments, spans)


def _pair(moments: list[Annotation], known: list[Span]) -> list[Span]:
    """From each onset to the end that follows it. Onsets may nest, as an EEG onset and a clinical one do."""
    spans: list[Span] = []
    opened, inner = None, 0
    for time, _, text in moments:
        covered = any(onset <= time <= end + SLACK_S for onset, end in known + spans)
        if not _END.search(_words(text)):
            if opened is None and not covered:
                opened, inner = time, 0
            elif opened is not None and _EDGE.search(_words(text)):
                if time - opened > _NESTED_S:
                    break
                inner += 1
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


def other_labels(annotations: Iterable[Annotation]) -> list[str]:
    """The labels that say neither that there is a seizure nor that there is none."""
    texts = dict.fromkeys(annotation.text for annotation in annotations)
    return [text for text in texts if not (_is_seizure(text) or _NONE.match(_words(text)))]


def is_verdict(text: str) -> bool:
    """Whether this says no more than that there is a seizure, or that there is none."""
    words = _words(text)
    return words in ("sz", "seiz", "seizure", "ictal") or bool(_NONE.match(words))


def in_seconds(spans: list[Span], length: float, by_duration: bool) -> list[Span]:
    """The spans in seconds, where a recording of this length shows that they can only be milliseconds."""
    lengths = [end - onset for onset, end in spans]
    if not spans or (min(lengths) < _LEAST_MILLISECONDS and max(lengths) < max(length, _LEAST_MILLISECONDS)):
        return spans

    def fit(candidate: list[Span]) -> bool:
        return all(end <= length + SLACK_S for _, end in candidate)

    if fit(spans):
        if max(lengths) >= _LONGEST_LIKELY_S:
            doubt = f"a seizure of {max(lengths):g} may be in seconds or milliseconds"
            raise InputError(f"{doubt}; add (s) or (ms) to the headings of a table of its annotations")
        return spans
    durations_only = [(onset, onset + (end - onset) / 1000) for onset, end in spans]
    everything = [(onset / 1000, end / 1000) for onset, end in spans]
    return next(filter(fit, [durations_only, everything] if by_duration else [everything]), spans)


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


def _words(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", text))
    return " ".join(re.findall(r"[a-z]+", spaced.lower()))


def _is_seizure(text: str) -> bool:
    words = _words(text)
    return bool(_SEIZURE.search(words)) and not _NOT_ONE.search(words)
