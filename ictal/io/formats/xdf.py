"""XDF (https://github.com/sccn/xdf/wiki/Specifications), as LabRecorder and `ictal live --record` write it.

pyxdf parses the chunks. It would hold every sample and time stamp in memory, so those are taken from it as they come,
and the clocks are synchronised here. It does not write.

A file of ictal's has three streams: the signal as the detector saw it, with its LSL stamps; the place in the run of its
first sample and of each one after a gap; and the events.
"""

import io
import logging
import re
import shutil
import struct
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from enum import IntEnum
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from ictal.channels.options import SourceOptions
from ictal.channels.roles import type_of
from ictal.disk import GrowingFile, writing
from ictal.errors import InputError
from ictal.events import Event, to_json
from ictal.io.contents import (
    MAX_SPOOLED_BYTES,
    Annotation,
    Contents,
    Segment,
    Signal,
    check_limits,
    segments_from,
)
from ictal.io.formats.spool import Spool, SpooledColumn
from ictal.io.formats.stamps import place, synchronised
from ictal.io.recording import RecordingFile
from ictal.io.stream_info import OUTPUT_ID, SEGMENTS_TYPE, Description, describe
from ictal.signals import MIN_RATE_HZ, Chunk, Floats, Layout

Stream = dict[str, Any]
"""As pyxdf gives it. One of regular samples has them in `spool`, and its `time_stamps` in a `SpooledColumn`."""

RESERVE_BYTES = 200_000_000
"""The recording leaves this much of the disk, or a twentieth of a small one, to the journal and the clips."""

_SIGNAL, _SEGMENTS, _EVENTS = 1, 2, 3
_BOUNDARY = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")


class _Tag(IntEnum):
    FILE_HEADER = 1
    STREAM_HEADER = 2
    SAMPLES = 3
    CLOCK_OFFSET = 4
    BOUNDARY = 5
    STREAM_FOOTER = 6


def read(file: RecordingFile, options: SourceOptions) -> Contents:
    check_limits(spooled_bytes=file.size())
    notes: list[str] = []
    streams, header = _load(file, notes)
    description, stream = _choose(streams, options.stream)

    # `--record` keeps the first sample and the start of each segment, just as the live run placed them.
    own = next((other["time_series"] for about, other in streams if about.kind == SEGMENTS_TYPE), None)
    started = _header_time(header)
    if own is None:
        stamps = SpooledColumn.of(_stamps(stream))
        rate, segments = _placed(stamps, description.rate, options.rate, notes)
        started = started and started + timedelta(seconds=_joined_after(stamps, streams))
    else:
        stamps, rate = stream["time_stamps"], description.rate
        starts = [(start - own[0, 1], int(first)) for first, start in own.tolist() if first < len(stamps)]
        segments = segments_from(starts, len(stamps))
    markers = [other for about, other in streams if not about.numeric and not about.source_id.startswith(OUTPUT_ID)]
    return Contents(
        signals=list(map(Signal, description.labels, description.units, description.kinds)),
        frame_rate=rate,
        segments=segments,
        read=stream["spool"].read,
        # What a detector said, in its own recording or on an outlet, is nobody's judgement.
        annotations=lambda: list(_annotations(markers if own is None else [], stamps, rate, segments)),
        started=started,
        notes=notes,
        settled=own is not None,
    )


def _placed(
    stamps: SpooledColumn, declared: float, given: float | None, notes: list[str]
) -> tuple[float, list[Segment]]:
    """`--rate` settles it where the header and the stamps disagree. Elsewhere it was meant for other files."""
    remarks: list[str] = []
    rate, segments = place(stamps, declared, remarks)
    if given and rate not in (declared, given):
        return place(stamps, given, notes, fixed=True)
    notes += remarks
    return rate, segments


