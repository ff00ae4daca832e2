"""`--record`: the sink that keeps every sample of a run, in XDF."""

import time
from collections import deque
from concurrent.futures import Future

from ictal.disk import DiskError
from ictal.events import Event
from ictal.io.formats.xdf import XdfWriter
from ictal.runs.folder import RunFolder
from ictal.signals import Chunk, CleanEcg, Layout
from ictal.sink import Sink
from ictal.threads import Worker

FLUSH_S = 0.5
"""By the wall clock: the most that a killed process loses."""
BATCH_BYTES = 1 << 20
BACKLOG_BYTES = 1 << 27
"""What may wait for a slow disk."""


class Recorder(Sink):
    """Writes on a thread of its own. What cannot be written becomes a gap in the file, and a fault."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._files = 0
        self._file: XdfWriter | None = None
        self._chunks: list[Chunk] = []
        self._events: list[Event] = []
        self._size = 0
        self._flush_at = 0.0
        self._writer = Worker("recorder")
        self._writing: deque[tuple[Future[None], int]] = deque()
        self._error: BaseException | None = None
        self._reported = False

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        self._end_file()
        self._files += 1
        self._file = XdfWriter(self._folder.recording(self._files), layout)

    def on_chunk(self, chunk: Chunk) -> None:
        if chunk.samples.size:
            self._chunks.append(chunk)
            self._size += chunk.samples.nbytes

    def on_event(self, event: Event) -> None:
        self._events.append(event)
        self._flush_at = 0.0

    def poll(self) -> list[Event | CleanEcg]:
        self._collect()
        if self._size >= BATCH_BYTES or time.monotonic() >= self._flush_at:
            self._flush()
        if self._error:
            self._reported = True
            raise self._error.with_traceback(None)
        return []

    def close(self) -> None:
        self._end_file()
        self._writer.shutdown()
        self._collect()
        if self._error:
            raise self._error

    def _flush(self) -> None:
        self._flush_at = time.monotonic() + FLUSH_S
        if not self._file or not (self._chunks or self._events):
            return
        if sum(size for _, size in self._writing) < BACKLOG_BYTES:
            self._writing.append((self._writer.submit(self._file.append, self._chunks, self._events), self._size))
        else:
            self._fail(DiskError(f"the disk is too slow for {self._file.path}; choose another --out"))
        self._chunks, self._events, self._size = [], [], 0

    def _collect(self) -> None:
        while self._writing and self._writing[0][0].done():
            task, size = self._writing.popleft()
            if error := task.exception():
                self._fail(error)
            elif size and self._reported:
                self._error = None

    def _fail(self, error: BaseException) -> None:
        self._error, self._reported = error, False

    def _end_file(self) -> None:
        if self._file:
            self._flush()
            self._writing.append((self._writer.submit(self._file.close), 0))
