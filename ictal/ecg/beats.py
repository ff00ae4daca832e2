"""Finding the beats of one raw lead, and telling a heart that has stopped from a lead that no longer shows it.

The usual detectors lower their threshold until they find something, so in a pause they count noise. This one learns
the shapes of the lead's QRS complexes, and sorts each peak into a beat, a doubt (it could be or hide one) or nothing.
It needs only NumPy, so it is ready with the first sample.
"""

import math
from collections import deque
from dataclasses import dataclass
from statistics import median
from typing import Literal, NamedTuple

import numpy as np

from ictal.ecg.rates import PAUSE_S
from ictal.signals import Floats

STEP_S = 0.5
"""A lead is judged this often, so a pause is raised at most `PAUSE_S + STEP_S + MARGIN_S` after the last beat."""
MARGIN_S = 0.45
"""How much signal is needed on each side of a peak: half the filter, and the flank in which noise is measured."""
HISTORY_S = 10.0
"""How much past signal `LeadReader.judge` needs."""
LOST_S = 10.0
"""A lead that has shown neither a rhythm nor a pause for this long is off."""

Condition = Literal["unknown", "beating", "pause", "off"]


class Peak(NamedTuple):
    time: float
    height: float
    background: float
    """The RMS on both sides of it."""
    swing: float
    """The range of the unfiltered lead around it, in which a broad complex is as large as a narrow one."""
    wave: Floats
    """The filtered lead around it."""


class Beat(NamedTuple):
    time: float
    interval: float
    """NaN where a beat since the last could have been missed."""


