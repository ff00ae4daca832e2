"""Cleaning the ECG beside the detector, on a thread of its own, so that nothing it does can touch an alarm."""

from collections import deque
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from time import monotonic

from ictal.ecg.heart_rate import Pulse
from ictal.ecg.stream import CleanStream
from ictal.events import Event, FaultEnd, FaultStart, HeartRate, SeizureEnd
from ictal.signals import Chunk, CleanEcg, Layout
from ictal.sink import Sink
from ictal.threads import Worker

FAULT = "ecg"
BEFORE_S = 60.0
"""The heart rate before a seizure is that of this long before its onset."""
MAX_BACKLOG_S = 60.0
"""During a fault, chunks are skipped while this much signal waits."""
RECOVERY_S = 10.0
"""A fault ends after this much signal without trouble."""

# On the wall's clock.
SLOW_S = 2.0
"""A chunk that waits this long is a fault."""
PATIENCE_S = 30.0
"""The longest wait for a chunk at full speed."""
PARTING_S = 2.0
"""The longest wait at the end of a real-time source."""

Work = Layout | Chunk | SeizureEnd | None
"""None stands for the source's end."""
Output = list[Event | CleanEcg]


@dataclass(frozen=True)
class _Job:
    work: Work
    time: float
    layout: Layout
    output: Future[Output]
    submitted: float = field(default_factory=monotonic)


class Sidecar(Sink):
    """Hands over clean ECG, a heart rate after each seizure, and its own faults.

    A `realtime` source is never made to wait. Any other would outrun the thread, so there `poll` waits for the chunk
    whose alarms have just gone out, and every run gives the same output. A thread that hangs is waited for only once.
    """

    def __init__(self, *, realtime: bool = True) -> None:
        self._realtime = realtime
        self._layout = Layout("", 1.0, ())
        self._time = 0.0
        self._trouble_time: float | None = None
        self._hung = False
        self._jobs: deque[_Job] = deque()
        self._worker, self._cleaner = Worker("ecg"), _Cleaner()

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        self._layout = layout
        self._submit(layout)

    def on_chunk(self, chunk: Chunk) -> None:
        self._time = chunk.start + chunk.samples.shape[1] / self._layout.sampling_rate
        rows = self._layout.rows("ecg")
        if rows and (self._trouble_time is None or self._backlog_s() <= MAX_BACKLOG_S):
            self._submit(replace(chunk, samples=chunk.samples[rows]))

    def on_event(self, event: Event) -> None:
        if isinstance(event, SeizureEnd):
            self._submit(event)

    def poll(self) -> Output:
        if not self._realtime:
            self._await(PATIENCE_S)
        output: Output = []
        while self._jobs and self._jobs[0].output.done():
            job = self._jobs.popleft()
            if error := job.output.exception():
                output += self._trouble(f"cleaning the ECG failed with {error!r}")
            elif job.layout is self._layout or isinstance(job.work, SeizureEnd):  # older blocks no longer fit the sinks
                output += job.output.result()
        self._hung = self._hung and bool(self._jobs)
        if self._hung or (self._jobs and monotonic() - self._jobs[0].submitted > SLOW_S):
            output += self._trouble("cleaning the ECG cannot keep up")
        elif output and self._trouble_time is not None and self._time - self._trouble_time >= RECOVERY_S:
            self._trouble_time = None
            output.append(
                FaultEnd(source=self._layout.source, time=self._time, kind=FAULT, message="clean ECG is back")
            )
        return output

    def drain(self) -> None:
        self._submit(None)
        self._await(PARTING_S if self._realtime else PATIENCE_S)

    def close(self) -> None:
        self._worker.shutdown(wait=False)

    def _submit(self, work: Work) -> None:
        self._jobs.append(_Job(work, self._time, self._layout, self._worker.submit(self._cleaner.do, work)))

    def _await(self, seconds: float) -> None:
        if self._jobs and not self._hung:
            self._hung = bool(wait([self._jobs[-1].output], seconds).not_done)

    def _backlog_s(self) -> float:
        return self._time - self._jobs[0].time if self._jobs else 0.0

    def _trouble(self, what: str) -> Output:
        known, self._trouble_time = self._trouble_time is not None, self._time
        message = f"{what}; seizure detection is not affected"
        return [] if known else [FaultStart(source=self._layout.source, time=self._time, kind=FAULT, message=message)]


class _Cleaner:
    """What the thread owns."""

    def __init__(self) -> None:
        self._pulse = Pulse()
        self._sampling_rate = 0.0
        self._stream: CleanStream | None = None

    def do(self, work: Work) -> Output:
        match work:
            case Chunk():
                # Taken out while it works, so that after a failure the next chunk starts afresh.
                stream, self._stream = self._stream, None
                stream = stream or CleanStream(len(work.samples), self._sampling_rate, self._pulse)
                blocks = stream.push(work)
                self._stream = stream
                return [*blocks]
            case SeizureEnd():
                return [*(self._finish() if work.reason == "source_ended" else []), self._heart_rate(work)]
            case Layout():
                self._sampling_rate = work.sampling_rate
                self._finish()
                return []
            case None:
                return self._finish()

    def _finish(self) -> Output:
        stream, self._stream = self._stream, None
        return [*stream.flush()] if stream else []

    def _heart_rate(self, seizure: SeizureEnd) -> HeartRate:
        return HeartRate(
            source=seizure.source,
            time=seizure.time,
            onset=seizure.onset,
            before=self._pulse.between(seizure.onset - BEFORE_S, seizure.onset),
            during=self._pulse.between(seizure.onset, seizure.offset),
        )
