"""Nameless temporary files for what can only be read from start to end, so that a night need not fit in memory."""

import threading
import weakref
from collections.abc import Iterable, Iterator
from itertools import pairwise
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ictal.io.contents import check_limits
from ictal.signals import Floats

AnySpool = TypeVar("AnySpool", bound="Spool")

_IN_MEMORY_BYTES = 4 << 20


class Spool:
    """Samples of several channels."""

    def __init__(self, channels: int, dtype: DTypeLike = np.float64) -> None:
        self.length = 0
        self._sample = np.dtype((dtype, (channels,)))
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 - it lives as long as the recording
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def append(self, samples: ArrayLike) -> None:
        """Add `(samples, channels)`. All appending comes before any reading."""
        block = np.asarray(samples, self._sample.base)
        self.length += len(block)
        check_limits(spooled_bytes=self.length * self._sample.itemsize)
        self._file.write(block.tobytes())

    def read(self, first: int, stop: int) -> Floats:
        """`(channels, samples)`."""
        return self.stored(first, stop).T.astype(np.float64)

    def stored(self, first: int, stop: int) -> NDArray[Any]:
        """`(samples, channels)`, as they were appended."""
        with self._lock:
            self._file.seek(first * self._sample.itemsize)
            content = self._file.read((stop - first) * self._sample.itemsize)
        return np.frombuffer(content, self._sample)

    def without(self, runs: Iterable[tuple[int, int]], empty: AnySpool) -> AnySpool:
        """Fill `empty` with all samples but these runs, each given by its first and its stop, in order."""
        size, done = _IN_MEMORY_BYTES // self._sample.itemsize, 0
        for first, stop in (*runs, (self.length, self.length)):
            for begin in range(done, first, size):
                empty.append(self.stored(begin, min(begin + size, first)))
            done = max(done, stop)
        return empty


class SpooledColumn(Spool):
    """One value for each sample, such as its time stamp. It can be sliced as an array can."""

    def __init__(self) -> None:
        super().__init__(1)

    @classmethod
    def of(cls, blocks: Iterable[Floats]) -> "SpooledColumn":
        column = cls()
        for block in blocks:
            column.append(block)
        return column

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, span: slice, /) -> Floats:
        first, stop, _ = span.indices(self.length)
        values: Floats = self.read(first, max(first, stop))[0]
        return values

    def blocks(self) -> Iterator[Floats]:
        """All the values, in blocks of about one size that take a megabyte at most."""
        edges = np.linspace(0, self.length, (self.length >> 17) + 2, dtype=int).tolist()
        return (self[first:stop] for first, stop in pairwise(edges))


def spool_bytes(stream: IO[bytes]) -> Spool:
    """The rest of a stream, as one channel of bytes."""
    spool = Spool(1, np.uint8)
    while block := stream.read(1 << 20):
        spool.append(np.frombuffer(block, np.uint8))
    return spool
