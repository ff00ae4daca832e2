"""What a user may choose of how a model is applied."""

from dataclasses import dataclass
from typing import Literal, get_args

from ictal.errors import UsageError

Sensitivity = Literal["low", "normal", "high"]
MontageChoice = Literal["auto", "as-recorded"]


@dataclass(frozen=True, kw_only=True)
class DetectorOptions:
    sensitivity: Sensitivity = "normal"
    """Higher catches more seizures, and raises more false alarms."""
    threshold: float | None = None
    """The score that raises an alarm, between 0 and 1, in place of the model's own."""
    montage: MontageChoice = "auto"
    """auto forms bipolar chains from referential 10-20 channels; as-recorded watches each channel as it comes."""

    def __post_init__(self) -> None:
        if self.sensitivity not in get_args(Sensitivity):
            raise UsageError(f"sensitivity {self.sensitivity!r} is unknown; use low, normal or high")
        if self.montage not in get_args(MontageChoice):
            raise UsageError(f"montage {self.montage!r} is unknown; use auto or as-recorded")
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise UsageError(f"threshold {self.threshold:g} is no score; give one between 0 and 1")
        if self.threshold is not None and self.sensitivity != "normal":
            raise UsageError("sensitivity and threshold both set the score that raises an alarm; give one of them")


DEFAULT_DETECTION = DetectorOptions()
