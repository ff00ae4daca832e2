"""Training a model on annotated recordings, with nested cross-validation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from joblib import delayed
from msgspec.structs import replace

from ictal.errors import InputError
from ictal.evaluation.corpus import Annotated, fingerprint
from ictal.evaluation.scoring import Trace
from ictal.model.file import input_names
from ictal.model.recipe import SCALP_RECIPE, Model, Provenance, Recipe
from ictal.progress import Progress, quietly, tracked
from ictal.training.continuous.adaptation import Adapter
from ictal.training.continuous.calibration import RULES, calibrate, try_rules
from ictal.training.continuous.examples import false_alarm_examples, sample_examples
from ictal.training.continuous.fitting import Evolver, Learner, fair_to_people, first_round, second_round
from ictal.training.continuous.validation import assign_folds, trace_from_cache
from ictal.training.gp.fitting import Fit

FALSE_ALARMS_PER_DAY = 5.0
# Past these, examples are thinned out, so that memory does not grow with the corpus.
_AMPLE_CALM_S, _AMPLE_SEIZURES, _MOST_FALSE_ALARM_ROWS = 250_000, 100, 10_000

HeldOut = frozenset[int]
"""The folds that a classifier is not trained on."""


@dataclass(frozen=True)
class Trained:
    model: Model
    traces: list[Trace]
    """Each recording as judged by a model that had not seen it; empty if nothing could be held out."""
    held_out_models: list[Model]
    """Those models, in the same order."""
    method: str
    history: tuple[float, ...]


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
    """Evolve a model, or adapt `base`.

    The model's threshold and alarm rule come from the held-out scores of all folds. The figures do not use those:
    each fold is judged with a threshold and rule from a cross-validation of its own, over the other folds.
    """
    if not base and not any(recording.seizures for recording in corpus):
        raise InputError("no recording has a marked seizure; add some, or adapt a model to calm EEG with --base scalp")
    recipe, per_day = base.recipe if base else SCALP_RECIPE, false_alarms_per_day or FALSE_ALARMS_PER_DAY
    learn = Adapter(base.classifier, method, seed) if base else Evolver(input_names(recipe), method, seed)
    fold_of, grouped_by = assign_folds(corpus, folds, seed) or ([0] * len(corpus), None)
    outer = sorted(set(fold_of)) if grouped_by else []
    held_outs = [HeldOut(held) for count in range(3) for held in combinations(outer, count)]
    fits = fit_held_out(corpus, fold_of, held_outs, recipe, learn, seed, progress)

    rules = (base.alarm,) if base else RULES
    judges = [[held for held in held_outs if fold in held] or [HeldOut()] for fold in fold_of]
    jobs = [
        delayed(try_rules)(recording, recipe, rules, [fits[held].classifier for held in helds])
        for recording, helds in zip(corpus, judges, strict=True)
    ]
    scored = tracked(jobs, "Scoring", progress)
    tried = [dict(zip(helds, each, strict=True)) for helds, each in zip(judges, scored, strict=True)]

    def finished(held: HeldOut) -> Model:
        classifier = fits[held].classifier
        model = replace(base, classifier=classifier) if base else Model(name="", recipe=recipe, classifier=classifier)
        others = [
            scores[held | {fold} if outer else held]
            for fold, scores in zip(fold_of, tried, strict=True)
            if fold not in held
        ]
        return calibrate(model, others, per_day, unseen=bool(outer), adapted=bool(base))

    models = {fold: finished(HeldOut({fold})) for fold in outer}
    judged_by = [models[fold] for fold in fold_of if outer]
    jobs = [delayed(trace_from_cache)(recording, model) for recording, model in zip(corpus, judged_by, strict=False)]
    settings = {"method": method, "seed": seed, "folds": len(outer), "false_alarms_per_day": per_day}
    model = replace(
        finished(HeldOut()),
        name=f"{base.name}, adapted" if base else "trained",
        trained_on=_provenance(corpus, base, settings),
    )
    how = (
        f"{len(outer)}-fold cross-validation by {grouped_by}, with threshold and alarm rule chosen inside each fold."
        if outer
        else "Not cross-validated: that takes three folds, and as many people or recordings."
    )
    if base and outer and (seen := _seen_by(base, model)):
        how += f" The base was trained on {seen} of these recordings, so the figures flatter."
    traces = tracked(jobs, "Validating", progress) if jobs else []
    return Trained(model, traces, judged_by, how, fits[HeldOut()].history)


def fit_held_out(
    corpus: Sequence[Annotated],
    fold_of: Sequence[int],
    held_outs: Sequence[HeldOut],
    recipe: Recipe,
    learn: Learner,
    seed: int,
    progress: Progress,
) -> dict[HeldOut, Fit]:
    """A classifier for each choice of folds to hold out. Each pass over the recordings serves them all."""
    sizes = [_size(recording) for recording in corpus]
    seizures = sum(len(recording.seizures) for recording in corpus)
    shares = min(_AMPLE_CALM_S / max(sum(sizes), 1), 1), min(_AMPLE_SEIZURES / max(seizures, 1), 1)
    jobs = [delayed(sample_examples)(r, recipe, shares, seed + number) for number, r in enumerate(corpus)]
    sampled = fair_to_people(corpus, tracked(jobs, "Measuring", progress))
    members = [[number for number, fold in enumerate(fold_of) if fold not in held] for held in held_outs]

    jobs = [delayed(first_round)(learn, [sampled[i] for i in own]) for own in members]
    rough = tracked(jobs, "Evolving roughly", progress, prefer="threads")
    jobs = [
        delayed(false_alarm_examples)(r, recipe, rough, math.ceil(_MOST_FALSE_ALARM_ROWS * size / max(sum(sizes), 1)))
        for r, size in zip(corpus, sizes, strict=True)
    ]
    mistaken = tracked(jobs, "Finding false alarms", progress)
    jobs = [
        delayed(second_round)(learn, [sampled[i] for i in own], rough[k], [mistaken[i][k] for i in own])
        for k, own in enumerate(members)
    ]
    return dict(zip(held_outs, tracked(jobs, "Evolving", progress, prefer="threads"), strict=True))


def _seen_by(base: Model, adapted: Model) -> int:
    """How many of the recordings that a model was adapted to had trained its base."""
    earlier = base.trained_on.fingerprints
    return len(set(adapted.trained_on.fingerprints[len(earlier) :]) & set(earlier))


def _size(annotated: Annotated) -> float:
    """In seconds of one channel, further channels counting for less."""
    recording = annotated.open()
    return recording.duration * math.sqrt(len(recording.layout.rows("eeg")))


def _provenance(corpus: Sequence[Annotated], base: Model | None, settings: dict[str, object]) -> Provenance:
    hours, digests = 0.0, []
    for annotated in corpus:
        recording = annotated.open()
        hours += recording.duration / 3600
        digests.append(fingerprint(recording))
    seizures, people = sum(len(r.seizures) for r in corpus), len({r.person for r in corpus})
    description = f"Recordings: {len(corpus)}. People: {people}. Hours: {hours:.1f}. Marked seizures: {seizures}."
    earlier = base.trained_on if base else Provenance()
    return Provenance(
        description=f"{earlier.description} Adapted to: {description}" if base else description,
        credit=earlier.credit,
        fingerprints=(*earlier.fingerprints, *digests),
        settings=settings,
    )
