"""`ictal streams`"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cyclopts import Parameter

from ictal.console import printable, say
from ictal.errors import InputError, UsageError

if TYPE_CHECKING:
    from ictal.stream.lsl.intake import Choices


@Parameter(name="*", group="Amplifier")
@dataclass(frozen=True, kw_only=True)
class Amplifier:
    stream: str | None = None
    """The stream's name, its source_id, or name@host. Needed only where there are several amplifiers."""
    unit: str | None = None
    """The unit of EEG and ECG (V, mV, uV, or the size of one count, as in 0.1uV), in place of the stream's own."""
    eeg: tuple[str, ...] = ()
    """The EEG channels, by labels or by numbers such as 1-8, separated by commas, in place of ictal's choice."""
    ecg: tuple[str, ...] = ()
    """The ECG channels, likewise."""

    def choices(self) -> "Choices":
        from ictal.channels.units import unit_option
        from ictal.stream.lsl.intake import Choices

        try:
            unit_option(self.unit or "uV")
        except InputError as error:
            raise UsageError(str(error)) from None
        return Choices(self.stream or None, self.unit or None, self.eeg, self.ecg)


DEFAULT_AMPLIFIER = Amplifier()


def streams(*, amplifier: Amplifier = DEFAULT_AMPLIFIER) -> None:
    """List LSL streams, and how ictal would read each. It listens for a few seconds to measure amplitude and rate."""
    from ictal.stream.lsl.survey import survey

    reports = survey(amplifier.choices())
    if not reports:
        named = f" named {amplifier.stream!r}" if amplifier.stream else ""
        say(f"No LSL stream{named} answered. Check that the amplifier's app is streaming, and the firewall.")
    for report in reports:
        print(*map(printable, report), "", sep="\n")
