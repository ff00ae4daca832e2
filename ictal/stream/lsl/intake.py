"""From what an amplifier sends, whenever it sends it, to a detector's source. No I/O: the caller gives the time."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import numpy as np

from ictal.channels.options import SourceOptions
from ictal.channels.roles import channels_of
from ictal.channels.units import Scaling, amplitudes, choose_scaling
from ictal.errors import InputError
from ictal.events import Event, FaultEnd, FaultStart, Note
from ictal.io.clock import SampleClock, Stamps, Stretch
from ictal.io.stream_info import Description
from ictal.signals import MIN_RATE_HZ, Chunk, Floats, Layout, Role, Tick

STALL_S = 2.0
BEHIND_S = 2.5
PROBE_S = 1.5
AGREEING_LOOKS = 3
"""So many in a row change a unit that EEG has vouched for, or put it beyond doubt."""

_RECOVERED = {
    "no_data": "samples are arriving",
    "behind": "the detector has caught up",
    "clock": "the time stamps are rising steadily",
    "wrong_rate": "samples arrive at the declared rate",
}

Items = Iterator[Layout | Chunk | Tick | Event]


@dataclass(frozen=True, eq=False)
class Delivery:
    """Raw `(channels, samples)`, as they came from the amplifier."""

    samples: Floats
    stamps: Stamps
    arrived: float
    more: bool = False
    """Whether others are still queued behind them."""


def roles_of(description: Description, options: SourceOptions) -> list[Role]:
    """The role of each of a stream's channels. Raises InputError if none is EEG or ECG."""
    roles = description.roles(options.eeg, options.ecg)
    if "eeg" not in roles and "ecg" not in roles:
        labels = ", ".join(description.labels)
        raise InputError(f"{description.name!r} has no EEG channel among {labels}; name them with --eeg")
    return roles


class UnitProbe:
    """One connection's channels and units.

    A stream often starts before the cap is on, so the units are checked for as long as they are in any doubt.
    """

    def __init__(self, description: Description, options: SourceOptions) -> None:
        self.description = replace(description, rate=options.rate or description.rate)
        self.roles = roles_of(description, options)
        self.channels = channels_of(
            description.labels, description.kinds, description.units, self.roles, named=bool(options.eeg)
        )
        self.scaling: Scaling | None = None
        self.amplitudes: Floats = np.zeros(len(self.roles))
        """In microvolts for EEG and ECG, as they were when the units were last changed."""
        self._unit = options.unit
        self._pending: list[Floats] = []
        self._recent: deque[Scaling] = deque(maxlen=AGREEING_LOOKS)
        self._checked = self._settled = False

    def look(self, samples: Floats, *, last: bool = False) -> tuple[str, ...]:
        """Take more raw samples, and return a note for anything that is newly assumed."""
        if self._settled:
            return ()
        self._pending.append(samples)
        rate, earlier = self.description.rate, self.scaling
        if not last and sum(part.shape[1] for part in self._pending) < PROBE_S * rate:
            return ()
        probe, self._pending = np.hstack(self._pending), []
        current = earlier.factors if earlier and self._checked else None
        scaling = choose_scaling(probe, rate, self.roles, self.description.units, self._unit, current)
        self._recent.append(scaling)
        agreed = sum(np.array_equal(look.factors, scaling.factors) for look in self._recent) == AGREEING_LOOKS
        changed = earlier is None or not np.array_equal(earlier.factors, scaling.factors)
        if changed and self._checked and not agreed:
            return ()
        first_check = scaling.checked and not self._checked
        self._checked |= scaling.checked
        self._settled = agreed and all(look.certain for look in self._recent)
        if changed:
            self.scaling, self.amplitudes = scaling, amplitudes(probe, rate) * scaling.factors
        if changed and earlier and not scaling.notes:
            return ("the signal now fits the unit that the stream declares, and is read in that",)
        return scaling.notes if changed or first_check else ()

    def convert(self, samples: Floats) -> Floats:
        assert self.scaling
        with np.errstate(over="ignore"):
            return np.multiply(samples, self.scaling.factors[:, None], dtype=samples.dtype, order="C")


