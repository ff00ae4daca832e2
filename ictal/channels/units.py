"""From the unit that a source declares, checked against its signal, to microvolts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ictal.errors import InputError
from ictal.signals import Floats, Role

POSSIBLE_UV = (0.002, 1e6)
"""No amplifier is quieter than this, or takes more, whatever is plugged into it."""
PLAUSIBLE_UV = (0.15, 5000.0)
"""Amplitudes at which a declared unit is believed: from an amplifier's own noise to a violent artefact."""
GUESSED_UV = (1.0, 1000.0)
"""Amplitudes at which a unit may be guessed. Units lie a thousandfold apart, so at most one fits."""
TYPICAL_UV = (2.0, 300.0)
"""Amplitudes at which a few channels uphold the declared unit against all the others."""

_PREFIXES = {"": 1e6, "m": 1e3, "milli": 1e3, "u": 1.0, "μ": 1.0, "micro": 1.0, "mu": 1.0, "n": 1e-3, "nano": 1e-3}
_VOLTAGE = re.compile(rf"([0-9]*\.?[0-9]{{1,12}}(?:e[-+]?[0-9]{{1,2}})?)? ?({'|'.join(_PREFIXES)})[ -]?v(?:olts?)?")
_POWERS_OF_TEN = {"0": 1e6, "-3": 1e3, "-6": 1.0, "-9": 1e-3}  # as mne-lsl writes volts to nanovolts
UNIT_NAMES = {1.0: "microvolts", 1e3: "millivolts", 1e6: "volts"}
"""The units that may be guessed. Nanovolts are not: electrodes that are not on yet look the same."""


def microvolts_per(unit: str) -> float | None:
    """How many microvolts one `unit` is, such as "mV", "microvolts" or "0.1 µV"; None if it is no voltage."""
    text = unit.strip().casefold()  # which also turns the micro sign into a mu
    if match := _VOLTAGE.fullmatch(text):
        return float(match[1] or 1) * _PREFIXES[match[2]] or None
    return _POWERS_OF_TEN.get(text)


def amplitudes(samples: Floats, sampling_rate: float) -> Floats:
    """Each channel's median standard deviation over half a second, which ignores offset and drift. 0 if flat."""
    length = min(max(round(sampling_rate / 2), 8), samples.shape[1])
    if length <= 1:
        return np.zeros(len(samples))
    count = samples.shape[1] // length
    pieces = samples[:, : count * length].astype(np.float64).reshape(len(samples), count, length)
    pieces[~(np.abs(pieces) < 1e100).all(axis=2)] = 0
    spreads = np.sort((pieces - pieces[..., :1]).std(axis=2))  # exactly 0 on a constant, whatever the offset
    flat = np.minimum((spreads == 0).sum(axis=1), count - 1)
    middle = np.column_stack([flat + count - 1, flat + count]) // 2
    return np.asarray(np.take_along_axis(spreads, middle, axis=1).mean(axis=1))


@dataclass(frozen=True, eq=False)
class Scaling:
    factors: Floats
    """What to multiply each channel by; 1 for one that is neither EEG nor ECG."""
    notes: tuple[str, ...]
    """What was assumed, for the user."""
    checked: bool
    """False where no EEG could vouch for its unit: it was flat, or only hum or noise."""
    certain: bool = False
    """Whether there is no need to look again: the user named the unit, or typical EEG bore out the declared one."""


def choose_scaling(
    samples: Floats,
    sampling_rate: float,
    roles: Sequence[Role],
    units: Sequence[str],
    unit: str | None = None,
    current: Floats | None = None,
) -> Scaling:
    """Bring EEG and ECG to microvolts, given some seconds of `samples` in their declared `units`.

    Channels of one role and unit are judged together. A unit that is missing, or that their signal rules out, is
    replaced by the one that fits. The user's `unit` replaces the declared ones, and no guess overrides it. `current`
    has the factors of an earlier choice, which stay while they are plausible.
    """
    factors, notes = np.ones(len(roles)), []
    checked, certain = False, True
    eeg_factors: dict[str, float] = {}
    for role in ("eeg", "ecg"):
        own = [row for row in range(len(roles)) if roles[row] == role]
        for declared in dict.fromkeys(units[row] for row in own):
            rows = [row for row in own if units[row] == declared]
            evidence = _weigh(samples[rows], sampling_rate, role)
            earlier = None if current is None else float(current[rows[0]])
            choice = _fit(declared, evidence, role, earlier) if unit is None else _obey(unit, evidence, role)
            factor = choice.factor or earlier or eeg_factors.get(declared) or microvolts_per(declared) or 1.0
            factors[rows] = factor
            notes += [choice.note] if choice.note else []
            certain &= choice.certain
            if role == "eeg":
                eeg_factors[declared] = factor
                checked |= choice.factor is not None and len(evidence.amplitudes) > 0
    return Scaling(factors, tuple(notes), checked, certain and checked)


@dataclass(frozen=True, eq=False)
class _Evidence:
    amplitudes: Floats
    """Of each stretch of each channel that may speak for the unit."""
    physiological: bool
    """Whether those look like EEG or ECG. If not, they may be an amplifier's noise, or lie under much hum."""

    @property
    def amplitude(self) -> float:
        return float(np.median(self.amplitudes)) if len(self.amplitudes) else 0.0


@dataclass(frozen=True)
class _Choice:
    factor: float | None
    """None where the signal does not tell."""
    note: str | None = None
    certain: bool = False


