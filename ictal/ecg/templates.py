"""The shapes that one lead's beats take, and where in a frame they recur."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ictal.ecg.frames import TINY, Frame, Spectrum, ramp
from ictal.signals import Floats

BEFORE_S, AFTER_S = 0.5, 1.0
"""How far a template reaches from its QRS complex."""
CORE_S = 0.12
"""How far the part reaches by which it is recognised."""
REFRACTORY_S = 0.22
FLANK_S = 0.2
MAX_TEMPLATES = 6
MEMORY_BEATS = 40
TRUSTED_BEATS = 2.5
FADING = 0.99
"""Each frame, a template's count of beats fades by this factor, so that shapes that no longer come make room."""

MIN_SIZE = 0.55
"""A beat is at least this share of its template, so a template is never put where the lead does not show it."""
MIN_PLAIN_SIZE = 0.5
"""The same without whitening, which can make a narrow beat look like a wide one."""
MISFIT_NOISE, MISFIT_SHAPE = 3.0, 0.35
"""What a template leaves unexplained is at most these multiples of the noise's energy and of its own."""
NEW_NOISE, NEW_PEER, NEW_ALONE = 2.5, 0.3, 20.0
"""A peak of unknown shape may be a beat if it has these multiples of the noise's energy and of the frame's highest
peak, or the last multiple of the noise's whatever the other peaks."""
SIGNAL_AS_NOISE = 0.03


class Template:
    """The running mean of the beats of one shape."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._centre = frame.samples(BEFORE_S)
        self.mean = np.zeros(self._centre + frame.samples(AFTER_S))
        self.weight = np.zeros_like(self.mean)
        """How many beats each sample is the mean of. A beat ends where the next begins, so the ends have fewer."""
        self.count = 0.0
        self.core: Spectrum = np.zeros(len(frame.frequencies), complex)
        self.intervals: deque[int] = deque(maxlen=9)
        """From the latest beats of this shape to their successors, in samples."""

    def learn(self, lead: Floats, position: int, share: Floats) -> None:
        """Add the beat at `position`, to which each sample belongs by `share`."""
        start = position - self._centre
        self.weight = self.weight * (1 - 1 / MEMORY_BEATS) + share
        self.mean += share / (self.weight + TINY) * (lead[start : start + len(share)] - self.mean)
        self.count += 1 - self.count / MEMORY_BEATS
        half = self._frame.samples(CORE_S)
        offsets = np.arange(-half, half + 1)
        core = self.mean[self._centre + offsets]
        centred_on_zero = np.zeros(self._frame.length)
        centred_on_zero[offsets] = (core - (core[0] + core[-1]) / 2) * ramp(np.abs(offsets), half, half / 2)
        self.core = np.fft.rfft(centred_on_zero)


@dataclass(frozen=True, eq=False)
class Beat:
    position: int
    template: Template
    size: float
    """As a multiple of the template."""

    @property
    def trusted(self) -> bool:
        """Whether this shape has come often enough to be the heart's."""
        return self.template.count >= TRUSTED_BEATS


class TemplateBank:
    """Finds beats with filters matched to the shapes seen so far, and starts a template for each new shape."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._templates: list[Template] = []
        self._power = np.zeros_like(frame.frequencies)
        self._band = frame.passband((1, 4), (30, 45))
        self._width = 2 * frame.samples(0.75 * CORE_S) + 1
        self._reach = frame.samples(REFRACTORY_S)

    def find(self, spectrum: Spectrum, noise_power: Floats) -> list[Beat]:
        """The beats of a frame, in order. Each frequency counts by how free of noise it is."""
        self._power = 0.7 * self._power + self._frame.power(spectrum)
        floor = 1e-3 * (self._power @ self._band) / self._band.sum()
        whitening = self._band / np.sqrt(noise_power + SIGNAL_AS_NOISE * (self._power + floor) + TINY)
        square = self._frame.signal(spectrum * whitening) ** 2
        energy = uniform_filter1d(square, self._width) * self._width
        noise = self._noise_around(energy)
        beats = self._match(spectrum, whitening, energy, noise) if self._templates else []

        could_be_new = (energy > NEW_NOISE * noise) & (energy > np.minimum(NEW_PEER * energy.max(), NEW_ALONE * noise))
        for beat in beats:
            could_be_new[max(0, beat.position - self._reach) : beat.position + self._reach] = False
        if could_be_new.any():
            narrow = self._width // 3 | 1
            peaks = self._peaks(uniform_filter1d(uniform_filter1d(square, narrow), narrow))
            beats += [Beat(peak, Template(self._frame), 1.0) for peak in peaks if could_be_new[peak]]
        for template in self._templates:
            template.count *= FADING
        return sorted(beats, key=lambda beat: beat.position)

    def learn(self, beat: Beat, lead: Floats, share: Floats) -> None:
        if beat.template not in self._templates:
            kept = sorted(self._templates, key=lambda template: -template.count)[: MAX_TEMPLATES - 1]
            self._templates = [*kept, beat.template]
        beat.template.learn(lead, beat.position, share)

    def _noise_around(self, energy: Floats) -> Floats:
        """The energy between beats, or in a burst of noise that on both sides of each sample."""
        flank = self._frame.samples(FLANK_S)
        noise = np.full_like(energy, np.partition(energy, len(energy) // 3)[len(energy) // 3] + TINY)
        noise[flank:-flank] = np.maximum(noise[0], np.minimum(energy[: -2 * flank], energy[2 * flank :]))
        return noise

    def _match(self, spectrum: Spectrum, whitening: Floats, energy: Floats, noise: Floats) -> list[Beat]:
        counts = np.array([[template.count] for template in self._templates])
        match, own = self._correlate(spectrum, whitening)
        plain_match, plain_own = self._correlate(spectrum, self._band)
        explained = 2 * match - own
        fits = (match > MIN_SIZE * own) & (plain_match > MIN_PLAIN_SIZE * plain_own) & (explained > noise)
        fits &= energy - explained < MISFIT_NOISE * noise + MISFIT_SHAPE * own
        scores = explained * fits * (counts / (counts + 0.5))  # of two that fit alike, the better known wins
        beats = []
        for peak in self._peaks(scores.max(axis=0)):
            best = scores[:, peak].argmax()
            beats.append(Beat(peak, self._templates[best], match[best, peak] / own[best, 0]))
        return beats

    def _correlate(self, spectrum: Spectrum, gain: Floats) -> tuple[Floats, Floats]:
        """Each template's product with the frame at every sample, and with itself, after both pass through `gain`."""
        cores = np.array([template.core for template in self._templates]) * gain
        own = (cores.real**2 + cores.imag**2).sum(axis=1, keepdims=True) * (2 / self._frame.length)
        return self._frame.signal(spectrum * gain * cores.conj()), own

    def _peaks(self, values: Floats) -> list[int]:
        highest = (values == maximum_filter1d(values, 2 * self._reach + 1)) & (values > 0)
        return list(np.flatnonzero(highest).tolist())
