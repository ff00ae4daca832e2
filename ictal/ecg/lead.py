"""Cleaning one lead: what repeats from beat to beat is the heart, and of the rest only a Wiener filter's share is."""

import statistics
from collections import deque
from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ictal.ecg.frames import TINY, Frame, Spectrum, median, ramp
from ictal.ecg.gate import NoiseGate
from ictal.ecg.rhythm import Rhythm
from ictal.ecg.templates import Beat, TemplateBank
from ictal.signals import Floats

# The power by which a clean beat departs from its template, as shares of the heart's.
VARIATION = 0.015
VARIATION_IN_QRS = 0.15
VARIATION_BELOW_1_HZ = 0.004
FLOOR_FROM_HZ = 25.0
MOSTLY_BROADBAND = (0.2, 0.4)
"""Where an even floor is this much of the residual, the noise is that floor, and what rises above it is the heart's."""

FOLLOW_SIZE = 0.5
"""How far a template's QRS complex is scaled to the beat's."""
SPECTRUM_MEMORY = 0.6
MIN_COVER = 0.2
"""Heart and noise are measured in frames of which templates cover this much."""

ODD_PEAKS, ODD_BACKGROUND, ODD_BEATS = 6.0, 60.0, 0.5
"""A deflection may be an ectopic beat if it has the first multiple of the power of the usual peak of noise, or the
second of the background's, and also the third of the other beats'."""


