"""Finding the beats of one raw lead, and telling a heart that has stopped from a lead that no longer shows it.

The usual detectors lower their threshold until they find something, so in a pause they count noise. This one learns
the shapes of the lead's QRS complexes, and sorts each peak into a beat, a doubt (it could be or hide one) or nothing.
"""

import math
from collections import deque
from statistics import median
from typing import Literal, NamedTuple

from ictal.ecg.floor import Floor, is_flat, is_new_hum, may_overload
from ictal.ecg.peaks import SHARP_BAND, Peak, QrsFilter
from ictal.ecg.rates import PAUSE_S
from ictal.ecg.shapes import ALIKE, EXACT, LARGEST, SMALLEST, KnownShapes, ShapeMatch
from ictal.signals import Floats

STEP_S = 0.5
"""A lead is judged this often, so a pause is raised at most `PAUSE_S + STEP_S + MARGIN_S` after the last beat."""
HISTORY_S = 10.0
"""How much past signal `LeadReader.judge` needs."""
LOST_S = 10.0
"""A lead that has shown neither a rhythm nor a pause for this long is off."""
BLIND_S = 7.0
"""So is one that has shown no beat at all for this long. An overloaded amplifier has recovered by then."""
MEMORY_S = 600.0
"""For this long after its last rhythm, a lead that noise has hidden can still show a pause."""
STANDS_OUT = 4.5
"""A contrast that noise seldom reaches."""
QT_S = 0.45
"""A peak this soon after a beat may be its T wave."""
BLUNT_HZ = 11.0
"""P waves and broad complexes have a lower mean frequency."""
P_WAVE_UV = 400.0
"""No P wave is larger."""
FAINT_UV = 120.0
"""Smaller beats can fade into the noise for seconds, as the breath turns the heart."""
NOISE = "it shows only noise"

Condition = Literal["unknown", "beating", "pause", "off"]


class Beat(NamedTuple):
    time: float
    interval: float
    """NaN where a beat since the last could have been missed."""


