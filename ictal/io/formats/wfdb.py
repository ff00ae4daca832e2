"""PhysioNet's WFDB records."""

from datetime import datetime

import wfdb

from ictal.channels.options import SourceOptions
from ictal.io.contents import Annotation, Contents, Segment, Signal, check_limits
from ictal.io.parts import ANNOTATORS
from ictal.io.recording import RecordingFile
from ictal.signals import Floats


def read(file: RecordingFile, options: SourceOptions) -> Contents:
    path, unpacked = file.on_disk()
    header = wfdb.read_header(path)
    check_limits(header.n_signals, header.fs, (header.n_frames or 0) / header.fs)
    # Where the header gives no length, wfdb can only read the record whole.
    record = wfdb.read_record(path, layout="expanded", stop=1 if header.n_frames else None)
    sizes = record.signals.samples_per_frame

    def frames(first: int, stop: int, _keep: object = unpacked) -> list[Floats]:
        if header.n_frames:
            return list(wfdb.read_record(path, layout="expanded", start=first, stop=stop).signals.values)
        return [row[first * size : stop * size] for row, size in zip(record.signals.values, sizes, strict=True)]

    def annotations() -> list[Annotation]:
        """Those of every annotator, beats too. A label is the annotation's text, or else its symbol."""
        found = []
        for part in file.parts():
            if part.plain_name.suffix.lower() in ANNOTATORS:
                marks = wfdb.read_annotations(path.with_name(part.plain_name.name))
                texts = [(note or "").strip("\0 ") for note in marks.aux_note]
                for sample, symbol, text in zip(marks.sample, marks.symbol, texts, strict=True):
                    found.append(Annotation(float(sample / (marks.fs or header.fs)), 0.0, text or str(symbol)))
        return found

    return Contents(
        signals=[
            Signal(signal.name or "", signal.units or "", per_frame=size)
            for signal, size in zip(record.metadata.signals, sizes, strict=True)
        ],
        frame_rate=float(header.fs),
        segments=[Segment(0.0, 0, header.n_frames or record.signals.n_frames)],
        read=frames,
        annotations=annotations,
        started=datetime.combine(header.base_date, header.base_time) if header.base_date else None,
    )
