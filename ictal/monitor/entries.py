"""The live page's list of events."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from ictal import events
from ictal.events import Driver
from ictal.monitor.notices import Notice
from ictal.reports.history import History
from ictal.reports.wording import alarm_text, events_text, meaning
from ictal.runs.findings import Finding
from ictal.times import duration_text, local, time_of_day_text

_LISTED = 500
"""How many of the latest events are listed beside the seizures and the heart's pauses, which always are."""
_TITLES = {"seizure": "Seizure, in an earlier run", "pause": "Heart pause, in an earlier run", "outage": "Outage"}

When = Callable[[float], str]


@dataclass(frozen=True)
class Entry:
    key: str
    time: float | None
    """None for what an earlier run left."""
    when: str
    kind: str
    title: str
    text: str
    mark: str = ""
    description: str = ""
    drivers: tuple[tuple[Driver, str], ...] = ()
    """Each with its meaning."""
    moments: tuple[tuple[float, str], ...] = ()
    """What to flag on the EEG."""


def entries(history: History, findings: list[Finding], inherited: list[Notice], when: When) -> list[Entry]:
    """The newest first. `when` gives the clock at a time of the run."""
    found = [*_plain(history, when), *_pauses(history, when), *_seizures(history, findings, when)]
    found.sort(key=lambda entry: entry.time or 0)
    return [*map(_inherited, enumerate(inherited)), *found][::-1]


def moment_text(moment: datetime) -> str:
    """The time of day, with the date unless that is today."""
    today = local(moment).date() == datetime.now().date()
    return ("" if today else f"{local(moment):%Y-%m-%d} ") + time_of_day_text(moment)


def _plain(history: History, when: When) -> Iterator[Entry]:
    apart = events.SeizureStart | events.SeizureOngoing | events.SeizureEnd | events.HeartRate | events.HeartPause
    latest = [event for event in history.events[-_LISTED:] if not isinstance(event, apart)]
    for (name, time), group in groupby(latest, lambda event: (event.event, event.time)):
        together = list(group)
        kind, text = "fault" if name in ("fault_start", "channel_out") else "note", events_text(together)
        utc = together[0].utc if time == 0 else None  # Before the first sample, the run's own time stands still.
        clock = time_of_day_text(datetime.fromisoformat(utc)) if utc else when(time)
        yield Entry(f"{name}:{time}", time, clock, kind, text, text)


def _pauses(history: History, when: When) -> Iterator[Entry]:
    for pause in history.events:
        if isinstance(pause, events.HeartPause):
            onset, text = pause.onset, events_text([pause])
            moments = ((onset, "last beat"),)
            yield Entry(f"pause:{onset}", onset, when(onset), "pause", "Heart pause", text, moments=moments)


def _seizures(history: History, findings: list[Finding], when: When) -> Iterator[Entry]:
    reviews: dict[float, set[str]] = defaultdict(set)
    for finding in findings:
        for detection in finding.detections:
            reviews[detection.alarm.start.onset].add(finding.review)
    for onset, alarm in history.alarms.items():
        # The seizures under one alarm may have been judged one by one in a review.
        review = next((name for name in ("real", "unsure", "unreviewed", "false") if name in reviews[onset]), "")
        end = alarm.end
        yield Entry(
            f"alarm:{onset}",
            onset,
            when(onset),
            "alarm",
            f"Seizure, {duration_text(round(end.offset - onset))}" if end else "Seizure, going on",
            alarm_text(alarm),
            "" if review == "unreviewed" else review,
            alarm.start.description,
            tuple((driver, meaning(driver.input)) for driver in alarm.start.drivers),
            ((onset, "onset"), (alarm.start.time, "alarm"), *([(end.offset, "end")] if end else [])),
        )
    for added in (finding for finding in findings if not finding.alarm):
        title = f"Missed seizure, {duration_text(added.end - added.onset)}"
        moments = ((added.onset, "marked onset"), (added.end, "marked end"))
        key, text = f"missed:{added.onset}", "Marked by the watcher."
        yield Entry(key, added.onset, when(added.onset), "missed", title, text, added.review, moments=moments)


def _inherited(numbered: tuple[int, Notice]) -> Entry:
    number, notice = numbered
    text = f"{notice.text} The run before it is in {notice.folder}." if notice.folder else notice.text
    if notice.folder and notice.kind != "outage":
        text = f"{notice.text} Its EEG is in {notice.folder}."
    return Entry(f"earlier:{number}", None, moment_text(notice.at), notice.kind, _TITLES[notice.kind], text)
