"""`ictal.evaluate`: scoring finished models, and other detectors' tables, on labelled data."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from joblib import delayed

from ictal.channels.options import SourceOptions
from ictal.console import say
from ictal.detector.options import DetectorOptions, MontageChoice, Sensitivity
from ictal.errors import InputError, UsageError
from ictal.evaluation import metrics
from ictal.evaluation.corpus import Annotated, NightFile, as_one, consecutive, fingerprint
from ictal.evaluation.data import LabelledData, PathLike, Paths, failure, load_data
from ictal.evaluation.detections import find_tables, trace_of_table, trace_of_tables
from ictal.evaluation.differences import Side, alarm_difference, segment_difference
from ictal.evaluation.figures import LeftOut
from ictal.evaluation.results import Comparison, Evaluation
from ictal.evaluation.scoring import Trace
from ictal.evaluation.segments import Assumed, assumed_of, assumption_notes, open_segment
from ictal.evaluation.tables import counted
from ictal.evaluation.tracing import trace_models
from ictal.io.annotations.options import AnnotationOptions
from ictal.io.recording import Recording
from ictal.model.file import load_model
from ictal.model.recipe import Model
from ictal.progress import progress_bars, quietly, tracked
from ictal.replay.consecutive import Link
from ictal.replay.joined import Joined
from ictal.replay.parallel import workers

AnyModel = Model | PathLike
Outcome = tuple[list[Trace], list[str], Assumed] | InputError
"""Each detector's trace of a recording or a night, its files' fingerprints, and how it was read."""


def evaluate(
    data: Paths,
    model: AnyModel | Sequence[AnyModel] | None = None,
    *,
    detections: PathLike | Sequence[PathLike] | None = None,
    sensitivity: Sensitivity = "normal",
    threshold: float | None = None,
    montage: MontageChoice = "auto",
    seizure_label: str | Sequence[str] = (),
    people: PathLike | None = None,
    rate: float | None = None,
    unit: str | None = None,
    eeg: Sequence[str] = (),
    ecg: Sequence[str] = (),
    stream: str | None = None,
    cluster: str | None = None,
    progress: bool = True,
) -> Evaluation | Comparison:
    """Score a detector on annotated recordings or labelled segments, or several side by side.

    The detector itself is run over each recording, on all cores. One that cannot be read is named in `left_out`.

    Parameters
    ----------
    data : path or list of paths
        Files, folders or zips: annotated recordings, reviewed runs, or a folder of segments for each class.
    model : Model, str, path, or a list of them, optional
        A model, a shipped one's name, or a model file. Without it or `detections`: `scalp`, and `bonn` for Bonn files.
    detections : path or list of paths, optional
        A folder of another detector's SzCORE tables, one `*_events.tsv` for each recording.
    sensitivity : {"low", "normal", "high"}
        Which of each model's thresholds to score.
    threshold : float, optional
        The score that raises an alarm, in place of the model's own.
    montage : {"auto", "as-recorded"}
        Whether referential 10-20 channels are watched as bipolar chains.
    seizure_label : str or list of str, optional
        The annotations, or the folders of segments, that are seizures, where their names do not say so plainly.
    people : path, optional
        A table with the columns `recording` and `person`, where the recordings' names do not say whose they are.
    rate, unit, eeg, ecg, stream : optional
        What the files do not say themselves, as for `ictal.detect`.
    cluster : str, optional
        The address of a Dask scheduler, to work there.
    progress : bool
        Whether to show progress, and what was assumed of the data, on standard error.

    Returns
    -------
    Evaluation or Comparison
        A `Comparison` for two or more detectors. Both have `errors`, a DataFrame, and `to_dict()`.

    Raises
    ------
    InputError
        If a model or all of the data cannot be used, or nothing in them could be judged.

    Examples
    --------
    >>> import numpy as np
    >>> from pathlib import Path
    >>> from ictal.replay.simulator import Simulation
    >>> np.savetxt("night.csv", Simulation(channels=2, ecg=False, seizures=((48, 93),)).samples().T, delimiter=",")
    >>> _ = Path("night_events.csv").write_text("onset,duration,eventType\\n48,45,sz\\n130,10,sz\\n")
    >>> figures = ictal.evaluate("night.csv", model="scalp", rate=256, progress=False)
    >>> figures.to_dict()["overall"]["sensitivity"]
    0.5
    >>> figures.errors[["kind", "source", "time"]]
         kind     source   time
    0  missed  night.csv  130.0
    """
    return evaluate_all(
        data,
        _listed(model),
        _listed(detections),
        DetectorOptions(sensitivity=sensitivity, threshold=threshold, montage=montage),
        SourceOptions(rate, unit, eeg, ecg, stream),
        AnnotationOptions(seizure_label=seizure_label, people=None if people is None else Path(people)),
        cluster=cluster,
        verbose=progress,
    )


def evaluate_all(
    data: Paths,
    models: Sequence[AnyModel],
    detections: Sequence[PathLike],
    detection: DetectorOptions,
    reading: SourceOptions,
    labels: AnnotationOptions,
    *,
    cluster: str | None = None,
    verbose: bool = True,
) -> Evaluation | Comparison:
    """`evaluate`, with its options in their groups."""
    if not models and detections and detection != DetectorOptions():
        raise UsageError(
            "sensitivity, threshold and montage apply to a model, not to tables; add --model, or drop them"
        )
    loaded = [model if isinstance(model, Model) else load_model(model) for model in models]
    on_note = say if verbose else lambda _: None
    found = load_data(data, reading, labels, on_note, detection.montage)
    by_default = not loaded and not detections
    if by_default:
        models = loaded = [load_model("bonn" if found.bonn else "scalp")]
    folders = [Path(folder) for folder in detections]
    tables = [find_tables(folder, found.recordings) for folder in folders]

    nights = {parts[0].recording: parts for parts in consecutive(found.recordings)}
    later = {part.recording for parts in nights.values() for part in parts[1:]}
    tables_of = {recording: [own[number] for own in tables] for number, recording in enumerate(found.recordings)}
    jobs = [
        delayed(_examine_night)(parts, loaded, [tables_of[part.recording] for part in parts], detection)
        if (parts := nights.get(recording))
        else delayed(_examine)(recording, found.segments, loaded, tables_of[recording], detection)
        for recording in found.recordings
        if recording not in later
    ]
    if later:
        on_note(f"{len(later)} of the recordings continue another, and are scored with it as one night")
    small = found.segments or not loaded  # Starting processes would take longer than the work.
    with workers(cluster), progress_bars() if verbose else nullcontext(quietly) as progress:
        outcomes = [*chain(*tracked(jobs, "Detecting", progress, prefer="one thread" if small else "processes"))]
    errors = [outcome for outcome in outcomes if isinstance(outcome, InputError)]
    examined = [outcome for outcome in outcomes if not isinstance(outcome, InputError)]
    if not examined:
        raise errors[0]
    found = replace(found, left_out=(*found.left_out, *map(failure, errors)))

    names = _names(
        [*models, *folders], [model.name for model in loaded] + [folder.resolve().name for folder in folders]
    )
    traces = list(zip(*(own for own, _, _ in examined), strict=True))
    longest = max(trace.duration for trace in traces[0])
    if by_default and found.segments and not found.bonn and longest < loaded[0].recipe.window_s:
        raise InputError(
            f"no shipped model is made for segments of {longest:.3g} s; train one on such segments with `ictal train` "
            "and give it as --model, or give --model scalp to score that one all the same"
        )
    digests = [digest for _, own, _ in examined for digest in own]
    if found.segments and loaded:
        for note in assumption_notes([assumed for _, _, assumed in examined]):
            on_note(note)
    evaluations = [
        _of_model(name, model, own, digests, found, detection)
        for name, model, own in zip(names, loaded, traces, strict=False)
    ] + [
        _of_tables(name, folder, own, paths, found)
        for name, folder, own, paths in zip(names[len(loaded) :], folders, traces[len(loaded) :], tables, strict=True)
    ]
    if len(evaluations) == 1:
        return evaluations[0]
    first, *others = (
        Side(each.name, each.traces, metrics.rule_of(each.model), bool(each.model)) for each in evaluations
    )
    difference = segment_difference if found.segments else alarm_difference
    return Comparison(tuple(evaluations), tuple(difference(other, first) for other in others))


def assess(
    name: str, model: Model | None, traces: Sequence[Trace], method: str, notes: Sequence[str], data: LabelledData
) -> Evaluation:
    """The figures and errors of these traces. Raises InputError if none of them has a verdict."""
    if not any(trace.judged for trace in traces):
        raise InputError(_why_unjudged(name, model, traces))
    rule = metrics.rule_of(model)
    return Evaluation(
        name=name,
        model=model,
        result=metrics.assess_segments(traces) if data.segments else metrics.assess_alarms(traces, model),
        method=method,
        threshold=traces[0].threshold if model else None,
        notes=(*notes, *metrics.caveats(traces), *left_out_notes(data.left_out)),
        mistakes=tuple(metrics.segment_mistakes(traces) if data.segments else metrics.alarm_mistakes(traces, rule)),
        left_out=(*data.left_out, *(_unjudged(name, traces) if model else ())),
        traces=tuple(traces),
    )


def _unjudged(name: str, traces: Sequence[Trace]) -> list[LeftOut]:
    """Those that are in no figure. One with a seizure is among the errors instead."""
    reason = f"{name} could not judge it: it is too short, or has no usable EEG channel"
    silent = (trace.recording for trace in traces if not trace.judged)
    return [LeftOut(recording.file.name, reason, failed=False) for recording in silent if not recording.seizures]


def left_out_notes(left_out: Sequence[LeftOut]) -> list[str]:
    counts = Counter("could not be used" if entry.failed else "had no labels" for entry in left_out)
    return [f"{count} of the inputs {why}, and the figures leave them out." for why, count in counts.items()]


def _examine(
    annotated: Annotated,
    segment: bool,
    models: Sequence[Model],
    tables: Sequence[Path | None],
    detection: DetectorOptions,
) -> list[Outcome]:
    """A recording fails for all detectors or for none."""
    try:
        recording = open_segment(annotated) if segment else annotated.open()
        traces = trace_models(annotated, recording, models, detection)
        derivations = traces[0].derivations if traces else len(recording.layout.rows("eeg"))
        traces += [trace_of_table(table, annotated, recording.duration, derivations) for table in tables]
        return [(traces, [fingerprint(recording)] if models else [], assumed_of(recording))]
    except InputError as error:
        return [error]


def _examine_night(
    parts: Sequence[NightFile],
    models: Sequence[Model],
    tables: Sequence[Sequence[Path | None]],
    detection: DetectorOptions,
) -> list[Outcome]:
    """`tables` has those of each part. If one part cannot be used, each is scored by itself."""
    digests = []

    def open_part(index: int) -> Recording:
        recording = parts[index].recording.open()
        digests.append(fingerprint(recording))
        return recording

    links = [Link(part.recording.file, part.span[0], part.recording.header) for part in parts]
    try:
        night, first = as_one(parts), open_part(0)
        traces = trace_models(night, Joined(links, first, open_part), models, detection)
        derivations = traces[0].derivations if traces else len(first.layout.rows("eeg"))
        traces += [trace_of_tables(own, parts, derivations) for own in zip(*tables, strict=True)]
        return [([replace(trace, parts=tuple(parts)) for trace in traces], digests, assumed_of(first))]
    except InputError:
        pairs = zip(parts, tables, strict=True)
        return [outcome for part, own in pairs for outcome in _examine(part.recording, False, models, own, detection)]


def _of_model(
    name: str,
    model: Model,
    traces: Sequence[Trace],
    digests: Sequence[str],
    data: LabelledData,
    detection: DetectorOptions,
) -> Evaluation:
    known, notes = set(model.trained_on.fingerprints), []
    if seen := sum(digest in known for digest in digests):
        notes.append(
            f"{seen} of these {len(digests)} recordings were the model's training data, so the figures flatter it. "
            "Judge it by cross-validation, or on other people."
        )
    if data.segments and model.recipe.input_set.baseline_lag_hops:
        remedy = "Use --model bonn." if data.bonn else "Train one on such segments, and give it as --model."
        notes.append(f"This model judges a channel against its own past, which a segment lacks. {remedy}")
    setting = "" if detection.threshold else f"{detection.sensitivity} sensitivity, "
    method = f"The detector was run over {_amount(traces, data)} at {setting}a threshold of {traces[0].threshold:.4g}."
    return replace(assess(name, model, traces, method, notes, data), training_recordings=seen)


def _of_tables(
    name: str, folder: Path, traces: Sequence[Trace], tables: Sequence[Path | None], data: LabelledData
) -> Evaluation:
    notes = []
    if not data.segments:
        notes.append(
            "A table does not say when its alarms were raised, so each detection counts as an alarm at its onset. "
            "That flatters the latency of a detector that dates onsets back."
        )
    pairs = list(zip(data.recordings, tables, strict=True))
    if beside := sum(table is not None and table.parent == it.file.location.parent for it, table in pairs):
        notes.append(f"{beside} of the tables lie beside their recordings, so they are the annotations themselves.")
    without = {recording.file for recording, table in pairs if table is None}
    reason = f"{folder} has no table for it, so {name} did not judge it; its seizures count as missed"
    files = (own.recording.file for trace in traces for own in trace.by_file())
    missing = [LeftOut(file.name, reason, True) for file in files if file in without]
    evaluation = assess(name, None, traces, f"Its tables were scored against {_amount(traces, data)}.", notes, data)
    return replace(evaluation, left_out=(*evaluation.left_out, *missing))


def _amount(traces: Sequence[Trace], data: LabelledData) -> str:
    return counted(
        sum(len(trace.parts) or 1 for trace in traces),
        "Bonn file" if data.bonn else "segment" if data.segments else "recording",
    )


def _why_unjudged(name: str, model: Model | None, traces: Sequence[Trace]) -> str:
    longest = max(trace.duration for trace in traces)
    if model is None:
        cause = "none of its tables could be used; correct them"
    elif round(longest, 3) < round(model.recipe.shortest_s, 3):
        needed = f"it needs {model.recipe.shortest_s:.3g} s of EEG, and the longest recording has {longest:.3g} s"
        cause = f"{needed}; check --rate, or train a model on segments of this length"
    else:
        cause = "no EEG channel was usable for long enough; check --unit and --eeg, and see what `ictal replay` says"
    return f"{name} could judge nothing, so there are no figures: {cause}"


def _names(given: Sequence[AnyModel], own: Sequence[str]) -> list[str]:
    """Each detector's own name; where two share one, the path that it was given by, or failing that a number."""

    def told_apart(detector: AnyModel, name: str) -> str:
        if name and own.count(name) == 1:
            return name
        return (name or "model") if isinstance(detector, Model) else os.fspath(detector)

    names = list(map(told_apart, given, own))
    return [name if names.count(name) == 1 else f"{name} ({number})" for number, name in enumerate(names, 1)]


def _listed(given: AnyModel | Sequence[AnyModel] | None) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
