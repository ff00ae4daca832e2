"""Scoring a finished model, by running the detector itself over annotated recordings."""

from collections.abc import Sequence

import numpy as np
from joblib import delayed

from ictal.errors import InputError
from ictal.events import Event, SeizureEnd, Summary
from ictal.model.recipe import Model, Sensitivity
from ictal.replay.corpus import Annotated, fingerprint
from ictal.stream.detector import Detector
from ictal.training.figures import assess_alarms, assess_segments
from ictal.training.progress import Progress, quietly, tracked
from ictal.training.results import Assessment, SegmentResult
from ictal.training.scoring import Trace
from ictal.training.segments import is_bonn


def trace_recording(annotated: Annotated, model: Model, sensitivity: Sensitivity = "normal") -> Trace:
    """Run the detector over one recording."""
    recording = annotated.open()
    layout = recording.layout
    detector = Detector(model, layout.sampling_rate, layout.channels, source=layout.source, sensitivity=sensitivity)
    events: list[Event] = []
    verdicts = [np.empty((0, 2))]
    for chunk in recording.chunks():
        events += detector.push(chunk.samples, chunk.start)
        verdicts.append(np.reshape([(verdict.time, verdict.score) for verdict in detector.verdicts], (-1, 2)))
    *closing, summary = detector.finish(recording.duration)
    assert isinstance(summary, Summary)
    times, scores = np.concatenate(verdicts).T
    reported = tuple((event.onset, event.offset) for event in events + closing if isinstance(event, SeizureEnd))
    return Trace(
        annotated,
        times,
        scores,
        detector.threshold,
        summary.duration,
        summary.monitored,
        len(summary.channels),
        reported,
    )


def evaluate_model(
    corpus: Sequence[Annotated], model: Model, sensitivity: Sensitivity = "normal", progress: Progress = quietly
) -> tuple[Assessment, list[InputError]]:
    """How the model does on the recordings that can be read, and what is wrong with each of the others."""
    bonn = is_bonn(corpus)
    jobs = [delayed(_examine)(recording, model, sensitivity) for recording in corpus]
    outcomes = tracked(jobs, "Detecting", progress, prefer="threads" if bonn or len(jobs) == 1 else "processes")
    errors = [outcome for outcome in outcomes if isinstance(outcome, InputError)]
    examined = [outcome for outcome in outcomes if not isinstance(outcome, InputError)]
    if not examined:
        raise errors[0]
    traces = [trace for trace, _ in examined]
    known = set(model.trained_on.fingerprints)
    seen = sum(digest in known for _, digest in examined)
    unjudged = sum(not len(trace.times) for trace in traces)

    notes = []
    if seen:
        notes.append(
            f"{seen} of these {len(traces)} recordings were the model's training data, so the figures flatter it. "
            "Judge it by cross-validation, or on other people."
        )
    if unjudged:
        notes.append(
            f"{unjudged} of the recordings had no window that could be judged. "
            "Their seizures count as missed, and none of them counts as free of seizures."
        )
    assessment = Assessment(
        model=model,
        result=_assess_files(traces) if bonn else assess_alarms(traces, model),
        method=f"The detector was run over {len(traces)} {'Bonn files' if bonn else 'recordings'} "
        f"at {sensitivity} sensitivity.",
        notes=tuple(notes),
        training_recordings=seen,
    )
    return assessment, errors


def _examine(annotated: Annotated, model: Model, sensitivity: Sensitivity) -> tuple[Trace, str] | InputError:
    try:
        return trace_recording(annotated, model, sensitivity), fingerprint(annotated.open())
    except InputError as error:
        return error


def _assess_files(traces: Sequence[Trace]) -> SegmentResult:
    counted = [trace for trace in traces if len(trace.times) or trace.recording.seizures]
    return assess_segments(
        [str(trace.recording.file.bonn_set) for trace in counted],
        np.array([trace.scores.max(initial=0) for trace in counted]),
        np.array([bool(trace.reported) for trace in counted], dtype=bool),
    )
