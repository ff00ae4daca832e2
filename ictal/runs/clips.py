"""The sink that saves the signal around each seizure, and each pause of the heart."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Container, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from threading import Lock

from ictal.errors import InputError
from ictal.events import Event, FaultEnd, FaultStart, HeartPause, HeartPauseEnd, SeizureEnd, SeizureStart
from ictal.runs.clip import Kind, write_clip
from ictal.runs.folder import RunFolder
from ictal.runs.night import index_at
from ictal.runs.recent import Excerpt, Held, Recent
from ictal.signals import Chunk, CleanEcg, Layout
from ictal.sink import Sink
from ictal.threads import Worker

MARGIN_S = 60.0
"""What a clip holds on each side of its seizure."""
SIDECAR_LAG_S = 15.0
"""A clip waits for this much more signal, so that it has the clean ECG to its end."""
REWRITE_S = 10.0
"""By the wall clock: how often a growing clip is saved, and one that failed is tried again."""
MOST_WAITING = 4
"""How many clips may wait in memory for a disk that is full."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Wanted:
    """A clip whose signal has not all come yet."""

    kind: Kind
    onset: float
    start: float
    offset: float | None = None
    end: float = math.inf
    saved_to: float = -math.inf
    next_save: float = 0.0
    """By the wall clock."""


@dataclass(frozen=True)
class _Job:
    path: Path
    wanted: _Wanted
    signal: Held
    clock: datetime | None
    """At time 0."""
    final: bool
    shift: float
    """When the clip's file begins, in a night of several."""
    cleans: bool

    def write(self) -> None:
        wanted, excerpt, shift = self.wanted, self.signal.excerpt(), self.shift
        if self.cleans and (leads := excerpt.layout.rows("ecg")):
            from ictal.ecg.denoise import denoise_ecg

            try:
                excerpt = replace(excerpt, clean_ecg=denoise_ecg(excerpt.samples[leads], excerpt.layout.sampling_rate))
            except Exception:  # The raw signal is what must not be lost.
                logger.debug("cannot clean the ECG of %s", self.path, exc_info=True)
        write_clip(
            self.path,
            replace(excerpt, start=excerpt.start - shift),
            kind=wanted.kind,
            onset=round(wanted.onset - shift, 6) if shift else wanted.onset,
            offset=wanted.offset and wanted.offset - shift,
            clock=self.clock and self.clock + timedelta(seconds=shift),
        )


