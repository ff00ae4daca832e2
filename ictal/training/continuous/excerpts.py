"""What training measures: a recording as it is, or an excerpt of it that `variations` has altered."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ictal.detector.detector import eeg_channels
from ictal.detector.measurer import Gap, Hops, Measurer, Setup
from ictal.evaluation.corpus import Annotated, fingerprint
from ictal.evaluation.scoring import judged_spans
from ictal.model.recipe import Recipe
from ictal.spans import Span

Kind = Literal["original", "varied", "faint", "focal", "few", "under_way", "discharge", "artefact", "absence"]
SIMULATED = ("discharge", "artefact", "absence")


@dataclass(frozen=True)
class TrainingExcerpt:
    """Describes the original or one augmented excerpt, whose hops and gaps follow it. Times count from its start."""

    kind: Kind
    setup: Setup
    duration: float
    seizures: tuple[Span, ...]
    judged: tuple[Span, ...]
    """The time of which it is known whether it holds a seizure."""
    showing: tuple[bool, ...] | None = None
    """Which derivations can show the seizure, where that is known."""
    fingerprint: str = ""
    """Of the original's samples."""


Step = TrainingExcerpt | Hops | Gap


def measure_original(annotated: Annotated, recipe: Recipe) -> Iterator[Step]:
    """The whole recording, through the detector's own `Measurer`."""
    recording = annotated.open()
    layout = recording.layout
    eeg = eeg_channels(layout.sampling_rate, layout.channels, layout.source)
    measurer = Measurer(recipe, layout.sampling_rate, list(eeg.values()))
    judged = tuple(judged_spans(annotated.seizures, recording.duration, annotated.reviewed))
    yield TrainingExcerpt(
        "original", measurer.setup, recording.duration, annotated.seizures, judged, None, fingerprint(recording)
    )
    for chunk in recording.chunks():
        yield from measurer.push(chunk.samples[list(eeg)], chunk.start)
