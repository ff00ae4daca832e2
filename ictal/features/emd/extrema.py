"""The knots of a signal's two envelopes: its extrema, and their mirror images beyond each end.

Maxima and minima alternate, so one list holds both envelopes: a knot's neighbours on its own envelope lie two slots
away. Beside the list, `marks` has a byte for each vector of samples, with a bit set where a knot lies.

A signal occupies `x[START:stop]`, and a knot's time is its index in `x`. The rules for plateaus and ends are those of
PyEMD, whose mirroring follows Rilling, Flandrin and Gonçalvès (2003).
"""

import numpy as np

from ictal.compiled import subroutine
from ictal.features.emd.lanes import MOST_LANES, Array, bits, count_bits, full, load, pick, ramp, store, width

START = MOST_LANES
MIRRORED = 4
"""Slots at each end of the list for mirror images. The time in an unused one is NaN."""
FIRST = 36
"""The slot of the first extremum. Vectors are read from well before it."""

MARKED = (np.arange(256)[:, None] >> np.arange(MOST_LANES)) & 1
"""For each byte of marks, whether each lane is marked."""
_MARKED_FIRST = np.argsort(-MARKED, kind="stable").astype(np.int32)


@subroutine
def mark(marks: Array, x: Array, time: int) -> None:
    marks[time // width(x)] |= 1 << time % width(x)


@subroutine
def _mark_plateau(x: Array, stop: int, end: int, marks: Array) -> None:
    """If the run of equal samples that ends at `end` is an extremum, mark its middle."""
    begin = end
    while x[begin - 1] == x[end]:
        begin -= 1
    # PyEMD skips a plateau that begins at the second sample. Before one at the first, it puts the signal's last step.
    if begin == START + 1 and begin < end:
        return
    step_in = x[stop - 1] - x[stop - 2] if begin == START else x[begin] - x[begin - 1]
    if step_in > 0 if x[end] > x[end + 1] else step_in < 0:
        middle = (begin + end) // 2
        mark(marks, x, middle + ((begin + end) & middle & 1))  # A half goes to the even sample.


@subroutine
def find_extrema(x: Array, stop: int, marks: Array, times: Array, values: Array) -> int:
    """Mark the extrema, and list them from slot `FIRST`. Returns the slot after the last."""
    step = width(x)
    blocks = range(START // step, (stop + step - 1) // step)
    x[START - 1] = np.nan  # No comparison holds beside a NaN, so neither end is an extremum.
    store(x, stop, full(x, np.nan))
    for block in blocks:
        i = block * step
        here = load(x, i)
        turn = (here - load(x, i - 1)) * (load(x, i + 1) - here)
        marks[np.uintp(block)] = bits(turn < 0)
        level = bits(turn == 0)
        while level:
            if level & 1 and x[i] != x[i + 1]:
                _mark_plateau(x, stop, i, marks)
            level, i = level >> 1, i + 1

    slot, time = FIRST, ramp(x) + START
    for block in blocks:
        marked = np.intp(marks[np.uintp(block)])
        store(times, slot, pick(time, _MARKED_FIRST, marked))
        store(values, slot, pick(load(x, block * step), _MARKED_FIRST, marked))
        slot += count_bits(marked)
        time += step
    return slot


@subroutine
def mirror(
    x: Array, edge: int, nearest: int, inward: int, count: int, marks: Array, times: Array, values: Array
) -> int:
    """Fill the slots beyond the extremum `nearest` to the sample `edge`, so that both envelopes reach it.

    `inward` is 1 at the start and -1 at the end, and `count` the number of extrema. Returns how many of the images
    fall within the signal.
    """
    second = values[nearest + inward]
    edge_is_knot = x[edge] <= second if values[nearest] > second else x[edge] >= second
    reach = 2 * times[nearest] - times[nearest + inward * (min(MIRRORED, count - 1) - 1)]
    about_extremum = not edge_is_knot and (reach - edge) * inward <= 0
    axis = times[nearest] if about_extremum else edge

    within = 0
    for outward in range(1, MIRRORED + 1):
        slot = nearest - inward * outward
        if about_extremum:
            original = outward
        elif edge_is_knot:
            original = outward - 2
        else:  # Each extremum's image is on its own envelope, so the two take turns in the other order.
            original = (outward - 1) ^ 1
        if original < 0:
            times[slot], values[slot] = edge, x[edge]
        elif original < count:
            times[slot] = 2 * axis - times[nearest + inward * original]
            values[slot] = values[nearest + inward * original]
        else:
            times[slot] = np.nan
        if (times[slot] - edge) * inward > 0:
            mark(marks, x, int(times[slot]))
            within += 1
    return within
