"""Whether a lead's rhythm is one that templates can explain.

A template keeps only what is locked to the QRS complex. That is all of a sinus rhythm, but not the P waves of a heart
block, the waves of atrial flutter and fibrillation, or ventricular fibrillation. Noise may hide each of these from
direct view, so templates are used only while there is evidence of a sinus rhythm, and none against it.
"""

from collections import deque
from itertools import pairwise
from statistics import median

import numpy as np

from ictal.ecg.frames import BLOCK_S, TINY, Frame
from ictal.ecg.templates import BEFORE_S, MatchedBeat, Template, normal_of
from ictal.signals import Floats


class SinusCheck:
    """Takes the frames of one lead in order."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._frames = self._measured = 0
        # The P wave lies from 0.28 to 0.06 s before the QRS complex. It is compared on the polynomials of degrees 2 to
        # 6, which leave out drift and what is faster than about 14 Hz.
        self._p_wave = np.arange(-frame.samples(0.28), -frame.samples(0.06))
        self._basis = np.linalg.qr(np.vander(np.linspace(-1, 1, len(self._p_wave)), 7, increasing=True))[0][:, 2:]
        self._agreements: deque[tuple[int, Template, float]] = deque(maxlen=120)
        self._changes: deque[float] = deque(maxlen=15)
        self._intervals: deque[int] = deque(maxlen=9)
        self._atrial_band = frame.passband((2, 4), (10, 14))
        self._repetition = np.zeros(frame.length)
        self._p_waves_seen = False

    def learn(self, lead: Floats, beats: list[MatchedBeat], residual: Floats) -> None:
        """Take a frame's trusted beats, before their templates have learnt them, and what the templates leave over."""
        self._frames += 1
        # An electrode's jolts earn templates too: blunter than a normal beat, and smaller than a ventricular one.
        sharpest = normal_of([beat.template for beat in beats] + [template for _, template, _ in self._agreements])
        normal = [beat for beat in beats if sharpest and beat.template.sharpness > 0.4 * sharpest.sharpness]
        beats = [beat for beat in beats if beat in normal or (sharpest and beat.template.energy > 2 * sharpest.energy)]
        for beat in normal:
            if beat.position in self._frame.block:
                expected = beat.template.mean[self._frame.samples(BEFORE_S) + self._p_wave] @ self._basis
                seen = lead[beat.position + self._p_wave] @ self._basis
                agreement = float(expected @ seen / (np.linalg.norm(expected) + TINY))
                self._agreements.append((self._frames, beat.template, agreement))
        for (first, second), (_, third) in pairwise(pairwise(beats)):
            if third.position in self._frame.block and first.template is second.template is third.template:
                earlier, later = second.position - first.position, third.position - second.position
                self._changes.append(abs(later - earlier) / min(earlier, later))
        self._intervals.extend(b.position - a.position for a, b in pairwise(beats) if b.position in self._frame.block)
        if sum(beat.template.count >= 5 for beat in beats) >= 2:
            self._learn_repetition(residual)

    def _learn_repetition(self, residual: Floats) -> None:
        waves = self._frame.signal(self._frame.spectrum(residual) * self._atrial_band)
        limit = 3 * np.median(np.abs(waves))  # so that neither a jolt nor a burst of noise outweighs the quiet seconds
        products = self._frame.signal(np.abs(np.fft.rfft(waves.clip(-limit, limit))) ** 2 + 0j)
        self._measured += 1
        self._repetition += (products / (products[0] + TINY) - self._repetition) / min(self._measured, 12)

    def holds(self) -> bool:
        interval = median(self._intervals or [0]) / self._frame.sampling_rate
        # Breathing changes an interval by a few percent from the last, and atrial fibrillation by about a quarter.
        change = median(self._changes) if len(self._changes) >= 5 else 0.0
        # A steady 65 to 120 a minute is itself a sign of sinus rhythm, since a block is slower.
        p_waves = self._has_p_waves(1.2 if 0.5 < interval < 0.92 and change < 0.06 else 2.5)
        # Above 150 a minute the waves run into each other, as in ventricular fibrillation; under 46 a block is likely.
        return p_waves and change < 0.12 and 0.4 < interval < 1.3 and not self._oscillates()

    def _has_p_waves(self, standard_errors: float) -> bool:
        """Whether, in the last 40 s, the beats of some shape had the wave ahead of them that their template has."""
        by_shape: dict[Template, list[float]] = {}
        for frame, template, agreement in self._agreements:
            if (self._frames - frame) * BLOCK_S < 40:
                by_shape.setdefault(template, []).append(agreement)
        # P waves that have gone are forgotten, or those of a block would revive them by drifting past the same place.
        for template in [template for template, values in by_shape.items() if _has_fallen(np.array(values))]:
            self._agreements = deque(
                (row for row in self._agreements if row[1] is not template), self._agreements.maxlen
            )
            del by_shape[template]
        needed = standard_errors - self._p_waves_seen  # one less once they are seen, so that the answer does not flap
        self._p_waves_seen = any(_stays_above_zero(np.array(values), needed) for values in by_shape.values())
        return self._p_waves_seen

    def _oscillates(self) -> bool:
        """Whether what the templates leave over repeats within 0.15 to 0.5 s, as flutter and fibrillation do."""
        highest = self._repetition[self._frame.samples(0.15) : self._frame.samples(0.5)].max()
        # Recorded noise reaches an autocorrelation of about 0.2, and more while few frames have been averaged.
        return bool(highest > 0.25 * max(1, 16 / max(1, self._measured)) ** 0.5)


def _stays_above_zero(values: Floats, standard_errors: float) -> bool:
    return len(values) >= 5 and bool(values.mean() > standard_errors * _spread(values) / np.sqrt(len(values)))


def _has_fallen(values: Floats) -> bool:
    """Whether the last six are plainly under half the mean."""
    mean = values.mean()
    return len(values) > 6 and bool(values[-6:].mean() < min(mean / 2, mean - 2.5 * _spread(values) / np.sqrt(6)))


def _spread(values: Floats) -> float:
    """The standard deviation, from the differences of neighbours, which a change of level hardly moves."""
    return float(np.sqrt((np.diff(values) ** 2).mean() / 2))
