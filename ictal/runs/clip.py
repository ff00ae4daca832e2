"""One clip on disk: an EDF+ file (BDF+ where 16 bits are too few), and a JSON file that places it in the run."""

import glob
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from ictal.disk import InUseError, rewriting
from ictal.io.contents import Annotation, Contents, Segment, Signal
from ictal.runs.recent import Excerpt
from ictal.signals import Channel, Floats, Layout

Kind = Literal["alarm", "missed", "pause"]

CLEAN_SUFFIX = " clean"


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
        stored = edfio.read_bdf(self.path) if self.path.suffix == ".bdf" else edfio.read_edf(self.path)
        samples = np.array([signal.data[:length] for signal in stored.signals], np.float32)
        for gap in self.gaps:
            first, last = (round((time - self.start) * self.sampling_rate) for time in gap)
            samples[:, first:last] = np.nan
        raw, clean = np.split(samples, [len(self.channels)])
        layout = Layout(self.path.name, self.sampling_rate, self.channels)
        return Excerpt(layout, self.start, raw, clean if len(clean) else None)


def clip_files(sidecar: Path) -> list[Path]:
    """The signal files that go with a JSON file. The last is the clip; any other is an earlier state of it."""
    sizes = {}
    for path in sidecar.parent.glob(f"{glob.escape(sidecar.stem)}.*[eb]df"):
        with suppress(FileNotFoundError):  # It was just superseded.
            sizes[path] = path.stat().st_size, path.stat().st_mtime_ns
    return sorted(sizes, key=sizes.__getitem__)


def write_clip(
    path: Path, excerpt: Excerpt, *, kind: Kind, onset: float, offset: float | None, clock: datetime | None
) -> None:
    """Write or replace a clip, at `path` but for its suffix. `clock` is that at the run's time 0, if known."""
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
    clip = replace(
        clip, path=_write_signals(clip, excerpt, clock + timedelta(seconds=excerpt.start) if clock else None)
    )
    fields = msgspec.to_builtins(clip, enc_hook=lambda value: value.name if isinstance(value, Path) else value.item())
    with rewriting(path.with_suffix(".json")) as draft:
        draft.write_text(json.dumps(fields) + "\n", "ascii")
    for earlier in set(clip_files(path)) - {clip.path}:
        with suppress(OSError):  # A viewer still has it open.
            earlier.unlink()


def _write_signals(clip: Clip, excerpt: Excerpt, started: datetime | None) -> Path:
    from ictal.io.formats.edf import LABEL_LENGTH, NO_DATA, EdfWriter

    labels, rows = [_label(channel) for channel in clip.channels], [*excerpt.samples]
    if excerpt.clean_ecg is not None:
        labels += [labels[row][: LABEL_LENGTH - len(CLEAN_SUFFIX)] + CLEAN_SUFFIX for row in excerpt.layout.rows("ecg")]
        rows += [*excerpt.clean_ecg]
    samples = np.array(list(map(_bounded, rows)))
    seizure = (max(clip.onset, clip.start), min(clip.end if clip.offset is None else clip.offset, clip.end))
    spans = [(*seizure, f"ictal {clip.kind}"), *((*gap, NO_DATA) for gap in clip.gaps)]
    contents = Contents(
        signals=[Signal(label, "uV") for label in labels],
        frame_rate=clip.sampling_rate,
        segments=[Segment(0.0, 0, samples.shape[1])],
        read=lambda first, stop: samples[:, first:stop],
        annotations=lambda: [Annotation(a - clip.start, b - a, text) for a, b, text in spans if b > a],
        started=started,
    )
    writer = EdfWriter(contents, "clip", tolerance=0.05)  # µV: far below any amplifier's own noise
    # Windows cannot replace a file that a viewer has open, so the longer clip then takes a name beside it.
    *names, last = (clip.path.with_suffix(f"{number}{writer.suffix}") for number in ("", ".2", ".3", ".4", ".5"))
    for path in names:
        with suppress(InUseError):
            with rewriting(path) as draft:
                writer.write(draft)
            return path
    with rewriting(last) as draft:
        writer.write(draft)
    return last


def _label(channel: Channel) -> str:
    """A label from which any reader can tell an ECG lead."""
    unclear = channel.role == "ecg" and not any(word in channel.label.upper() for word in ("ECG", "EKG"))
    return f"ECG {channel.label}" if unclear else channel.label


def _bounded(row: Floats) -> Floats:
    """The row within what an EDF header can state in microvolts, so that every channel keeps that unit."""
    return row.clip(-9_000_000, 9_000_000) if (np.abs(row) > 0.02).any() else np.zeros_like(row)
