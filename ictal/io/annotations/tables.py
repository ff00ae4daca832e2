"""Tables of annotations: SzCORE and BIDS events, and whatever a lab keeps in a spreadsheet."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import PureWindowsPath
from typing import Literal

from ictal.errors import InputError
from ictal.io import tables
from ictal.io.annotations.header import OF_A_SEIZURE, Header, find_header, is_row, time_columns, time_units
from ictal.io.annotations.labels import NO_TIMES, claim_of
from ictal.io.annotations.row_labels import require_one_opinion, row_labels
from ictal.io.annotations.seizures import Marks, UnannotatedError
from ictal.io.annotations.summaries import ChbEntry, SienaEntry, read_summary
from ictal.io.annotations.timing import (
    DAY_S,
    SLACK_S,
    Basis,
    ClockTime,
    Reading,
    Time,
    Timebase,
    choose_reading,
    clock_time,
    on_date,
)
from ictal.io.contents import Annotation
from ictal.times import time_of_day_text

MAX_TABLE_BYTES = 64 << 20

_TITLE_LINES = 50
_MEANS_NONE = "which is taken to mean no seizure"
_PERSON = re.compile(r"(patient|subject|participant|person)(id|name)?")
_DATE = re.compile(rf"({OF_A_SEIZURE}|event|onset|start)?date")
_NO_ROW = re.compile(r"(?i)```.*|(grand )?(totals?|sum|mean|average|median):?")
_BY_ICTAL = re.compile(r"(?im)^#.*\bdetections by ictal\b")
_BY_MNE = re.compile(r"(?im)^\W*MNE-Annotations")
_ORIG_TIME = re.compile(r"(?im)^\W*orig_time\s*:(.*?)[\s,;|\"]*$")


@dataclass(frozen=True)
class AnnotationRow:
    onset: Time
    duration: float
    end: Time
    """NaN where the table gives none, as is the duration."""
    label: str


@dataclass(frozen=True)
class AnnotationRows:
    """What a table says of one recording."""

    rows: list[AnnotationRow]
    in_samples: frozenset[str] = frozenset()
    """Which of onset, duration and end are counted in samples."""

    def marks(self, base: Timebase, matters: Callable[[str], bool]) -> Marks:
        """The rows whose label `matters` decide how times with colons are read."""
        read, of_day = self._reading(base, matters)

        def seconds(time: Time, role: str) -> float:
            if isinstance(time, ClockTime):
                return read(time)
            return time / base.sampling_rate if role in self.in_samples else time

        found = []
        for row in self.rows:
            onset, duration = seconds(row.onset, "onset"), seconds(row.duration, "duration")
            by_end = seconds(row.end, "end") - onset
            if abs(duration - by_end) > SLACK_S and matters(row.label):
                disagree = (
                    f"the seizure at {onset:g} s lasts {duration:g} s by its duration and {by_end:g} s by its end"
                )
                raise InputError(f"{disagree}; correct one, or take its column out")
            found.append(Annotation(onset, by_end if math.isnan(duration) else duration, row.label))
        if of_day and base.started:
            note = f"its times are times of day, counted from the start at {time_of_day_text(base.started)}"
            return Marks(found, [note], by_clock=True)
        if not found:
            return Marks([Annotation(0, base.length, "bckg")], ["it has headings but no rows, " + _MEANS_NONE])
        is_blank = all(mark.text == NO_TIMES for mark in found)
        return Marks(found, ["its row has no times, " + _MEANS_NONE] * is_blank)

    def _reading(self, base: Timebase, matters: Callable[[str], bool]) -> tuple[Reading, bool]:
        def decided_by(rows: list[AnnotationRow]) -> tuple[Reading, bool]:
            times = [(time, time is row.onset) for row in rows for time in (row.onset, row.end)]
            return choose_reading([(time, first) for time, first in times if isinstance(time, ClockTime)], base)

        if deciding := [row for row in self.rows if matters(row.label)]:
            return decided_by(deciding)
        for rows in filter(None, (self.rows, [row for row in self.rows if claim_of(row.label)])):
            with suppress(InputError):
                return decided_by(rows)
        first = self.rows[0].onset if self.rows else None
        if isinstance(first, ClockTime) and all(claim_of(row.label) for row in self.rows):
            return lambda time: _since(first, time), False  # Of nothing but background, only the length matters.
        return lambda _: math.inf, False  # Such rows lie nowhere in the recording.


def _since(first: ClockTime, time: ClockTime) -> float:
    return math.inf if first.of_day is None or time.of_day is None else (time.of_day - first.of_day) % DAY_S


Entry = AnnotationRows | ChbEntry | SienaEntry


@dataclass(frozen=True)
class AnnotationTable:
    entries: Mapping[str, Entry]
    """By the lower-case name of their recording, or under "" where the table names none."""
    unit_stated: bool = True
    by_duration: bool = False
    """Whether it gives durations rather than ends."""
    by_ictal: bool = False
    """Whether it lists ictal's own alarms, which are nobody's judgement."""
    by_mne: Literal["seconds", "dates"] | None = None
    """How it gives onsets, if MNE wrote it. Dates in 1970 are seconds."""
    orig_time: datetime | None = None


def parse_table(text: str, filename: str = "") -> AnnotationTable:
    if (summary := read_summary(text)) is not None:
        return AnnotationTable(summary)
    lines = text.split("\n")
    if not (header := find_header(lines[:_TITLE_LINES])):
        raise InputError("no row names its columns; head them onset and duration, or onset and end")
    if _BY_ICTAL.search(text) or {"recording", "person", "review"} <= set(map(header.name, range(len(header.cells)))):
        return AnnotationTable({}, by_ictal=True)

    body = _body(lines, header)
    if units_row := _units_row(header, next(iter(body.values()), [])):
        del body[min(body)]
        header = replace(header, cells=units_row)
    if not body and header.found["label"]:
        raise UnannotatedError("it has headings but no rows; for a recording without seizures, add a row labelled bckg")
    columns = time_columns(header, list(body.values()))
    mark = tables.decimal_mark((cells[c] for cells in body.values() for c in columns.values()), header.delimiter)
    units = time_units(header, columns, list(body.values()), mark)
    in_samples = frozenset(role for role, unit in units.items() if unit == "samples")
    seconds = {role: unit if isinstance(unit, float) else 1.0 for role, unit in units.items()}
    labels = row_labels(list(body.values()), header, columns, filename)
    rows = {}
    for (number, cells), label in zip(body.items(), labels, strict=True):
        try:
            times = {r: _time(cells[c], mark, seconds[r], _basis(header.cells[c], r)) for r, c in columns.items()}
        except ValueError as error:
            raise InputError(f"line {number} has {error} where a time belongs; correct it") from None
        duration = times.get("duration", math.nan)
        duration = (duration.elapsed or 0.0) if isinstance(duration, ClockTime) else duration
        rows[number] = AnnotationRow(times["onset"], duration, times.get("end", math.nan), label)
    entries = {}
    for name, numbers in _lines_by_recording(body, header, columns).items():
        own, written = [rows[n] for n in numbers], [body[n] for n in numbers]
        require_one_opinion([row.label for row in own], written, header, columns)
        entries[name] = AnnotationRows(_dated(own, written, header), in_samples)
    length = "duration" if "duration" in columns else "end"
    stated = units[length] or any(clock_time(row[columns[length]]) for row in body.values())
    table = AnnotationTable(entries, bool(stated), length == "duration")
    return _as_mnes(table, "\n".join(lines[: header.line]), header, [row.onset for row in rows.values()])


def _as_mnes(table: AnnotationTable, title: str, header: Header, onsets: list[Time]) -> AnnotationTable:
    """MNE's text is known by the lines above its headings, and its CSV by its headings and its dates."""
    if written := _ORIG_TIME.search(title):
        moment = clock_time(written[1].strip())
        if not moment or len(set(moment.dates)) > 1 or (not moment.dates and "1970" not in moment.text):
            raise InputError(f"its orig_time {written[1].strip()[:40]!r} is unclear; write it as 2026-03-02 23:59:30")
        orig_time = moment.dates[0].replace(tzinfo=None) if moment.dates else None
        return replace(table, unit_stated=True, by_mne="seconds", orig_time=orig_time)
    if _BY_MNE.search(title):
        return replace(table, by_mne="seconds")
    clocks = [onset for onset in onsets if isinstance(onset, ClockTime)]
    if clocks and [cell.lower() for cell in header.cells[:3]] == ["onset", "duration", "description"]:
        if all(clock.dates and not clock.dates[0].tzinfo for clock in clocks):
            return replace(table, by_mne="dates")
        if all("1970" in clock.text and clock.of_day is None for clock in clocks):
            return replace(table, by_mne="seconds")
    return table


