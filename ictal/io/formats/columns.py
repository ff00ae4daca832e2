"""What the first lines of a text file say about its table of samples."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise, repeat

import numpy as np

from ictal.channels.options import SourceOptions
from ictal.channels.sites import electrode
from ictal.errors import InputError
from ictal.io import tables
from ictal.io.annotations.header import find_header
from ictal.io.contents import Signal
from ictal.io.formats import headings, headsets
from ictal.io.stored import StoredFile
from ictal.signals import MAX_CHANNELS, Floats

LAYOUT_REMEDY = "give one sample to a row and one channel to a column"

_NEARLY_A_NUMBER = re.compile(rf"\W?({tables.NUMBER.pattern})\W?[^\W\d]{{0,2}}")
"""Such as (3.5) or 3.5 uV. A column of these is an error, and not a column of text to be left out."""
_GARBLED_NUMBER = re.compile(r"(?i)(?!.*hz)(?=.*\d)([^a-z\s]|[a-z]\.\d)[^\sa-z]*[a-z]?[^\sa-z]*")
"""Such as 1x.5, O.5 or --3: a sample with one slip in it, where C3 and 256Hz are headings."""
_PACKED_DATE = re.compile(r"(19|20)\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d[0-6]\d([.,]\d*|\d{3}|\d{6})?")
"""Such as 20260302235955.1. Read as a number, it would leap by 40 s at each minute."""


@dataclass(frozen=True, kw_only=True)
class Columns:
    first_line: int = 0
    """Where the samples begin, counting from 0."""
    delimiter: str = ";"
    decimal_mark: str = "."
    header: list[str] = field(default_factory=list)
    width: int = 1
    """The most cells that a row may have."""
    signals: dict[int, Signal]
    """By column. Columns of text or of times are no signals."""
    time: int | None = None
    time_unit: float | None = None
    """The seconds in one unit of the time column, where the file says."""
    time_is_text: bool = False
    rate: float | None = None
    """The rate that the lines above the table state."""
    notes: list[str] = field(default_factory=list)


def first_lines(file: StoredFile) -> list[str]:
    """Enough to see a counter of 256 wrap around."""
    with tables.as_text(file.open_bytes()) as text:
        head = text.read(limit := 1 << 19)
    lines = head.split("\n", 600)
    cut = len(lines) > 600 or (len(head) == limit and len(lines) > 1)
    return [line + "\n" for line in (lines[:-1] if cut else lines)]


def holds_samples(file: StoredFile, least_rows: int = 32) -> bool | None:
    """True for a table of samples, False for one of annotations, and None for any other text."""
    lines = [line.replace("\0", "") for line in first_lines(file)]  # So a table in UTF-16 is found, and then refused.
    if headsets.is_sd_card(lines):
        return True
    if find_header(lines[:32]):
        return False
    rows = [row for line in lines[: 200 + least_rows] if _is_numeric(row := re.split(r'[\s;|,"]+', line)[:4096])]
    return len(rows) >= least_rows or any(len(row) > MAX_CHANNELS for row in rows) or None  # or a channel to a row


def find_columns(lines: list[str], options: SourceOptions) -> Columns:
    tables.require_text("".join(lines))
    if find_header(lines[:2]):
        raise InputError("it is a table of annotations; give the recording that they belong to")
    delimiter, first_line, width, body = _find_body(lines)
    preamble, notes = "".join(lines[:first_line]), list[str]()
    above = [tables.split(line.lstrip("#% "), delimiter) for line in lines[:first_line]]
    header, units = headings.names_and_units(above, width, options, notes)
    header = header or headsets.headings_in(preamble, width)
    if not header and _is_short_heading(tables.split(lines[first_line], delimiter), body[1:], width, notes):
        first_line, body = first_line + 1, body[1:]
    mark = tables.decimal_mark(chain.from_iterable(body), delimiter)
    row_names = [row[0] for row in body]
    if len(header) == width - 1 > 0 and row_names == [str(number + 1) for number in range(len(body))]:
        header = ["", *header] if headings.is_site(header[0]) else header  # R numbers its rows, under no heading.

    signals, times, values, unread_times, packed_date = {}, [], [], False, ""
    for column, heading, unit in zip(
        range(max(width, len(header))), chain(header, repeat("")), chain(units, repeat("")), strict=False
    ):
        cells = [row[column] for row in body if column < len(row) and not tables.is_missing(row[column])]
        numbers = [cell for cell in cells[: 64 if column else None] if tables.NUMBER.fullmatch(cell)]
        values.append(np.array([tables.number(cell, mark) for cell in numbers]))
        if cells and ":" in cells[0] and tables.TIME.fullmatch(cells[0]):
            times.append((True, column, 1.0))
        elif cells and all(map(_PACKED_DATE.fullmatch, cells)):
            packed_date = packed_date or cells[0] * (cells[0] != cells[-1] or headings.is_time_heading(heading))
        elif _is_text(cells) and not headings.is_site(heading):
            unread_times |= headings.is_time_heading(heading)
            _require_wide(heading, cells)
        elif _is_time(heading, values[-1], column):
            times += [(False, column, tables.time_heading(unit)[1] or tables.time_heading(heading)[1] or 0.0)]
        elif cells or heading:
            signals[column] = _signal(heading, unit, values[-1])
    time_is_text, time, time_unit = min(times, default=(False, None, None))
    if packed_date and not times:
        raise InputError(f"its times, such as {packed_date!r}, have no separators; write them as 2026-03-02 23:59:55.1")
    if unread_times and not times:
        notes.append("its times are in a form that ictal does not read, so no gap can be seen; write them in seconds")
    signals, spare = headsets.as_their_apps_mean(signals, values, time, preamble, notes)
    for column in [column for column, signal in signals.items() if headings.may_name_a_person(signal.label, options)]:
        signals[column] = replace(signals[column], label=f"Unnamed {column + 1}")  # not a spare input's number
        notes.append(f"the heading of column {column + 1} may name a person, so it goes by number; --eeg can name it")
    return Columns(
        first_line=first_line,
        delimiter=delimiter,
        decimal_mark=mark,
        header=header,
        width=len(values) + spare,
        signals=signals,
        time=time,
        time_unit=time_unit or None,
        time_is_text=time_is_text,
        rate=headings.stated_rate(preamble),
        notes=notes,
    )


def _find_body(lines: list[str]) -> tuple[str, int, int, list[list[str]]]:
    """The delimiter, the line on which the samples begin, their usual count of cells, and their rows."""
    content = {index: line for index, line in enumerate(lines) if line.strip() and not tables.is_comment(line)}
    delimiter = tables.delimiter_of(tail := list(content.values())[-32:])
    may_be_decimals = delimiter == "," and all(tables.NUMBER.fullmatch(line.strip()) for line in tail)
    if may_be_decimals and _is_one_column(list(content.values())):
        delimiter = ";"
    rows = {index: cells for index, line in content.items() if _is_numeric(cells := tables.split(line, delimiter))}
    if not rows:
        raise InputError(f"it holds no rows of numbers; {LAYOUT_REMEDY}")
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    if width > MAX_CHANNELS:
        raise InputError(f"it has {width} columns and the limit is {MAX_CHANNELS} channels; {LAYOUT_REMEDY}")
    full = [index for index, cells in rows.items() if 2 * len(cells) > width]
    # A line such as "Session,2021,3" is a title if the channels' names are still to come, and so is a date alone.
    titles = {
        index for index, after in pairwise(content) if after not in rows and not _is_numeric(rows.get(index, [])[:1])
    }
    titles |= {index for index in full if all(map(tables.TIME.fullmatch, rows[index]))}
    first = next((index for index in full if index not in titles), full[0])
    while width == 1 and first - 1 in content and tables.is_missing(content[first - 1].strip('"- \n') or "?"):
        first -= 1  # Missing values, ahead of the first number. A dash there is a row of units.
    if width > 2 and rows[first][1:] in ([str(n + start) for n in range(width - 1)] for start in (0, 1, 2)):
        first += 1  # Columns that are only numbered, as pandas heads them.
    elif first - 1 in content and _is_garbled(tables.split(content[first - 1], delimiter), width):
        first -= 1  # So that it is refused, like any other line, and does not pass for a title.
    return delimiter, first, width, [cells for index, cells in rows.items() if index >= first]


def _is_short_heading(row: list[str], below: list[list[str]], width: int, notes: list[str]) -> bool:
    """Whether this is how pandas heads one or two unnamed columns. Over whole numbers it may as well be a sample."""
    if len(row) != width or row not in (["0"], ["0", "1"], ["", "0"]) or not below:
        return False
    is_heading = not row[0] or not any(re.fullmatch(r"[-+]?\d+", cells[-1]) for cells in below)
    taken = "column numbers, and not for a sample" if is_heading else "a sample, and not for column numbers"
    notes.append(f"its first row, {','.join(row)!r}, is taken for {taken}; a row of channel names settles it")
    return is_heading


def _is_numeric(row: list[str]) -> bool:
    """Whether a row is mostly numbers and times. Where half of it is, it has to begin with one."""
    cells = [cell for cell in row if cell.lower() == "nan" or not tables.is_missing(cell)]
    numeric = [
        bool(tables.NUMBER.fullmatch(cell) or tables.TIME.fullmatch(cell)) or cell.lower() == "nan" for cell in cells
    ]
    return 2 * sum(numeric) + sum(numeric[:1]) > len(numeric)


def _is_garbled(row: list[str], width: int) -> bool:
    """Whether this is a row of samples but for one cell. Alone on its line, `Version 1.2` is a title."""
    slips = [cell for cell in row if not tables.NUMBER.fullmatch(cell)]
    if len(row) != width or len(slips) != 1 or tables.TIME.fullmatch(slips[0]):
        return False
    return bool(_GARBLED_NUMBER.fullmatch(slips[0]) or (width > 1 and re.search(r"\d[.,]\d", slips[0])))


def _is_text(cells: list[str]) -> bool:
    some = cells[:: len(cells) // 64 + 1]
    return 2 * sum(bool(_NEARLY_A_NUMBER.fullmatch(cell)) for cell in some) < len(some)


def _require_wide(heading: str, cells: list[str]) -> None:
    """In a long table, one column holds the samples of all channels and another says whose each is."""
    says_channel = re.fullmatch(r"(?i)(ch|chan|channel|electrode)[ _]?(name|label)?", heading)
    if len(set(cells)) > 1 and (says_channel or all(map(headings.is_site, set(cells)))):
        raise InputError(f"its rows are of different channels; {LAYOUT_REMEDY}")


def _is_one_column(lines: list[str]) -> bool:
    """Whether lines such as 12,5 are one channel with a decimal comma, not two of whole numbers."""
    rows = [line.strip().split(",") for line in lines]
    body = [cells for cells in rows if _is_numeric(cells)]
    if any(len(cells) > 1 and cells[1].startswith("-") for cells in body):
        return False
    above = (cells for cells in reversed(rows) if not _is_numeric(cells))
    if heading := next(filter(headings.names_channels, above), None):
        return len(heading) == 1
    if any(len(cells) == 1 or cells[0].startswith("-") or re.match(r"0\d", cells[1]) for cells in body):
        return True
    example = ",".join(body[0])
    raise InputError(f"{example!r} may be two channels or one with a decimal comma; add a row of channel names")


def _is_time(heading: str, values: Floats, column: int) -> bool:
    """By its heading, by holding Unix times or, for the first column, by rising in a straight line, gaps aside."""
    if headings.is_time_heading(heading):
        return True
    if len(values) < 6 or electrode(heading):
        return False
    if any(1e9 < values[0] / unit < 4e9 and 0 <= np.ptp(values) / unit < 3600 for unit in (1, 1e3, 1e6, 1e9)):
        return bool(values[-1] >= values[0]) and (not heading or values[-1] > values[0])
    if column or headsets.is_counter(values) or not (steps := np.diff(values)).min() > 0:
        return False
    is_gap = steps > 2.5 * np.median(steps)
    risen = np.r_[0, np.cumsum(steps[~is_gap])]
    line, step = np.linspace(0, risen[-1], len(risen), retstep=True)
    return bool(is_gap.mean() <= 0.1 and np.abs(risen - line).max() < step)


def _signal(heading: str, unit: str, values: Floats) -> Signal:
    label, named_unit = tables.split_unit(heading)
    if not headings.is_unit(named_unit):
        label, named_unit = heading, ""
    unit = (unit or named_unit).replace("\ufffd", "u")  # The µ of a spreadsheet's own code page.
    return Signal(label, unit, "counter" if headsets.is_counter(values) else "")
