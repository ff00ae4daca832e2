"""Sentences that the page and the report share."""

from collections.abc import Sequence

from ictal.monitor.trend import score_text
from ictal.runs.alarms import Alarm
from ictal.stream.terminal import describe, span

_NAMED = 6


def names(channels: Sequence[str]) -> str:
    more = len(channels) - _NAMED
    return ", ".join(channels[:_NAMED]) + (f" and {more} more" if more > 0 else "")


def alarm_text(alarm: Alarm) -> str:
    start = alarm.start
    delay, score = span(start.time - start.onset), score_text(start.score)
    parts = [f"Raised {delay} after the estimated onset, with score {score}, on {names(start.channels)}"]
    parts += [describe(alarm.end)] if alarm.end and alarm.end.reason == "source_ended" else []
    parts += [describe(alarm.heart)] if alarm.heart else []
    return " ".join(f"{part}." for part in parts)
