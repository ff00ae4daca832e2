"""Cleaning one lead: what repeats from beat to beat is the heart, and of the rest only a Wiener filter's share is."""

import statistics
from collections import deque
from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ictal.ecg.frames import TINY, Frame, Spectrum, median, ramp
from ictal.ecg.gate import NoiseGate
from ictal.ecg.sinus import SinusCheck
from ictal.ecg.templates import MatchedBeat, Rhythm, TemplateBank
from ictal.signals import Floats


class LeadFilter:
    """Takes the frames of one lead in order."""

    def __init__(self, frame: Frame) -> None:
        self.gate = NoiseGate()
        self._frame = frame
        self._bank, self._rhythm = TemplateBank(frame), Rhythm(frame)
        self._sinus = SinusCheck(frame)
        self._noise_power, self._heart_power = np.zeros((2, len(frame.frequencies)))
        self._noise_peaks: deque[float] = deque(maxlen=17)
        self._ecg_band = ramp(frame.frequencies, 48, 32)
        self._above_wander = ramp(frame.frequencies, 0.4, 0.7)
        self._ectopic_band = frame.passband((1, 2), (12, 18))
        # P waves and the waves of flutter and fibrillation lie in this band.
        self._unlocked_band = frame.passband((0.7, 1.2), (13, 20))
        # Breathing moves a clean lead by about 0.4 % of its power, below 1 Hz.
        below_1_hz = 1 / (1 + frame.frequencies**2)
        self._slow_variation = 0.004 * below_1_hz / below_1_hz.sum()

    def noise_in(self, lead: Floats, neighbour_power: float) -> Floats | float:
        """What to subtract from a frame without baseline wander. `neighbour_power` is the strongest clean lead's."""
        if self.gate.rests():
            return 0.0
        spectrum = self._frame.spectrum(lead)
        beats = self._bank.find(spectrum, self._noise_power)
        shares = self._rhythm.shares(self._rhythm.plausible(beats))
        predicted, covered, qrs = self._predict(shares)
        if shares:
            usual = 1 - self._odd_stretches(spectrum, predicted, [beat.position for beat in shares])
            predicted, covered = predicted * usual, covered * usual
        parts = self._frame.spectrum(np.array([lead * covered - predicted, predicted]))
        self._sinus.learn(lead, list(shares), (lead * covered - predicted) * (1 - np.minimum(1, qrs)))
        self._learn(lead, beats, shares)

        between_beats = self._frame.signal(parts[0] * self._above_wander)[(covered > 0.9) & (qrs == 0)] ** 2
        if covered.mean() > 0.2 and len(between_beats):  # enough of the frame to tell heart from noise
            self._learn_spectra(parts)
            # Noise is everywhere. What raises the mean far above the median is more likely the heart.
            noise = min(between_beats.mean(), 5 * median(between_beats))
            self.gate.update(noise, float(predicted @ predicted / (covered @ covered)), neighbour_power)
        else:
            self._judge_without_beats(spectrum, neighbour_power)
        if not self.gate.opening:
            return 0.0
        count = statistics.fmean(beat.template.count for beat in shares) if shares else 1.0
        clean = self._filter(parts, spectrum - parts.sum(axis=0), qrs, count)
        return self.gate.opening * (lead - clean - self._ventricular_loss(spectrum, clean, list(shares)))

    def _ventricular_loss(self, spectrum: Spectrum, clean: Floats, beats: list[MatchedBeat]) -> Floats | float:
        """What the ventricular beats of `clean` lack of their size, which noise or a wrong template can take away.

        One that was recognised keeps the size of its QRS complex. Any other keeps what the lead shows, and no more.
        """
        frame, shape = self._frame, self._bank.ventricular()
        if not shape:
            return 0.0
        shown, kept = shape.sizes_in(spectrum), shape.sizes_in(frame.spectrum(clean))
        wanted = {beat.position: min(1.0, beat.size) for beat in beats if beat.template is shape}
        reach = frame.samples(0.3)
        for place in np.flatnonzero((shown == maximum_filter1d(shown, 2 * reach + 1)) & (shown > 0.7)).tolist():
            if all(abs(place - other) > reach for other in wanted):
                wanted[place] = shown[place]
        losses = np.zeros(frame.length)
        for place, size in wanted.items():
            losses[place] = max(0.0, size - kept[place])
        return frame.signal(np.fft.rfft(losses) * shape.whole())

    def _predict(self, shares: dict[MatchedBeat, Floats]) -> tuple[Floats, Floats, Floats]:
        """The lead as the templates have it, how far they cover each sample, and where the QRS complexes are."""
        rhythm = self._rhythm
        rows = np.zeros((3, self._frame.length + len(rhythm.offsets)))
        predicted, covered, qrs = rows
        for beat, share in shares.items():
            span = slice(beat.position, beat.position + len(share))
            cover = share * np.minimum(1, beat.template.weight / 2)
            # The QRS complex is scaled halfway to the beat's size, since noise makes part of the difference.
            predicted[span] += cover * beat.template.mean * (1 + 0.5 * (beat.size - 1) * rhythm.qrs)
            covered[span] += cover
            qrs[span] += rhythm.qrs
        predicted, covered, qrs = rows[:, rhythm.before : rhythm.before + self._frame.length]
        return predicted, covered, qrs

    def _odd_stretches(self, spectrum: Spectrum, predicted: Floats, positions: list[int]) -> Floats | float:
        """1 around each deflection that is too large for this lead's noise, or that is an ectopic beat mistaken."""
        frame = self._frame
        expected = frame.spectrum(predicted)
        both: Spectrum = np.array([spectrum - expected, expected])
        waves = frame.signal(both * self._ectopic_band)
        surprise, heart = uniform_filter1d(waves**2, frame.samples(0.15))
        self._noise_peaks.append(surprise[frame.block.start : frame.block.stop].max())
        # It needs six times the power of the usual peak of noise, or sixty times the background's where the peaks are
        # frequent ectopic beats; and half the power of the other beats. Three times theirs is enough in any noise.
        noise = min(6 * statistics.median(self._noise_peaks), 60 * median(surprise))
        usual = statistics.median_low(heart[positions])
        threshold = min(max(noise, 0.5 * usual), 3 * usual) + TINY
        odd = ramp(surprise, 0.7 * threshold, threshold)
        if ventricular := self._bank.ventricular():
            odd = np.maximum(odd, ramp(ventricular.sizes_in(both[0]), 0.5, 0.6))
        if not odd.any():
            return 0.0
        with_t_wave = maximum_filter1d(odd, frame.samples(0.5), origin=frame.samples(0.13))
        reach = frame.samples(0.09)
        for position in positions:  # a QRS complex that is itself as expected keeps its template
            complex_ = slice(max(0, position - reach), position + reach)
            with_t_wave[complex_] = np.minimum(
                with_t_wave[complex_], odd[max(0, position - reach // 2) : position + reach // 2].max()
            )
        smooth: Floats = uniform_filter1d(with_t_wave, frame.samples(0.05))
        return smooth

    def _learn(self, lead: Floats, beats: list[MatchedBeat], shares: dict[MatchedBeat, Floats]) -> None:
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
        memory = 0.6  # about three seconds, since muscle noise comes in bursts
        self._noise_power = memory * self._noise_power + noise_power
        self._heart_power = memory * self._heart_power + heart_power

    def _judge_without_beats(self, spectrum: Spectrum, neighbour_power: float) -> None:
        """The heart may be fibrillating, or drowned in noise. Only noise has more power above the band than in it."""
        power = 2 * np.abs(spectrum / self._frame.length) ** 2
        inside = power @ self._ecg_band
        if power.sum() > 2 * inside:
            self.gate.update(power.sum() - inside, inside, neighbour_power)

    def _filter(self, parts: Spectrum, uncovered: Spectrum, qrs: Floats, beats_averaged: float) -> Floats:
        """The templates, the share of the residual that is likely the heart's, and all that no template covers."""
        residual, predicted = parts
        noise, heart = self._noise_power + TINY, self._heart_power + TINY
        # A clean beat departs from its template by about 1.5 % of the heart's power, and by 15 % in the QRS complex.
        natural = np.minimum(1, (0.015 * heart + self._slow_variation * heart.sum()) / noise)
        # Where the level above 25 Hz is even, and 20 to 40 % of the residual or more, the noise is white. What rises
        # above that floor is then the heart's.
        floor = noise[self._frame.frequencies > 25]
        broadband = ramp(floor.min() / noise.mean(), 0.2, 0.4)
        natural = np.maximum(natural, broadband * (1 - floor.max() / noise))
        if not self._sinus.holds():
            natural = np.maximum(natural, self._unlocked_band)
        more_in_qrs = np.maximum(0, np.minimum(1, 0.15 * heart / noise) - natural)
        template = np.maximum(0, 1 - noise / beats_averaged / heart)
        kept = residual * natural + predicted * np.maximum(template, natural) + uncovered * self._ecg_band
        everywhere, in_qrs = self._frame.signal(np.array([kept, residual * more_in_qrs]))
        clean: Floats = everywhere + in_qrs * qrs
        return clean
