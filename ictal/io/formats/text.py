"""Samples as text: Bonn files, CSV and its kin, and what OpenBCI GUI and muse-lsl save."""

import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice

import numpy as np

from ictal.channels.options import SourceOptions
from ictal.errors import InputError
from ictal.io import tables
from ictal.io.contents import Contents, Segment, Signal, check_limits
from ictal.io.formats.bonn import is_bonn
from ictal.io.formats.columns import Columns, find_columns, written_time
from ictal.io.formats.spool import Spool
from ictal.io.formats.stamps import measure_rate, nominal_rate, place, refine
from ictal.io.recording import RecordingFile
from ictal.model.recipe import BONN_RATE_HZ, BONN_WINDOW
from ictal.signals import Floats

_BATCH_CHARACTERS = 1 << 20
_TIME_UNITS = {1.0: "seconds", 1e-3: "milliseconds", 1e-6: "microseconds", 1e-9: "nanoseconds"}
_SLOWEST_HZ = 20
_UNIX_TIMES = (1e9, 4e9)
_RATE_TOLERANCE = 0.02


def read(file: RecordingFile, options: SourceOptions) -> Contents:
    check_limits(spooled_bytes=file.size())
    columns = find_columns(file)
    if not columns.signals:
        raise InputError("it holds times but no samples; give one channel to a column")
    notes: list[str] = []
    spool, times = Spool(len(columns.signals)), []
    for batch in _batches(file, columns, notes):
        spool.append(batch[:, : len(columns.signals)])
        times.append(batch[:, len(columns.signals) :].flatten())

    signals = list(columns.signals.values())
    rate, segments, started = options.rate or columns.rate, [Segment(0.0, 0, spool.length)], None
    bonn = is_bonn(file.plain_name.name, columns.width, spool.length, rate)
    if bonn:
        signals, rate = [Signal("EEG", "uV", "eeg")], BONN_RATE_HZ
    elif columns.time is not None:
        stamps, rate = _timed(np.concatenate(times), columns, rate, notes)
        rate, segments = place(stamps, rate, notes)
        if _UNIX_TIMES[0] < stamps[0] < _UNIX_TIMES[1]:
            started = datetime.fromtimestamp(stamps[0], UTC).replace(tzinfo=None if columns.time_is_text else UTC)
    if rate is None and file.bonn_set and columns.width == 1:
        raise InputError(f"it has {spool.length} samples and a Bonn file has {BONN_WINDOW}; mend it, or give --rate")
    if rate is None:
        raise InputError("it has no column of times and states no sampling rate; give one with --rate")
    if options.rate and not math.isclose(rate, options.rate, rel_tol=1e-3):
        notes.append(f"--rate {options.rate:g} is not used, as this file's rate is known to be {rate:g} Hz")
    return Contents(
        signals=signals,
        frame_rate=rate,
        segments=segments,
        read=spool.read,
        started=started,
        notes=notes,
        bonn=bonn,
        settled=bonn and _is_whole(spool.read(0, spool.length)),  # Any other Bonn file was rescaled.
    )


def _is_whole(samples: Floats) -> bool:
    return bool(np.all(samples == np.rint(samples)))


def _batches(file: RecordingFile, columns: Columns, notes: list[str]) -> Iterator[Floats]:
    """The table, some rows at a time: the signals' columns, then that of times."""
    wanted = [*columns.signals, *([] if columns.time is None else [columns.time])]
    with tables.as_text(file.open_bytes()) as text:
        line_number = sum(1 for _ in islice(text, columns.first_line))
        while batch := text.read(_BATCH_CHARACTERS) + text.readline(_BATCH_CHARACTERS):
            lines = batch.removesuffix("\n").split("\n")
            if not batch.endswith("\n") and 0 < len(tables.split(lines[-1], columns.delimiter)) <= max(wanted):
                notes.append("the last line is truncated, and is left out")
                lines.pop()
            samples = _parse_regular(lines, columns, wanted)
            if samples is None:
                rows = (_parse_line(line, line_number + n + 1, columns, wanted) for n, line in enumerate(lines))
                samples = np.array([row for row in rows if row]).reshape(-1, len(wanted))
            samples[np.isinf(samples)] = np.nan
            yield samples
            line_number += len(lines)


def _parse_regular(lines: list[str], columns: Columns, wanted: list[int]) -> Floats | None:
    """The quick way, for lines that are all alike. None where one of them needs a closer look."""
    delimiter = columns.delimiter.strip(" ") or None
    text = "\n".join(lines)
    if columns.decimal_mark == ",":
        if "." in text or delimiter == ",":
            return None
        lines = text.replace(",", ".").split("\n")
    every = len(wanted) == columns.width  # NumPy checks that the rows are alike only if it reads every column.
    if not text.strip() or not (every or (delimiter and text.count(delimiter) == len(lines) * (columns.width - 1))):
        return None
    kinds = [np.float64] if "." in text or columns.decimal_mark == "," else [np.int64, np.float64]
    for kind in kinds:  # Whole numbers parse five times as fast.
        with suppress(ValueError):
            samples = np.loadtxt(lines, kind, None, delimiter, usecols=None if every else wanted, ndmin=2)
            if samples.shape[1] == len(wanted):
                return (samples[:, wanted] if every else samples).astype(np.float64, copy=False)
    return None


def _parse_line(line: str, line_number: int, columns: Columns, wanted: list[int]) -> list[float] | None:
    cells = [] if tables.is_comment(line) else tables.split(line, columns.delimiter)
    if not cells or cells == columns.header:
        return None
    if len(cells) > columns.width:
        raise InputError(f"line {line_number} has {len(cells)} columns where the others have {columns.width}; mend it")
    cells += [""] * (columns.width - len(cells))
    if not any(cells[column] for column in columns.signals) and columns.time is not None:
        return None  # Some apps log an event as a row with only a time.
    values = []
    for column in wanted:
        try:
            written = column == columns.time and columns.time_is_text
            values.append(
                written_time(cells[column]) if written else tables.number(cells[column], columns.decimal_mark)
            )
        except ValueError:
            raise InputError(f"line {line_number} has {cells[column][:40]!r} where a number belongs; mend it") from None
    return values


def _timed(times: Floats, columns: Columns, stated: float | None, notes: list[str]) -> tuple[Floats, float]:
    """The time column in seconds, and the sampling rate."""
    known = np.flatnonzero(np.isfinite(times))
    if len(known) < len(times):
        times = np.interp(np.arange(len(times)), known, times[known]) if len(known) else np.zeros(len(times))
    if columns.time_is_text:
        times = np.unwrap(times, period=86400) if times[0] < 86400 else times
    times = refine(times)
    per_unit = measure_rate(times)
    unit = columns.time_unit
    if per_unit is None or (per_unit == 1 and unit is None):  # Times that stand still, or that only count samples.
        if stated is None:
            raise InputError("its column of times does not tell the sampling rate; give one with --rate")
        return np.arange(len(times)) / stated, stated
    if unit is None:
        unit = next((u for u in _TIME_UNITS if per_unit / u >= _SLOWEST_HZ), 1.0)
        if unit != 1 and not (stated or _UNIX_TIMES[0] < times[0] * unit < _UNIX_TIMES[1]):
            notes.append(f"the times have no unit: assuming {_TIME_UNITS[unit]}, which makes {per_unit / unit:.5g} Hz")
    measured = per_unit / unit
    if stated and (stated == columns.rate or math.isclose(stated, measured, rel_tol=_RATE_TOLERANCE)):
        return times * unit, stated
    return times * unit, nominal_rate(measured)
