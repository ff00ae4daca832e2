"""SIIO-ICA on a stream: when to fit it, and whether the last fit still holds."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from ictal.ecg.components import HEART_DIRECTIONS, noise_projection
from ictal.ecg.frames import BLOCK_S, TINY, Frame
from ictal.signals import Floats

HISTORY_S = 60.0
MIN_HISTORY_S = 2.0
FIRST_FITS = (0, 1, 2, 3, 5, 7, 11)
"""The frames at which it is fitted whatever the leads are like."""
REFIT_FRAMES, RETRY_FRAMES = 8, 24
"""After those, it is fitted this often while it finds noise, and this often on noisy leads where it has found none."""
MIN_REMOVED, MAX_ADDED, MIN_VISIBLE = 0.03, 0.25, 0.005
"""As shares of a lead's power."""


class SharedNoise:
    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._history: deque[Floats] = deque(maxlen=round(HISTORY_S / BLOCK_S))
        self._projection: Floats | None = None
        self._frames = 0

    def projection(self, leads: Floats, present: NDArray[np.bool_], noisy: bool) -> Floats | None:
        """The matrix that gives the shared noise of this frame, if there is any."""
        block, present = self._frame.block, present[-self._frame.length :]
        self._history.append(leads[:, block.start : block.stop][:, present[block.start : block.stop]])
        if self._due(noisy):
            seen = np.concatenate([*self._history, leads[:, block.stop :][:, present[block.stop :]]], axis=1)
            if seen.shape[1] >= self._frame.samples(MIN_HISTORY_S):
                self._refit(seen, leads)
        self._frames += 1
        return self._projection if self._projection is not None and _holds(leads, self._projection) else None

    def _refit(self, seen: Floats, leads: Floats) -> None:
        fitted = noise_projection(seen, self._frame.sampling_rate)
        # Among many leads, a fit that finds nothing has more likely been misled by a burst than the last one was wrong.
        keep = len(leads) > HEART_DIRECTIONS and self._projection is not None and _holds(leads, self._projection)
        if fitted is not None or not keep:
            self._projection = fitted

    def _due(self, noisy: bool) -> bool:
        if self._frames <= FIRST_FITS[-1]:
            return self._frames in FIRST_FITS
        if self._projection is not None or (noisy and self._frames < RETRY_FRAMES):
            return self._frames % REFIT_FRAMES == 0
        return noisy and self._frames % RETRY_FRAMES == 0


def _holds(leads: Floats, projection: Floats) -> bool:
    """A lead that has come loose since the fit would be given the others' beats, and spoil them with its noise."""
    raw = np.array([leads[:, 1:], np.diff(leads)])
    clean = raw - projection @ raw
    before = (raw**2).sum(axis=2) + TINY
    left, shown = (clean**2).sum(axis=2) / before, (raw * clean).sum(axis=2) / before
    harmed = (left > 1 + MAX_ADDED) | ((shown < 0.5 * left) & (left > MIN_VISIBLE))
    # Each lead is judged by its samples or by their differences, whichever the noise hides less.
    return bool(left[0].min() < 1 - MIN_REMOVED and not np.choose(left.argmax(axis=0), harmed).any())
