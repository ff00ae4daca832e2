"""ANT Neuro's `.cnt`, straight from antio. MNE asks it for a date of birth, and crashes where the file has none."""

from antio import read_cnt
from antio.parser import read_data, read_info, read_meas_date, read_triggers

from ictal.channels.options import SourceOptions
from ictal.io.contents import Annotation, Contents, Segment, Signal, check_limits
from ictal.io.recording import RecordingFile
from ictal.signals import Floats
from ictal.spans import without

_SEGMENTED = (
    "its .seg file is not read, so its segments are joined, and times after a pause are early by the length of "
    "that pause; export each segment on its own"
)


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
    is_segmented = any(path.with_suffix(suffix).exists() for suffix in (".seg", ".SEG"))

    def samples(first: int, stop: int, _keep: object = unpacked) -> Floats:
        values: Floats = read_data(read_cnt(path), first, stop)  # Held open, the file could not be moved on Windows.
        return values

    return Contents(
        signals=[
            Signal(label, unit, "misc" * label.startswith("BIP"))  # sockets for eyes, muscles and the like
            for label, unit in zip(labels, units, strict=True)
        ],
        frame_rate=rate,
        segments=[Segment(first / rate, int(first), int(stop)) for first, stop in without([(0, length)], lost)],
        read=samples,
        annotations=lambda: marks,
        started=read_meas_date(cnt),
        notes=[_SEGMENTED] if is_segmented else [],
    )
