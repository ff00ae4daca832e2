"""From chunks of EEG to what is measured of each derivation, once a hop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ictal.channels.montage import montage_of, unique
from ictal.channels.sites import electrode
from ictal.detector.options import MontageChoice
from ictal.features import quality
from ictal.features.bands import band_powers
from ictal.features.conditioning import BRIDGED_S, Conditioner
from ictal.features.input_set import Windows
from ictal.features.lapses import LossCounter, NoiseFinder
from ictal.model.recipe import Recipe
from ictal.signals import Channel, Floats

_BATCH = 2048  # windows at a time, which bounds the memory that a long chunk takes
SPLICED_S = 10.0  # across a longer gap, the signal before it says little of the present
BRIEF_HOPS = 4
_DESCRIBED_S = 3.0
_USUAL_REFERENCES = ("Fz", "FCz", "Cz", "CPz", "Pz")


@dataclass(frozen=True)
class Setup:
    """What the hops from `start` on are about."""

    derivations: tuple[str, ...]
    electrodes: tuple[str, ...]
    sample_s: float
    start: float
    not_watched: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Hops:
    """Consecutive hops. The first axis of each array is the hop."""

    times: NDArray[np.float64]
    """Of each hop's newest sample."""
    ready: NDArray[np.bool_]
    """Whether enough signal has come for a verdict."""
    lost: NDArray[np.float64]
    """The seconds in which no electrode had a value of its own, bridged gaps included."""
    codes: quality.Codes
    """Why each of `Setup.electrodes` is left out, or that it is the reference."""
    measures: NDArray[np.float32]
    """`(hops, derivations, measures)`, as the input set's first stage gives them. NaN where there are none."""
    powers: NDArray[np.float32]
    """`(hops, derivations, bands)` of each hop alone, as `features.bands` gives them. NaN where not usable."""
    windows: NDArray[np.float32] | None = None
    """`(hops, derivations, samples)`: a view of the last seconds of signal, which a cache does not keep."""

    def recent(self, hop: int) -> Floats | None:
        return None if self.windows is None else self.windows[hop]

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "windows": None}


@dataclass(frozen=True)
class Gap:
    """Samples are missing from `start` to `end`."""

    start: float
    end: float
    handled: Literal["bridged", "spliced", "restarted"]
    """It was filled in; or its two sides were joined; or the window must fill again."""


@dataclass(frozen=True, eq=False)
class Conditioned:
    """Consecutive hops that have yet to be measured. The other fields are as in `Hops`."""

    times: NDArray[np.float64]
    ready: NDArray[np.bool_]
    lost: NDArray[np.float64]
    codes: quality.Codes
    powers: NDArray[np.float32]
    windows: Windows