def _lines_by_recording(body: dict[int, list[str]], header: Header, times: dict[str, int]) -> dict[str, list[int]]:
    """The numbers of the lines about each recording, by its lower-case name; under "" where the table names none."""
    if (column := next(iter(header.found["file"]), None)) is None:
        for person in header.columns(_PERSON):
            if len({cells[person].casefold() for cells in body.values()} - {""}) > 1:
                raise InputError("its rows are of several people, and name no recordings; add a column headed file")
        return {"": list(body)}
    lines: dict[str, list[int]] = {}
    folders: dict[str, PureWindowsPath] = {}
    for number, cells in body.items():
        path = PureWindowsPath(cells[column].lower())  # which takes either slash
        if not path.name and not all(tables.is_missing(cells[c]) for c in times.values()):
            raise InputError(f"line {number} names no recording; fill in its {header.cells[column]!r}")
        if path.parent.name and folders.setdefault(path.name, path.parent).name != path.parent.name:
            raise InputError(f"it names a {path.name} in each of two folders; give each folder a table of its own")
        lines.setdefault(path.name, []).append(number)
    return lines


def _dated(rows: list[AnnotationRow], cells: list[list[str]], header: Header) -> list[AnnotationRow]:
    """With their times of day on the dates of a column beside them, if those differ from row to row.

    A date that is the same in all rows may be that of the recording's start, or one that its header withholds.
    """
    column = next(iter(header.columns(_DATE)), None)
    if column is None or len({own[column] for own in cells} - {""}) < 2:
        return rows
    return [
        replace(row, onset=on_date(row.onset, own[column]), end=on_date(row.end, own[column], after=row.onset))
        for row, own in zip(rows, cells, strict=True)
    ]


