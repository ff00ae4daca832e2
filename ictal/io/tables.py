"""Lines, cells and numbers of text tables, as spreadsheets and people save them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import IO, TextIO

import dateutil.parser

from ictal.errors import InputError

DELIMITERS = ("\t", ";", "|", ",", " ")
"""In order of preference. A space stands for any run of white space."""

_GROUPERS = "' ’\u00a0\u202f"
NUMBER = re.compile(
    rf"[-+−]?(\d+([.,]\d*)?|[.,]\d+|\d{{1,3}}([.,{_GROUPERS[0] + _GROUPERS[2:]}]\d{{3}})+([.,]\d*)?)([eE][-+]?\d+)?"
)
TIME = re.compile(
    r"(?i)(?=.*[-./:])(\d{1,4}([-./])(\d\d?|[a-z]{3})\2\d{1,4}|\d\d? [a-z]{3,9} \d{4}|[a-z]{3,9} \d\d?, \d{4})?"
    r"([ T_]*\d+:\d\d(:\d\d)?([.,:]\d+)? ?([ap]m)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)?)?"
)
"""A date, a time of day, or both."""
_MISSING = {"", "-", "na", "n/a", "nan", "-nan", "null", "none", "inf", "-inf"}
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")
_MAY_BE_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_UNIT = re.compile(r"(.*?)(?:\s*[(\[]\s*([^()\[\]]*?)\s*[)\]]|[ _/]+(?:in[ _])?([^ _/]+))", re.DOTALL)
_SECONDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "μs", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "mins", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hours"], 3600.0),
}


@contextmanager
def as_text(stream: IO[bytes]) -> Iterator[TextIO]:
    with io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace") as text:
        yield text


def read_text(stream: IO[bytes], limit: int = -1) -> str:
    """Up to `limit` characters of a stream, which is then closed."""
    with as_text(stream) as text:
        content = text.read(limit)
    require_text(content)
    return content


@dataclass(frozen=True)
class Cells:
    rows: dict[int, list[str]]
    """By the number of the line on which each ends, from 1. Blank rows are left out, and titles are not."""
    delimiter: str

    @property
    def decimal_mark(self) -> str:
        return decimal_mark((cell for cells in self.rows.values() for cell in cells), self.delimiter)


def read_cells(text: str) -> Cells:
    """The cells of a table that fits in memory."""
    lines = text.splitlines(keepends=True)
    delimiter = delimiter_of(lines[-200:])
    if delimiter == " ":
        lines = [line.strip().replace("\t", " ") + "\n" for line in lines]
    return Cells({number: cells for number, cells in split_all(lines, delimiter) if cells}, delimiter)


def delimiter_of(lines: Iterable[str]) -> str:
    """The one that gives most lines one number of cells, and most cells a value. `csv.Sniffer` trips on titles."""
    content = [line for line in lines if line.strip() and not is_comment(line)]

    def merit(delimiter: str) -> float:
        widths = Counter(line.count(delimiter) if delimiter != " " else len(line.split()) - 1 for line in content)
        cells = [(cell, line) for line in content for cell in split(line, delimiter) if cell]
        words = [(cell, line) for cell, line in cells if not _is_value(cell)]
        # Spaces also cut names such as "Patient 1". Their pieces then stand beside the table's real delimiter.
        cut = sum("\t" in line or bool(re.search("[,;|]", word)) for word, line in words) * (delimiter == " ")
        values = max(len(cells) - len(words) - cut, 0)
        usual = max((count for width, count in widths.items() if width), default=0)
        # Any line of words has spaces, and quoted or sparse rows differ in width, so evenness counts for less.
        evenness = (usual + len(content) - widths[0]) * (0.6 if delimiter == " " else 1)
        return evenness * (0.1 + values / max(len(cells), 1))

    return best if merit(best := max(DELIMITERS, key=merit)) else ";"


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or TIME.fullmatch(cell)) or is_missing(cell)


def require_text(text: str) -> None:
    if "\0" in text:
        raise InputError("it is not UTF-8 text; save it as CSV UTF-8")


def is_comment(line: str) -> bool:
    text = line.lstrip('" \t')
    return text.startswith(("%", "#")) and not _SPREADSHEET_ERROR.match(text)


def split(line: str, delimiter: str) -> list[str]:
    """The cells of a line, without quotes, padding, or empty cells at the end."""
    if '"' in line:
        return _trimmed(next(csv.reader([line.strip("\n")], delimiter=delimiter, skipinitialspace=True)))
    return _trimmed(line.split(delimiter.strip(" ") or None))


def split_all(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """As `split`, for cells that may hold line breaks. Each row comes with the count of lines up to its end."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        yield from ((reader.line_num, _trimmed(cells)) for cells in reader)
    except csv.Error as error:
        raise InputError(f"its quotes do not pair up ({error}); save it again from a spreadsheet") from error


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    cells = [cell[1:-1] if cell[:1] == "'" == cell[1:][-1:] else cell for cell in cells]  # as PhysioNet's rdsamp quotes
    while cells and not cells[-1]:
        cells.pop()
    return cells


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """Whether these cells of one table write a half as 0.5 or as 0,5."""
    doubtful = None
    for cell in cells:
        if not (marks := re.findall(r"[.,]", cell)) or not NUMBER.fullmatch(cell):
            continue
        if _MAY_BE_GROUPED.fullmatch(cell):
            doubtful = cell if "," in cell else doubtful
        elif marks.count(marks[-1]) == 1:
            return str(marks[-1])
        else:
            return "." if marks[-1] == "," else ","
    if doubtful and delimiter != ";":  # Spreadsheets turn to semicolons where the comma is the decimal mark.
        either = f"{doubtful.replace(',', '.')} or {doubtful.replace(',', '')}"
        raise InputError(f"{doubtful!r} may mean {either}; save it with decimal points and no thousands separators")
    return "," if doubtful else "."


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or bool(_SPREADSHEET_ERROR.fullmatch(cell))