def _load(file: RecordingFile, notes: list[str]) -> tuple[list[tuple[Description, Stream]], Stream]:
    """The streams that have samples, and the file's header."""
    import pyxdf

    spools: dict[int, tuple[Spool, SpooledColumn, tuple[Any, Floats]]] = {}
    failures: list[Exception] = []

    def divert(values: Any, stamps: Floats, stream: Stream, number: int) -> tuple[Any, Floats, Stream]:
        if isinstance(values, list) or stream["info"].get("type") == [SEGMENTS_TYPE]:
            return values, stamps, stream
        if number not in spools:
            spools[number] = Spool(values.shape[1], values.dtype), SpooledColumn(), (values[:0].copy(), np.empty(0))
        samples, times, nothing = spools[number]
        try:
            samples.append(values)
            times.append(stamps)
        except (OSError, InputError) as error:  # pyxdf would take a full disk for a damaged chunk, and go on.
            failures[:] = [error]
        return *nothing, stream

    with _whole_chunks(file, notes) as content:
        if content.peek(4)[:4] != b"XDF:":
            raise InputError("it is damaged, or not what its name says; copy or export it again")
        loaded, header = pyxdf.load_xdf(content, on_chunk=divert, synchronize_clocks=False, dejitter_timestamps=False)
    if failures:
        raise failures[0]
    for stream in loaded:
        if diverted := spools.get(stream["info"]["stream_id"]):
            stream["spool"], stream["time_stamps"], _ = diverted
    return [(_describe(stream), stream) for stream in loaded if len(stream["time_stamps"])], header


def _stamps(stream: Stream) -> Iterator[Floats]:
    """On the recorder's clock, in blocks."""
    from scipy.stats import median_abs_deviation

    stamps = stream["time_stamps"]
    blocks: Iterable[Floats] = [stamps]
    if isinstance(stamps, SpooledColumn):
        with suppress(KeyError, IndexError, TypeError, ValueError):
            # As an outlet closes, liblsl may hand over one more offset and one more sample, both of stray bytes.
            # They are known as pyxdf knows them: the offset is an outlier, and the footer does not count the sample.
            *usual, last = stream["clock_values"]
            if len(usual) > 1 and not abs(last - np.median(usual)) <= 10 * median_abs_deviation(usual, scale="normal"):
                stamps.length -= int(stream["footer"]["info"]["sample_count"][0]) == len(stamps) - 1
        blocks = stamps.blocks()
    return synchronised(blocks, np.array(stream["clock_times"]), np.array(stream["clock_values"]))


def _joined_after(stamps: SpooledColumn, streams: list[tuple[Description, Stream]]) -> float:
    """The seconds for which the recorder had been running when this stream began."""
    first, earliest = float(stamps[:1][0]), []
    for about, stream in streams:
        if about.numeric and about.rate > 0:
            ends = [float(block[index]) for block in _stamps(stream) if len(block) for index in (0, -1)]
            earliest += ends[:1] if ends and ends[0] < first < ends[-1] else []  # Any other may be on another clock.
    return first - min(earliest, default=first)


def _describe(stream: Stream) -> Description:
    return describe(ElementTree.tostring(_element("info", stream["info"]), encoding="unicode"))


def _element(tag: str, content: object) -> ElementTree.Element:
    """Undo pyxdf's turning of XML into dictionaries, and leave out what it added."""
    element = ElementTree.Element(tag)
    if isinstance(content, dict):
        for name, children in content.items():
            element.extend([_element(name, child) for child in children] if isinstance(children, list) else [])
    elif isinstance(content, str):
        element.text = content
    return element


def _choose(streams: list[tuple[Description, Stream]], name: str | None) -> tuple[Description, Stream]:
    """The stream of that name or number, or else the one that is plainly the amplifier."""
    signals = [(about, stream) for about, stream in streams if about.numeric and about.rate > 0]
    if not signals:
        raise InputError("it holds no stream of regular samples; give a recording that has EEG")
    numbered = dict(enumerate((about for about, _ in signals), 1))
    if name is None:
        ranks = {number: _rank(about) for number, about in numbered.items()}
        chosen = [number for number, rank in ranks.items() if rank == max(ranks.values()) and rank[0]]
    else:
        chosen = [n for n, about in numbered.items() if about.answers_to(name)] or [
            n for n in numbered if str(n) == name
        ]
    if len(chosen) == 1:
        return signals[chosen[0] - 1]
    listing = "; ".join(
        f"{number}: {about.name!r} ({about.kind}, {len(about.labels)} channels at {about.rate:g} Hz)"
        for number, about in numbered.items()
    )
    cause = "no one stream is plainly the EEG" if name is None else f"{len(chosen)} streams are named {name!r}"
    raise InputError(f"{cause}; give --stream a name or a number from these: {listing}")


def _rank(about: Description) -> tuple[bool, ...]:
    kind = about.kind.lower()
    eligible = (about.typed_as_amplifier() or kind == "ecg") and not about.source_id.startswith(OUTPUT_ID)
    return eligible, about.rate >= MIN_RATE_HZ, kind == "eeg", kind != "ecg"


