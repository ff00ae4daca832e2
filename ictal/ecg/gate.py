"""Whether a lead is noisy enough to be cleaned."""

import math
from collections import deque

from ictal.ecg.frames import BLOCK_S, TINY, ramp

OPENS_AT = {180.0: (-9.0, -8.0), 30.0: (-7.0, -6.0), 12.0: (-3.5, -2.5)}
"""The gate opens as the median noise of so many seconds crosses these levels, in dB relative to the heart."""


class NoiseGate:
    """A clean lead's natural variation looks much like noise, so nothing is removed until there is clearly more."""

    def __init__(self) -> None:
        self.opening = 0.0
        """The share of the noise to remove."""
        self.clean_power = 0.0
        """The heart's power on this lead while the gate is shut, and 0 while it is open."""
        self._levels: deque[float] = deque(maxlen=_frames(max(OPENS_AT)))
        self._rest = 0

    def update(self, noise_power: float, heart_power: float, neighbour_power: float) -> None:
        # Noise on a small lead is weighed against half the power of a clean neighbour, beside which it is read.
        yardstick = max(heart_power, 0.5 * neighbour_power)
        self._levels.append(10 * math.log10((noise_power + TINY) / (yardstick + TINY)))
        levels = list(self._levels)
        if len(levels) < 3 or max(levels[-_frames(8) :]) < -12:  # too early to tell, or quiet for the last 8 s
            self.opening = 0.0
        else:
            self.opening = max(float(ramp(_median(levels, _frames(s)), *db)) for s, db in OPENS_AT.items())
        self.clean_power = 0.0 if self.opening else heart_power
        if not self.opening and levels[-1] < -14 and len(levels) > _frames(min(OPENS_AT)):  # plainly clean
            self._rest = 3

    def rests(self) -> bool:
        """Whether to skip a frame. Most leads are clean most of the time, and need only a look now and then."""
        if not self._rest:
            return False
        self._rest -= 1
        self._levels.append(self._levels[-1])
        return True


def _median(levels: list[float], count: int) -> float:
    """Of the last `count` levels. While there are fewer, it errs low, since a few bad seconds would decide it."""
    recent = sorted(levels[-count:])
    doubt = math.sqrt(len(recent) * (1 - len(recent) / count))  # one standard error of the median's rank
    return recent[max(0, math.floor((len(recent) - 1 - doubt) / 2))]


def _frames(seconds: float) -> int:
    return round(seconds / BLOCK_S)
