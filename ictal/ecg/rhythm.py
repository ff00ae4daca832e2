"""Which samples belong to which beat, and which to none."""

from collections import deque
from statistics import median

import numpy as np

from ictal.ecg.frames import Frame, ramp
from ictal.ecg.templates import AFTER_S, BEFORE_S, Beat
from ictal.signals import Floats

HANDOVER = 0.65
"""The share of an interval that belongs to the earlier beat."""
EDGE_S = 0.02
GAP_RATIO, GAP_S = 1.4, 1.8
"""An interval this much longer than usual, or this long, is a gap: a pause, or the place of a beat not recognised."""
BEFORE_IN_GAP_S, AFTER_IN_GAP_S = 0.2, 0.3
UNSEEN_S = 0.15
"""A beat this close to the frame's end cannot be recognised yet."""


class Rhythm:
    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._intervals: deque[int] = deque(maxlen=15)
        self.before = frame.samples(BEFORE_S)
        self.offsets = np.arange(-self.before, frame.samples(AFTER_S)) / frame.sampling_rate
        """Seconds from a beat to each sample of its template."""
        self.qrs = ramp(np.abs(self.offsets), 0.09, 0.04)

    def shares(self, beats: list[Beat]) -> dict[Beat, Floats]:
        """How far each sample of each beat's template belongs to that beat, from 0 to 1."""
        shares: dict[Beat, Floats] = {}
        start = -BEFORE_S
        positions = [*(beat.position for beat in beats), self._frame.length - self._frame.samples(UNSEEN_S)]
        for beat, following in zip(beats, positions[1:], strict=True):
            interval = (following - beat.position) / self._frame.sampling_rate
            if interval > self._longest_after(beat):
                end, next_start = AFTER_IN_GAP_S, -BEFORE_IN_GAP_S
            elif beat is beats[-1]:
                end = next_start = HANDOVER * max(interval, self._usual_after(beat))
            else:
                end, next_start = HANDOVER * interval, (HANDOVER - 1) * interval
            start, end = max(start, EDGE_S - BEFORE_S), min(max(end, 2 * EDGE_S), AFTER_S - EDGE_S)
            edges = [start - EDGE_S, start + EDGE_S, end - EDGE_S, end + EDGE_S]
            shares[beat], start = np.interp(self.offsets, edges, [0, 1, 1, 0]), next_start
        return shares

    def learn(self, beat: Beat, following: Beat) -> None:
        for intervals in (self._intervals, beat.template.intervals):
            intervals.append(following.position - beat.position)

    def _usual_after(self, beat: Beat) -> float:
        """In seconds. An ectopic beat is usually followed by a longer interval than the others."""
        known = [median(intervals) for intervals in (self._intervals, beat.template.intervals) if intervals]
        return max(known) / self._frame.sampling_rate if known else 0.8

    def _longest_after(self, beat: Beat) -> float:
        return min(GAP_S, GAP_RATIO * self._usual_after(beat))
