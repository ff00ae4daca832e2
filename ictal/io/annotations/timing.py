"""From times as a table writes them to seconds into the recording. Where two readings fit, neither is taken."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from dateutil.parser import parse

from ictal.errors import InputError
from ictal.io import tables
from ictal.spans import Span
from ictal.times import local

SLACK_S = 1.0
"""Marks are rounded, so they may miss each other or the recording's end by this much."""
DAY_S = 86400
_LEAST_MILLISECONDS = 1000  # No seizure is shorter than a second.
_LONGEST_LIKELY_S = 5000
_PLACEHOLDER_YEAR = 1985  # EDF's date for a recording whose own is withheld
_CLOCK = re.compile(
    r"(?P<date>.{6,30}?[ T_]+)??"
    r"(?P<first>\d+)(?:(?P<dot>\.)|:)(?P<second>[0-5]?\d)(?(dot)(?=\.[0-5]\d))(?:(?(dot)\.|:)(?P<third>[0-5]\d))?"
    r"(?P<fraction>[.,]\d+)?\s*(?:(?P<half>[ap])\.?m\.?)?(?P<zone>Z|[-+]\d\d:?\d\d)?",
    re.IGNORECASE,
)
"""A time with colons or, in three parts, with dots; perhaps with a date, am or pm, and a zone."""

Basis = Literal["elapsed", "time of day"]


@dataclass(frozen=True)
class Timebase:
    """What a recording knows of its own time."""

    length: float
    sampling_rate: float
    started: datetime | None = None

    @property
    def start_of_day_s(self) -> float | None:
        """Seconds from midnight to the first sample."""
        if self.started is None:
            return None
        moment = local(self.started)
        return moment.hour * 3600 + moment.minute * 60 + moment.second + moment.microsecond / 1e6


@dataclass(frozen=True)
class ClockTime:
    """A time with colons, in each way that it can be read."""

    text: str
    elapsed: float | None
    of_day: float | None
    dates: tuple[datetime, ...] = ()
    """With a date: the moments that it may be, the day before the month and after it."""


Time = float | ClockTime


def on_date(time: Time, date: str, after: Time = math.nan) -> Time:
    """A time of day with the date of another cell. An end that is earlier than its onset, `after`, is past midnight."""
    if not isinstance(time, ClockTime) or time.of_day is None or time.dates:
        return time
    past_midnight = isinstance(after, ClockTime) and time.of_day < (after.of_day or 0)
    return replace(time, dates=_dates(date, "", time.of_day + DAY_S * past_midnight))


