"""What `demo`, `live` and `replay` share: their options, and the way in to a run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event as Flag
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, Token
from cyclopts.validators import Number

from ictal.errors import UsageError

if TYPE_CHECKING:
    from ictal.events import Event, Summary
    from ictal.model.recipe import Model, Sensitivity
    from ictal.sink import Sink
    from ictal.stream.pipeline import Source

DEFAULT_OUT = Path("ictal-runs")


def _speed(_: type, tokens: Sequence[Token]) -> float:
    text = tokens[0].value
    try:
        speed = math.inf if text.lower() == "max" else float(text)
    except ValueError:
        speed = math.nan
    if not speed > 0:
        raise ValueError("give a factor above 0, such as 1 for real time, or max.")
    return speed


def _show_speed(speed: float) -> str:
    return "max" if math.isinf(speed) else f"{speed:g}"


Speed = Annotated[float, Parameter(converter=_speed, show_default=_show_speed)]
"""Seconds of signal for each second; `max` is infinity."""


@Parameter(name="*", group="The page")
@dataclass(frozen=True, kw_only=True)
class Address:
    port: Annotated[int | None, Parameter(validator=Number(gte=0, lte=65535))] = None
    """The page's port. The default is 8750, or any free one if that is taken."""
    host: str = "127.0.0.1"
    """The address that the page is served on. Any other than this machine's own is guarded by a token."""
    token: Annotated[str | None, Parameter(env_var="ICTAL_TOKEN")] = None
    """That token, in place of a random one."""


DEFAULT_ADDRESS = Address()


@Parameter(name="*", group="Watching")
@dataclass(frozen=True, kw_only=True)
class Watch:
    model: str | None = None
    """A shipped model (scalp, bonn, paper) or a model file. The default is scalp, and bonn for Bonn files."""
    sensitivity: Literal["low", "normal", "high"] = "normal"
    """Higher catches more seizures, and raises more false alarms."""
    out: Path | None = None
    """Where to keep events, clips and a report. Live and monitored runs are always kept, by default in ictal-runs."""
    json: bool = False
    """Print each event as one line of JSON."""
    monitor: bool = False
    """Serve a page that shows the EEG, the score and the alarm."""
    address: Address = DEFAULT_ADDRESS
    publish: bool = False
    """Send events, status and clean ECG as LSL streams."""
    notify: tuple[str, ...] = ()
    """An Apprise URL to send alarms and lasting faults to. May be repeated."""
    on_alarm: str | None = None
    """A command to run for alarms and lasting faults. It gets the event as JSON on standard input."""
    label: str = ""
    """The bed or room, for messages, the page and the report."""

    def __post_init__(self) -> None:
        # A token may be in the environment for the runs that do have a page.
        if not self.monitor and (self.address.port is not None or self.address.host != DEFAULT_ADDRESS.host):
            raise UsageError("--port and --host are for the page, and none is served; add --monitor, or leave them out")

    @property
    def attended(self) -> bool:
        """Whether events go anywhere while they happen, beyond standard output."""
        return bool(self.monitor or self.publish or self.notify or self.on_alarm)

    def load_model(self, default: str = "scalp") -> "Model":
        from ictal.model.file import load_model

        return load_model(default if self.model is None else self.model)


DEFAULT_WATCH = Watch()


def watch(
    source: "Source",
    options: Watch,
    *,
    name: str,
    model: "Model | None" = None,
    live: bool = False,
    paced: bool = False,
    record: bool = False,
    folder: Path | None = None,
    sinks: "Sequence[Sink]" = (),
    stop: Flag | None = None,
    browser: bool = False,
    review: bool = False,
) -> "Summary":
    """Watch a source with all the sinks that the options ask for, and `sinks` too.

    A signal ends the run within two seconds, with its summary and its report. That is how a `live` run is meant to
    end; for any other, KeyboardInterrupt is then raised. `paced` says that a recording comes at the pace of a clock.
    `folder` is used in place of a new one in `--out`. With a monitor and a terminal, `browser` opens the page, and
    `review` keeps it up after the end until Ctrl-C.
    """
    from ictal.cli.session import Session

    session = Session(options, name=name, live=live, realtime=live or paced, stop=stop or Flag())
    return session.watch(source, model, sinks, folder=folder, record=record, browser=browser, review=review)


def watch_quietly(
    source: "Source", model: "Model", *, name: str, sensitivity: "Sensitivity" = "normal", folder: Path | None = None
) -> "list[Event]":
    """Watch a recording at full speed and return its events. It prints nothing, so a worker process may call it."""
    from ictal.stream.pipeline import run

    if folder is None:
        return run(source, model, name=name, sensitivity=sensitivity)

    from ictal.cli.keeper import Keeper
    from ictal.runs.folder import About, RunFolder

    keeper = Keeper(RunFolder.renew(folder), About(source=name, model=model.name, sensitivity=sensitivity))
    events = run(source, model, keeper.sinks, name=name, sensitivity=sensitivity)
    keeper.write_report()
    return events
