"""Checking a batch of signals, and working through it in blocks."""

from collections.abc import Callable
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.errors import InputError
from ictal.features.emd.lanes import Array
from ictal.signals import unmasked
from ictal.threads import map_in_threads

_BLOCK_SAMPLES = 1 << 17  # A few milliseconds of work: enough to be worth a thread, and small enough to stay in cache.


def as_signals(signals: ArrayLike) -> Array:
    """An array of real numbers with samples along its last axis. An array is not copied."""
    try:
        array = unmasked(signals)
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
    results = np.zeros((*signals.shape[:-1], *shape))
    if not signals.size:
        return results
    flat, signals = results.reshape(-1, *shape), np.atleast_2d(signals)
    size = max(1, _BLOCK_SAMPLES // signals.shape[-1])

    def work(start: int) -> None:
        stop = min(start + size, len(flat))
        block = np.ascontiguousarray(signals[np.unravel_index(np.arange(start, stop), signals.shape[:-1])], np.float64)
        if not np.isfinite(block).all():
            raise InputError("A signal holds NaN or infinity. Leave out or fill in the samples that are missing.")
        fill(block, flat[start:stop])

    map_in_threads(work, range(0, len(flat), size))
    return results
