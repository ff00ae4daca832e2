"""From chunks of EEG to what is measured of each derivation, once a hop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ictal.channels.montage import as_recorded, derive, electrode, unique
from ictal.detector.options import MontageChoice
from ictal.features import quality, rhythm
from ictal.features.conditioning import BRIDGED_S, LARGEST_UV, Conditioner
from ictal.features.context import MEASURES
from ictal.features.emd.features import envelope_with_recent, extract_features, feature_names
from ictal.model.recipe import Recipe
from ictal.signals import Floats
from ictal.threads import map_in_threads

_BATCH = 2048  # windows at a time, which bounds the memory that a long chunk takes
_BLOCK = 128  # windows for one thread at a time, which stay in its cache
_USUAL_REFERENCES = ("Fz", "FCz", "Cz", "CPz", "Pz")


@dataclass(frozen=True)
class Setup:
    """What the hops from `start` on are about."""

    derivations: tuple[str, ...]
    electrodes: tuple[str, ...]
    sample_s: float
    start: float


@dataclass(frozen=True, eq=False)
class Hops:
    """Consecutive hops. The first axis of each array is the hop."""

    times: NDArray[np.float64]
    """Of each hop's newest sample."""
    whole: NDArray[np.bool_]
    """Whether a whole window ends there."""
    lost: NDArray[np.float64]
    """The seconds in which no electrode had a value, bridged gaps included."""
    trouble: quality.Codes
    """Why each of `Setup.electrodes` is left out, or that it is the reference."""
    measures: NDArray[np.float32]
    """`(hops, derivations, measures)`: the ten features, then those of the last seconds. NaN where there are none."""


@dataclass(frozen=True)
class Gap:
    """Samples are missing from `start` to `end`. After one that is not `bridged`, the window must fill again."""

    start: float
    end: float
    bridged: bool


def _lost_samples(raw: Floats, bounds: NDArray[np.int64]) -> NDArray[np.intp]:
    """Between each two bounds, how many samples have a value in no row."""
    suspects = np.flatnonzero(~(np.abs(raw[0]) < LARGEST_UV))
    lost = suspects[~(np.abs(raw[:, suspects]) < LARGEST_UV).any(axis=0)]
    return np.diff(np.searchsorted(lost, bounds))


