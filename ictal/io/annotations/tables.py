"""Tables of annotations: SzCORE and BIDS events, and whatever a lab keeps in a spreadsheet."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

from ictal.errors import InputError
from ictal.io import tables
from ictal.io.annotations.labels import CELLS, LISTED, NO_LABEL, Meaning, meaning_of
from ictal.io.annotations.seizures import Marks, UnannotatedError
from ictal.io.annotations.summaries import ChbEntry, SienaEntry, read_summary
from ictal.io.annotations.timing import SLACK_S, Basis, ClockTime, Timebase, choose_reading, clock_time
from ictal.io.contents import Annotation
from ictal.times import time_of_day_text

MAX_TABLE_BYTES = 64 << 20

_TITLE_LINES = 50
_OF_A_SEIZURE = r"seizure|sz|ictal"
_OF_AN_EVENT = rf"(?:{_OF_A_SEIZURE}|event)?(?:eeg|electrographic|clinical)?(?:{_OF_A_SEIZURE})?"
_IN = r"(time|samples?|index|idx|frames?|epochs?|elapsed|clock|timeofday)*"
_HEADINGS = {
    "onset": rf"{_OF_AN_EVENT}(onset|start|begin){_IN}|from",
    "duration": rf"{_OF_AN_EVENT}(duration|length|dur){_IN}",
    "end": rf"{_OF_AN_EVENT}(end|stop|offset){_IN}|to",
    "file": r"(edf)?(file(name|path)?|recording|record|path|edf)",
    "label": r"(event|trial|sleep)?(type|label|description|class|name|stage|category|kind)|event|annotation|text|value",
}
_FLAG_HEADING = re.compile(rf"(is|has)?({_OF_A_SEIZURE})(label|class|flag)?")
_TYPE_HEADING = re.compile(rf"({_OF_A_SEIZURE})(type|class(ification)?|semiology)")
_FLAGS = dict.fromkeys(["1", "true", "yes", "y"], LISTED) | dict.fromkeys(["0", "false", "no", "n"], "bckg")
# Columns that say nothing of what a row is.
_BOOKKEEPING = re.compile(
    rf"({_OF_A_SEIZURE}|event|row)?(no|nr|num|number|id|index|count|n)?|unnamed|channels?|electrodes?|side|confidence"
    r"|(patient|subject|participant|person|session|run)(id|name)?|date(time)?|day|recordingduration|age|sex"
    r"|reviewer|rater|annotator|scorer|(file|recording)(start|end|duration|length)(time)?"
)
_NO_ROW = re.compile(r"(?i)```.*|(grand )?(totals?|sum|mean|average|median):?")
_BY_ICTAL = re.compile(r"(?im)^#.*\bdetections by ictal\b")

Time = float | ClockTime


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: list[str]
    found: dict[str, list[int]]
    """The columns whose headings may be those of onset, duration, end, file and label."""

    def name(self, column: int) -> str:
        return tables.time_heading(self.cells[column])[0]


@dataclass(frozen=True)
class Row:
    onset: Time
    duration: float
    end: Time
    """NaN where the table gives none, as is the duration."""
    label: str


@dataclass(frozen=True)
class Rows:
    """What a table says of one recording."""

    rows: list[Row]
    in_samples: frozenset[str] = frozenset()
    """Which of onset, duration and end are counted in samples."""

    def marks(self, base: Timebase, matters: Callable[[str], bool]) -> Marks:
        """Only the rows whose label `matters` decide how times with colons are read."""
        deciding = [row for row in self.rows if matters(row.label)]
        times = [(time, time is row.onset) for row in deciding for time in (row.onset, row.end)]
        read, of_day = choose_reading([(time, first) for time, first in times if isinstance(time, ClockTime)], base)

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
        return Marks(found, [] if found else ["it has headings but no rows, which is taken to mean no seizure"])


Entry = Rows | ChbEntry | SienaEntry


@dataclass(frozen=True)
class Table:
    entries: Mapping[str, Entry]
    """By the lower-case name of their recording, or under "" where the table names none."""
    unit_stated: bool = True
    by_duration: bool = False
    """Whether it gives durations rather than ends."""
    by_ictal: bool = False
    """Whether it lists ictal's own alarms, which are nobody's judgement."""


def find_header(lines: Sequence[str]) -> Header | None:
    """The line that names an onset, and a duration or an end. A title may do so too, but the rows do not follow it."""
    header = None
    for index, line in enumerate(lines):
        if header and _is_row(tables.split(line, header.delimiter), header):
            break
        if not re.search(r"(?i)onset|start|begin|from", line):
            continue
        for delimiter in tables.DELIMITERS:
            cells = tables.split(line.lstrip("#% "), delimiter)
            names = [tables.time_heading(cell)[0] for cell in cells]
            found = {
                role: [column for column, name in enumerate(names) if re.fullmatch(pattern, name)]
                for role, pattern in _HEADINGS.items()
            }
            is_prose = delimiter == " " and 2 * sum(map(len, found.values())) <= len(cells)
            if found["onset"] and (found["duration"] or found["end"]) and not is_prose:
                header = Header(index, delimiter, cells, found)
                break
    return header


def parse_table(text: str, filename: str = "") -> Table:
    if (entries := read_summary(text)) is not None:
        return Table(entries)
    lines = text.split("\n")
    if not (header := find_header(lines[:_TITLE_LINES])):
        raise InputError("no row names its columns; head them onset and duration, or onset and end")
    heading = header.cells
    if _BY_ICTAL.search(text) or {"recording", "person", "review"} <= set(map(header.name, range(len(heading)))):
        return Table({}, by_ictal=True)

    body = _body(lines, header)
    if units_row := _units_row(header, next(iter(body.values()), [])):
        del body[min(body)]
        header, heading = replace(header, cells=units_row), units_row
    if not body and header.found["label"]:
        raise UnannotatedError("it has headings but no rows; for a recording without seizures, add a row labelled bckg")
    columns = _time_columns(header, list(body.values()))
    units = {role: tables.time_heading(heading[column])[1] for role, column in columns.items()}
    in_samples = frozenset(role for role, column in columns.items() if re.search(r"(?i)sample", heading[column]))
    for role, column in columns.items():
        if role not in in_samples and re.search(r"(?i)frame|epoch|index|idx", heading[column]):
            raise InputError(f"its column {heading[column]!r} is not in a unit of time; give seconds or samples")

    mark = tables.decimal_mark((cells[c] for cells in body.values() for c in columns.values()), header.delimiter)
    file_column = next(iter(header.found["file"]), None)
    rows: dict[str, list[Row]] = {"": []} if file_column is None else {}
    labels = _labels(list(body.values()), header, columns, filename)
    for (number, cells), label in zip(body.items(), labels, strict=True):
        try:
            times = {r: _time(cells[c], mark, units[r], _basis(heading[c], r)) for r, c in columns.items()}
        except ValueError as error:
            raise InputError(f"line {number} has {error} where a time belongs; correct it") from None
        duration = times.get("duration", math.nan)
        duration = (duration.elapsed or 0.0) if isinstance(duration, ClockTime) else duration
        name = "" if file_column is None else PureWindowsPath(cells[file_column]).name.lower()
        if file_column is not None and not name and not all(tables.is_missing(cells[c]) for c in columns.values()):
            raise InputError(f"line {number} names no recording; fill in its {heading[file_column]!r}")
        rows.setdefault(name, []).append(Row(times["onset"], duration, times.get("end", math.nan), label))
    length = "duration" if "duration" in columns else "end"
    stated = units[length] or length in in_samples or any(clock_time(row[columns[length]]) for row in body.values())
    return Table({name: Rows(own, in_samples) for name, own in rows.items()}, bool(stated), length == "duration")


def _body(lines: list[str], header: Header) -> dict[int, list[str]]:
    """The rows by the number of their line, each with a cell for every heading."""
    body, width = {}, len(header.cells)
    for count, cells in tables.split_all(lines[header.line + 1 :], header.delimiter):
        if not cells or cells == header.cells or (tables.is_comment(cells[0]) and not _is_row(cells, header)):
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


def _time_columns(header: Header, rows: list[list[str]]) -> dict[str, int]:
    """The columns of onset, and of duration or end or both. Those that name the seizure go before the file's own."""

    def of_a_seizure(columns: list[int]) -> list[int]:
        return [column for column in columns if re.search(_OF_A_SEIZURE, header.name(column))]

    found = {role: header.found[role] for role in ("onset", "duration", "end")}
    two_sets = 0 < len(of_a_seizure(found["onset"])) < len(found["onset"])
    own_length = of_a_seizure(found["duration"] + found["end"])
    if two_sets and not own_length:
        raise InputError(
            "it has a seizure's onset beside another, but no end; head one seizure_end or seizure_duration"
        )
    chosen = {}
    for role, columns in found.items():
        only_own = two_sets or (own_length and of_a_seizure(found["onset"]))
        candidates = of_a_seizure(columns) if only_own else columns
        in_numbers = [column for column in candidates if not any(clock_time(row[column]) for row in rows)]
        distinct = {tuple(row[column] for row in rows): column for column in reversed(in_numbers or candidates)}
        if len(distinct) > 1:
            names = " and ".join(repr(header.cells[column]) for column in sorted(distinct.values()))
            raise InputError(f"its columns {names} may each be the seizures' {role}; keep one, or rename the others")
        if distinct:
            (chosen[role],) = distinct.values()
    return chosen