class LeadReader:
    """Takes the peaks of one lead in order, and says what the lead shows."""

    def __init__(self, sampling_rate: float, start: float) -> None:
        self.condition: Condition = "unknown"
        self.cause = ""
        """Why the lead is off."""
        self.beats: deque[Beat] = deque(maxlen=64)
        self.since = -math.inf
        """Earlier `beats` than this may be the noise of a lead that was off."""
        self.last_seen = start
        """The last beat, or the end of a later stretch in which none could have been seen."""
        self.seen_until = start
        """The last time at which the lead showed a rhythm or a pause."""
        self.last_blind = -math.inf
        """When the lead was last flat, or otherwise unable to show a beat."""
        self.seizure_onset = math.inf
        """That of a seizure that is going on."""
        self._filters = QrsFilter(sampling_rate), QrsFilter(sampling_rate, SHARP_BAND)
        self.qrs = self._filters[0]
        """What is to find the peaks from now on."""
        self._next_look = start + HISTORY_S
        self._rate = sampling_rate
        self._shapes, self._floor = KnownShapes(self.qrs.play), Floor(sampling_rate)
        self._latest: deque[Peak] = deque(maxlen=9)  # of known shapes
        self._doubts: deque[float] = deque(maxlen=64)
        self._intervals: deque[float] = deque([1.0], maxlen=5)
        self._height = self._swing = self._largest = 0.0  # of a usual beat
        self._interval = 1.0
        self._streak = 0  # beats of known shapes in a row, with nothing missed between them
        self._resumed = start
        self._last_rhythm = start  # unlike `seen_until`, no pause renews it: a loose lead's quiet spells would for ever
        self._last_was_known = False
        self._last_near_match = -math.inf  # a peak that was due, and nearly had a known shape

    def resume(self, time: float) -> None:
        """The samples go on at `time`, after a gap."""
        self.last_seen = self._resumed = time
        if self.condition != "off":
            self.seen_until = time
        if self.condition == "pause":
            self.condition = "beating"

    def doubt(self, time: float) -> None:
        """A beat at `time` would not have been recognised."""
        self._doubts.append(time)

    def set_off(self, cause: str) -> None:
        self.condition, self.cause, self._streak = "off", cause, 0

    def take(self, peak: Peak) -> None:
        """Sort a peak into a beat, a doubt or nothing."""
        since = peak.time - self.last_seen
        size = peak.height / self._height if self._height else 1.0
        # A ventricular beat can be so broad that little of it lies in the band. It is told from a T wave by its time.
        if broad := 0.12 < size < 0.75 and peak.swing > self._swing and since > QT_S:
            size = 0.75
        relative = 1.0 if self.condition == "off" else size  # a lead may come back at any size
        due = since > max(QT_S, 0.6 * self._interval)
        faded = due and size > 0.4 and self._swing < FAINT_UV
        if (relative < 0.45 and not (faded or (due and peak.contrast > STANDS_OUT))) or self._is_p_or_t_wave(peak):
            return
        match = self._shapes.match(peak)
        if match and self._is_beat(match, relative, peak.contrast, since):
            self._add_known(peak, match)
            return
        if match and due and match.likeness > 0.8 and 0.35 < match.size < 1:
            self._last_near_match = peak.time
        if since < 0.4 and self._latest and peak.height < 0.7 * self._latest[-1].height:
            return  # a T wave
        if self._learn_new_shape(peak, relative, broad=broad):
            return
        if self.condition in ("beating", "pause") and peak.contrast > 6 and (0.5 if since < 2 else 0.7) < relative < 4:
            self._add(peak.time, known=False)  # an ectopic beat
        elif size > SMALLEST or faded:
            self.doubt(peak.time)

    def judge(self, lead: Floats, stop: int, now: float) -> None:
        """Settle `condition`, once the peaks up to sample `stop`, which is time `now`, have been taken."""
        past = lead[stop - round(HISTORY_S * self._rate) : stop]
        if now >= self._next_look:
            self._next_look = now + HISTORY_S
            self._choose_band(past)
        if self.condition == "off" and (self.cause != NOISE or now - self._last_rhythm > MEMORY_S):
            return
        silence, unseen = now - self.last_seen, now - self.seen_until
        cause = None
        if silence >= PAUSE_S - STEP_S:
            cause = self._detachment(past, silence)
            if cause or not self._is_still(past, now):
                if cause or self.condition == "beating":
                    self.last_blind = now  # so that a beat within the next step does not end a pause
            elif silence >= PAUSE_S:
                if self.condition == "off":  # the noise may have hidden beats until now
                    self.since = self.last_seen = self._resumed = now - PAUSE_S
                self.condition, self.seen_until = "pause", now
                return
        if cause and silence >= PAUSE_S:
            self.set_off(cause)
        elif self.condition != "off" and (unseen >= LOST_S or (self._height and min(silence, unseen) >= BLIND_S)):
            self.set_off(NOISE)

    def _is_p_or_t_wave(self, peak: Peak) -> bool:
        if not self._latest:
            self._largest = max(0.9 * self._largest, peak.swing)  # so that P waves are not the first shape learnt
        elif peak.time - self._latest[-1].time < 0.36 and peak.frequency < 0.8 * self._latest[-1].frequency:
            return True  # a T wave can be taller than its beat, but not as sharp
        return peak.frequency < BLUNT_HZ and peak.swing < min(P_WAVE_UV, 0.4 * self._largest)

    def _is_beat(self, match: ShapeMatch, relative: float, contrast: float, since: float) -> bool:
        """The further a peak is from a known shape's size, the more plainly it must have that shape."""
        if match.size > LARGEST:
            return False
        # A change of posture can shrink the beats tenfold, but P waves must not pass for them.
        if min(match.size, relative) < SMALLEST:
            least = 0.35 if match.likeness < ALIKE or contrast < 8 else 0.15 if match.likeness < EXACT else 0.04
            usual = self._shapes.is_usual(match.shape)
            return usual and min(match.size, relative) > least and match.likeness > 0.85 and contrast > STANDS_OUT
        if self.condition == "beating" and since < 2.5 * self._interval:  # a beat is expected, so less will do
            if abs(since - self._interval) < 0.15 * self._interval:
                return match.likeness > 0.6
            if since > 0.4 and contrast > 3:
                return match.likeness > 0.8
        return match.likeness > (0.8 if contrast > STANDS_OUT else EXACT)

    def _learn_new_shape(self, peak: Peak, relative: float, *, broad: bool) -> bool:
        """Take a peak and its recent twins as beats of a new shape, if there are enough of them."""
        small = relative <= 0.5
        stands_out = peak.contrast > 10 and relative > 0.3 if small else peak.contrast > 4
        # In a fast run no beat stands out from its neighbours, so they must be all the more alike.
        if not (stands_out or broad or (self.condition != "beating" and peak.contrast > 2.5 and not small)):
            return False
        # Small peaks between the beats are P or T waves.
        since = max(peak.time - 2 * PAUSE_S, self.last_seen if small else self._resumed)
        twins = self._shapes.twins(peak, ALIKE if stands_out else EXACT, since)
        for twin, match in twins:
            if twin is peak or twin.time > self.last_seen + 0.2:
                if twin.time in self._doubts:
                    self._doubts.remove(twin.time)
                self._add_known(twin, match)
        return bool(twins)

    def _add_known(self, peak: Peak, match: ShapeMatch) -> None:
        shape = match.shape
        self._shapes.learn(peak, match)
        self._floor.learn(peak, match)
        self._add(peak.time + match.vertex()[0] / self._rate, known=True)
        shape.proven = shape.proven or (shape.count >= 10 and self._keeps_pace())
        if peak.contrast < 6 and peak.frequency < BLUNT_HZ and not self._keeps_pace():
            return  # Broad waves that run into each other are fibrillation, unless they are steady.
        if self.condition == "off":
            if not (shape.proven and shape.fits_well() and self._streak >= 4):
                return
            self.since = self.beats[-4].time
            self._latest.clear()
        self._learn_size(peak)
        expected = self.condition == "unknown" or (shape.proven and 0.7 < match.size < 1.4)
        plain = match.likeness > (ALIKE if expected else EXACT)
        if not plain and not (self._streak >= 3 and shape.fits_well()):
            return
        if shape.proven:  # the heart shows, even if noise hides some beats
            self.condition = "beating"
            self.seen_until = self._last_rhythm = self.last_seen
        elif self.last_seen < max(self._last_rhythm, self._resumed) + 1.5 * LOST_S:  # a new shape has time to be proven
            self.seen_until = self.last_seen

    def _learn_size(self, peak: Peak) -> None:
        self._latest.append(peak)
        third = len(self._latest) // 3  # from the smallest, so that large ectopic beats do not set what is usual
        self._height = sorted(beat.height for beat in self._latest)[third]
        swings = sorted(beat.swing for beat in self._latest)
        self._swing, self._largest = swings[len(swings) // 2], swings[-1 - third]

    def _add(self, time: float, *, known: bool) -> None:
        interval = time - self.last_seen
        if interval < 0.18 and self.last_seen != self._resumed:
            return
        # Two peaks of no known shape, far apart, may be the edges of a stretch that the recorder lost.
        edges = not known and not self._last_was_known and 1.5 * self._interval < interval < PAUSE_S
        self._last_was_known = known
        if self.last_seen == self._resumed or edges or (self.condition != "pause" and self._may_hide_a_beat(interval)):
            interval, self._streak = math.nan, 0
        else:
            self._streak += known
            self._intervals.append(interval)
            self._interval = sorted(self._intervals)[len(self._intervals) // 2]
        self.beats.append(Beat(time, interval))
        self.last_seen = time
        if self.condition == "pause":
            self.condition, self.seen_until = "beating", time

    def _may_hide_a_beat(self, interval: float) -> bool:
        """Whether a beat could have been missed in the interval since the last."""
        if interval >= PAUSE_S and (self.condition != "beating" or interval > PAUSE_S + STEP_S):
            return True  # `judge` has looked at it, and found no pause
        if interval > 2.5 and self.last_blind > self.last_seen:
            return True
        doubted = bool(self._doubts) and self._doubts[-1] > self.last_seen
        return doubted and abs(interval - self._interval) > 0.3 * self._interval

    def _keeps_pace(self) -> bool:
        """Whether the last ten intervals were alike, which those of jolts and of fibrillation seldom are."""
        intervals = [beat.interval for beat in self.beats][-10:]
        return self._streak >= 10 and max(intervals) < 1.25 * min(intervals)

    def _choose_band(self, past: Floats) -> None:
        """Go over to the sharp band if beats are faint in the usual one, and back as soon as that will do."""
        usual, sharp = self._filters
        plain = self.condition == "beating" and self._latest and median(peak.contrast for peak in self._latest) > 10
        if self.condition == "pause" or self._rate < 120 or (plain and self.qrs is usual):
            return
        in_usual, in_sharp = usual.clarity(past), sharp.clarity(past)
        if self.qrs is usual:
            change = in_usual < 8 and in_sharp > max(7, 1.3 * in_usual)
        else:
            change = in_usual > min(20, max(7, in_sharp))
        if change:
            self.qrs = sharp if self.qrs is usual else usual
            self._shapes, self._height = KnownShapes(self.qrs.play), 0.0
            self._latest.clear()

    def _detachment(self, past: Floats, silence: float) -> str | None:
        """What shows that a lead without beats has come off, if anything does."""
        second = round(self._rate)
        earlier, seconds = past[: 3 * second].reshape(3, second), past[-3 * second :].reshape(3, second)
        # Until its floor is known, a small lead may be in millivolts, and a slow heart be about to show.
        if is_flat(seconds, self._floor.usual() or (math.inf if silence >= LOST_S else 0.0)):
            return "it is flat or at the amplifier's limit"
        if self.condition != "pause" and silence < HISTORY_S - 3 and is_new_hum(seconds, earlier, self._rate):
            return "it shows only mains hum"
        return None

    def _is_still(self, past: Floats, now: float) -> bool:
        """Whether the beats of the last `PAUSE_S` would have been seen, had there been any."""
        if not self._height:
            return False
        doubts, silence = sum(time > now - PAUSE_S for time in self._doubts), now - self.last_seen
        stretch = past[-round((PAUSE_S - QT_S) * self._rate) :]
        # Any good electrode has noise of about 1 % of a beat. A seizure accounts for all that would not hide one.
        convulsing = self.seen_until > self.seizure_onset
        excused = (0.1 if convulsing else 0.012) * self._swing
        if self.condition == "off" and not convulsing:  # a loose lead can be quiet for a moment, so it takes longer
            earlier = past[-2 * len(stretch) : -len(stretch)]
            return not doubts and silence > BLIND_S and self._floor.is_back(stretch) and self._floor.is_back(earlier)
        # A heart that beat on would leave a doubt for each beat, so a few doubts are noise.
        if doubts > (0 if self.condition == "off" else min(2, 0.4 * PAUSE_S / self._interval)):
            return False
        if self._last_near_match > self.last_seen and silence < PAUSE_S + STEP_S:
            return False  # a beat may have shrunk into the noise, so there is no hurry
        if silence < BLIND_S and self.condition != "pause":
            around_last_beat = past[-round((silence + 3) * self._rate) :]
            if may_overload(around_last_beat, self._rate, self._swing):
                return False
        return self._floor.is_kept(stretch, excused)
