"""Watching an LSL amplifier: what `ictal.watch` and `ictal live` share."""

import math
import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event as Flag
from typing import TYPE_CHECKING

from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.console import say
from ictal.detector.options import DetectorOptions, MontageChoice, Sensitivity
from ictal.errors import InputError, UsageError
from ictal.events import Event, Summary
from ictal.session.options import DEFAULT_WATCH, Address, WatchOptions
from ictal.session.session import Session
from ictal.session.stopping import Stopper
from ictal.signals import CleanEcg, Layout
from ictal.sink import Sink
from ictal.stream.terminal import say_soon
from ictal.threads import start

if TYPE_CHECKING:
    from ictal.model.recipe import Model

WARD_VARIABLE = "ICTAL_WARD"
"""In the environment of a bed's process, the process id of the ward that started it."""
_WARD_GATHER_S = 0.1
"""Most of a bed's cost is for each chunk, and a person does not notice this delay."""
PUBLISH_GATHER_S = 0.003
"""A program that acts on the LSL markers does notice it."""
_SLOW_START_S = 10.0
_STOP_S = 3.0


@dataclass(frozen=True)
class BedSettings:
    """All that `ictal live` is told."""

    reading: SourceOptions = DEFAULT_OPTIONS
    options: WatchOptions = DEFAULT_WATCH
    duration: float | None = None
    record: bool = False
    heartbeat: str | None = None

    def __post_init__(self) -> None:
        if self.duration is not None and not self.duration > 0:
            raise UsageError(f"--duration {self.duration:g} is no length of time; give seconds above 0")

    @property
    def name(self) -> str:
        """What makes two runs the same bed's, so that the second has the first's page and standing alarms."""
        label = self.options.label
        return f"bed {label}" if label else f"amplifier {self.reading.stream!r} {self.reading.eeg!r}"


def watch_amplifier(
    bed: BedSettings,
    *,
    model: "Model | None" = None,
    sinks: Sequence[Sink] = (),
    stopper: Stopper | None = None,
    terminal: bool = True,
) -> Summary:
    """Watch until a signal, `stopper` or the duration ends it. With `terminal`, it is the command's own run."""
    from ictal.stream.lsl.inlet import GATHER_S
    from ictal.stream.lsl.source import LiveSource
    from ictal.stream.lsl.table import Announcer
    from ictal.stream.notify.liveness import Heartbeat, WardTie, Watchdog
    from ictal.stream.notify.targets import heartbeat_route

    ward = os.environ.pop(WARD_VARIABLE, None) if terminal else None
    gather = PUBLISH_GATHER_S if bed.options.publish else _WARD_GATHER_S if ward else GATHER_S
    source, stopper = LiveSource(bed.reading, bed.duration or math.inf, gather=gather), stopper or Stopper(Flag())
    unnamed = not (bed.options.label or bed.reading.stream)
    session = Session(
        bed.options, name=source.intake.name, bed=bed.name, any_amplifier=unnamed, stopper=stopper, terminal=terminal
    )
    sinks = [*sinks, *([Heartbeat(heartbeat_route(bed.heartbeat))] if bed.heartbeat else [])]
    if terminal:
        sinks += [Announcer(lambda: source.intake.probe, bed.options.detection.montage), _Readiness(session.ready)]
        if address := os.environ.get("NOTIFY_SOCKET"):
            sinks.append(Watchdog(address))
        if ward:
            sinks.append(WardTie(int(ward), stopper.stop))
    summary = session.watch(iter(source), model, sinks, record=bed.record)
    if source.ran_out and not source.intake.begun:
        wanted = f"the stream {bed.reading.stream!r}" if bed.reading.stream else "any amplifier"
        raise InputError(
            f"no samples came from {wanted} in {bed.duration:g} s; `ictal streams` shows what can be reached"
        )
    return summary


class _Readiness(Sink):
    """Says "Watching" once that is true: samples come, and the detector's code has been compiled."""

    def __init__(self, ready: Flag) -> None:
        self._ready = ready
        self._line: str | None = None
        self._closed = False
        start(self._explain_delay)

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        watched = f"{len(derivations)} derivation{'s' * (len(derivations) != 1)}" if derivations else "only the heart"
        self._line = f"Watching {layout.source!r}: {watched}"

    def poll(self) -> list[Event | CleanEcg]:
        if (line := self._line) and self._ready.is_set():
            self._line = None
            say_soon(line)
        return []

    def close(self) -> None:
        self._closed = True

    def _explain_delay(self) -> None:
        if not self._ready.wait(_SLOW_START_S) and not self._closed:
            say("Still getting ready, which takes longest on the first run. No seizure is detected until then.")


