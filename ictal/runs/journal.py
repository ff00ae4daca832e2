"""The sink that keeps a run's events, scores and heartbeats."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ictal.disk import DiskError, GrowingFile
from ictal.events import Event, Verdict, to_json
from ictal.runs.folder import BEAT_COLUMNS, SCORE_COLUMNS, About, RunFolder
from ictal.signals import Beats, CleanEcg, Layout
from ictal.sink import Sink

BACKLOG_BYTES = 8_000_000
"""How much of each file waits in memory while the disk is full: several days of scores."""


class Journal(Sink):
    """Put it first among the sinks, so that each event is written before it is sent."""

    def __init__(self, folder: RunFolder, about: About) -> None:
        self._folder, self._about = folder, about
        self._about_saved = False
        self._events = _Lines(folder.journal)
        self._scores = _Lines(folder.trace, header="\t".join(SCORE_COLUMNS))
        self._beats = _Lines(folder.beat_table, header="\t".join(BEAT_COLUMNS))
        self._unsynced = False

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        started = self._about.started or layout.started
        self._about = replace(
            self._about, source=layout.source, origin=layout.origin, derivations=derivations, started=started
        )
        self._about_saved = False

    def on_verdict(self, verdict: Verdict) -> None:
        self._scores.add(f"{verdict.time:.3f}\t{verdict.score:.6g}\t{verdict.threshold:.6g}\t{verdict.seizure:d}")

    def on_beats(self, beats: Beats) -> None:
        for time, interval in zip(beats.times.tolist(), beats.intervals.tolist(), strict=True):
            self._beats.add(f"{time:.3f}\t{interval:.3f}")

    def on_event(self, event: Event) -> None:
        self._events.add(to_json(event))
        self._unsynced = True
        with suppress(DiskError):  # `poll` tries again, and reports it.
            self._events.flush()

    def poll(self) -> list[Event | CleanEcg]:
        self._events.flush()
        if self._unsynced:  # Only now, because it can take longer than an alarm should wait.
            self._events.file.sync()
            self._unsynced = False
        if not self._about_saved:
            self._folder.save_about(self._about)
            self._about_saved = True
        self._scores.flush()
        if self._beats.count:
            self._beats.flush()
        return []

    def close(self) -> None:
        try:
            if self._events.count:
                self.poll()
        finally:
            self._events.file.close()
            self._scores.file.close()
            self._beats.file.close()


class _Lines:
    """Lines on their way to a file. They wait while it cannot be written."""

    def __init__(self, path: Path, header: str = "") -> None:
        self.file = GrowingFile(path)
        self.count = 0
        self._backlog = bytearray(f"{header}\n".encode() if header else b"")

    def add(self, line: str) -> None:
        self.count += 1
        if len(self._backlog) < BACKLOG_BYTES:
            self._backlog += f"{line}\n".encode()

    def flush(self) -> None:
        if self._backlog:
            self.file.append(self._backlog)
            self._backlog.clear()
