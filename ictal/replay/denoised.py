"""A recording as EDF+ with its ECG cleaned. Every channel keeps its label, rate and unit."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import edfio
import numpy as np

from ictal.ecg.denoise import Denoiser
from ictal.errors import InputError
from ictal.io.contents import Contents
from ictal.io.formats.edf_writing import edf_file, edf_signal
from ictal.io.recording import Recording, blaming
from ictal.io.rows import MOST_VALUES
from ictal.signals import Floats

MAX_VALUES = 1 << 29
"""The whole recording is held in memory, gaps included."""


def denoised_edf(recording: Recording, eeg_unit: str | None, progress: Callable[[int, int], None]) -> edfio.Edf:
    """`eeg_unit` replaces what the file states. `progress` hears how many of how many seconds are done."""
    contents = recording.contents
    with blaming(recording.layout.source):
        frames = round(contents.duration * contents.frame_rate)
        record_frames, record_s = _record(frames, contents.frame_rate)
        padded = frames + -frames % record_frames
        signals = _read(contents, padded)
        _clean(recording, signals, progress)
    stored = []
    for channel, signal in zip(recording.layout.channels, contents.signals, strict=True):
        unit = eeg_unit if eeg_unit and channel.role == "eeg" else signal.unit
        rate = signal.per_frame * record_frames / record_s
        stored.append(edf_signal(signals.pop(0), rate, channel.label, unit))
    gaps = [(start, end - start, "BAD_no_data") for start, end in _gaps(contents, padded)]
    return edf_file(stored, record_s, contents.started, [*recording.annotations(), *gaps])


def _record(frames: int, frame_rate: float) -> tuple[int, float]:
    """The frames and seconds of an EDF record: about a second, and where it can be exact, with no frames left over."""
    usual = max(1, round(frame_rate))
    for size in range(usual, usual // 10, -1):
        seconds = round(size / frame_rate, 6)
        if frames % size == 0 and math.isclose(seconds * frame_rate, size, rel_tol=1e-12):
            return size, seconds
    return usual, float(f"{usual / frame_rate:.6g}")


def _read(contents: Contents, frames: int) -> list[Floats]:
    """Each signal as stored, on an unbroken clock that has NaN in the gaps."""
    frame_values = sum(signal.per_frame for signal in contents.signals)
    if frames * frame_values > MAX_VALUES:
        raise InputError(
            f"it spans {frames * frame_values:,} samples and the limit is {MAX_VALUES:,}; clean it in parts"
        )
    signals: list[Floats] = [np.full(frames * signal.per_frame, np.nan, np.float32) for signal in contents.signals]
    step = max(1, MOST_VALUES // frame_values)
    for segment in contents.segments:
        for first in range(segment.first, segment.stop, step):
            place = round(segment.start * contents.frame_rate) + first - segment.first
            pieces = contents.read(first, min(first + step, segment.stop))
            for whole, signal, piece in zip(signals, contents.signals, pieces, strict=True):
                target = whole[place * signal.per_frame :][: len(piece)]
                target[:] = piece[: len(target)]
    return signals


def _clean(recording: Recording, signals: list[Floats], progress: Callable[[int, int], None]) -> None:
    """In place. Leads of one rate are cleaned together."""
    contents = recording.contents
    rates = {row: contents.rate_of(contents.signals[row]) for row in recording.layout.rows("ecg")}
    for rate in set(rates.values()):
        rows = [row for row in rates if rates[row] == rate]
        gains = recording.gains[rows, None]
        done, total = 0, len(signals[rows[0]])
        for block in Denoiser(len(rows), rate).clean(np.array([signals[row] for row in rows]) * gains):
            for row, lead in zip(rows, block / gains, strict=True):
                signals[row][done : done + len(lead)] = lead
            done += block.shape[1]
            progress(round(done / rate), round(total / rate))


def _gaps(contents: Contents, frames: int) -> Iterator[tuple[float, float]]:
    """From and to, in seconds. The last is what fills the last record."""
    starts = [*(segment.start for segment in contents.segments), frames / contents.frame_rate]
    for segment, (start, following) in zip(contents.segments, pairwise(starts), strict=True):
        end = start + (segment.stop - segment.first) / contents.frame_rate
        if (following - end) * contents.frame_rate > 0.5:
            yield end, following
