"""Finding the files that follow each other on the clock."""

import logging
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.errors import InputError
from ictal.io.people import patient_field
from ictal.io.recording import Recording, RecordingFile
from ictal.runs.receipt import RecordingHeader

SEAMLESS_S = 1.0
"""An EDF's clock counts whole seconds, so files that seem this far apart, either way, have no sample between them."""
LONGEST_PAUSE_S = 60.0
"""Some recorders lose seconds in closing one file and opening the next. That becomes a gap."""
LONGEST_OVERLAP_S = 600.0
"""Others begin a file with the end of the one before."""
_DRIFT_S, _DRIFT = 5.0, 1e-4
"""Clocks drift, so a file may seem to outlast the next one's start by these seconds and this share of its length."""
_COMPARED = 64
"""So many samples of a few channels show that two files have the same EEG."""
_MOST_COMPARED_FILES = 4
_HOUR_S = 3600

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Link:
    """One file of a night. It may begin before the last one has ended, with the same samples."""

    file: RecordingFile
    start: float = 0.0
    """Seconds from the night's first sample to this file's."""
    header: RecordingHeader | None = None
    notes: tuple[str, ...] = ()
    """What was assumed in joining it to the file before, or why it was not joined to one."""


def may_be_joined(people: Mapping[RecordingFile, str | None]) -> list[RecordingFile]:
    """The files whose headers are worth reading: those that share their person or folder with another."""
    files = [file for file in people if not file.bonn_set]
    sizes = Counter(_whose(file, people) for file in files)
    return [file for file in files if sizes[_whose(file, people)] > 1]


def nights(
    people: Mapping[RecordingFile, str | None],
    headers: Mapping[RecordingFile, RecordingHeader],
    options: SourceOptions = DEFAULT_OPTIONS,
) -> list[list[Link]]:
    """The files as nights, each where its earliest listed file is.

    A file continues another if it is the same person's, has the same channels, and begins when that one ends. Where
    nothing names the person, the folder stands in, with the patient in an EDF's header. If two files could continue
    one, as from two beds, neither does. Files that overlap are opened with `options`, to compare their samples.
    """
    groups: dict[Hashable, list[_Timed]] = defaultdict(list)
    for file, header in headers.items():
        if started := header.started:
            whose = people[file] or (file.path.parent, patient_field(file).strip())
            timed = _Timed(file, started, _seconds(started), header.duration)
            groups[whose, header.channels, started.tzinfo is None].append(timed)

    following: dict[RecordingFile, _Sequel] = {}
    reasons: dict[RecordingFile, str] = {}
    for group in groups.values():
        matcher = _Matcher(group, options)
        following |= matcher.following
        reasons |= matcher.reasons

    found: dict[RecordingFile, list[Link]] = {}
    for head in people.keys() - {sequel.file for sequel in following.values()}:
        night = [Link(head, 0.0, headers.get(head), (reasons[head],) if head in reasons else ())]
        while (last := night[-1]).file in following:
            file, pause, notes = following[last.file]
            night.append(Link(file, round(last.start + headers[last.file].duration + pause, 6), headers[file], notes))
        found |= dict.fromkeys((link.file for link in night), night)
    return list({id(found[file]): found[file] for file in people}.values())


class _Timed(NamedTuple):
    file: RecordingFile
    started: datetime
    start: float
    duration: float

    @property
    def end(self) -> float:
        return self.start + self.duration

    @property
    def leeway(self) -> float:
        """How long before its end the next file may seem to begin."""
        return max(min(_DRIFT_S + _DRIFT * self.duration, self.duration / 4), SEAMLESS_S)


class _Sequel(NamedTuple):
    file: RecordingFile
    pause: float
    """Seconds without samples before it; below 0, the seconds that it repeats."""
    notes: tuple[str, ...] = ()