def _obey(unit: str, evidence: _Evidence, role: str) -> _Choice:
    factor = microvolts_per(unit)
    assert factor, "SourceOptions has checked it"
    if role == "eeg" and 0 < evidence.amplitude * factor < 1e-3:
        raise InputError(f"with --unit {unit} the EEG is only {evidence.amplitude * factor:.2g} µV; try --unit V")
    return _Choice(factor, certain=True)


def _fit(declared: str, evidence: _Evidence, role: str, current: float | None) -> _Choice:
    amplitude, factor = evidence.amplitude, microvolts_per(declared)
    if not amplitude:
        return _Choice(None)
    # An artefact can make a stretch or two typical in a wrong unit, but not one in eight.
    if factor and _within(evidence.amplitudes * factor, TYPICAL_UV).mean() >= 1 / 8:
        return _Choice(factor, certain=evidence.physiological)
    for candidate in filter(None, (current, factor)):
        if _within(amplitude * candidate, PLAUSIBLE_UV):
            return _Choice(candidate)

    signal = role.upper()
    claim = f"is declared in {declared!r} but" if declared.strip() else "has no unit and"
    seen = f"the {signal} {claim} has an amplitude of {amplitude:.3g}"
    too_large = f"{seen}, too large for {signal}: check the electrodes, or give --unit"
    if (believed := current or factor) and not evidence.physiological and _within(amplitude * believed, POSSIBLE_UV):
        return _Choice(None, too_large if amplitude * believed > PLAUSIBLE_UV[1] else None)
    fitting = [guess for guess in UNIT_NAMES if _within(amplitude * guess, GUESSED_UV)]
    if not factor and amplitude >= PLAUSIBLE_UV[0]:
        fitting = [1.0]
    elif not fitting and amplitude * (factor or 1) < PLAUSIBLE_UV[0]:
        fitting = [1e6]
    if not fitting:
        return _Choice(factor, too_large)
    return _Choice(fitting[0], f"{seen}: assuming {UNIT_NAMES[fitting[0]]}; --unit overrides this")


def _within(values: Floats | float, bounds: tuple[float, float]) -> NDArray[np.bool_]:
    return np.asarray((bounds[0] <= values) & (values < bounds[1]))


def _weigh(samples: Floats, rate: float, role: str) -> _Evidence:
    """Sort stretches of about four seconds by their shape, which no unit changes, and keep the most telling."""
    parts = np.array_split(samples, max(round(samples.shape[1] / rate / 4), 1), axis=1)
    spread, under_hum, clean, falling = map(np.concatenate, zip(*(_shape(part, rate) for part in parts), strict=True))
    best = clean & falling if role == "eeg" else clean
    if best.any() and 8 * best.sum() >= clean.sum():  # Among many stretches of white noise, a few fall by chance.
        return _Evidence(spread[best], physiological=True)
    return _Evidence(spread[clean] if clean.any() else under_hum[falling], physiological=False)


def _shape(samples: Floats, rate: float) -> tuple[Floats, Floats, NDArray[np.bool_], NDArray[np.bool_]]:
    """For each row: its amplitude, that below the mains alone, whether it is clean, and whether its spectrum falls.

    A clean row moves, and is neither mostly hum nor mostly at its extremes, as a trigger or a railing input is.
    EEG has far more power at 1 to 12 Hz than at 18 to 35 Hz; an amplifier's noise has the same.
    """
    spread = amplitudes(samples, rate)
    length = min(round(rate), samples.shape[1])
    if length < 32 or length < rate / 2:  # too short or slow for a spectrum
        return spread, spread, spread > 0, spread > 0
    values = samples.astype(np.float64)
    values[~(np.abs(values) < 1e100)] = np.nan
    extremes = (values == np.fmin.reduce(values, axis=1)[:, None]) | (values == np.fmax.reduce(values, axis=1)[:, None])
    moving = (spread > 0) & (extremes.sum(axis=1) <= 0.6 * np.isfinite(values).sum(axis=1))

    pieces = np.lib.stride_tricks.sliding_window_view(values, length, axis=1)[:, :: length // 2]
    ramp, window = np.linspace(-1, 1, length), np.hanning(length)
    pieces = pieces - pieces.mean(axis=2, keepdims=True)
    pieces = np.nan_to_num(pieces - (pieces @ ramp / (ramp @ ramp))[..., None] * ramp)
    power = (np.abs(np.fft.rfft(pieces * window)) ** 2).mean(axis=1) * 2 / (length * (window @ window))
    hertz = np.fft.rfftfreq(length, 1 / rate)
    slow, fast = (power[:, (hertz >= low) & (hertz <= high)] for low, high in ((1, 12), (min(18, rate / 3), 35)))
    mains = (hertz > 40) & ((np.abs((hertz + 25) % 50 - 25) <= 2) | (np.abs((hertz + 30) % 60 - 30) <= 2))
    below_mains, total = power[:, hertz <= 35].sum(axis=1), power.sum(axis=1)
    humming = power[:, mains].sum(axis=1) > 0.8 * total
    # Under a ten-thousandth of the power, what is left may be the window's leakage of the hum.
    falling = (slow.mean(axis=1) > 3 * fast.mean(axis=1)) & (below_mains > 1e-4 * total)
    return spread, np.sqrt(below_mains), moving & ~humming, moving & falling
