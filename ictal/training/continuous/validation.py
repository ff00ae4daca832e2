"""Splitting a corpus into folds, and judging a held-out recording from the cache."""

from collections.abc import Sequence

import numpy as np

from ictal.detector.judge import Judge
from ictal.evaluation.corpus import Annotated
from ictal.evaluation.evaluate import TraceBuilder
from ictal.evaluation.scoring import Trace
from ictal.model.recipe import Model
from ictal.training.continuous.cache import cached_steps
from ictal.training.continuous.takes import Take

_FEWEST_FOLDS = 3  # one to score, one to set the threshold, one to train


def assign_folds(corpus: Sequence[Annotated], folds: int, seed: int) -> tuple[list[int], str] | None:
    """Each recording's fold, and what is kept together: people, or recordings where there are too few people.

    Each data set's people, with seizures and without, are dealt out in turn. None if there are too few of either.
    """
    people = [recording.person for recording in corpus]
    by_person = len(set(people)) >= _FEWEST_FOLDS
    groups = people if by_person else [str(number) for number in range(len(corpus))]
    folds = min(folds, len(set(groups)))
    if folds < _FEWEST_FOLDS:
        return None
    ill = {group for group, recording in zip(groups, corpus, strict=True) if recording.seizures}
    datasets = {group: recording.dataset for group, recording in zip(groups, corpus, strict=True)}
    shuffled = np.random.default_rng(seed).permutation(sorted(datasets)).tolist()
    dealt = sorted(shuffled, key=lambda group: (group not in ill, datasets[group]))
    fold_of = {group: number % folds for number, group in enumerate(dealt)}
    return [fold_of[group] for group in groups], "person" if by_person else "recording"


def trace_from_cache(annotated: Annotated, model: Model) -> Trace:
    """What `evaluation.trace_recording` gives, without measuring again."""
    steps = cached_steps(annotated, model.recipe)
    original = next(steps)
    assert isinstance(original, Take)
    judge, builder = Judge(model, model.thresholds.normal, annotated.file.name, original.setup), TraceBuilder()
    for step in steps:
        if isinstance(step, Take):
            break
        judge.take(step)
        builder.add(*judge.hand_over())
    judge.finish(original.duration)
    builder.add(*judge.hand_over())
    return builder.trace(annotated, judge.threshold)
