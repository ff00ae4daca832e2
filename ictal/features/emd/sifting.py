"""Sifting one signal into its intrinsic mode functions (IMFs), in float32 or float64.

Vector lanes hold neighbouring samples or knots of one signal, so a result cannot depend on the rest of a batch.
"""

import numpy as np
from numpy.typing import DTypeLike

from ictal.compiled import subroutine
from ictal.features.emd.extrema import FIRST, MARKED, MIRRORED, START, find_extrema, mirror
from ictal.features.emd.lanes import Array, aligned_zeros, count_bits, full, load, pick, ramp, store, width
from ictal.features.emd.splines import add_envelopes, solve_curvatures

_MARKS_BEFORE = (np.cumsum(MARKED, axis=1) - MARKED).astype(np.int32)
_PADDING = 4 * FIRST


def workspace(samples: int, n_imfs: int, dtype: DTypeLike) -> tuple[Array, Array, Array]:
    """The `modes`, `marks` and `knots` for `decompose`. They can serve one signal after another."""
    columns = samples + _PADDING
    return aligned_zeros(n_imfs + 1, columns, dtype), np.zeros(columns, np.uint8), aligned_zeros(13, columns, dtype)


@subroutine
def _move_mean(x: Array, trend: Array, stop: int, marks: Array, times: Array, pieces: Array, slot: int) -> None:
    """Move the mean of the envelopes from `x` to `trend`. The first sample lies in the piece at `slot`."""
    step = width(x)
    time = ramp(x) + START
    for block in range(START // step, (stop + step - 1) // step):
        marked = np.intp(marks[np.uintp(block)])
        since = time - pick(load(times, slot), _MARKS_BEFORE, marked)
        c0 = pick(load(pieces[0], slot), _MARKS_BEFORE, marked)
        c1 = pick(load(pieces[1], slot), _MARKS_BEFORE, marked)
        c2 = pick(load(pieces[2], slot), _MARKS_BEFORE, marked)
        c3 = pick(load(pieces[3], slot), _MARKS_BEFORE, marked)
        both = c0 + since * (c1 + since * (c2 + since * c3))
        i = block * step
        store(x, i, load(x, i) - 0.5 * both)
        store(trend, i, load(trend, i) + 0.5 * both)
        slot += count_bits(marked)
        time += step


@subroutine
def _sift(x: Array, trend: Array, stop: int, marks: Array, knots: Array) -> bool:
    """Sift once, unless `x` has too few extrema to be an oscillation."""
    times, values, curvature, pieces = knots[0], knots[1], knots[2], knots[3:7]
    end = find_extrema(x, stop, marks, times, values)
    count = end - FIRST
    if count < 3:
        return False
    slot = FIRST - 1
    for edge, nearest, inward in ((START, FIRST, 1), (stop - 1, end - 1, -1)):
        images = mirror(x, edge, nearest, inward, count, marks, times, values)
        slot -= images if inward > 0 else 0
    solve_curvatures(times, values, end + MIRRORED, knots[7:10], knots[10:13], curvature)
    add_envelopes(times, values, curvature, end + MIRRORED, pieces)
    _move_mean(x, trend, stop, marks, times, pieces, slot)
    return True


@subroutine
def decompose(modes: Array, samples: int, sifts: int, marks: Array, knots: Array) -> int:
    """Turn the signal in `modes[0, START:]` into one IMF a row. Returns how many it has; the other rows are junk.

    What is sifted out of a row is summed in the next. Subtracting the IMF from the signal would give the same
    but for rounding errors, which make false extrema in a faint, slow remainder.
    """
    for imf in range(len(modes) - 1):
        x, trend = modes[imf], modes[imf + 1]
        for i in range(START, START + samples, width(x)):
            store(trend, i, full(x, 0))
        for _ in range(sifts):
            if not _sift(x, trend, START + samples, marks, knots):
                return imf
    return len(modes) - 1
