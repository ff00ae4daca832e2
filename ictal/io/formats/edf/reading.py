"""Reading EDF, EDF+ and BDF.

edfio maps or loads a whole file, so its memory grows with the hours. It is therefore given a few data records at a
time, each lot behind a copy of the header.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

import edfio
import numpy as np

from ictal.channels.options import SourceOptions
from ictal.errors import InputError
from ictal.io.contents import Annotation, Contents, Scale, Segment, Signal, check_limits, segments_from
from ictal.io.recording import RecordingFile
from ictal.signals import Floats

MAX_RECORD_BYTES = 1 << 30

_SCAN_BYTES = 1 << 22
_STARTED, _HEADER_BYTES, _RECORD_COUNT, _SIGNAL_COUNT = (
    slice(168, 184),
    slice(184, 192),
    slice(236, 244),
    slice(252, 256),
)
_ANNOTATIONS = "(annotations)"
_DECIMAL = re.compile(rb" *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *")
_TAL = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d+\.?\d*))?\x14([^\x00]*)")

_Signal = edfio.EdfSignal | edfio.BdfSignal


class _Records:
    """The data records of a file."""

    def __init__(self, file: RecordingFile) -> None:
        self.header = _corrected_header(file)
        self._width = 3 if self.header[0] == 0xFF else 2
        self.claimed = int(self.header[_RECORD_COUNT].strip() or -1)
        self.edf = self._parse(b"", 0)
        self.signals: list[_Signal] = [s for s in self.edf.signals if s.label != _ANNOTATIONS]
        self.size = self._width * sum(s.samples_per_data_record for s in self.edf.signals)
        if not 0 < self.size <= MAX_RECORD_BYTES or any(s.samples_per_data_record < 0 for s in self.edf.signals):
            raise InputError(f"its header claims data records of {self.size} bytes (limit: 1 GiB); export it again")
        length, self._bytes = file.random_access()
        self.count, self.left_over = divmod(length - len(self.header), self.size)

    def _parse(self, records: bytes, count: int) -> edfio.Edf | edfio.Bdf:
        header = self.header.copy()
        header[_RECORD_COUNT] = b"%-8d" % count
        read = edfio.read_bdf if self._width == 3 else edfio.read_edf
        return read(bytes(header) + records, header_encoding="latin-1")

    def _load(self, first: int, stop: int) -> tuple[_Signal, ...]:
        records = self._bytes(len(self.header) + first * self.size, len(self.header) + stop * self.size)
        if len(records) < (stop - first) * self.size:
            raise InputError("it became shorter while it was being read; try again once it is complete")
        return self._parse(records, stop - first).signals

    def read(self, first: int, stop: int) -> list[Floats]:
        signals = [s for s in self._load(first, stop) if s.label != _ANNOTATIONS and s.samples_per_data_record]
        return [s.digital.astype(float) if _flaw(s) else s.data for s in signals]

    def onset(self, index: int) -> float | None:
        """When a record says that it starts."""
        return next(map(_onset, self.annotation_bytes(index, index + 1)), None)

    def annotation_bytes(self, start: int, stop: int) -> Iterator[bytes]:
        """What each of these records holds in its annotation signals."""
        if len(self.signals) == len(self.edf.signals):
            return
        step = max(1, _SCAN_BYTES // self.size)
        for first in range(start, stop, step):
            count = min(step, stop - first)
            words = [s.digital.reshape(count, -1) for s in self._load(first, first + count) if s.label == _ANNOTATIONS]
            octets = np.hstack(words).astype("<i4").view(np.uint8).reshape(count, -1, 4)
            yield from (record.tobytes() for record in octets[..., : self._width].reshape(count, -1))


def read(file: RecordingFile, options: SourceOptions) -> Contents:
    records = _Records(file)
    signals = [s for s in records.signals if s.samples_per_data_record]
    if not signals:
        raise InputError("it holds annotations but no signal; give the recording that they belong to")
    seconds = records.edf.data_record_duration
    fastest = max(s.samples_per_data_record for s in signals)
    check_limits(rate=fastest / seconds, duration=records.claimed * seconds)
    if not records.count:
        raise InputError("it ends before its first data record does; copy or export it again")

    origin = records.onset(0) or 0.0
    segments = [Segment(0.0, 0, records.count)]
    paused = (records.onset(records.count - 1) or 0.0) - origin > records.count * seconds  # yet marked as continuous
    if paused or records.edf.reserved[3:5] == "+D":
        segments = _segments(records, origin, tolerance=seconds / fastest)
    return Contents(
        signals=list(map(_describe, signals)),
        frame_rate=1 / seconds,
        segments=segments,
        read=records.read,
        annotations=lambda: list(_annotations(records, origin)),
        started=_started(records, origin),
        notes=_notes(records),
    )


def _corrected_header(file: RecordingFile) -> bytearray:
    """The header, rid of the slips that writers make, and with annotation signals disguised as ordinary ones.

    edfio hides annotation signals, and with them the time at which each record of an EDF+D starts.
    """
    with file.open_bytes() as stream:
        header = bytearray(stream.read(256).replace(b"\0", b" "))
        if bytes(header[:8]).strip() not in (b"0", b"\xffBIOSEMI") or not header[_SIGNAL_COUNT].strip().isdigit():
            raise InputError("it does not begin with an EDF or BDF header; check its format, or export it again")
        count = int(header[_SIGNAL_COUNT])
        check_limits(channels=count)
        header += stream.read(256 * count).replace(b"\0", b" ")
    if len(header) < 256 * (count + 1):
        raise InputError("it ends inside its header; copy or export it again")
    header[_HEADER_BYTES] = b"%-8d" % len(header)
    duration, labels, ranges = (
        slice(244, 252),
        slice(256, 256 + 16 * count),
        slice(256 + 104 * count, 256 + 136 * count),
    )
    for numbers in (duration, ranges):
        header[numbers] = header[numbers].replace(b",", b".")
    header[labels] = re.sub(rb"(?i)[EB]DF Annotations", _ANNOTATIONS.encode().ljust(15), header[labels])
    if not re.fullmatch(rb" *(-?\d+)? *", header[_RECORD_COUNT]) or not _DECIMAL.fullmatch(header[duration]):
        raise InputError("its header is damaged where it gives the data records; copy or export it again")
    if not float(header[duration]) > 0:
        raise InputError("it holds no signal: its data records last no time; give a recording that has samples")
    return header


def _describe(s: _Signal) -> Signal:
    return Signal(
        s.label.strip(),
        _unit(s),
        per_frame=s.samples_per_data_record,
        unusable=_flaw(s),
        scale=None if _flaw(s) else Scale(s.physical_min, s.physical_max, s.digital_min, s.digital_max),
        transducer=s.transducer_type,
        prefiltering=s.prefiltering,
    )


def _flaw(signal: _Signal) -> str:
    """Why a signal's digital values cannot be scaled, if so."""
    with suppress(ValueError):
        if signal.digital_min == signal.digital_max:
            return "its digital minimum equals its maximum"
        if signal.physical_min == signal.physical_max:
            return "its physical minimum equals its maximum"
        if math.isfinite(signal.physical_max - signal.physical_min):
            return ""
    return "its range is not a pair of numbers"


