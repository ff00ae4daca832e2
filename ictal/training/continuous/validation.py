"""Splitting a corpus into folds, and judging a held-out recording from the cache."""

import warnings
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from ictal.detector.judge import Judge
from ictal.detector.scorer import Smoother, classify, pool
from ictal.evaluation.corpus import Annotated, as_one, consecutive, people_known
from ictal.evaluation.scoring import Trace
from ictal.evaluation.tracing import TraceBuilder
from ictal.model.classifier import logistic
from ictal.model.recipe import Model
from ictal.signals import Floats
from ictal.training.continuous.cache import describe, original_steps
from ictal.training.continuous.excerpts import TrainingExcerpt

_NEVER = 1.0

GroupedBy = Literal["person", "recording"]


class Folds(NamedTuple):
    of_recording: list[int]
    grouped_by: GroupedBy


def assign_folds(corpus: Sequence[Annotated], folds: int, seed: int) -> Folds | None:
    """Folds that keep each person whole, and share out the patients and each data set's people evenly.

    The recordings of a single person are shared out in the same way. None if there cannot be two folds.
    """
    from sklearn.model_selection import StratifiedKFold

    groups, grouped_by = _groups(corpus)
    if grouped_by == "recording":  # A copy must not be judged by what was learnt from its original.
        group_of: dict[object, str] = {recording.file: group for recording, group in zip(corpus, groups, strict=True)}
        groups = [group_of.get(own.copy_of, group) for own, group in zip(corpus, groups, strict=True)]
    ill = {group for group, recording in zip(groups, corpus, strict=True) if recording.seizures}
    datasets = {group: recording.dataset for group, recording in zip(groups, corpus, strict=True)}
    names = sorted(datasets)
    if (folds := min(folds, len(names))) < 2:
        return None
    # The splitter deals out its classes in the order in which it meets them, so the patients stand together.
    names.sort(key=lambda name: (name not in ill, datasets[name]))
    strata = [f"{name in ill} {datasets[name]}" for name in names]
    if max(Counter(strata).values()) < folds:
        strata = [""] * len(names)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # A small data set cannot be in every fold.
        splitter = StratifiedKFold(folds, shuffle=strata[0] != "", random_state=seed % 2**32 if strata[0] else None)
        splits = list(splitter.split(np.zeros(len(names)), strata))
    fold_of = {names[index]: fold for fold, (_, held) in enumerate(splits) for index in held}
    return Folds([fold_of[group] for group in groups], grouped_by)


def _groups(corpus: Sequence[Annotated]) -> tuple[list[str], GroupedBy]:
    """What each recording shares a fold by: its person, as far as names or consecutive files tell who that is.

    Where all are one person's, only the two sides of a cut through a seizure stay together.
    """
    nights = consecutive(corpus)
    whose = {part.recording.file: night[0].recording.person for night in nights for part in night}
    people = [whose.get(recording.file, recording.person) for recording in corpus]
    if len(set(people)) > 1:
        return people, "person" if people_known(corpus) else "recording"
    groups = list(map(str, range(len(corpus))))
    for pair in (pair for night in nights for pair in pairwise(night)):
        earlier, later = (part.recording for part in pair)
        if len(as_one(pair).seizures) < len(earlier.seizures) + len(later.seizures):
            groups[corpus.index(later)] = groups[corpus.index(earlier)]
    return groups, "recording"


def _judged(annotated: Annotated, model: Model, threshold: float, builder: TraceBuilder) -> Iterator[Judge]:
    """Judge a recording from the cache into `builder`, stopping after each batch of hops."""
    steps = original_steps(annotated, model.recipe)
    original = next(steps)
    assert isinstance(original, TrainingExcerpt)
    judge = Judge(model, threshold, annotated.file.name, original.setup)
    for step in steps:
        assert not isinstance(step, TrainingExcerpt)
        judge.take(step)
        builder.add(*judge.hand_over())
        yield judge
    judge.finish(original.duration)
    builder.add(*judge.hand_over())


def trace_from_cache(annotated: Annotated, model: Model) -> Trace:
    """What `evaluation.tracing.trace_models` gives, without measuring again."""
    builder = TraceBuilder()
    deque(_judged(annotated, model, model.thresholds.normal, builder), maxlen=0)
    return builder.trace(annotated, model.thresholds.normal)


def traces_without_alarms(annotated: Annotated, models: Sequence[Model]) -> list[Trace]:
    """The traces of models of one recipe, and with no patient, at a threshold that is never reached.

    These are the scores to choose a threshold by. An alarm at a guessed one would freeze the baseline, and so keep
    scores up that the chosen one leaves low. Without alarms, all the models also have the same inputs.
    """
    first, *others = models
    derivations = len(describe(annotated, first.recipe).setup.derivations)
    smoothers, builder = [Smoother(model.alarm, derivations) for model in others], TraceBuilder()
    pooled: list[list[Floats]] = [[np.empty(0)] for _ in others]
    for judge in _judged(annotated, first, _NEVER, builder):
        if judge.scored and others:
            inputs = np.array([scored.inputs for scored in judge.scored.values()], np.float64)
            for model, smoother, found in zip(others, smoothers, pooled, strict=True):
                found.append(pool(smoother.push(classify(model.classifier, inputs)), model.alarm.dilution))
    trace = builder.trace(annotated, _NEVER)
    return [trace, *(replace(trace, scores=logistic(each[~np.isnan(each)])) for each in map(np.concatenate, pooled))]


def at_other_threshold(trace: Trace, model: Model) -> Trace:
    """The trace of a model that differs from the trace's own in its threshold alone.

    An alarm freezes the baseline, and so changes later scores. Only a recording that can raise one is judged again.
    """
    threshold = model.thresholds.normal
    if trace.threshold == threshold or trace.scores.max(initial=0) < min(trace.threshold, threshold):
        return replace(trace, threshold=threshold)
    return trace_from_cache(trace.recording, model)