class QrsFilter:
    """Finds the peaks of a lead in the band of the QRS complex, which leaves out most of P, T, wander and mains."""

    def __init__(self, sampling_rate: float) -> None:
        self.sampling_rate = sampling_rate
        self.taps = _band_pass(6.0, min(32.0, 0.4 * sampling_rate), 0.15, sampling_rate)
        self._refractory = round(0.2 * sampling_rate)
        self._around = np.arange(-round(0.25 * sampling_rate), round(0.25 * sampling_rate) + 1)
        self._flanks = np.abs(self._around) > 0.12 * sampling_rate
        self.play = round(0.09 * sampling_rate)
        """By how many samples a shape may be shifted to fit a peak, which can be any lobe of its complex."""
        self._bins = np.arange(10 * round(0.02 * sampling_rate)).reshape(10, -1)  # their means leave out the mains
        self._reach = round(0.1 * sampling_rate) + self.play

    def peaks(self, lead: Floats, start: float, first: int, stop: int) -> list[Peak]:
        """Those from sample `first` to `stop`, which lie `MARGIN_S` inside a lead that begins at time `start`."""
        side = len(self._around) // 2
        outer = side + len(self.taps) // 2
        filtered = np.convolve(lead[first - outer : stop + outer], self.taps, "valid")
        heights = np.abs(filtered)
        highest = _running_max(heights, self._refractory)[side - self._refractory :][: stop - first]
        inner = heights[side:-side]
        places = np.flatnonzero((inner == highest) & (inner > heights[side - 1 : -side - 1]) & (inner > 1e-6))
        waves = filtered[places[:, None] + side + self._around]
        backgrounds = np.sqrt((waves[:, self._flanks] ** 2).mean(axis=1))
        bins = lead[(first + places - self._bins.size // 2)[:, None, None] + self._bins]
        swings = np.ptp(bins @ np.full(bins.shape[2], 1 / bins.shape[2]), axis=1)
        times = start + (first + places) / self.sampling_rate
        cores = waves[:, side - self._reach : side + self._reach + 1]
        return list(map(Peak, times.tolist(), inner[places].tolist(), backgrounds.tolist(), swings.tolist(), cores))


@dataclass(eq=False)
class Shape:
    """The running mean of the QRS complexes of one kind."""

    wave: Floats
    energy: float
    proven: bool = False
    """Whether it has been seen plainly to be the heart's."""

    def fit(self, peak: Peak) -> "Fit":
        products = np.correlate(peak.wave, self.wave)
        shift = int(products.argmax())
        part, product = peak.wave[shift : shift + len(self.wave)], float(products[shift])
        return Fit(product / (self.energy * float(part @ part) + 1e-30) ** 0.5, product / self.energy, self, products)

    def learn(self, wave: Floats) -> None:
        self.wave = 0.9 * self.wave + 0.1 * wave
        self.energy = float(self.wave @ self.wave)


class Fit(NamedTuple):
    likeness: float
    """The correlation of the peak with the shape."""
    size: float
    """The peak as a multiple of the shape."""
    shape: Shape
    products: Floats
    """Their product at each shift."""


class LeadReader:
    """Takes the peaks of one lead in order, and says what the lead shows."""

    def __init__(self, qrs: QrsFilter, start: float) -> None:
        self.condition: Condition = "unknown"
        self.cause = ""
        """Why the lead is off."""
        self.beats: deque[Beat] = deque(maxlen=64)
        self.since = -math.inf
        """Earlier `beats` than this may be the noise of a lead that was off."""
        self.last_seen = start
        """The last beat, or the end of a later gap."""
        self.last_blind = -math.inf
        """When the lead was last flat, or otherwise unable to show a beat."""
        self._qrs = qrs
        self._shapes: list[Shape] = []  # the most recently seen first
        self._strangers: deque[Peak] = deque(maxlen=12)  # peaks that stand out, but have no known shape
        self._doubts: deque[float] = deque(maxlen=64)
        self._heights: deque[float] = deque(maxlen=9)
        self._intervals: deque[float] = deque([1.0], maxlen=5)
        self._misfits: deque[float] = deque(maxlen=15)
        self._backgrounds: deque[float] = deque(maxlen=300)
        self._height, self._swing, self._interval = 0.0, 0.0, 1.0  # of a usual beat
        self._streak = 0  # beats of known shapes in a row, with nothing missed between them
        self._proven = False  # whether a heart was plainly seen since the lead was last off: only then can it pause
        self._rhythm_seen = self._resumed = start

    def resume(self, time: float) -> None:
        """The samples go on at `time`, after a gap."""
        self.last_seen = self._rhythm_seen = self._resumed = time
        self._strangers.clear()
        if self.condition == "pause":
            self.condition = "beating"

    def doubt(self, time: float) -> None:
        """A beat at `time` would not have been recognised."""
        self._doubts.append(time)

    def take(self, peak: Peak) -> None:
        since = peak.time - self.last_seen
        relative = peak.height / self._height if self._height else 1.0
        contrast = peak.height / (peak.background + 1e-30)  # noise gives 2 to 4, and a clean beat over 10
        # A ventricular beat can be so broad that little of it lies in the band. It is told from a T wave by its time.
        if broad := 0.12 < relative < 0.75 and peak.swing > self._swing and since > 0.45:
            relative = 0.75
        if relative < 0.45 and (contrast < 4.5 or since < max(0.45, 0.6 * self._interval)):
            return  # noise, or a T wave
        fit = self._best_fit(peak)
        if fit and self._is_beat(fit, relative, contrast, since):
            self._add_known(peak, fit)
            return
        if since < 0.4 and self._heights and peak.height < 0.7 * self._heights[-1]:
            return  # a tall T wave
        stands_out = contrast > 4 if relative > 0.5 else contrast > 10 and relative > 0.3
        # In a fast run of broad beats none stands out from its neighbours, so they must be all the more alike.
        if (stands_out or broad) and self._learn_new_shape(peak, relative, 0.9 if stands_out else 0.98):
            return
        if self.condition != "off" and self._height and contrast > 6 and (0.5 if since < 2 else 0.7) < relative < 4:
            self._add(peak.time, known=False)  # an ectopic beat
        elif relative > 0.55:
            self.doubt(peak.time)

    def judge(self, lead: Floats, stop: int, now: float) -> None:
        """Settle `condition`, once the peaks up to sample `stop`, which is time `now`, have been taken."""
        silence = now - self.last_seen
        if self.condition == "off" or (silence < PAUSE_S - STEP_S and now - self._rhythm_seen < LOST_S):
            return
        past = lead[stop - round(HISTORY_S * self._qrs.sampling_rate) : stop]
        if PAUSE_S - STEP_S <= silence < PAUSE_S and (self._detachment(past, silence) or not self._is_still(past, now)):
            self.last_blind = now  # so that a beat within the next step does not end a pause
        cause = self._detachment(past, silence) if silence >= PAUSE_S else None
        if not cause and silence >= PAUSE_S and self._is_still(past, now):
            self.condition, self._rhythm_seen = "pause", now
        elif cause or now - self._rhythm_seen >= LOST_S:
            self.set_off(cause or "it shows only noise")

    def set_off(self, cause: str) -> None:
        self.condition, self.cause, self._streak = "off", cause, 0
        self._height, self._proven = 0.0, False  # it may come back at any size
        self._heights.clear()

    @property
    def seen_until(self) -> float:
        """The last time at which the lead showed a rhythm or a pause."""
        return self._rhythm_seen

    def _best_fit(self, peak: Peak) -> Fit | None:
        best = None
        for shape in self._shapes:
            fit = shape.fit(peak)
            if 0.55 < fit.size < 1.8 and fit.likeness > 0.9:
                return fit
            if best is None or (fit.size > 0.55, fit.likeness) > (best.size > 0.55, best.likeness):
                best = fit
        return best

    def _is_beat(self, fit: Fit, relative: float, contrast: float, since: float) -> bool:
        """The further a peak is from a known shape's size, the more plainly it must have that shape."""
        if fit.size > 1.8:
            return False
        # A change of posture can shrink the beats tenfold, but P waves must not pass for them.
        if fit.size < 0.55 or relative < 0.4:
            least = 0.35 if fit.likeness < 0.9 or contrast < 8 else 0.15 if fit.likeness < 0.97 else 0.04
            usual = fit.shape.proven or fit.shape is self._shapes[0]
            return usual and min(fit.size, relative) > least and fit.likeness > 0.85 and contrast > 4.5
        if self.condition == "beating" and since < 2.5 * self._interval:  # a beat is expected, so less will do
            due = abs(since - self._interval) < 0.15 * self._interval
            return fit.likeness > 0.6 if due else fit.likeness > 0.8 and contrast > (3 if since > 0.4 else 4.5)
        return fit.likeness > 0.8 and contrast > 4.5

    def _add_known(self, peak: Peak, fit: Fit) -> None:
        shift = int(fit.products.argmax())
        fit.shape.learn(peak.wave[shift : shift + len(fit.shape.wave)])
        if fit.shape is not self._shapes[0]:
            self._shapes.remove(fit.shape)
            self._shapes.insert(0, fit.shape)
        self._heights.append(peak.height)
        self._height = sorted(self._heights)[len(self._heights) // 3]  # low, so that large ectopic beats do not set it
        self._misfits.append((fit.size / fit.likeness) ** 2 - 2 * fit.size + 1)  # as a share of the shape's energy
        self._swing += (peak.swing - self._swing) / len(self._heights)
        self._backgrounds.append(peak.background)
        offset = shift + _vertex(fit.products, shift) - self._qrs.play
        self._add(peak.time + offset / self._qrs.sampling_rate, known=True)
        if fit.likeness > 0.9 and self.condition != "off" and self._rhythm_seen < self.last_seen and self._is_heart():
            self._rhythm_seen = self.last_seen  # the heart shows, even if noise hides other beats

    def _add(self, time: float, *, known: bool) -> None:
        interval = time - self.last_seen
        if interval < 0.18 and self.last_seen != self._resumed:
            return
        if self.last_seen == self._resumed or (self.condition != "pause" and self._may_hide_a_beat(interval)):
            interval, self._streak = math.nan, 0
        else:
            self._streak += known
            self._intervals.append(interval)
            self._interval = sorted(self._intervals)[len(self._intervals) // 2]
        self.beats.append(Beat(time, interval))
        self.last_seen = time
        if not self._proven and self._streak >= 4 and self._is_plainly_heart():
            self._proven = self._shapes[0].proven = True
        rhythm = self._proven if self.condition == "off" else self._streak >= 3 and self._is_heart()
        if rhythm or self.condition == "pause" or (self._proven and self.condition == "unknown"):
            self.since = self.beats[-4].time if self.condition == "off" else self.since
            self.condition, self._rhythm_seen = "beating", time

    def _may_hide_a_beat(self, interval: float) -> bool:
        """Whether a beat could have been missed in the interval since the last."""
        if interval > 2.5 and (self.last_blind > self.last_seen or not self._proven or interval > PAUSE_S + STEP_S):
            return True  # in the last case `judge` has looked at it, and found no pause
        doubted = bool(self._doubts) and self._doubts[-1] > self.last_seen
        return doubted and abs(interval - self._interval) > 0.3 * self._interval

    def _is_heart(self) -> bool:
        """Whether the latest beats keep either their shape or their pace. A loose electrode's jolts keep neither."""
        # Beats under heavy noise misfit by about 0.09, and jolts by 0.2.
        return sorted(self._misfits)[(len(self._misfits) - 1) // 2] < 0.16 or self._keeps_pace(5)

    def _is_plainly_heart(self) -> bool:
        """The same, by a margin that hours of jolts seldom reach by chance."""
        misfits = list(self._misfits)
        if any(shape.proven for shape in self._shapes[:2]) and median(misfits[-5:]) < 0.08:
            return True
        return max(misfits[-5:]) < 0.03 or (len(misfits) >= 15 and median(misfits) < 0.06) or self._keeps_pace(10)

    def _keeps_pace(self, count: int) -> bool:
        intervals = np.array([beat.interval for beat in self.beats][-count:])
        return bool(len(intervals) == count and intervals.max() < 1.25 * intervals.min())

    def _learn_new_shape(self, peak: Peak, relative: float, likeness: float) -> bool:
        """Take a peak and its recent twins as beats of a new shape, if there are enough of them."""
        core = peak.wave[self._qrs.play : -self._qrs.play]
        shape = Shape(core.copy(), float(core @ core))
        recent = [other for other in self._strangers if peak.time - other.time < 8]
        self._strangers.append(peak)
        fits = [(other, shape.fit(other)) for other in recent]
        twins = [(other, fit) for other, fit in fits if fit.likeness > likeness and 0.7 < fit.size < 1.4]
        if relative <= 0.5:  # small peaks between the beats are P or T waves
            twins = [(other, fit) for other, fit in twins if other.time > self.last_seen]
        if len(twins) < 2 or (not self._height and peak.height < 0.5 * median(other.height for other in recent)):
            return False
        self._shapes = [shape, *self._shapes[:4]]
        self._strangers.clear()
        missed = [(other, fit) for other, fit in twins if other.time > self.last_seen + 0.2]
        times = {other.time for other, _ in missed}
        self._doubts = deque((time for time in self._doubts if time not in times), self._doubts.maxlen)
        for twin, twin_fit in [*missed, (peak, shape.fit(peak))]:
            self._add_known(twin, twin_fit)
        return True

    def _detachment(self, past: Floats, silence: float) -> str | None:
        """What shows that a lead without beats has come off, if anything does."""
        rate = self._qrs.sampling_rate
        second = round(rate)
        seconds = past[-3 * second :].reshape(3, second)
        # Skin gives more than 2 µV of noise, so less is a shorted input, a held value or an amplifier at its rail.
        if np.median(seconds.std(axis=1)) < min(2.0, 0.01 * self._height or np.inf):
            return "it is flat or at the amplifier's limit"
        if self.condition == "pause" or silence > HISTORY_S - 3:
            return None
        hum, earlier = _mains(seconds, rate), _mains(past[: 3 * second].reshape(3, second), rate)
        if hum > max(5 * earlier, 20.0, 0.8 * float(np.median(seconds.std(axis=1)))):
            return "it shows only mains hum"
        return None

    def _is_still(self, past: Floats, now: float) -> bool:
        """Whether the beats of the last `PAUSE_S` would have been seen, had there been any."""
        rate = self._qrs.sampling_rate
        # A heart that beat on would leave a doubt for each beat, so a few doubts are noise.
        allowed = min(2, int(0.4 * PAUSE_S / self._interval))
        if not self._proven or sum(time > now - PAUSE_S for time in self._doubts) > allowed:
            return False
        stretch = past[-round((PAUSE_S - 0.4) * rate) :]  # after the last T wave
        if self.condition != "pause" and _glides_back(past, rate, 1.6 * self._swing):
            return False
        # Broad waves, as of ventricular flutter, hardly show in the band of the QRS complex.
        broad = np.convolve(stretch, _band_pass(2.5, 8.0, 0.3, rate), "valid")
        if np.median(np.abs(broad)) > 0.3 * self._height:
            return False
        # Noise that came just as the beats went is that of a loose electrode.
        noise = 1.5 * np.median(np.abs(np.convolve(stretch, self._qrs.taps, "valid")))
        usual = max(np.percentile(self._backgrounds, 85), median(list(self._backgrounds)[-3:]))
        if self._swing < 150 and noise > 0.1 * self._height:
            return False  # Beats of under 150 µV can fade into the noise.
        return bool(noise < max(1.2 * usual, 0.03 * self._height))


def _band_pass(low: float, high: float, reach_s: float, sampling_rate: float) -> Floats:
    """The taps of a filter without phase shift: the difference of two windowed sincs."""
    half = round(reach_s * sampling_rate)
    sincs = np.sinc(2 * np.outer([high, low], np.arange(-half, half + 1)) / sampling_rate) * np.hanning(2 * half + 1)
    taps: Floats = sincs[0] / sincs[0].sum() - sincs[1] / sincs[1].sum()
    return taps


def _running_max(values: Floats, reach: int) -> Floats:
    """The highest of each `2 * reach + 1` neighbours, by doubling. SciPy takes longer to import than this to run."""
    width = 1
    while width < 2 * reach + 1:
        step = min(width, 2 * reach + 1 - width)
        values, width = np.maximum(values[:-step], values[step:]), width + step
    return values


def _vertex(values: Floats, top: int) -> float:
    """How far from sample `top` a parabola through it and its neighbours peaks."""
    if not 0 < top < len(values) - 1:
        return 0.0
    left, middle, right = values[top - 1 : top + 2].tolist()
    return float(0.5 * (right - left) / (2 * middle - left - right + 1e-30))


def _glides_back(past: Floats, sampling_rate: float, least: float) -> bool:
    """Whether the last 5 s show an overloaded amplifier, which is blind while it returns exponentially from `least`."""
    means = past[-round(0.2 * sampling_rate) * 25 :].reshape(25, -1).mean(axis=1)
    away = np.abs(means - means[-1])
    glide = away[away.argmax() :]
    if len(glide) < 15 or glide[0] < least:
        return False
    return bool(
        np.all(np.diff(glide[:8]) < 0) and glide[10:].max() < 0.3 * glide[0] and glide[-5:].max() < 0.1 * glide[0]
    )


def _mains(seconds: Floats, sampling_rate: float) -> float:
    """The usual RMS at 50 or 60 Hz, whichever is greater, of rows of one second."""
    waves = np.exp(2j * np.pi * np.outer(np.arange(seconds.shape[1]) / sampling_rate, [50, 60]))
    levels = np.abs((seconds - seconds.mean(axis=1, keepdims=True)) @ waves) * np.sqrt(2) / seconds.shape[1]
    return float(np.median(levels.max(axis=1)))
