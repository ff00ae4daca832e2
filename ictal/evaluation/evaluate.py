"""Scoring a finished model, by running the detector itself over annotated recordings."""

from collections.abc import Sequence

import numpy as np
from joblib import delayed

from ictal.detector.detector import Detector
from ictal.detector.options import Sensitivity
from ictal.errors import InputError
from ictal.evaluation.corpus import Annotated, fingerprint, is_bonn
from ictal.evaluation.metrics import assess_alarms, assess_segments, caveats
from ictal.evaluation.results import Assessment, SegmentResult
from ictal.evaluation.scoring import Trace
from ictal.events import Event, SeizureEnd, Summary, Verdict
from ictal.model.recipe import Model
from ictal.progress import Progress, quietly, tracked
from ictal.spans import Span


class TraceBuilder:
    """Gathers what a detector says into a `Trace`, keeping 16 bytes of each verdict."""

    def __init__(self) -> None:
        self._verdicts = [np.empty((0, 2))]
        self._reported: list[Span] = []

    def add(self, events: Sequence[Event], verdicts: Sequence[Verdict]) -> None:
        self._verdicts.append(np.reshape([(verdict.time, verdict.score) for verdict in verdicts], (-1, 2)))
        for event in events:
            if isinstance(event, SeizureEnd):
                self._reported.append((event.onset, event.offset))
            elif isinstance(event, Summary):
                self._summary = event

    def trace(self, recording: Annotated, threshold: float) -> Trace:
        """The trace, once the summary has been added."""
        times, scores = np.concatenate(self._verdicts).T
        summary, reported = self._summary, tuple(self._reported)
        return Trace(
            recording, times, scores, threshold, summary.duration, summary.monitored, len(summary.channels), reported
        )


def trace_recording(annotated: Annotated, model: Model, sensitivity: Sensitivity = "normal") -> Trace:
    """Run the detector over one recording."""
    recording = annotated.open()
    layout = recording.layout
    detector = Detector(model, layout.sampling_rate, layout.channels, source=layout.source, sensitivity=sensitivity)
    builder = TraceBuilder()
    for chunk in recording.chunks():
        builder.add(detector.push(chunk.samples, chunk.start), detector.verdicts)
    builder.add(detector.finish(recording.duration), [])
    return builder.trace(annotated, detector.threshold)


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

    notes = []
    if seen:
        notes.append(
            f"{seen} of these {len(traces)} recordings were the model's training data, so the figures flatter it. "
            "Judge it by cross-validation, or on other people."
        )
    if bonn and model.recipe.input_set.baseline_lag_hops:
        notes.append("This model judges a channel against its own past, which a Bonn file lacks. Use --model bonn.")
    kind = ("Bonn file" if bonn else "recording") + "s" * (len(traces) > 1)
    assessment = Assessment(
        model=model,
        result=_assess_files(traces) if bonn else assess_alarms(traces, model),
        method=f"The detector was run over {len(traces)} {kind} at {sensitivity} sensitivity.",
        notes=(*notes, *caveats(traces)),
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
