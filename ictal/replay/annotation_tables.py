"""Tables of annotations: SzCORE and BIDS events, plain CSV, and CHB-MIT's summaries."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from ictal.errors import InputError
from ictal.replay import tables
from ictal.replay.contents import Annotation
from ictal.replay.seizures import UnannotatedError

MAX_TABLE_BYTES = 64 << 20
_TITLE_LINES = 50
_HEADINGS = {
    "onset": r"(seizure|sz|event)?(onset|start|begin)(time)?|from",
    "duration": r"(seizure|sz|event)?(duration|length|dur)",
    "end": r"(seizure|sz|event)?(end|stop|offset)(time)?|to",
    "file": r"(edf)?(file(name)?|recording|record|path|edf)",
    "label": r"(event|trial|seizure)?type|label|event|annotation|description|text|class|name|value|category|kind",
}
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
    """The first line that names an onset, and a duration or an end."""
    for index, line in enumerate(lines):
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
                return Header(index, delimiter, columns, found["label"], units)
    return None


def read_table(path: Path) -> Table:
    """Rows without a column of labels are all seizures."""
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
    body = {
        header.line + 1 + count: cells + [""] * (len(heading) - len(cells))
        for count, cells in tables.split_all(lines[header.line + 1 :], header.delimiter)
        if cells and cells != heading and not _is_comment(cells, columns["onset"])
    }
    if not body and header.labels:
        raise UnannotatedError("it has headings but no rows; for a recording without seizures, add a row labelled bckg")
    mark = tables.decimal_mark((cell for cells in body.values() for cell in cells), header.delimiter)
    rows: dict[str, list[Annotation]] = {} if "file" in columns else {"": []}
    for number, cells in body.items():
        try:
            if len(cells) > len(heading) and header.delimiter != " ":
                raise ValueError(f"{len(cells)} cells under {len(heading)} headings")
            values = {role: _seconds(cells[columns[role]], mark, header.units[role]) for role in times}
        except ValueError as error:
            raise InputError(f"line {number} has {error}; mend it") from None
        duration = values.get("duration", math.nan)
        if math.isnan(duration):
            duration = values.get("end", math.nan) - values["onset"]
        label = " ".join(cells[column] for column in header.labels if not tables.is_missing(cells[column]))
        if not header.labels:
            label = "bckg" if all(map(math.isnan, values.values())) else "seizure"
        name = PureWindowsPath(cells[columns["file"]]).name.lower() if "file" in columns else ""
        rows.setdefault(name, []).append(Annotation(values["onset"], duration, label))
    in_clock_times = any(":" in cells[columns[times[1]]] for cells in body.values())
    return Table(rows, unit_stated=in_clock_times or bool(header.units[times[1]]), by_duration="duration" in columns)


def _is_comment(cells: list[str], onset: int) -> bool:
    """A row that begins "#3" but has an onset is the third seizure."""
    return tables.is_comment(cells[0]) and not "".join(cells[onset : onset + 1])[:1].isdigit()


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
