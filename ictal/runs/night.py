"""The runs of consecutive files as one night, on one clock. A run on its own is a night of one part.

Each file has its own folder, with times from its own first sample. An alarm or a mark is kept in the folder of the
file in which it begins, and may reach past that file's end. What two files both hold belongs to the later.
"""

import logging
import math
import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from ictal.coverage import not_monitored
from ictal.events import Event, Summary, is_too_short
from ictal.runs.alarms import Alarms
from ictal.runs.findings import Finding, findings
from ictal.runs.folder import About, RunFolder
from ictal.runs.marks import ROUNDING_S, Mark, change_marks, read_marks
from ictal.runs.receipt import Receipt, read_receipt
from ictal.signals import Floats
from ictal.spans import Span, clipped, overlap, total

AnyEvent = TypeVar("AnyEvent", bound=Event)

_AFTER_END_S, _BRIEF_GAP_S = 15.0, 2.0
"""An estimated end counts as seen if the first of these times after it was monitored, but for the second."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class NightPart:
    """One file of a night. What it reads of its folder is kept, so make a new one to see later changes."""

    folder: RunFolder
    start: float = 0.0
    """Seconds from the night's first sample to this file's."""

    @cached_property
    def receipt(self) -> Receipt | None:
        return read_receipt(self.folder)

    @cached_property
    def about(self) -> About:
        return self.folder.about()

    @cached_property
    def events(self) -> list[Event]:
        """In the file's own time."""
        return self.folder.events()

    @cached_property
    def summary(self) -> Summary | None:
        return next((event for event in reversed(self.events) if isinstance(event, Summary)), None)

    @cached_property
    def duration(self) -> float:
        return self.summary.duration if self.summary else self.folder.duration()

    @cached_property
    def not_monitored(self) -> list[Span]:
        """In the file's own time."""
        summary = self.summary
        if summary and (summary.not_monitored or summary.monitored >= summary.duration):
            return list(summary.not_monitored)
        return not_monitored(self.events, self.folder.scores()[:, 0], self.duration)

    @property
    def monitored(self) -> float:
        return round(self.duration - total(self.not_monitored), 3)

    @property
    def unjudged(self) -> bool:
        """Whether none of its EEG was judged, though it was long enough."""
        return self.monitored <= 0 and not is_too_short(self.events)

    @property
    def span(self) -> Span:
        return self.start, self.start + self.duration

    @property
    def name(self) -> str:
        return (self.receipt and self.receipt.name) or self.about.source


