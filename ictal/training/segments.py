"""Training on labelled segments, such as Bonn's. The model's window is the segment."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from joblib import delayed
from numpy.typing import NDArray

from ictal.detector.measurer import Hops, Measurer
from ictal.detector.scorer import classify, pool
from ictal.errors import InputError
from ictal.evaluation.corpus import Annotated, fingerprint, people_known
from ictal.evaluation.scoring import Trace
from ictal.evaluation.segments import Assumed, assumed_of, open_segment
from ictal.features.emd.features import Method
from ictal.model.classifier import logistic
from ictal.model.recipe import Model, Provenance, Recipe
from ictal.progress import Progress, quietly, tracked
from ictal.signals import BONN_RATE_HZ, BONN_WINDOW, MIN_RATE_HZ, Channel, Floats
from ictal.training.gp.fitting import Fit, fit_classifier
from ictal.training.gp.settings import Settings

BONN_CREDIT = (
    "Trained on the Bonn EEG data of Andrzejak, Lehnertz, Mormann, Rieke, David and Elger (2001), Phys. Rev. E 64, "
    "061907; doi:10.34810/data490. The data's record gives both CC BY 4.0 and use for research and education only."
)
EXTENDED = Settings(n_trees=144)
"""For the `extended` inputs. Runs on so many differ more, and the mean of nine beat that of three on cut segments."""
LEAST_PER_CLASS = 3
_LONGEST_WINDOW, _HIGHEST_RATE_HZ = 32768, 4096  # as a model file allows
_BATCH = 125  # segments in one job
_COMPARED = 1000  # segments correlated with all others at once, which bounds memory


@dataclass(frozen=True, eq=False)
class LabelledSegment:
    labelled: Annotated
    samples: Floats
    """Its EEG, `(channels, samples)`."""
    channels: tuple[Channel, ...]
    sampling_rate: float
    fingerprint: str
    assumed: Assumed

    @property
    def is_seizure(self) -> bool:
        return bool(self.labelled.seizures)


@dataclass(frozen=True, eq=False)
class Measured:
    """The windows of one segment that the detector would judge."""

    times: Floats
    inputs: Floats
    """`(windows, derivations, inputs)`, with NaN for a derivation that it would leave out."""


@dataclass(frozen=True)
class TrainedOnSegments:
    model: Model
    traces: list[Trace]
    """Each segment as judged by a model that had not seen it; empty if nothing was held out."""
    method: str
    by_person: bool
    """Whether each fold held whole people."""
    history: tuple[float, ...]


def read_segments(labelled: Sequence[Annotated]) -> list[LabelledSegment]:
    segments = []
    for each in labelled:
        recording = open_segment(each)
        layout, rows = recording.layout, recording.layout.rows("eeg")
        if not rows:
            raise InputError(f"{each.file.name}: it has no EEG channel; name them with --eeg")
        samples = np.concatenate([chunk.samples[rows] for chunk in recording.chunks()], axis=1)
        if not np.isfinite(samples).all() or len(recording.contents.segments) > 1:
            raise InputError(
                f"{each.file.name}: some samples are missing or not finite; copy it again, or leave it out"
            )
        channels = tuple(layout.channels[row] for row in rows)
        segments.append(
            LabelledSegment(
                each, samples, channels, layout.sampling_rate, fingerprint(recording), assumed_of(recording)
            )
        )
    return segments


def window_of(segments: Sequence[LabelledSegment], *, bonn: bool) -> tuple[float, int]:
    """The sampling rate and the samples of a window: the length that most segments share, or else the shortest."""
    rate = BONN_RATE_HZ if bonn else Counter(segment.sampling_rate for segment in segments).most_common(1)[0][0]
    lengths = [segment.samples.shape[1] for segment in segments]
    usual, count = Counter(lengths).most_common(1)[0]
    if bonn:
        length = BONN_WINDOW
    elif 2 * count > len(lengths):  # Cutting at times in seconds gives some segments a sample or two less.
        length = min(own for own in lengths if own >= 0.99 * usual)
    else:
        length = min(lengths)
    for segment, own in zip(segments, lengths, strict=True):
        if segment.sampling_rate != rate or own < length or (bonn and own != length):
            raise InputError(
                f"{segment.labelled.file.name}: it has {own} samples at {segment.sampling_rate:g} Hz, but "
                f"{'a Bonn file has' if bonn else 'the others have'} {length} at {rate:g} Hz; "
                "copy it again, or leave it out"
            )
    name = segments[lengths.index(length)].labelled.file.name
    if not MIN_RATE_HZ <= rate <= _HIGHEST_RATE_HZ:
        raise InputError(f"{name}: segments at {rate:g} Hz cannot be used; give {MIN_RATE_HZ} to {_HIGHEST_RATE_HZ} Hz")
    if length < math.floor(rate):
        raise InputError(f"{name}: it lasts {length / rate:.2g} s, and a segment must last 1 s; check --rate")
    return rate, min(length, _LONGEST_WINDOW)


def recipe_for(segments: Sequence[LabelledSegment], inputs: str, emd: Method, *, bonn: bool) -> Recipe:
    rate, window = window_of(segments, bonn=bonn)
    return Recipe(sampling_rate=rate, window=window, hop=min(round(rate), window // 2), inputs=inputs, emd=emd)


def measure(segments: Sequence[LabelledSegment], recipe: Recipe, progress: Progress = quietly) -> list[Measured]:
    """The classifier's inputs for each segment, from the detector's own code."""
    compiled = recipe.emd == "compiled"  # PyEMD is slow, and holds the GIL
    size = _BATCH if compiled else 5
    jobs = [delayed(_measure)(segments[i : i + size], recipe) for i in range(0, len(segments), size)]
    batches = tracked(jobs, "Features", progress, prefer="one thread" if compiled else "processes")
    return [measured for batch in batches for measured in batch]


def _measure(segments: Sequence[LabelledSegment], recipe: Recipe) -> list[Measured]:
    found = []
    for segment in segments:
        measurer = Measurer(recipe, segment.sampling_rate, segment.channels)
        steps = [step for step in measurer.push(segment.samples) if isinstance(step, Hops)]
        times, inputs = np.concatenate([step.times for step in steps]), np.concatenate([s.measures for s in steps])
        judged = np.isfinite(inputs).all(axis=2).any(axis=1)
        found.append(Measured(times[judged], inputs[judged]))
    return found


def correlated_groups(signals: Floats, least: float, people: Sequence[str] = ()) -> NDArray[np.intp]:
    """A group for each signal. Those that correlate above `least` share one, as do those of one of the `people`."""
    unit = np.subtract(signals, signals.mean(axis=1, keepdims=True), out=np.empty(signals.shape, np.float32))
    unit /= np.sqrt(np.einsum("ij,ij->i", unit, unit)).clip(np.finfo(np.float32).tiny)[:, None]
    groups = np.unique(people, return_inverse=True)[1] if people else np.arange(len(signals))
    for start in range(0, len(signals), _COMPARED):
        alike = np.abs(unit[start : start + _COMPARED] @ unit.T) > least
        for row, column in np.argwhere(np.triu(alike, start + 1)).tolist():
            if groups[column] != groups[start + row]:
                groups[groups == groups[column]] = groups[start + row]
    return np.unique(groups, return_inverse=True)[1]


def groups_of(segments: Sequence[LabelledSegment], recipe: Recipe) -> tuple[NDArray[np.intp], bool]:
    """What must stay in one fold, as simultaneous channels and copies must; and whether that is whole people."""
    signals = np.array([segment.samples[0, : recipe.window] for segment in segments])
    least = 0.8 if recipe.window_s >= 5 else 0.95  # A few cycles of any two rhythms may correlate by chance.
    if people_known([segment.labelled for segment in segments]):
        groups = correlated_groups(signals, least, [segment.labelled.person for segment in segments])
        if min(_distinct(segments, groups)) >= LEAST_PER_CLASS:
            return groups, True
    return correlated_groups(signals, least), False


def train_segments(
    segments: Sequence[LabelledSegment],
    recipe: Recipe,
    settings: Settings,
    *,
    bonn: bool = False,
    folds: int = 10,
    seed: int = 0,
    progress: Progress = quietly,
) -> TrainedOnSegments:
    """Evolve a model on all the segments, and one for each fold to measure how such a model does on others."""
    labels = np.array([segment.is_seizure for segment in segments])
    groups, by_person = groups_of(segments, recipe)
    folds = min(folds, _smaller_class(segments, groups, bonn=bonn))
    measured = measure(segments, recipe, progress)

    usable = [each.inputs[np.isfinite(each.inputs).all(axis=2)] for each in measured]

    def job(members: NDArray[np.intp]) -> object:
        rows = [usable[member] for member in members]
        sizes = np.array([len(own) for own in rows])
        if len(set(labels[members][sizes > 0])) < 2:
            raise InputError("all segments of a class are flat or railed, so none can be judged; check --unit")
        weights = np.repeat(1 / sizes.clip(1), sizes)  # Each segment weighs the same, whatever its channels and length.
        examples = np.concatenate(rows), np.repeat(labels[members], sizes), recipe.input_set.names
        return delayed(fit_classifier)(*examples, settings, seed=seed, sample_weight=weights)

    splits = deal_folds(labels, groups, folds, seed) if folds else []
    jobs = [job(np.arange(len(segments))), *(job(np.flatnonzero(~held_out)) for held_out in splits)]
    fits: list[Fit] = tracked(jobs, "Evolving", progress, prefer="threads")

    what = "Bonn files" if bonn else f"segments of {recipe.window_s:.3g} s"
    seizures = "intracranial seizures. Not for scalp EEG" if bonn else "seizures"
    model = Model(
        name=f"{recipe.inputs.rpartition('-')[0]}-{settings.method}",
        recipe=recipe,
        classifier=fits[0].classifier,
        trained_on=Provenance(
            description=f"{len(labels)} {what}, {labels.sum()} of them {seizures}.",
            credit=BONN_CREDIT if bonn else "",
            fingerprints=tuple(sorted({segment.fingerprint for segment in segments})),
            settings={**asdict(settings), "seed": seed, "folds": len(splits)},
        ),
    )
    traces = {
        number: _trace(segments[number], measured[number], fit, model.thresholds.normal)
        for held_out, fit in zip(splits, fits[1:], strict=True)
        for number in np.flatnonzero(held_out).tolist()
    }
    how = f"by person on {len(labels)} {what}" if by_person else f"on {len(labels)} {what}"
    method = f"{len(splits)}-fold cross-validation {how}, with correlated files kept in one fold."
    in_order = [traces[number] for number in sorted(traces)]
    return TrainedOnSegments(model, in_order, method if splits else "Not cross-validated.", by_person, fits[0].history)


def deal_folds(labels: NDArray[np.bool_], groups: NDArray[np.intp], folds: int, seed: int) -> list[NDArray[np.bool_]]:
    """The segments in each fold: whole groups, largest first, each to the fold that has least of the group's classes.

    scikit-learn's `StratifiedGroupKFold` does the same, but importing it takes as long as evolving on all of Bonn.
    """
    counts = np.zeros((groups.max() + 1, 2))
    np.add.at(counts, (groups, labels.astype(np.intp)), 1)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    dealt, fold_of = np.zeros((folds, 2)), np.empty(len(counts), np.intp)
    weighted = counts / counts.sum(axis=0) ** 2  # so that both classes count alike
    for group in shuffled[np.argsort(-counts[shuffled].sum(axis=1), kind="stable")]:
        fold_of[group] = (dealt @ weighted[group]).argmin()
        dealt[fold_of[group]] += counts[group]
    return [fold_of[groups] == fold for fold in np.unique(fold_of)]


def _trace(segment: LabelledSegment, measured: Measured, fit: Fit, threshold: float) -> Trace:
    """What the detector would make of the segment. A model for segments alarms on one window."""
    scores = logistic(pool(classify(fit.classifier, measured.inputs)))
    duration = segment.samples.shape[1] / segment.sampling_rate
    raised = tuple((time, duration) for time in measured.times[scores >= threshold][:1].tolist())
    monitored, derivations = duration if len(scores) else 0.0, measured.inputs.shape[1]
    return Trace(segment.labelled, measured.times, scores, threshold, duration, monitored, derivations, raised, raised)


def _distinct(segments: Sequence[LabelledSegment], groups: NDArray[np.intp]) -> tuple[int, int]:
    """How many groups hold a seizure, and how many hold a segment without."""
    labels = np.array([segment.is_seizure for segment in segments])
    return len(set(groups[labels])), len(set(groups[~labels]))


def _smaller_class(segments: Sequence[LabelledSegment], groups: NDArray[np.intp], *, bonn: bool) -> int:
    """How many independent files the smaller class has, if they are enough to train on."""
    kinds = "of seizures" + " (set S)" * bonn, "without a seizure" + " (sets Z, O, N and F)" * bonn
    count, kind = min(zip(_distinct(segments, groups), kinds, strict=True))
    if not count:
        raise InputError(f"the data hold only one class, with no file {kind}; add some")
    if count < LEAST_PER_CLASS:
        raise InputError(f"too few examples: {count} distinct {kind}; give at least {LEAST_PER_CLASS}")
    return count
