"""Tables of annotations: SzCORE and BIDS events, plain CSV, and CHB-MIT's summaries."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from ictal.errors import InputError
from ictal.io import tables
from ictal.io.annotations.seizures import UnannotatedError, is_verdict
from ictal.io.contents import Annotation

MAX_TABLE_BYTES = 64 << 20
_TITLE_LINES = 50
_HEADINGS = {
    "onset": r"(seizure|sz|event)?(onset|start|begin)(time)?|from",
    "duration": r"(seizure|sz|event)?(duration|length|dur)",
    "end": r"(seizure|sz|event)?(end|stop|offset)(time)?|to",
    "file": r"(edf)?(file(name)?|recording|record|path|edf)",
    "label": r"(event|trial|sleep)?(type|label|description|class|name|stage|category|kind)|event|annotation|text|value",
}
_FLAG_HEADING = re.compile(r"(is|has)?(seizure|sz|ictal)(label|class|flag)?")
_FLAGS = dict.fromkeys(["1", "true", "yes", "y"], "seizure") | dict.fromkeys(["0", "false", "no", "n"], "bckg")
_SUMMARY_FILE = re.compile(r"file\s+name\s*:\s*([^\s,;\"]+)", re.IGNORECASE)
_SUMMARY_COUNT = re.compile(r"number\s+of\s+seizures\s+in\s+file\s*:\s*(\d+)", re.IGNORECASE)
_SUMMARY_TIME = re.compile(r"seizure\s*\d*\s+(start|end)\s+time\s*:\s*(\d+(?:\.\d+)?)\s*sec", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    columns: dict[str, int]
    """Where onset, duration, end, file and label are, as far as the table has them."""
    labels: list[int]
    units: dict[str, float | None]


@dataclass(frozen=True)
class Table:
    rows: dict[str, list[Annotation]]
    """By the lower-case name of their recording, or under "" where the table names none."""
    unit_stated: bool = True
    by_duration: bool = False
    """Whether it gives durations rather than ends."""


def find_header(lines: Sequence[str]) -> Header | None:
    """The line that names an onset, and a duration or an end. A title may do so too, but the rows do not follow it."""
    header = None
    for index, line in enumerate(lines):
        if header and _is_row(tables.split(line, header.delimiter), header):
            break
        if not re.search(r"(?i)onset|start|begin|from", line):
            continue
        for delimiter in tables.DELIMITERS:
            headings = [tables.time_heading(cell) for cell in tables.split(line.lstrip("#% "), delimiter)]
            found = {
                role: [column for column, (name, _) in enumerate(headings) if re.fullmatch(pattern, name)]
                for role, pattern in _HEADINGS.items()
            }
            named = sum(map(len, found.values()))
            if (
                found["onset"]
                and (found["duration"] or found["end"])
                and (delimiter != " " or 2 * named > len(headings))
            ):
                columns = {role: places[0] for role, places in found.items() if places}
                units = {role: headings[column][1] for role, column in columns.items()}
                header = Header(index, delimiter, columns, found["label"], units)
                break
    return header


def read_table(path: Path) -> Table:
    """Where no column labels the rows, they are all seizures."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"it is over the limit of {MAX_TABLE_BYTES >> 20} MiB for annotations; split it by recording")
    with tables.as_text(path.open("rb")) as stream:
        text = stream.read()
    tables.require_text(text)
    if _SUMMARY_FILE.search(text) and _SUMMARY_COUNT.search(text):
        return _read_summary(text)
    lines = text.split("\n")
    if not (header := find_header(lines[:_TITLE_LINES])):
        raise InputError("no row names its columns; head them onset and duration, or onset and end")

    columns, heading = header.columns, tables.split(lines[header.line], header.delimiter)
    times = [role for role in ("onset", "duration", "end") if role in columns]
    if any(re.search(r"(?i)sample|frame|epoch", heading[columns[role]]) for role in times):
        raise InputError("its times are not in a unit of time; give seconds from the recording's start")
    body = {
        header.line + 1 + count: cells + [""] * (len(heading) - len(cells))
        for count, cells in tables.split_all(lines[header.line + 1 :], header.delimiter)
        if cells and cells != heading and (_is_row(cells, header) or not tables.is_comment(cells[0]))
    }
    if not body and header.labels:
        raise UnannotatedError("it has headings but no rows; for a recording without seizures, add a row labelled bckg")
    mark = tables.decimal_mark((cell for cells in body.values() for cell in cells), header.delimiter)
    rows: dict[str, list[Annotation]] = {} if "file" in columns else {"": []}
    labels = _labels(list(body.values()), heading, header)
    for (number, cells), label in zip(body.items(), labels, strict=True):
        try:
            if len(cells) > len(heading) and header.delimiter != " ":
                raise ValueError(f"{len(cells)} cells under {len(heading)} headings")
            values = {role: _seconds(cells[columns[role]], mark, header.units[role]) for role in times}
        except ValueError as error:
            raise InputError(f"line {number} has {error}; mend it") from None
        duration = values.get("duration", math.nan)
        if math.isnan(duration):
            duration = values.get("end", math.nan) - values["onset"]
        if label is None:
            said = [cell for column, cell in enumerate(cells) if column != columns.get("file")]
            label = "bckg" if all(map(tables.is_missing, said)) else "seizure"
        name = PureWindowsPath(cells[columns["file"]]).name.lower() if "file" in columns else ""
        rows.setdefault(name, []).append(Annotation(values["onset"], duration, label))
    in_clock_times = any(":" in cells[columns[times[1]]] for cells in body.values())
    return Table(rows, unit_stated=in_clock_times or bool(header.units[times[1]]), by_duration="duration" in columns)


