"""The rows of seizures.csv, recordings.csv and people.csv. An unknown value is None, never 0."""

import csv
import io
import logging
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from ictal.disk import rewriting
from ictal.errors import InputError
from ictal.events import FaultStart
from ictal.replay.exports import as_text
from ictal.runs.alarms import pauses
from ictal.runs.findings import Finding, Review
from ictal.runs.marks import Mark
from ictal.runs.night import Night, NightPart
from ictal.runs.receipt import relative_path
from ictal.spans import Span, overlap, shifted, without
from ictal.times import local

Row = dict[str, Any]

_HEART = ("resting", "before", "during", "highest", "lowest", "after", "rise_latency", "longest_pause")
_REVIEWS: tuple[Review, ...] = ("real", "missed", "unsure", "unreviewed", "false")
_SUMMED = ("hours", "hours_monitored", "seizures", "seizure_seconds", "detected", *_REVIEWS, "hours_looked_through")
_FIGURES = (*_SUMMED[:3], "seizures_per_day", "burden_percent", *_SUMMED[3:], "heart_pauses")

COLUMNS = {
    "seizures": (
        *("recording", "person", "onset", "duration", "review", "onset_time", "end_seen", "note"),
        *("detected_onset", "detected_duration", "alarm", "score", "channels"),
        *(f"heart_{name}" for name in _HEART),
    ),
    "recordings": (
        *("recording", "person", "status", "start_time", *_FIGURES),
        *("not_watched", "continues", "model", "problem", "report"),
    ),
    "people": ("person", "recordings", "recordings_not_judged", *_FIGURES, "recording"),
}
TEXT_COLUMNS = [
    *("recording", "person", "review", "onset_time", "end_seen", "note", "channels", "status", "start_time"),
    *("not_watched", "continues", "model", "problem", "report"),
]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TableRows:
    seizures: list[Row] = field(default_factory=list)
    recordings: list[Row] = field(default_factory=list)
    people: list[Row] = field(default_factory=list)


def rows_of(nights: Iterable[Night], skipped: Iterable[tuple[str, str]], home: Path) -> TableRows:
    """`skipped` has the name and the problem of each path that gave no recording. Reports are named from `home`."""
    rows = TableRows()
    groups: dict[object, list[Row]] = {}
    for night in nights:
        if all(map(_is_gone, night.parts)):
            continue
        try:
            seizures, recordings = _night_rows(night, home)
        except InputError as error:
            logger.debug("cannot read the results of %s", night.parts[0].folder.path, exc_info=True)
            seizures, recordings = [], [_unread(part, "failed", str(error)) for part in night.parts]
        rows.seizures.extend(seizures)
        rows.recordings.extend(recordings)
        groups.setdefault(recordings[0]["person"] or night.parts[0].folder, []).extend(recordings)
    rows.recordings.extend({"recording": name, "status": "failed", "problem": problem} for name, problem in skipped)
    rows.people.extend(map(_person_row, groups.values()))
    return rows


