"""The shapes that one lead's beats take, where in a frame they recur, and which samples belong to each beat."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ictal.ecg.frames import TINY, Frame, Spectrum, ramp
from ictal.signals import Floats

BEFORE_S, AFTER_S = 0.5, 1.0
"""How far a template reaches from its QRS complex."""
CORE_S = 0.12
"""How far the part reaches by which it is recognised."""
MEMORY_BEATS = 40
"""A template is the mean of about this many beats, which leaves a sixth of the noise and still follows a change."""


class Template:
    """The running mean of the beats of one shape."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._centre = frame.samples(BEFORE_S)
        self.mean = np.zeros(self._centre + frame.samples(AFTER_S))
        self.weight = np.zeros_like(self.mean)
        """How many beats each sample is the mean of. A beat ends where the next begins, so the ends have fewer."""
        self.count = self.energy = self.sharpness = 0.0
        """Its recent beats, the energy of its core, and that above 15 Hz: much in a normal beat, little in a jolt."""
        self.core: Spectrum = np.zeros(len(frame.frequencies), complex)
        self.intervals: deque[int] = deque(maxlen=9)
        """From the latest beats of this shape to their successors, in samples."""

    @property
    def trusted(self) -> bool:
        """Whether this shape has come often enough to be the heart's: three times, of late."""
        return self.count >= 2.5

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
        self.energy = float(centred_on_zero @ centred_on_zero)
        self.core = np.fft.rfft(centred_on_zero)
        self.sharpness = float((np.abs(self.core[self._frame.frequencies > 15]) ** 2).sum())

    def whole(self) -> Spectrum:
        """Its QRS complex and T wave, centred on the frame's first sample."""
        offsets, beat = np.arange(-self._frame.samples(0.12), self._frame.samples(0.4)), np.zeros(self._frame.length)
        ends = np.minimum(offsets - offsets[0], offsets[-1] - offsets)
        beat[offsets] = self.mean[self._centre + offsets] * ramp(ends, 0, self._frame.samples(0.04))
        return np.fft.rfft(beat)

    def sizes_in(self, spectrum: Spectrum) -> Floats:
        """How many times the whole beat a frame holds at each sample, whatever its baseline does."""
        whole = self.whole()
        matched = whole.conj() * ramp(self._frame.frequencies, 0.7, 1.5)
        sizes: Floats = self._frame.signal(spectrum * matched) / (self._frame.signal(whole * matched)[0] + TINY)
        return sizes


def normal_of(templates: Iterable[Template]) -> Template | None:
    """That of the normal beats: the sharpest, among those averaged over too many beats for noise to make them so."""
    return max(templates, key=lambda template: template.sharpness * min(1, template.count / 12) ** 2, default=None)


@dataclass(frozen=True, eq=False)
class MatchedBeat:
    position: int
    template: Template
    size: float
    """As a multiple of the template."""


class TemplateBank:
    """Finds beats with filters matched to the shapes seen so far, and starts a template for each new shape."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._templates: list[Template] = []
        self._power = np.zeros_like(frame.frequencies)
        self._band = frame.passband((1, 4), (30, 45))
        self._width = 2 * frame.samples(0.75 * CORE_S) + 1
        self._reach = frame.samples(0.22)  # no two beats come closer

    def find(self, spectrum: Spectrum, noise_power: Floats) -> list[MatchedBeat]:
        """The beats of a frame, in order. Each frequency counts by how free of noise it is."""
        self._power = 0.7 * self._power + self._frame.power(spectrum)
        floor = 1e-3 * (self._power @ self._band) / self._band.sum()
        # 3 % of the signal counts as noise, or a clean lead's faintest frequencies would decide.
        whitening = self._band / np.sqrt(noise_power + 0.03 * (self._power + floor) + TINY)
        square = self._frame.signal(spectrum * whitening) ** 2
        energy = uniform_filter1d(square, self._width) * self._width
        noise = self._noise_around(energy)
        beats = self._match(spectrum, whitening, energy, noise) if self._templates else []

        # A peak of unknown shape may be a beat if it stands out of the noise, and either rivals the frame's highest
        # peak (which a T wave does not) or stands out very far.
        could_be_new = (energy > 2.5 * noise) & (energy > np.minimum(0.3 * energy.max(), 20 * noise))
        for beat in beats:
            could_be_new[max(0, beat.position - self._reach) : beat.position + self._reach] = False
        if could_be_new.any():
            narrow = self._width // 3 | 1
            peaks = self._peaks(uniform_filter1d(uniform_filter1d(square, narrow), narrow))
            beats += [MatchedBeat(peak, Template(self._frame), 1.0) for peak in peaks if could_be_new[peak]]
        for template in self._templates:
            template.count *= 0.99  # so that shapes that no longer come make room
        return sorted(beats, key=lambda beat: beat.position)

    def learn(self, beat: MatchedBeat, lead: Floats, share: Floats) -> None:
        if beat.template not in self._templates:
            kept = sorted(self._templates, key=lambda template: -template.count)[:5]  # the rarest of six goes
            self._templates = [*kept, beat.template]
        beat.template.learn(lead, beat.position, share)

    def ventricular(self) -> Template | None:
        """The largest trusted shape, if it has twice the energy of a normal beat."""
        known = [template for template in self._templates if template.trusted]
        largest, normal = max(known, key=lambda template: template.energy, default=None), normal_of(known)
        return largest if largest and normal and largest.energy >= 2 * normal.energy else None

    def _noise_around(self, energy: Floats) -> Floats:
        """The energy between beats, or in a burst of noise that on both sides of each sample."""
        flank = self._frame.samples(0.2)
        noise = np.full_like(energy, np.partition(energy, len(energy) // 3)[len(energy) // 3] + TINY)
        noise[flank:-flank] = np.maximum(noise[0], np.minimum(energy[: -2 * flank], energy[2 * flank :]))
        return noise

    def _match(self, spectrum: Spectrum, whitening: Floats, energy: Floats, noise: Floats) -> list[MatchedBeat]:
        counts = np.array([[template.count] for template in self._templates])
        match, own = self._correlate(spectrum, whitening)
        plain_match, plain_own = self._correlate(spectrum, self._band)
        explained = 2 * match - own
        # The lead must show over half of a template, so that none is drawn where no beat was. That is tested without
        # whitening too, which can make a narrow beat look like a wide one.
        fits = (match > 0.55 * own) & (plain_match > 0.5 * plain_own) & (explained > noise)
        # What it leaves unexplained must pass for noise, or for the way in which beats of one shape differ.
        fits &= energy - explained < 3 * noise + 0.35 * own
        scores = explained * fits * (counts / (counts + 0.5))  # of two that fit alike, the better known wins
        beats = []
        for peak in self._peaks(scores.max(axis=0)):
            best = scores[:, peak].argmax()
            beats.append(MatchedBeat(peak, self._templates[best], match[best, peak] / own[best, 0]))
        return beats

    def _correlate(self, spectrum: Spectrum, gain: Floats) -> tuple[Floats, Floats]:
        """Each template's product with the frame at every sample, and with itself, after both pass through `gain`."""
        cores = np.array([template.core for template in self._templates]) * gain
        own = (cores.real**2 + cores.imag**2).sum(axis=1, keepdims=True) * (2 / self._frame.length)
        return self._frame.signal(spectrum * gain * cores.conj()), own

    def _peaks(self, values: Floats) -> list[int]:
        highest = (values == maximum_filter1d(values, 2 * self._reach + 1)) & (values > 0)
        return list(np.flatnonzero(highest).tolist())


