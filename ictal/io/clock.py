"""From an amplifier's time stamps to the time of each sample.

Stamps jitter and drift, so time is counted in samples, and stamps only say how *late* a sample is against that count.
A step in lateness that goes away is a burst, and one that stays is a gap. Lateness that keeps changing is a wrong rate.
Stamps that keep to the declared rate's own beat show more: a step of a few whole samples is then a lost packet.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.signals import MIN_RATE_HZ, Floats

STEP_S = 0.08  # the smallest step that may be a gap, among stamps that jitter
OFF_BEAT = 0.1  # the share of a sample by which a stamp may miss the beat
HOLD_S = 1.2  # how long the samples after a step wait to see whether it stays
MAX_JITTER_S = 0.4
JITTER_MEMORY_S = 120.0
SLIP_S = 0.6  # the lateness, early or late, at which the rate is measured again
DRIFT = 0.01  # the share of the rate that is put down to drift without measuring
RATE_TOLERANCE = 0.1
MAX_SPEED_UP = 2.5  # anything faster is a recording played fast, whose own rate is still the declared one
SETTLE_S = 2.0
DROPOUT_MEMORY_S = 4.0
LEAP_S = 60.0  # a step this much longer than the wait for it is the clock's doing
PIECE_S = 5.0
UNIX_TIME = 1e9

Stamps = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Stretch:
    """Samples with no gap among them."""

    samples: Floats
    stamps: Stamps
    start: float
    rate: float


class _Mark(NamedTuple):
    """A sample that was on time, by its number and its stamp."""

    number: int
    stamp: float


class SampleClock:
    """Places samples on a time axis that begins at `start`. It reads no clock itself."""

    def __init__(self, declared_rate: float, start: float = 0.0) -> None:
        self.time = start
        """The time of the next sample, unless a gap comes first."""
        self.faults: dict[str, str] = {}
        """The message of each fault that is on, by kind: `clock` or `wrong_rate`."""
        self._declared = self._rate = declared_rate
        self._pace = declared_rate  # samples for each second of stamps
        self._samples: Floats = np.empty((0, 0))
        self._stamps: Stamps = np.empty(0)
        self._wait = 0.0
        self._count = 0
        self._jitter = 0.0
        self._anchor(math.nan)

    def push(self, samples: Floats, stamps: Stamps, wait: float = math.inf) -> list[Stretch]:
        """Take `(channels, samples)` that came `wait` seconds after the last, and return those that can be placed."""
        stamps = np.where(np.abs(stamps) < 1e15, stamps, 0.0)
        if len(self._stamps):
            self._samples, self._stamps = np.hstack((self._samples, samples)), np.concatenate((self._stamps, stamps))
            self._wait = max(self._wait, wait)
        else:
            self._samples, self._stamps, self._wait = samples, stamps, wait
        if math.isnan(self._due) and len(stamps):
            self._anchor(stamps[0])
            if stamps[0] > UNIX_TIME:
                self.faults["clock"] = "the time stamps are in Unix time, not LSL's; time is counted in samples instead"
        return self._place(last=False)

    def flush(self) -> list[Stretch]:
        """No more samples are coming for now: place those that were held back."""
        return self._place(last=True)

    def _anchor(self, stamp: float) -> None:
        """Take the next sample, which has this stamp, to be on time."""
        self._due = float(stamp)
        self._late = 0.0
        self._anchored_at = self._count
        self._on_time = _Mark(self._count, self._due)
        self._dropouts: list[tuple[_Mark, float]] = []

    def _place(self, *, last: bool) -> list[Stretch]:
        placed = []
        while len(self._stamps):
            # Look far enough to see the end of a backlog, if that is why the first sample is late.
            stamps = self._stamps[: math.ceil((PIECE_S + max(self._stamps[0] - self._due, 0)) * self._pace)]
            late = stamps - self._due - np.arange(len(stamps)) / self._pace
            steps = late - np.concatenate(([self._late], late[:-1]))
            jumps_back = (steps < -SLIP_S) & (late < -SLIP_S)
            steps_up = (steps > STEP_S) & (late > STEP_S + self._jitter)
            packets = self._whole_packets(steps)
            if jumps_back[0] or steps[0] > self._wait + LEAP_S:
                self._restart(steps[0])
            elif packets[0] and not last and self._keeps_the_beat_so_far(steps):
                break
            elif packets[0] and _are_lost(steps[: _first(stamps > stamps[0] + HOLD_S)] * self._pace):
                self._skip_lost(float(steps[0]))
            elif steps_up[0]:
                end = _first(jumps_back | (stamps > stamps[0] + HOLD_S))
                self._learn_jitter(steps[:end])
                back_on_time = _first(late[:end] <= STEP_S + self._jitter)
                if back_on_time < end:
                    placed.append(self._release(late[: back_on_time + 1]))
                elif self._falling_behind(late[end - 1], steps[:end]):
                    newest = _first(jumps_back) - 1
                    self._measure_rate(_Mark(self._count + newest, stamps[newest]))
                elif last or end < len(self._stamps):
                    self._skip(float(late[:end].min()))
                else:
                    break
            else:
                end = 1 + _first((jumps_back | steps_up | packets)[1:])
                self._learn_jitter(steps[:end])
                placed.append(self._release(late[:end]))
                if abs(self._late) > SLIP_S:
                    self._measure_rate(_Mark(self._count - 1, stamps[end - 1]))
        return placed

    def _whole_packets(self, steps: Stamps) -> NDArray[np.bool_]:
        """The steps that may be lost packets. One of a single sample may as well be the stamps' rounding."""
        missing = steps * self._pace
        if self._pace != self._declared or self._jitter * self._pace > 1 or missing.max() < 1.5:
            return np.zeros(len(steps), bool)
        return (missing > 1.5) & (steps < HOLD_S) & _on_the_beat(missing)

    def _keeps_the_beat_so_far(self, steps: Stamps) -> bool:
        """Whether a step is still to be held, since the stamps to come will tell what it was."""
        return bool(self._stamps.max() <= self._stamps[0] + HOLD_S and _on_the_beat(steps * self._pace).all())

    def _release(self, late: Stamps) -> Stretch:
        """Place the next `len(late)` samples, and learn from how late they were."""
        count = len(late)
        seconds = count / self._rate
        stretch = Stretch(self._samples[:, :count], self._stamps[:count], self.time, self._rate)
        self._samples, self._stamps = self._samples[:, count:], self._stamps[count:]

        earliest = float(late.min())
        drift = min(max(earliest, -DRIFT * seconds), DRIFT * seconds)
        if self._count - self._anchored_at < SETTLE_S * self._rate:
            drift = min(drift, earliest)  # the anchor may itself have been late
        else:
            self.faults.pop("clock", None)
        if len(on_time := np.flatnonzero(np.abs(late - drift) <= STEP_S)):
            self._on_time = _Mark(self._count + int(on_time[-1]), stretch.stamps[on_time[-1]])
        self._jitter *= math.exp(-seconds / JITTER_MEMORY_S)
        self._due += count / self._pace + drift
        self._late = float(late[-1]) - drift
        self._count += count
        self.time += seconds
        return stretch

    def _learn_jitter(self, steps: Stamps) -> None:
        """Lost samples never make stamps step back, so such steps are the measure of jitter."""
        self._jitter = max(self._jitter, min(-2 * float(steps.min()), MAX_JITTER_S))

    def _skip(self, gap: float) -> None:
        if gap > HOLD_S:
            self._anchor(self._due + gap)
        else:
            self._dropouts.append((self._on_time, gap))
            self._due += gap
        self.time += gap
        self._late = float(self._stamps[0]) - self._due
        self._on_time = _Mark(self._count, self._due)

    def _skip_lost(self, gap: float) -> None:
        """Unlike other gaps, this one cannot turn out to be part of a wrong rate."""
        self._due += gap
        self.time += gap
        self._on_time = _Mark(self._on_time.number, self._on_time.stamp + gap)

    def _restart(self, step: float) -> None:
        self.faults["clock"] = f"the time stamps jumped {'ahead' if step > 0 else 'back'} by {abs(step):.1f} s"
        if SETTLE_S < self._wait < math.inf:  # the stamps cannot tell what was lost meanwhile, but the wait can
            self.time += self._wait
            self._wait = 0.0
        self._anchor(self._stamps[0])

    def _falling_behind(self, late: float, steps: Stamps) -> bool:
        """Whether more time was lost of late than two dropouts explain."""
        since = self._stamps[0] - DROPOUT_MEMORY_S
        self._dropouts = [(mark, gap) for mark, gap in self._dropouts if mark.stamp > since]
        gaps = [gap for _, gap in self._dropouts]
        largest = sorted([*gaps, *steps[steps > STEP_S]])[-2:]
        return bool(sum(gaps) + late - sum(largest) > SLIP_S)

    def _measure_rate(self, now: _Mark) -> None:
        recent = (mark for mark, _ in self._dropouts if mark.stamp > now.stamp - DROPOUT_MEMORY_S - HOLD_S)
        then = next(recent, self._on_time)
        count = max(now.number - then.number, 1)
        self._pace = count / max(float(now.stamp - then.stamp), count / (1000 * self._declared))
        self._anchor(self._stamps[0] if len(self._stamps) else now.stamp + 1 / self._pace)
        if abs(self._pace / self._declared - 1) <= RATE_TOLERANCE:
            self._rate = self._declared
            if self.faults.pop("wrong_rate", None):
                self._pace = self._declared  # a better guess than a measurement of under a second
            return
        if self._pace > MAX_SPEED_UP * self._declared:
            self._rate = self._declared
        elif abs(self._pace / self._rate - 1) > RATE_TOLERANCE / 2:  # each new rate costs the detector a window
            self._rate = float(max(round(self._pace), 1))
        self.faults["wrong_rate"] = (
            f"the stream declares {self._declared:g} Hz but delivers {self._pace:.0f} samples a second; "
            + (f"reading it as {self._rate:g} Hz" if self._rate >= MIN_RATE_HZ else "too few to judge")
            + ", like a recording played fast; if it is not one, give --rate"
            * (self._pace > MAX_SPEED_UP * self._declared)
        )


def _on_the_beat(missing: Stamps) -> NDArray[np.bool_]:
    return np.abs(missing - np.rint(missing)) < OFF_BEAT + DRIFT / 5 * missing


def _are_lost(missing: Stamps) -> bool:
    """Whether steps that lack so many samples keep the beat, and are not the like holes that a slow sender leaves."""
    whole = np.rint(missing)
    if not _on_the_beat(missing).all() or abs((missing - whole).mean()) > DRIFT / 2 or (np.abs(whole) == 1).any():
        return False
    at = np.flatnonzero(whole)
    runs = np.diff(at)
    are_alike = len(runs) and np.ptp(runs) == np.ptp(whole[at]) == 0 and len(whole) - at[-1] <= runs[0]
    return whole.min() >= 0 and not (are_alike and (len(runs) > 2 or whole[0] >= runs[0]))


def _first(flags: NDArray[np.bool_]) -> int:
    """The index of the first that is set, or the length if none is."""
    return int(flags.argmax()) if flags.any() else len(flags)
