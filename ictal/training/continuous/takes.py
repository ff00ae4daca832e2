"""Takes: a recording as it is, and excerpts of it as other patients and amplifiers might have delivered them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ictal.channels.montage import derive
from ictal.detector.detector import eeg_channels
from ictal.detector.measurer import Gap, Hops, Measurer, Setup
from ictal.evaluation.corpus import Annotated
from ictal.evaluation.scoring import AFTERMATH_S, judged_spans
from ictal.io.recording import Recording
from ictal.model.recipe import Recipe
from ictal.signals import Floats
from ictal.spans import Span, without
from ictal.training.continuous import synthetic

Kind = Literal["original", "varied", "under_way", "discharge", "artefact"]

SEIZURE_S = 150
"""Only this much of a seizure is learnt from, so that a long one does not drown the others."""
_VARIED_SEIZURES = 4
_MUSCLE_SHARE, _UNLABELLED_SHARE = 0.25, 0.3
_CALM_PIECE_S, _CALM_PIECES = 300, 24
_SIMULATED_S = 20
_BACKGROUND_S = (50, 140)
_SIMULATIONS, _MOST_SIMULATIONS, _SIMULATION_EVERY_S = 4, 20, 480  # of each kind, for one recording
_SHORTEST_S = 20


@dataclass(frozen=True)
class Take:
    """Heads the hops and gaps of one take. Its times are the take's own."""

    kind: Kind
    setup: Setup
    duration: float
    seizures: tuple[Span, ...]
    judged: tuple[Span, ...]
    """The time of which it is known whether it holds a seizure."""


Step = Take | Hops | Gap


def measure_takes(annotated: Annotated, recipe: Recipe, rng: np.random.Generator) -> Iterator[Step]:
    """The original first, then its excerpts, all through the detector's own `Measurer`."""
    recording = annotated.open()
    rate = recording.layout.sampling_rate
    eeg = eeg_channels(rate, recording.layout.channels, recording.layout.source)
    rows, labels = list(eeg), list(eeg.values())
    judged = tuple(judged_spans(annotated.seizures, recording.duration, annotated.reviewed))
    measurer = Measurer(recipe, rate, labels)
    original = Take("original", measurer.setup, recording.duration, annotated.seizures, judged)
    yield original
    for chunk in recording.chunks():
        yield from measurer.push(chunk.samples[rows], chunk.start)
    for kind, start, samples in _excerpts(recording, rows, _plan(original, rng)):
        if kind in ("varied", "under_way"):
            yield from _varied(kind, original, start, samples, recipe, rate, labels, rng)
        else:
            yield from _simulated(kind, samples, recipe, rate, labels, rng)


def _between_seizures(spans: Iterable[Span], seizures: Sequence[Span]) -> list[Span]:
    """What is left of `spans` without the seizures and their aftermath, scraps aside."""
    left = without(spans, ((onset, end + AFTERMATH_S) for onset, end in seizures))
    return [(start, end) for start, end in left if end - start >= _SHORTEST_S]


def _plan(take: Take, rng: np.random.Generator) -> list[tuple[Kind, Span]]:
    plan: list[tuple[Kind, Span]] = []
    for onset, end in take.seizures:
        until = min(end, onset + SEIZURE_S)
        plan += [("varied", (onset - rng.uniform(10, 90), until)) for _ in range(_VARIED_SEIZURES)]
        plan.append(("under_way", (onset + rng.uniform(0, 10), until)))
    calm = _between_seizures(take.judged, take.seizures)
    pieces = [(at, min(at + _CALM_PIECE_S, end)) for start, end in calm for at in np.arange(start, end, _CALM_PIECE_S)]
    plan += [("varied", pieces[i]) for i in rng.permutation(len(pieces))[:_CALM_PIECES]]
    plan += [("artefact", span) for span in _backgrounds(calm, rng)]
    # A discharge is a seizure whatever lies under it, so time that nobody reviewed will do.
    unmarked = _between_seizures([(0, take.duration)], take.seizures)
    return plan + [("discharge", span) for span in _backgrounds(unmarked, rng)]


