"""What a user says of a file or an amplifier that it does not say itself. `--help` imports this, so it stays light."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ictal.errors import UsageError


@dataclass(frozen=True)
class SourceOptions:
    rate: float | None = None
    """The sampling rate in Hz, for a text file or an array that states none, or a stream that states a wrong one."""
    unit: str | None = None
    """The unit of EEG and ECG (V, mV, uV, nV, or the size of one count, as in 0.1uV), in place of the source's own."""
    eeg: Sequence[str] = ()
    """The EEG channels, in place of those that ictal would choose: labels or numbers, as in Fp1,Fp2 or 1-8."""
    ecg: Sequence[str] = ()
    """The ECG channels, likewise."""
    stream: str | None = None
    """Which stream, where there are several: its name, its source_id, name@host, or its number in an XDF."""
    main: Literal["eeg", "ecg"] = "eeg"
    """Where rates differ, all channels come at the highest rate of this role."""

    def __post_init__(self) -> None:
        for name in ("eeg", "ecg"):
            labels = getattr(self, name)
            object.__setattr__(self, name, (labels,) if isinstance(labels, str) else tuple(map(str, labels)))
        for name in ("unit", "stream"):  # A settings file may leave one blank.
            object.__setattr__(self, name, getattr(self, name) or None)
        if self.rate is not None:
            from ictal.signals import MAX_RATE_HZ

            if not 0 < self.rate <= MAX_RATE_HZ:
                raise UsageError(f"--rate {self.rate:g} is no sampling rate; give one above 0, up to {MAX_RATE_HZ} Hz")
        if self.unit is not None:
            from ictal.channels.units import microvolts_per

            if microvolts_per(self.unit) is None:
                choices = "V, mV, uV or nV, or the size of one count, as in 0.1uV"
                raise UsageError(f"--unit {self.unit!r} is no voltage; give {choices}")


DEFAULT_OPTIONS = SourceOptions()
