"""What there is to review in some nights, and what the reader's verdicts do to their marks."""

import logging
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from ictal.errors import InputError
from ictal.monitor.review.near_misses import NearMiss, near_misses
from ictal.reports.clock import Clock
from ictal.reports.history import History
from ictal.runs.alarms import pauses
from ictal.runs.findings import Finding
from ictal.runs.folder import RunFolder
from ictal.runs.marks import Mark
from ictal.runs.night import Night
from ictal.spans import Span, overlap, union, without

Answer = Literal["real", "false", "unsure", "unreviewed"]

_LIVE_EVERY_S = 60.0
"""A live run that still goes on changes every second, and is read again only this often."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Item:
    """One line of the queue. Times are the night's."""

    kind: Literal["finding", "near miss", "pause"]
    onset: float
    end: float
    when: str
    review: str = "unreviewed"
    score: float | None = None
    note: str = ""
    detected: Span | None = None
    raised: float | None = None
    """When its alarm rose, or a near miss had its highest score."""
    margin: float | None = None


@dataclass(frozen=True)
class Change:
    """What one action did, so that it can be undone."""

    night: int
    added: Sequence[Mark]
    removed: Sequence[Mark]
    span: Span | None
    """Where the item was that it was about."""


@dataclass(eq=False)
class Replayed:
    """All that is known of a night until it is replayed again, or goes on."""

    night: Night
    near_misses: list[NearMiss] | None = None

    @cached_property
    def history(self) -> History:
        return History(self.night.events)

    @cached_property
    def clocks(self) -> list[tuple[float, Clock]]:
        """From when each clock holds: each file has its own, and a live run's is set again by each alarm."""
        clocks = []
        for part in self.night.parts:
            moment = Clock(part.about.started).moment(-part.start) if part.start else part.about.started
            clocks.append((part.start, Clock(moment)))
        if self.night.parts[0].about.origin == "live":
            for alarm in self.night.alarms.values():
                clocks.append((alarm.start.onset - 60, clocks[-1][1].set_by(alarm.start, self.history.faults)))
        return sorted(clocks, key=lambda entry: entry[0])

    def clock(self, moment: float) -> Clock:
        return self.clocks[max(bisect_right(self.clocks, moment, key=lambda entry: entry[0]) - 1, 0)][1]

    def when(self, moment: float) -> str:
        return self.clock(moment).text(moment, dated=True)