def _labels(rows: list[list[str]], header: Header, times: dict[str, int], filename: str) -> list[str]:
    """What each row says that it is: all its cells that may tell, the surest first."""
    taken = {column for role in ("onset", "duration", "end", "file") for column in header.found[role]}
    cells = {
        column: ["" if tables.is_missing(row[column]) else row[column] for row in rows]
        for column in range(len(header.cells))
        if column not in taken
    }
    first = [_verdicts(header, column, cells[column]) for column in cells]
    verdicts = next(filter(None, first), None)
    labelled = [column for column in header.found["label"] if any(cells[column])]
    remarks = [
        column
        for column, found in zip(cells, first, strict=True)
        if not (found or column in labelled or _BOOKKEEPING.fullmatch(header.name(column)) or not any(cells[column]))
    ]
    if not verdicts and not labelled:
        headed = re.search(_OF_A_SEIZURE, " ".join(header.name(column) for column in times.values()))
        if headed or (not header.found["label"] and (not remarks or re.search(r"(?i)seizures\.", filename))):
            verdicts = [_unlabelled([row[column] for column in times.values()], remarks, row) for row in rows]
    if verdicts or labelled:  # Numbers beside a label, such as a sample's or a response time, add nothing to it.
        remarks = [column for column in remarks if any(re.search(r"[^\W\d]{2}|\?", cell) for cell in cells[column])]
    parts = [
        *([verdicts] if verdicts else []),
        *(cells[column] for column in labelled + remarks),
        _scores(header, rows),
    ]
    blank = "" if labelled or header.found["label"] else NO_LABEL
    return [CELLS.join(filter(None, said)) or blank for said in zip(*parts, strict=True)]


