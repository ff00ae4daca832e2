"""Telling heart from noise among independent components, and projecting the noise back onto the leads.

Kurtosis cannot tell them apart, since an electrode's artefacts are as peaked as beats. What can is that the heart
repeats with the beats.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import butter, sosfiltfilt
from sleepecg.heartbeats import detect_heartbeats

from ictal.ecg.frames import TINY
from ictal.ecg.ica import unmixing_matrix
from ictal.signals import Floats

HIGH_PASS_HZ = 1.0
CYCLE_S = (-0.25, 0.45)
QRS_S = 0.06
MAX_SHAPES, MIN_SHAPE_SHARE = 3, 0.15

HEART_SHARE, SUSPECT_SHARE, NOISE_SHARE = 0.5, 0.3, 0.01
"""How much of a component repeats: at least this in one that is heart, and at most this in one that is noise, before
and after it is sharpened."""
STANDARD_ERRORS = 2.5
HEART_DIRECTIONS = 3
CHANCE_PER_BEAT, CHANCE_AMONG_FEW, CHANCE_AMONG_MANY = 0.4, 0.02, 0.2
"""The most that is put down to chance. Only with more components than a heart has directions is one of them likely to
be pure noise."""
MAX_QRS_POWER, MIN_USUAL_POWER = 2.0, 0.03
MIN_LEAD_SHARES = (0.002, 0.1)
"""Noise is worth removing if it is this much of the power of the second most affected lead, and of the first."""


def noise_projection(leads: Floats, sampling_rate: float) -> Floats | None:
    """The matrix that gives each lead's part of the noise components, or None where ICA isolates no noise."""
    leads = sosfiltfilt(butter(2, HIGH_PASS_HZ, "highpass", fs=sampling_rate, output="sos"), leads)
    unmixing = unmixing_matrix(leads)
    if len(unmixing) < 2:
        return None
    offsets = np.arange(round(CYCLE_S[0] * sampling_rate), round(CYCLE_S[1] * sampling_rate))
    beats = _find_beats(unmixing @ leads, sampling_rate)
    beats = beats[(beats + offsets[0] >= 0) & (beats + offsets[-1] < leads.shape[1])]
    if len(beats) < len(unmixing):  # with fewer, a lone ectopic beat could pass for steady noise
        return None
    cycles = _Cycles(leads[:, beats[:, None] + offsets], np.abs(offsets) < QRS_S * sampling_rate, unmixing)
    if max(map(cycles.heart_share, unmixing)) < HEART_SHARE:
        return None

    varying = cycles.varying_covariance()
    among_components = unmixing @ varying @ unmixing.T
    turn = np.eye(len(unmixing))[:, [cycles.is_noise(row, SUSPECT_SHARE) for row in unmixing]]
    for _ in range(2):  # each regression on what varies between beats sheds most of the heart that ICA left in them
        turn = np.linalg.qr(among_components @ turn)[0]
    suspects = (turn @ np.linalg.eigh(turn.T @ among_components @ turn)[1]).T @ unmixing
    noise = suspects[[cycles.is_noise(row, NOISE_SHARE) for row in suspects]]

    mixing = varying @ noise.T @ np.linalg.pinv(noise @ varying @ noise.T)
    shares = np.sort(mixing**2 / (leads.var(axis=1, keepdims=True) + TINY), axis=0)
    # Noise on one lead alone may be a loose lead, which the projection would fill with the others' beats.
    if not np.any(np.all(shares[-2:].T > MIN_LEAD_SHARES, axis=1)):
        return None
    projection: Floats = mixing @ noise
    return projection


class _Cycles:
    """The leads around each beat, as `(leads, beats, samples)`. A component is given as its row of the unmixing."""

    def __init__(self, cycles: Floats, in_qrs: NDArray[np.bool_], unmixing: Floats) -> None:
        self._cycles, self._in_qrs = cycles, in_qrs
        among_few = max(CHANCE_AMONG_FEW, CHANCE_PER_BEAT / cycles.shape[1])
        self._max_chance = CHANCE_AMONG_MANY if len(unmixing) > HEART_DIRECTIONS else among_few
        complexes = np.hstack(list(np.tensordot(unmixing, cycles[..., in_qrs], 1)))
        strengths, shapes = np.linalg.eigh(complexes @ complexes.T)
        common = shapes[:, strengths > MIN_SHAPE_SHARE * strengths[-1]][:, -min(MAX_SHAPES, len(complexes) // 2) :]
        self._kinship = common @ common.T  # gives each beat as the beats of its shape have it

    def varying_covariance(self) -> Floats:
        departures = (self._cycles - self._kinship @ self._cycles).reshape(len(self._cycles), -1)
        covariance: Floats = departures @ departures.T / departures.shape[1]
        return covariance

    def heart_share(self, row: Floats) -> float:
        """The least share of a component's power that repeats with the beats, allowing for chance."""
        component = np.tensordot(row, self._cycles, 1)
        products = component @ component.T
        agreements = 2 * np.triu(self._kinship * products, 1) / ((1 - self._kinship.diagonal()) @ products.diagonal())
        return float(agreements.sum() - min(self._max_chance, float(STANDARD_ERRORS * np.linalg.norm(agreements))))

    def is_noise(self, row: Floats, max_share: float) -> bool:
        """Rare ectopic beats do not repeat either, but they are neither always there nor spread over the cycle."""
        power = np.tensordot(row, self._cycles, 1) ** 2
        steady = np.median(power) > MIN_USUAL_POWER and power[:, self._in_qrs].mean() < MAX_QRS_POWER
        return bool(steady and self.heart_share(row) < max_share)


def _find_beats(leads: Floats, sampling_rate: float) -> NDArray[np.intp]:
    """The sample of each beat, from the lead that shows them best. There are none where no lead shows any."""
    step = max(1, round(sampling_rate / 50))
    leads = np.nan_to_num(leads)
    if leads.shape[1] < 2 * sampling_rate:  # the detector learns its thresholds from two seconds
        return np.empty(0, np.intp)
    contrasts = [_qrs_contrast(lead, step) for lead in leads]
    if max(contrasts) < 8:  # twice that of noise
        return np.empty(0, np.intp)
    lead = leads[np.argmax(contrasts)]
    return np.asarray(detect_heartbeats(lead / lead.std(), sampling_rate), np.intp)


def _qrs_contrast(lead: Floats, step: int) -> float:
    """How far the sharpest bend of a usual two seconds stands above the usual bend. Noise gives about 4."""
    bends = np.abs(np.diff(lead[: len(lead) // step * step].reshape(-1, step).mean(axis=1), 2))
    peaks = [part.max() for part in np.array_split(bends, max(1, len(bends) // 100))]
    return float(np.median(peaks) / (np.median(bends) + 1e-3 * bends.max())) if bends.any() else 0.0
