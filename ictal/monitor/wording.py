"""Sentences that the page and the report share."""

from collections.abc import Sequence

from ictal.events import ChannelBack, ChannelOut, Event
from ictal.runs.alarms import Alarm
from ictal.stream.terminal import describe, span

_NAMED = 6


def names(channels: Sequence[str]) -> str:
    more = len(channels) - _NAMED
    return ", ".join(channels[:_NAMED]) + (f" and {more} more" if more > 0 else "")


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
    delay, score = span(start.time - start.onset), score_text(start.score)
    parts = [f"Raised {delay} after the estimated onset, with a score of {score}, on {names(start.channels)}"]
    parts += [describe(alarm.end)] if alarm.end and alarm.end.reason == "source_ended" else []
    parts += [describe(alarm.heart)] if alarm.heart else []
    return " ".join(f"{part}." for part in parts)