class Clips(Sink):
    """Keeps the last minutes of signal, and writes clips from them on a thread of its own.

    A clip is saved at the alarm and again as it grows, so that a crash leaves all but its last seconds. One that would
    outgrow the buffer, or whose amplifier changes, goes on in another file. `excerpt` and `save_missed` are for any
    thread. Unless `realtime`, a slow disk holds the run up instead of costing a clip. In a night of several files,
    `later` has the start and the folder of each but the first.
    """

    def __init__(
        self,
        folder: RunFolder,
        *,
        realtime: bool = True,
        on_saved: Callable[[], None] | None = None,
        later: Sequence[tuple[float, RunFolder]] = (),
    ) -> None:
        self.folder = folder
        self._files = [(0.0, folder), *later]
        self._behind = False
        self._realtime, self._on_saved = realtime, on_saved
        self._recent: Recent | None = None
        self._clock: datetime | None = None
        self._now = 0.0
        self._wanted: list[_Wanted] = []
        self._lock = Lock()
        self._writer = Worker("clips")
        self._writing: Future[None] | None = None
        self._jobs: dict[Path, _Job] = {}
        self._error: BaseException | None = None
        self._retry_at = 0.0

    def excerpt(self, start: float, end: float) -> Excerpt | None:
        """The recent signal between two times, cut down to what is still at hand."""
        held = self._recent.hold(start, end) if self._recent else None
        return held.excerpt() if held else None

    def save_missed(self, onset: float, offset: float) -> None:
        """Save a clip of a seizure that raised no alarm."""
        with self._lock:
            if not (self._recent and self._recent.hold(onset, onset + 1)):
                raise InputError("the signal of that time is no longer at hand; only the last minutes can be marked")
            self._wanted.append(_Wanted("missed", onset, onset - MARGIN_S, offset, offset + MARGIN_S))
            self._advance()

    def save_now(self) -> None:
        """Save the unfinished clips as they stand."""
        with self._lock:
            for wanted in self._wanted:
                self._queue(wanted, wanted.end, final=False)
            self._advance()

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        with self._lock:
            for wanted in self._wanted:
                self._queue(wanted, self._now, final=True)
            self._wanted = [replace(wanted, start=self._now) for wanted in self._wanted]
            self._recent = Recent(layout)
            self._clock = self._clock or layout.started

    def on_chunk(self, chunk: Chunk) -> None:
        assert self._recent
        with self._lock:
            # After a long gap, the new chunk would push out signal that a clip still needs.
            self._now = chunk.start
            self._advance()
            self._recent.add(chunk)
            self._now += chunk.samples.shape[1] / self._recent.layout.sampling_rate

    def on_clean_ecg(self, block: CleanEcg) -> None:
        if self._recent:
            self._recent.add_clean_ecg(block.chunk)

    def on_event(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, SeizureStart | HeartPause):
                kind: Kind = "alarm" if isinstance(event, SeizureStart) else "pause"
                self._wanted.append(_Wanted(kind, event.onset, event.onset - MARGIN_S))
                if event.utc and not self._behind:  # A detector that is behind stamps its events late.
                    self._clock = datetime.fromisoformat(event.utc) - timedelta(seconds=event.time)
            elif isinstance(event, SeizureEnd | HeartPauseEnd):
                kind = "alarm" if isinstance(event, SeizureEnd) else "pause"
                self._wanted = [
                    replace(wanted, offset=event.offset, end=event.time + MARGIN_S)
                    if wanted.offset is None and wanted.kind == kind
                    else wanted
                    for wanted in self._wanted
                ]
            elif isinstance(event, FaultStart | FaultEnd) and event.kind == "behind":
                self._behind = isinstance(event, FaultStart)

    def poll(self) -> list[Event | CleanEcg]:
        with self._lock:
            self._advance()
        if not self._realtime and self._writing and len(self._jobs) > 1:
            self._writing.exception()
        if self._error:
            raise self._error.with_traceback(None)
        return []

    def close(self) -> None:
        with self._lock:
            self._advance()
            for wanted in self._wanted:
                self._queue(wanted, wanted.end, final=True)
            self._wanted, self._on_saved = [], None
        self._writer.submit(self._write_all)
        self._writer.shutdown()
        if self._error:
            raise self._error

    def _advance(self) -> None:
        """Queue whatever is due, and wake the writer."""
        if not self._recent or not (self._wanted or self._jobs):
            return
        longest = self._recent.seconds - 2 * SIDECAR_LAG_S
        moment = time.monotonic()
        due, self._wanted = deque(self._wanted), []
        while due:
            wanted = due.popleft()
            end = min(wanted.end, wanted.start + longest)
            if self._now >= end + SIDECAR_LAG_S:
                self._queue(wanted, end, final=True)
                if end < wanted.end:
                    due.append(replace(wanted, start=end))
                continue
            if self._realtime and moment >= wanted.next_save and self._now > wanted.saved_to:
                self._queue(wanted, end, final=False)
                wanted = replace(wanted, saved_to=self._now, next_save=moment + REWRITE_S)
            self._wanted.append(wanted)
        if self._jobs and moment >= self._retry_at and (self._writing is None or self._writing.done()):
            self._writing = self._writer.submit(self._write_all)

    def _queue(self, wanted: _Wanted, end: float, *, final: bool) -> None:
        if not self._recent or not (signal := self._recent.hold(wanted.start, end)):
            return
        shift, folder = self._files[index_at(wanted.onset, [start for start, _ in self._files])]
        resumed = wanted.start - shift if wanted.start > wanted.onset - MARGIN_S else None
        path = folder.clip_path(wanted.kind, wanted.onset - shift, wanted.offset and wanted.offset - shift, resumed)
        self._jobs[path] = _Job(path, wanted, signal, self._clock, final, shift, isinstance(self, FullSpeedClips))
        if self._error and len(self._jobs) > MOST_WAITING:
            del self._jobs[next(iter(self._jobs))]

    def _write_all(self) -> None:
        """Try each waiting clip once. Those that fail wait on."""
        failed: dict[Path, Exception] = {}
        while job := self._next_job(failed):
            try:
                job.write()
            except Exception as error:
                logger.debug("cannot write %s", job.path, exc_info=True)
                failed[job.path] = error.with_traceback(None)
                continue
            with self._lock:
                if self._jobs.get(job.path) is job:
                    del self._jobs[job.path]
            if job.final and (on_saved := self._on_saved):
                on_saved()
        self._error = next(iter(failed.values()), None)
        self._retry_at = time.monotonic() + REWRITE_S if failed else 0.0

    def _next_job(self, failed: Container[Path]) -> _Job | None:
        with self._lock:
            return next((job for job in self._jobs.values() if job.path not in failed), None)


class FullSpeedClips(Clips):
    """Cleans the ECG of each clip as it is saved. No sink then asks for that of the whole recording, which is slow."""

    on_clean_ecg = Sink.on_clean_ecg
