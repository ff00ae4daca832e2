"""Training a model on annotated recordings, with nested cross-validation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from joblib import delayed
from msgspec.structs import replace

from ictal.detector.patient import rows_of
from ictal.errors import InputError
from ictal.evaluation.corpus import Annotated, people_known
from ictal.evaluation.scoring import Trace
from ictal.model.recipe import SCALP_ALARM, SCALP_RECIPE, Model, Provenance, Thresholds
from ictal.progress import Progress, quietly, tracked
from ictal.training.continuous.cache import describe, original_steps, trim_cache
from ictal.training.continuous.calibration import calibrate, seizure_free_days
from ictal.training.continuous.examples import sample_examples
from ictal.training.continuous.excerpts import TrainingExcerpt
from ictal.training.continuous.fitting import evolve_classifier, fair_to_people
from ictal.training.continuous.patient import Observation, fit_patient, observe
from ictal.training.continuous.validation import (
    assign_folds,
    at_other_threshold,
    trace_from_cache,
    traces_without_alarms,
)

FALSE_ALARMS_PER_DAY = 2.5
_UNCALIBRATED = Thresholds(low=0.95, normal=0.9, high=0.8)
"""About what the training's weights lead to on the corpus of `scalp`. They stand where the hours are too few."""
# Past these, examples are thinned out, so that memory does not grow with the corpus. The seconds are of one
# derivation, further ones counting for less.
_AMPLE_SEIZURE_FREE_S, _AMPLE_SEIZURES = 400_000, 200

_NOT_VALIDATED = "Not cross-validated: that takes two folds, and as many people or recordings."

HeldOut = frozenset[int]
"""The folds that a model is not trained on."""


@dataclass(frozen=True)
class Trained:
    model: Model
    traces: list[Trace]
    """Each recording as judged by a model that had not seen it; empty if nothing could be held out."""
    held_out_models: list[Model]
    """Those models, in the same order."""
    method: str
    history: tuple[float, ...]
    notes: tuple[str, ...] = ()
    """What the user should know of how the model was validated."""
    base_traces: Sequence[Trace] = ()
    """Each recording as judged by the base, if there is one."""


def train_continuous(
    corpus: Sequence[Annotated],
    *,
    base: Model | None = None,
    false_alarms_per_day: float | None = None,
    seed: int = 0,
    folds: int = 5,
    method: str = "hcm",
    progress: Progress = quietly,
) -> Trained:
    """Evolve a model, or fit `base` to the patient whose recordings these are.

    The model's thresholds come from the held-out scores of all folds. The figures do not use those: each fold is
    judged with a threshold from a cross-validation of its own, over the other folds.
    """
    if not base and not any(recording.seizures for recording in corpus):
        raise InputError("no recording has a marked seizure; add some, or fit to seizure-free EEG with --base scalp")
    try:
        if base:
            return _fit_base(corpus, base, false_alarms_per_day, seed, folds, progress)
        return _train(corpus, false_alarms_per_day or FALSE_ALARMS_PER_DAY, seed, folds, method, progress)
    finally:
        trim_cache()


def _train(
    corpus: Sequence[Annotated],
    per_day: float,
    seed: int,
    folds: int,
    method: str,
    progress: Progress,
) -> Trained:
    fold_of, grouped_by = assign_folds(corpus, folds, seed) or ([0] * len(corpus), None)
    outer = sorted(set(fold_of)) if grouped_by else []
    # Nesting takes a fold to score, one to set the threshold and one to train.
    depth = min(len(outer) - 1, 2) if outer else 0
    held_outs = [HeldOut(held) for count in range(depth + 1) for held in combinations(outer, count)]
    members = [[number for number, fold in enumerate(fold_of) if fold not in held] for held in held_outs]
    fitted, history = _evolve(corpus, members, method, seed, progress)
    models = dict(zip(held_outs, fitted, strict=True))

    def judge_of(held: HeldOut, fold: int) -> HeldOut:
        """Which model scores `fold` to set the threshold of `held`: if there can be one, one that has seen neither."""
        return held | {fold} if len(held) < depth else held

    wanted = [HeldOut(), *(HeldOut({fold}) for fold in outer)]
    judges = [list({judge_of(held, fold): 0 for held in wanted if fold not in held}) for fold in fold_of]
    jobs = [
        delayed(traces_without_alarms)(r, [models[held] for held in own]) for r, own in zip(corpus, judges, strict=True)
    ]
    scored = [dict(zip(*pair, strict=True)) for pair in zip(judges, tracked(jobs, "Scoring", progress), strict=True)]
    enough = per_day * seizure_free_days([next(iter(traces.values())) for traces in scored], fitted[0]) >= 1

    def calibrated(held: HeldOut) -> Model:
        if not enough:
            return models[held]
        others = [own[judge_of(held, fold)] for fold, own in zip(fold_of, scored, strict=True) if fold not in held]
        return calibrate(models[held], others, per_day, unseen=len(held) < depth, adapted=False)

    finished = {held: calibrated(held) for held in wanted}
    judged_by = [finished[HeldOut({fold})] for fold in fold_of if outer]
    unseen = [own[HeldOut({fold})] for fold, own in zip(fold_of, scored, strict=True) if outer]
    jobs = [delayed(at_other_threshold)(*pair) for pair in zip(unseen, judged_by, strict=True)]
    traces = tracked(jobs, "Validating", progress) if jobs else []

    settings = {"method": method, "seed": seed, "folds": len(outer), "false_alarms_per_day": per_day}
    model = replace(finished[HeldOut()], name="trained", trained_on=_provenance(corpus, None, settings))
    notes = []
    how = f"{len(outer)}-fold cross-validation by {grouped_by}." if outer else _NOT_VALIDATED
    if outer and not people_known(corpus):
        notes.append("One patient may be in several folds, which flatters the figures. Say who is who with --people.")
    if outer and len(outer) < folds:
        notes.append(f"There are only {len(outer)} {'people' if grouped_by == 'person' else 'recordings'} to hold out.")
    if enough and depth == 1:
        notes.append("With two folds, each fold's threshold rests on its own training data. Three or more are better.")
    return Trained(model, traces, judged_by, how, history, tuple(notes))


