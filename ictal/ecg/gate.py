"""Whether a lead is noisy enough to be cleaned."""

import math
from collections import deque
from statistics import median_low

from ictal.ecg.frames import BLOCK_S, TINY, ramp

LASTING_S, LASTING_DB = 60.0, (-12.0, -10.0)
SUDDEN_S, SUDDEN_DB = 15.0, (-7.0, -5.0)
"""The gate opens as the median noise of so many seconds, relative to the heart, crosses these levels."""
QUIET_S = 8.0
"""It shuts after this long below the lowest of them."""
NEIGHBOUR_SHARE = 0.5
"""Noise on a small lead is weighed against this share of a clean neighbour's power, beside which it is read."""
CLEAN_DB = -14.0
RESTING_FRAMES = 3


class NoiseGate:
    """A clean lead's natural variation looks much like noise, so nothing is removed until there is clearly more."""

    def __init__(self) -> None:
        self.opening = 0.0
        """The share of the noise to remove."""
        self.clean_power = 0.0
        """The heart's power on this lead while the gate is shut, and 0 while it is open."""
        self._levels: deque[float] = deque(maxlen=_frames(LASTING_S))
        self._rest = 0

    def update(self, noise_power: float, heart_power: float, neighbour_power: float) -> None:
        yardstick = max(heart_power, NEIGHBOUR_SHARE * neighbour_power)
        self._levels.append(10 * math.log10((noise_power + TINY) / (yardstick + TINY)))
        levels = list(self._levels)
        lasting = ramp(median_low(levels), *LASTING_DB)
        sudden = ramp(median_low(levels[-_frames(SUDDEN_S) :]), *SUDDEN_DB)
        quiet = max(levels[-_frames(QUIET_S) :]) < LASTING_DB[0]
        self.opening = 0.0 if quiet else float(max(lasting, sudden))
        self.clean_power = 0.0 if self.opening else heart_power
        if not self.opening and levels[-1] < CLEAN_DB and len(levels) > _frames(SUDDEN_S):
            self._rest = RESTING_FRAMES

    def rests(self) -> bool:
        """Whether to skip a frame. Most leads are clean most of the time, and need only a look now and then."""
        if not self._rest:
            return False
        self._rest -= 1
        self._levels.append(self._levels[-1])
        return True


def _frames(seconds: float) -> int:
    return round(seconds / BLOCK_S)
