"""One clip on disk: an EDF+ file, and beside it a JSON file that places it in the run."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from ictal.io.disk import rewriting
from ictal.runs.recent import Excerpt
from ictal.signals import Channel, Floats, Layout

Kind = Literal["alarm", "missed"]

CLEAN_SUFFIX = " clean"
_LEAST_UV, _MOST_UV = 0.02, 9_000_000


@dataclass(frozen=True, kw_only=True)
class Clip:
    """All times are the run's, in seconds. `onset` is that of the `seizure_start`, or of the mark."""

    path: Path
    kind: Kind
    onset: float
    offset: float | None
    """None while the seizure goes on."""
    start: float
    end: float
    sampling_rate: float
    channels: tuple[Channel, ...]
    """The first signals of the EDF, with their labels in full. Any further ones are the clean ECG."""
    gaps: tuple[tuple[float, float], ...] = ()
    """Where there was no data. EDF cannot say so, so the last value is held there."""

    def read(self) -> Excerpt:
        import edfio

        length = round((self.end - self.start) * self.sampling_rate)
        samples = np.array([signal.data[:length] for signal in edfio.read_edf(self.path).signals], np.float32)
        for gap in self.gaps:
            first, last = (round((time - self.start) * self.sampling_rate) for time in gap)
            samples[:, first:last] = np.nan
        raw, clean = np.split(samples, [len(self.channels)])
        layout = Layout(self.path.name, self.sampling_rate, self.channels)
        return Excerpt(layout, self.start, raw, clean if len(clean) else None)


def write_clip(
    path: Path, excerpt: Excerpt, *, kind: Kind, onset: float, offset: float | None, clock: datetime | None
) -> None:
    """Write or replace a clip. `clock` is that at the run's time 0, where that is known."""
    rate = excerpt.layout.sampling_rate
    edges = np.flatnonzero(np.diff(np.isnan(excerpt.samples).all(axis=0), prepend=False, append=False))
    clip = Clip(
        path=path,
        kind=kind,
        onset=onset,
        offset=offset,
        start=excerpt.start,
        end=excerpt.end,
        sampling_rate=rate,
        channels=excerpt.layout.channels,
        gaps=tuple((first, last) for first, last in (excerpt.start + edges.reshape(-1, 2) / rate).tolist()),
    )
    started = clock + timedelta(seconds=excerpt.start) if clock else None
    _write_edf(clip, excerpt, started.astimezone() if started and started.tzinfo else started)  # EDF's clock is local.
    fields = msgspec.to_builtins(clip, enc_hook=lambda value: value.name if isinstance(value, Path) else value.item())
    with rewriting(path.with_suffix(".json")) as draft:
        draft.write_text(json.dumps(fields) + "\n", "ascii")


def _write_edf(clip: Clip, excerpt: Excerpt, started: datetime | None) -> None:
    from ictal.io.formats.edf_writing import LABEL_LENGTH, edf_file, edf_signal

    # EDF has records of whole samples, whose duration must fit in eight characters.
    per_record = round(clip.sampling_rate)
    record_s = round(per_record / clip.sampling_rate, 6)
    padding = -excerpt.samples.shape[1] % per_record

    labels, rows = [_label(channel) for channel in clip.channels], [*excerpt.samples]
    if excerpt.clean_ecg is not None:
        labels += [labels[row][: LABEL_LENGTH - len(CLEAN_SUFFIX)] + CLEAN_SUFFIX for row in excerpt.layout.rows("ecg")]
        rows += [*excerpt.clean_ecg]
    signals = [
        edf_signal(np.pad(_bounded(row), (0, padding), "edge"), per_record / record_s, label, "uV")
        for label, row in zip(labels, rows, strict=True)
    ]

    seizure = (max(clip.onset, clip.start), min(clip.end if clip.offset is None else clip.offset, clip.end))
    spans = [(*seizure, f"ictal {clip.kind}")]
    spans += [(*gap, "BAD_no_data") for gap in (*clip.gaps, (clip.end, clip.end + padding / clip.sampling_rate))]
    annotations = [(first - clip.start, last - first, text) for first, last, text in spans if last > first]
    edf = edf_file(signals, record_s, started, annotations)
    with rewriting(clip.path) as draft:
        draft.write_bytes(edf.to_bytes())  # `edf.write` would not tell a full disk from other errors.


def _label(channel: Channel) -> str:
    """A label from which any reader can tell an ECG lead."""
    unclear = channel.role == "ecg" and not any(word in channel.label.upper() for word in ("ECG", "EKG"))
    return f"ECG {channel.label}" if unclear else channel.label


def _bounded(row: Floats) -> Floats:
    """The row within what an EDF header can state in microvolts, so that every channel keeps that unit."""
    return row.clip(-_MOST_UV, _MOST_UV) if (np.abs(row) > _LEAST_UV).any() else np.zeros_like(row)
