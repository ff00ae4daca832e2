"""The ECG's two places in the pipeline, neither of which can fail or delay a seizure alarm."""

import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from heapq import merge

from ictal.ecg.watcher import HeartWatcher
from ictal.events import Event, FaultEnd, FaultStart
from ictal.signals import Beats, Chunk, CleanEcg, Layout
from ictal.sink import Sink
from ictal.threads import start

FAULT = "heart"

logger = logging.getLogger(__name__)


class GuardedWatcher:
    """Runs the heart's watcher beside the detector. An error in it is a fault, after which it starts afresh."""

    def __init__(self) -> None:
        self.watcher = HeartWatcher()
        self.heart_rate: float | None = None
        self._failed_at: float | None = None

    def step(
        self, work: Callable[[HeartWatcher], None], seizure_events: Sequence[Event], source: str, time: float
    ) -> tuple[Iterable[Event], Beats | None]:
        """Do `work`, and give its beats, and its events among the detector's in order of time."""
        try:
            work(self.watcher)
            events, beats = self.watcher.hand_over()
        except Exception as error:
            logger.exception("%s: watching the heart failed at %.1f s", source, time)
            self.watcher.restart()
            known, self._failed_at, self.heart_rate = self._failed_at is not None, time, None
            message = f"watching the heart failed with {error!r}; seizure detection is not affected"
            fault = FaultStart(source=source, time=time, kind=FAULT, message=message)
            return [*seizure_events, *([] if known else [fault])], None
        if beats:
            self.heart_rate = beats.heart_rate
            if self._failed_at is not None and beats.heart_rate and time > self._failed_at + 10:  # so it cannot flap
                self._failed_at = None
                events.append(FaultEnd(source=source, time=time, kind=FAULT, message="the heart is watched again"))
        return merge(seizure_events, events, key=lambda event: event.time) if events else seizure_events, beats


def wants_clean_ecg(sink: Sink) -> bool:
    """Cleaning costs more than all else that is done with an ECG, so it is done only for a sink that takes it."""
    return getattr(sink.on_clean_ecg, "__func__", None) is not Sink.on_clean_ecg


def load_sidecar(realtime: bool) -> Sink:
    from ictal.ecg.sidecar import Sidecar

    return Sidecar(realtime=realtime)


class SidecarLoader(Sink):
    """Loads the sidecar in the background when an ECG channel first appears, and keeps for it what comes meanwhile.

    Loading takes a second or more. It lets the detector's `warming` finish first: two threads that import SciPy
    slow each other, and can deadlock. Without that, the source is not in real time and waits for the sidecar, so
    that every run gives the same output.
    """

    def __init__(self, warming: Future[None] | None) -> None:
        self._warming = warming
        self._sidecar = Sink()  # Does nothing, until the real one has loaded.
        self._wanted = False
        self._loading: Future[Sink] | None = None
        self._kept: list[Callable[[Sink], None]] = []
        self._source, self._time = "", 0.0

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        self._source = layout.source
        if layout.rows("ecg") and not self._wanted:
            self._wanted, self._loading = True, start(self._load)
        self._pass_on(lambda sidecar: sidecar.on_layout(layout, derivations))
        self._hand_over(wait_for_it=not self._warming)

    def on_chunk(self, chunk: Chunk) -> None:
        self._time = chunk.start
        self._pass_on(lambda sidecar: sidecar.on_chunk(chunk))

    def poll(self) -> list[Event | CleanEcg]:
        self._hand_over(wait_for_it=False)
        if self._loading and self._loading.done() and (error := self._loading.exception()):
            logger.error("the ECG sidecar did not start", exc_info=error)
            self._loading, self._kept = None, []
            message = f"the ECG sidecar did not start: {error!r}; alarms are not affected"
            return [FaultStart(source=self._source, time=self._time, kind="ecg", message=message)]
        return self._sidecar.poll()

    def drain(self) -> None:
        self._hand_over(wait_for_it=True)
        self._sidecar.drain()

    def close(self) -> None:
        self._sidecar.close()

    def _load(self) -> Sink:
        wait([self._warming] if self._warming else [])
        return load_sidecar(realtime=bool(self._warming))

    def _pass_on(self, call: Callable[[Sink], None]) -> None:
        if self._loading:
            self._kept.append(call)
        else:
            call(self._sidecar)

    def _hand_over(self, *, wait_for_it: bool) -> None:
        if self._loading and wait([self._loading], None if wait_for_it else 0).done and not self._loading.exception():
            self._sidecar, self._loading = self._loading.result(), None
            kept, self._kept = self._kept, []
            for call in kept:
                call(self._sidecar)
