"""What an LSL stream says of itself, and what is known of the apps that say too little."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from ictal.channels.roles import assign_roles, role_of
from ictal.channels.units import microvolts_per
from ictal.errors import InputError
from ictal.signals import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, Role

SEGMENTS_TYPE = "ictal-segments"
"""The type of the stream in which `--record` keeps where each unbroken stretch begins."""
OUTPUT_ID = "ictal-output"
"""How the `source_id` of each of a detector's outlets begins."""

_AMPLIFIER_TYPES = {"eeg", "exg", "ieeg", "ecog", "seeg", "data", "signal", ""}
_UNICORN = (
    *(f"EEG {number}" for number in range(1, 9)),
    *(f"{sensor} {axis}" for sensor in ("Accelerometer", "Gyroscope") for axis in "XYZ"),
    *("Battery", "Counter", "Validation"),
)
_PASSING_ID = re.compile(r"^-?[0-9]{15,19}$|_SR-[0-9.]+$")  # pylsl's automatic one, and the rate in BrainAmp's


@dataclass(frozen=True)
class Description:
    name: str
    kind: str
    """The stream's type, such as EEG."""
    source_id: str
    host: str
    uid: str
    """Changes whenever the outlet is opened again."""
    rate: float
    numeric: bool
    labels: tuple[str, ...]
    """A channel with no label has its number, from 1."""
    kinds: tuple[str, ...]
    units: tuple[str, ...]
    """With any factor that the stream gives folded in, as in "0.1 uV"."""
    played: bool
    """Whether `ictal play` serves it from a recording."""

    @property
    def identity(self) -> tuple[str, ...]:
        """What stays the same when an amplifier is restarted, even at another rate or with another montage."""
        return self.name, self.kind.lower(), self.host, _PASSING_ID.sub("", self.source_id)

    def answers_to(self, name: str) -> bool:
        return name in (self.name, self.source_id, f"{self.name}@{self.host}")

    def roles(self, eeg: Sequence[str] = (), ecg: Sequence[str] = ()) -> list[Role]:
        if self.played and not (eeg or ecg):  # `play` has chosen already, perhaps as its user told it to
            return [role_of("", kind) for kind in self.kinds]
        return assign_roles(self.labels, self.kinds, units=self.units, eeg=eeg, ecg=ecg)

    def obstacle(self) -> str | None:
        """Why this stream can never be watched, if so."""
        if self.source_id.startswith(OUTPUT_ID):
            return "it is a detector's output"
        if not self.numeric:
            return "it carries text"
        if not MIN_RATE_HZ <= self.rate <= MAX_RATE_HZ:
            return f"its rate is {self.rate:g} Hz, not {MIN_RATE_HZ} to {MAX_RATE_HZ}"
        return None

    def typed_as_amplifier(self) -> bool:
        return self.kind.lower() in _AMPLIFIER_TYPES

    def __str__(self) -> str:
        details = f"type {self.kind!r}, {len(self.labels)} channels at {self.rate:g} Hz, source_id {self.source_id!r}"
        return f"{self.name!r} on {self.host} ({details}{', a recording' * self.played})"


def describe(xml: str) -> Description:
    """Read a stream's `<info>`, as an inlet or an XDF header has it."""
    try:
        info = ElementTree.fromstring(xml)
        count, rate = int(_text(info, "channel_count")), float(_text(info, "nominal_srate"))
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"a stream's description is damaged ({error}); check the app that sends it") from None
    name, kind = info.findtext("name", ""), _text(info, "type")
    if not 0 < count <= MAX_CHANNELS:
        raise InputError(f"{name!r} has {count} channels; ictal reads 1 to {MAX_CHANNELS}")
    channels = info.findall("desc/channels/channel")[:count]
    channels += [ElementTree.Element("channel")] * (count - len(channels))
    labels = [_text(channel, "label") or _text(channel, "name") for channel in channels]
    is_unicorn = kind.lower() == "data" and (count == 17 or (count == 16 and name.lower().startswith("un")))
    if is_unicorn and not any(labels):
        labels = list(_UNICORN[:count])
    return Description(
        name=name,
        kind=kind,
        source_id=_text(info, "source_id"),
        host=_text(info, "hostname"),
        uid=_text(info, "uid"),
        rate=rate,
        numeric=_text(info, "channel_format") != "string",
        labels=tuple(label or str(number) for number, label in enumerate(labels, 1)),
        kinds=tuple(_text(channel, "type") or kind for channel in channels),
        units=tuple(map(_unit, channels)),
        played=_text(info, "desc/origin") == "recording",
    )


def _text(node: ElementTree.Element, path: str) -> str:
    return node.findtext(path, "").strip()


def _unit(channel: ElementTree.Element) -> str:
    """BrainAmp's `scaling_factor` multiplies its unit, and EGI's `conversion` turns counts into microvolts."""
    unit = _text(channel, "unit")
    try:
        factor = abs(float(_text(channel, "scaling_factor") or _text(channel, "conversion")))
    except ValueError:
        return unit
    if factor in (0, 1) or not math.isfinite(factor):
        return unit
    return f"{factor * (microvolts_per(unit) or 1):.9g} uV"
