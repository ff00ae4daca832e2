"""XDF, as LabRecorder and `ictal live --record` write it."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np
import pyxdf

from ictal.channels.options import SourceOptions
from ictal.errors import InputError
from ictal.io.contents import Annotation, Contents, Segment, Signal, check_limits, segments_from
from ictal.io.formats.spool import Spool
from ictal.io.formats.stamps import place
from ictal.io.formats.xdf_chunks import whole_chunks
from ictal.io.recording import RecordingFile
from ictal.io.stream_info import OUTPUT_ID, SEGMENTS_TYPE, Description, describe
from ictal.signals import MIN_RATE_HZ, Floats

Stream = dict[str, Any]


def read(file: RecordingFile, options: SourceOptions) -> Contents:
    check_limits(spooled_bytes=file.size())
    spools: dict[int, Spool] = {}

    def divert(values: Any, stamps: Floats, stream: Stream, number: int) -> tuple[Any, Floats, Stream]:
        """pyxdf would hold every sample in memory."""
        if isinstance(values, list) or not values.size or stream["info"].get("type") == [SEGMENTS_TYPE]:
            return values, stamps, stream
        if number not in spools:
            spools[number] = Spool(values.shape[1], values.dtype)
        spools[number].append(values)
        return values[:0].copy(), stamps, stream

    notes: list[str] = []
    with whole_chunks(file, notes) as content:
        loaded, header = pyxdf.load_xdf(content, on_chunk=divert, dejitter_timestamps=False)
    streams = [(_describe(stream), stream) for stream in loaded if len(stream["time_stamps"])]
    description, stream = _choose(streams, options.stream)
    stamps, spool = stream["time_stamps"], spools[stream["info"]["stream_id"]]

    # `--record` keeps the first sample and the start of each segment, just as the live run placed them.
    own = next((other["time_series"] for about, other in streams if about.kind == SEGMENTS_TYPE), None)
    if own is None:
        rate, segments = place(stamps, description.rate, notes)
    else:
        starts = [(start - own[0, 1], int(first)) for first, start in own.tolist() if first < len(stamps)]
        rate, segments = description.rate, segments_from(starts, len(stamps))
    markers = [other for about, other in streams if not about.numeric and not about.source_id.startswith(OUTPUT_ID)]
    return Contents(
        signals=list(map(Signal, description.labels, description.units, description.kinds)),
        frame_rate=rate,
        segments=segments,
        read=spool.read,
        # What a detector said, in its own recording or on an outlet, is nobody's judgement.
        annotations=lambda: list(_annotations(markers if own is None else [], stamps, rate, segments)),
        started=None if own is None else _started(header),
        notes=notes,
        settled=own is not None,
    )


def _describe(stream: Stream) -> Description:
    return describe(tostring(_element("info", stream["info"]), encoding="unicode"))


def _element(tag: str, content: object) -> Element:
    """Undo pyxdf's turning of XML into dictionaries, and leave out what it added."""
    element = Element(tag)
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


def _annotations(markers: list[Stream], stamps: Floats, rate: float, segments: list[Segment]) -> Iterator[Annotation]:
    """Each marker falls on the sample that is stamped next after it."""
    rising, firsts = np.maximum.accumulate(stamps), [segment.first for segment in segments]
    for stream in markers:
        for stamp, texts in zip(stream["time_stamps"], stream["time_series"], strict=True):
            sample = int(np.searchsorted(rising, stamp))
            start, first, _ = segments[np.searchsorted(firsts, sample, side="right") - 1]
            yield Annotation(start + (sample - first) / rate, 0.0, " ".join(texts))


def _started(header: Stream) -> datetime | None:
    with suppress(KeyError, IndexError, TypeError, ValueError):
        return datetime.fromisoformat(header["info"]["datetime"][0])
    return None