def _unlabelled(times: list[str], remarks: list[int], row: list[str]) -> str:
    """In a table of nothing but seizures, a recording without any has a row of blanks or zeros."""
    if all(tables.is_missing(cell) or cell == "0" for cell in times):
        said = CELLS.join(row[column] for column in remarks if not tables.is_missing(row[column]))
        if not said or meaning_of(said) is Meaning.BACKGROUND:
            return "bckg"
    return LISTED


def _verdicts(header: Header, column: int, cells: list[str]) -> list[str] | None:
    """Seizure or bckg for each row, where the column flags the seizures or gives each one's type."""
    name, lower = header.name(column), [cell.lower() for cell in cells]
    if _FLAG_HEADING.fullmatch(name) and cells and set(lower) <= set(_FLAGS):
        if lower == ["0", "1"]:
            raise InputError(f"its column {header.cells[column]!r} may count seizures or flag them; write yes and no")
        return [_FLAGS[cell] for cell in lower]
    if _TYPE_HEADING.fullmatch(name) and any(cells):
        free = [meaning_of(cell) is Meaning.BACKGROUND for cell in cells]
        return [
            cell if none else f"{LISTED}{CELLS}{cell}" if cell else NO_LABEL
            for cell, none in zip(cells, free, strict=True)
        ]
    return None


def _scores(header: Header, rows: list[list[str]]) -> list[str]:
    """In SzCORE's format a detector gives its confidence in every seizure, as ictal does. People seldom give any."""
    names = [header.name(column) for column in range(len(header.cells))]
    if not {"confidence", "eventtype", "recordingduration"} <= set(names):
        return [""] * len(rows)
    marked = [row[names.index("eventtype")] != "bckg" for row in rows]
    scored = [bool(re.fullmatch(r"0[.,]\d+|1[.,]00", row[names.index("confidence")])) for row in rows]
    return ["detected" * (is_marked and scored == marked) for is_marked in marked]


def _is_row(cells: list[str], header: Header) -> bool:
    """One that reaches the columns of times and has an onset is neither a title nor a comment, even after a "#3"."""
    onset, length = header.found["onset"][0], (header.found["duration"] or header.found["end"])[0]
    return len(cells) > max(onset, length) and cells[onset][:1].isdigit()


def _basis(heading: str, role: str) -> Basis | None:
    if role == "duration" or re.search(r"(?i)elapsed|relative|from start", heading):
        return "elapsed"
    return "time of day" if re.search(r"(?i)clock|time.?of.?day", heading) else None


def _time(cell: str, mark: str, unit: float | None, basis: Basis | None) -> Time:
    cell = unicodedata.normalize("NFKC", cell)
    if time := clock_time(cell, basis):
        return time
    try:
        return tables.number(re.sub(r"(?i)(?<=\d)\s*s(ec(ond)?s?)?$", "", cell), mark) * (unit or 1)
    except ValueError:
        raise ValueError(repr(cell[:40])) from None
