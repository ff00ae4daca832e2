"""What is usual for each derivation: running quantiles of its levels."""

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.signals import Floats

MEMORY_HOPS = 240
LAG_HOPS = 45
"""A hop joins the baseline this much later, so that a seizure that builds slowly is not compared with itself."""
_SEED_HOPS = 16  # a new baseline takes its first hops at once
_QUANTILES = (0.2, 0.5, 0.9)


@kernel()
def _exchange(ordered: Floats, size: int, old: float, new: float) -> None:
    """Put `new` into the first `size` of `ordered`, in place of `old`."""
    i = 0
    for j in range(size):
        i += ordered[j] < old
    while i + 1 < size and ordered[i + 1] < new:
        ordered[i] = ordered[i + 1]
        i += 1
    while i > 0 and ordered[i - 1] > new:
        ordered[i] = ordered[i - 1]
        i -= 1
    ordered[i] = new


@kernel()
def _track(
    levels: Floats, frozen: NDArray[np.bool_], counts: NDArray[np.int64], ring: Floats, ordered: Floats, result: Floats
) -> None:
    """`levels` starts with the `LAG_HOPS` hops before those of `result`."""
    for hop in range(len(frozen)):
        for row in range(levels.shape[1]):
            seeding = counts[row] < _SEED_HOPS
            joining = levels[hop + LAG_HOPS if seeding else hop, row]
            if not np.isnan(joining[0]) and (seeding or not frozen[hop]):
                slot = counts[row] % MEMORY_HOPS
                counts[row] += 1
                for level in range(joining.size):
                    _exchange(
                        ordered[row, level], min(counts[row], MEMORY_HOPS), ring[row, slot, level], joining[level]
                    )
                    ring[row, slot, level] = joining[level]
            last = min(counts[row], MEMORY_HOPS) - 1
            for q in range(len(_QUANTILES) if last >= 0 else 0):
                for level in range(joining.size):
                    result[q, hop, row, level] = ordered[row, level, int(last * _QUANTILES[q] + 0.5)]


class Baseline:
    """The low, median and high level of each derivation over its last four minutes of usable, calm signal."""

    def __init__(self, derivations: int, levels: int) -> None:
        self._waiting: Floats = np.full((LAG_HOPS, derivations, levels), np.nan, np.float32)
        self._counts = np.zeros(derivations, np.int64)
        self._ring = np.full((derivations, MEMORY_HOPS, levels), np.inf, np.float32)
        self._ordered = np.full((derivations, levels, MEMORY_HOPS), np.inf, np.float32)

    def push(self, levels: Floats, frozen: NDArray[np.bool_]) -> Floats:
        """`(3, hops, derivations, levels)`. In a hop that is `frozen`, nothing joins the baseline."""
        joined = np.concatenate([self._waiting, levels])
        self._waiting = joined[-LAG_HOPS:].copy()
        result = np.full((len(_QUANTILES), *levels.shape), np.nan, np.float32)
        _track(joined, frozen, self._counts, self._ring, self._ordered, result)
        return result