class LeadFilter:
    """Takes the frames of one lead in order."""

    def __init__(self, frame: Frame) -> None:
        self.gate = NoiseGate()
        self._frame = frame
        self._bank, self._rhythm = TemplateBank(frame), Rhythm(frame)
        self._noise_power, self._heart_power = np.zeros((2, len(frame.frequencies)))
        self._noise_peaks: deque[float] = deque(maxlen=17)
        self._ecg_band = ramp(frame.frequencies, 48, 32)
        self._above_wander = ramp(frame.frequencies, 0.4, 0.7)
        self._ectopic_band = frame.passband((1, 2), (12, 18))
        below_1_hz = 1 / (1 + frame.frequencies**2)
        self._slow_variation = VARIATION_BELOW_1_HZ * below_1_hz / below_1_hz.sum()

    def noise_in(self, lead: Floats, neighbour_power: float) -> Floats | float:
        """What to subtract from a frame without baseline wander. `neighbour_power` is the strongest clean lead's."""
        if self.gate.rests():
            return 0.0
        spectrum = self._frame.spectrum(lead)
        beats = self._bank.find(spectrum, self._noise_power)
        shares = self._rhythm.shares([beat for beat in beats if beat.trusted])
        predicted, covered, qrs = self._predict(shares)
        if shares:
            usual = 1 - self._odd_stretches(spectrum, predicted, [beat.position for beat in shares])
            predicted, covered = predicted * usual, covered * usual
        self._learn(lead, beats, shares)

        parts = self._frame.spectrum(np.array([lead * covered - predicted, predicted]))
        between_beats = self._frame.signal(parts[0] * self._above_wander)[(covered > 0.9) & (qrs == 0)] ** 2
        if covered.mean() > MIN_COVER and len(between_beats):
            self._learn_spectra(parts)
            # Noise is everywhere. What raises the mean far above the median is more likely the heart.
            noise = min(between_beats.mean(), 5 * median(between_beats))
            self.gate.update(noise, float(predicted @ predicted / (covered @ covered)), neighbour_power)
        else:
            self._judge_without_beats(spectrum, neighbour_power)
        if not self.gate.opening:
            return 0.0
        count = statistics.fmean(beat.template.count for beat in shares) if shares else 1.0
        return self.gate.opening * (lead - self._filter(parts, spectrum - parts.sum(axis=0), qrs, count))

    def _predict(self, shares: dict[Beat, Floats]) -> tuple[Floats, Floats, Floats]:
        """The lead as the templates have it, how far they cover each sample, and where the QRS complexes are."""
        rhythm = self._rhythm
        rows = np.zeros((3, self._frame.length + len(rhythm.offsets)))
        predicted, covered, qrs = rows
        for beat, share in shares.items():
            span = slice(beat.position, beat.position + len(share))
            cover = share * np.minimum(1, beat.template.weight / 2)
            predicted[span] += cover * beat.template.mean * (1 + FOLLOW_SIZE * (beat.size - 1) * rhythm.qrs)
            covered[span] += cover
            qrs[span] += rhythm.qrs
        predicted, covered, qrs = rows[:, rhythm.before : rhythm.before + self._frame.length]
        return predicted, covered, qrs

    def _odd_stretches(self, spectrum: Spectrum, predicted: Floats, positions: list[int]) -> Floats | float:
        """1 around each deflection that is too large for this lead's noise, and so may be a beat of a new shape."""
        frame = self._frame
        expected = frame.spectrum(predicted)
        both: Spectrum = np.array([spectrum - expected, expected])
        waves = frame.signal(both * self._ectopic_band)
        surprise, heart = uniform_filter1d(waves**2, frame.samples(0.15))
        self._noise_peaks.append(surprise[frame.block.start : frame.block.stop].max())
        noise = min(ODD_PEAKS * statistics.median(self._noise_peaks), ODD_BACKGROUND * median(surprise))
        threshold = max(noise, ODD_BEATS * median(heart[positions])) + TINY
        if surprise.max() < 0.7 * threshold:
            return 0.0
        odd = ramp(surprise, 0.7 * threshold, threshold)
        with_t_wave = maximum_filter1d(odd, frame.samples(0.5), origin=frame.samples(0.13))
        smooth: Floats = uniform_filter1d(with_t_wave, frame.samples(0.05))
        return smooth

    def _learn(self, lead: Floats, beats: list[Beat], shares: dict[Beat, Floats]) -> None:
        """Each beat is learnt once, when it is in the block."""
        block = self._frame.block
        due = [beat for beat in beats if beat.position in block]
        among_all = {} if all(beat in shares for beat in due) else self._rhythm.shares(beats)
        for beat in due:
            self._bank.learn(beat, lead, shares[beat] if beat in shares else among_all[beat])
        for beat, following in pairwise(shares):
            if beat.position in block:
                self._rhythm.learn(beat, following)

    def _learn_spectra(self, parts: Spectrum) -> None:
        noise_power, heart_power = self._frame.power(parts)
        self._noise_power = SPECTRUM_MEMORY * self._noise_power + noise_power
        self._heart_power = SPECTRUM_MEMORY * self._heart_power + heart_power

    def _judge_without_beats(self, spectrum: Spectrum, neighbour_power: float) -> None:
        """The heart may be fibrillating, or drowned in noise. Only noise has more power above the band than in it."""
        power = 2 * np.abs(spectrum / self._frame.length) ** 2
        inside = power @ self._ecg_band
        if power.sum() > 2 * inside:
            self.gate.update(power.sum() - inside, inside, neighbour_power)

    def _filter(self, parts: Spectrum, uncovered: Spectrum, qrs: Floats, beats_averaged: float) -> Floats:
        residual, predicted = parts
        noise, heart = self._noise_power + TINY, self._heart_power + TINY
        natural = np.minimum(1, (VARIATION * heart + self._slow_variation * heart.sum()) / noise)
        floor = noise[self._frame.frequencies > FLOOR_FROM_HZ]
        broadband = ramp(floor.min() / noise.mean(), *MOSTLY_BROADBAND)
        natural = np.maximum(natural, broadband * (1 - floor.max() / noise))
        more_in_qrs = np.maximum(0, np.minimum(1, VARIATION_IN_QRS * heart / noise) - natural)
        template = np.maximum(0, 1 - noise / beats_averaged / heart)
        kept = residual * natural + predicted * template + uncovered * self._ecg_band
        everywhere, in_qrs = self._frame.signal(np.array([kept, residual * more_in_qrs]))
        clean: Floats = everywhere + in_qrs * qrs
        return clean
