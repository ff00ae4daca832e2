"""An event as a message that can be read alone, on a locked phone."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal

from ictal import events
from ictal.console import printable
from ictal.events import Event, to_json
from ictal.stream.terminal import describe
from ictal.stream.urgency import is_alarm
from ictal.times import duration_text, elapsed_text, local

Tone = Literal["failure", "warning", "success", "info"]
"""In Apprise's words: an alarm, a fault, an all-clear, anything else."""

_UNSEEN: tuple[str, Tone] = "SEIZURE, not seen to end", "failure"
_LATE_S = 60
_POSTSCRIPTS = 2
"""About the patient, and one more about the equipment. Some services cut a message at a thousand characters."""


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    tone: Tone
    line: str
    """The event as JSON, for a command."""
    alarm: bool = False
    """Whether it goes at the service's highest priority."""
    of_patient: bool = False
    """Whether it tells of a seizure or of the heart, and not of the equipment."""
    reminder: bool = False
    """Whether the next such message says all that this one does."""
    raised: float = field(default_factory=time.time)

    def as_of_now(self, later: Sequence["Message"] = (), refused: Sequence["Message"] = ()) -> "Message":
        """Saying how late it is, with the newest `later` messages as postscripts, which can make it an alarm.

        The `refused` ones before it are only counted, since it may be their words that the service does not take.
        """
        age = time.time() - self.raised
        body = f"{self.body} This message is {duration_text(age)} late." if age > _LATE_S else self.body
        if refused:
            what = "an ALARM" if any(each.alarm for each in refused) else "a message"
            since = f"{local(datetime.fromtimestamp(refused[0].raised, UTC)):%H:%M:%S}"
            body += f" The service refused {what} before this one ({len(refused)} in all, since {since})."
        patient = [each for each in later if each.of_patient]
        equipment = [each for each in later if not each.of_patient]
        later = [*equipment[-1:], *patient[-_POSTSCRIPTS:]]
        title = "; ".join(dict.fromkeys(message.title for message in (self, *later[-1:])))
        body = "\n".join([body, *(f"Since then: {each.body}" for each in later)])
        loudest = next((message for message in later if message.alarm), self)
        return replace(self, title=title, body=body, tone=loudest.tone, alarm=loudest.alarm)


def labelled_json(event: Event, label: str) -> str:
    """The event as `--json` prints it, and the label if there is one."""
    line = to_json(event)
    return json.dumps({**json.loads(line), "label": label}) if label else line


def compose(event: Event, label: str, origin: str = "live", *, hides_seizure: bool = False) -> Message:
    """`hides_seizure` says of a fault that it came while a seizure was going on."""
    where = printable(label or event.source) + ("" if origin == "live" else f" ({origin}, not live)")
    when = f"{elapsed_text(event.time)} from the start"
    if event.utc:
        when = f"at {local(datetime.fromisoformat(event.utc)):%H:%M:%S %Z}"
    heading, tone = _UNSEEN if hides_seizure else _heading(event)
    return Message(
        f"{heading}: {where}",
        printable(f"{where}: {describe(event)} ({when})"),
        tone,
        labelled_json(event, label),
        alarm=tone == "failure",
        of_patient=tone == "failure" or isinstance(event, events.SeizureEnd | events.HeartPauseEnd),
        reminder=isinstance(event, events.SeizureOngoing),
    )


def _heading(event: Event) -> tuple[str, Tone]:
    """Only an end that was seen is an all-clear."""
    match event:
        case events.SeizureStart() | events.SeizureOngoing():
            return "SEIZURE", "failure"
        case events.SeizureEnd(reason="ended"):
            return "Seizure over", "success"
        case events.SeizureEnd() if event.reason == "dismissed":
            return "Alarm ended on the page", "info"
        case events.SeizureEnd():
            return "SEIZURE, not seen to end", "warning"
        case events.HeartPause():
            return "HEART PAUSE", "failure"
        case events.HeartPauseEnd(reason="ended"):
            return "Heart pause over", "success"
        case events.HeartPauseEnd():
            return "HEART PAUSE, not seen to end", "failure" if is_alarm(event) else "warning"
        case events.FaultStart():
            return _UNSEEN if is_alarm(event) else ("Detector fault", "warning")
        case events.FaultEnd():
            return "Fault over", "success"
    return "Test of ictal", "info"
