"""Raise the score where the EEG looks like this patient's seizures, and lower it where like their false alarms."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ictal.channels.sites import electrode, sites_in
from ictal.compiled import kernel
from ictal.features.bands import BANDS, levels
from ictal.features.baseline import Baseline
from ictal.model.patient import FalseAlarmPattern, Patient, SeizurePattern
from ictal.signals import Floats

_SMOOTHED_HOPS = 2.5
_NOISE = 0.25  # levels wander by about this much, which says nothing of likeness
_FULL_LIKENESS = 0.4  # of the way from a false alarm's `least` to 1
_LAPSE_HOPS = (
    20  # counted beyond a false alarm's `longest`, so that a lapse of likeness does not bring its penalty back
)
_LINGERING = 0.9  # of a penalty is left a hop later, since a score outlasts what raised it


def rows_of(wanted: Sequence[str], derivations: Sequence[str]) -> list[int] | None:
    """Where each of `wanted` is among `derivations`, however it is spelt; None if one is missing."""

    def sites(name: str) -> tuple[str | None, ...]:
        return tuple(map(electrode, sites_in(name))) or (name.casefold(),)

    free: dict[tuple[str | None, ...], list[int]] = {}
    for row, name in enumerate(derivations):
        free.setdefault(sites(name), []).append(row)
    rows = [free[key].pop(0) for key in map(sites, wanted) if free.get(key)]
    return rows if len(rows) == len(wanted) else None


@kernel()
def _smooth(found: Floats, state: Floats) -> None:
    """In place, along the first axis. NaN stays, and is passed over."""
    for hop in range(len(found)):
        for i in range(state.size):
            if not np.isnan(found[hop, i]):
                step = (found[hop, i] - state[i]) / _SMOOTHED_HOPS
                state[i] = found[hop, i] = found[hop, i] if np.isnan(state[i]) else state[i] + step


@kernel(fastmath={"reassoc"})
def _products(rows: Floats, patterns: Floats) -> Floats:
    """`rows @ patterns.T`, but with rounding that does not depend on the number of rows."""
    result = np.empty((len(rows), len(patterns)))
    for row in range(len(rows)):
        for pattern in range(len(patterns)):
            total = 0.0
            for i in range(rows.shape[1]):
                total += rows[row, i] * patterns[pattern, i]
            result[row, pattern] = total
    return result


class Changes:
    """How far each band of each derivation is from its usual level."""

    def __init__(self, derivations: int) -> None:
        self._state, self._baseline = np.full(derivations * BANDS, np.nan, np.float32), Baseline(derivations, BANDS)

    def push(self, powers: Floats, frozen: NDArray[np.bool_]) -> Floats:
        """From `(hops, derivations, bands)` to `(hops, derivations · bands)`, with 0 where not usable."""
        found = np.ascontiguousarray(levels(powers), np.float32)
        _smooth(found.reshape(len(found), -1), self._state)
        return np.asarray(np.nan_to_num(found - self._baseline.push(found, frozen)[1])).reshape(len(found), -1)


def match(pattern: SeizurePattern, changes: Floats) -> Floats:
    along = _products(changes, np.array([pattern.weights], np.float32))[:, 0] + pattern.bias
    return np.asarray(along / np.sqrt(np.maximum(np.linalg.norm(changes, axis=1) / pattern.size, 1)))


class Bonus:
    """The log-odds that each hop gains."""

    def __init__(self, patterns: Sequence[SeizurePattern]) -> None:
        self._patterns, self._last = patterns, [0.0] * len(patterns)

    def push(self, changes: Floats) -> Floats:
        gains = np.zeros(len(changes))
        for number, pattern in enumerate(self._patterns):
            earned = np.clip(pattern.slope * (match(pattern, changes) - pattern.least), 0, pattern.most)
            for hop, gain in enumerate(earned.tolist()):
                # A seizure's match flickers, so the gain falls no faster than it rises.
                self._last[number] += min(max(gain - self._last[number], -pattern.rise), pattern.rise)
                gains[hop] = max(gains[hop], self._last[number])
        return gains


def marked(changes: Floats) -> Floats:
    """What is left of the changes without the background's wandering."""
    return np.asarray(changes - changes.clip(-_NOISE, _NOISE), np.float32)


def likeness(changes: Floats, patterns: Floats) -> Floats:
    """`(hops, patterns)`: 1 for the same `marked` changes in shape and size, and 0 for unrelated ones."""
    rows = marked(changes)
    squares = (rows**2).sum(axis=1)[:, None] + (patterns**2).sum(axis=1)
    return np.asarray(2 * _products(rows, patterns) / (squares + 1e-3))


class Penalty:
    """The log-odds that each hop loses."""

    def __init__(self, patterns: Sequence[FalseAlarmPattern], width: int) -> None:
        self._patterns = np.array([pattern.changes for pattern in patterns], np.float32).reshape(-1, width)
        limits = [(pattern.least, pattern.most, pattern.longest) for pattern in patterns]
        self._least, self._most, self._longest = np.array(limits).reshape(-1, 3).T
        self._alike_for, self._last = np.zeros(len(patterns)), 0.0

    def push(self, changes: Floats) -> Floats:
        shares = (likeness(changes, self._patterns) - self._least) / (_FULL_LIKENESS * (1 - self._least))
        losses = np.zeros(len(changes))
        if not (self._last or self._alike_for.any() or (shares > 0).any()):
            return losses
        for hop, share in enumerate(shares.clip(0, 1)):
            self._alike_for = np.clip(self._alike_for + np.where(share > 0, 1, -2), 0, self._longest + _LAPSE_HOPS)
            loss = float((share * self._most)[self._alike_for <= self._longest].max(initial=0))
            losses[hop] = self._last = max(loss, _LINGERING * self._last - 1e-3)
        return losses


class Correction:
    """What a `Patient` adds to the log-odds of their derivations, which are in `rows`."""

    def __init__(self, patient: Patient, rows: list[int]) -> None:
        self._rows, self._bonus = rows, Bonus(patient.seizures)
        self._changes, self._penalty = Changes(len(rows)), Penalty(patient.false_alarms, len(rows) * BANDS)

    def apply(self, log_odds: Floats, powers: Floats, frozen: NDArray[np.bool_]) -> Floats:
        """Correct `(hops, derivations)` in place, and return the changes that decided it."""
        changes = self._changes.push(powers[:, self._rows], frozen)
        log_odds[:, self._rows] += (self._bonus.push(changes) - self._penalty.push(changes))[:, None]
        return changes
