"""Fitting any signals into EDF+, whose header has ASCII text and numbers of eight characters."""

import math
import unicodedata
from collections.abc import Iterable
from datetime import datetime

import edfio
import numpy as np
from numpy.typing import NDArray

from ictal.channels.units import microvolts_per
from ictal.signals import Floats

LABEL_LENGTH = 16
_UNIT_LENGTH = 8
_VOLTAGES: dict[float | None, str] = {1e6: "V", 1e3: "mV", 1.0: "uV", 1e-3: "nV"}
_LEVELS = 1 << 16
_PEAKS = (0.01, 9_999_999)
"""A signal whose peak lies outside these is given another unit, since the header could not state its range."""
_YEARS = range(1985, 2085)


def header_text(text: str, length: int) -> str:
    plain = unicodedata.normalize("NFKD", text).replace("μ", "u").encode("ascii", "replace").decode()
    return "".join(filter(str.isprintable, plain))[:length]


def edf_signal(values: Floats, sampling_rate: float, label: str, unit: str) -> edfio.EdfSignal:
    """A missing value becomes the last one before it. Values that came from 16 bits or fewer keep their steps."""
    filled = _filled(values)
    unit = _VOLTAGES.get(microvolts_per(unit), unit)
    peak = float(np.abs(filled).max())
    if peak and not _PEAKS[0] <= peak <= _PEAKS[1]:
        exponent = -6 if unit == "V" and 1e-8 < peak < 1 else math.floor(math.log10(peak)) - 2
        filled, unit = filled / 10.0**exponent, "uV" if (unit, exponent) == ("V", -6) else f"1e{exponent}{unit}"
    low, high, levels = _grid(filled)
    return edfio.EdfSignal(
        filled.clip(low, high),
        sampling_rate,
        label=header_text(label, LABEL_LENGTH),
        physical_dimension=header_text(unit, _UNIT_LENGTH),
        physical_range=(low, high),
        digital_range=(-_LEVELS // 2, -_LEVELS // 2 + levels - 1),
    )


def edf_file(
    signals: list[edfio.EdfSignal],
    record_s: float,
    started: datetime | None,
    annotations: Iterable[tuple[float, float, str]],
) -> edfio.Edf:
    """A file that names nobody. `annotations` are onset, duration and text."""
    known = started if started and started.year in _YEARS else None
    return edfio.Edf(
        signals,
        recording=edfio.Recording(startdate=known.date() if known else None, equipment_code="ictal"),
        starttime=known.time() if known else None,
        data_record_duration=record_s,
        annotations=[
            edfio.EdfAnnotation(round(onset, 6), round(duration, 6), "".join(c if c >= " " else " " for c in text))
            for onset, duration, text in annotations
        ],
    )


def _filled(values: Floats) -> NDArray[np.float64]:
    present = np.isfinite(values)
    if not present.any():
        return np.zeros(len(values))
    if not present.all():
        values = values[np.maximum.accumulate(np.where(present, np.arange(len(values)), present.argmax()))]
    return values.astype(np.float64)


def _grid(values: NDArray[np.float64]) -> tuple[float, float, int]:
    """The lowest level, the highest and their number: those that the values lie on, or else as many as there can be."""
    distinct = np.unique(values)
    low, high = (round(float(value), 4) for value in (distinct[0], distinct[-1]))
    if high <= low:
        return low, low + 1, _LEVELS
    steps = round((distinct[-1] - distinct[0]) / np.diff(distinct).min())
    if steps < _LEVELS:
        positions = (distinct - low) / (high - low) * steps
        if np.abs(positions - positions.round()).max() < 0.05:
            return low, high, steps + 1
    return round(low - 1e-4, 4), round(high + 1e-4, 4), _LEVELS
