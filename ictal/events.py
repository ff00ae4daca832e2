"""What the detector says."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Literal

EndReason = Literal["ended", "source_ended"]


@dataclass(frozen=True, kw_only=True)
class Event:
    event: ClassVar[str]
    source: str
    time: float
    """Seconds from the source's first sample to the newest sample that this decision used, gaps included."""
    utc: str | None = None
    local_time: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The event as `--json` prints it."""
        fields = {"event": self.event, **asdict(self)}
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in fields.items()
            if value is not None or name not in ("utc", "local_time")
        }


@dataclass(frozen=True)
class Driver:
    """One input of the classifier, and the log-odds that it added by not being at its usual value."""

    input: str
    value: float
    effect: float


@dataclass(frozen=True, kw_only=True)
class SeizureStart(Event):
    event = "seizure_start"
    onset: float
    channels: tuple[str, ...]
    score: float
    drivers: tuple[Driver, ...] = ()


@dataclass(frozen=True, kw_only=True)
class SeizureOngoing(Event):
    """The seizure has lasted another five minutes."""

    event = "seizure_ongoing"
    onset: float


@dataclass(frozen=True, kw_only=True)
class SeizureEnd(Event):
    event = "seizure_end"
    reason: EndReason
    onset: float
    offset: float
    """The estimated end, on the scale of `time`."""


@dataclass(frozen=True, kw_only=True)
class FaultStart(Event):
    event = "fault_start"
    kind: str
    message: str


@dataclass(frozen=True, kw_only=True)
class FaultEnd(Event):
    event = "fault_end"
    kind: str
    message: str


@dataclass(frozen=True, kw_only=True)
class ChannelOut(Event):
    """An electrode is left out, with every derivation that uses it."""

    event = "channel_out"
    channel: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class ChannelBack(Event):
    event = "channel_back"
    channel: str


@dataclass(frozen=True, kw_only=True)
class HeartRate(Event):
    """What the heart did around the seizure that began at `onset`. It comes a minute after that seizure's end.

    Rates are in beats a minute. A field is None where the ECG showed too few beats.

    Attributes
    ----------
    before, during, after : float or None
        The median rate in the minute before the onset, the mean in the seizure, and the median in the minute after it.
    resting : float or None
        The median rate in up to ten minutes before both the seizure and any rise.
    highest, lowest : float or None
        The extremes of the rate in the seizure.
    rise_latency : float or None
        Seconds from `onset` to the start of the rise in rate: negative if the heart came first, None without a rise.
    longest_pause : float or None
        The longest time without a beat, in seconds, in the seizure and the minute after it.
    """

    event = "heart_rate"
    onset: float
    before: float | None
    during: float | None
    resting: float | None = None
    highest: float | None = None
    lowest: float | None = None
    rise_latency: float | None = None
    longest_pause: float | None = None
    after: float | None = None


@dataclass(frozen=True, kw_only=True)
class HeartPause(Event):
    """An alarm: no beat has come for 4 s on an ECG lead that is attached.

    Attributes
    ----------
    onset : float
        The time of the last beat.
    channels : tuple of str
        The leads that show the pause.
    """

    event = "heart_pause"
    onset: float
    channels: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class HeartPauseEnd(Event):
    """The end of the pause that began at `onset`.

    Attributes
    ----------
    reason : {"ended", "signal_lost", "source_ended"}
        Only `ended` means that a beat was seen.
    offset : float
        The time of that beat, or else the last time at which the pause was seen.
    """

    event = "heart_pause_end"
    reason: Literal["ended", "signal_lost", "source_ended"]
    onset: float
    offset: float


@dataclass(frozen=True, kw_only=True)
class Note(Event):
    """Something that was assumed or mended, and that the user should know."""

    event = "note"
    message: str


@dataclass(frozen=True, kw_only=True)
class Summary(Event):
    event = "summary"
    duration: float
    monitored: float
    seizures: int
    channels: tuple[str, ...]
    heart_monitored: float | None = None
    """Seconds in which a pause of the heart would have been seen. None without an ECG channel."""
    heart_pauses: int = 0


@dataclass(frozen=True)
class Verdict:
    """The judgement of one window. It is no event: sinks that show the score get one each hop."""

    time: float
    score: float
    threshold: float
    seizure: bool
    """Whether the alarm stands."""
    scores: dict[str, float] = field(default_factory=dict)
    """The score of each derivation that was judged; one that is left out is absent."""


def to_json(event: Event) -> str:
    return json.dumps(event.to_dict(), default=lambda number: number.item())


def from_json(line: bytes) -> Event:
    """Raises ValueError for a line that is no event."""
    import msgspec

    kinds = {kind.event: kind for kind in Event.__subclasses__()}
    fields = json.loads(line)
    try:
        return msgspec.convert(fields, kinds[fields["event"]])
    except (KeyError, TypeError, msgspec.ValidationError) as error:
        raise ValueError(f"not an event: {error}") from None
