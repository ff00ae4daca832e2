"""`ictal.train`: from labelled data to a model, and to figures on how such a model does on other data."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from joblib import delayed
from msgspec import structs

from ictal.channels.options import SourceOptions
from ictal.console import say
from ictal.disk import DiskError, is_disk_full
from ictal.errors import InputError, UsageError
from ictal.evaluation.corpus import fingerprint
from ictal.evaluation.data import LabelledData, PathLike, Paths, load_data
from ictal.evaluation.differences import Side, alarm_difference
from ictal.evaluation.evaluate import assess, left_out_notes
from ictal.evaluation.figures import AlarmResult
from ictal.evaluation.metrics import figures_of
from ictal.evaluation.results import Evaluation
from ictal.evaluation.scoring import Trace, score_trace
from ictal.evaluation.segments import assumption_notes
from ictal.io.annotations.options import AnnotationOptions
from ictal.model.file import load_model
from ictal.model.recipe import Model
from ictal.progress import Progress, progress_bars, quietly, tracked
from ictal.replay.parallel import workers
from ictal.times import duration_text
from ictal.training.gp.settings import PAPER, Settings
from ictal.training.options import TrainingOptions

_NOT_KEPT = {
    "model",
    "training_recordings",
    "notes",
    "sets",
    "people",
    "roc",
    "curve",
    "errors",
    "left_out",
    "against_base",
}
"""What a model file does not keep of its figures, since it names no person and no path."""


def train(data: Paths, base: Model | PathLike | None = None, seed: int = 0, **options: Any) -> Model:
    """Evolve a model from annotated recordings or labelled segments, or adapt one to a patient.

    Parameters
    ----------
    data : path or list of paths
        Files, folders or zips: annotated recordings, reviewed runs, or a folder of segments for each class.
    base : Model, str or path, optional
        A model to adapt to these recordings, such as "scalp", instead of starting from nothing.
    seed : int
        The same data and seed give the same model.
    **options
        Those of `ictal.cross_validate`, such as `rate`, `folds`, `false_alarms` and `name`.

    Returns
    -------
    Model
        Save it with `ictal.save_model`. `model.trained_on.figures` holds what cross-validation measured.

    Raises
    ------
    InputError
        If any of the data cannot be read, or they are too few.

    See Also
    --------
    ictal.cross_validate : The same training, which also returns each error.

    Examples
    --------
    >>> import numpy as np
    >>> from pathlib import Path
    >>> from ictal.replay.simulator import Simulation
    >>> for seed in range(6):
    ...     eeg = Simulation(channels=1, ecg=False, duration=60, seizures=((20, 60),), seed=seed).samples()[0]
    ...     for label, start in (("interictal", 5), ("ictal", 40)):
    ...         Path("segments", label).mkdir(parents=True, exist_ok=True)
    ...         np.savetxt(f"segments/{label}/{seed}.txt", eeg[256 * start : 256 * (start + 5)])
    >>> model = ictal.train("segments", rate=256, progress=False)
    >>> model.recipe.window_s, model.trained_on.figures["accuracy"]
    (5.0, 1.0)
    """
    model = cross_validate(data, base, seed, **options).model
    assert model
    return model


def cross_validate(
    data: Paths,
    base: Model | PathLike | None = None,
    seed: int = 0,
    *,
    seizure_label: str | Sequence[str] = (),
    people: PathLike | None = None,
    rate: float | None = None,
    unit: str | None = None,
    eeg: Sequence[str] = (),
    ecg: Sequence[str] = (),
    stream: str | None = None,
    cluster: str | None = None,
    progress: bool = True,
    **training: Any,
) -> Evaluation:
    """Train as `ictal.train` does, and return the model with its figures and errors on held-out data.

    Parameters
    ----------
    data, base, seed
        As for `ictal.train`.
    seizure_label, people, rate, unit, eeg, ecg, stream, cluster, progress : optional
        As for `ictal.evaluate`.
    folds : int, optional
        Of the cross-validation: 10 for segments and 5 for recordings. 0 skips it.
    false_alarms : float, optional
        For recordings: the false alarms a day that the threshold is set for.
    features : {"extended", "envelope", "bandwidth"}, optional
        For segments: the inputs. By default `extended`, and `envelope` for Bonn files.
    name, credit : str, optional
        What the model is called, and whose data these are. Both are kept in the model.
    method, emd, paper : optional
        The options that reproduce the HCM-GP paper, as in `ictal train --help`.

    Returns
    -------
    Evaluation
        Its `model` was trained on all the data. After `base`, its `against_base` says what changed.

    Examples
    --------
    >>> import numpy as np
    >>> from pathlib import Path
    >>> from ictal.replay.simulator import Simulation
    >>> for seed in range(6):
    ...     eeg = Simulation(channels=1, ecg=False, duration=60, seizures=((20, 60),), seed=seed).samples()[0]
    ...     for label, start in (("A", 5), ("B", 40)):
    ...         Path("segments", label).mkdir(parents=True, exist_ok=True)
    ...         np.savetxt(f"segments/{label}/{seed}.txt", eeg[256 * start : 256 * (start + 5)])
    >>> figures = ictal.cross_validate("segments", rate=256, seizure_label="B", folds=3, progress=False)
    >>> figures.result.confusion
    Confusion(true_positives=6, false_negatives=0, false_positives=0, true_negatives=6)
    """
    return train_and_assess(
        data,
        base,
        TrainingOptions(seed=seed, **training),
        SourceOptions(rate, unit, eeg, ecg, stream),
        AnnotationOptions(seizure_label=seizure_label, people=None if people is None else Path(people)),
        cluster=cluster,
        verbose=progress,
    )


def train_and_assess(
    data: Paths,
    base: Model | PathLike | None,
    options: TrainingOptions,
    reading: SourceOptions,
    labels: AnnotationOptions,
    *,
    cluster: str | None = None,
    verbose: bool = True,
) -> Evaluation:
    """`cross_validate`, with its options in their groups."""
    base_model = base if base is None or isinstance(base, Model) else load_model(base)
    found = load_data(data, reading, labels, say if verbose else lambda _: None)
    if failed := next((entry for entry in found.left_out if entry.failed), None):
        raise InputError(f"{failed.source}: {failed.reason}")
    if found.segments:
        _refuse("labelled segments", {"--base": base, "--false-alarms": options.false_alarms})
    else:
        _refuse(
            "continuous recordings", {"--features": options.features, "--emd": options.emd, "--paper": options.paper}
        )

    try:
        with workers(cluster), progress_bars() if verbose else nullcontext(quietly) as progress:
            if found.segments:
                evaluation = _on_segments(found, options, progress)
            else:
                evaluation = _on_recordings(found, base_model, options, progress)
    except OSError as error:
        if not is_disk_full(error):
            raise
        remedy = "free some space, or set ICTAL_CACHE and TMPDIR to folders on another disk"
        raise DiskError(f"the disk is full where training keeps its working files; {remedy}") from error

    model = evaluation.model
    assert model
    credit = " ".join(filter(None, [model.trained_on.credit, options.credit]))
    figures = {name: value for name, value in evaluation.to_dict().items() if name not in _NOT_KEPT}
    trained_on = structs.replace(model.trained_on, credit=credit, figures=figures)
    return replace(evaluation, model=structs.replace(model, name=evaluation.name, trained_on=trained_on))


def _refuse(kind: str, options: dict[str, object]) -> None:
    if given := [option for option, value in options.items() if value]:
        raise UsageError(f"{given[0]} does not apply to {kind}; leave it out")


def _on_segments(data: LabelledData, options: TrainingOptions, progress: Progress) -> Evaluation:
    from ictal.training.segments import EXTENDED, read_segments, recipe_for, train_segments

    segments = read_segments(data.recordings)
    notes = assumption_notes([segment.assumed for segment in segments])
    features = options.features or ("bandwidth" if options.paper else "envelope" if data.bonn else "extended")
    trained = train_segments(
        segments,
        recipe_for(segments, f"{features}-1", options.emd or "compiled", bonn=data.bonn),
        replace(PAPER if options.paper else EXTENDED if features == "extended" else Settings(), method=options.method),
        bonn=data.bonn,
        folds=10 if options.folds is None else options.folds,
        seed=options.seed,
        progress=progress,
    )
    if trained.traces and not trained.by_person:
        notes.append("The folds are not known to hold different people, so expect less on someone new.")
    evaluation = _held_out(options.name, trained.model, trained.traces, trained.method, notes, data)
    return replace(evaluation, history=trained.history)


def _on_recordings(data: LabelledData, base: Model | None, options: TrainingOptions, progress: Progress) -> Evaluation:
    from ictal.training.continuous.trainer import train_continuous
    from ictal.training.continuous.validation import at_other_threshold

    trained = train_continuous(
        data.recordings,
        base=base,
        false_alarms_per_day=options.false_alarms,
        seed=options.seed,
        folds=5 if options.folds is None else options.folds,
        method=options.method,
        progress=progress,
    )
    model = trained.model
    # The figures describe the model that is saved: its threshold, on each fold's own classifier.
    jobs = [
        delayed(at_other_threshold)(trace, structs.replace(fold, thresholds=model.thresholds))
        for trace, fold in zip(trained.traces, trained.held_out_models, strict=True)
    ]
    traces = tracked(jobs, "Trying the saved threshold", progress) if jobs else []
    evaluation = _held_out(options.name, model, traces, trained.method, [], data)
    notes = [*trained.notes, *_threshold_notes(evaluation, base)]
    if any(fold.thresholds.normal != model.thresholds.normal for fold in trained.held_out_models):
        pairs = zip(trained.traces, trained.held_out_models, strict=True)
        evaluation = replace(evaluation, nested=figures_of([(it, score_trace(it, fold.alarm)) for it, fold in pairs]))
    if base:
        pairs_of_traces = zip(traces, trained.base_traces, strict=False)
        seen = base.trained_on.fingerprints
        if fair := [pair for pair in pairs_of_traces if fingerprint(pair[0].recording.open()) not in seen]:
            adapted, before = zip(*fair, strict=True)
            names = (evaluation.name, base.name) if evaluation.name != base.name else ("adapted", "base")
            difference = alarm_difference(Side(names[0], adapted, model.alarm), Side(names[1], before, base.alarm))
            evaluation = replace(evaluation, against_base=difference)
        else:
            cause = "the base was trained on all of these recordings" if traces else "no recording was held out"
            notes.append(
                f"There are too few data to tell whether this model is better than its base, {base.name}: {cause}. "
                "Give both to `ictal evaluate`, each with --model, on recordings that neither was fitted to."
            )
    return replace(evaluation, notes=(*notes, *evaluation.notes), history=trained.history)


def _held_out(
    name: str | None, model: Model, traces: Sequence[Trace], method: str, notes: Sequence[str], data: LabelledData
) -> Evaluation:
    name = name or model.name
    if traces:
        return assess(name, model, traces, method, notes, data)
    return Evaluation(
        name=name,
        model=model,
        result=None,
        method=method,
        threshold=model.thresholds.normal,
        notes=(*notes, *left_out_notes(data.left_out)),
        left_out=data.left_out,
    )


def _threshold_notes(evaluation: Evaluation, base: Model | None) -> list[str]:
    """Whether the saved threshold rests on enough hours to give the false alarms that it was set for."""
    model, result = evaluation.model, evaluation.result
    assert model
    per_day, threshold = model.trained_on.settings["false_alarms_per_day"], f"{model.thresholds.normal:.4g}"
    if base and model.thresholds == base.thresholds:
        return [f"The threshold, {threshold}, is the base's own."]
    if not isinstance(result, AlarmResult):
        return [f"With nothing held out, the threshold of {threshold} is untested: its false alarms are unknown."]
    hours, needed = result.overall.rate_hours, 24 / per_day  # for one false alarm to be expected
    if hours < needed:
        return [
            f"These {duration_text(3600 * hours)} of seizure-free recording are too few hours to set a threshold "
            f"for {per_day:g} false alarms a day: that takes at least {math.ceil(needed)} h. The figures are at the "
            f"saved threshold, {threshold}; do not count on its rate."
        ]
    return [f"The figures are at the saved threshold, {threshold}, which was chosen on these same held-out scores."]
