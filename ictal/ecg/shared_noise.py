"""SIIO-ICA on a stream: when to fit it, and whether the last fit still holds."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from ictal.ecg.frames import BLOCK_S, Frame
from ictal.ecg.ica import noise_projection
from ictal.signals import Floats

HISTORY_S = 60.0
MIN_HISTORY_S = 2.0
FIRST_FITS = (0, 1, 3, 7)
"""The frames at which it is fitted whatever the leads are like. Later fits need a sign of noise..."""
EVERY_FRAMES = 16
"""...and come this often."""
MIN_REMOVED, MAX_ADDED = 0.03, 0.1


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
        wanted = noisy or self._projection is not None
        if self._frames in FIRST_FITS or (wanted and self._frames % EVERY_FRAMES == EVERY_FRAMES - 1):
            seen = np.concatenate([*self._history, leads[:, block.stop :][:, present[block.stop :]]], axis=1)
            if seen.shape[1] >= self._frame.samples(MIN_HISTORY_S):
                self._projection = noise_projection(seen, self._frame.sampling_rate)
        self._frames += 1
        if self._projection is None:
            return None
        # A lead that has come loose since the fit would be given the others' beats, and spoil them with its noise.
        before = (leads**2).sum(axis=1)
        after = ((leads - self._projection @ leads) ** 2).sum(axis=1)
        holds = np.all(after <= (1 + MAX_ADDED) * before) and np.any(after < (1 - MIN_REMOVED) * before)
        return self._projection if holds else None
