"""XDF, as LabRecorder and `ictal live --record` write it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from logging.handlers import BufferingHandler
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np
import pyxdf

from ictal.errors import InputError
from ictal.replay.contents import Annotation, Contents, ReadOptions, Segment, Signal, check_limits, segments_from
from ictal.replay.formats.spool import Spool
from ictal.replay.formats.stamps import place
from ictal.replay.recording import RecordingFile
from ictal.signals import MIN_RATE_HZ, Floats
from ictal.stream.lsl.description import OUTPUT_ID, Description, describe

_SEGMENTS_TYPE = "ictal-segments"
"""The stream in which `--record` keeps the first sample and the start of each segment, as the live run placed them."""

Stream = dict[str, Any]


def read(file: RecordingFile, options: ReadOptions) -> Contents:
    check_limits(spooled_bytes=file.size())
    spools: dict[int, Spool] = {}

    def divert(values: Any, stamps: Floats, stream: Stream, number: int) -> tuple[Any, Floats, Stream]:
        """pyxdf would hold every sample in memory."""
        if isinstance(values, list) or not values.size or stream["info"].get("type") == [_SEGMENTS_TYPE]:
            return values, stamps, stream
        if number not in spools:
            spools[number] = Spool(values.shape[1], values.dtype)
        spools[number].append(values)
        return values[:0].copy(), stamps, stream

    notes: list[str] = []
    with _complaints(notes):
        for header in pyxdf.resolve_streams(file.path):
            check_limits(channels=header["channel_count"])
        loaded, header = pyxdf.load_xdf(file.path, on_chunk=divert, dejitter_timestamps=False)
    streams = [(_describe(stream), stream) for stream in loaded if len(stream["time_stamps"])]
    description, stream = _choose(streams, options.stream)
    stamps, spool = stream["time_stamps"], spools[stream["info"]["stream_id"]]

    own = next((other["time_series"] for about, other in streams if about.kind == _SEGMENTS_TYPE), None)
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


@contextmanager
def _complaints(notes: list[str]) -> Iterator[None]:
    """pyxdf logs the damage that it skips, with tracebacks."""
    logger, handler = logging.getLogger("pyxdf"), BufferingHandler(capacity=1000)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
    if any(record.levelno >= logging.ERROR for record in handler.buffer):
        notes.append("the file is truncated or damaged in places; what is whole is read")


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
    signals = [pair for pair in streams if pair[0].numeric and pair[0].rate > 0]
    if name is not None:
        by_number = [pair for number, pair in enumerate(signals, 1) if str(number) == name]
        signals_named = [pair for pair in signals if pair[0].answers_to(name)] or by_number
    else:
        signals_named = signals
    candidates = signals_named
    for test in (
        lambda about: not about.source_id.startswith(OUTPUT_ID),
        lambda about: about.typed_as_amplifier(),
        lambda about: about.rate >= MIN_RATE_HZ,
        lambda about: about.kind.lower() == "eeg",
    ):
        candidates = [pair for pair in candidates if test(pair[0])] or candidates
    if len(candidates) == 1 and (
        name or candidates[0][0].typed_as_amplifier() or candidates[0][0].kind.lower() == "ecg"
    ):
        return candidates[0]
    if not signals:
        raise InputError("it holds no stream of regular samples; give a recording that has EEG")
    listing = "; ".join(
        f"{number}: {about.name!r} ({about.kind}, {len(about.labels)} channels at {about.rate:g} Hz)"
        for number, (about, _) in enumerate(signals, 1)
    )
    cause = f"no stream is named {name!r}" if not candidates else "no one stream is plainly the EEG"
    raise InputError(f"{cause}; give --stream a name or a number from these: {listing}")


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
