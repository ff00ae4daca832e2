"""What the first lines of a text file say about its table of samples."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice

import numpy as np

from ictal.errors import InputError
from ictal.features.units import microvolts_per
from ictal.replay import tables
from ictal.replay.annotation_tables import find_header
from ictal.replay.contents import Signal, check_limits
from ictal.replay.recording import RecordingFile
from ictal.signals import Floats

_HEAD_CHARACTERS, _HEAD_LINES = 1 << 19, 200
_LEAST_ROWS = 32
_LONGEST_LABEL = 16
_BARE_NUMBERS = re.compile(r"(-?\d+(\.\d+)?\n)+")
_RATE = re.compile(
    r"(?:sampl\w*[ _]?(?:rate|freq\w*)|\bfs\b|\bsrate\b)\W*(?:hz\W*)?(\d+(?:\.\d+|,\d\d?\b)?)\s*(k?)", re.IGNORECASE
)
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


def holds_samples(file: RecordingFile) -> bool | None:
    """True for a table of samples, False for one of annotations, and None for any other text."""
    lines = _head(file)
    if find_header(lines[:_LEAST_ROWS]):
        return False
    return sum(_is_numeric(re.split(r'[\s;|,"]+', line)) for line in lines) >= _LEAST_ROWS or None


def find_columns(file: RecordingFile) -> Columns:
    lines = _head(file)
    tables.require_text("".join(lines))
    if _BARE_NUMBERS.fullmatch("".join(lines)):  # As in Bonn files, which come by the hundred.
        return Columns(signals={0: Signal("")})
    if find_header(lines[:2]):
        raise InputError("it is a table of annotations; give the recording that they belong to")
    content = {index: line for index, line in enumerate(lines) if line.strip() and not tables.is_comment(line)}
    delimiter = _delimiter(list(content.values()))
    rows = {index: cells for index, line in content.items() if (cells := tables.split(line, delimiter))}
    numeric = {index: cells for index, cells in rows.items() if _is_numeric(cells)}
    if not numeric:
        raise InputError("it holds no rows of numbers; give one sample to a row and one channel to a column")
    width = Counter(map(len, numeric.values())).most_common(1)[0][0]
    check_limits(channels=width)
    first_line = next(index for index, cells in numeric.items() if 2 * len(cells) > width or not cells[0][:1].isalpha())
    if width > 2 and numeric[first_line][1:] in ([str(n + k) for n in range(width - 1)] for k in (0, 1, 2)):
        first_line += 1  # Columns that are only numbered, as pandas heads them.
    body = [cells for index, cells in numeric.items() if index >= first_line]
    above = [line for line in lines[:first_line] if line.strip()]
    header, units = _header([tables.split(line.lstrip("#% "), delimiter) for line in above], width)
    if not header and "OpenBCI" in "".join(above):
        header = _old_openbci_header("".join(above), width)
    width = max(width, len(header))

    table = [[cells[column] for cells in body if column < len(cells)] for column in range(width)]
    mark = tables.decimal_mark((cell for cells in body for cell in cells), delimiter)
    headings = header + [""] * (width - len(header))
    units += [""] * (width - len(units))
    values = {column: _values(cells, mark) for column, cells in enumerate(table) if _is_numeric(cells)}
    times = [column for column in range(width) if _is_time(headings[column], values.get(column), table[column], column)]
    time = min(times, key=lambda column: (column not in values, column), default=None)
    stated = _RATE.search("".join(above))
    return Columns(
        first_line=first_line,
        delimiter=delimiter,
        decimal_mark=mark,
        header=header,
        width=width,
        signals={
            column: _signal(headings[column], units[column], values.get(column), "OpenBCI" in "".join(above))
            for column, cells in enumerate(table)
            if column not in times and (column in values or (headings[column] and all(map(tables.is_missing, cells))))
        },
        time=time,
        time_unit=None if time is None else tables.time_heading(units[time] or headings[time])[1],
        time_is_text=time not in values,
        rate=float(stated[1].replace(",", ".")) * (1000 if stated[2] else 1) if stated else None,
    )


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


def _is_numeric(cells: list[str]) -> bool:
    present = [cell for cell in cells if not tables.is_missing(cell)]
    numbers = sum(
        1 for cell in present if tables.NUMBER.fullmatch(cell) or (_is_written_time(cell) and len(cells) == 2)
    )
    return 2 * numbers > len(present)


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
        return sum(1 for cell in cells if tables.NUMBER.fullmatch(cell) or tables.is_missing(cell)) / max(len(cells), 1)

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
    """The rows of channel names and of units, among those above the samples."""
    rows = [cells for cells in above if len(cells) >= width or (width > 2 and len(cells) >= width - 2 > 1)]
    units: list[str] = []
    if rows and 2 * sum(_is_unit(cell.strip("()[]")) for cell in rows[-1]) > len(rows[-1]):
        units = [cell.strip("()[]") for cell in rows.pop()]
    exact = [cells for cells in rows if len(cells) == width]
    header = (exact or rows or [[]])[-1]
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


def _values(cells: list[str], mark: str) -> Floats:
    numbers = (cell for cell in cells if tables.NUMBER.fullmatch(cell))
    return np.array([tables.number(cell, mark) for cell in islice(numbers, _LEAST_ROWS)])


def _is_time(heading: str, values: Floats | None, cells: list[str], column: int) -> bool:
    if values is None:
        return bool(cells) and _is_written_time(cells[0])
    if heading:
        return not re.search(r"\d", heading) and bool(_TIME.fullmatch(tables.time_heading(heading)[0] or "?"))
    steps = np.diff(values)
    steady = len(steps) > 4 and steps.min() > 0 and steps.max() < 2.01 * steps.min()
    return column == 0 and steady and not _counts(values)


def _counts(values: Floats | None) -> bool:
    return values is not None and len(values) > 4 and bool(np.mean(np.diff(values) == 1) > 0.9)


def _signal(heading: str, unit: str, values: Floats | None, openbci: bool) -> Signal:
    label, named_unit = tables.split_unit(heading)
    if not _is_unit(named_unit):
        label, named_unit = heading, ""
    return Signal(
        label, unit or named_unit or ("uV" if openbci and "EXG" in label.upper() else ""), "counter" * _counts(values)
    )