def _fit_base(
    corpus: Sequence[Annotated], base: Model, per_day: float | None, seed: int, folds: int, progress: Progress
) -> Trained:
    """The base judges each recording once, which serves every fold. Its thresholds move only if `per_day` is given."""
    observations = tracked([delayed(_observe)(recording, base) for recording in corpus], "Measuring", progress)
    if not any(len(seen.seizures) or seen.seizure_free.any() for seen in observations):
        raise InputError("no marked time has usable EEG; give longer recordings")
    fold_of, grouped_by = assign_folds(corpus, folds, seed) or ([], None)

    def fitted(own: Sequence[Observation]) -> Model:
        traces = [seen.trace for seen in own]
        return fit_patient(calibrate(base, traces, per_day, unseen=True, adapted=True) if per_day else base, own, seed)

    models = {
        held: fitted([seen for seen, fold in zip(observations, fold_of, strict=True) if fold != held])
        for held in set(fold_of)
    }
    judged_by = [models[fold] for fold in fold_of]
    jobs = [delayed(trace_from_cache)(*pair) for pair in zip(corpus, judged_by, strict=False)]
    traces = tracked(jobs, "Validating", progress) if jobs else []

    settings = {"seed": seed, "folds": len(models), "false_alarms_per_day": per_day}
    model = replace(fitted(observations), name=f"{base.name}, adapted", trained_on=_provenance(corpus, base, settings))
    how = f"{len(models)}-fold cross-validation by {grouped_by}." if models else _NOT_VALIDATED
    if models and (count := _seen_by(base, model)):
        how += f" The base was trained on {count} of these recordings, so the figures flatter."
    assert model.patient
    notes = []
    if others := sum(not rows_of(model.patient.derivations, seen.derivations) for seen in observations):
        notes.append(
            f"{others} of the recordings lack some of the others' derivations, so nothing was learnt from them."
        )
    if len(people := {recording.person for recording in corpus if recording.person_known}) > 1:
        notes.append(f"These are {len(people)} people, whose patterns are pooled. To fit each, train on each alone.")
    if base.patient and base.patient.derivations != model.patient.derivations:
        notes.append("The base's own patterns were for another montage, and are dropped.")
    return Trained(model, traces, judged_by, how, (), tuple(notes), [seen.trace for seen in observations])


def _observe(recording: Annotated, base: Model) -> Observation:
    steps = original_steps(recording, base.recipe)
    original = next(steps)
    assert isinstance(original, TrainingExcerpt)
    return observe(recording, base, original.setup, original.duration, steps)


def _evolve(
    corpus: Sequence[Annotated], members: Sequence[Sequence[int]], method: str, seed: int, progress: Progress
) -> tuple[list[Model], tuple[float, ...]]:
    """A model for each choice of recordings, and the first one's loss. One pass over the recordings serves them all."""
    originals = tracked([delayed(describe)(recording, SCALP_RECIPE) for recording in corpus], "Measuring", progress)
    size = sum(original.duration * math.sqrt(len(original.setup.derivations)) for original in originals)
    seizures = sum(len(recording.seizures) for recording in corpus)
    shares = min(_AMPLE_SEIZURE_FREE_S / max(size, 1), 1), min(_AMPLE_SEIZURES / seizures, 1)
    jobs = [delayed(sample_examples)(r, SCALP_RECIPE, shares, seed + number) for number, r in enumerate(corpus)]
    sampled = fair_to_people(corpus, tracked(jobs, "Varying", progress))
    jobs = [delayed(evolve_classifier)([sampled[number] for number in own], method, seed) for own in members]
    fits = tracked(jobs, "Evolving", progress, prefer="threads")
    models = [
        Model(name="", recipe=SCALP_RECIPE, classifier=fit.classifier, alarm=SCALP_ALARM, thresholds=_UNCALIBRATED)
        for fit in fits
    ]
    return models, fits[0].history


def _seen_by(base: Model, adapted: Model) -> int:
    """How many of the recordings that a model was adapted to had trained its base."""
    earlier = base.trained_on.fingerprints
    return len(set(adapted.trained_on.fingerprints[len(earlier) :]) & set(earlier))


def _provenance(corpus: Sequence[Annotated], base: Model | None, settings: Mapping[str, object]) -> Provenance:
    originals = [describe(recording, base.recipe if base else SCALP_RECIPE) for recording in corpus]
    hours, digests = sum(each.duration for each in originals) / 3600, [each.fingerprint for each in originals]
    seizures = sum(len(r.seizures) for r in corpus)
    people = f" People: {len({r.person for r in corpus})}." if people_known(corpus) else ""
    description = f"Recordings: {len(corpus)}.{people} Hours: {hours:.1f}. Marked seizures: {seizures}."
    earlier = base.trained_on if base else Provenance()
    return Provenance(
        description=f"{earlier.description} Adapted to: {description}" if base else description,
        credit=earlier.credit,
        fingerprints=(*earlier.fingerprints, *digests),
        settings=dict(settings),
    )
