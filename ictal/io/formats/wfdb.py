"""PhysioNet's WFDB records."""

from datetime import datetime

import wfdb

from ictal.channels.options import SourceOptions
from ictal.io.contents import Contents, Segment, Signal, check_limits
from ictal.io.recording import RecordingFile
from ictal.signals import Floats


def read(file: RecordingFile, options: SourceOptions) -> Contents:
    header = wfdb.read_header(file.path)
    check_limits(header.n_signals, header.fs, (header.n_frames or 0) / header.fs)
    # Where the header gives no length, wfdb can only read the record whole.
    record = wfdb.read_record(file.path, layout="expanded", stop=1 if header.n_frames else None)
    sizes = record.signals.samples_per_frame

    def frames(first: int, stop: int) -> list[Floats]:
        if header.n_frames:
            return list(wfdb.read_record(file.path, layout="expanded", start=first, stop=stop).signals.values)
        return [row[first * size : stop * size] for row, size in zip(record.signals.values, sizes, strict=True)]

    return Contents(
        signals=[
            Signal(signal.name or "", signal.units or "", per_frame=size)
            for signal, size in zip(record.metadata.signals, sizes, strict=True)
        ],
        frame_rate=float(header.fs),
        segments=[Segment(0.0, 0, header.n_frames or record.signals.n_frames)],
        read=frames,
        started=datetime.combine(header.base_date, header.base_time) if header.base_date else None,
    )
