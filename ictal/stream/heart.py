"""The ECG sidecar's place among the sinks. Loading it takes a second or more, which no alarm may wait for."""

from collections.abc import Callable
from concurrent.futures import Future, wait

from ictal.events import Event, FaultStart
from ictal.signals import Chunk, CleanEcg, Layout
from ictal.sink import Sink
from ictal.threads import start


def load_sidecar(realtime: bool) -> Sink:
    from ictal.ecg.sidecar import Sidecar

    return Sidecar(realtime=realtime)


class Heart(Sink):
    """Loads the sidecar in the background when an ECG channel first appears, and keeps for it what comes meanwhile.

    It lets the detector's `warming` finish first: two threads that import SciPy slow each other, and can deadlock.
    Without that, the source is not in real time and waits for the sidecar, so that every run gives the same output.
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

    def on_event(self, event: Event) -> None:
        self._pass_on(lambda sidecar: sidecar.on_event(event))

    def poll(self) -> list[Event | CleanEcg]:
        self._hand_over(wait_for_it=False)
        if self._loading and self._loading.done() and (error := self._loading.exception()):
            self._loading, self._kept = None, []
            message = f"the ECG sidecar did not start: {error!r}; seizure detection is not affected"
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
