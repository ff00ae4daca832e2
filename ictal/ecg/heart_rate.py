"""Beats and heart rate, from clean ECG."""

from collections import deque

import numpy as np
from numpy.typing import NDArray
from sleepecg.heartbeats import detect_heartbeats

from ictal.ecg.frames import TINY
from ictal.signals import Chunk, Floats

WINDOW_S = 12.0
"""Beats are sought in this much signal..."""
EVERY_S = 6.0
"""...this often."""
MIN_CONTRAST = 8.0
MIN_LIKENESS = 0.8
INTERVALS_S = (0.2, 3.0)
MIN_INTERVALS = 3
REMEMBERED_BEATS = 50_000


def find_beats(leads: Floats, sampling_rate: float) -> NDArray[np.intp]:
    """The sample of each beat, from the lead that shows them best. There are none where no lead shows any."""
    step = max(1, round(sampling_rate / 50))
    leads = np.nan_to_num(leads)
    if leads.shape[1] < 2 * sampling_rate:  # the detector learns its thresholds from two seconds
        return np.empty(0, np.intp)
    contrasts = [_qrs_contrast(lead, step) for lead in leads]
    if max(contrasts) < MIN_CONTRAST:
        return np.empty(0, np.intp)
    lead = leads[np.argmax(contrasts)]
    return np.asarray(detect_heartbeats(lead / lead.std(), sampling_rate), np.intp)


def _qrs_contrast(lead: Floats, step: int) -> float:
    """How far the sharpest bend of a usual two seconds stands above the usual bend. Noise gives about 4."""
    bends = np.abs(np.diff(lead[: len(lead) // step * step].reshape(-1, step).mean(axis=1), 2))
    peaks = [part.max() for part in np.array_split(bends, max(1, len(bends) // 100))]
    return float(np.median(peaks) / (np.median(bends) + 1e-3 * bends.max())) if bends.any() else 0.0


def _alike(leads: Floats, beats: NDArray[np.intp], sampling_rate: float) -> bool:
    """Whether, on some lead, most beats resemble two others. Peaks of muscle noise do not."""
    if len(beats) <= MIN_INTERVALS:
        return False
    around = np.arange(round(-0.1 * sampling_rate), round(0.15 * sampling_rate))
    shapes = np.nan_to_num(leads.take(beats[:, None] + around, axis=1, mode="clip"))
    shapes -= shapes.mean(axis=2, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=2, keepdims=True) + TINY
    second_best = np.sort(shapes @ shapes.transpose(0, 2, 1))[..., -3]  # the best of all is with itself
    return bool(np.median(second_best, axis=1).max() > MIN_LIKENESS)


class Pulse:
    """The intervals between the beats of a stream of clean ECG."""

    def __init__(self) -> None:
        self.latest: float | None = None
        """Beats a minute over the last seconds."""
        self._intervals: deque[tuple[float, float]] = deque(maxlen=REMEMBERED_BEATS)  # when each ended, and its length
        self._recent: list[Chunk] = []
        self._unread_s = 0.0

    def push(self, block: Chunk, sampling_rate: float) -> None:
        self._recent.append(block)
        self._unread_s += block.samples.shape[1] / sampling_rate
        self._recent = [kept for kept in self._recent if kept.start > block.start - WINDOW_S]
        if self._unread_s >= EVERY_S:
            self._read(sampling_rate)

    def interrupt(self, sampling_rate: float) -> None:
        """What comes next does not continue what came before."""
        if self._recent:
            self._read(sampling_rate)
        self._recent = []

    def between(self, start: float, end: float) -> float | None:
        """Beats a minute between two times, or None where too few could be told."""
        return _rate(np.array([length for time, length in self._intervals if start <= time - length and time <= end]))

    def _read(self, sampling_rate: float) -> None:
        self._unread_s = 0.0
        leads = np.concatenate([block.samples for block in self._recent], axis=1)
        found = find_beats(leads, sampling_rate)
        beats = self._recent[0].start + found / sampling_rate if _alike(leads, found, sampling_rate) else np.empty(0)
        ends, lengths = beats[1:], np.diff(beats)
        plausible = (lengths >= INTERVALS_S[0]) & (lengths <= INTERVALS_S[1])
        self.latest = _rate(lengths[plausible])
        new = plausible & (ends > (self._intervals[-1][0] + INTERVALS_S[0] if self._intervals else -np.inf))
        self._intervals.extend(zip(ends[new].tolist(), lengths[new].tolist(), strict=True))


def _rate(intervals: Floats) -> float | None:
    """From the median of neighbouring pairs, which neither a missed beat nor bigeminy misleads."""
    if len(intervals) < MIN_INTERVALS:
        return None
    return round(120 / float(np.median(intervals[1:] + intervals[:-1])), 1)
