"""When the whole source carries no EEG: its samples are lost or filled in, or only the amplifier's noise is left."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from ictal.features.bands import EDGES_HZ, band_powers
from ictal.features.conditioning import BRIDGED_S, LARGEST_UV
from ictal.signals import Floats

_SHORTEST_FILL_S = 0.03  # under a packet, but over the repeats by which a source may raise its rate
_FEWEST_ROWS = 4  # Fewer may all keep their values by chance, or at a rail.

_NOISE_HOPS = 15  # Real EEG, under anaesthesia too, has been seen to stay as small as noise for 12 s.
_NOISE_UV, _BACK_UV = 2.0, 2.7  # RMS after filtering. Real EEG from close electrodes, at half its gain, stays under 3.
_SLOW, _FAST = slice(1, 4), slice(5, 7)  # 2.5 to 10.5 and 14.5 to 26.5 Hz, which every rate passes
_EVEN = 2.5  # EEG is denser in the slow bands than in the fast ones by more than this


class LossCounter:
    """Counts the samples that have a value in no row, and those that a recorder filled in with zeros or the last one.

    A fill counts in the hop in which it ends. One that is too long to bridge is left to the rules for flat electrodes.
    """

    def __init__(self, rows: int, sampling_rate: float) -> None:
        self._shortest, self._longest = max(_SHORTEST_FILL_S * sampling_rate, 3), BRIDGED_S * sampling_rate
        self._last, self._held = np.full(rows, np.nan), 0

    def push(self, raw: Floats, bounds: NDArray[np.int64]) -> NDArray[np.intp]:
        """How many between each two `bounds` of `(rows, samples)`."""
        suspects = np.flatnonzero(~(np.abs(raw[0]) < LARGEST_UV))
        empty = suspects[~(np.abs(raw[:, suspects]) < LARGEST_UV).any(axis=0)]
        lost = np.searchsorted(empty, bounds)
        if len(raw) >= _FEWEST_ROWS:
            ends, lengths = self._fills(raw)
            lost += np.append(0, lengths).cumsum()[np.searchsorted(ends, bounds)]
        return np.diff(lost)

    def _fills(self, raw: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The first sample after each, and its length."""
        same = 1 + np.flatnonzero((raw[0, 1:] == raw[0, :-1]) & (raw[-1, 1:] == raw[-1, :-1]))
        held = np.zeros(raw.shape[1], bool)
        held[0], held[same] = (raw[:, 0] == self._last).all(), (raw[:, same] == raw[:, same - 1]).all(axis=0)
        held &= np.abs(raw[0]) < LARGEST_UV
        fresh = np.concatenate([[-1 - self._held], np.flatnonzero(~held)])
        self._last, self._held = raw[:, -1].copy(), raw.shape[1] - 1 - int(fresh[-1])
        lengths = np.diff(fresh) - 1
        fills = (lengths >= self._shortest) & (lengths <= self._longest)
        return fresh[1:][fills], lengths[fills]


class NoiseFinder:
    """Finds the hops in which every derivation has long been tiny, and as even over frequency as an amplifier is.

    One derivation alone proves nothing, since neighbouring electrodes can be that much alike. The first hop that is
    larger is judged again, so a seizure that rises out of a suppressed EEG is seen no later.
    """

    def __init__(self, sampling_rate: float) -> None:
        self._small: deque[Floats] = deque(maxlen=_NOISE_HOPS)
        self._rate, self._noise = sampling_rate, False

    def push(self, hops: NDArray[np.float32], rms: Floats, usable: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """`hops` are `(hops, derivations, samples)`, and the other two have a value for each hop and derivation."""
        noise = np.zeros(len(hops), bool)
        for hop, largest in enumerate(np.fmax.reduce(np.where(usable, rms, np.nan), axis=1).tolist()):
            if largest < (_BACK_UV if self._noise else _NOISE_UV):
                rows = hops[hop, usable[hop]]
                self._small.append(band_powers(rows - rows.mean(axis=1, keepdims=True), self._rate).mean(axis=0))
                noise[hop] = self._noise = len(self._small) == _NOISE_HOPS and self._is_even()
            else:
                self._small.clear()
                self._noise = False
        return noise

    def _is_even(self) -> bool:
        power, widths = np.sum(self._small, axis=0), np.diff(EDGES_HZ)
        slow, fast = (power[bands].sum() / widths[bands].sum() for bands in (_SLOW, _FAST))
        return bool(slow < (1.5 if self._noise else 1) * _EVEN * fast)
