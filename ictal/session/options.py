"""The options that `demo`, `live` and `replay` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from ictal.detector.options import DEFAULT_DETECTION, DetectorOptions
from ictal.errors import UsageError

if TYPE_CHECKING:
    from ictal.model.recipe import Model

DEFAULT_OUT = Path("ictal-runs")


@Parameter(name="*", group="The page")
@dataclass(frozen=True, kw_only=True)
class Address:
    port: Annotated[int | None, Parameter(validator=Number(gte=0, lte=65535))] = None
    """The page's port. The default is the one that this bed last had, or else 8750 or any that is free."""
    host: str = "127.0.0.1"
    """The address that the page is served on. With 0.0.0.0, other machines can open it."""
    token: Annotated[str | None, Parameter(env_var="ICTAL_TOKEN")] = None
    """The token in the page's address, in place of the one that ictal keeps for it."""


DEFAULT_ADDRESS = Address()


@Parameter(name="*", group="Watching")
@dataclass(frozen=True, kw_only=True)
class WatchOptions:
    model: str | None = None
    """A shipped model (scalp, bonn, paper) or a model file. The default is scalp, and bonn for Bonn files."""
    detection: Annotated[DetectorOptions, Parameter(name="*")] = DEFAULT_DETECTION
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
    """An Apprise URL to send alarms and lasting faults to. May be repeated, and adds to the settings file's."""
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


DEFAULT_WATCH = WatchOptions()
