"""The headings of a table of annotations: which line has them, and which columns hold the times."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ictal.errors import InputError
from ictal.io import tables
from ictal.io.annotations.timing import clock_time
from ictal.signals import MIN_RATE_HZ

OF_A_SEIZURE = r"seizure|sz|ictal"
_OF_AN_EVENT = rf"(?:{OF_A_SEIZURE}|event)?(?:eeg|electrographic|clinical)?(?:{OF_A_SEIZURE})?"
_IN = r"(time|samples?|index|idx|frames?|epochs?|elapsed|clock|timeofday)*"
_HEADINGS = {
    "onset": rf"{_OF_AN_EVENT}(onset|start|begin){_IN}|from",
    "duration": rf"{_OF_AN_EVENT}(duration|length|dur){_IN}",
    "end": rf"{_OF_AN_EVENT}(end|stop|offset){_IN}|to",
    "file": r"(edf)?(file(name|path)?|recording|record|path|edf)",
    "label": r"(event|trial|sleep)?(type|label|description|class|name|stage|category|kind)|event|annotation|text|value",
}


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


def find_header(lines: Sequence[str]) -> Header | None:
    """The line that names an onset, and a duration or an end. A title may do so too, but the rows do not follow it."""
    header = None
    for index, line in enumerate(lines):
        if header and is_row(tables.split(line, header.delimiter), header):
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


def is_row(cells: list[str], header: Header) -> bool:
    """One that reaches the columns of times and has an onset is neither a title nor a comment, even after a "#3"."""
    onset, length = header.found["onset"][0], (header.found["duration"] or header.found["end"])[0]
    return len(cells) > max(onset, length) and cells[onset][:1].isdigit()


def time_columns(header: Header, rows: list[list[str]]) -> dict[str, int]:
    """The columns of onset, and of duration or end or both. Those that name the seizure go before the file's own."""

    def of_a_seizure(columns: list[int]) -> list[int]:
        return [column for column in columns if re.search(OF_A_SEIZURE, header.name(column))]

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


def time_units(
    header: Header, columns: dict[str, int], rows: list[list[str]], mark: str
) -> dict[str, float | Literal["samples"] | None]:
    """The seconds in the unit of each column of times, where its heading names one. An onset and an end share it."""
    units: dict[str, float | Literal["samples"] | None] = {}
    for role, column in columns.items():
        heading = header.cells[column]
        units[role] = "samples" if re.search(r"(?i)sample", heading) else tables.time_heading(heading)[1]
        if units[role] != "samples" and re.search(r"(?i)frame|epoch|index|idx", heading):
            raise InputError(f"its column {heading!r} is not in a unit of time; give seconds or samples")
    if "end" in units:
        units["onset"], units["end"] = units["onset"] or units["end"], units["end"] or units["onset"]
    if "duration" in units and not units["duration"] and units["onset"] not in (None, 1.0):
        unit = 1 / MIN_RATE_HZ if units["onset"] == "samples" else units["onset"] or 1.0
        if any(_number(row[columns["duration"]], mark) * unit >= 1 for row in rows):  # No seizure is shorter.
            onset, duration = (header.cells[columns[role]] for role in ("onset", "duration"))
            raise InputError(f"its {duration!r} may be in seconds or in the unit of {onset!r}; add (s) or that unit")
    return units


def _number(cell: str, mark: str) -> float:
    """NaN for what is no plain number."""
    try:
        return tables.number(cell, mark)
    except ValueError:
        return math.nan
