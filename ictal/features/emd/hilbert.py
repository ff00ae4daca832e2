"""The Hilbert transform of an IMF, in float32, without leaving compiled code.

It is a convolution, done here as a product of polynomials modulo X^N + 1, where N is a power of two. The first half
of a real array serves as the real part and the second half as the imaginary, which gives the remainder modulo
X^(N/2) − i. Each stage of an FFT splits a remainder modulo X^2L − w² into those modulo X^L − w and X^L + w. It stops
when a remainder fills one vector, and multiplies that by a matrix, so that no lanes need shuffling.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ictal.compiled import subroutine
from ictal.features.emd.extrema import START
from ictal.features.emd.lanes import MOST_LANES, Array, full, load, pick, store

_LANES = MOST_LANES
_SWAPPED_PAIRS = np.tile(np.arange(_LANES, dtype=np.int32).reshape(-1, 2)[:, ::-1], _LANES // 2)


class Plan(NamedTuple):
    """The tables for one length of signal."""

    fade: Array
    """N weights that take the signal smoothly to zero at its ends, whose jumps would otherwise ring."""
    roots: Array
    """w at each node of the tree of splits, as (real, imaginary). Node k has the children 2k and 2k + 1."""
    diagonals: Array
    """The diagonals of each leaf's matrix, from the top right: 16 real parts, then 16 imaginary.

    Every other diagonal is zero, and here repeats the one before, so that one product serves two columns.
    """


def faded_samples(samples: int) -> int:
    """How many samples at each end are faded, and so not fit to measure."""
    return max(1, samples // 128)


@lru_cache(maxsize=8)
def plan_for(samples: int) -> Plan:
    size = 1 << (samples - 2).bit_length()  # The last sample fades to zero, so 4097 samples fit in 4096.
    index = np.arange(size)
    fade = np.sin(np.pi / 2 * np.clip(np.minimum(index, samples - 1 - index) / faded_samples(samples), 0, 1)) ** 2
    response = np.zeros(size)
    response[1::2] = 2 / size / np.sin(np.pi * index[1::2] / size)

    remainders = response[None, : size // 2] + 1j * response[None, size // 2 :]
    moduli, roots = np.array([1j]), [np.zeros(1, complex)]
    while remainders.shape[1] > _LANES:
        root = np.sqrt(moduli)
        low, high = np.split(remainders / 2, 2, axis=1)  # Halved, since each stage back will double.
        remainders = np.hstack([low + root[:, None] * high, low - root[:, None] * high]).reshape(2 * len(root), -1)
        moduli = np.column_stack([root, -root]).ravel()
        roots.append(root)
    diagonals, nodes = np.hstack([moduli[:, None] * remainders, remainders]), np.concatenate(roots)
    diagonals[:, 2::2] = diagonals[:, 1:-1:2]
    tables = fade, np.column_stack([nodes.real, nodes.imag]), np.hstack([diagonals.real, diagonals.imag])
    return Plan(*(table.astype(np.float32) for table in tables))


@subroutine
def _split(real: Array, imag: Array, roots: Array) -> None:
    node, span = 1, len(real) // 2
    while span >= _LANES:
        for start in range(0, len(real), 2 * span):
            cos, sin = roots[np.uintp(node), 0], roots[np.uintp(node), 1]
            for i in range(start, start + span, _LANES):
                a, b, c, d = load(real, i), load(imag, i), load(real, i + span), load(imag, i + span)
                turned_c, turned_d = cos * c - sin * d, cos * d + sin * c
                store(real, i, a + turned_c)
                store(imag, i, b + turned_d)
                store(real, i + span, a - turned_c)
                store(imag, i + span, b - turned_d)
            node += 1
        span //= 2


@subroutine
def _multiply(real: Array, imag: Array, diagonals: Array) -> None:
    for leaf in range(len(diagonals)):
        i = leaf * _LANES
        product_real = product_imag = full(real, 0)
        for pair in range(_LANES // 2):
            a, b = pick(load(real, i), _SWAPPED_PAIRS, pair), pick(load(imag, i), _SWAPPED_PAIRS, pair)
            c, d = load(diagonals[leaf], _LANES - 2 * pair), load(diagonals[leaf], 3 * _LANES - 2 * pair)
            product_real += a * c - b * d
            product_imag += a * d + b * c
        store(real, i, product_real)
        store(imag, i, product_imag)


@subroutine
def _join(real: Array, imag: Array, roots: Array) -> None:
    span = _LANES
    while span < len(real):
        node = len(real) // (2 * span)
        for start in range(0, len(real), 2 * span):
            cos, sin = roots[np.uintp(node), 0], roots[np.uintp(node), 1]
            for i in range(start, start + span, _LANES):
                a, b, c, d = load(real, i), load(imag, i), load(real, i + span), load(imag, i + span)
                store(real, i, a + c)
                store(imag, i, b + d)
                store(real, i + span, cos * (a - c) + sin * (b - d))
                store(imag, i + span, cos * (b - d) - sin * (a - c))
            node += 1
        span *= 2


@subroutine
def hilbert(x: Array, samples: int, plan: Plan, out: Array) -> None:
    """Write to `out[:N]` the Hilbert transform of the faded `x[START : START + samples]`."""
    size = len(plan.fade)
    store(x, START + samples, full(x, 0))
    for i in range(0, size, _LANES):
        store(out, i, load(x, START + i) * load(plan.fade, i) if i < samples else full(x, 0))
    real, imag = out[: size // 2], out[size // 2 : size]
    _split(real, imag, plan.roots)
    _multiply(real, imag, plan.diagonals)
    _join(real, imag, plan.roots)