def _labels(rows: list[list[str]], heading: list[str], header: Header) -> Sequence[str | None]:
    """What each row says that it is. A column with an unknown heading counts where its cells show it to be labels."""
    by_column = {column: [row[column].lower() for row in rows] for column in range(len(heading))}
    for column, cells in by_column.items():
        if _FLAG_HEADING.fullmatch(tables.time_heading(heading[column])[0]) and set(cells) <= set(_FLAGS):
            if cells == ["0", "1"]:
                raise InputError(f"its column {heading[column]!r} may count seizures or flag them; write yes and no")
            return [_FLAGS[cell] for cell in cells]
    places = header.labels or [column for column, cells in by_column.items() if any(map(is_verdict, cells))]
    if not places:
        return [None] * len(rows)
    return [" ".join(row[column] for column in places if not tables.is_missing(row[column])) for row in rows]


def _is_row(cells: list[str], header: Header) -> bool:
    """One that reaches the columns of times and has an onset is neither a title nor a comment, even after a "#3"."""
    last = max(header.columns["onset"], header.columns.get("duration", header.columns.get("end", 0)))
    return len(cells) > last and cells[header.columns["onset"]][:1].isdigit()


def _seconds(cell: str, mark: str, unit: float | None) -> float:
    if (seconds := tables.clock_seconds(cell)) is not None:
        return seconds
    try:
        return tables.number(re.sub(r"(?i)(?<=\d)\s*s(ec(ond)?s?)?$", "", cell), mark) * (unit or 1)
    except ValueError:
        raise ValueError(f"{cell[:40]!r} where seconds from the recording's start belong") from None


def _read_summary(text: str) -> Table:
    rows = {}
    _, *parts = _SUMMARY_FILE.split(text)
    for name, entry in zip(parts[::2], parts[1::2], strict=True):
        times = _SUMMARY_TIME.findall(entry)
        count = _SUMMARY_COUNT.search(entry)
        words = [word.lower() for word, _ in times]
        if not count or len(words) != 2 * int(count[1]) or words != ["start", "end"] * int(count[1]):
            raise InputError(f"the seizure times of {name} do not match its number of seizures; mend them")
        seconds = [float(value) for _, value in times]
        spans = zip(seconds[::2], seconds[1::2], strict=True)
        rows[name.lower()] = [Annotation(a, b - a, "seizure") for a, b in spans] or [Annotation(0, 0, "bckg")]
    return Table(rows)