@dataclass(eq=False)
class Reviewing:
    """One night, read again whenever its files have changed: other pages, editors and replays may write them too."""

    folder: RunFolder
    replayed: Replayed
    marks: list[Mark] = field(default_factory=list)
    found: list[Finding] = field(default_factory=list)
    problem: str = ""
    """Why its results or its marks cannot be read."""
    version: int = 0
    """Rises whenever it has been read again."""
    _read_at: float = 0.0
    _versions: tuple[object, object] = (None, None)

    @property
    def night(self) -> Night:
        return self.replayed.night

    def refresh(self) -> None:
        folders = [part.folder for part in self.night.parts]
        run: object = [_version(path) for folder in folders for path in (folder.journal, folder.trace, folder.receipt)]
        if not self.night.parts[0].receipt and time.monotonic() < self._read_at + _LIVE_EVERY_S:
            run = self._versions[0] or run
        versions = run, [_version(folder.marks) for folder in folders]
        if versions == self._versions:
            return
        if run != self._versions[0]:
            self._read_at = time.monotonic()
            searched, self.replayed = self.replayed.near_misses is not None, Replayed(Night.of(self.folder))
            if searched:  # A page may be showing one of them.
                self.find_near_misses()
        self._versions, self.marks, self.found, self.problem = versions, [], [], ""
        self.version += 1
        try:
            self.found = self.night.findings(())
            self.marks = self.night.marks()
            self.found = self.night.findings(self.marks) if self.marks else self.found
        except InputError as error:
            logger.debug("cannot read %s", self.folder.path, exc_info=True)
            self.problem = str(error)

    def forget_marks(self) -> None:
        """A file's time and size need not show a change that came within milliseconds of the last."""
        self._versions = self._versions[0], None

    def find_near_misses(self) -> None:
        replayed = self.replayed
        try:
            if replayed.near_misses is None:
                replayed.near_misses = near_misses(replayed.night)
        except InputError:  # The overview names the damaged file.
            logger.debug("cannot read the scores of %s", self.folder.path, exc_info=True)
            replayed.near_misses = []

    def items(self) -> list[Item]:
        """The findings and the heart's pauses in order of time, and then the near misses."""
        if self.problem and not self.found:
            return []
        when, now = self.replayed.when, self.night.duration
        items = [
            Item("finding", *f.span, when(f.onset), f.review, f.score, f.note, f.detected, f.raised) for f in self.found
        ]
        items += [Item("pause", *pause.span(now), when(pause.start.onset), "") for pause in pauses(self.night.events)]
        items.sort(key=lambda item: item.onset)
        taken = union(finding.span for finding in self.found if finding.is_seizure)
        for miss in self.replayed.near_misses or ():
            span = miss.onset, miss.end
            if not overlap(span, taken):
                own = self._marks_of_near_miss(span)
                free = any(mark.verdict == "false" for mark in own) or not without([span], self.looked_through())
                review, note = "false" if free else "unreviewed", "; ".join(mark.note for mark in own if mark.note)
                item = Item(
                    "near miss", *span, when(miss.onset), review, miss.score, note, None, miss.peak, miss.margin
                )
                items.append(item)
        return items

    def looked_through(self) -> list[Span]:
        return union((mark.span for mark in self.marks if mark.verdict == "clear"), bridge=1e-3)

    def finding_at(self, span: Span) -> Finding | None:
        return next((f for f in self.found if abs(f.onset - span[0]) + abs(f.end - span[1]) < 1e-3), None)

    def answer(
        self, span: Span, answer: Answer, corrected: Span | None = None, note: str | None = None
    ) -> tuple[list[Mark], list[Mark]]:
        """The marks to add and to remove, for a verdict on whatever the page showed at `span`.

        That may be a finding, a near miss, or just a stretch of time. If a replay has changed the findings since, the
        verdict still holds for that time.
        """
        finding = self.finding_at(span)
        if finding is None:
            span = self._within(span)
            own = tuple(self._marks_of_near_miss(span))
            finding = Finding(onset=span[0], end=span[1], review="unreviewed", marks=own)
        note = finding.note if note is None else note.strip()
        if answer == "unreviewed":
            kept = finding.detected or (span if finding.review == "unreviewed" else None)
            return [Mark("note", *kept, note)] if note and kept else [], list(finding.marks)
        mark = finding.marked(answer)
        onset, end = self._within(corrected) if corrected and answer != "false" else (mark.onset, mark.end)
        mark = Mark(mark.verdict, onset, end, note)
        return [mark, *(self._trimmed(finding, mark) if corrected else ())], list(finding.marks)

    def _trimmed(self, finding: Finding, mark: Mark) -> list[Mark]:
        """What this correction would otherwise send back to the queue."""
        after = self.night.findings([mark, *(other for other in self.marks if other not in finding.marks)])
        rests = [other.span for other in after if other.is_rest]
        others = [other.span for other in self.found if other.is_rest and other is not finding]
        return [Mark("trimmed", *span) for span in without(rests, others)]

    def look_through(self, span: Span, *, withdraw: bool = False) -> tuple[list[Mark], list[Mark]]:
        """The marks to add and to remove, to say that a stretch was looked through, or to take that back."""
        span = self._within(span)
        touched = [m for m in self.marks if m.verdict == "clear" and m.onset <= span[1] and m.span[1] >= span[0]]
        earlier = [mark.span for mark in touched]
        return [
            Mark("clear", *own) for own in (without(earlier, [span]) if withdraw else union([*earlier, span]))
        ], touched

    def _marks_of_near_miss(self, span: Span) -> list[Mark]:
        """Those about this stretch that belong to no finding."""
        near = [m for m in self.marks if m.verdict in ("false", "note") and overlap(span, [m.span]) > 0]
        return [mark for mark in near if not any(mark in finding.marks for finding in self.found)]

    def _within(self, span: Span) -> Span:
        """Times that were typed or dragged. A second past the end is let through, as clocks show whole seconds."""
        onset, end = round(span[0], 3), round(span[1], 3)
        if not onset < end:
            raise InputError("the end must come after the onset")
        # While a recording is being replayed again, its run does not reach as far as its signal.
        last = self.night.parts[-1]
        duration = last.start + max(
            last.duration, last.receipt.header.duration if last.receipt and last.receipt.header else 0
        )
        if onset < -1 or onset >= duration or (end > duration + 1 and last.summary):
            first, last_time = self.replayed.when(0), self.replayed.when(duration)
            raise InputError(f"that is outside the recording, which goes from {first} to {last_time}")
        return max(onset, 0), min(end, duration) if last.summary else end


class Queue:
    """All calls come from one thread. `on_change` hears of the folders whose marks have changed."""

    def __init__(self, nights: Iterable[Night], on_change: Callable[[list[RunFolder]], object]) -> None:
        self.nights = [Reviewing(night.parts[0].folder, Replayed(night)) for night in nights]
        self.changes: list[Change] = []
        self._on_change = on_change

    def __getitem__(self, index: int) -> Reviewing:
        if not 0 <= index < len(self.nights):
            raise InputError("that recording is not in this review; reload the page")
        self.nights[index].refresh()
        return self.nights[index]

    def change(self, index: int, span: Span | None, add: Sequence[Mark], remove: Sequence[Mark]) -> None:
        self.changes.append(Change(index, self._write(index, add, remove), remove, span))

    def undo(self) -> Change:
        if not self.changes:
            raise InputError("there is nothing to undo")
        change = self.changes[-1]
        self._write(change.night, change.removed, change.added)
        return self.changes.pop()

    def _write(self, index: int, add: Sequence[Mark], remove: Sequence[Mark]) -> list[Mark]:
        reviewing = self[index]
        if reviewing.problem:
            raise InputError(reviewing.problem)
        night, before = reviewing.night, reviewing.found
        added = night.change_marks(add, remove)
        reviewing.forget_marks()
        spans = [mark.span for mark in (*add, *remove)]
        for finding in set(_summaries(before)) ^ set(_summaries(self[index].found)):
            spans += [finding[0], finding[1] or finding[0]]
        touched = [p for p in night.parts if any(a <= p.span[1] and b >= p.start for a, b in spans)]
        self._on_change([part.folder for part in touched or night.parts])
        return added


def _summaries(found: Iterable[Finding]) -> list[tuple[Span, Span | None, str]]:
    return [(finding.span, finding.detected, finding.review) for finding in found]


def _version(path: Path) -> tuple[int, ...] | None:
    try:
        state = path.stat()
    except OSError:
        return None
    return state.st_mtime_ns, state.st_size, state.st_ino
