"""Events on standard output: in words, or as JSON."""

import re
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime
from functools import cache

from ictal import events
from ictal.console import printable, say
from ictal.events import Event, to_json
from ictal.signals import CleanEcg
from ictal.sink import Sink
from ictal.stream.urgency import is_alarm
from ictal.threads import Worker
from ictal.times import duration_text, elapsed_text, time_of_day_text

_BELL = "\a"
_STYLES = {
    "seizure_start": "1;31",
    "seizure_ongoing": "1;31",
    "heart_pause": "1;31",
    "fault_start": "33",
    "summary": "1",
}
_NAMED_CHANNELS = 6
_STALLED_S = 10
_UNSEEN_S = 20  # longer than an alarm takes to fall


def names(channels: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    more = len(channels) - _NAMED_CHANNELS
    return ", ".join(channels[:_NAMED_CHANNELS]) + (f" and {more} more" if more > 0 else "")


def describe(event: Event) -> str:
    """The event in words, without its time or source."""
    match event:
        case events.SeizureStart():
            began = f"began about {duration_text(event.time - event.onset)} earlier"
            alarm = f"SEIZURE on {names(event.channels)}; {began} (score {event.score:.2f})"
            return f"{alarm}. {event.description}" if event.description else alarm
        case events.SeizureOngoing():
            return f"SEIZURE still going on after {duration_text(event.time - event.onset)}"
        case events.SeizureEnd():
            return _describe_end(event)
        case events.FaultStart():
            return f"FAULT ({event.kind}): {event.message}"
        case events.FaultEnd():
            return f"Fault over ({event.kind}): {event.message}"
        case events.ChannelOut():
            return f"Electrode {event.channel} is left out: {event.reason}"
        case events.ChannelBack():
            return f"Electrode {event.channel} is back"
        case events.HeartRate():
            return _describe_heart(event)
        case events.HeartPause():
            return f"HEART PAUSE: no beat for {duration_text(event.time - event.onset)} on {names(event.channels)}"
        case events.HeartPauseEnd(reason="ended"):
            return f"The heart beats again, after a pause of {duration_text(event.offset - event.onset)}"
        case events.HeartPauseEnd():
            how = "ended" if event.reason == "source_ended" else "was lost"
            return f"The ECG {how} {duration_text(event.offset - event.onset)} into the pause, with NO BEAT SEEN"
        case events.Note():
            return event.message
        case events.Summary():
            return _describe_summary(event)
    return event.event.replace("_", " ").capitalize()


def _describe_end(end: events.SeizureEnd) -> str:
    length = duration_text(end.offset - end.spans[0][0])
    match end.reason:
        case "ended" if len(end.spans) > 1:
            return f"Seizure ended: the last of {len(end.spans)} within about {length}"
        case "ended":
            return f"Seizure ended after about {length}"
        case "dismissed":
            return f"A person ended the alarm; the seizure was seen for {length}"
        case "evidence_lost":
            return f"The earlier seizure was seen for {length}, and was NOT SEEN TO END"
    if end.time - end.offset > _UNSEEN_S:
        return f"The signal ended during the alarm; the seizure was seen for {length}, and was NOT SEEN TO END"
    return f"The signal ended during the seizure, {length} into it"


def _describe_heart(heart: events.HeartRate) -> str:
    def rate(value: float | None) -> str:
        return "unknown" if value is None else f"{value:.0f}/min"

    if heart.highest is None or heart.lowest is None:
        text = f"Heart rate: {rate(heart.before)} before the seizure, {rate(heart.during)} during it"
    else:
        text = f"Heart rate: {rate(heart.resting)} at rest, {heart.lowest:.0f} to {rate(heart.highest)} in the seizure"
    if heart.after is not None:
        text += f", {rate(heart.after)} after it"
    if (latency := heart.rise_latency) is not None:
        when = f"{duration_text(abs(latency))} {'before' if latency < 0 else 'after'}" if latency else "at"
        text += f"; the rise began {when} the EEG's onset"
    if heart.longest_pause and heart.longest_pause >= 2:  # a shorter one is an ordinary interval
        text += f"; longest pause {duration_text(heart.longest_pause)}"
    return text


def _describe_summary(summary: events.Summary) -> str:
    if summary.heart_monitored is None:
        return _describe_eeg(summary)
    pauses = {0: "no pause", 1: "1 PAUSE"}.get(summary.heart_pauses, f"{summary.heart_pauses} PAUSES")
    heart = f"{pauses} in {duration_text(summary.heart_monitored)}" if summary.heart_monitored else "NOT MONITORED"
    eeg = _describe_eeg(summary) if summary.channels else "NO EEG WAS WATCHED, so a seizure cannot be ruled out"
    return f"{eeg.replace('No alarm', 'No seizure alarm') if summary.heart_pauses else eeg}. Heart: {heart}"


def _describe_eeg(summary: events.Summary) -> str:
    if not summary.monitored and not summary.seizures:
        length = duration_text(summary.duration)
        return f"NOT MONITORED: none of {length} could be judged, so a seizure cannot be ruled out"
    found = {0: "No alarm", 1: "1 seizure"}.get(summary.seizures, f"{summary.seizures} seizures")
    missed = summary.duration - summary.monitored
    rest = f"; {duration_text(missed)} not monitored" if missed >= 0.05 else ""
    return f"{found} in {duration_text(summary.monitored)} monitored{rest}"


def line(event: Event, label: str = "") -> str:
    """The event as one line: its clock where it has one, its time, its source and what happened."""
    moment = elapsed_text(event.time)
    if event.utc:
        moment = f"{time_of_day_text(datetime.fromisoformat(event.utc))}  {moment}"
    return printable(f"{moment}  {label or event.source}  {describe(event)}")


def show(event: Event, *, as_json: bool, label: str = "") -> None:
    """Print an event. In words, a note is no result, so it goes to standard error."""
    if isinstance(event, events.Note):
        say(f"{label or event.source}: {event.message}")
        if not as_json:
            return
    text = to_json(event) if as_json else line(event, label)
    if not as_json and event.event in _STYLES and _in_colour():
        text = f"\x1b[{_STYLES[event.event]}m{text}\x1b[0m"
    write(text)


def gist(note: str) -> str:
    """The same for notes that differ only in a measured amplitude."""
    return re.sub(r"(?<=amplitude of )\d[\d.e+-]*", "", note)


def write(text: str) -> None:
    """Print a line, escaping what standard output cannot encode."""
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    sys.stdout.flush()


def _in_colour() -> bool:
    if not sys.stdout.isatty():
        return False
    from rich.console import Console

    console = Console()
    return bool(console.color_system) and not console.no_color and not console.legacy_windows


def ring_bell() -> None:
    if terminal := next((stream for stream in (sys.stderr, sys.stdout) if stream.isatty()), None):
        with suppress(OSError):
            print(_BELL, end="", file=terminal, flush=True)


def _ring(event: Event) -> None:
    if is_alarm(event):
        ring_bell()


class Terminal(Sink):
    """Prints the events of a recording, and calls `lost` if nobody reads them any more."""

    def __init__(self, lost: Callable[[OSError], None], *, as_json: bool = False, label: str = "") -> None:
        self._lost, self._as_json, self._label = lost, as_json, label

    def on_event(self, event: Event) -> None:
        try:
            show(event, as_json=self._as_json, label=self._label)
        except OSError as error:
            self._lost(error)
        _ring(event)


class LiveTerminal(Sink):
    """Prints from a thread of its own, since a paused terminal or a full pipe must not hold up detection."""

    def __init__(self, *, as_json: bool = False, label: str = "") -> None:
        self._as_json, self._label = as_json, label
        self._printer = Worker("terminal")
        self._printing: deque[tuple[Future[None], float]] = deque()
        self._error: BaseException | None = None

    def on_event(self, event: Event) -> None:
        self._printing.append((self._printer.submit(self._print, event), time.monotonic()))

    def poll(self) -> list[Event | CleanEcg]:
        while self._printing and self._printing[0][0].done():
            self._error = self._printing.popleft()[0].exception()
        if self._printing and time.monotonic() - self._printing[0][1] > _STALLED_S:
            raise TimeoutError("standard output is not being read")
        if self._error:
            raise self._error.with_traceback(None)
        return []

    def close(self) -> None:
        self._printer.shutdown()

    def _print(self, event: Event) -> None:
        try:
            show(event, as_json=self._as_json, label=self._label)
        except OSError:
            say(line(event, self._label))
            raise
        finally:
            _ring(event)


def say_soon(*lines: str) -> None:
    """Print notes in their order, on another thread, so that a paused terminal does not hold up detection."""
    for line in lines:
        _notes().submit(say, line)


@cache
def _notes() -> Worker:
    return Worker("notes")
