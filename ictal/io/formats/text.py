"""Samples as text: CSV and its kin, Bonn files, and what headsets' programs save. pandas parses the rows."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ictal.channels.options import SourceOptions
from ictal.channels.roles import role_of
from ictal.errors import InputError
from ictal.io import tables
from ictal.io.contents import Contents, Segment, Signal, check_limits
from ictal.io.formats import headsets
from ictal.io.formats.bonn import is_bonn
from ictal.io.formats.columns import LAYOUT_REMEDY, Columns, find_columns, first_lines
from ictal.io.formats.spool import Spool, SpooledColumn
from ictal.io.formats.stamps import Column, measure_rate, nominal_rate, place, refine, repeats
from ictal.io.recording import RecordingFile
from ictal.signals import BONN_RATE_HZ, BONN_WINDOW, MAX_CHANNELS, Floats

_BATCH_CHARACTERS = 1 << 20
_LEAST_DROPOUT = 8
"""So many empty rows together are missing samples, as pandas and spreadsheets write them. Fewer are only spacing."""
_TIME_UNITS = {86400.0: "days", 1.0: "seconds", 1e-3: "milliseconds", 1e-6: "microseconds", 1e-9: "nanoseconds"}


def read(file: RecordingFile, options: SourceOptions) -> Contents:
    check_limits(spooled_bytes=file.size())
    # Bonn files come by the hundred, and as published they need neither a closer look nor pandas.
    if file.bonn_set and re.fullmatch(
        rb"(?:-?+\d{1,5}+\r?+\n){%d}+" % BONN_WINDOW, content := file.head(8 * BONN_WINDOW + 1)
    ):
        return _bonn(np.fromstring(content, int, sep=" ")[None].astype(float))
    lines = first_lines(file)
    if headsets.is_sd_card(lines):
        return _sd_card(file, options)
    columns = find_columns(lines, options)
    if not columns.signals:
        raise InputError("it holds times but no samples; give one channel to a column")
    notes, clock = [*columns.notes], tables.TimeParser()
    spool, times = Spool(len(columns.signals)), SpooledColumn()
    for batch in _with_dropouts(_batches(file, columns, clock, notes), notes):
        spool.append(batch[:, : len(columns.signals)])
        times.append(batch[:, len(columns.signals) :].ravel())
    if len(columns.signals) > max(spool.length, 64):
        raise InputError(f"it has {columns.width} columns and only {spool.length} rows; {LAYOUT_REMEDY}")

    if twice := list(repeats(times, spool.read)):
        spool, times = spool.without(twice, Spool(len(columns.signals))), times.without(twice, SpooledColumn())
        count = sum(stop - first for first, stop in twice)
        notes.append(f"{count} rows repeat the ones before them, times and all, and are left out")
    rate, started = options.rate or columns.rate, None
    segments: Sequence[Segment] = [Segment(0.0, 0, spool.length)]
    if is_bonn(file.plain_name.name, columns.width, spool.length, rate):
        return _bonn(spool.read(0, spool.length))
    if columns.time is not None and spool.length:
        stamps, rate = _timed(times, columns, rate, notes)
        rate, segments = place(stamps, rate, notes, declared=rate == columns.rate)
        in_days = times[:1][0] < stamps[:1][0] / 1e4  # A spreadsheet counts those from 1900, and in local time.
        started = clock.started(notes) if columns.time_is_text else None if in_days else _unix_time(stamps[:1][0])
    if rate is None and file.bonn_set and columns.width == 1:
        raise InputError(f"it has {spool.length} samples and a Bonn file has {BONN_WINDOW}; correct it, or give --rate")
    if rate is None:
        hint = ", or name a Bonn file as it was published" if (columns.width, spool.length) == (1, BONN_WINDOW) else ""
        raise InputError(f"it has no column of times and states no sampling rate; give one with --rate{hint}")
    return Contents(
        signals=list(columns.signals.values()),
        frame_rate=rate,
        segments=segments,
        read=spool.read,
        started=started,
        notes=notes,
    )


def _bonn(samples: Floats) -> Contents:
    return Contents(
        signals=[Signal("EEG", "uV", "eeg")],
        frame_rate=BONN_RATE_HZ,
        segments=[Segment(0.0, 0, samples.shape[1])],
        read=lambda first, stop: samples[:, first:stop],
        bonn=True,
        settled=bool(np.all(samples == np.rint(samples))),  # Any other Bonn file was rescaled.
    )


def _sd_card(file: RecordingFile, options: SourceOptions) -> Contents:
    with tables.as_text(file.open_bytes()) as text:
        rows = headsets.sd_card_rows(iter(lambda: text.readline(1024), ""))
        spool = Spool(channels := len(first := next(rows)))
        spool.append([first])
        while batch := list(islice(rows, 4096)):
            spool.append(batch)
    rate = options.rate or headsets.CYTON_RATE_HZ
    return Contents(
        signals=[Signal(f"EXG Channel {number}", "uV", "eeg") for number in range(channels)],
        frame_rate=rate,
        segments=[Segment(0.0, 0, spool.length)],
        read=spool.read,
        notes=[f"taken for a Cyton's SD card, at {rate:g} Hz and a gain of 24; --rate and --unit override these"],
    )


def _with_dropouts(batches: Iterator[tuple[Floats, NDArray[np.bool_]]], notes: list[str]) -> Iterator[Floats]:
    """The rows that are not empty, and NaN for each long run of empty ones between them."""
    held = 0  # empty rows since the last one that was not
    spacing = 0
    for values, is_empty in batches:
        filled = np.flatnonzero(~is_empty)
        runs = np.diff(filled, prepend=-1 - held) - 1
        held = len(values) - 1 - filled[-1] if len(filled) else held + len(values)
        spacing += int(runs[runs < _LEAST_DROPOUT].sum())
        runs[runs < _LEAST_DROPOUT] = 0
        rows = np.full((len(filled) + runs.sum(), values.shape[1]), np.nan)
        rows[np.cumsum(runs + 1) - 1] = values[filled]
        yield rows
    if spacing >= _LEAST_DROPOUT:
        notes.append(
            f"{spacing} scattered empty rows are taken for spacing; if they are lost samples, write nan in them"
        )


def _batches(
    file: RecordingFile, columns: Columns, clock: tables.TimeParser, notes: list[str]
) -> Iterator[tuple[Floats, NDArray[np.bool_]]]:
    """The table, some rows at a time: the signals' columns, then that of times; and which rows have only empty cells.

    Where there are times, they show what is missing, so such rows are left out here.
    """
    wanted = [*columns.signals, *([] if columns.time is None else [columns.time])]
    with tables.as_text(file.open_bytes()) as text:
        done = sum(1 for _ in islice(text, columns.first_line))
        while batch := text.read(_BATCH_CHARACTERS) + text.readline(_BATCH_CHARACTERS):
            lines = batch.removesuffix("\n").rstrip("\0\x1a").split("\n")
            if not batch.endswith("\n") and 0 < len(tables.split(lines[-1], columns.delimiter)) <= max(wanted):
                notes.append("the last line is truncated, and is left out")
                lines.pop()
            values, written, is_odd = _parse(lines, columns, wanted)
            kept, is_empty = np.ones(len(lines), bool), np.zeros(len(lines), bool)
            for row in np.flatnonzero(is_odd).tolist():
                kept[row] = bool(cells := _cells(lines[row], done + row + 1, columns))
                if cells:
                    values[row] = [_number(cells, column, done + row + 1, columns) for column in wanted]
                    written[row] = cells[wanted[-1]]
                elif columns.time is None and not tables.split(lines[row], columns.delimiter):
                    is_empty[row] = columns.width == 1 or columns.delimiter in lines[row]
            if columns.time_is_text:
                values[kept, -1] = [_time(written[row], done + row + 1, clock) for row in np.flatnonzero(kept).tolist()]
            values[np.isinf(values)] = np.nan
            yield values[kept | is_empty], is_empty[kept | is_empty]
            done += len(lines)


def _parse(lines: list[str], columns: Columns, wanted: list[int]) -> tuple[Floats, list[str], NDArray[np.bool_]]:
    """The lines' numbers, their written times, and which lines are not plain numbers, and so need a closer look."""
    import pandas as pd

    spaced = columns.delimiter == " "
    widest = max((len(line.split()) if spaced else line.count(columns.delimiter) + 1 for line in lines), default=0)
    values, written = np.full((len(lines), len(wanted)), np.nan), [""] * len(lines)
    try:
        table = pd.read_csv(
            io.StringIO("".join(["0\n", "\n".join(lines), "\n"])),  # A first row with a cell, whatever follows.
            sep=r"\s+" if spaced else columns.delimiter,
            names=range(max(min(widest, 2 * MAX_CHANNELS), columns.width)),
            decimal=columns.decimal_mark if columns.decimal_mark != columns.delimiter else "\0",
            dtype={wanted[-1]: str} if columns.time_is_text else None,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )[1:]
    except pd.errors.ParserError:
        table = pd.DataFrame()
    if len(table) != len(lines):  # A stray quote has joined some.
        return values, written, np.ones(len(lines), bool)
    is_odd = table.iloc[:, columns.width :].notna().to_numpy(bool).any(axis=1)
    if columns.time_is_text:
        written = table[wanted[-1]].fillna("").tolist()
    for index, column in enumerate(wanted[: len(wanted) - columns.time_is_text]):
        cells = table[column]
        if cells.dtype.kind not in "iuf":  # Some cell is not a number, so pandas has left them all as text.
            marks = str.maketrans(",.", ".?") if columns.decimal_mark == "," else {}
            cells = pd.to_numeric(cells.astype(str).str.translate(marks), errors="coerce")
            is_odd |= (cells.isna() & table[column].notna()).to_numpy()
        values[:, index] = cells.to_numpy(float)
    if columns.signals.keys() != set(range(columns.width)):  # A comment's sign may be in a column that is not read.
        is_odd |= [line[:1] in "#%" for line in lines]
    return values, written, is_odd | np.isnan(values[:, : len(columns.signals)]).all(axis=1)


