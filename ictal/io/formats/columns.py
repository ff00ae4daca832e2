"""What the first lines of a text file say about its table of samples."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain, pairwise, repeat

import numpy as np

from ictal.channels.montage import electrode
from ictal.channels.units import microvolts_per
from ictal.errors import InputError
from ictal.io import tables
from ictal.io.annotations.tables import find_header
from ictal.io.contents import Signal
from ictal.io.recording import RecordingFile
from ictal.signals import MAX_CHANNELS, Floats

_HEAD_CHARACTERS, _HEAD_LINES = 1 << 19, 600
_LEAST_ROWS = 32
_LONGEST_LABEL = 16
_BARE_NUMBERS = re.compile(r"(-?\d+(\.\d+)?\n)+")
_RATE = re.compile(
    r"(?:sampl\w*[ _]?(?:rate|freq\w*)|\bfs\b|\bsrate\b)\W*(?:hz\W*)?(\d+(?:\.\d+|,\d\d?\b)?)\s*(k?)", re.IGNORECASE
)
_PERSONAL = re.compile(r"(?i)\b(patient|subject|name) ?:|^patient [a-z]+ [a-z]+$|\b\d{1,4}([-./])\d\d?\2\d{2,4}\b")
"""A title that names someone or has a date. Taken for channel names, it would reach the results."""
_TIME = re.compile(r"(lsl|unix|original|elapsed)?(t|times?|timestamps?|s|secs?|seconds|ms)?(formatted)?|date(time)?")


@dataclass(frozen=True, kw_only=True)
class Columns:
    first_line: int = 0
    """Where the samples begin, counting from 0."""
    delimiter: str = ";"
    decimal_mark: str = "."
    header: list[str] = field(default_factory=list)
    width: int = 1
    signals: dict[int, Signal]
    """By column. Columns of text or of times are no signals."""
    time: int | None = None
    time_unit: float | None = None
    """The seconds in one unit of the time column, where the file says."""
    time_is_text: bool = False
    rate: float | None = None
    """The rate that the lines above the table state."""


def holds_samples(file: RecordingFile, least_rows: int = _LEAST_ROWS) -> bool | None:
    """True for a table of samples, False for one of annotations, and None for any other text."""
    lines = _head(file)
    if find_header(lines[:_LEAST_ROWS]):
        return False
    return sum(_is_numeric(re.split(r'[\s;|,"]+', line)) for line in lines) >= least_rows or None


def find_columns(file: RecordingFile) -> Columns:
    lines = _head(file)
    tables.require_text("".join(lines))
    if _BARE_NUMBERS.fullmatch("".join(lines)):  # As in Bonn files, which come by the hundred.
        return Columns(signals={0: Signal("")})
    if find_header(lines[:2]):
        raise InputError("it is a table of annotations; give the recording that they belong to")
    delimiter, first_line, width, body = _find_body(lines)
    preamble = "".join(lines[:first_line])
    header, units = _header([tables.split(line.lstrip("#% "), delimiter) for line in lines[:first_line]], width)
    if "OpenBCI" in preamble:
        header = header or _old_openbci_header(preamble, width)
        units = ["uV" * ("exg" in heading.lower()) for heading in header]
    width = max(width, len(header))
    mark = tables.decimal_mark((cell for cells in body for cell in cells), delimiter)

    signals, times = {}, []
    for column, heading, unit in zip(range(width), chain(header, repeat("")), chain(units, repeat("")), strict=False):
        cells = [row[column] for row in body if column < len(row) and not tables.is_missing(row[column])]
        numbers = [cell for cell in cells if tables.NUMBER.fullmatch(cell)]
        values = np.array([tables.number(cell, mark) for cell in numbers[: _LEAST_ROWS if column else None]])
        if 2 * len(numbers) < len(cells):
            if _is_written_time(cells[0]):
                times.append((True, column, 1.0))
        elif _is_time(heading, values, column):
            times += [(False, column, tables.time_heading(unit)[1] or tables.time_heading(heading)[1] or 0.0)]
        elif cells or heading:
            signals[column] = _signal(heading, unit, values)
    time_is_text, time, time_unit = min(times, default=(False, None, None))
    stated = _RATE.search(preamble)
    return Columns(
        first_line=first_line,
        delimiter=delimiter,
        decimal_mark=mark,
        header=header,
        width=width,
        signals=signals,
        time=time,
        time_unit=time_unit or None,
        time_is_text=time_is_text,
        rate=float(stated[1].replace(",", ".")) * (1000 if stated[2] else 1) if stated else None,
    )


def _find_body(lines: list[str]) -> tuple[str, int, int, list[list[str]]]:
    """The delimiter, the line on which the samples begin, their usual count of cells, and their rows."""
    content = {index: line for index, line in enumerate(lines) if line.strip() and not tables.is_comment(line)}
    delimiter = _delimiter(list(content.values()))
    rows = {index: cells for index, line in content.items() if _is_numeric(cells := tables.split(line, delimiter))}
    if not rows:
        raise InputError("it holds no rows of numbers; give one sample to a row and one channel to a column")
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    if width > MAX_CHANNELS:
        raise InputError(
            f"it has {width} columns and the limit is {MAX_CHANNELS} channels; "
            "give one sample to a row and one channel to a column"
        )
    full = [index for index, cells in rows.items() if 2 * len(cells) > width]
    # A line such as "Session,2021,3" is a title if the channels' names are still to come.
    titles = {index for index, after in pairwise(content) if after not in rows}
    first = next((index for index in full if not (index in titles and _is_word(rows[index][0]))), full[0])
    if width > 2 and rows[first][1:] in ([str(n + start) for n in range(width - 1)] for start in (0, 1, 2)):
        first += 1  # Columns that are only numbered, as pandas heads them.
    return delimiter, first, width, [cells for index, cells in rows.items() if index >= first]


def written_time(cell: str) -> float:
    """The seconds in a time of day, or since 1970 in an ISO date and time. Raises ValueError for other text."""
    if (seconds := tables.clock_seconds(cell)) is not None:
        return seconds
    moment = datetime.fromisoformat(cell)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _head(file: RecordingFile) -> list[str]:
    with tables.as_text(file.open_bytes()) as text:
        head = text.read(_HEAD_CHARACTERS)
    lines = head.split("\n", _HEAD_LINES)
    cut = len(lines) > _HEAD_LINES or (len(head) == _HEAD_CHARACTERS and len(lines) > 1)
    return [line + "\n" for line in (lines[:-1] if cut else lines)]


def _is_numeric(row: list[str]) -> bool:
    """Whether a row is mostly numbers and times. Where half of it is, it has to begin with one."""
    cells = [cell for cell in row if cell.lower() == "nan" or not tables.is_missing(cell)]
    numeric = [bool(tables.NUMBER.fullmatch(cell)) or cell.lower() == "nan" or _is_written_time(cell) for cell in cells]
    return 2 * sum(numeric) + sum(numeric[:1]) > len(numeric)


def _is_word(cell: str) -> bool:
    return not (tables.is_missing(cell) or _is_numeric([cell]))


def _is_written_time(cell: str) -> bool:
    try:
        return ":" in cell and written_time(cell) is not None
    except ValueError:
        return False


def _delimiter(lines: list[str]) -> str:
    """The one that leaves the largest share of cells as numbers."""
    tail = lines[-_LEAST_ROWS:]

    def share(delimiter: str) -> float:
        cells = [cell for line in tail for cell in tables.split(line, delimiter)]
        return sum(not _is_word(cell) for cell in cells) / max(len(cells), 1)

    present = [delimiter for delimiter in tables.DELIMITERS if any(delimiter in line.strip() for line in tail)]
    best = max(present, key=share, default=";")
    if best == "," and all(tables.NUMBER.fullmatch(line.strip()) for line in tail) and _is_one_column(lines):
        return ";"
    return best


def _is_one_column(lines: list[str]) -> bool:
    """Whether lines such as 12,5 are one channel with a decimal comma, not two of whole numbers."""
    rows = [line.strip().split(",") for line in lines]
    body = [cells for cells in rows if _is_numeric(cells)]
    if any(len(cells) > 1 and cells[1].startswith("-") for cells in body):
        return False
    if heading := next((cells for cells in reversed(rows) if not _is_numeric(cells)), None):
        return len(heading) == 1
    if any(len(cells) == 1 or cells[0].startswith("-") or re.match(r"0\d", cells[1]) for cells in body):
        return True
    example = ",".join(body[0])
    raise InputError(f"{example!r} may be two channels or one with a decimal comma; add a row of channel names")


def _header(above: list[list[str]], width: int) -> tuple[list[str], list[str]]:
    """The rows of channel names and of units, among the titles and remarks above the samples."""
    rows = [cells for cells in above if len(cells) >= width or len(cells) >= width - 2 > 1]
    rows = [cells for cells in rows if not _PERSONAL.search(" ".join(cells))]
    units = [cell.strip("()[]") for cell in rows[-1]] if rows else []
    if 2 * sum(map(_is_unit, units)) > len(units):
        rows.pop()
    else:
        units = []

    def likeness(cells: list[str]) -> tuple[bool, int, int]:
        known = sum(1 for cell in cells if electrode(tables.split_unit(cell)[0]) or electrode(cell))
        return len(cells) == width, known, len(set(cells))

    header = max(reversed(rows), key=likeness, default=[])
    is_title = width == 1 and (len(header) != 1 or len(header[0]) > _LONGEST_LABEL)
    return [] if is_title else header, units


def _is_unit(text: str) -> bool:
    return text[-1:].isalpha() and bool(microvolts_per(text) or tables.time_heading(text)[1])


def _old_openbci_header(comments: str, width: int) -> list[str]:
    """Before version 5, the GUI told its columns only in comments."""
    stated = re.search(r"channels = (\d+)", comments, re.IGNORECASE)
    count = min(int(stated[1]), width) if stated else 8
    header = ["Sample Index", *(f"EXG Channel {n}" for n in range(count)), *(f"Aux {n}" for n in range(width))]
    return [*header[: width - 1], "Timestamp"] if width > count + 1 else header[:width]


def _is_time(heading: str, values: Floats, column: int) -> bool:
    """By its heading or, for the first column, by rising in a straight line."""
    name = tables.time_heading(heading)[0]
    if name and _TIME.fullmatch(name) and not re.search(r"\d", heading):  # T3 is an electrode.
        return True
    if column or len(values) < 6 or electrode(heading) or _counts(values):
        return False
    line, step = np.linspace(values[0], values[-1], len(values), retstep=True)
    return bool(np.diff(values).min() > 0 and np.abs(values - line).max() < step)


def _counts(values: Floats) -> bool:
    return len(values) > 4 and bool(np.mean(np.diff(values) == 1) > 0.9)


def _signal(heading: str, unit: str, values: Floats) -> Signal:
    label, named_unit = tables.split_unit(heading)
    named_unit = named_unit.replace("\ufffd", "u")  # The µ of a spreadsheet's own code page.
    if not _is_unit(named_unit):
        label, named_unit = heading, ""
    return Signal(label, unit or named_unit, "counter" if _counts(values) else "")