class Rhythm:
    """Which samples belong to which beat, and which to none."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._intervals: deque[int] = deque(maxlen=15)
        self.before = frame.samples(BEFORE_S)
        self.offsets = np.arange(-self.before, frame.samples(AFTER_S)) / frame.sampling_rate
        """Seconds from a beat to each sample of its template."""
        self.qrs = ramp(np.abs(self.offsets), 0.09, 0.04)

    def plausible(self, beats: list[MatchedBeat]) -> list[MatchedBeat]:
        """The beats of trusted shapes, less the peaks of noise that pass for such.

        Those are of a shape that is both rare and small, or lie within the QT interval of a beat of twice their energy.
        """
        common = max((beat.template for beat in beats), key=lambda template: template.count, default=None)
        trusted = [
            (beat, beat.size**2 * beat.template.energy)
            for beat in beats
            if beat.template.trusted and common
            if beat.template.count > 0.25 * common.count or beat.template.energy > 0.4 * common.energy
        ]
        reach = self._frame.samples(0.36)
        return [
            beat
            for beat, energy in trusted
            if not any(abs(other.position - beat.position) < reach and more > 2 * energy for other, more in trusted)
        ]

    def shares(self, beats: list[MatchedBeat]) -> dict[MatchedBeat, Floats]:
        """How far each sample of each beat's template belongs to that beat, from 0 to 1."""
        shares: dict[MatchedBeat, Floats] = {}
        handover = 0.65  # This share of an interval, to past the T wave, belongs to the earlier beat.
        edge = 0.02  # Neighbours are crossfaded for this many seconds each way.
        start = -BEFORE_S
        # A beat in the frame's last 0.15 s cannot be recognised yet.
        positions = [*(beat.position for beat in beats), self._frame.length - self._frame.samples(0.15)]
        for beat, following in zip(beats, positions[1:], strict=True):
            interval = (following - beat.position) / self._frame.sampling_rate
            if interval > self._longest_after(beat):
                end, next_start = 0.3, -0.2  # Only the beats themselves are drawn, and nothing between them.
            elif beat is beats[-1]:
                end = next_start = handover * max(interval, self._usual_after(beat))
            else:
                end, next_start = handover * interval, (handover - 1) * interval
            start, end = max(start, edge - BEFORE_S), min(max(end, 2 * edge), AFTER_S - edge)
            edges = [start - edge, start + edge, end - edge, end + edge]
            shares[beat], start = np.interp(self.offsets, edges, [0, 1, 1, 0]), next_start
        return shares

    def learn(self, beat: MatchedBeat, following: MatchedBeat) -> None:
        for intervals in (self._intervals, beat.template.intervals):
            intervals.append(following.position - beat.position)

    def _usual_after(self, beat: MatchedBeat) -> float:
        """In seconds. An ectopic beat is usually followed by a longer interval than the others."""
        known = [median(intervals) for intervals in (self._intervals, beat.template.intervals) if intervals]
        return max(known) / self._frame.sampling_rate if known else 0.8

    def _longest_after(self, beat: MatchedBeat) -> float:
        """In seconds. A longer interval is a gap: a pause, a blocked P wave, or the place of a beat not recognised."""
        return min(1.8, 1.4 * self._usual_after(beat))
