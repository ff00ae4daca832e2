"""Writing XDF, which pyxdf does not do.

A file of ictal's has three streams: the signal as the detector saw it, with its LSL stamps; the place in the run of its
first sample and of each one after a gap; and the events.
"""

import shutil
import struct
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from ictal.channels.roles import type_of
from ictal.disk import GrowingFile, writing
from ictal.events import Event, to_json
from ictal.io.formats.xdf.chunks import BOUNDARY, Tag, chunk_of, packed_count
from ictal.io.stream_info import SEGMENTS_TYPE
from ictal.signals import Chunk, Floats, Layout

RESERVE_BYTES = 200_000_000
"""The recording leaves this much of the disk, or a twentieth of a small one, to the journal and the clips."""

_SIGNAL, _SEGMENTS, _EVENTS = 1, 2, 3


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
                pieces.append(chunk_of(Tag.CLOCK_OFFSET, struct.pack("<Idd", stream, stamps[0], 0)))
            first, _, count = written.get(stream, (stamps[0], 0, 0))
            written[stream] = (first, stamps[-1], count + len(stamps))
            pieces.append(chunk_of(Tag.SAMPLES, struct.pack("<I", stream) + packed_count(len(stamps)) + samples))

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
            add(_EVENTS, np.array([stamp]), struct.pack("<Bd", 8, stamp) + packed_count(len(text)) + text)
        self._file.append(b"".join([*pieces, chunk_of(Tag.BOUNDARY, BOUNDARY)]))
        self._written, self._end = written, end

    def close(self) -> None:
        try:
            for stream, (first, last, count) in self._written.items():
                footer = _xml({"first_timestamp": first, "last_timestamp": last, "sample_count": count})
                self._file.append(chunk_of(Tag.STREAM_FOOTER, struct.pack("<I", stream) + footer))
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
        pieces = [b"XDF:", chunk_of(Tag.FILE_HEADER, _xml({"version": "1.0", "datetime": started.isoformat()}))]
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
            pieces.append(chunk_of(Tag.STREAM_HEADER, struct.pack("<I", stream) + _xml(info)))
        return b"".join(pieces)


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