def totals(recordings: Sequence[Row]) -> Row:
    """The figures of several recordings together."""
    summed: Row = {}
    for name in (*_SUMMED, "heart_pauses", "burden_seconds"):
        known = [row[name] for row in recordings if row.get(name) is not None]
        summed[name] = sum(known) if known else None
    return _with_rates(summed)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row.get(name), name) for name in columns] for row in rows)
    with rewriting(path) as draft:
        # Excel takes a file for UTF-8 only if it has a byte order mark, which some other readers trip over.
        draft.write_bytes(text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig"))


def _cell(value: object, column: str) -> object:
    if isinstance(value, float):
        return f"{value:.{6 if column.startswith('hours') or column == 'score' else 3}f}".rstrip("0").rstrip(".")
    return as_text(" ".join(value.splitlines())) if isinstance(value, str) else value


def _is_gone(part: NightPart) -> bool:
    """Whether it is a recording that never gave results, and has since been removed."""
    receipt = part.receipt
    return bool(receipt and receipt.path and not part.folder.journal.exists() and not os.path.lexists(receipt.path))


def _night_rows(night: Night, home: Path) -> tuple[list[Row], list[Row]]:
    marks = night.marks()
    found = night.findings(marks)
    own: dict[NightPart, list[Finding]] = {part: [] for part in night.parts}
    for finding in found:
        own[night.part_at(finding.onset)].append(finding)
    seizures = [_seizure_row(night, part, finding) for part in night.parts for finding in own[part]]
    recordings = [_recording_row(part, night.own_span(part), own[part], found, marks, home) for part in night.parts]
    for earlier, row in zip(night.parts, recordings[1:], strict=False):
        row["continues"] = earlier.name
    return seizures, recordings


def _seizure_row(night: Night, part: NightPart, finding: Finding) -> Row:
    onset, end = max(finding.onset, 0), min(finding.end, night.duration)
    row = _names(part) | {
        "onset": float(onset - part.start),
        "duration": float(max(end - onset, 0)),
        "review": finding.review,
        "onset_time": _moment(part, onset - part.start),
        "end_seen": "yes" if night.end_seen(finding) else "no",
        "note": finding.note or None,
    }
    if (alarm := finding.alarm) and (detected := finding.detected):
        row |= {
            "detected_onset": float(detected[0] - part.start),
            "detected_duration": float(detected[1] - detected[0]),
            "alarm": float(alarm.start.time - part.start),
            "score": alarm.start.score,
            "channels": ", ".join(finding.channels),
        }
        # The heart's figures are about the alarm as a whole, so they stand beside its first seizure.
        if alarm.heart and not finding.is_rest and detected[0] == alarm.seizures(night.duration)[0][0]:
            row |= {f"heart_{name}": getattr(alarm.heart, name) for name in _HEART}
    return row


def _recording_row(
    part: NightPart, span: Span, own: list[Finding], found: list[Finding], marks: list[Mark], home: Path
) -> Row:
    """The figures are of `span`, which leaves out what the next file repeats."""
    receipt, summary = part.receipt, part.summary
    problem = receipt.problem if receipt else ""
    if not part.folder.journal.exists():
        return _unread(part, "failed" if problem else "not replayed", problem)
    if problem:
        status = "failed"
    elif not summary or (receipt and receipt.done_with is None):
        status = "unfinished"
    else:
        status = "ok" if part.monitored > 0 else "not judged" if part.unjudged else "too short"
    length, blind = span[1] - span[0], shifted(part.not_monitored, part.start)
    row = _names(part) | {
        "status": status,
        "start_time": _moment(part, 0),
        "hours": length / 3600,
        "hours_monitored": round(length - overlap(span, blind), 3) / 3600,
        "hours_looked_through": overlap(span, [mark.span for mark in marks if mark.verdict == "clear"]) / 3600,
        "heart_pauses": len(pauses(part.events)) if summary and summary.heart_monitored else None,
        "not_watched": ", ".join(summary.not_watched) or None if summary else None,
        "model": part.about.model,
        "problem": problem or (_why_not_judged(part) if part.monitored <= 0 else None),
        "report": relative_path(part.folder.report, home) if part.folder.report.exists() else None,
    }
    if part.monitored > 0 or own:
        seizures, reviews = [f.span for f in found if f.is_seizure], Counter(finding.review for finding in own)
        row |= {name: reviews[name] for name in _REVIEWS}
        row |= {
            "seizures": sum(finding.is_seizure for finding in own),
            "seizure_seconds": overlap(span, seizures),
            "burden_seconds": overlap(span, without(seizures, blind)),
            "detected": len({id(detection) for f in own if not f.is_rest for detection in f.detections}),
        }
    return _with_rates(row)


def _why_not_judged(part: NightPart) -> str:
    """The last fault, which is the one that stood."""
    faults = [event.message for event in part.events if isinstance(event, FaultStart)]
    return faults[-1] if faults else "no EEG was watched"


def _unread(part: NightPart, status: str, problem: str) -> Row:
    name = part.receipt.name if part.receipt and part.receipt.name else part.folder.path.name
    return {"recording": name, "person": part.receipt and part.receipt.person, "status": status, "problem": problem}


def _person_row(recordings: list[Row]) -> Row:
    """Where nothing names the person, the row is of one recording or night, and names that instead."""
    person = recordings[0]["person"]
    return totals(recordings) | {
        "person": person,
        "recordings": len(recordings),
        "recordings_not_judged": sum(row["status"] != "ok" for row in recordings),
        "recording": None if person else recordings[0]["recording"],
    }


def _with_rates(row: Row) -> Row:
    if not row["hours_monitored"] or row.get("seizures") is None:
        return row | {"seizures_per_day": None, "burden_percent": None}
    hours = row["hours_monitored"]
    return row | {
        "seizures_per_day": 24 * row["seizures"] / hours,
        "burden_percent": row["burden_seconds"] / hours / 36,
    }


def _names(part: NightPart) -> Row:
    return {"recording": part.name, "person": part.receipt and part.receipt.person}


def _moment(part: NightPart, time: float) -> str | None:
    """By the local clock and without a zone, which is how a spreadsheet knows a time."""
    started = part.about.started
    return f"{local(started + timedelta(seconds=time)):%Y-%m-%d %H:%M:%S}" if started else None