def _annotations(
    markers: list[Stream], stamps: SpooledColumn, rate: float, segments: list[Segment]
) -> Iterator[Annotation]:
    """Each marker falls on the sample that is stamped next after it."""
    firsts = [segment.first for segment in segments]
    for stream in markers:
        times = np.concatenate(list(_stamps(stream)))
        samples, latest = np.zeros(len(times), int), -np.inf
        for block in stamps.blocks():
            rising = np.maximum.accumulate(np.maximum(block, latest))
            samples, latest = samples + np.searchsorted(rising, times - 1e-6), rising[-1]
        for sample, texts in zip(samples.tolist(), stream["time_series"], strict=True):
            start, first, _ = segments[np.searchsorted(firsts, sample, side="right") - 1]
            yield Annotation(start + (sample - first) / rate, 0.0, " ".join(texts))


def _header_time(header: Stream) -> datetime | None:
    """When the recorder was started."""
    with suppress(KeyError, IndexError, TypeError, ValueError):
        return datetime.fromisoformat(header["info"]["datetime"][0])
    return None


class _Prefix(io.RawIOBase):
    """A stream's first `length` bytes."""

    def __init__(self, stream: IO[bytes], length: int) -> None:
        self._stream, self._length = stream, length

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        content = self._stream.read(max(min(len(buffer), self._length - self._stream.tell()), 0))
        buffer[: len(content)] = content
        return len(content)


@contextmanager
def _whole_chunks(file: RecordingFile, notes: list[str]) -> Iterator[io.BufferedReader]:
    """The file without any last chunk that is cut. Damage, also what pyxdf logs and skips, goes into `notes`.

    pyxdf fails on a file that ends inside a chunk's head, makes up the last sample of one that ends inside that, and
    allocates for as many channels as a header claims. So the chunks are walked first, by their lengths alone.
    """
    logger, log = logging.getLogger("pyxdf"), BufferingHandler(capacity=1 << 30)
    with file.open_bytes() as stream:
        cut_at = _find_cut(stream)
        stream.seek(0)
        logger.addHandler(log)
        try:
            yield io.BufferedReader(_Prefix(stream, cut_at or MAX_SPOOLED_BYTES), 1 << 16)
        finally:
            logger.removeHandler(log)
    if cut_at or any(entry.levelno >= logging.ERROR and entry.thread == threading.get_ident() for entry in log.buffer):
        notes.append("the file is truncated or damaged in places; what is whole is read")


def _find_cut(stream: IO[bytes]) -> int | None:
    """Where the chunk begins inside which the file ends, if it does."""
    start = stream.seek(len(b"XDF:"))
    with suppress(EOFError):  # from gzip
        while (width := stream.read(1)) in (b"\x01", b"\x04", b"\x08"):
            length = int.from_bytes(stream.read(width[0]), "little")
            end = stream.tell() + length
            if not 2 < length < MAX_SPOOLED_BYTES:
                return None if stream.read(1) else start
            if int.from_bytes(stream.read(2), "little") == _Tag.STREAM_HEADER and (
                claim := re.search(rb"<channel_count>\s*(\d+)", stream.read(min(length - 3, 1 << 16)))
            ):
                check_limits(channels=int(claim[1]))
            stream.seek(end - 1)
            if not stream.read(1):
                return start
            start = end
        return None
    return start


