"""Baseline wander, estimated with much past and little future."""

import numpy as np

from ictal.ecg.frames import TINY, Frame, ramp
from ictal.signals import Floats

SPAN_S = 9.0
STEP_S = 0.1
CUTOFF_HZ = 0.25
ORDER = 2
NEGLIGIBLE = (0.01, 0.04)
"""Between these shares of a lead's power, wander goes from being left alone to being removed."""


class Baseline:
    """A Whittaker smoother over the means of short steps: no phase shift, and no need for samples yet to come."""

    def __init__(self, frame: Frame) -> None:
        self._step = frame.samples(STEP_S)
        steps = round(SPAN_S / STEP_S)
        self.span = steps * self._step
        """How many samples it needs. They end where the frame does."""
        bends = np.diff(np.eye(steps), ORDER, axis=0)
        stiffness = (2 * np.pi * CUTOFF_HZ * self._step / frame.sampling_rate) ** (-2 * ORDER)
        self._smoother = np.linalg.inv(np.eye(steps) + stiffness * bends.T @ bends)
        self._centres = (np.arange(steps) + 0.5) * self._step - 0.5
        self._in_frame = np.arange(self.span - frame.length, self.span)

    def split(self, leads: Floats) -> tuple[Floats, Floats]:
        """The frame without its wander, and the part of the wander that is too small to be worth removing."""
        smooth = leads.reshape(len(leads), -1, self._step).mean(axis=2) @ self._smoother
        wander = np.array([np.interp(self._in_frame, self._centres, row) for row in smooth])
        level = leads[:, self._in_frame[0] :] - wander
        share = (smooth[:, 10:-10] ** 2).mean(axis=1) / ((level**2).mean(axis=1) + TINY)
        return level, wander * (1 - ramp(share, *NEGLIGIBLE))[:, None]
