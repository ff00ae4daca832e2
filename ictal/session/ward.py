"""Keeping one `ictal live` process going for each bed."""

import json
import logging
import math
import os
import secrets
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO, Any

from ictal.console import say
from ictal.errors import InputError
from ictal.events import Event, FaultEnd, FaultStart, HeartPauseEnd
from ictal.monitor.server import Server
from ictal.monitor.ward import BedLink, WardSite
from ictal.session.live import WARD_VARIABLE, BedSettings
from ictal.session.options import Address
from ictal.session.session import MONITOR_IS_AT
from ictal.stream.bed import BedMemory
from ictal.stream.notify.dispatcher import LASTING_S, Dispatcher
from ictal.stream.notify.messages import labelled_json
from ictal.stream.notify.targets import alarm_routes, apart, kill_with_children
from ictal.stream.terminal import line, ring_bell, write
from ictal.threads import Worker, start

logger = logging.getLogger(__name__)

HUNG_S = 10.0
"""A detector that has shown no sign of life for this long is killed."""
STARTING_S = 120.0
"""The same for one that has not served its page yet."""
RESTART_PAUSES_S = (0.0, 1.0, 2.0, 5.0, 15.0)
"""The wait after each start in a row that failed; the last holds from then on."""
_TICK_S = 0.1
_LAST_WORDS_S = 0.1
_STOP_S = 3.0  # `live` ends within two seconds of a signal.


class Bed:
    """One bed's process. `tend` never waits, so that no bed holds up another."""

    def __init__(self, path: Path, settings: BedSettings, printer: Worker, *, as_json: bool) -> None:
        options = settings.options
        self.link = BedLink(options.label)
        self.finished = False
        self._printer, self._as_json = printer, as_json
        self._arguments = [str(path.absolute()), f"--label={options.label}", *["--json"] * as_json]
        try:
            routes = alarm_routes(options.notify, options.on_alarm)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        memory = BedMemory(f"ward's {settings.name}" if options.notify else None)  # The bed's process has its own.
        self._dispatcher = Dispatcher(routes, options.label, memory=memory)
        self._ends_at = time.monotonic() + (settings.duration or math.inf)
        self._process: subprocess.Popen[bytes] | None = None
        self._readers: list[Future[None]] = []
        self._started_at = self._due = 0.0
        self._failed_starts = 0
        self._complaint = ""
        self._hung = self._down = self._sounding = False
        self._alarms: dict[str, float] = {}
        """The onset of the seizure and of the pause that the bed's process has not seen to end."""

    def tend(self, now: float) -> None:
        process, link = self._process, self.link
        answered = link.heard_at > self._started_at
        if answered:
            self._alarms = link.last["ongoing"]
        if process is None:
            if now >= self._due and not self.finished:
                self._start(now)
        elif process.poll() is not None:
            self._ended(process.returncode, now, answered=answered)
        elif now - max(link.well_at, self._started_at) > (HUNG_S if answered else STARTING_S):
            self._hung = True
            kill_with_children(process.pid)
        elif answered and self._down:
            self._down = False
            self._report(FaultEnd, kind="detector", message="the detector is running again")
        elif answered and now - self._started_at > LASTING_S:  # One that dies again and again is one lasting fault.
            self._dispatcher.working()
        self._dispatcher.poll()
        was_sounding, self._sounding = self._sounding, link.last.get("unacknowledged") in ("seizure", "pause")
        if self._sounding and not was_sounding:
            self._printer.submit(ring_bell)

    def excuse(self, now: float) -> None:
        """The ward itself has not run for a while, so the silence says nothing of this bed."""
        self.link.well_at = now

    def ask_to_stop(self) -> None:
        if self._process:
            with suppress(OSError):
                self._process.send_signal(getattr(signal, "CTRL_BREAK_EVENT", signal.SIGTERM))

    def close(self, deadline: float) -> None:
        if process := self._process:
            try:
                process.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                logger.warning("%s did not stop when asked", self.link.label)
                kill_with_children(process.pid)
                process.wait()
        wait([*self._readers, start(self._dispatcher.close)], 0.5)

    def _start(self, now: float) -> None:
        # -P keeps a module in the working folder from standing in for one of ours, unless that is where ictal is.
        python = [sys.executable, *["-P"] * (Path(__file__).parents[2] != Path.cwd())]
        command = [*python, "-m", "ictal", "live", *self._arguments, "--monitor", "--host=127.0.0.1", "--port=0"]
        environment = {"OMP_NUM_THREADS": "1", **os.environ}
        environment |= {WARD_VARIABLE: str(os.getpid()), "PYTHONIOENCODING": "utf-8"}
        environment["ICTAL_TOKEN"] = secrets.token_urlsafe()  # It is worthless to whoever takes a dead bed's port.
        environment.pop("NOTIFY_SOCKET", None)  # systemd watches the ward, and the ward its beds.
        self._started_at, self._complaint, self._hung, self._alarms = now, "", False, {}
        try:
            self._process = process = subprocess.Popen(
                command, env=environment, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, **apart()
            )
        except OSError as error:
            logger.debug("%s could not be started", self.link.label, exc_info=True)
            self._complaint = str(error)
            self._ended(1, now, answered=False)
            return
        self._readers = [
            start(partial(_read_lines, process.stdout, self._on_event_line)),
            start(partial(_read_lines, process.stderr, self._on_note_line)),
        ]

    def _ended(self, status: int, now: float, *, answered: bool) -> None:
        wait(self._readers, _LAST_WORDS_S)
        link = self.link
        self._process = link.url = None
        if now >= self._ends_at:
            self.finished, link.problem = True, "Its duration is over. Nobody is being watched."
            return
        # A process that was killed is started at once. One that gave up by itself would only do so again.
        gave_up = status > 0 or not answered
        self._failed_starts = self._failed_starts + 1 if gave_up and now - self._started_at < LASTING_S else 0
        self._due = now + RESTART_PAUSES_S[min(self._failed_starts, len(RESTART_PAUSES_S) - 1)]
        cause = f"stopped ({self._complaint})" if self._complaint and status > 0 else f"ended with status {status}"
        cause = "hung" if self._hung else cause
        link.problem = f"The detector {cause}, and is being started again. Nobody is being watched."
        if "pause" in self._alarms:
            self._report(HeartPauseEnd, reason="signal_lost", onset=self._alarms["pause"], offset=link.last["now"])
        if "seizure" in self._alarms:
            self._dispatcher.new_seizure()
            self._report(FaultStart, kind="evidence_lost", message=f"the detector {cause} during the seizure")
        if not self._down:
            self._down = True
            self._report(
                FaultStart, kind="detector", message=f"the detector {cause}; nobody is watched until it is back"
            )

    def _report(self, change: type[Event], **fields: Any) -> None:
        """What the bed's process cannot say itself. It goes along the bed's own routes like any other event."""
        label, utc = self.link.label, datetime.now(UTC).isoformat(timespec="milliseconds")
        event = change(source=label, time=0.0, utc=utc, **fields)
        self._dispatcher.on_event(event)
        self._printer.submit(write, labelled_json(event, label) if self._as_json else line(event, label))

    def _on_event_line(self, text: str) -> None:
        if self._as_json:
            with suppress(ValueError):  # the last line of a process that was killed
                self._printer.submit(write, json.dumps(json.loads(text) | {"label": self.link.label}))
        else:
            self._printer.submit(write, text)

    def _on_note_line(self, text: str) -> None:
        label = self.link.label
        if text.startswith(MONITOR_IS_AT):
            self.link.url = text.removeprefix(MONITOR_IS_AT).strip()
            return
        if text.startswith("ictal: "):
            self._complaint = text.removeprefix("ictal: ")
        self._printer.submit(say, f"{label}: {text.removeprefix(f'{label}: ')}")


