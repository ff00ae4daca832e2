"""PhysioNet's WFDB records."""

from datetime import datetime

import wfdb

from ictal.replay.contents import Contents, ReadOptions, Segment, Signal, check_limits
from ictal.replay.recording import RecordingFile
from ictal.signals import Floats


def read(file: RecordingFile, options: ReadOptions) -> Contents:
    name = str(file.path.with_suffix(""))
    header = wfdb.rdheader(name)
    check_limits(header.n_sig, header.fs, (header.sig_len or 0) / header.fs)

    def load(first: int, stop: int | None) -> wfdb.Record:
        return wfdb.rdrecord(name, sampfrom=first, sampto=stop, smooth_frames=False)

    # Where the header gives no length, wfdb can only read the record whole.
    whole = None if header.sig_len else load(0, None)
    record = whole or load(0, 1)
    signals = [
        Signal(label or "", unit or "", per_frame=per_frame)
        for label, unit, per_frame in zip(record.sig_name, record.units, record.samps_per_frame, strict=True)
    ]

    def frames(first: int, stop: int) -> list[Floats]:
        if whole is None:
            return list(load(first, stop).e_p_signal)
        return [row[first * s.per_frame : stop * s.per_frame] for row, s in zip(whole.e_p_signal, signals, strict=True)]

    return Contents(
        signals=signals,
        frame_rate=float(header.fs),
        segments=[Segment(0.0, 0, header.sig_len or record.sig_len)],
        read=frames,
        started=datetime.combine(header.base_date, header.base_time) if header.base_date else None,
    )