class _Forwarder(Sink):
    def __init__(self, forward: Callable[[Event], None]) -> None:
        self._forward = forward

    def on_event(self, event: Event) -> None:
        self._forward(event)


def watch(
    stream: str | None = None,
    *,
    model: "str | os.PathLike[str] | Model" = "scalp",
    sensitivity: Sensitivity = "normal",
    threshold: float | None = None,
    montage: MontageChoice = "auto",
    unit: str | None = None,
    eeg: Sequence[str] = (),
    ecg: Sequence[str] = (),
    duration: float | None = None,
    label: str = "",
    out: str | os.PathLike[str] | None = None,
    record: bool = False,
    monitor: bool = False,
    port: int | None = None,
    publish: bool = False,
    notify: str | Sequence[str] = (),
    on_alarm: str | None = None,
    heartbeat: str | None = None,
) -> Generator[Event, None, None]:
    """Watch an LSL amplifier, and yield each event as it happens.

    It waits for the amplifier, and finds it again whenever it is lost. Detection runs on a thread of its own, so a slow
    loop delays no alarm and loses no event. Closing the generator, or letting go of it, ends the run in two seconds.

    Parameters
    ----------
    stream : str, optional
        The stream's name, its ``source_id``, or ``name@host``. Needed only where there are several amplifiers.
    model : str, path or Model
        A shipped model's name, a model file, or a loaded model.
    sensitivity : {"low", "normal", "high"}
        Higher catches more seizures, and raises more false alarms.
    threshold : float, optional
        The score that raises an alarm, in place of the model's own.
    montage : {"auto", "as-recorded"}
        Whether to form bipolar chains from referential channels.
    unit : str, optional
        The unit of EEG and ECG, such as ``"V"`` or ``"0.1uV"``, in place of the stream's own.
    eeg, ecg : sequence of str
        These channels, by label or by number from 1, in place of those that ictal would choose.
    duration : float, optional
        Seconds of the wall clock after which the run ends. By default it goes on.
    label : str
        The bed or room, for messages, the page and the report.
    out : path, optional
        Where to make the run's folder of events, clips and report. Without it nothing is kept, unless `record` or
        `monitor` needs a folder, which is then made in ``ictal-runs``.
    record : bool
        Keep the whole signal as XDF.
    monitor : bool
        Serve the live page on this machine. Its address is printed to standard error.
    port : int, optional
        The page's port.
    publish : bool
        Send events, status and clean ECG as LSL streams.
    notify : str or sequence of str
        Apprise URLs to send alarms and lasting faults to.
    on_alarm : str, optional
        A command to run for alarms and lasting faults.
    heartbeat : str, optional
        A web address to fetch every 15 s while the detector is alive.

    Yields
    ------
    Event
        What ``ictal live --json`` prints, as objects. A run that reaches its `duration` ends with a ``summary``.
        An amplifier that is missing or lost is a ``fault_start``, and no error.

    Raises
    ------
    InputError
        If an argument cannot be used, if several streams could be the amplifier, or if no sample came in `duration`.

    Examples
    --------
    >>> events = ictal.watch(stream="amp", label="Bed 3")  # Nothing starts until the loop does.
    >>> for event in events:  # doctest: +SKIP
    ...     if event.event == "seizure_start":
    ...         print(event.utc, event.description)
    >>> events.close()
    """
    from ictal.model.file import load_model
    from ictal.model.recipe import Model

    options = WatchOptions(
        detection=DetectorOptions(sensitivity=sensitivity, threshold=threshold, montage=montage),
        out=None if out is None else Path(out),
        monitor=monitor,
        address=Address(port=port),
        publish=publish,
        notify=(notify,) if isinstance(notify, str) else tuple(notify),
        on_alarm=on_alarm,
        label=label,
    )
    reading = SourceOptions(stream=stream, unit=unit, eeg=eeg, ecg=ecg)
    bed = BedSettings(reading, options, duration, record, heartbeat)
    return _events_of(bed, model if isinstance(model, Model) else load_model(model))


def _events_of(bed: BedSettings, model: "Model") -> Generator[Event, None, None]:
    events: SimpleQueue[Event] = SimpleQueue()
    stopper, sinks = Stopper(Flag()), [_Forwarder(events.put)]
    running = start(lambda: watch_amplifier(bed, model=model, sinks=sinks, stopper=stopper, terminal=False))
    try:
        while not (running.done() and events.empty()):
            try:
                event = events.get(timeout=0.1)  # On Windows, Ctrl-C cannot end a wait that has no time-out.
            except Empty:
                continue
            yield event
        running.result()
    finally:
        stopper.hurry()
        wait([running], _STOP_S)  # While Python exits, that thread never ends.