class XdfWriter:
    """One layout's file. It is valid XDF after every `append`, whether that succeeded or not."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self._layout = path, layout
        self._file = GrowingFile(path)
        self._dtype: np.dtype[Any] = np.dtype("<f8")
        self._written: dict[int, tuple[float, float, int]] = {}
        """For each stream: its first stamp, its last, and how many samples it has."""
        self._end = -np.inf
        """The run's time just after the last sample."""

    def append(self, chunks: list[Chunk], events: list[Event]) -> None:
        if not chunks and not self._written:
            return
        self._check_room()
        written, pieces, end = dict(self._written), [], self._end
        rate = self._layout.sampling_rate

        def add(stream: int, stamps: NDArray[np.float64], samples: bytes) -> None:
            if stream not in written:  # All stamps are on one clock; readers want that said.
                pieces.append(_chunk(_Tag.CLOCK_OFFSET, struct.pack("<Idd", stream, stamps[0], 0)))
            first, _, count = written.get(stream, (stamps[0], 0, 0))
            written[stream] = (first, stamps[-1], count + len(stamps))
            pieces.append(_chunk(_Tag.SAMPLES, struct.pack("<I", stream) + _number(len(stamps)) + samples))

        if not written:
            self._dtype = np.dtype("<f4" if chunks[0].samples.dtype == np.float32 else "<f8")
            pieces.append(self._header(chunks[0].start))
        if chunks:
            stamps, index = [], written.get(_SIGNAL, (0, 0, 0))[2]
            for chunk in chunks:
                length = chunk.samples.shape[1]
                stamps.append(chunk.start + np.arange(length) / rate if chunk.stamps is None else chunk.stamps)
                if abs(chunk.start - end) * rate > 1e-3:
                    add(_SEGMENTS, stamps[-1][:1], _samples(stamps[-1][:1], np.array([[index], [chunk.start]], "<f8")))
                index, end = index + length, chunk.start + length / rate
            signal = np.concatenate([chunk.samples for chunk in chunks], axis=1, dtype=self._dtype)
            add(_SIGNAL, np.concatenate(stamps), _samples(np.concatenate(stamps), signal))
        for event in events:
            stamp, text = written[_SIGNAL][1] + event.time - end + 1 / rate, to_json(event).encode()
            add(_EVENTS, np.array([stamp]), struct.pack("<Bd", 8, stamp) + _number(len(text)) + text)
        self._file.append(b"".join([*pieces, _chunk(_Tag.BOUNDARY, _BOUNDARY)]))
        self._written, self._end = written, end

    def close(self) -> None:
        try:
            for stream, (first, last, count) in self._written.items():
                footer = _xml({"first_timestamp": first, "last_timestamp": last, "sample_count": count})
                self._file.append(_chunk(_Tag.STREAM_FOOTER, struct.pack("<I", stream) + footer))
        finally:
            self._file.close()

    def _check_room(self) -> None:
        with writing(self.path):
            disk = shutil.disk_usage(self.path.parent)
            if disk.free < min(RESERVE_BYTES, disk.total / 20):
                raise OSError("the disk is nearly full")

    def _header(self, start: float) -> bytes:
        layout = self._layout
        started = datetime.now().astimezone() if not layout.started else layout.started + timedelta(seconds=start)
        signal = [
            (c.label, "microvolts" if c.role != "other" else c.unit, type_of(c, exact=True)) for c in layout.channels
        ]
        number_format = "float32" if self._dtype.itemsize == 4 else "double64"
        streams = {
            _SIGNAL: (layout.source, "EEG", layout.sampling_rate, number_format, signal),
            _SEGMENTS: (
                "ictal segments",
                SEGMENTS_TYPE,
                0,
                "double64",
                [("sample", "", "MISC"), ("start", "s", "MISC")],
            ),
            _EVENTS: ("ictal events", "Markers", 0, "string", [("event", "", "Marker")]),
        }
        pieces = [b"XDF:", _chunk(_Tag.FILE_HEADER, _xml({"version": "1.0", "datetime": started.isoformat()}))]
        for stream, (name, kind, rate, number_format, channels) in streams.items():
            described = [{"channel": dict(zip(("label", "unit", "type"), row, strict=True))} for row in channels]
            info = {
                "name": name,
                "type": kind,
                "channel_count": len(channels),
                "nominal_srate": rate,
                "channel_format": number_format,
                "source_id": f"ictal-record-{stream}",
                "created_at": 0,
                "desc": {"channels": described},
            }
            pieces.append(_chunk(_Tag.STREAM_HEADER, struct.pack("<I", stream) + _xml(info)))
        return b"".join(pieces)


def _chunk(tag: _Tag, content: bytes) -> bytes:
    return _number(len(content) + 2) + struct.pack("<H", tag) + content


def _number(value: int) -> bytes:
    return struct.pack("<BI", 4, value)


def _samples(stamps: NDArray[np.float64], values: Floats) -> bytes:
    """`values` is `(channels, samples)`. Each sample is the length of its stamp, the stamp and its values."""
    rows = np.empty(len(stamps), [("length", "u1"), ("stamp", "<f8"), ("values", values.dtype, (len(values),))])
    rows["length"], rows["stamp"], rows["values"] = 8, stamps, values.T
    return rows.tobytes()


def _xml(fields: dict[str, Any]) -> bytes:
    def fill(parent: ElementTree.Element, content: Any) -> ElementTree.Element:
        if isinstance(content, dict | list):
            for children in content if isinstance(content, list) else [content]:
                for name, child in children.items():
                    fill(ElementTree.SubElement(parent, name), child)
        else:
            parent.text = "".join(filter(str.isprintable, str(content)))  # XML cannot hold control characters.
        return parent

    encoded: bytes = ElementTree.tostring(fill(ElementTree.Element("info"), fields), "utf-8", xml_declaration=True)
    return encoded