class Intake:
    """One run's time axis, layout and faults, across any number of connections to one amplifier."""

    def __init__(self, options: SourceOptions, now: float) -> None:
        self.name = options.stream or "LSL"
        self.probe: UnitProbe | None = None
        self.begun = False
        """Whether any sample has been passed on."""
        self._options = options
        self._clock: SampleClock | None = None
        self._rate: float | None = None  # of this connection's last layout
        self._unscaled: list[Stretch] = []
        self._time = 0.0  # just after the newest sample that was passed on
        self._started: datetime | None = None
        self._ticked = 0.0  # the same, plus the silence since
        self._arrived = self._passed_on = self._caught_up = self._listening_since = now
        wanted = f"stream {options.stream!r}" if options.stream else "amplifier"
        self._silence = f"no {wanted} has been found yet; waiting for one"
        self._faults: dict[str, str] = {}
        self._reported: set[str] = set()

    @property
    def silent(self) -> bool:
        return "no_data" in self._faults

    def connected(self, description: Description, now: float, date: datetime) -> None:
        """Samples now come from this stream. Raises InputError if it cannot be watched."""
        probe = UnitProbe(description, self._options)
        if self.begun and self.probe and "eeg" in self.probe.roles and "eeg" not in probe.roles:
            labels = ", ".join(description.labels)
            raise InputError(f"{description.name!r} is back with no EEG channel among {labels}; check its montage")
        self.probe = probe
        self.name, self._clock, self._rate = description.name, None, None
        self._started = self._started if self.begun else date
        self._caught_up = self._listening_since = now
        self._silence = f"{self.name!r} is connected but sends no samples; check the amplifier and its app"

    def lost(self) -> Items:
        """The connection has closed."""
        yield from self.flush()
        yield from self.refuse(f"the connection to {self.name!r} was lost; waiting for it to come back")

    def refuse(self, reason: str) -> Items:
        """Give up the connection, and whatever of it has not been passed on."""
        self._clock, self._unscaled, self._silence = None, [], reason
        self._faults["no_data"] = reason
        yield from self._report_faults()

    def receive(self, batch: Delivery, now: float) -> Items:
        assert self.probe
        wait, self._arrived = batch.arrived - self._arrived, batch.arrived
        if self._clock is None:
            lost = max(batch.arrived - self._passed_on - len(batch.stamps) / self.probe.description.rate, 0.0)
            self._clock = SampleClock(self.probe.description.rate, self._time + lost if self.begun else 0.0)
        yield from self._check_backlog(now, more=batch.more)
        # A recording may be played at any speed, so the wait says nothing about the length of its gaps.
        self._unscaled += self._clock.push(
            batch.samples, batch.stamps, math.inf if self.probe.description.played else wait
        )
        yield from map(self.note, self.probe.look(batch.samples))
        items = list(self._pass_on())
        yield from items if any(isinstance(item, Chunk) for item in items) else [*items, self._tick(now)]

    def idle(self, now: float, *, listening: bool) -> Items:
        """Nothing came. `listening` is whether there is a connection."""
        if listening:
            yield from self._check_backlog(now, more=False)
        if now - max(self._arrived, self._listening_since) > STALL_S and not self.silent:
            yield from self.flush()
            self._faults["no_data"] = self._silence
            yield from self._report_faults()
        yield self._tick(now)

    def finish(self) -> Items:
        """The run is over."""
        yield from self.flush()
        if not self.begun:
            self._faults["no_data"] = self._silence
            yield from self._report_faults()

    def note(self, message: str) -> Note:
        return Note(source=self.name, time=self._time, message=message)

    def _tick(self, now: float) -> Tick:
        """Silence counts as time that was not monitored, also before the first sample, from which time starts anew."""
        if self.silent:
            self._ticked = max(self._ticked, self._time + now - self._passed_on)
        return Tick(max(self._ticked, self._time))

    def _check_backlog(self, now: float, *, more: bool) -> Items:
        if (delay := now - self._caught_up) > BEHIND_S:
            self._faults["behind"] = f"the detector is {delay:.1f} s behind the amplifier, so alarms will be late"
            self._listening_since = now  # the silence was ours
        elif not more:
            self._faults.pop("behind", None)
        if not more:
            self._caught_up = now
        yield from self._report_faults()

    def flush(self) -> Items:
        """Pass on the samples that were held back."""
        if self._clock and self.probe:
            self._unscaled += self._clock.flush()
            if self._unscaled and not self.probe.scaling:
                yield from map(self.note, self.probe.look(self._unscaled[0].samples[:, :0], last=True))
            yield from self._pass_on()

    def _pass_on(self) -> Items:
        assert self._clock and self.probe
        if not self.probe.scaling:
            return
        for kind in ("clock", "wrong_rate"):
            self._faults.pop(kind, None)
        self._faults |= self._clock.faults
        stretches, self._unscaled = self._unscaled, []
        for stretch in stretches:
            self._time, self._ticked, self._passed_on = stretch.start, 0.0, self._arrived
            self._faults.pop("no_data", None)
            if stretch.rate >= MIN_RATE_HZ:  # else the fault `wrong_rate` is on, and nothing can be judged
                if stretch.rate != self._rate:
                    self._rate, self.begun = stretch.rate, True
                    yield self._layout(self.probe, stretch.rate)
                yield from self._report_faults()
                yield Chunk(self.probe.convert(stretch.samples), stretch.start, stretch.stamps)
            self._time += len(stretch.stamps) / stretch.rate
        yield from self._report_faults()

    def _layout(self, probe: UnitProbe, rate: float) -> Layout:
        origin: Literal["recording", "live"] = "recording" if probe.description.played else "live"
        return Layout(self.name, rate, probe.channels, origin, self._started, probe.description.host)

    def _report_faults(self) -> Items:
        """The events that start each new fault, and end each one that is over."""
        for kind in sorted(self._reported - self._faults.keys()):
            yield FaultEnd(source=self.name, time=self._time, kind=kind, message=_RECOVERED[kind])
        for kind in sorted(self._faults.keys() - self._reported):
            yield FaultStart(source=self.name, time=self._time, kind=kind, message=self._faults[kind])
        self._reported = set(self._faults)
