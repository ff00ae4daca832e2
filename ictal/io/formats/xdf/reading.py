"""Reading XDF.

pyxdf parses the chunks. It would hold every sample and time stamp in memory, so those are taken from it as they come,
and the clocks are synchronised here.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ictal.channels.options import SourceOptions
from ictal.errors import InputError
from ictal.io.contents import Annotation, Contents, Segment, Signal, check_limits, segments_from
from ictal.io.formats.spool import Spool, SpooledColumn
from ictal.io.formats.stamps import place, synchronised
from ictal.io.formats.xdf.chunks import whole_chunks
from ictal.io.recording import RecordingFile
from ictal.io.stream_info import OUTPUT_ID, SEGMENTS_TYPE, Description, describe
from ictal.signals import MIN_RATE_HZ, Floats

Stream = dict[str, Any]
"""As pyxdf gives it. One of regular samples has them in `spool`, and its `time_stamps` in a `SpooledColumn`."""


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
) -> tuple[float, Sequence[Segment]]:
    """`--rate` settles it where the header and the stamps disagree. Elsewhere it was meant for other files."""
    remarks: list[str] = []
    rate, segments = place(stamps, declared, remarks)
    if given and rate not in (declared, given):
        return place(stamps, given, notes, declared=False, fixed=True)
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

    with whole_chunks(file, notes) as content:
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
    markers: list[Stream], stamps: SpooledColumn, rate: float, segments: Sequence[Segment]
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
