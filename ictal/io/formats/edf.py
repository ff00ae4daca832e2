"""EDF, EDF+ and BDF (https://www.edfplus.info/specs/), read and written.

edfio maps or loads a whole file, so its memory grows with the hours. To read, it is therefore given a few data records
at a time, each lot behind a copy of the header. Writing is ours, since edfio writes only what it holds whole.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import edfio
import numpy as np

from ictal.channels.options import SourceOptions
from ictal.disk import Output
from ictal.errors import InputError
from ictal.io.contents import Annotation, Contents, Scale, Segment, Signal, check_limits, segments_from
from ictal.io.formats.scales import ScaleFitter, header_number
from ictal.io.recording import RecordingFile
from ictal.signals import Floats
from ictal.times import local

MAX_RECORD_BYTES = 1 << 30
MAX_FILLED_BYTES = 16 << 30
"""Of what is written in place of a recording's gaps."""
LABEL_LENGTH = 16
NO_DATA = "BAD_no_data"
"""The annotation of a gap. MNE leaves out what begins with BAD."""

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


def output(purpose: str) -> Output:
    """The files that are written with this `purpose`, which is one word."""
    return Output(f"a {purpose} recording", rb"(?s)\A.{88}Startdate \S+ X X ictal %s " % purpose.encode())


