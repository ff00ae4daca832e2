"""Choosing whole numbers for a signal's values, so that a header of eight characters a number loses nothing."""

import math

import numpy as np

from ictal.channels.units import microvolts_per
from ictal.io.contents import Scale
from ictal.signals import Floats

_VOLTAGES: dict[float | None, str] = {1e6: "V", 1e3: "mV", 1.0: "uV", 1e-3: "nV"}


def header_number(value: float, decimals: int = 7) -> str:
    """The nearest number that eight characters can spell."""
    for places in range(decimals, -1, -1):
        text = f"{value:.{places}f}"
        text = text.rstrip("0").rstrip(".") if places else text
        if len(text) == 9 and abs(value) < 1 and float(text) == value:
            return text.replace("0.", ".")
        if len(text) <= 8:
            return text
    return f"{value:.2g}"


class ScaleFitter:
    """Is shown a signal piece by piece. Values that came from a converter's steps keep exactly those steps."""

    def __init__(self, unit: str) -> None:
        self._unit = _VOLTAGES.get(microvolts_per(unit), unit)
        self._levels: Floats = np.empty(0)

    def add(self, values: Floats) -> None:
        present = values[np.isfinite(values)]
        if len(self._levels) > 1 << 16 and len(present):  # That is more than EDF holds, and enough to tell the step.
            present = np.array([present.min(), present.max()])
        distinct = np.unique(present)
        places = np.searchsorted(self._levels, distinct)
        is_new = places == np.searchsorted(self._levels, distinct, side="right")
        self._levels = np.insert(self._levels, places[is_new], distinct[is_new])

    def fits_16_bits(self, tolerance: float) -> bool:
        _, factor, levels = self._restated()
        return bool(_exact(levels, 16)) or levels[-1] - levels[0] <= tolerance * factor * (1 << 16)

    def fit(self, bits: int) -> tuple[str, float, Scale]:
        """The unit to state, the factor that turns the values into it, and their scale."""
        unit, factor, levels = self._restated()
        if scale := _exact(levels, bits):
            return unit, factor, scale
        margin = max(np.abs(levels).max(), 1) * 1e-5  # More than the header's rounding can take off the range.
        low, high = (float(header_number(value)) for value in (levels[0] - margin, levels[-1] + margin))
        return unit, factor, Scale(low, high, -(1 << bits - 1), (1 << bits - 1) - 1)

    def _restated(self) -> tuple[str, float, Floats]:
        """In another unit, where the header could not spell the range in this one."""
        levels = self._levels if len(self._levels) else np.zeros(1)
        peak = float(np.abs(levels).max())
        if self._unit == "V" and 1e-8 < peak < 9:
            return "uV", 1e6, levels * 1e6
        if not peak or 0.01 <= peak <= 9_999_000:
            return self._unit, 1.0, levels
        exponent = math.floor(math.log10(peak)) - 2
        return f"1e{exponent}{self._unit}", 10.0**-exponent, levels * 10.0**-exponent


def _exact(levels: Floats, bits: int) -> Scale | None:
    """The scale on whose steps these sorted, distinct values all lie, if there is one of so many bits."""
    low, high = (float(header_number(value)) for value in (levels[0], levels[-1]))
    lowest = -(1 << bits - 1)
    if len(levels) == 1:
        return Scale(low, float(header_number(low + 1)), lowest, lowest + 1)
    gaps = np.diff(levels)
    whole = bool(np.all(levels == np.rint(levels)))  # Trigger codes need not have neighbours one apart.
    step = float(np.gcd.reduce(gaps.astype(np.int64)) if whole else gaps.min())
    for reach in (1.5, 8.5, 64.5):  # Values that were stored as float32 tell the step only on average.
        if len(near := gaps[gaps < reach * step]):
            step = near.sum() / np.rint(near / step).sum()
    steps = np.rint(gaps / step).sum()
    if high <= low or not steps < 1 << bits:
        return None
    if whole and high - low < 1 << bits:  # Some programs take a trigger's digital values for its codes.
        lowest = int(low) if lowest <= low and high < -lowest else lowest
        return Scale(low, high, lowest, lowest + int(high - low))
    positions = (levels - low) / (high - low) * steps
    return Scale(low, high, lowest, lowest + int(steps)) if np.abs(positions - positions.round()).max() < 0.05 else None
