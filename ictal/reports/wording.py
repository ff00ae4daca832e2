"""Sentences that the page and the report share."""

import re
from collections.abc import Sequence

from ictal.events import ChannelBack, ChannelOut, Event
from ictal.runs.alarms import Alarm
from ictal.stream.terminal import describe, names
from ictal.times import duration_text

REVIEWS = {
    "unreviewed": "Not reviewed",
    "real": "Real",
    "false": "False alarm",
    "unsure": "Unsure",
    "missed": "Missed by the detector",
}
_MEANINGS = {
    r"^jitter_|_jitter$": "variation from second to second",
    r"^beta_over_muscle": "rise of beta beyond that of muscle",
    r"^top_over_muscle": "rise of the EEG beyond that of muscle",
    r"^fast_over_delta": "faster bands over delta",
    r"^top_(least|step)": "amplitude of the strongest band",
    r"^top_": "most raised band",
    r"^mid_\d": "amplitude at 3–10 Hz",
    r"^mid_step": "recent rise at 3–10 Hz",
    r"^mid_": "3–10 Hz against baseline",
    r"^fast_\d": "amplitude at 10–24 Hz",
    r"^fast_step": "recent rise at 10–24 Hz",
    r"^fast_(rise|beyond)": "10–24 Hz against baseline",
    r"^rise_\d+s_(\d+)hz": r"\1 Hz against baseline",
    r"^slope_range": "spread of the baseline",
    r"^(sustained_|brief_)?size_(rise|beyond|record)": "amplitude against baseline",
    r"^(sustained_|brief_)?slope_(rise|beyond|record)": "steepness against baseline",
    r"^(sustained_)?size_\d": "amplitude",
    r"^(sustained_)?slope_\d": "steepness",
    r"burstiness|^unevenness": "burstiness",
    r"^spike_wave": "likeness to spike-and-wave",
    r"^alone": "lack of other derivations",
    r"^fast_periodicity": "rhythmicity of fast activity",
    r"periodicity": "rhythmicity",
    r"beat": "rate of the rhythm",
    r"antiphase": "regularity of the waves",
    r"kurtosis": "spikiness",
    r"asymmetry": "asymmetry of the waves",
    r"peakedness": "dominance of one frequency",
    r"^peak|^centroid": "dominant frequency",
    r"^excess_mid": "2–8 Hz against baseline",
    r"^excess_top": "most raised band",
    r"^excess_centre": "frequency of what rose",
    r"^excess_tilt": "faster bands over delta",
    r"^range_": "spread of the baseline",
    r"^level_(\d+)hz": r"amplitude near \1 Hz",
    r"^rise_(\d+)hz": r"\1 Hz against baseline",
    r"^level_.*size": "amplitude",
    r"^level_.*slope": "steepness",
    r"size$": "amplitude against baseline",
    r"slope$": "steepness against baseline",
    r"^change_(\D+)(\d)": r"change in \1 of IMF \2",
    r"(frequency|amplitude)(\d)": r"\1 of IMF \2",
    r"^am(\d)": r"AM bandwidth of IMF \1",
    r"^fm(\d)": r"FM bandwidth of IMF \1",
}
"""The first pattern that an input's name matches says what it is about. Each rises with the input."""
_SCOPES = {
    "head": "over the whole head",
    "focus": "where the head changed most",
    "near": "in the neighbouring derivations",
    "side": "beyond the other side",
    "most": "over most of the head",
}
"""The prefixes of the inputs that judge derivations together."""


def meaning(name: str) -> str:
    """What an input of the classifier measures, in the words of someone who reads EEG."""
    scope, _, rest = name.partition("_")
    if scope in _SCOPES:
        return f"{meaning(rest)}, {_SCOPES[scope]}"
    return next(
        (found.expand(words) for pattern, words in _MEANINGS.items() if (found := re.search(pattern, name))), ""
    )


def score_text(score: float) -> str:
    """With enough digits to tell it from 1."""
    return f"{score:.2f}" if score < 0.99 else f"{score:.4f}" if score <= 0.9999 else "over 0.9999"


def events_text(together: Sequence[Event]) -> str:
    """Events of one kind and one moment. A cap that comes off is one sentence, not one for each electrode."""
    electrodes = [event.channel for event in together if isinstance(event, ChannelOut | ChannelBack)]
    if len(electrodes) < 2:
        return "; ".join(map(describe, together))
    reasons = ", ".join(sorted({event.reason for event in together if isinstance(event, ChannelOut)}))
    return f"Electrodes {names(electrodes)} are {f'left out: {reasons}' if reasons else 'back'}"


def alarm_text(alarm: Alarm) -> str:
    start = alarm.start
    delay, score = duration_text(start.time - start.onset), score_text(start.score)
    parts = [f"Raised {delay} after the estimated onset, with a score of {score}, on {names(start.channels)}"]
    parts += [describe(alarm.end)] if alarm.end and alarm.end.reason != "ended" else []
    parts += [describe(alarm.heart)] if alarm.heart else []
    return " ".join(f"{part}." for part in parts)
