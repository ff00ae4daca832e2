"""A recording's events in the formats of other tools: SzCORE's table, and annotations for MNE and EDFbrowser."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import edfio

from ictal.console import printable
from ictal.events import Event, FaultEnd, FaultStart
from ictal.io.contents import Annotation
from ictal.io.disk import rewriting
from ictal.runs.alarms import Alarms

_SZCORE_COLUMNS = ("onset", "duration", "eventType", "confidence", "channels", "dateTime", "recordingDuration")
_BLINDING_FAULTS = ("gap", "bad_signal", "too_short")
_EDF_YEARS = range(1985, 2085)


def write_szcore(path: Path, events: Sequence[Event], duration: float, started: datetime | None) -> None:
    """A row for each seizure, or one `bckg` row where there is none."""
    rows = [
        (
            *_seconds(alarm.start.onset, alarm.until(duration), duration),
            "sz",
            f"{alarm.start.score:.2f}",
            _cell(alarm.start.channels),
        )
        for alarm in Alarms(events).values()
    ] or [(*_seconds(0, duration, duration), "bckg", "n/a", "n/a")]
    shared = (f"{started:%Y-%m-%d %H:%M:%S}" if started else "n/a", round(duration, 8))
    lines = [_SZCORE_COLUMNS, *((*row, *shared) for row in rows)]
    with rewriting(path) as draft:
        draft.write_text("".join("\t".join(map(str, line)) + "\n" for line in lines), "utf-8", newline="\n")


def write_annotations(
    text: Path, edf: Path, events: Sequence[Event], duration: float, started: datetime | None
) -> None:
    """The seizures and the time that was not monitored: as MNE's text, and as an EDF+ file with no signals."""
    annotations = _annotations(events, duration)
    with rewriting(text) as draft:
        rows = "".join(f"{onset},{length},{label}\n" for onset, length, label in annotations)
        draft.write_text("# MNE-Annotations\n# onset, duration, description\n" + rows, "ascii", newline="\n")
    if started and started.year not in _EDF_YEARS:
        started = None
    with rewriting(edf) as draft:
        edfio.Edf(
            [],
            recording=edfio.Recording(startdate=started.date() if started else None, equipment_code="ictal"),
            starttime=started.time() if started else None,
            annotations=(edfio.EdfAnnotation(*annotation) for annotation in annotations),
        ).write(draft)


def _annotations(events: Sequence[Event], duration: float) -> list[Annotation]:
    spans = [(alarm.start.onset, alarm.until(duration), "seizure") for alarm in Alarms(events).values()]
    standing: dict[str, float] = {}
    for event in events:
        if isinstance(event, FaultStart) and event.kind in _BLINDING_FAULTS:
            standing[event.kind] = 0.0 if event.kind == "too_short" else event.time
        elif isinstance(event, FaultEnd) and event.kind in standing:
            spans.append((standing.pop(event.kind), event.time, "not monitored"))
    spans += [(start, duration, "not monitored") for start in standing.values()]
    return sorted(Annotation(*_seconds(start, end, duration), label) for start, end, label in spans if end > start)


def _seconds(start: float, end: float, duration: float) -> tuple[float, float]:
    """An onset and a duration that stay inside the recording."""
    onset = round(max(start, 0.0), 3)
    return onset, round(min(round(end, 3), duration) - onset, 8)


def _cell(labels: Sequence[str]) -> str:
    """Labels as one cell, in which a spreadsheet finds no formula and a parser no quote or further label."""
    plain = (printable(label).translate(str.maketrans('",;', "'  ")).strip() for label in labels)
    return ",".join(f"'{label}" if label.startswith(("=", "+", "-", "@")) else label for label in plain) or "n/a"