def _body(lines: list[str], header: Header) -> dict[int, list[str]]:
    """The rows by the number of their line, each with a cell for every heading."""
    body, width = {}, len(header.cells)
    for count, cells in tables.split_all((f"{line}\n" for line in lines[header.line + 1 :]), header.delimiter):
        if not cells or cells == header.cells or (tables.is_comment(cells[0]) and not is_row(cells, header)):
            continue
        if _NO_ROW.fullmatch(next(filter(None, cells))):
            continue
        number = header.line + 1 + count
        if len(cells) > width and header.delimiter != " ":
            raise InputError(f"line {number} has {len(cells)} cells under {width} headings; correct it")
        padded = cells + [""] * width
        body[number] = [*padded[: width - 1], " ".join(cells[width - 1 :])]  # Between spaces, a label is several.
    return body


def _units_row(header: Header, cells: list[str]) -> list[str] | None:
    """The headings with their units, if this row holds nothing but those."""
    units = [cell.strip("()[] ") for cell in cells]
    onset = units[header.found["onset"][0]] if units else ""
    if not (onset and onset.isalpha() and (tables.time_heading(onset)[1] or onset.lower() == "samples")):
        return None
    return [f"{heading} ({unit})" if unit else heading for heading, unit in zip(header.cells, units, strict=True)]


def _basis(heading: str, role: str) -> Basis | None:
    if role == "duration" or re.search(r"(?i)elapsed|relative|from start", heading):
        return "elapsed"
    return "time of day" if re.search(r"(?i)clock|time.?of.?day", heading) else None


def _time(cell: str, mark: str, unit: float, basis: Basis | None) -> Time:
    cell = unicodedata.normalize("NFKC", cell)
    if time := clock_time(cell, basis):
        return time
    try:
        return tables.number(re.sub(r"(?i)(?<=\d)\s*s(ec(ond)?s?)?$", "", cell), mark) * unit
    except ValueError:
        raise ValueError(repr(cell[:40])) from None
