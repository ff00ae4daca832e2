"""Tables of annotations: SzCORE and BIDS events, and whatever a lab keeps in a spreadsheet."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath
from typing import Literal

from ictal.errors import InputError
from ictal.io import tables
from ictal.io.annotations.labels import CELLS, LISTED, NO_LABEL, NOTE, Meaning, meaning_of
from ictal.io.annotations.seizures import Marks, UnannotatedError
from ictal.io.annotations.summaries import ChbEntry, SienaEntry, read_summary
from ictal.io.annotations.timing import SLACK_S, Basis, ClockTime, Time, Timebase, choose_reading, clock_time, on_date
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
_CONFIRMS = re.compile(r"(is)?(confirmed|valid(ated)?|verified|accepted|approved|real|true|correct|keep|included?)")
_PERSON = re.compile(r"(patient|subject|participant|person)(id|name)?")
_DATE = re.compile(rf"({_OF_A_SEIZURE}|event|onset|start)?date")
_RATER = re.compile(r"(reviewer|rater|annotator|scorer|reader|expert)(id|name|no|number)?|(marked|scored|rated)by")
_NOTES = re.compile(r"\w*(notes?|comments?|remarks?)|status|review|verdict|decision")
# Columns that say nothing of what a row is.
_BOOKKEEPING = re.compile(
    rf"({_OF_A_SEIZURE}|event|row)?(no|nr|num|number|id|index|count|n)?|unnamed|channels?|electrodes?|side|confidence"
    r"|(patient|subject|participant|person|session|run)(id|name)?|date(time)?|day|recordingduration|age|sex"
    rf"|{_RATER.pattern}|(file|recording)(start|end|duration|length)(time)?"
)
_NO_ROW = re.compile(r"(?i)```.*|(grand )?(totals?|sum|mean|average|median):?")
_BY_ICTAL = re.compile(r"(?im)^#.*\bdetections by ictal\b")


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: list[str]
    found: dict[str, list[int]]
    """The columns whose headings may be those of onset, duration, end, file and label."""

    def name(self, column: int) -> str:
        return tables.time_heading(self.cells[column])[0]

    def columns(self, name: re.Pattern[str]) -> list[int]:
        return [column for column in range(len(self.cells)) if name.fullmatch(self.name(column))]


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
    columns = _time_columns(header, list(body.values()))
    units = _units(header, columns)
    in_samples = frozenset(role for role, unit in units.items() if unit == "samples")
    seconds = {role: unit if isinstance(unit, float) else 1.0 for role, unit in units.items()}
    mark = tables.decimal_mark((cells[c] for cells in body.values() for c in columns.values()), header.delimiter)
    labels = _labels(list(body.values()), header, columns, filename)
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
        _require_one_opinion(own, written, header, columns)
        entries[name] = AnnotationRows(_dated(own, written, header), in_samples)
    length = "duration" if "duration" in columns else "end"
    stated = units[length] or any(clock_time(row[columns[length]]) for row in body.values())
    return AnnotationTable(entries, bool(stated), length == "duration")


def _units(header: Header, columns: dict[str, int]) -> dict[str, float | Literal["samples"] | None]:
    """The seconds in the unit of each column of times, where its heading names one. An onset and an end share it."""
    units: dict[str, float | Literal["samples"] | None] = {}
    for role, column in columns.items():
        heading = header.cells[column]
        units[role] = "samples" if re.search(r"(?i)sample", heading) else tables.time_heading(heading)[1]
        if units[role] != "samples" and re.search(r"(?i)frame|epoch|index|idx", heading):
            raise InputError(f"its column {heading!r} is not in a unit of time; give seconds or samples")
    if "end" in units:
        units["onset"], units["end"] = units["onset"] or units["end"], units["end"] or units["onset"]
    return units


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


def _require_one_opinion(
    rows: list[AnnotationRow], cells: list[list[str]], header: Header, times: dict[str, int]
) -> None:
    """Merged, several raters' rows would make a seizure of whatever any one of them marked."""
    for column in header.columns(_RATER):
        marked: dict[str, set[tuple[str, ...]]] = {}
        for row, own in zip(rows, cells, strict=True):
            meaning = meaning_of(row.label)
            if meaning is not Meaning.UNRELATED and not tables.is_missing(own[column]):
                rater = re.sub(r"\W", "", unicodedata.normalize("NFKC", own[column]).casefold())
                said = marked.setdefault(rater, set())
                if meaning is not Meaning.BACKGROUND:
                    said.add(tuple(own[time] for time in times.values()))
        if len(set(map(frozenset, marked.values()))) > 1:
            raise InputError(
                f"by its column {header.cells[column]!r}, {len(marked)} raters differ on a recording's seizures; keep "
                "one rater's rows or their consensus, or take that column out to count every row"
            )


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
            verdicts = [_unlabelled(row, times, remarks) for row in rows]
    objections = {column: said for column in remarks if (said := _objections(header, column, cells[column]))}
    if verdicts or labelled:  # Numbers beside a label, such as a sample's or a response time, add nothing to it.
        worded = (column for column in remarks if any(re.search(r"[^\W\d]{2}|\?", cell) for cell in cells[column]))
        remarks = [column for column in worded if column not in objections]
        for column in set(remarks) & set(header.columns(_NOTES)):
            cells[column] = [cell and f"{NOTE}{cell}" for cell in cells[column]]
    parts = [
        *([verdicts] if verdicts else []),
        *(cells[column] for column in labelled + remarks),
        _scores(header, rows),
    ]
    labels = [CELLS.join(filter(None, said)) for said in zip(*parts, strict=True)]
    # Among nothing but seizures, a blank label may stand for the one above it.
    dittos = any(labels) and all(meaning_of(label) is Meaning.SEIZURE for label in labels if label)
    for index, row in enumerate(rows):
        if against := [said[index] for said in objections.values() if said[index] and (verdicts or labelled)]:
            # As one cell, so that --seizure-label sz does not choose it.
            labels[index] = ", ".join([*labels[index].split(CELLS), *against])
        elif not labels[index] and (not header.found["label"] or (dittos and not _is_blank(row, times))):
            labels[index] = NO_LABEL
    return labels


def _objections(header: Header, column: int, cells: list[str]) -> list[str] | None:
    """What a column of yes and no, such as `confirmed` or `artefact`, says against each row's label."""
    if not {cell.lower() for cell in cells} <= {*_FLAGS, ""}:
        return None
    heading, flags = header.cells[column], [_FLAGS.get(cell.lower()) for cell in cells]
    if _CONFIRMS.fullmatch(header.name(column)):
        return [f"not {heading}" * (flag == "bckg") for flag in flags]
    if meaning_of(f"seizure{CELLS}{heading}") is Meaning.DOUBTFUL:
        return [heading * (flag == LISTED) for flag in flags]
    return None


def _is_blank(row: list[str], times: dict[str, int]) -> bool:
    return all(tables.is_missing(row[column]) or row[column] == "0" for column in times.values())


def _unlabelled(row: list[str], times: dict[str, int], remarks: list[int]) -> str:
    """In a table of nothing but seizures, a recording without any has a row of blanks or zeros."""
    if _is_blank(row, times):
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


def _time(cell: str, mark: str, unit: float, basis: Basis | None) -> Time:
    cell = unicodedata.normalize("NFKC", cell)
    if time := clock_time(cell, basis):
        return time
    try:
        return tables.number(re.sub(r"(?i)(?<=\d)\s*s(ec(ond)?s?)?$", "", cell), mark) * unit
    except ValueError:
        raise ValueError(repr(cell[:40])) from None
