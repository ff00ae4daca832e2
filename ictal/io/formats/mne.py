"""BrainVision, EEGLAB, FIF, Nihon Kohden and Persyst files, and any `Raw` that MNE has opened."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

import mne
from mne.io.constants import FIFF

from ictal.channels.montage import electrode
from ictal.channels.options import SourceOptions
from ictal.io.contents import Annotation, Contents, Segment, Signal, check_limits
from ictal.io.recording import RecordingFile

_KINDS = {"eeg": "eeg", "seeg": "eeg", "ecog": "eeg", "dbs": "eeg", "ecg": "ecg"}
_CHANNEL_CLAIM = re.compile(rb"(?im)^\s*(?:NumberOfChannels|WaveformCount)\s*=\s*(\d+)")


def read(file: RecordingFile, options: SourceOptions) -> Contents:
    suffix = file.path.suffix.lower()
    if suffix in (".vhdr", ".lay"):  # MNE allocates for as many channels as these text headers claim.
        with file.open_bytes() as header:
            check_limits(max(map(int, _CHANNEL_CLAIM.findall(header.read(1 << 20))), default=1))
    if suffix == ".eeg":
        raw = mne.io.read_raw_nihon(file.path, verbose="error")
        # MNE takes a label with a Z in it for a spare input, and so loses FZ, CZ and PZ.
        raw.set_channel_types({label: "eeg" for label in raw.ch_names if electrode(label)}, verbose="error")
    else:
        raw = mne.io.read_raw(file.path, verbose="error")
    contents = contents_of(raw)
    return replace(contents, started=raw.info["meas_date"] and _started(raw)) if suffix in (".fif", ".gz") else contents


def contents_of(raw: mne.io.BaseRaw) -> Contents:
    rate = float(raw.info["sfreq"])
    signals = [
        Signal(
            channel["ch_name"],
            "V" if channel["unit"] == FIFF.FIFF_UNIT_V else "",
            _KINDS.get(kind, "misc"),
            unusable="it is marked as bad" if channel["ch_name"] in raw.info["bads"] else "",
        )
        for channel, kind in zip(raw.info["chs"], raw.get_channel_types(), strict=True)
    ]
    annotations = [
        Annotation(float(mark["onset"] - raw.first_time), float(mark["duration"]), str(mark["description"]))
        for mark in raw.annotations
    ]
    return Contents(
        signals=signals,
        frame_rate=rate,
        segments=_segments(annotations, rate, int(raw.n_times)),
        read=lambda first, stop: raw.get_data(start=first, stop=stop, verbose="error"),
        annotations=lambda: annotations,
        # MNE calls every clock UTC, though only FIF's is known to be.
        started=raw.info["meas_date"] and _started(raw).replace(tzinfo=None),
    )


def _started(raw: mne.io.BaseRaw) -> datetime:
    started: datetime = raw.info["meas_date"] + timedelta(seconds=raw.first_time)
    return started


def _segments(annotations: list[Annotation], rate: float, length: int) -> list[Segment]:
    """MNE fills a pause in the acquisition with zeros, and marks it."""
    edges = [0]
    for onset, duration, text in sorted(annotations):
        if text == "BAD_ACQ_SKIP":
            edges += [round(onset * rate), round((onset + duration) * rate)]
    spans = zip(edges[::2], [*edges[1::2], length], strict=True)
    return [Segment(first / rate, first, stop) for first, stop in spans if stop > first]