def _unit(signal: _Signal) -> str:
    """EDF allows only ASCII, so writers spell the µ of µV in whatever code page they have."""
    return re.sub(r"^[^\x00-\x7f].?V$", "uV", signal.physical_dimension.strip())


def _onset(annotation_bytes: bytes) -> float | None:
    tal = _TAL.match(annotation_bytes)
    return float(tal[1]) if tal else None


def _segments(records: _Records, origin: float, tolerance: float) -> list[Segment]:
    seconds = records.edf.data_record_duration
    starts = [(0.0, 0)]
    for index, raw in enumerate(records.annotation_bytes(0, records.count)):
        if (written := _onset(raw)) is None:
            raise InputError(f"data record {index + 1} of this EDF+D does not say when it starts; export it again")
        onset = written - origin
        late = onset - starts[-1][0] - (index - starts[-1][1]) * seconds
        if late < -seconds / 2:
            raise InputError(f"data record {index + 1} starts before the one ahead of it ends; export it again")
        if late > tolerance:
            starts.append((onset, index))
    return segments_from(starts, records.count)


def _annotations(records: _Records, origin: float) -> Iterator[Annotation]:
    for raw in records.annotation_bytes(0, records.count):
        for onset, duration, texts in _TAL.findall(raw):
            for text in filter(None, texts.split(b"\x14")):
                yield Annotation(float(onset) - origin, float(duration or 0), text.decode(errors="replace"))


def _started(records: _Records, origin: float) -> datetime | None:
    with suppress(ValueError, OverflowError):
        day, month, year, hour, minute, second = map(int, re.findall(rb"\d\d?", records.header[_STARTED]))
        in_full = re.match(rb"Startdate \d\d-\w{3}-(\d\d%02d) " % year, records.header[88:168])  # as EDF+ has it
        year = int(in_full[1]) if in_full else year + (1900 if year >= 85 else 2000)
        return datetime(year, month, day, hour, minute, second) + timedelta(0, origin)
    return None


def _notes(records: _Records) -> list[str]:
    notes = []
    if records.claimed != records.count:
        claim = "gives no count of" if records.claimed < 0 else f"promises {records.claimed}"
        notes.append(f"the header {claim} data records; the {records.count} that the file holds are read")
    if records.left_over:
        notes.append("the last data record is truncated, and is left out")
    return notes