@dataclass(frozen=True)
class Night:
    parts: tuple[NightPart, ...]

    @classmethod
    def of(cls, folder: RunFolder) -> Self:
        """The night that a run is part of. A file that has since been replayed without the others has left it."""
        own = NightPart(folder)
        listed = own.receipt.night if own.receipt else ()
        here = Path(os.path.abspath(folder.path))  # noqa: PTH100 - resolving would follow links out of the results
        parts = [NightPart(RunFolder(Path(os.path.normpath(here / path))), start) for path, start in listed]
        starts = [start for _, start in listed]
        joined = [
            replace(part, folder=folder) if part.folder.path == here else part
            for part in parts
            if part.receipt and [start for _, start in part.receipt.night] == starts
        ]
        if not any(part.folder is folder for part in joined):  # The folder was copied or renamed.
            return cls((own,))
        return cls(tuple(replace(part, start=round(part.start - joined[0].start, 6)) for part in joined))

    @property
    def duration(self) -> float:
        return self.parts[-1].span[1]

    def part_at(self, time: float) -> NightPart:
        return self.parts[index_at(time, [part.start for part in self.parts])]

    def own_span(self, part: NightPart) -> Span:
        """A file's span, less what the next file repeats, so that sums over a night count each second once."""
        later = (other.start for other in self.parts if other.start > part.start)
        return part.start, min(part.span[1], next(later, math.inf))

    def part_of(self, folder: RunFolder) -> NightPart:
        return next(part for part in self.parts if part.folder == folder)

    @cached_property
    def events(self) -> list[Event]:
        """Those of every file, in the night's time."""
        return [shifted_event(event, part.start) for part in self.parts for event in part.events]

    @cached_property
    def alarms(self) -> Alarms:
        return Alarms(self.events)

    def scores(self) -> Floats:
        """As `RunFolder.scores`."""
        return np.concatenate([_shifted_rows(part.folder.scores(), part.start) for part in self.parts])

    def beats(self) -> Floats:
        """As `RunFolder.beats`."""
        return np.concatenate([_shifted_rows(part.folder.beats(), part.start) for part in self.parts])

    def marks(self) -> list[Mark]:
        return [mark.shifted(part.start) for part in self.parts for mark in read_marks(part.folder)]

    def findings(self, marks: Iterable[Mark] | None = None) -> list[Finding]:
        return findings(self.alarms, self.marks() if marks is None else marks, self.duration)

    def end_seen(self, finding: Finding) -> bool:
        """False if it may have gone on unseen: the run ended, or a fault blinded the detector."""
        if finding.detected is None or abs(finding.end - finding.detected[1]) > 0.05:
            return finding.end < self.duration - 0.05  # A reader set it.
        alarm, part = finding.detections[-1].alarm, self.part_at(finding.end)
        is_last = finding.detected[1] == alarm.seizures(self.duration)[-1][1]
        after = finding.end - part.start, finding.end - part.start + _AFTER_END_S
        blind = overlap(after, part.not_monitored) > _BRIEF_GAP_S
        return not blind and (not is_last or bool(alarm.end and alarm.end.reason == "ended"))

    def change_marks(self, add: Sequence[Mark] = (), remove: Sequence[Mark] = ()) -> list[Mark]:
        """As `marks.change_marks`, in the night's time. Returns the marks that were added, as they are stored."""
        # Each file keeps its own share of a stretch that was looked through, in case it is replayed alone.
        add = [piece for mark in add for piece in (self._by_file(mark) if mark.verdict == "clear" else [mark])]
        changes = []
        for part in self.parts:
            own = [mark.shifted(-part.start) for mark in add if self.part_at(mark.onset) is part]
            gone = [mark.shifted(-part.start) for mark in remove]
            keys = {mark.key for mark in gone}
            is_open = any(mark.end is None and self.part_at(mark.onset) is part for mark in remove)
            if own or is_open or (gone and any(mark.key in keys for mark in read_marks(part.folder))):
                changes.append((part.folder, own, gone))
        for folder, own, gone in sorted(changes, key=lambda change: not change[1]):  # A failure then loses no mark.
            change_marks(folder, own, gone)
        return add

    def extend_past(self, cuts: Sequence[float]) -> None:
        """A seizure that was confirmed up to the end of a file, before the next was joined to it, takes the new end."""
        for finding in self.findings() if cuts else ():
            ends_at_cut = any(abs(finding.end - cut) <= ROUNDING_S for cut in cuts)
            if ends_at_cut and finding.review == "real" and finding.detected and finding.detected[1] > finding.end:
                self.change_marks([Mark("real", finding.onset, finding.detected[1], finding.note)], finding.marks)

    def _by_file(self, mark: Mark) -> list[Mark]:
        edges = pairwise([-math.inf, *(part.start for part in self.parts[1:]), math.inf])
        return [Mark(mark.verdict, *span, mark.note) for bounds in edges for span in clipped([mark.span], bounds)]


def find_nights(paths: Iterable[Path], *, unfinished: bool = False) -> list[Night]:
    """The nights of the runs at or below `paths`. With `unfinished`, also of recordings that have no run."""
    nights: list[Night] = []
    seen: set[Path] = set()
    for path in paths:
        for folder in find_folders(path, unfinished=unfinished):
            if folder.path not in seen:
                nights.append(Night.of(folder))
                seen.update(part.folder.path for part in nights[-1].parts)
    return nights


def find_folders(path: Path, *, unfinished: bool = False) -> Iterator[RunFolder]:
    """The runs at or below `path`, by name. One that a later replay has superseded is found only by its own name."""
    path = Path(os.path.abspath(path))  # noqa: PTH100
    if RunFolder.holds_run(path) or (unfinished and RunFolder(path).receipt.is_file()):
        yield RunFolder(path)
    try:
        with os.scandir(path) as entries:
            names = sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
    except OSError:
        logger.debug("cannot look into %s", path, exc_info=True)
        return
    for name in names:
        earlier = re.fullmatch(r"(.*)\.(reviewed|replaced)-\d+", name)
        if not (name.startswith(".") or (earlier and (path / earlier[1] / "replay.json").is_file())):
            yield from find_folders(path / name, unfinished=unfinished)


def index_at(time: float, starts: Sequence[float]) -> int:
    """Which of the files with these starts a time belongs to. A pause between two belongs to the earlier."""
    return max(bisect_right(starts, time) - 1, 0)


def shifted_event(event: AnyEvent, seconds: float) -> AnyEvent:
    """The event on a clock that is `seconds` ahead."""
    if not seconds:
        return event

    def moved(value: Any) -> Any:
        return tuple(map(moved, value)) if isinstance(value, tuple | list) else round(value + seconds, 6)

    fields = (name for name in ("time", "onset", "offset", "seizures", "not_monitored") if hasattr(event, name))
    times = [name for name in fields if not (name == "seizures" and isinstance(event, Summary))]
    return replace(event, **{name: moved(getattr(event, name)) for name in times})


def _shifted_rows(rows: Floats, seconds: float) -> Floats:
    rows[:, 0] += seconds
    return rows