def clock_time(cell: str, basis: Basis | None = None) -> ClockTime | None:
    """Read h:mm:ss, m:ss or h:mm, perhaps with a date or with am or pm. `basis` is what its heading says that it is."""
    if not (match := _CLOCK.fullmatch(cell)):
        return None
    first, second, third, half = match.group("first", "second", "third", "half")
    fraction = float((match["fraction"] or "0").replace(",", "."))
    hour = int(first) % 12 + 12 * (half.lower() == "p") if half else int(first)
    as_hours = hour * 3600 + int(second) * 60 + int(third or 0) + fraction
    if match["date"]:
        dates = _dates(match["date"].rstrip(" T_,"), match["zone"] or "", as_hours)
        # MNE writes the seconds from the start as a moment of 1 January 1970, where a recording has no date.
        if dates and dates[0].year == 1970:
            return ClockTime(cell, (dates[0].replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds(), None)
        return ClockTime(cell, None, as_hours, dates) if dates else None
    if half or basis == "time of day":
        return ClockTime(cell, None, as_hours)
    elapsed = as_hours if third else int(first) * 60 + int(second) + fraction
    may_be_of_day = basis is None and hour < 24 and (third or not match["fraction"])
    return ClockTime(cell, elapsed, as_hours if may_be_of_day else None)


def _dates(date: str, zone: str, seconds: float) -> tuple[datetime, ...]:
    """The moment with the day first and with the month first; none if this is no date."""
    orders = [False] if re.match(r"\d{4}", date) else [True, False]
    with suppress(ValueError, OverflowError):
        if tables.TIME.fullmatch(f"{date} 00:00"):
            return tuple(parse(f"{date} 00:00{zone.upper()}", dayfirst=day) + timedelta(0, seconds) for day in orders)
    return ()


Reading = Callable[[ClockTime], float]


def choose_reading(times: Sequence[tuple[ClockTime, bool]], base: Timebase) -> tuple[Reading, bool]:
    """The one reading that puts these times inside the recording, and whether it takes them for times of day.

    Each time comes with whether it is an onset. An end may lie past the recording's.
    """
    readings = _readings(base)
    fitting: dict[tuple[float, ...], str] = {}
    for name, reading in readings.items():
        seconds = [reading(time) for time, _ in times]
        onsets = [value for value, (_, is_onset) in zip(seconds, times, strict=True) if is_onset]
        if not any(map(math.isnan, seconds)) and all(-SLACK_S <= onset < base.length for onset in onsets):
            fitting.setdefault(tuple(round(value) for value in seconds), name)
    if len(fitting) > 1:
        (one, as_one), (other, as_other), *_ = fitting.items()
        index = next(index for index in range(len(times)) if one[index] != other[index])
        remedy = (
            "add (elapsed) or (time of day) to its headings"
            if as_one == "elapsed time"
            else "write each time with its date, as 2026-03-02 23:59:30"
        )
        raise InputError(
            f"{times[index][0].text} is {one[index]} s into the recording as {as_one}, and {other[index]} s as "
            f"{as_other}; {remedy}, or give seconds"
        )
    if not fitting:
        began = f", which began at {local(base.started):%Y-%m-%d %H:%M:%S}" if base.started else ", which has no clock"
        raise InputError(
            f"the seizure at {times[0][0].text}, or a later one, lies outside the recording{began} and lasts "
            f"{base.length:g} s; give times in seconds from its start"
        )
    (name,) = fitting.values()
    return readings[name], name != "elapsed time"


def _readings(base: Timebase) -> dict[str, Reading]:
    readings: dict[str, Reading] = {"elapsed time": lambda time: math.nan if time.elapsed is None else time.elapsed}
    started, start = base.started, base.start_of_day_s
    if started is None or start is None:
        return readings

    def of_day(*, latest: bool) -> Reading:
        def read(time: ClockTime) -> float:
            if time.of_day is None or (time.dates and started.year > _PLACEHOLDER_YEAR):
                return math.nan
            first = (time.of_day - start + SLACK_S) % DAY_S - SLACK_S
            return first + DAY_S * latest * max(math.ceil((base.length - first) / DAY_S) - 1, 0)

        return read

    def by_date(which: int) -> Reading:
        def read(time: ClockTime) -> float:
            if not time.dates:
                return math.nan
            moment = time.dates[which]
            if moment.tzinfo and started.tzinfo:
                return (moment - started).total_seconds()
            return (moment.replace(tzinfo=None) - local(started).replace(tzinfo=None)).total_seconds()

        return read

    readings |= {"a time of day": of_day(latest=False), "that time on a later day": of_day(latest=True)}
    return readings | {"day, then month": by_date(0), "month, then day": by_date(-1)}


def in_seconds(spans: list[Span], base: Timebase, *, by_duration: bool) -> tuple[list[Span], str | None]:
    """Spans whose unit is not stated, in seconds, and a note where the recording shows that they are in another."""
    lengths = [end - onset for onset, end in spans]
    if not spans or (min(lengths) < _LEAST_MILLISECONDS and max(lengths) < max(base.length, _LEAST_MILLISECONDS)):
        return spans, None

    def fit(candidate: list[Span]) -> bool:
        return all(end <= base.length + SLACK_S for _, end in candidate)

    remedy = "add (s), (ms) or (samples) to the headings of a table of its annotations"
    if fit(spans):
        if max(lengths) >= _LONGEST_LIKELY_S:
            raise InputError(f"a seizure of {max(lengths):g} may be in seconds or milliseconds; {remedy}")
        return spans, None
    readings = {}
    if by_duration:
        readings["seconds with durations in milliseconds"] = [(a, a + (b - a) / 1000) for a, b in spans]
    # An onset within the first second, as it would then be, is far less likely than the reading above.
    if not by_duration or not all(0 < onset < min(_LEAST_MILLISECONDS, base.length) for onset, _ in spans):
        for name, per_second in (("milliseconds", 1000), ("samples", base.sampling_rate)):
            readings[name] = [(onset / per_second, end / per_second) for onset, end in spans]
    fitting: dict[tuple[Span, ...], str] = {}
    for name, candidate in readings.items():
        if fit(candidate):
            fitting.setdefault(tuple(candidate), name)
    if len(fitting) > 1:
        raise InputError(f"its times fit the recording both as {' and as '.join(fitting.values())}; {remedy}")
    for candidate_spans, name in fitting.items():
        return list(candidate_spans), f"its times can only be {name}, and are read so"
    return spans, None
