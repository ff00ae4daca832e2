"""Excerpts of a recording as other patients and amplifiers might have delivered them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.signal import butter, sosfilt

from ictal.channels.montage import derive
from ictal.detector.detector import eeg_channels
from ictal.detector.measurer import Hops, Measurer
from ictal.evaluation.corpus import Annotated
from ictal.evaluation.scoring import AFTERMATH_S, judged_spans
from ictal.features.sets.head import places
from ictal.io.recording import Recording
from ictal.model.recipe import Recipe
from ictal.signals import Floats
from ictal.spans import Span, clipped, total, without
from ictal.training.continuous import synthetic
from ictal.training.continuous.excerpts import SIMULATED, Kind, Step, TrainingExcerpt

_Use = Literal["seizure", "seizure_free", "unmarked"]

_LEAD_IN_S = _SEIZURE_S = 70  # the most that an excerpt holds of each
_SHORTEST_S, _ABSENCE_S = 20, 14


def measure_augmented(annotated: Annotated, recipe: Recipe, rng: np.random.Generator) -> Iterator[Step]:
    """Variations of each seizure and of some seizure-free time, and simulations, through the same `Measurer`."""
    recording = annotated.open()
    judged = judged_spans(annotated.seizures, recording.duration, annotated.reviewed)
    aftermaths = [(onset, end + AFTERMATH_S) for onset, end in annotated.seizures]
    plan: list[tuple[_Use, Span]] = []
    for onset, end in annotated.seizures:
        quiet_since = max([0, *(until for earlier, until in aftermaths if earlier < onset)])
        plan.append(("seizure", (min(max(onset - _LEAD_IN_S, quiet_since), onset), min(end, onset + _SEIZURE_S))))
    plan += [("seizure_free", span) for span in _stretches(without(judged, aftermaths), rng)]
    if annotated.reviewed is not None:  # A discharge is a seizure whatever lies under it, so any background will do.
        plan += [("unmarked", span) for span in _stretches(without([(0, recording.duration)], aftermaths), rng)]

    (own_rng,), absences = rng.spawn(1), []
    for use, start, clip in _read(recording, plan):
        if use == "seizure":
            onset, end = next(span for span in annotated.seizures if span[0] >= start - 1 / clip.rate)
            marked = replace(clip, seizures=((onset - start, end - start),))
            made = _seizure_variations(marked, bool(clipped(judged, (start, onset - 1))), rng)
        else:
            made = _seizure_free_variations(clip, use == "seizure_free", rng)
            absences.append(_absence(clip, own_rng))
        for kind, varied in made:
            yield from _measure(kind, varied, recipe, rng)
    for absence in absences:
        yield from _measure("absence", absence, recipe, own_rng)


@dataclass(frozen=True, eq=False)
class _Clip:
    """Some seconds of derivations."""

    eeg: Floats
    names: tuple[str, ...]
    rate: float
    seizures: tuple[Span, ...] = ()
    judged_from: float = 0.0
    showing: NDArray[np.bool_] | None = None

    @property
    def duration(self) -> float:
        return float(self.eeg.shape[1] / self.rate)

    def sample(self, time: float) -> int:
        return max(round(time * self.rate), 0)

    def after(self, start: float) -> "_Clip":
        """A copy from `start` on."""
        start = max(start, 0)
        seizures = tuple((onset - start, end - start) for onset, end in self.seizures)
        eeg = self.eeg[:, self.sample(start) :].copy()
        return replace(self, eeg=eeg, seizures=seizures, judged_from=self.judged_from - start)

    def few(self, candidates: NDArray[np.intp], rng: np.random.Generator) -> "_Clip":
        """One to three of these derivations, alone."""
        rows = np.sort(rng.permutation(candidates)[: rng.integers(1, 4)])
        showing = None if self.showing is None else self.showing[rows]
        return replace(self, eeg=self.eeg[rows], names=tuple(self.names[row] for row in rows), showing=showing)

    def background(self, samples: int, rng: np.random.Generator) -> synthetic.Background:
        known = places(self.names)
        anywhere = np.where(np.isnan(known), rng.uniform(-4, 4, known.shape), known)
        return synthetic.Background(self.eeg, anywhere, self.rate, samples, rng)


def _stretches(spans: Sequence[Span], rng: np.random.Generator) -> Iterator[Span]:
    """Up to five minutes from somewhere in `spans`: once for each five minutes that they hold, at most ten times."""
    spans = [(start, end) for start, end in spans if end - start >= _SHORTEST_S]
    lengths = np.array([end - start for start, end in spans])
    for _ in range(min(math.ceil(total(spans) / 300), 10)):
        start, end = spans[rng.choice(len(spans), p=lengths / lengths.sum())]
        start += rng.uniform(0, max(end - start - 300, 0))
        yield start, min(start + 300, end)


def _read(recording: Recording, plan: Sequence[tuple[_Use, Span]]) -> Iterator[tuple[_Use, float, _Clip]]:
    """The derivations in each planned span, and its start, in one pass."""
    layout, rate = recording.layout, recording.layout.sampling_rate
    eeg = eeg_channels(rate, layout.channels, layout.source)
    rows, montage = list(eeg), derive(list(eeg.values()))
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
                raw = begun.pop(number)
                derived = np.array([raw[plus] - (0 if minus is None else raw[minus]) for plus, minus in montage.pairs])
                # The variations filter and mix, which takes every sample. The original alone stands for the rest.
                whole = np.flatnonzero(np.isfinite(derived).all(axis=1))
                if len(whole):
                    names = tuple(montage.names[row] for row in whole)
                    yield plan[number][0], start / rate, _Clip(derived[whole] - derived[whole, :1], names, rate)


def _looped(eeg: Floats, samples: int) -> Floats:
    return np.pad(eeg, ((0, 0), (0, max(samples - eeg.shape[1], 0))), "reflect")[:, :samples]


def _seizure_variations(clip: _Clip, lead_in_judged: bool, rng: np.random.Generator) -> Iterator[tuple[Kind, _Clip]]:
    onset = clip.seizures[0][0]
    clip = replace(clip, judged_from=0.0 if lead_in_judged else onset)
    lead_in, seizure = clip.eeg[:, : clip.sample(onset - 2)], clip.eeg[:, clip.sample(onset) :]
    if seizure.shape[1] < 2 * clip.rate:
        return
    band = butter(2, (2, min(20, 0.4 * clip.rate)), "bandpass", fs=clip.rate, output="sos")
    has_lead_in = onset > 10
    strength = np.median(np.abs(sosfilt(band, seizure)), axis=1)
    if has_lead_in:
        strength /= np.median(np.abs(sosfilt(band, lead_in)), axis=1) + 0.01
    ranked = np.argsort(-strength)
    strongest = ranked[: max(len(ranked) // 3, 2)]

    late = clip.after(onset + rng.uniform(0, min(3, seizure.shape[1] / clip.rate / 4)))
    yield "under_way", late.few(strongest, rng) if rng.random() < 0.5 else late
    if not has_lead_in:
        return
    kinds: tuple[Kind, ...] = ("varied", "varied", "faint", "few", "focal")
    for kind in kinds:
        varied = clip.after(onset - rng.uniform(8, _LEAD_IN_S))
        during = varied.eeg[:, -seizure.shape[1] :]
        background = _looped(lead_in[:, ::-1], during.shape[1])
        if kind == "varied" and rng.random() < 0.3:
            tense = during[:, rng.integers(min(clip.sample(8), during.shape[1] // 2)) :]
            synthetic.muscle(clip.background(tense.shape[1], rng), tense, largest=rng.choice([3, 16]))
        elif kind == "faint":
            share = rng.uniform(0.45, 0.8)
            during[:] = share * during + math.sqrt(1 - share**2) * background
        elif kind == "few":
            varied = varied.few(strongest, rng)
        elif kind == "focal":
            if len(ranked) < 8:
                continue
            spared = ranked[rng.integers(2, 5) :]
            during[spared] = background[spared]
            varied = replace(varied, showing=~np.isin(np.arange(len(ranked)), spared))
        yield kind, varied


def _seizure_free_variations(clip: _Clip, judged: bool, rng: np.random.Generator) -> Iterator[tuple[Kind, _Clip]]:
    def piece(seconds: float) -> Floats:
        samples = clip.sample(seconds)
        return _looped(clip.eeg[:, rng.integers(max(clip.eeg.shape[1] - samples, 0) + 1) :], samples)

    rows = np.arange(len(clip.names))
    if judged:
        eeg = piece(min(clip.duration, 100))
        if clip.duration > 150 and rng.random() < 0.6:  # A seam: an abrupt change of background is no seizure.
            at = clip.sample(rng.uniform(25, 70))
            other = piece(100)[:, at:]
            eeg[:, at:] = other - other[:, :1] + eeg[:, at : at + 1]
        varied = replace(clip, eeg=eeg)
        yield "varied", varied.few(rows, rng) if rng.random() < 0.4 else varied

    simulations: tuple[tuple[Kind, Sequence[synthetic.Pattern]], ...]
    simulations = ("discharge", synthetic.DISCHARGES), ("artefact", synthetic.ARTEFACTS)
    for kind, patterns in simulations[: 1 + judged]:
        start, seconds = rng.uniform(25, 50), 16
        simulated = replace(clip, eeg=piece(start + seconds), judged_from=start)
        ending = simulated.eeg[:, clip.sample(start) :]
        background = simulated.background(ending.shape[1], rng)
        pattern = patterns[rng.integers(len(patterns))]
        field = pattern(background, ending)[:, 0]
        if kind == "discharge":
            simulated = replace(simulated, seizures=((start, start + seconds),), showing=field > 0.6)
            if rng.random() < 0.25:
                synthetic.muscle(background, ending, largest=rng.choice([2, 16]))
        if rng.random() < 0.25:
            simulated = simulated.few(np.argsort(-field)[:3], rng)
        yield kind, simulated
        # Without a baseline, low and fast activity cannot be told from a background that is so.
        if pattern is not synthetic.fast_discharge and rng.random() < 0.5:
            yield kind, simulated.after(start - rng.uniform(-2, 4))


def _absence(clip: _Clip, rng: np.random.Generator) -> _Clip:
    """Spike-and-wave from the first seconds on, which becomes its own baseline."""
    start = max(rng.uniform(-2, 2), 0)
    eeg = _looped(clip.eeg, clip.sample(start + _ABSENCE_S))
    ending = eeg[:, clip.sample(start) :]
    field = synthetic.rhythmic_discharge(clip.background(ending.shape[1], rng), ending, absence=True)[:, 0]
    return replace(clip, eeg=eeg, seizures=((start, start + _ABSENCE_S),), judged_from=start, showing=field > 0.6)


def _measure(kind: Kind, clip: _Clip, recipe: Recipe, rng: np.random.Generator) -> Iterator[Step]:
    """With another gain, played a little faster or slower, and now and then with a narrower band or no labels."""
    most = 0.0 if kind in SIMULATED else 0.25 if clip.seizures else 0.12
    speed, eeg = math.exp(rng.uniform(-most, most)), clip.eeg * float(2 ** rng.uniform(-1, 1))
    if clip.rate > 90 and rng.random() < 0.25:
        eeg = sosfilt(butter(8, rng.uniform(26, 35), fs=clip.rate, output="sos"), eeg)
    names = [""] * len(eeg) if rng.random() < 0.2 else clip.names
    measurer = Measurer(recipe, clip.rate * speed, names, choice="as-recorded")

    def faster(spans: Iterable[Span]) -> tuple[Span, ...]:
        return tuple((start / speed, end / speed) for start, end in spans)

    showing = None if clip.showing is None else tuple(clip.showing.tolist())
    judged = faster([(clip.judged_from, clip.duration)])
    yield TrainingExcerpt(kind, measurer.setup, clip.duration / speed, faster(clip.seizures), judged, showing)
    for step in measurer.push(eeg):  # Only the measures are learnt from, and the cache need hold no more.
        yield replace(step, powers=step.powers[..., :0]) if isinstance(step, Hops) else step
