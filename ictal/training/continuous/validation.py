"""Splitting a corpus into folds, and judging a held-out recording from the cache."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from ictal.detector.judge import Judge
from ictal.evaluation.corpus import Annotated, people_known
from ictal.evaluation.scoring import Trace
from ictal.evaluation.tracing import TraceBuilder
from ictal.model.recipe import Model
from ictal.training.continuous.cache import original_steps
from ictal.training.continuous.excerpts import TrainingExcerpt


class Folds(NamedTuple):
    of_recording: list[int]
    grouped_by: Literal["person", "recording"]


def assign_folds(corpus: Sequence[Annotated], folds: int, seed: int) -> Folds | None:
    """Folds that keep each person whole, and share out the patients and each data set's people evenly.

    The recordings of a single person are shared out in the same way. None if there cannot be two folds.
    """
    from sklearn.model_selection import StratifiedKFold

    several = len({recording.person for recording in corpus}) > 1
    groups = [recording.person if several else str(number) for number, recording in enumerate(corpus)]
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
    return Folds([fold_of[group] for group in groups], "person" if several and people_known(corpus) else "recording")


def traces_from_cache(annotated: Annotated, models: Sequence[Model]) -> list[Trace]:
    """What `evaluation.tracing.trace_models` gives for these models of one recipe, without measuring again."""
    steps = original_steps(annotated, models[0].recipe)
    original = next(steps)
    assert isinstance(original, TrainingExcerpt)
    judges = [Judge(model, model.thresholds.normal, annotated.file.name, original.setup) for model in models]
    builders = [TraceBuilder() for _ in models]
    for step in steps:
        assert not isinstance(step, TrainingExcerpt)
        for judge, builder in zip(judges, builders, strict=True):
            judge.take(step)
            builder.add(*judge.hand_over())
    for judge, builder in zip(judges, builders, strict=True):
        judge.finish(original.duration)
        builder.add(*judge.hand_over())
    return [builder.trace(annotated, judge.threshold) for judge, builder in zip(judges, builders, strict=True)]


def at_other_threshold(trace: Trace, model: Model) -> Trace:
    """The trace of a model that differs from the trace's own in its threshold alone.

    An alarm freezes the baseline, and so changes later scores. Only a recording that can raise one is judged again.
    """
    threshold = model.thresholds.normal
    if trace.threshold == threshold or trace.scores.max(initial=0) < min(trace.threshold, threshold):
        return replace(trace, threshold=threshold)
    return traces_from_cache(trace.recording, [model])[0]