class EdfWriter:
    """Writes a recording as EDF+, or as BDF+ where 16 bits would lose something, a few records at a time.

    The file names nobody. A signal that has a `scale` keeps its digital samples; for the others the recording is read
    once more, here, to fit one. A missing value becomes the last one before it. So does a gap, which is annotated,
    since few programs read EDF+D. `tolerance` is the step, in a signal's unit, that is not worth BDF to improve on:
    one for all signals, or one for each.
    """

    def __init__(
        self, contents: Contents, purpose: str, *, bdf: bool = False, tolerance: float | Sequence[float] = 0.0
    ) -> None:
        self._contents, self._purpose = contents, purpose
        self._frame_values = sum(signal.per_frame for signal in contents.signals)
        self._batch = max(1, _SCAN_BYTES // 8 // self._frame_values)
        self._places, self._frames = [], 0  # where each segment begins in the file, and where the last one ends
        for start, first, stop in contents.segments:
            self._places.append(max(round(start * contents.frame_rate), self._frames))
            self._frames = self._places[-1] + stop - first
        filled = self._frames - sum(stop - first for _, first, stop in contents.segments)
        if 3 * filled * self._frame_values > MAX_FILLED_BYTES:
            raise InputError(f"its gaps would fill more than {MAX_FILLED_BYTES >> 30} GiB of EDF; give it in parts")

        fitters = {row: ScaleFitter(s.unit) for row, s in enumerate(contents.signals) if s.scale is None}
        for segment in contents.segments if fitters else ():
            for rows in self._read(segment):
                for row, fitter in fitters.items():
                    fitter.add(rows[row])
        tolerances = np.broadcast_to(tolerance, len(contents.signals))
        self._bdf = (
            bdf
            or any(s.scale and not -(1 << 15) <= s.scale[2] < s.scale[3] < 1 << 15 for s in contents.signals)
            or not all(fitter.fits_16_bits(tolerances[row]) for row, fitter in fitters.items())
        )
        self._signals, self._factors = list(contents.signals), [1.0] * len(contents.signals)
        for row, fitter in fitters.items():
            unit, self._factors[row], scale = fitter.fit(24 if self._bdf else 16)
            self._signals[row] = replace(self._signals[row], unit=unit, scale=scale)

    @property
    def suffix(self) -> str:
        return ".bdf" if self._bdf else ".edf"

    def write(self, path: Path) -> None:
        contents, width = self._contents, 3 if self._bdf else 2
        size, seconds = _record_size(self._frames, contents.frame_rate)
        count = math.ceil(self._frames / size)
        ends = [place + stop - first for place, (_, first, stop) in zip(self._places, contents.segments, strict=True)]
        gaps = [(a, b) for a, b in zip([0, *ends], [*self._places, count * size], strict=True) if b > a]
        marks = [Annotation(a / contents.frame_rate, (b - a) / contents.frame_rate, NO_DATA) for a, b in gaps]
        track = _AnnotationTrack([*contents.annotations(), *marks], contents.started, count, seconds, width)
        signals = [replace(signal, per_frame=signal.per_frame * size) for signal in self._signals]
        with path.open("wb") as file:
            file.write(_header([*signals, track.signal], count, seconds, contents.started, self._purpose, width))
            waiting = [np.empty(0, "<i4")] * len(signals)
            for rows in self._digital(count * size, 1 << 8 * width - 1):
                waiting = list(map(np.append, waiting, rows))
                if whole := len(waiting[0]) // signals[0].per_frame:
                    cut = [np.split(row, [whole * s.per_frame]) for row, s in zip(waiting, signals, strict=True)]
                    samples = np.hstack([ready.reshape(whole, -1) for ready, _ in cut])
                    octets = samples.view(np.uint8).reshape(whole, -1, 4)[..., :width].reshape(whole, -1)
                    file.writelines(record.tobytes() + next(track) for record in octets)
                    waiting = [rest for _, rest in cut]

    def _read(self, segment: Segment) -> Iterator[Sequence[Floats] | Floats]:
        for first in range(segment.first, segment.stop, self._batch):
            yield self._contents.read(first, min(first + self._batch, segment.stop))

    def _unbroken(self, frames: int) -> Iterator[Sequence[Floats] | Floats]:
        """All `frames` of the file, with NaN where the recording has none."""
        done = 0
        for place, segment in zip([*self._places, frames], [*self._contents.segments, Segment(0, 0, 0)], strict=True):
            for first in range(done, place, self._batch):
                yield [np.full(min(self._batch, place - first) * s.per_frame, np.nan) for s in self._signals]
            yield from self._read(segment)
            done = place + segment.stop - segment.first

    def _digital(self, frames: int, limit: int) -> Iterator[list[np.ndarray]]:
        held = [math.nan] * len(self._signals)
        for rows in self._unbroken(frames):
            digital = []
            for row, (values, signal) in enumerate(zip(rows, self._signals, strict=True)):
                scale = signal.scale
                assert scale
                levels = (np.asarray(values, float) * self._factors[row] - scale.physical_min) / scale.step
                levels = _filled(levels, held[row])
                held[row] = levels[-1]
                digital.append(np.rint(levels + scale.digital_min).clip(-limit, limit - 1).astype("<i4"))
            yield digital


def write_annotations(path: Path, annotations: Iterable[tuple[float, float, str]], started: datetime | None) -> None:
    """An EDF+ file with no signals. Each annotation is an onset, a duration and a text."""
    track = _AnnotationTrack(annotations, started, 1, 0.0, 2)
    path.write_bytes(_header([track.signal], 1, 0.0, started, "annotations", 2) + next(track))


class _AnnotationTrack:
    """The annotation signal of each record in turn: when the record starts, and its share of the annotations."""

    def __init__(
        self,
        annotations: Iterable[tuple[float, float, str]],
        started: datetime | None,
        count: int,
        seconds: float,
        width: int,
    ) -> None:
        # The header holds whole seconds. Counting in microseconds keeps the records exactly one duration apart.
        origin = started.microsecond if started else 0
        self._starts = (self._list(origin + index * round(seconds * 1e6), None, "") for index in range(count))
        self._lists = [
            self._list(origin + round(onset * 1e6), round(duration * 1e6) if duration > 0 else 0, text)
            for onset, duration, text in sorted(annotations, reverse=True)
            if text
        ]
        sizes = list(map(len, self._lists))
        clock = len(f"+{count * seconds + 1:.6f}") + 3
        samples = math.ceil((clock + sum(sizes) / count + max(sizes, default=0)) / width)
        limit = 1 << 8 * width - 1
        label = "BDF Annotations" if width == 3 else "EDF Annotations"
        self.signal = Signal(label, per_frame=samples, scale=Scale(-1, 1, -limit, limit - 1))
        self._size = samples * width

    def __next__(self) -> bytes:
        content = bytearray(next(self._starts))
        while self._lists and len(content) + len(self._lists[-1]) <= self._size:
            content += self._lists.pop()
        return bytes(content).ljust(self._size, b"\0")

    @staticmethod
    def _list(onset_us: int, duration_us: int | None, text: str) -> bytes:
        times = [f"{onset_us / 1e6:+.6f}", *([] if duration_us is None else [f"{duration_us / 1e6:.6f}"])]
        timing = "\x15".join(time.rstrip("0").rstrip(".") for time in times)
        plain = re.sub(r"[\x00-\x1f]", " ", text)
        return f"{timing}\x14{plain}\x14\0".encode(errors="replace")


def _record_size(frames: int, frame_rate: float) -> tuple[int, float]:
    """The frames and seconds of a record: about a second, as exact as eight characters allow, and none left over."""
    usual = max(1, round(frame_rate))

    def merit(size: int) -> tuple[float, bool, int]:
        seconds = float(header_number(size / frame_rate, decimals=6))
        return abs(size / seconds / frame_rate - 1), frames % size > 0, abs(size - usual)

    size = min(range(usual // 10 + 1, usual + 1), key=merit)
    return size, float(header_number(size / frame_rate, decimals=6))


def _header(
    signals: list[Signal], count: int, seconds: float, started: datetime | None, purpose: str, width: int
) -> bytes:
    moment = local(started) if started else datetime(1985, 1, 1)  # EDF's clock is the local one.
    date, in_full = "01.01.85", "X"
    if started and 1985 <= moment.year < 2085:
        month = "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"[3 * moment.month - 3 :][:3]  # %b would follow the locale
        date, in_full = f"{moment:%d.%m.%y}", f"{moment.day:02}-{month}-{moment.year}"
    scales = [signal.scale for signal in signals if signal.scale]
    fields: list[tuple[int, Sequence[object]]] = [
        (80, ["X X X X"]),
        (80, [f"Startdate {in_full} X X ictal {purpose}"]),
        (8, [date, f"{moment:%H.%M.%S}", 256 * (len(signals) + 1)]),
        (44, ["BDF+C" if width == 3 else "EDF+C"]),
        (8, [count, header_number(seconds)]),
        (4, [len(signals)]),
        (
            LABEL_LENGTH,
            [*(re.sub(r"(?i)^([EB]DF) (?=Annot)", r"\1_", s.label) for s in signals[:-1]), signals[-1].label],
        ),
        (80, [signal.transducer for signal in signals]),
        (8, [signal.unit for signal in signals]),
        (8, [header_number(number) for column in zip(*scales, strict=True) for number in column]),
        (80, [signal.prefiltering for signal in signals]),
        (8, [signal.per_frame for signal in signals]),
        (32, [""] * len(signals)),
    ]
    version = b"\xffBIOSEMI" if width == 3 else b"0       "
    return version + b"".join(_ascii(str(value))[:size].ljust(size) for size, values in fields for value in values)


def _ascii(text: str) -> bytes:
    plain = unicodedata.normalize("NFKD", text).replace("μ", "u")
    return "".join(filter(str.isprintable, plain)).encode("ascii", "replace")


def _filled(values: Floats, before: float) -> Floats:
    """Each missing value as the last one before it, or else as the first one after."""
    present = np.isfinite(values)
    if present.all():
        return values
    if math.isnan(before):
        before = values[present.argmax()] if present.any() else 0.0
    latest = np.maximum.accumulate(np.where(present, np.arange(1, len(values) + 1), 0))
    return np.append(before, values)[latest]