def _cells(line: str, line_number: int, columns: Columns) -> list[str]:
    """None at all for a line that holds no sample."""
    cells = [] if tables.is_comment(line) else tables.split(line, columns.delimiter)
    if not cells or cells == columns.header:
        return []
    if len(cells) > columns.width:
        raise InputError(
            f"line {line_number} has {len(cells)} columns where the others have {columns.width}; correct it"
        )
    cells += [""] * (columns.width - len(cells))
    # Some apps log an event as a row with only a time.
    return cells if columns.time is None or any(cells[column] for column in columns.signals) else []


def _number(cells: list[str], column: int, line_number: int, columns: Columns) -> float:
    if column == columns.time and columns.time_is_text:
        return math.nan
    try:
        return tables.number(cells[column], columns.decimal_mark)
    except ValueError:
        if (signal := columns.signals.get(column)) and role_of(signal.label) == "other":  # such as a marker's text
            return math.nan
        raise InputError(f"line {line_number} has {cells[column][:40]!r} where a number belongs; correct it") from None


def _time(cell: str, line_number: int, clock: tables.TimeParser) -> float:
    try:
        return clock.seconds(cell.strip().strip("'")) if cell else math.nan
    except ValueError:
        raise InputError(f"line {line_number} has {cell[:40]!r} where a time belongs; correct it") from None