def _read_lines(pipe: IO[bytes] | None, on_line: Callable[[str], None]) -> None:
    assert pipe
    with pipe:
        for raw in pipe:
            on_line(raw.decode(errors="replace").rstrip("\r\n"))


def run_ward(
    settings: Mapping[Path, BedSettings], address: Address, *, duration: float = math.inf, as_json: bool = False
) -> None:
    """Watch the beds of these settings files on one page, until the duration is over or KeyboardInterrupt is raised."""
    _check_beds(settings)
    printer, ends_at = Worker("ward-terminal"), time.monotonic() + duration
    beds = [Bed(path, bed, printer, as_json=as_json) for path, bed in settings.items()]
    site = WardSite([bed.link for bed in beds])
    with ExitStack() as stack:
        server = Server(site, earlier_port=site.memory.load("port", int), **vars(address))
        stack.callback(lambda: wait([start(printer.shutdown)], 0.5))
        stack.enter_context(closing(server))
        stack.callback(_stop, beds)
        say(f"The ward is at {server.url}")
        _compile()
        watchdog, before = _watchdog(stack), time.monotonic()
        while (now := time.monotonic()) < ends_at and not all(bed.finished for bed in beds):
            for bed in beds:
                if now - before > HUNG_S / 2:
                    bed.excuse(now)
                bed.tend(now)
            watchdog()
            before = now
            time.sleep(_TICK_S)


def _check_beds(settings: Mapping[Path, BedSettings]) -> None:
    for label, count in Counter(bed.options.label for bed in settings.values()).items():
        if count > 1:
            files = " and ".join(str(path) for path, bed in settings.items() if bed.options.label == label)
            raise InputError(f"{files} have the same label, {label!r}; give each bed its own")
    unnamed = [path for path, bed in settings.items() if not bed.reading.stream]
    if 0 < len(unnamed) < len(settings):
        raise InputError(f'{unnamed[0]} names no stream, so it could take another bed\'s; add a line: stream = "NAME"')
    sources = [(bed.reading.stream, bed.reading.eeg) for bed in settings.values()]
    labels = [bed.options.label for bed in settings.values()]
    if alike := [label for label, source in zip(labels, sources, strict=True) if sources.count(source) > 1]:
        say(f"{', '.join(alike)}: two beds name the same stream and channels, so they will show the same EEG")


def _compile() -> None:
    """On a first run, the beds would each compile the same code, and all be many times as long about it."""
    from ictal.model.file import load_model
    from ictal.stream.pipeline import warm_up

    compiling = start(lambda: warm_up(load_model("scalp")))
    if wait([compiling], 10).not_done:
        say("Still getting ready, which takes longest on the first run. No bed is watched until then.")
    while wait([compiling], _TICK_S).not_done:  # In short waits, since Windows hears Ctrl-C only between them.
        pass


def _watchdog(stack: ExitStack) -> Callable[[], object]:
    from ictal.stream.notify.liveness import Watchdog

    address = os.environ.get("NOTIFY_SOCKET")
    return stack.enter_context(closing(Watchdog(address))).poll if address else list


def _stop(beds: list[Bed]) -> None:
    for bed in beds:
        bed.ask_to_stop()
    deadline = time.monotonic() + _STOP_S + 0.25 * len(beds)
    for bed in beds:
        bed.close(deadline)
