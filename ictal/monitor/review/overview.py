"""What a night is scanned with: a spectrogram and an amplitude trend for each side of the head.

They are computed from the recording piece by piece, and kept in the run's folder, so memory does not grow with it.
"""

import logging
import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ictal.channels.montage import derive
from ictal.disk import rewriting
from ictal.errors import InputError
from ictal.reports.montages import side_of
from ictal.runs.receipt import digest, state_of
from ictal.runs.recent import Excerpt
from ictal.runs.signal import RunSignal
from ictal.signals import Floats, Layout

EPOCH_S = 2
"""An epoch has two Hann windows of this length, a second apart, so its frequencies are half a hertz apart."""
BINS = 48
"""From 0.5 to 24 Hz."""
SIDES = ("left", "right", "other")
"""The last has the derivations whose labels name no place on the scalp; or the midline, if there is nothing else."""
_AMPLITUDE_BINS = slice(3, 30)  # 2 to 15 Hz, the band of amplitude-integrated EEG
_WIDTH = BINS + 2  # then the lower and the higher amplitude of the two windows

# A value is one byte: one of these two, or else half-decibels above 0.01 µV² (per Hz, for the spectrum).
_TO_DO, _NO_SIGNAL = 0, 1
_POWERS = np.r_[0, 0, 0.01 * 10 ** (np.arange(254) / 20)].astype(np.float32)

_STEP_VALUES = 1_000_000
"""How much signal one step reads. A page may have to wait for a step."""
_READ_EPOCHS = 2048

