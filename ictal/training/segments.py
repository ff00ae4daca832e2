"""Training on Bonn files, each of which is one labelled window."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from joblib import delayed
from numpy.typing import NDArray

from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.detector.measurer import first_window
from ictal.errors import InputError
from ictal.evaluation.corpus import fingerprint
from ictal.evaluation.metrics import SEIZURE_SET, assess_segments
from ictal.evaluation.results import Assessment
from ictal.io.recording import RecordingFile
from ictal.model.file import input_names
from ictal.model.recipe import BONN_RATE_HZ, BONN_WINDOW, Model, Provenance, Recipe
from ictal.progress import Progress, quietly, tracked
from ictal.signals import Floats
from ictal.training.gp.fitting import fit_classifier
from ictal.training.gp.settings import Settings

CREDIT = (
    "Trained on the Bonn EEG data of Andrzejak, Lehnertz, Mormann, Rieke, David and Elger (2001), Phys. Rev. E 64, "
    "061907; doi:10.34810/data490. The data's record gives both CC BY 4.0 and use for research and education only."
)
CORRELATED = 0.8
LEAST_PER_CLASS = 3
_BATCH = 125


@dataclass(frozen=True, eq=False)
class Segments:
    signals: Floats
    """`(files, samples)`."""
    sets: tuple[str, ...]
    fingerprints: tuple[str, ...]

    @property
    def labels(self) -> NDArray[np.bool_]:
        return np.isin(self.sets, SEIZURE_SET)


def load_segments(files: Sequence[RecordingFile], options: SourceOptions = DEFAULT_OPTIONS) -> Segments:
    signals, sets, fingerprints = np.empty((len(files), BONN_WINDOW)), [], []
    for signal, file in zip(signals, files, strict=True):
        recording = file.open(options)
        samples = next(recording.chunks()).samples
        is_bonn = samples.shape == (1, BONN_WINDOW) and recording.layout.sampling_rate == BONN_RATE_HZ
        if not file.bonn_set or not is_bonn:
            raise InputError(
                f"{file.name}: it has {samples.shape[1]} samples at {recording.layout.sampling_rate:g} Hz, but a Bonn "
                f"file is one channel of {BONN_WINDOW} at {BONN_RATE_HZ} Hz; download it again, or leave it out"
            )
        if not np.isfinite(samples).all():
            raise InputError(f"{file.name}: some samples are missing or not finite; download it again, or leave it out")
        signal[:] = samples[0]
        sets.append(file.bonn_set)
        fingerprints.append(fingerprint(recording))
    return Segments(signals, tuple(sets), tuple(fingerprints))


def correlated_groups(signals: Floats) -> NDArray[np.intp]:
    """A group number for each signal. Those that correlate, as simultaneous channels and copies do, share one."""
    centred = (signals - signals.mean(axis=1, keepdims=True)).astype(np.float32)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), np.finfo(np.float32).tiny)
    groups = np.arange(len(signals))
    for first, second in np.argwhere(np.triu(np.abs(unit @ unit.T) > CORRELATED, 1)):
        groups[groups == groups[second]] = groups[first]
    return groups


def deal_folds(labels: NDArray[np.bool_], groups: NDArray[np.intp], folds: int, seed: int) -> list[NDArray[np.bool_]]:
    """The examples in each fold: whole groups, largest first, each to the fold that has least of its class."""
    names, sizes = np.unique(groups, return_counts=True)
    shuffled = np.random.default_rng(seed).permutation(len(names))
    counts, assigned = np.zeros((2, folds), dtype=int), np.empty(len(labels), dtype=np.intp)
    for name in names[shuffled[np.argsort(-sizes[shuffled], kind="stable")]]:
        members = groups == name
        of_class = counts[int(labels[members].any())]
        assigned[members] = fold = of_class.argmin()
        of_class[fold] += members.sum()
    return [assigned == fold for fold in range(folds)]


def train_segments(
    segments: Segments,
    recipe: Recipe,
    settings: Settings,
    *,
    folds: int = 10,
    seed: int = 0,
    progress: Progress = quietly,
) -> Assessment:
    """Evolve a model on all the files, and one for each fold to measure how such a model does on others."""
    labels, groups = segments.labels, correlated_groups(segments.signals)
    folds = min(folds, _smaller_class(labels, groups))
    inputs = _inputs(segments.signals, recipe, progress)

    held_out = deal_folds(labels, groups, folds, seed) if folds else []
    parts = [np.ones(len(labels), dtype=bool), *(~rows for rows in held_out)]
    jobs = [
        delayed(fit_classifier)(inputs[rows], labels[rows], input_names(recipe), settings, seed=seed) for rows in parts
    ]
    (classifier, history, _), *fold_fits = tracked(jobs, "Evolving", progress, prefer="threads")

    model = Model(
        name=f"{recipe.inputs.rpartition('-')[0]}-{settings.method}",
        recipe=recipe,
        classifier=classifier,
        trained_on=Provenance(
            description=f"{len(labels)} Bonn files, {labels.sum()} of them intracranial seizures. Not for scalp EEG.",
            credit=CREDIT,
            fingerprints=tuple(sorted(set(segments.fingerprints))),
            settings={**asdict(settings), "seed": seed, "folds": folds},
        ),
    )
    if not folds:
        return Assessment(model=model, result=None, method="Not cross-validated.", history=history)
    scores = np.empty(len(labels))
    for rows, fit in zip(held_out, fold_fits, strict=True):
        scores[rows] = fit.classifier.probability(inputs[rows])
    return Assessment(
        model=model,
        result=assess_segments(segments.sets, scores, scores >= model.thresholds.normal),
        method=f"{folds}-fold cross-validation on {len(labels)} Bonn files, with correlated files kept in one fold.",
        history=history,
    )


def _smaller_class(labels: NDArray[np.bool_], groups: NDArray[np.intp]) -> int:
    """How many independent files the smaller class has, if they are enough to train on."""
    kinds = {"of seizures (set S)": labels, "without a seizure (sets Z, O, N and F)": ~labels}
    counts = {kind: len(set(groups[rows])) for kind, rows in kinds.items()}
    kind = min(counts, key=counts.__getitem__)
    if not counts[kind]:
        raise InputError(f"the data hold only one class, with no file {kind}; add some")
    if counts[kind] < LEAST_PER_CLASS:
        raise InputError(f"too few examples: {counts[kind]} distinct {kind}; give at least {LEAST_PER_CLASS}")
    return counts[kind]


def _measure(signals: Floats, recipe: Recipe) -> Floats:
    inputs = np.array([first_window(recipe, BONN_RATE_HZ, signal) for signal in signals])
    if np.isnan(inputs).any():
        raise InputError("a file is flat or railed, so the detector would not judge it; leave it out")
    return inputs


def _inputs(signals: Floats, recipe: Recipe, progress: Progress) -> Floats:
    compiled = recipe.emd == "compiled"  # PyEMD is slow, and holds the GIL
    size = _BATCH if compiled else 5
    jobs = [delayed(_measure)(signals[i : i + size], recipe) for i in range(0, len(signals), size)]
    return np.concatenate(tracked(jobs, "Features", progress, prefer="threads" if compiled else "processes"))
