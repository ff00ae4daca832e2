"""From the unit that a source declares, checked against its signal, to microvolts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ictal.errors import InputError
from ictal.signals import Floats, Role

PLAUSIBLE_UV = (0.15, 5000.0)
"""Amplitudes at which a declared unit is believed: from an amplifier's own noise to a loose electrode's hum."""
USUAL_UV = (1.0, 1000.0)
"""Amplitudes at which a unit may be guessed. Units lie a thousandfold apart, so at most one fits."""

_PREFIXES = {"": 1e6, "m": 1e3, "milli": 1e3, "u": 1.0, "μ": 1.0, "micro": 1.0, "mu": 1.0, "n": 1e-3, "nano": 1e-3}
_VOLTAGE = re.compile(rf"([0-9]*\.?[0-9]{{1,12}}(?:e[-+]?[0-9]{{1,2}})?)? ?({'|'.join(_PREFIXES)})[ -]?v(?:olts?)?")
_POWERS_OF_TEN = {"0": 1e6, "-3": 1e3, "-6": 1.0, "-9": 1e-3}  # as mne-lsl writes volts to nanovolts
_GUESSES = {"microvolts": 1.0, "millivolts": 1e3, "volts": 1e6}


def microvolts_per(unit: str) -> float | None:
    """How many microvolts one `unit` is, such as "mV", "microvolts" or "0.1 µV"; None if it is no voltage."""
    text = unit.strip().casefold()  # which also turns the micro sign into a mu
    if match := _VOLTAGE.fullmatch(text):
        return float(match[1] or 1) * _PREFIXES[match[2]] or None
    return _POWERS_OF_TEN.get(text)


def unit_option(unit: str) -> float:
    """The microvolts in the unit that the user named."""
    if (factor := microvolts_per(unit)) is None:
        raise InputError(f"--unit {unit!r} is no voltage; give V, mV, uV or nV, or the size of one count, as in 0.1uV")
    return factor


def amplitudes(samples: Floats, sampling_rate: float) -> Floats:
    """Each channel's median standard deviation over half a second, which ignores offset and drift. 0 if flat."""
    length = min(max(round(sampling_rate / 2), 8), samples.shape[1])
    result = np.zeros(len(samples))
    if length > 1:
        for row, channel in enumerate(samples):
            pieces = channel[: len(channel) // length * length].astype(np.float64).reshape(-1, length)
            pieces = pieces[(np.abs(pieces) < 1e100).all(axis=1)]
            spreads = (pieces - pieces[:, :1]).std(axis=1)  # exactly 0 on a constant, whatever the offset
            result[row] = np.median(spreads[spreads > 0]) if spreads.any() else 0.0
    return result


@dataclass(frozen=True, eq=False)
class Scaling:
    factors: Floats
    """What to multiply each channel by; 1 for one that is neither EEG nor ECG."""
    notes: tuple[str, ...]
    """What was assumed, for the user."""
    checked: bool
    """False where all the EEG was flat, so that it could not vouch for its unit."""


def choose_scaling(
    samples: Floats, sampling_rate: float, roles: Sequence[Role], units: Sequence[str], unit: str | None = None
) -> Scaling:
    """Bring EEG and ECG to microvolts, given some seconds of `samples` in their declared `units`.

    Channels of one role and unit are judged together. A unit that is missing, or that their amplitude rules out, is
    replaced by the one that fits. The user's `unit` replaces the declared ones, and no guess overrides it.
    """
    spread = amplitudes(samples, sampling_rate)
    factors = np.ones(len(roles))
    notes = []
    by_unit: dict[str, float] = {}
    for role in ("eeg", "ecg"):
        own = [row for row in range(len(roles)) if roles[row] == role]
        for declared in dict.fromkeys(units[row] for row in own):
            rows = [row for row in own if units[row] == declared]
            moving = spread[rows][spread[rows] > 0]
            amplitude = float(np.median(moving)) if len(moving) else 0.0
            if unit is not None:
                factor = unit_option(unit)
                if role == "eeg" and 0 < amplitude * factor < 1e-3:
                    raise InputError(f"with --unit {unit} the EEG is only {amplitude * factor:.2g} µV; try --unit V")
            elif not amplitude:
                factor = by_unit.get(declared) or microvolts_per(declared) or 1.0
            else:
                factor, note = _fit_unit(role.upper(), declared, amplitude)
                by_unit.setdefault(declared, factor)
                notes += [note] if note else []
            factors[rows] = factor
    return Scaling(factors, tuple(notes), any(spread[row] > 0 for row, role in enumerate(roles) if role == "eeg"))


def _fit_unit(signal: str, declared: str, amplitude: float) -> tuple[float, str | None]:
    factor = microvolts_per(declared)
    if factor and PLAUSIBLE_UV[0] <= amplitude * factor <= PLAUSIBLE_UV[1]:
        return factor, None
    claim = f"is declared in {declared!r} but" if declared.strip() else "has no unit and"
    seen = f"the {signal} {claim} has an amplitude of {amplitude:.3g}"
    # Nanovolts are never guessed: electrodes that are not on yet look the same, and the night would be watched blind.
    fitting = [name for name, guess in _GUESSES.items() if USUAL_UV[0] <= amplitude * guess < USUAL_UV[1]]
    if not factor and amplitude >= PLAUSIBLE_UV[0]:
        fitting = ["microvolts"]
    elif not fitting and amplitude * (factor or 1) < PLAUSIBLE_UV[0]:
        fitting = ["volts"]
    if fitting:
        return _GUESSES[fitting[0]], f"{seen}: assuming {fitting[0]}; --unit overrides this"
    return factor or 1.0, f"{seen}, too large for {signal}: check the electrodes, or give --unit"
