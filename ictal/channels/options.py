"""What a user says of a source that it does not say itself."""

from dataclasses import dataclass

from ictal.signals import Role


@dataclass(frozen=True)
class SourceOptions:
    """What a file may not say for itself."""

    rate: float | None = None
    unit: str | None = None
    eeg: tuple[str, ...] = ()
    ecg: tuple[str, ...] = ()
    stream: str | None = None
    main: Role = "eeg"
    """Where rates differ, all channels come at the highest rate of this role."""


DEFAULT_OPTIONS = SourceOptions()
