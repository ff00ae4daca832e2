"""Signs of life for a watcher outside. They are given from the detector's own loop, so they stop if it hangs."""

import os
import socket
import time
from contextlib import suppress
from threading import Event as Flag

import psutil

from ictal.events import Event, FaultStart, Note
from ictal.signals import Chunk, CleanEcg, Layout
from ictal.sink import Sink
from ictal.stream.notify.delivery import Courier, Route
from ictal.stream.notify.messages import compose

HEARTBEAT_S = 15.0


class Heartbeat(Sink):
    def __init__(self, route: Route, period: float = HEARTBEAT_S) -> None:
        self._courier, self._period = Courier(route), period
        self._due, self._source, self._time = 0.0, "LSL", 0.0

    def on_chunk(self, chunk: Chunk) -> None:
        self._time = chunk.start

    def on_event(self, event: Event) -> None:
        self._source = event.source

    def poll(self) -> list[Event | CleanEcg]:
        if time.monotonic() >= self._due and not self._courier.waiting:
            self._due = time.monotonic() + self._period
            self._courier.post(compose(Note(source=self._source, time=self._time, message="alive"), ""))
        return [*self._courier.news(self._source, self._time)]

    def close(self) -> None:
        self._courier.close()


class Watchdog(Sink):
    """Speaks systemd's notification protocol to the socket that it names in NOTIFY_SOCKET."""

    def __init__(self, address: str) -> None:
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        timeout = os.environ.get("WATCHDOG_USEC", "")
        self._period = min(int(timeout) / 4e6, 1.0) if timeout.isdecimal() else 1.0
        self._due, self._ready = 0.0, False

    def poll(self) -> list[Event | CleanEcg]:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self._period
            self._ready = self._ready or self._say("READY=1")
            self._say("WATCHDOG=1")
        return []

    def close(self) -> None:
        self._say("STOPPING=1")
        self._socket.close()

    def _say(self, state: str) -> bool:
        with suppress(OSError):  # if systemd hears nothing, its own time-out is the report
            return bool(self._socket.sendto(state.encode(), self._address))
        return False


class WardTie(Sink):
    """Ends a bed's run if its ward has died, and says so on every route. Else a new ward would watch the bed twice."""

    def __init__(self, ward_pid: int, stop: Flag) -> None:
        self._ward, self._stop = psutil.Process(ward_pid), stop
        self._due, self._source, self._time = 0.0, "LSL", 0.0

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        self._source = layout.source

    def on_chunk(self, chunk: Chunk) -> None:
        self._time = chunk.start

    def poll(self) -> list[Event | CleanEcg]:
        if time.monotonic() < self._due or self._stop.is_set():
            return []
        self._due = time.monotonic() + 1
        with suppress(psutil.NoSuchProcess):
            if self._ward.is_running() and self._ward.status() != psutil.STATUS_ZOMBIE:
                return []
        self._stop.set()
        message = "`ictal ward` has died, so this bed is no longer watched; start it again"
        return [FaultStart(source=self._source, time=self._time, kind="stopped", message=message)]