class Measurer:
    """Conditions, inspects and measures the EEG `channels`. Its results do not depend on how the input is cut."""

    def __init__(
        self,
        recipe: Recipe,
        sampling_rate: float,
        channels: Sequence[str | Channel],
        start: float = 0.0,
        choice: MontageChoice = "auto",
    ) -> None:
        self._recipe, self._rate = recipe, sampling_rate
        self._shortest = round(recipe.shortest_s * recipe.sampling_rate)
        montage, labels = montage_of(channels, choice), [c if isinstance(c, str) else c.label for c in channels]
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
        self._measure, self._hops = recipe.input_set.measure(recipe, montage.names), 0
        good_hops = recipe.input_set.recovery_hops or math.ceil(recipe.window / recipe.hop) + 1
        self._electrode_states = quality.Debouncer(len(self._rows), good_hops)
        self._derivation_states = quality.Debouncer(len(self.setup.derivations), quality.GOOD_HOPS)
        self._noise = NoiseFinder(recipe.sampling_rate)
        self._restart(start)

    @property
    def end(self) -> float:
        """The time at which the next sample is due."""
        return self._start + self._received / self._rate

    def push(self, eeg: Floats, start: float | None = None) -> Iterator[Hops | Gap]:
        """Measure `(channels, samples)`, whose first sample is at `start` if that is later than was due."""
        return map(self.measure, self.condition(eeg, start))

    def condition(self, eeg: Floats, start: float | None = None) -> Iterator[Conditioned | Gap]:
        """The first half of `push`. It shares no state with the second."""
        missing = 0 if start is None else round((start - self.end) * self._rate)
        if start is not None and missing > 0:
            yield from self._cross_gap(start, missing)
        piece = max(_BATCH // len(self.setup.derivations), 1) * round(self._recipe.hop_s * self._rate)
        for first in range(0, eeg.shape[1], piece):
            yield from self._take(eeg[self._rows, first : first + piece])

    def _cross_gap(self, end: float, missing: int) -> Iterator[Conditioned | Gap]:
        if missing <= BRIDGED_S * self._rate:
            yield Gap(self.end, end, "bridged")
            yield from self._take(np.full((len(self._rows), missing), np.nan))
        elif missing <= SPLICED_S * self._rate and self._recipe.input_set.shortest_s:
            yield Gap(self.end, end, "spliced")
            self._start += (missing - 1) / self._rate
            # Across one missing sample, the conditioner joins the two sides without a step.
            yield from self._take(np.full((len(self._rows), 1), np.nan))
        else:
            yield Gap(self.end, end, "restarted")
            self._restart(end)

    def _restart(self, start: float) -> None:
        recipe, rows = self._recipe, len(self._rows)
        self._start, self._received, self._blank_hops = start, 0, 0
        self._pending: list[Floats] = []
        self._conditioner = Conditioner(rows, self._rate, recipe.sampling_rate, recipe.band)
        self._inspector = quality.Inspector(
            rows, self._rate, recipe.hop_s, filtered=bool(recipe.band and recipe.band[1] <= 45)
        )
        self._losses = LossCounter(rows, self._rate)
        self._signal = np.zeros((len(self.setup.derivations), recipe.window), np.float32)
        self._next_end = recipe.hop + self._shortest % recipe.hop  # so that a hop ends as soon as it can be judged
        self._due = self._conditioner.needed(np.array(self._next_end))

    def _take(self, raw: Floats) -> Iterator[Conditioned]:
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
        raw, rest = np.split(np.concatenate(self._pending, axis=1, dtype=np.float64), bounds[-1:], axis=1)
        self._pending = [rest.copy()]

        conditioned = conditioner.push(raw, int(ends[count - 1]))
        fresh = count * recipe.hop
        codes = self._inspector.push(raw, bounds, quality.block_rms(conditioned, count, recipe.hop))
        reference, blank_for = self._reference.push(codes), self._blank_runs(codes)
        brief = ((blank_for > 0) & (blank_for <= BRIEF_HOPS))[:, None]
        codes[reference | brief] = quality.GOOD
        states = self._electrode_states.push(codes)
        derived = conditioned[self._plus]
        derived[self._paired] -= conditioned[self._minus[self._paired]]
        # Two electrodes that are bridged look sound apart, and flat together.
        rms = quality.block_rms(derived, count, recipe.hop)
        shorted = self._derivation_states.push((((rms < quality.FLAT_UV) & ~brief) * quality.FLAT).astype(np.int8))
        usable = (states[:, self._plus] | states[:, self._minus] | shorted) == quality.GOOD
        usable[blank_for > 0] = False
        states[reference] = quality.REFERENCE

        self._signal = np.concatenate([self._signal[:, -recipe.window :], derived], axis=1, dtype=np.float32)
        windows = sliding_window_view(self._signal, recipe.window, axis=1)[:, recipe.hop - fresh - 1 :: recipe.hop]
        windows = windows.swapaxes(0, 1)
        times = self._start + (needed[:count] - 1) / self._rate
        ready = ends[:count] >= self._shortest
        noise = self._noise.push(windows[..., -recipe.hop :], rms, usable)
        usable[noise], states[noise[:, None] & (states == quality.GOOD)] = False, quality.NOISE
        powers = band_powers(windows[..., -recipe.hop :], recipe.sampling_rate)
        powers[~usable] = np.nan
        if recipe.input_set.shortest_s:
            usable &= ready[:, None]
        numbers, self._hops = self._hops + np.arange(count), self._hops + count
        lost, filled = self._losses.push(raw, bounds) / self._rate, np.minimum(ends[:count], recipe.window)
        yield Conditioned(times, ready, lost, states, powers, Windows(windows, filled, usable, numbers))

    def _blank_runs(self, codes: quality.Codes) -> NDArray[np.int64]:
        """For how many hops all electrodes have been empty or flat, if the input set can judge across a gap.

        That is how some amplifiers fill a dropout. A brief one is no fault of an electrode, so none has to recover.
        """
        blank = ((codes == quality.MISSING) | (codes == quality.FLAT)).all(axis=1)
        runs = np.zeros(len(codes), np.int64)
        for hop, is_blank in enumerate(blank.tolist() if self._recipe.input_set.shortest_s else ()):
            runs[hop] = self._blank_hops = self._blank_hops + 1 if is_blank else 0
        return runs

    def measure(self, step: Conditioned | Gap) -> Hops | Gap:
        """The second half of `push`."""
        if isinstance(step, Gap):
            return step
        parts = _mirrored(step.windows) if self._recipe.input_set.shortest_s else [step.windows]
        measures = np.concatenate([self._measure(part) for part in parts])
        recent = step.windows.samples[..., -round(_DESCRIBED_S * self._recipe.sampling_rate) :]
        return Hops(step.times, step.ready, step.lost, step.codes, measures, step.powers, recent)


def _mirrored(windows: Windows) -> Iterator[Windows]:
    """The windows that have not filled, behind their own mirror image, and then the others."""
    samples, length = windows.samples, windows.samples.shape[-1]
    short = int(np.count_nonzero(windows.filled < length))
    padded = [
        np.pad(samples[i, :, -n:], ((0, 0), (length - n, 0)), "reflect") for i, n in enumerate(windows.filled[:short])
    ]
    for part, at in ((np.array(padded), slice(short)), (samples[short:], slice(short, None))):
        if len(part):
            yield Windows(part, windows.filled[at], windows.usable[at], windows.numbers[at])
