"""The last minutes of EEG and ECG, in memory."""

import math
from collections import deque
from dataclasses import dataclass, replace
from threading import Lock

import numpy as np

from ictal.signals import Chunk, Floats, Layout

LONGEST_S = 600.0
SHORTEST_S = 180.0
VALUES = 50_000_000
"""The buffer holds ten minutes if that many values allow it, and three at least."""


@dataclass(frozen=True, eq=False)
class Excerpt:
    """A stretch of the EEG and ECG rows, in microvolts, with NaN where there was no data."""

    layout: Layout
    start: float
    samples: Floats
    clean_ecg: Floats | None = None
    """The sidecar's output for the ECG rows, on the same samples."""

    @property
    def end(self) -> float:
        return self.start + len(self.samples.T) / self.layout.sampling_rate


def kept_of(layout: Layout) -> tuple[list[int], Layout]:
    """The rows that an excerpt has, and their layout."""
    rows = [row for row, channel in enumerate(layout.channels) if channel.role != "other"]
    return rows, replace(layout, channels=tuple(layout.channels[row] for row in rows))


class Recent:
    """Holds the signal of one layout. One thread adds, and any may read."""

    def __init__(self, layout: Layout) -> None:
        self._rows, self.layout = kept_of(layout)
        self.seconds = min(max(VALUES / len(self._rows) / layout.sampling_rate, SHORTEST_S), LONGEST_S)
        self._raw = _Blocks(layout.sampling_rate, self.seconds)
        self._clean = _Blocks(layout.sampling_rate, self.seconds)

    def add(self, chunk: Chunk) -> None:
        self._raw.add(chunk.start, chunk.samples[self._rows])

    def add_clean_ecg(self, chunk: Chunk) -> None:
        if len(chunk.samples) == len(self.layout.rows("ecg")):  # The sidecar may still be on the last layout.
            self._clean.add(chunk.start, chunk.samples)

    def hold(self, start: float, end: float) -> "Held | None":
        """The signal between two times, cut down to what there is. It copies nothing, so it is quick."""
        raw = self._raw.between(start, end)
        return Held(self.layout, raw, self._clean.between(start, end), start, end) if raw else None


@dataclass(frozen=True, eq=False)
class Held:
    """Pieces of signal that stay at hand when the buffer has moved on."""

    layout: Layout
    raw: list[Chunk]
    clean: list[Chunk]
    start: float
    end: float

    def excerpt(self) -> Excerpt:
        rate, first, last = self.layout.sampling_rate, self.raw[0], self.raw[-1]
        start = first.start + max(math.floor((self.start - first.start) * rate), 0) / rate
        end = min(self.end, last.start + last.samples.shape[1] / rate)
        length = max(round((end - start) * rate), 1)

        def join(pieces: list[Chunk]) -> Floats:
            joined = np.full((len(pieces[0].samples), length), np.nan, np.float32)
            for piece in pieces:
                at = round((piece.start - start) * rate)
                part = piece.samples[:, max(-at, 0) : max(length - at, 0)]
                joined[:, max(at, 0) : max(at, 0) + part.shape[1]] = part
            return joined

        return Excerpt(self.layout, start, join(self.raw), join(self.clean) if self.clean else None)


class _Blocks:
    """Signal in blocks of a few seconds, so that a source of single samples costs no more than one of long chunks."""

    BLOCK_S = 2.0

    def __init__(self, sampling_rate: float, seconds: float) -> None:
        self._rate, self._seconds = sampling_rate, seconds
        self._blocks: deque[Chunk] = deque()
        self._room: Floats = np.empty((0, 0), np.float32)
        """The array that the last block is the beginning of. What has been written to it never changes."""
        self._lock = Lock()

    def add(self, start: float, samples: Floats) -> None:
        count = samples.shape[1]
        with self._lock:
            used = self._blocks[-1].samples.shape[1] if self._blocks else 0
            follows = used and abs(start - self._end(self._blocks[-1])) * self._rate < 0.5
            if follows and used + count <= self._room.shape[1]:
                start = self._blocks.pop().start
            else:
                if used:  # Let go of the room that the last block did not fill.
                    self._blocks[-1] = Chunk(np.ascontiguousarray(self._blocks[-1].samples), self._blocks[-1].start)
                used = 0
                self._room = np.empty((len(samples), max(count, round(self.BLOCK_S * self._rate))), np.float32)
            self._room[:, used : used + count] = samples
            self._blocks.append(Chunk(self._room[:, : used + count], start))
            while self._end(self._blocks[0]) < start - self._seconds:
                self._blocks.popleft()

    def between(self, start: float, end: float) -> list[Chunk]:
        with self._lock:
            return [block for block in self._blocks if block.start < end and self._end(block) > start]

    def _end(self, block: Chunk) -> float:
        return block.start + len(block.samples.T) / self._rate
