"""The options of every command that reads recordings."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from ictal.errors import InputError, UsageError

if TYPE_CHECKING:
    from ictal.channels.options import SourceOptions

Labels = Annotated[tuple[str, ...], Parameter(show_default=False)]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class Reading:
    rate: float | None = None
    """The sampling rate in Hz, for text files that do not state it."""
    unit: str | None = None
    """The unit of the EEG (V, mV, uV or nV), where the file gives none or a wrong one."""
    eeg: Labels = ()
    """The EEG channels, in place of those that ictal would choose: labels or numbers, as in Fp1,Fp2 or 1-8."""
    ecg: Labels = ()
    """The ECG channels, likewise."""
    stream: str | None = None
    """The name or number of the stream to read, in an XDF that has several."""

    def options(self) -> "SourceOptions":
        from ictal.channels.options import SourceOptions
        from ictal.channels.units import unit_option
        from ictal.signals import MAX_RATE_HZ

        if self.rate is not None and not 0 < self.rate <= MAX_RATE_HZ:
            raise UsageError(f"--rate {self.rate:g} is no sampling rate; give one above 0 and up to {MAX_RATE_HZ} Hz")
        if self.unit is not None:
            try:
                unit_option(self.unit)
            except InputError as error:
                raise UsageError(*error.args) from None
        return SourceOptions(self.rate, self.unit, self.eeg, self.ecg, self.stream)


DEFAULT_READING = Reading()
