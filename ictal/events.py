"""What the detector says. Times are in seconds from the source's first sample, gaps included."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, Self

EndReason = Literal["ended", "source_ended", "evidence_lost", "dismissed"]


@dataclass(frozen=True, kw_only=True)
class Event:
    """What all events share.

    Attributes
    ----------
    event : str
        The kind, such as `seizure_start`.
    source : str
        The file's path, or the stream's name.
    time : float
        The time of the newest sample that this decision used.
    utc, local_time : str or None
        The clock at that time, in ISO 8601: the first where its zone is known, the second where it is not.
    """

    event: ClassVar[str]
    source: str
    time: float
    utc: str | None = None
    local_time: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The event as `--json` prints it."""
        fields = {"event": self.event, **asdict(self)}
        return {
            name: _listed(value)
            for name, value in fields.items()
            if value is not None or name not in ("utc", "local_time")
        }

    def at(self, moment: datetime) -> Self:
        """The same event, with that moment on the clock."""
        if moment.tzinfo is None:
            return replace(self, local_time=moment.isoformat(timespec="milliseconds"))
        return replace(self, utc=moment.astimezone(UTC).isoformat(timespec="milliseconds"))


def _listed(value: Any) -> Any:
    return [_listed(item) for item in value] if isinstance(value, tuple) else value


@dataclass(frozen=True)
class Driver:
    """One input of the classifier that raised the score.

    Attributes
    ----------
    input : str
        Its name in the model.
    value : float
        Its value when the alarm rose.
    effect : float
        The log-odds that it added by not being at its mean in training.
    direction : {"higher", "lower", ""}
        On which side of that mean it lay, if known.
    """

    input: str
    value: float
    effect: float
    direction: Literal["higher", "lower", ""] = ""


@dataclass(frozen=True, kw_only=True)
class SeizureStart(Event):
    """An alarm rises.

    Attributes
    ----------
    onset : float
        A first estimate of when the seizure began. The alarm's later events repeat it, so it ties them together.
    channels : tuple of str
        The derivations that show it, the strongest first.
    score : float
        From 0 to 1.
    drivers : tuple of Driver
        The inputs that raised the strongest derivation's score most.
    description : str
        What was measured, as in "Rhythmic 5 Hz over the left temporal chain, four times its usual size".
    """

    event = "seizure_start"
    onset: float
    channels: tuple[str, ...]
    score: float
    drivers: tuple[Driver, ...] = ()
    description: str = ""


@dataclass(frozen=True, kw_only=True)
class SeizureOngoing(Event):
    """The alarm with this `onset` has stood for another five minutes."""

    event = "seizure_ongoing"
    onset: float


@dataclass(frozen=True, kw_only=True)
class SeizureEnd(Event):
    """An alarm is closed.

    Attributes
    ----------
    reason : {"ended", "source_ended", "evidence_lost", "dismissed"}
        Only `ended` is an all-clear: the EEG that showed the seizure was seen to stop showing it. Otherwise the
        signal stopped, or a further alarm took over from one whose end was never seen, or a person ended it.
    onset : float
        That of its `SeizureStart`.
    offset : float
        The estimated end, or the last time at which the seizure was seen.
    seizures : tuple of (float, float)
        The final estimates of onset and end. One alarm may cover several seizures that follow each other closely.
    """

    event = "seizure_end"
    reason: EndReason
    onset: float
    offset: float
    seizures: tuple[tuple[float, float], ...] = ()

    @property
    def spans(self) -> tuple[tuple[float, float], ...]:
        """`seizures`, or `onset` to `offset` in a stored event that has none."""
        return self.seizures or ((self.onset, self.offset),)


@dataclass(frozen=True, kw_only=True)
class FaultStart(Event):
    """Something is wrong, and stays so until a `FaultEnd` of the same kind.

    Attributes
    ----------
    kind : str
        Such as `gap` or `bad_signal`; docs/events.md lists them.
    message : str
        The cause, and what to do.
    """

    event = "fault_start"
    kind: str
    message: str


@dataclass(frozen=True, kw_only=True)
class FaultEnd(Event):
    """The fault of this `kind` is over."""

    event = "fault_end"
    kind: str
    message: str


@dataclass(frozen=True, kw_only=True)
class ChannelOut(Event):
    """The electrode `channel` is left out, with every derivation that uses it. `reason` is such as `flat`."""

    event = "channel_out"
    channel: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class ChannelBack(Event):
    """The electrode `channel` is used again."""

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
    """The last event of a source.

    Attributes
    ----------
    duration : float
        In seconds, gaps included.
    monitored : float
        The seconds in which verdicts were being given. `seizures` speaks for these alone.
    seizures : int
        How many were found.
    channels : tuple of str
        The derivations.
    alarms : int or None
        How many alarms covered those seizures. None in a stored event that does not say.
    not_monitored : tuple of (float, float)
        The start and end of each stretch that is not in `monitored`.
    not_watched : tuple of str
        The labels of the source's channels that are in no derivation and are not ECG.
    heart_monitored : float or None
        The seconds in which a pause of the heart would have been seen. None without an ECG channel.
    heart_pauses : int
        How many were seen.
    """

    event = "summary"
    duration: float
    monitored: float
    seizures: int
    channels: tuple[str, ...]
    alarms: int | None = None
    not_monitored: tuple[tuple[float, float], ...] = ()
    not_watched: tuple[str, ...] = ()
    heart_monitored: float | None = None
    heart_pauses: int = 0


@dataclass(frozen=True)
class Verdict:
    """The judgement of one window. It is no event: sinks that show the score get one each hop.

    Attributes
    ----------
    time : float
        Of the window's newest sample.
    score, threshold : float
        The score from 0 to 1, and the one that raises an alarm.
    seizure : bool
        Whether an alarm stands.
    scores : dict of str to float
        The score of each derivation that was judged; one that is left out is absent.
    """

    time: float
    score: float
    threshold: float
    seizure: bool
    scores: dict[str, float] = field(default_factory=dict)


def is_too_short(events: Iterable[Event]) -> bool:
    return any(isinstance(event, FaultStart) and event.kind == "too_short" for event in events)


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
