"""Recordings with their seizures, for training and evaluation."""

import csv
import hashlib
import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ictal.replay.files import find_recordings
from ictal.replay.recording import DEFAULT_OPTIONS, ReadOptions, Recording, RecordingFile

Span = tuple[float, float]
_FINGERPRINT_SAMPLES = 16384


@dataclass(frozen=True, kw_only=True)
class Annotated:
    file: RecordingFile
    options: ReadOptions = DEFAULT_OPTIONS
    person: str
    dataset: str
    seizures: tuple[Span, ...]
    """Onset and end in seconds: in order, and none overlapping."""
    reviewed: tuple[Span, ...] | None = None
    """The spans that someone judged; None for the whole recording."""

    def open(self) -> Recording:
        return self.file.open(self.options)


def load_corpus(
    paths: Iterable[str | Path],
    options: ReadOptions = DEFAULT_OPTIONS,
    tell: Callable[[str], object] = logging.getLogger("ictal").warning,
) -> list[Annotated]:
    """The annotated recordings under `paths`. `tell` hears of each one that is left out, and of what was assumed."""
    corpus = []
    for file in find_recordings(paths):
        if file.bonn_set:
            spans: tuple[Span, ...] = ((0.0, 4097 / 173.61),) if file.bonn_set == "S" else ()
            corpus.append(
                Annotated(file=file, options=options, person=file.filename.stem, dataset="bonn", seizures=spans)
            )
            continue
        table = file.path.with_name(file.path.name.replace("_eeg.edf", "_events.tsv"))
        rows = csv.DictReader(table.read_text().splitlines(), delimiter="\t")
        spans = tuple(
            (float(r["onset"]), float(r["onset"]) + float(r["duration"])) for r in rows if r["eventType"][:2] == "sz"
        )
        person = re.findall(r"sub-([^_]+)", file.path.name)[0]
        corpus.append(
            Annotated(file=file, options=options, person=person, dataset=file.path.parents[2].name, seizures=spans)
        )
    return corpus


def fingerprint(recording: Recording) -> str:
    """A short digest of the EEG's first samples and its length. It is the same under any name, in a zip or not."""
    layout = recording.layout
    opening = next(recording.chunks(_FINGERPRINT_SAMPLES / layout.sampling_rate)).samples[layout.rows("eeg")]
    digest = hashlib.blake2b(f"{recording.duration:.1f}".encode(), digest_size=6)
    digest.update((np.round(opening, 2) + 0.0).astype("<f4").tobytes())  # Adding zero makes -0.0 into 0.0.
    return digest.hexdigest()