Codes = NDArray[np.uint8]

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Trends:
    """A stretch of the overview in a number of columns, being filled from the files that it spans."""

    start: float
    end: float
    power: Floats
    """Summed over each column's epochs, `(columns, sides, bins)`."""
    epochs: Floats
    """How many those were, `(columns, sides)`."""
    low: Codes
    high: Codes

    @classmethod
    def empty(cls, start: float, end: float, most: int) -> "Trends":
        """No column is narrower than an epoch, so none is left without one."""
        shape = max(min(most, int((end - start) // EPOCH_S)), 1), len(SIDES)
        low, high = np.full(shape, 255, np.uint8), np.zeros(shape, np.uint8)
        return cls(start, end, np.zeros((*shape, BINS), np.float32), np.zeros(shape), low, high)

    def add(self, times: Floats, codes: Codes) -> None:
        """Take in consecutive epochs, with the time of each one's middle."""
        columns = np.floor((times - self.start) / (self.end - self.start) * len(self.low)).astype(int)
        inside = (columns >= 0) & (columns < len(self.low))
        if not inside.any():
            return
        codes, (at, heads) = codes[inside], np.unique(columns[inside], return_index=True)
        known = codes[:, :, -1] > _NO_SIGNAL
        self.power[at] += np.add.reduceat(_POWERS[codes[:, :, :BINS]], heads)
        self.epochs[at] += np.add.reduceat(known, heads, dtype=float)
        self.low[at] = np.minimum(self.low[at], np.minimum.reduceat(np.where(known, codes[:, :, -2], 255), heads))
        self.high[at] = np.maximum(self.high[at], np.maximum.reduceat(np.where(known, codes[:, :, -1], 0), heads))

    def by_side(self) -> dict[str, bytes]:
        """For each side that has signal, each column's mean spectrum and its least and greatest amplitude, as codes."""
        with np.errstate(invalid="ignore"):
            spectra = _encode(self.power / self.epochs[..., None])
        codes = np.concatenate([spectra, self.low[..., None], self.high[..., None]], axis=2)
        codes[self.epochs == 0] = _NO_SIGNAL
        return {side: codes[:, index].tobytes() for index, side in enumerate(SIDES) if self.epochs[:, index].any()}


class Overview:
    """One file's. One thread may call `step` while others call `fill`."""

    def __init__(self, signal: RunSignal, duration: float) -> None:
        self._signal: RunSignal | None = signal
        self._path = signal.folder.overview
        self._count = math.ceil(duration / EPOCH_S)
        made_of = [(state_of(source.file), source.options) for source in signal.sources]
        self._key = digest([made_of or [(clip.start, clip.end) for clip in signal.clips()], self._count]).encode()
        self._spare: IO[bytes] | None = None
        self._lock = Lock()
        self._prepare()
        self._to_do = np.ones(self._count, bool)
        for first, codes in self._read(0, self._count):
            self._to_do[first : first + len(codes)] = codes[:, -1, -1] == _TO_DO
        layouts = [source.recording.layout for source in signal.sources]
        values_per_s = max((len(layout.channels) * layout.sampling_rate for layout in layouts), default=0)
        self._step = max(min(int(_STEP_VALUES / max(values_per_s, 1) / EPOCH_S), 60 if layouts else 5), 1)

    @property
    def done(self) -> float:
        """The share of it that has been computed."""
        return 1 - float(self._to_do.mean()) if self._count else 1.0

    def step(self, time: float = 0) -> bool:
        """Compute the first piece from `time` on that is still to do, or else an earlier one. False if none is."""
        if not (self._signal and self._to_do.any()):
            self._signal = None  # A night of many files must not keep them all open.
            return False
        since = min(max(int(time // EPOCH_S), 0), self._count - 1)
        first = since + int(self._to_do[since:].argmax()) if self._to_do[since:].any() else int(self._to_do.argmax())
        stop = min(first + self._step, self._count)
        try:
            excerpt = self._signal.excerpt(first * EPOCH_S - 0.5, stop * EPOCH_S + 0.5)
        except InputError:  # The page says why when the reader turns to that time.
            logger.debug("no overview of %s from %d s", self._path.parent, first * EPOCH_S, exc_info=True)
            self._to_do[first:stop] = False
            return True
        codes = measure(excerpt, first, stop)
        with self._opened() as file:
            file.seek(len(self._key) + first * len(SIDES) * _WIDTH)
            file.write(codes.tobytes())
        self._to_do[first:stop] = False
        return True

    def fill(self, columns: Trends, shift: float) -> None:
        """Add what has been computed. The file begins at `shift` on the columns' clock."""
        first = max(int((columns.start - shift) // EPOCH_S), 0)
        for begin, codes in self._read(first, min(math.ceil((columns.end - shift) / EPOCH_S), self._count)):
            columns.add(shift + (begin + 0.5 + np.arange(len(codes))) * EPOCH_S, codes)

    def close(self) -> None:
        if self._spare:
            self._spare.close()

    def _prepare(self) -> None:
        try:
            if self._path.exists():
                with self._opened() as file:
                    if file.read(len(self._key)) == self._key:
                        return
            with rewriting(self._path) as draft:
                draft.write_bytes(self._key)
        except (OSError, InputError):  # Results that cannot be written to can still be looked at.
            logger.debug("cannot keep %s", self._path, exc_info=True)
            self._spare = tempfile.TemporaryFile()  # noqa: SIM115

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        with self._lock:
            if self._spare:
                yield self._spare
            else:
                with self._path.open("r+b") as file:
                    yield file

    def _read(self, first: int, stop: int) -> Iterator[tuple[int, Codes]]:
        size = len(SIDES) * _WIDTH
        for begin in range(first, stop, _READ_EPOCHS):
            with self._opened() as file:
                file.seek(len(self._key) + begin * size)
                data = file.read(min(_READ_EPOCHS, stop - begin) * size)
            yield begin, np.frombuffer(data[: len(data) // size * size], np.uint8).reshape(-1, len(SIDES), _WIDTH)


def measure(excerpt: Excerpt | None, first: int, stop: int) -> Codes:
    """The epochs from `first` up to `stop`, `(epochs, sides, values)`: the mean over each side's derivations.

    The amplitude is that from peak to peak of a sine wave with the same power between 2 and 15 Hz.
    """
    codes = np.full((stop - first, len(SIDES), _WIDTH), _NO_SIGNAL, np.uint8)
    if excerpt is None or not excerpt.layout.rows("eeg"):
        return codes
    rate = excerpt.layout.sampling_rate
    length = round(EPOCH_S * rate)
    if excerpt.samples.shape[1] < length:
        return codes
    # A window that overhangs the signal by less than its half is moved inside.
    wanted = np.rint((first * EPOCH_S - 0.5 + np.arange(2 * (stop - first)) - excerpt.start) * rate).astype(int)
    starts = wanted.clip(0, excerpt.samples.shape[1] - length)
    taper = np.hanning(length).astype(np.float32)
    for side, pairs in enumerate(_derivations(excerpt.layout)):
        total, count = np.zeros((len(starts), BINS)), np.zeros(len(starts))
        for a, b in pairs:
            with np.errstate(invalid="ignore", over="ignore"):
                signal = excerpt.samples[a] if b is None else excerpt.samples[a] - excerpt.samples[b]
                windows = sliding_window_view(signal, length)[starts]
                windows = (windows - windows.mean(axis=1, keepdims=True)) * taper
                power = np.abs(np.fft.rfft(windows)[:, 1 : BINS + 1]) ** 2 * (2 / rate / float(taper @ taper))
            known = np.isfinite(power).all(axis=1) & (np.abs(wanted - starts) < length / 2)
            total[known] += power[known]
            count += known
        with np.errstate(invalid="ignore"):
            density = (total / count[:, None]).reshape(-1, 2, BINS)
            squared = 8 * density[:, :, _AMPLITUDE_BINS].sum(axis=2) / EPOCH_S
            spectrum = np.nansum(density, axis=1) / np.isfinite(squared).sum(axis=1, keepdims=True)
        codes[:, side] = _encode(np.column_stack([spectrum, np.fmin(*squared.T), np.fmax(*squared.T)]))
    return codes


def _derivations(layout: Layout) -> list[list[tuple[int, int | None]]]:
    """The rows of the detector's derivations, side by side."""
    rows = layout.rows("eeg")
    montage = derive([layout.channels[row] for row in rows])
    groups: dict[str, list[tuple[int, int | None]]] = {side: [] for side in (*SIDES, "middle")}
    for (a, b), place in zip(montage.pairs, montage.places, strict=True):
        groups[side_of(place) if place else "other"].append((rows[a], None if b is None else rows[b]))
    if not (groups["left"] and groups["right"]):
        groups["other"] += groups["middle"]
    return [groups[side] for side in SIDES]


def _encode(power: Floats) -> Codes:
    steps = np.rint(20 * np.log10(np.maximum(np.nan_to_num(power), 0.01) / 0.01)).clip(0, 253) + 2
    return np.where(np.isnan(power), _NO_SIGNAL, steps).astype(np.uint8)
