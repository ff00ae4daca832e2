"""Writing EDF+ and BDF+ a few records at a time. edfio writes only what it holds whole."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from ictal.disk import Output
from ictal.errors import InputError
from ictal.io.contents import Annotation, Contents, Scale, Segment, Signal
from ictal.io.formats.edf.scales import ScaleFitter, header_number
from ictal.signals import Floats
from ictal.times import local

MAX_FILLED_BYTES = 16 << 30
"""Of what is written in place of a recording's gaps."""
LABEL_LENGTH = 16
NO_DATA = "BAD_no_data"
"""The annotation of a gap. MNE leaves out what begins with BAD."""

_BATCH_VALUES = 1 << 19


def output(purpose: str) -> Output:
    """The files that are written with this `purpose`, which is one word."""
    return Output(f"a {purpose} recording", rb"(?s)\A.{88}Startdate \S+ X X ictal %s " % purpose.encode())


def written_label(label: str) -> str:
    """As the header has it: short, in ASCII, and not to be taken for the annotations."""
    return _ascii(re.sub(r"(?i)^([EB]DF) (?=Annot)", r"\1_", label))[:LABEL_LENGTH].decode().strip()


class EdfWriter:
    """Writes a recording as EDF+, or as BDF+ where 16 bits would lose something, a few records at a time.

    The header names nobody; annotations are written word for word. A signal that has a `scale` keeps its digital
    samples; for the others the recording is read once more, here, to fit one. A missing value becomes the last one
    before it. So does a gap, which is annotated, since few programs read EDF+D. `tolerance` is the step, in a signal's
    unit, that is not worth BDF to improve on: one for all signals, or one for each. Words may follow the `purpose`.
    """

    def __init__(
        self, contents: Contents, purpose: str, *, bdf: bool = False, tolerance: float | Sequence[float] = 0.0
    ) -> None:
        self._contents, self._purpose = contents, purpose
        self._frame_values = sum(signal.per_frame for signal in contents.signals)
        self._batch = max(1, _BATCH_VALUES // self._frame_values)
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
        (LABEL_LENGTH, [*(written_label(signal.label) for signal in signals[:-1]), signals[-1].label]),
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
