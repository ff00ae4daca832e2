"""Samples as text."""

import numpy as np

from ictal.replay.contents import Contents, Segment, Signal
from ictal.replay.recording import ReadOptions, RecordingFile


def read(file: RecordingFile, options: ReadOptions) -> Contents:
    with file.open_bytes() as stream:
        samples = np.loadtxt(stream, ndmin=2).T
    return Contents(
        signals=[Signal("EEG", "uV")],
        frame_rate=options.rate or 173.61,
        segments=[Segment(0, 0, samples.shape[1])],
        read=lambda first, stop: samples[:, first:stop],
        bonn=bool(file.bonn_set),
    )
