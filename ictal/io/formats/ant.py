"""ANT Neuro's `.cnt`, straight from antio. MNE asks it for a date of birth, and crashes where the file has none."""

import math
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path

from antio import read_cnt
from antio.parser import read_data, read_info, read_meas_date, read_triggers

from ictal.channels.options import SourceOptions
from ictal.errors import InputError
from ictal.io.contents import Annotation, Contents, Segment, Signal, check_limits
from ictal.io.formats.pauses import Pause, pauses_between, with_gaps
from ictal.io.recording import RecordingFile
from ictal.signals import Floats

_DISCONTINUITY = "__"
_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


def read(file: RecordingFile, options: SourceOptions) -> Contents:
    path, unpacked = file.on_disk()
    cnt = read_cnt(path)
    rate, length = float(cnt.get_sample_frequency()), cnt.get_sample_count()
    check_limits(cnt.get_channel_count(), rate)
    labels, units, *_ = read_info(cnt)
    onsets, durations, texts, _, link = read_triggers(cnt)
    marks = [Annotation(a / rate, span / rate, text) for a, span, text in zip(onsets, durations, texts, strict=True)]
    # While the amplifier is disconnected, the file goes on with made-up samples.
    lost = [(first, min((stop for stop in link["stop"] if stop >= first), default=length)) for first in link["start"]]
    started = read_meas_date(cnt)
    pauses = [Pause(at, math.nan) for at, text in zip(onsets, texts, strict=True) if text.startswith(_DISCONTINUITY)]
    if listed := next(filter(Path.exists, map(path.with_suffix, (".seg", ".SEG"))), None):
        pauses += pauses_between(_segment_starts(listed, length, started), rate, tolerance=0.05)

    def samples(first: int, stop: int, _keep: object = unpacked) -> Floats:
        values: Floats = read_data(read_cnt(path), first, stop)  # Held open, the file could not be moved on Windows.
        return values

    stored = Contents(
        signals=[
            Signal(label, unit, "misc" * label.startswith("BIP"))  # sockets for eyes, muscles and the like
            for label, unit in zip(labels, units, strict=True)
        ],
        frame_rate=rate,
        segments=[Segment(0.0, 0, length)],
        read=samples,
        annotations=lambda: marks,
        started=started,
    )
    return with_gaps(stored, pauses, lost)


def _segment_starts(path: Path, length: int, started: datetime | None) -> list[tuple[int, float]]:
    """The first sample of each segment, and its clock in seconds.

    As libeep's seg.c reads it, each segment but the first has a line: a spreadsheet's date, a fraction of a second, and
    its count of samples.
    """
    rows = [line.split() for line in path.read_text("latin-1").splitlines() if line.strip() and "=" not in line]
    try:
        later = [(round(float(days) * 86400) + float(fraction), int(count)) for days, fraction, count in rows]
        first = length - sum(count for _, count in later)
    except (ValueError, OverflowError):
        later, first = [], 0
    if first <= 0:
        raise InputError(f"{path.name} does not fit its samples, so its pauses are unknown; export it again")
    firsts = accumulate((count for _, count in later), initial=first)
    clock = (started - _EPOCH).total_seconds() if started else math.nan
    return [(0, clock), *((sample, seconds) for sample, (seconds, _) in zip(firsts, later, strict=False))]