class _Matcher:
    """Pairs each of one person's files with the next. Surer evidence goes first, and what it settles stays settled."""

    def __init__(self, files: Sequence[_Timed], options: SourceOptions) -> None:
        self.following: dict[RecordingFile, _Sequel] = {}
        self.reasons: dict[RecordingFile, str] = {}
        """Why a file does not continue one that it comes close to."""
        self._files = sorted(files, key=lambda timed: timed.start)
        self._starts = [timed.start for timed in self._files]
        self._open = lru_cache(maxsize=2)(lambda file: file.open(options))
        self._claimed: set[RecordingFile] = set()
        unsettled = self._files
        for rule in (self._repeating, self._on_time, self._an_hour_off):
            fits = {timed.file: list(rule(timed)) for timed in unsettled}
            claims = Counter(sequel.file for sequels in fits.values() for sequel in sequels)
            only = {file: fit[0] for file, fit in fits.items() if len(fit) == 1 and claims[fit[0].file] == 1}
            steps = self.following | only if rule == self._an_hour_off else {}
            for file, sequels in fits.items():
                if file in only and not _comes_round(file, steps):
                    self.following[file] = only[file]
                    continue
                for sequel in sequels:
                    self.reasons[sequel.file] = (
                        f"it may continue {file.name}, but they are not joined, since the clock allows another order "
                        "too, as with two beds (give --people) or in the hour that the end of summer time repeats"
                    )
            self._claimed.update(claims)
            unsettled = [timed for timed in unsettled if not fits[timed.file]]
        for timed in unsettled:
            for other in self._overlapping(timed):
                self.reasons.setdefault(
                    other.file,
                    f"it begins {timed.end - other.start:.0f} s before {timed.file.name} ends, but is not seen to "
                    "repeat that file's samples, so they are not joined",
                )

    def _repeating(self, timed: _Timed) -> Iterator[_Sequel]:
        others = self._overlapping(timed)
        for other in others if len(others) <= _MOST_COMPARED_FILES else ():
            try:
                shared = _shared_seconds(self._open(timed.file), self._open(other.file), timed.end - other.start)
            except InputError:  # It is reported when its turn comes.
                logger.debug("cannot compare %s with %s", timed.file.name, other.file.name, exc_info=True)
                continue
            if 0 < shared < other.duration:
                note = f"its first {shared:.3g} s repeat the end of {timed.file.name}, and are judged once"
                yield _Sequel(other.file, -shared, (note,))

    def _on_time(self, timed: _Timed) -> Iterator[_Sequel]:
        for other, pause in self._next_from(timed, timed.end):
            note = (
                f"it begins {-pause:.3g} s before {timed.file.name} ends, but is not seen to repeat that file's "
                "samples: taken for a clock's drift"
            )
            if other.start > timed.start:
                yield _Sequel(other.file, pause if pause >= SEAMLESS_S else 0, (note,) * (pause < -SEAMLESS_S))

    def _an_hour_off(self, timed: _Timed) -> Iterator[_Sequel]:
        """A clock with no zone, as an EDF's is, leaps when summer time begins or ends."""
        for shift, way in () if timed.started.tzinfo else ((_HOUR_S, "forward"), (-_HOUR_S, "back")):
            for other, pause in self._next_from(timed, timed.end + shift):
                if _reads_so_in_some_zone(timed.started, other.started, shift):
                    note = (
                        f"the clock is taken to have gone {way} an hour since {timed.file.name} began, for summer time"
                    )
                    yield _Sequel(other.file, pause if pause >= SEAMLESS_S else 0, (note,))

    def _overlapping(self, timed: _Timed) -> list[_Timed]:
        others = self._beginning(timed.end - LONGEST_OVERLAP_S, timed.end - SEAMLESS_S)
        return [other for other in others if other.start > timed.start and other.end > timed.end]

    def _next_from(self, timed: _Timed, end: float) -> list[tuple[_Timed, float]]:
        """The files that could be the next, if the clock read `end` when this one ended; each with its pause."""
        others = self._beginning(end - timed.leeway, end + LONGEST_PAUSE_S)
        others = [other for other in others if other is not timed]
        # Of short files, the one after the next begins in time too, but only once the next has ended.
        return [(other, other.start - end) for other in others if other.start < others[0].end - others[0].leeway]

    def _beginning(self, since: float, until: float) -> list[_Timed]:
        files = self._files[bisect_left(self._starts, since) : bisect_right(self._starts, until)]
        return [timed for timed in files if timed.file not in self._claimed]


def _comes_round(file: RecordingFile, following: Mapping[RecordingFile, _Sequel]) -> bool:
    """In the hour that the clock has twice, each of two files may seem to continue the other."""
    reached = file
    while reached in following:
        if (reached := following[reached].file) == file:
            return True
    return False


def _shared_seconds(earlier: Recording, later: Recording, about: float) -> float:
    """How much of one's end the other begins with, within a second of what their clocks say. 0 if nothing."""
    rate, rows = earlier.layout.sampling_rate, (earlier.layout.rows("eeg") or earlier.layout.rows("ecg"))[:8]
    since, length = earlier.duration - about, _COMPARED / rate
    tail = earlier.read(since - SEAMLESS_S, since + SEAMLESS_S + length)
    ends, openings = (np.nan_to_num(np.diff(chunk.samples[rows])) for chunk in (tail, later.read(0, length)))
    if not openings.any() or ends.shape[1] < openings.shape[1]:
        return 0.0
    misfits = np.zeros(ends.shape[1] - openings.shape[1] + 1)
    for end, opening in zip(ends, openings, strict=True):
        misfits += np.square(sliding_window_view(end, len(opening)) - opening).sum(axis=1)
    # Each file may have rounded the samples in its own way. Hum fits as well at every cycle, and shows nothing.
    best, *others = np.argsort(misfits)[:2]
    fits = misfits[best] < min([0.1 * np.square(openings).sum(), *misfits[others] / 4])
    return float(earlier.duration - tail.start - best / rate) if fits else 0.0


@lru_cache(4096)  # Anonymised files all begin alike, so each pair of them asks the same.
def _reads_so_in_some_zone(first: datetime, second: datetime, shift: float) -> bool:
    """Whether the clocks of some country were moved by `shift` seconds between these two readings."""
    passed = second - first - timedelta(seconds=shift)
    for zone in _zones():
        for fold in (0, 1):
            moment = first.replace(tzinfo=zone, fold=fold).astimezone(UTC)
            if [at.astimezone(zone).replace(tzinfo=None) for at in (moment, moment + passed)] == [first, second]:
                return True
    return False


@cache
def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in available_timezones()]


def _whose(file: RecordingFile, people: Mapping[RecordingFile, str | None]) -> Hashable:
    return people[file] or file.path.parent


def _seconds(moment: datetime) -> float:
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(2000, 1, 1, tzinfo=UTC)).total_seconds()
