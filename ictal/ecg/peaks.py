"""The peaks of a raw lead that could be QRS complexes. Only NumPy is used, so this is ready with the first sample."""

import math
from typing import NamedTuple

import numpy as np

from ictal.signals import Floats

MARGIN_S = 0.5
"""How much signal is needed on each side of a peak: for the flank in which noise is measured, and the filters."""
USUAL_BAND = (6.0, 32.0)
"""That of the QRS complex, in Hz. It leaves out most of P, T, wander and mains."""
SHARP_BAND = (15.0, 43.0)
"""For a lead whose beats are narrow, and too faint to stand out of its slower noise."""


class Peak(NamedTuple):
    time: float
    height: float
    contrast: float
    """The height over the RMS on both sides of it. Noise gives 2 to 4, and a clean beat over 10."""
    frequency: float
    """The mean, in Hz: under 10 for a P or T wave or a broad complex, and about 15 for a narrow one."""
    swing: float
    """The range of the lead around it without mains, in which a broad complex is as large as a narrow one."""
    wave: Floats
    """The filtered lead around it."""
    raw: Floats
    """The unfiltered lead around it, as far as its P and T waves."""


class QrsFilter:
    """Finds the peaks of a lead in one band."""

    def __init__(self, sampling_rate: float, band: tuple[float, float] = USUAL_BAND) -> None:
        self.sampling_rate = sampling_rate
        self.play = round(0.09 * sampling_rate)
        """By how many samples a shape may be shifted to fit a peak, which can be any lobe of its complex."""
        half = round(0.15 * sampling_rate)
        edges = [min(band[1], 0.4 * sampling_rate), band[0]]
        sincs = np.sinc(2 * np.outer(edges, np.arange(-half, half + 1)) / sampling_rate) * np.hanning(2 * half + 1)
        self._taps = sincs[0] / sincs[0].sum() - sincs[1] / sincs[1].sum()
        self._margin, self._refractory = math.ceil(MARGIN_S * sampling_rate), round(0.2 * sampling_rate)
        self._core, self._side = round(0.1 * sampling_rate), round(0.24 * sampling_rate)
        self._around = np.arange(-self._side, self._side + 1)
        self._flanks = np.abs(self._around) > 0.12 * sampling_rate

    def peaks(self, lead: Floats, start: float, first: int, stop: int) -> list[Peak]:
        """Those from sample `first` to `stop`, which lie `MARGIN_S` inside a lead that begins at time `start`."""
        rate, margin, side, core = self.sampling_rate, self._margin, self._side, self._core
        lead = without_spikes(lead[first - margin : stop + margin], rate)
        filtered, smooth = np.convolve(lead, self._taps, "same"), without_mains(lead, rate)
        heights = np.abs(filtered)
        highest = _running_max(heights, self._refractory)[margin - self._refractory :][: stop - first]
        inner, before = heights[margin:-margin], heights[margin - 1 : -margin - 1]
        # Rounding leaves peaks on a lead that is flat.
        places = margin + np.flatnonzero(
            (inner == highest) & (inner > before) & (inner > 1e-9 * np.abs(lead[margin:-margin]))
        )
        around = places[:, None] + self._around
        waves, inside = filtered[around], slice(side - core, side + core + 1)
        cores = waves[:, inside]
        slopes = np.sqrt((np.diff(cores) ** 2).sum(axis=1) / (cores**2).sum(axis=1))
        reach = side + self.play
        columns = (
            start + (first - margin + places) / rate,
            heights[places],
            heights[places] / (np.sqrt((waves[:, self._flanks] ** 2).mean(axis=1)) + 1e-30),
            np.arcsin(np.minimum(1, slopes / 2)) * rate / np.pi,
            np.ptp(smooth[around[:, inside]], axis=1),
        )
        return list(
            map(
                Peak,
                *(column.tolist() for column in columns),
                waves[:, side - core - self.play : side + core + self.play + 1],
                (lead[place - reach : place + reach + 1].copy() for place in places.tolist()),
            )
        )

    def clarity(self, lead: Floats) -> float:
        """How far the highest peak of a usual two seconds stands above the usual level. Noise gives about 4."""
        heights, two_seconds = np.abs(np.convolve(lead, self._taps, "valid")), round(2 * self.sampling_rate)
        highest = heights[len(heights) % two_seconds :].reshape(-1, two_seconds).max(axis=1)
        return float(np.median(highest) / (np.median(heights) + 1e-30))


def without_mains(lead: Floats, sampling_rate: float) -> Floats:
    """The mean over a period of 50 Hz, twice, which leaves 3 % of 60 Hz."""
    width = max(1, round(0.02 * sampling_rate))
    return np.convolve(lead, np.bartlett(2 * width + 1) / width, "same")


def without_spikes(lead: Floats, sampling_rate: float) -> Floats:
    """The lead with a running median in place of a pacemaker's spikes, which go on whether or not the heart follows.

    A spike stands alone and is a sample or two wide. Under 200 Hz so is an R wave, and nothing is replaced.
    """
    if sampling_rate < 200:
        return lead
    near = int(sampling_rate // 100)  # 10 ms
    rough = _running_max(np.abs(np.convolve(lead, np.array([1, -4, 6, -4, 1]) / 6, "valid")), near)
    own, neighbours = rough[4 * near : -4 * near], np.maximum(rough[: -8 * near], rough[8 * near :])
    lonely = np.flatnonzero(own > np.maximum(4 * neighbours, 100))  # µV
    if not len(lonely):
        return lead
    places, around = lonely + 5 * near + 2, np.arange(-2 * near, 2 * near + 1)
    levels = np.sort(lead[places[:, None] + around])
    whole, without_tips = levels[:, -1] - levels[:, 0], levels[:, -3] - levels[:, 2]
    spikes = places[(own[lonely] > 0.3 * whole) & (without_tips < 0.3 * whole)]
    spoilt = np.unique(spikes[:, None] + around)
    calm = np.convolve(lead, [0.25, 0.5, 0.25], "same")  # without the ringing of the amplifier's filter
    lead = lead.copy()
    lead[spoilt] = np.median(calm[spoilt[:, None] + np.arange(-3 * near, 3 * near + 1)], axis=1)
    return lead


def _running_max(values: Floats, reach: int) -> Floats:
    """The highest of each `2 * reach + 1` neighbours, by doubling. SciPy takes longer to import than this to run."""
    width = 1
    while width < 2 * reach + 1:
        step = min(width, 2 * reach + 1 - width)
        values, width = np.maximum(values[:-step], values[step:]), width + step
    return values
