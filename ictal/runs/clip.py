"""One clip on disk: an EDF+ file, and beside it a JSON file that places it in the run."""

import json
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from ictal.runs.disk import rewriting
from ictal.runs.recent import Excerpt
from ictal.signals import Channel, Floats, Layout

Kind = Literal["alarm", "missed"]

CLEAN_SUFFIX = " clean"
_LABEL_LENGTH = 16
_LIMIT_UV = 9_999_999
"""The most that the eight characters of an EDF header's range can hold."""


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
    path: Path, excerpt: Excerpt, *, kind: Kind, onset: float, offset: float | None, started: datetime | None
) -> None:
    """Write or replace a clip. `started` is the clock at its first sample, where that is known."""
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
    _write_edf(clip, excerpt, started)
    fields = msgspec.to_builtins(clip, enc_hook=lambda value: value.name if isinstance(value, Path) else value.item())
    with rewriting(path.with_suffix(".json")) as draft:
        draft.write_text(json.dumps(fields) + "\n", "ascii")


def _write_edf(clip: Clip, excerpt: Excerpt, started: datetime | None) -> None:
    import edfio

    # EDF has records of whole samples, whose duration must fit in eight characters.
    per_record = round(clip.sampling_rate)
    record_s = round(per_record / clip.sampling_rate, 6)
    padding = -excerpt.samples.shape[1] % per_record

    rows = [(_label(channel), row) for channel, row in zip(clip.channels, excerpt.samples, strict=True)]
    if excerpt.clean_ecg is not None:
        leads = [channel for channel in clip.channels if channel.role == "ecg"]
        rows += [(_label(lead, CLEAN_SUFFIX), row) for lead, row in zip(leads, excerpt.clean_ecg, strict=True)]
    signals = []
    for label, row in rows:
        values = np.pad(_filled(row), (0, padding), "edge")
        limits = (float(np.floor(values.min())), float(np.floor(values.max()) + 1))
        signals.append(
            edfio.EdfSignal(values, per_record / record_s, label=label, physical_dimension="uV", physical_range=limits)
        )

    seizure = (max(clip.onset, clip.start), min(clip.end if clip.offset is None else clip.offset, clip.end))
    spans = [(*seizure, "ictal alarm" if clip.kind == "alarm" else "ictal missed")]
    spans += [(*gap, "BAD_no_data") for gap in (*clip.gaps, (clip.end, clip.end + padding / clip.sampling_rate))]
    if started and not 1985 <= started.year <= 2084:  # The years that EDF can state.
        started = None
    edf = edfio.Edf(
        signals,
        recording=edfio.Recording(startdate=started.date() if started else None, equipment_code="ictal"),
        starttime=started.time() if started else None,
        data_record_duration=record_s,
        annotations=[
            edfio.EdfAnnotation(round(first - clip.start, 4), round(last - first, 4), text)
            for first, last, text in spans
            if last > first
        ],
    )
    with rewriting(clip.path) as draft:
        draft.write_bytes(edf.to_bytes())  # `edf.write` would not tell a full disk from other errors.


def _label(channel: Channel, suffix: str = "") -> str:
    """A label that EDF allows, and from which any reader can tell an ECG lead."""
    text = unicodedata.normalize("NFKD", channel.label).encode("ascii", "replace").decode()
    if channel.role == "ecg" and not any(word in text.upper() for word in ("ECG", "EKG")):
        text = f"ECG {text}"
    return "".join(filter(str.isprintable, text))[: _LABEL_LENGTH - len(suffix)] + suffix


def _filled(row: Floats) -> NDArray[np.float64]:
    """The row with each missing value replaced by the last one before it."""
    present = np.isfinite(row)
    if not present.any():
        return np.zeros(len(row))
    if not present.all():
        row = row[np.maximum.accumulate(np.where(present, np.arange(len(row)), present.argmax()))]
    return np.clip(row.astype(np.float64), -_LIMIT_UV, _LIMIT_UV)
