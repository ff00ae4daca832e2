"""Checking a batch of signals, and working through it in blocks."""

from collections.abc import Callable
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.errors import InputError
from ictal.features.lanes import Array
from ictal.threads import map_in_threads

_BLOCK_SAMPLES = 1 << 17  # A few milliseconds of work: enough to be worth a thread, and small enough to stay in cache.


def as_signals(signals: ArrayLike) -> Array:
    """An array of real numbers with samples along its last axis. An array is not copied."""
    try:
        array = np.asarray(signals)
    except ValueError as error:
        raise InputError("The signals differ in length. Cut them to one length, or pass them one by one.") from error
    if array.dtype.kind not in "iuf" or array.ndim == 0:
        raise InputError(f"Signals must be real numbers of shape (..., samples), not {array.dtype} of {array.shape}.")
    return array


def require_count(name: str, value: object) -> int:
    if not isinstance(value, Integral) or value < 1:
        raise InputError(f"{name} must be a whole number from 1 up, not {value!r}.")
    return int(value)


def for_blocks(fill: Callable[[Array, Array], None], signals: Array, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """A result of that shape for each signal. `fill(block, results)` gets finite float64 rows, and zeros to overwrite.

    Only a block at a time is copied, so the signals may be overlapping views of a long recording.
    """
    *batch, samples = signals.shape
    results = np.zeros((*batch, *shape))
    size = max(1, _BLOCK_SAMPLES // max(1, samples))

    def work(start: int) -> None:
        stop = min(start + size, len(flat))
        rows = (
            signals[np.unravel_index(range(start, stop), batch)]
            if len(batch) > 1
            else signals.reshape(-1, samples)[start:stop]
        )
        block = np.require(rows, np.float64, ["C", "A", "W"])
        if not np.isfinite(block).all():
            raise InputError("A signal holds NaN or infinity. Leave out or fill in the samples that are missing.")
        fill(block, flat[start:stop])

    if signals.size:
        flat = results.reshape(-1, *shape)
        map_in_threads(work, range(0, len(flat), size))
    return results