def _backgrounds(spans: Sequence[Span], rng: np.random.Generator) -> Iterator[Span]:
    """Stretches of `spans` to lay a simulation over."""
    wanted = _SIMULATIONS + int(sum(end - start for start, end in spans) / _SIMULATION_EVERY_S)
    for _ in range(min(wanted, _MOST_SIMULATIONS) if spans else 0):
        start, end = spans[int(rng.integers(len(spans)))]
        length = min(rng.uniform(*_BACKGROUND_S), end - start)
        start += rng.uniform(0, end - start - length)
        yield start, start + length


def _excerpts(
    recording: Recording, rows: list[int], plan: Sequence[tuple[Kind, Span]]
) -> Iterator[tuple[Kind, float, Floats]]:
    """Each planned excerpt and its start, in one pass. Gaps in it are NaN."""
    rate = recording.layout.sampling_rate
    last = round(recording.duration * rate)
    bounds = [(max(round(start * rate), 0), min(round(end * rate), last)) for _, (start, end) in plan]
    begun: dict[int, Floats] = {}
    for chunk in recording.chunks():
        first = round(chunk.start * rate)
        after = first + chunk.samples.shape[1]
        for number, (start, end) in enumerate(bounds):
            if (low := max(start, first)) < (high := min(end, after)):
                if number not in begun:
                    begun[number] = np.full((len(rows), end - start), np.nan, np.float32)
                begun[number][:, low - start : high - start] = chunk.samples[rows, low - first : high - first]
            if number in begun and end <= after:
                yield plan[number][0], start / rate, begun.pop(number)


def _gain(rng: np.random.Generator) -> float:
    return float(2 ** rng.uniform(-1, 1))


def _varied(
    kind: Kind,
    original: Take,
    start: float,
    samples: Floats,
    recipe: Recipe,
    rate: float,
    labels: Sequence[str],
    rng: np.random.Generator,
) -> Iterator[Step]:
    """With another gain and lead-in, played a little faster or slower, and now and then with muscle or no labels."""
    length = samples.shape[1] / rate
    seizures = [span for span in original.seizures if span[0] < start + length and start < span[1]]
    if rng.random() < _MUSCLE_SHARE:
        tenses = max(seizures[0][0] - start, 0) + rng.uniform(0, 15) if seizures else rng.uniform(0, length)
        for channel in samples[:, round(tenses * rate) : round((tenses + rng.uniform(20, 90)) * rate)]:
            channel += synthetic.muscle(rng, channel.size, rate) if channel.size > rate else 0
    speed = math.exp(rng.uniform(-1, 1) * (0.25 if seizures else 0.12))
    measurer = Measurer(recipe, rate * speed, [""] * len(labels) if rng.random() < _UNLABELLED_SHARE else labels)

    def moved(spans: Iterable[Span]) -> tuple[Span, ...]:
        return tuple(((first - start) / speed, (last - start) / speed) for first, last in spans)

    yield Take(kind, measurer.setup, length / speed, moved(original.seizures), moved(original.judged))
    yield from measurer.push(samples * _gain(rng))


def _simulated(
    kind: Kind, samples: Floats, recipe: Recipe, rate: float, labels: Sequence[str], rng: np.random.Generator
) -> Iterator[Step]:
    """One calm derivation that ends in a simulated discharge or artefact."""
    pairs = derive(labels).pairs
    plus, minus = pairs[rng.integers(len(pairs))]
    calm = samples[plus].astype(np.float64) - (0 if minus is None else samples[minus])
    if not np.isfinite(calm).all():
        return
    signal = np.pad(calm, (max(round(rng.uniform(*_BACKGROUND_S) * rate) - calm.size, 0), 0), "reflect")
    added, duration = round(_SIMULATED_S * rate), signal.size / rate
    ending = (duration - _SIMULATED_S, duration)
    is_seizure = kind == "discharge"
    signal[-added:] += (
        synthetic.discharge(rng, calm, added, rate) if is_seizure else synthetic.artefact(rng, added, rate)
    )
    measurer = Measurer(recipe, rate, [""])
    yield Take(kind, measurer.setup, duration, (ending,) if is_seizure else (), (ending,))
    yield from measurer.push(signal[None] * _gain(rng))