def number(cell: str, mark: str) -> float:
    """The value of a cell, NaN where it says that there is none. Raises ValueError for anything else."""
    if is_missing(cell):
        return math.nan
    grouper = "," if mark == "." else "."
    plain = re.sub(rf"(?<=\d)[{grouper}{_GROUPERS}](?=\d{{3}}(?!\d))", "", cell).replace("−", "-")
    if not NUMBER.fullmatch(plain):
        raise ValueError(cell)
    return float(plain.replace(mark, "."))


class TimeParser:
    """Turns a column of written times into seconds, in order. dateutil reads each new minute, and we the seconds.

    Where 02/03/2026 may be in February or in March, both readings are followed until the dates rule one out.
    """

    _SECONDS = re.compile(r"(.*?\d:\d\d):(\d\d(?:[.,:]\d+)?)(.*)|(\d+):(\d\d(?:[.,]\d+)?)()")
    _UNDATED = datetime(1900, 1, 1)

    def __init__(self) -> None:
        self._minute, self._elapsed, self._first_second = "", 0.0, 0.0
        self._readings: list[tuple[bool, datetime, datetime]] = []
        """Whether the day comes first, and so read, the first minute and the latest."""

    def seconds(self, cell: str) -> float:
        """Since the minute of the first cell. Raises ValueError for what is no time."""
        minute, second = cell, 0.0
        if match := self._SECONDS.fullmatch(cell):
            minute = match[1] + match[3] if match[1] else match[4]
            second = float((match[2] or match[5]).replace(",", ".").replace(":", "."))
        if minute != self._minute:
            self._first_second = self._first_second if self._minute else second
            self._advance(minute)
        return self._elapsed + second

    def started(self, notes: list[str]) -> datetime | None:
        """The first time, if it came with a date that is beyond doubt."""
        firsts = sorted({first for _, first, _ in self._readings if first.year != self._UNDATED.year})
        if len(firsts) > 1:
            notes.append("its date fits with the day first or the month first, so times count from its start only")
        return firsts[0] + timedelta(seconds=self._first_second) if len(firsts) == 1 else None

    def _advance(self, minute: str) -> None:
        steps = []
        readings: Sequence[tuple[bool, datetime | None, datetime | None]] = self._readings
        for day_first, first, latest in readings or [(True, None, None), (False, None, None)]:
            with suppress(ValueError, OverflowError, TypeError):
                moment = self._moment(minute, day_first)
                steps.append(((moment - (latest or moment)).total_seconds(), day_first, first or moment, moment))
        if not steps:
            raise ValueError(minute)
        step = min((step for step, *_ in steps), key=abs)
        self._readings = [(day_first, first, moment) for seconds, day_first, first, moment in steps if seconds == step]
        if self._readings[0][2].year == self._UNDATED.year:  # A time of day wraps at midnight, and m:ss at the hour.
            period = 3600 if minute.isdigit() else 86400
            step += period * round(-step / period) if -period <= step < 0 else 0
        self._minute, self._elapsed = minute, self._elapsed + step

    def _moment(self, minute: str, day_first: bool) -> datetime:
        if elapsed := re.fullmatch(r"(?:(\d+):)?(\d+)", minute):
            return self._UNDATED + timedelta(hours=int(elapsed[1] or 0), minutes=int(elapsed[2]))
        if not TIME.fullmatch(minute):
            raise ValueError(minute)
        # The year first is always followed by the month, and with dots the day always comes first.
        day_first = not re.match(r"\d{4}", minute) and (day_first or bool(re.match(r"\d+\.\d+\.", minute)))
        moment: datetime = dateutil.parser.parse(minute.replace("_", " "), default=self._UNDATED, dayfirst=day_first)
        return moment


def split_unit(heading: str) -> tuple[str, str]:
    """What may be a name and its unit, in headings such as "Fp1 (uV)", "onset_ms" and "time in s"."""
    match = _UNIT.fullmatch(heading.replace("（", "(").replace("）", ")"))
    return (match[1], match[2] or match[3] or "") if match else (heading, "")


def time_heading(heading: str) -> tuple[str, float | None]:
    """A heading as bare lower-case letters, and the seconds in the unit of time that it names, if any."""
    name, unit = split_unit(heading)
    seconds = _SECONDS.get(unit.casefold()) or _SECONDS.get(heading.casefold())
    bracketed = heading.endswith((")", "]"))
    return re.sub(r"[^a-z]", "", (name if seconds or bracketed else heading).lower()), seconds
