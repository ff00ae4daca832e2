"""Cleaning the ECG beside the detector, on a thread of its own, so that nothing it does can touch an alarm."""

import logging
from collections import deque
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from time import monotonic

import numpy as np

import ictal.ecg.ica  # noqa: F401 - loaded with the sidecar, so that no chunk waits for it
from ictal.ecg.denoise import Denoiser
from ictal.events import Event, FaultEnd, FaultStart
from ictal.signals import Chunk, CleanEcg, Floats, Layout
from ictal.sink import Sink
from ictal.threads import Worker

FAULT = "ecg"
MAX_BACKLOG_S = 60.0
"""During a fault, chunks are skipped while this much signal waits."""
RECOVERY_S = 10.0
"""A fault ends after this much signal without a failure."""

# On the wall's clock.
SLOW_S = 2.0
"""A chunk that waits this long is a fault."""
PATIENCE_S = 30.0
"""The longest wait for a chunk at full speed."""
PARTING_S = 2.0
"""The longest wait at the end of a real-time source."""

Work = Layout | Chunk | None
"""None stands for the source's end."""
Output = list[Event | CleanEcg]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Submission:
    time: float
    layout: Layout
    output: Future[Output]
    submitted: float = field(default_factory=monotonic)


class Sidecar(Sink):
    """Hands over clean ECG, and its own faults.

    A `realtime` source is never made to wait. Any other would outrun the thread, so there `poll` waits for the chunk
    whose alarms have just gone out, and every run gives the same output. A thread that hangs is waited for only once.
    """

    def __init__(self, *, realtime: bool = True) -> None:
        self._realtime = realtime
        self._layout = Layout("", 1.0, ())
        self._time = 0.0
        self._failed_at: float | None = None
        self._hung = False
        self._jobs: deque[_Submission] = deque()
        self._worker, self._cleaner = Worker("ecg"), _Cleaner()

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        self._layout = layout
        self._submit(layout)

    def on_chunk(self, chunk: Chunk) -> None:
        self._time = chunk.start + chunk.samples.shape[1] / self._layout.sampling_rate
        rows = self._layout.rows("ecg")
        if rows and (self._failed_at is None or self._backlog_s() <= MAX_BACKLOG_S):
            self._submit(replace(chunk, samples=chunk.samples[rows]))

    def poll(self) -> Output:
        if not self._realtime:
            self._await(PATIENCE_S)
        output: Output = []
        while self._jobs and self._jobs[0].output.done():
            job = self._jobs.popleft()
            if error := job.output.exception():
                logger.error("cleaning the ECG failed", exc_info=error)
                output += self._fault(f"cleaning the ECG failed with {error!r}")
            elif job.layout is self._layout:  # older blocks no longer fit the sinks
                output += job.output.result()
        self._hung = self._hung and bool(self._jobs)
        if self._hung or (self._jobs and monotonic() - self._jobs[0].submitted > SLOW_S):
            output += self._fault("cleaning the ECG cannot keep up")
        elif output and self._failed_at is not None and self._time - self._failed_at >= RECOVERY_S:
            self._failed_at = None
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
        self._jobs.append(_Submission(self._time, self._layout, self._worker.submit(self._cleaner.do, work)))

    def _await(self, seconds: float) -> None:
        if self._jobs and not self._hung:
            self._hung = bool(wait([self._jobs[-1].output], seconds).not_done)

    def _backlog_s(self) -> float:
        return self._time - self._jobs[0].time if self._jobs else 0.0

    def _fault(self, what: str) -> Output:
        known, self._failed_at = self._failed_at is not None, self._time
        message = f"{what}; alarms are not affected"
        return [] if known else [FaultStart(source=self._layout.source, time=self._time, kind=FAULT, message=message)]


class _Cleaner:
    """What the thread owns."""

    def __init__(self) -> None:
        self._sampling_rate = 0.0
        self._stream: CleanStream | None = None

    def do(self, work: Work) -> Output:
        match work:
            case Chunk():
                # Taken out while it works, so that after a failure the next chunk starts afresh.
                stream, self._stream = self._stream, None
                stream = stream or CleanStream(len(work.samples), self._sampling_rate)
                blocks = stream.push(work)
                self._stream = stream
                return [*blocks]
            case Layout():
                self._sampling_rate, self._stream = work.sampling_rate, None
                return []
            case None:
                stream, self._stream = self._stream, None
                return [*stream.flush()] if stream else []


class CleanStream:
    """Cleans consecutive chunks of ECG leads. Each clean sample keeps the time and the stamp of its raw one."""

    def __init__(self, n_leads: int, sampling_rate: float) -> None:
        self._denoiser = Denoiser(n_leads, sampling_rate)
        self._sampling_rate = sampling_rate
        self._times = np.empty(0)  # of the samples that the denoiser still holds, as are the stamps
        self._stamps = np.empty(0)

    def push(self, chunk: Chunk) -> list[CleanEcg]:
        after_gap = len(self._times) and (chunk.start - self._times[-1]) * self._sampling_rate > 1.5
        blocks = self.flush() if after_gap else []
        self._times = np.append(self._times, chunk.start + np.arange(chunk.samples.shape[1]) / self._sampling_rate)
        if chunk.stamps is not None:
            self._stamps = np.append(self._stamps, chunk.stamps)
        return blocks + [self._on_clock(samples) for samples in self._denoiser.push(chunk.samples)]

    def flush(self) -> list[CleanEcg]:
        """Hand over what is held back. What was learnt of the heart is kept for the chunks after a gap."""
        return [self._on_clock(samples) for samples in self._denoiser.flush()]

    def _on_clock(self, samples: Floats) -> CleanEcg:
        count = samples.shape[1]
        chunk = Chunk(samples, float(self._times[0]), self._stamps[:count] if len(self._stamps) else None)
        self._times, self._stamps = self._times[count:], self._stamps[count:]
        return CleanEcg(chunk, None)  # the pipeline adds the heart rate
