"""Not-a-knot cubic splines through both envelopes at once, in the list of knots that `extrema` describes.

A knot's `curvature` is a sixth of the second derivative there. Each knot has one equation,

    curvature[k] + before[k] * curvature[k - 2] + after[k] * curvature[k + 2] = right[k]

and a `system` is the three rows `before`, `after` and `right`, which are zero outside the knots.
"""

import numpy as np

from ictal.compiled import subroutine
from ictal.features.emd.extrema import FIRST, MIRRORED
from ictal.features.emd.lanes import Array, Lanes, full, load, store, width

LOW = FIRST - MIRRORED
"""The first slot. The last step of the reduction reads this far to each side."""


@subroutine
def _write_equations(times: Array, values: Array, high: int, system: Array) -> None:
    before, after, right = system[0], system[1], system[2]
    for k in range(LOW, high, width(times)):
        time, value = load(times, k), load(values, k)
        left_gap, right_gap = time - load(times, k - 2), load(times, k + 2) - time
        bend = (load(values, k + 2) - value) * left_gap - (value - load(values, k - 2)) * right_gap
        scale = 0.5 / (left_gap * right_gap * (left_gap + right_gap))  # One division serves for three.
        share = left_gap * right_gap * scale
        store(before, k, left_gap * share)
        store(after, k, right_gap * share)
        store(right, k, bend * scale)


@subroutine
def _end_of_envelope(times: Array, outer: int, inward: int) -> int:
    """The slot of an envelope's last knot, given the outermost that it may use, and the step to the next."""
    return outer + inward if np.isnan(times[outer]) else outer


@subroutine
def _has_three_knots(times: Array, end: int, inward: int, high: int) -> bool:
    fourth = end + 3 * inward
    return not LOW <= fourth < high or bool(np.isnan(times[fourth]))


@subroutine
def _close_end(times: Array, outer: int, inward: int, high: int, system: Array) -> None:
    """Take an envelope's end out of the equations. Its spline is natural if it has three knots, as in PyEMD."""
    end = _end_of_envelope(times, outer, inward)
    for row in range(3):
        system[row, outer] = system[row, end] = 0
    k, to_end = end + inward, int(inward < 0)
    system[to_end, k] = 0
    if not _has_three_knots(times, end, inward, high):
        outer_gap, inner_gap = times[k] - times[end], times[k + inward] - times[k]
        system[1 - to_end, k] = (inner_gap - outer_gap) / (outer_gap + 2 * inner_gap)
        system[2, k] *= 2 * inner_gap / (outer_gap + 2 * inner_gap)


@subroutine
def _restore_end(times: Array, outer: int, inward: int, high: int, curvature: Array) -> None:
    """Continue the cubic of an envelope's last piece but one to its end."""
    end = _end_of_envelope(times, outer, inward)
    if not _has_three_knots(times, end, inward, high):
        k = end + inward
        ratio = (times[k] - times[end]) / (times[k + inward] - times[k])
        curvature[end] = curvature[k] + ratio * (curvature[k] - curvature[k + inward])


@subroutine
def _reduce(system: Array, reach: int, high: int, reduced: Array) -> None:
    """One step of cyclic reduction: each equation absorbs its two neighbours, and so reaches twice as far."""
    before, after, right = system[0], system[1], system[2]
    for k in range(LOW, high, width(system)):
        a, b = load(before, k), load(after, k)
        scale = 1 / (a * load(after, k - reach) + (b * load(before, k + reach) - 1))
        store(reduced[0], k, a * load(before, k - reach) * scale)
        store(reduced[1], k, b * load(after, k + reach) * scale)
        store(reduced[2], k, (a * load(right, k - reach) + (b * load(right, k + reach) - load(right, k))) * scale)


@subroutine
def solve_curvatures(times: Array, values: Array, high: int, system: Array, spare: Array, curvature: Array) -> None:
    """Write the curvature at each slot below `high`.

    Elimination would wait for a division at every knot. Cyclic reduction treats all knots at once, and each step
    squares the coupling between them, so that a few steps leave less than the rounding error.
    """
    _write_equations(times, values, high, system)
    for k in range(high, high + LOW + width(times), width(times)):
        for row in range(3):
            store(system[row], k, full(times, 0))
            store(spare[row], k, full(times, 0))
    ends = ((LOW, 2), (LOW + 1, 2), (high - 1, -2), (high - 2, -2))
    for outer, inward in ends:
        _close_end(times, outer, inward, high, system)
    reach = 2
    for _ in range(3 if times.itemsize == 4 else 4):
        _reduce(system, reach, high, spare)
        system, spare, reach = spare, system, 2 * reach
    before, after, right = system[0], system[1], system[2]
    for k in range(LOW, high, width(times)):
        coupled = load(before, k) * load(right, k - reach) + load(after, k) * load(right, k + reach)
        store(curvature, k, load(right, k) - coupled)
    for outer, inward in ends:
        _restore_end(times, outer, inward, high, curvature)


@subroutine
def _cubics(times: Array, values: Array, curvature: Array, k: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The coefficients, lowest first, of the pieces that start at the slots from `k` on."""
    gap = load(times, k + 2) - load(times, k)
    value, here, there = load(values, k), load(curvature, k), load(curvature, k + 2)
    per_gap = 1 / gap
    slope = (load(values, k + 2) - value) * per_gap - gap * (2 * here + there)
    return value, slope, 3 * here, (there - here) * per_gap


@subroutine
def add_envelopes(times: Array, values: Array, curvature: Array, high: int, pieces: Array) -> None:
    """From each knot to the next of either kind, the sum of the envelopes is one cubic. Write its coefficients."""
    for k in range(LOW, high, width(times)):
        a0, a1, a2, a3 = _cubics(times, values, curvature, k)
        b0, b1, b2, b3 = _cubics(times, values, curvature, k - 1)
        shift = load(times, k) - load(times, k - 1)
        store(pieces[0], k, a0 + (b0 + shift * (b1 + shift * (b2 + shift * b3))))
        store(pieces[1], k, a1 + (b1 + shift * (2 * b2 + 3 * shift * b3)))
        store(pieces[2], k, a2 + (b2 + 3 * shift * b3))
        store(pieces[3], k, a3 + b3)
