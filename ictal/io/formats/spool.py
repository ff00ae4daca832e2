"""A store for the samples of formats that are only read from start to end, so that a night need not fit in memory."""

import threading
import weakref
from tempfile import SpooledTemporaryFile

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ictal.io.contents import check_limits
from ictal.signals import Floats

_IN_MEMORY_BYTES = 16 << 20


class Spool:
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
        with self._lock:
            self._file.seek(first * self._sample.itemsize)
            content = self._file.read((stop - first) * self._sample.itemsize)
        return np.frombuffer(content, self._sample).T.astype(np.float64)