class Measurer:
    """The part of the detector that needs no classifier. Its results do not depend on how the input is cut."""

    def __init__(
        self,
        recipe: Recipe,
        sampling_rate: float,
        labels: Sequence[str],
        start: float = 0.0,
        choice: MontageChoice = "auto",
    ) -> None:
        self._recipe, self._rate = recipe, sampling_rate
        montage = derive(labels) if choice == "auto" else as_recorded(labels)
        self._rows = sorted({row for pair in montage.pairs for row in pair if row is not None})
        names = unique(labels)
        self.setup = Setup(montage.names, tuple(names[row] for row in self._rows), 1 / sampling_rate, start)
        place: dict[int | None, int] = {row: index for index, row in enumerate(self._rows)}
        self._plus = np.array([place[plus] for plus, _ in montage.pairs])
        self._minus = np.array([place.get(minus, place[plus]) for plus, minus in montage.pairs])
        self._paired = np.flatnonzero(self._plus != self._minus)
        linked = {row for pair in montage.pairs if None not in pair for row in pair}
        self._reference = quality.ReferenceFinder(
            [row in linked and electrode(labels[row]) in _USUAL_REFERENCES for row in self._rows]
        )
        # Without context, a model cannot tell the last seconds from the trouble that is still in its window.
        good_hops = quality.GOOD_HOPS if recipe.context else math.ceil(recipe.window / recipe.hop) + 1
        self._electrode_states = quality.Debouncer(len(self._rows), good_hops)
        self._derivation_states = quality.Debouncer(len(self.setup.derivations), quality.GOOD_HOPS)
        self._restart(start)

    @property
    def end(self) -> float:
        """The time at which the next sample is due."""
        return self._start + self._received / self._rate

    def push(self, eeg: Floats, start: float | None = None) -> Iterator[Hops | Gap]:
        """Measure `(channels, samples)`, whose first sample is at `start` if that is later than was due."""
        missing = 0 if start is None else round((start - self.end) * self._rate)
        if start is not None and missing > BRIDGED_S * self._rate:
            yield Gap(self.end, start, bridged=False)
            self._restart(start)
        elif start is not None and missing > 0:
            yield Gap(self.end, start, bridged=True)
            yield from self._take(np.full((len(self._rows), missing), np.nan))
        piece = max(_BATCH // len(self.setup.derivations), 1) * round(self._recipe.hop_s * self._rate)
        for first in range(0, eeg.shape[1], piece):
            yield from self._take(eeg[self._rows, first : first + piece].astype(np.float64))

    def _restart(self, start: float) -> None:
        recipe, rows = self._recipe, len(self._rows)
        self._start, self._received = start, 0
        self._pending: list[Floats] = []
        self._conditioner = Conditioner(rows, self._rate, recipe.sampling_rate, recipe.band)
        self._inspector = quality.Inspector(rows, self._rate)
        self._signal = np.zeros((len(self.setup.derivations), recipe.window), np.float32)
        self._next_end = recipe.hop + recipe.window % recipe.hop  # so that a hop ends where the first window does
        self._due = self._conditioner.needed(np.array(self._next_end))

    def _take(self, raw: Floats) -> Iterator[Hops]:
        """Hold samples back until they complete a hop, so that small chunks cost little."""
        self._pending.append(raw)
        self._received += raw.shape[1]
        if self._received < self._due:
            return
        recipe, conditioner = self._recipe, self._conditioner
        reach = int((self._received + 1) * recipe.sampling_rate / self._rate)
        ends = np.arange(self._next_end, reach + 2 * recipe.hop, recipe.hop)
        needed = conditioner.needed(ends)
        count = int(np.count_nonzero(needed <= self._received))
        self._next_end, self._due = int(ends[count]), needed[count]
        bounds = np.concatenate([[0], needed[:count] - conditioner.consumed])
        raw, rest = np.split(np.concatenate(self._pending, axis=1), bounds[-1:], axis=1)
        self._pending = [rest]

        conditioned = conditioner.push(raw, int(ends[count - 1]))
        fresh = count * recipe.hop
        codes = self._inspector.push(raw, bounds, quality.block_rms(conditioned[:, -fresh:], recipe.hop))
        reference = self._reference.push(codes)
        codes[reference] = quality.GOOD
        trouble = self._electrode_states.push(codes)
        derived = conditioned[self._plus]
        derived[self._paired] -= conditioned[self._minus[self._paired]]
        # Two electrodes that are bridged look sound apart, and flat together.
        flat = quality.block_rms(derived[:, -fresh:], recipe.hop) < quality.FLAT_UV
        shorted = self._derivation_states.push((flat * quality.FLAT).astype(np.int8))
        usable = (trouble[:, self._plus] | trouble[:, self._minus] | shorted) == quality.GOOD
        trouble[reference] = quality.REFERENCE

        self._signal = np.concatenate([self._signal[:, -recipe.window :], derived], axis=1, dtype=np.float32)
        windows = sliding_window_view(self._signal, recipe.window, axis=1)[:, recipe.hop - fresh - 1 :: recipe.hop]
        times = self._start + (needed[:count] - 1) / self._rate
        whole = ends[:count] >= recipe.window
        yield Hops(
            times,
            whole,
            _lost_samples(raw, bounds) / self._rate,
            trouble,
            self._measure(windows.swapaxes(0, 1), ends[:count], usable),
        )

    def _measure(self, windows: Floats, filled: NDArray[np.int64], usable: NDArray[np.bool_]) -> NDArray[np.float32]:
        recipe, rate = self._recipe, self._recipe.sampling_rate
        names = MEASURES if recipe.context else feature_names(recipe.features)
        measures = np.full((*usable.shape, len(names)), np.nan, np.float32)

        def measure_block(block: tuple[NDArray[np.intp], NDArray[np.intp]]) -> None:
            hops, rows = block
            whole = filled[hops] >= recipe.window
            chosen = hops[whole], rows[whole]
            if not recipe.context:
                measures[chosen] = extract_features(
                    windows[chosen], rate, recipe.features, sifts=recipe.sifts, emd=recipe.emd
                )
                return
            last = -len(rhythm.NAMES)
            measures[hops, rows, last:] = rhythm.measure(windows[hops, rows, -rhythm.SAMPLES :], rate)
            measures[*chosen, :last] = envelope_with_recent(windows[chosen], rate, rhythm.SAMPLES, recipe.sifts)

        hops, rows = np.nonzero(usable & (filled >= rhythm.SAMPLES)[:, None])
        map_in_threads(
            measure_block, [(hops[i : i + _BLOCK], rows[i : i + _BLOCK]) for i in range(0, len(hops), _BLOCK)]
        )
        return measures