def _timed(times: SpooledColumn, columns: Columns, stated: float | None, notes: list[str]) -> tuple[Column, float]:
    """The time column in seconds, and the sampling rate."""
    fine = SpooledColumn.of(refine(_bridged(block)) for block in times.blocks())
    per_unit, unit = measure_rate(fine), columns.time_unit
    is_unix = [unit for unit in _TIME_UNITS if unit <= 1 and _unix_time(fine[:1][0] * unit)]
    if per_unit is None or (per_unit == 1 and unit is None and is_unix in ([], [1])):
        if stated is None:
            raise InputError("its column of times does not tell the sampling rate; give one with --rate")
        if per_unit:  # They count samples, or milliseconds at 1 kHz. Either way, a leap is a gap.
            return SpooledColumn.of(block / stated for block in fine.blocks()), stated
        counts = (np.arange(first, min(first + (1 << 17), len(fine))) for first in range(0, len(fine), 1 << 17))
        return SpooledColumn.of(count / stated for count in counts), stated
    if unit is None:
        unit = next(iter(is_unix or [unit for unit in _TIME_UNITS if per_unit / unit >= 20]), 1.0)  # No EEG is slower.
        if unit != 1 and not (stated or is_unix):
            notes.append(f"the times have no unit: assuming {_TIME_UNITS[unit]}, which makes {per_unit / unit:.5g} Hz")
    if columns.time_unit is None and _counts_like_a_clock(times, unit):
        raise InputError(
            "its times leap at each 60, as times of day without separators do; write them as 23:59:55.1, or if they "
            "do count on, put their unit in the heading, as in time (s)"
        )
    stamps = fine if unit == 1 else SpooledColumn.of(block * unit for block in fine.blocks())
    is_right = stated and (stated == columns.rate or math.isclose(stated, per_unit / unit, rel_tol=0.02))
    return stamps, stated if stated and is_right else nominal_rate(per_unit / unit)


def _counts_like_a_clock(times: SpooledColumn, unit: float) -> bool:
    """Such as 235959.9 and then 000000.0. One leap from the first minute to 100 s is taken for a gap."""
    leaps, last = 0, np.empty(0)
    for block in times.blocks():
        seconds = np.r_[last, block[np.isfinite(block)] * unit]
        if np.any((seconds % 100 >= 60) | (seconds % 10_000 >= 6000) | (seconds >= 240_000) | (seconds < 0)):
            return False
        leaps += int(np.sum((seconds[:-1] % 100 >= 59) & (seconds[1:] % 100 < 1)))
        last = seconds[-1:]
    return leaps > int(times[:1][0] * unit < 100)


def _bridged(times: Floats) -> Floats:
    """With each missing time put between its neighbours."""
    known = np.flatnonzero(np.isfinite(times))
    if len(known) == len(times):
        return times
    return np.interp(np.arange(len(times)), known, times[known]) if len(known) else np.zeros(len(times))


def _unix_time(seconds: float) -> datetime | None:
    """The moment, if these can be seconds since 1970: from 2001 to 2096."""
    return datetime.fromtimestamp(seconds, UTC) if 1e9 < seconds < 4e9 else None
