"""Running the detector itself over an annotated recording, and keeping what scoring needs."""

from collections.abc import Sequence

import numpy as np

from ictal.detector.detector import Detector
from ictal.detector.options import DetectorOptions
from ictal.evaluation.corpus import Annotated
from ictal.evaluation.scoring import Trace
from ictal.events import Event, SeizureEnd, SeizureStart, Summary, Verdict
from ictal.model.recipe import Model
from ictal.replay.player import Playable
from ictal.spans import Span


class TraceBuilder:
    """Gathers what a detector says into a `Trace`, keeping 16 bytes of each verdict."""

    def __init__(self) -> None:
        self._verdicts = [np.empty((0, 2))]
        self._reported: list[Span] = []
        self._raised: list[Span] = []

    def add(self, events: Sequence[Event], verdicts: Sequence[Verdict]) -> None:
        self._verdicts.append(np.reshape([(verdict.time, verdict.score) for verdict in verdicts], (-1, 2)))
        for event in events:
            if isinstance(event, SeizureStart):
                self._raised_at = event.time
            elif isinstance(event, SeizureEnd):
                self._raised.append((self._raised_at, event.time))
                self._reported += event.spans
            elif isinstance(event, Summary):
                self._summary = event

    def trace(self, recording: Annotated, threshold: float) -> Trace:
        """The trace, once the summary has been added."""
        times, scores = np.concatenate(self._verdicts).T
        summary = self._summary
        return Trace(
            recording,
            times,
            scores,
            threshold,
            summary.duration,
            summary.monitored,
            len(summary.channels),
            tuple(self._reported),
            tuple(self._raised),
        )


def trace_models(
    annotated: Annotated, recording: Playable, models: Sequence[Model], detection: DetectorOptions
) -> list[Trace]:
    """Each model's trace, in one reading of the recording."""
    layout = recording.layout
    detectors = {
        Detector(model, layout.sampling_rate, layout.channels, source=layout.source, **vars(detection)): TraceBuilder()
        for model in models
    }
    for chunk in recording.chunks(60) if detectors else ():
        for detector, builder in detectors.items():
            builder.add(detector.push(chunk.samples, chunk.start), detector.verdicts)
    for detector, builder in detectors.items():
        builder.add(detector.finish(recording.duration), detector.verdicts)
    return [builder.trace(annotated, detector.threshold) for detector, builder in detectors.items()]
