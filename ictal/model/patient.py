"""What a model has learnt of one patient: where on the head, and in which bands, their seizures and false alarms show.

Each pattern has a number for each band of each derivation, in that order, about how far its level is from the usual.
"""

from typing import Annotated

from msgspec import Meta, Struct

from ictal.features.bands import BANDS

MAX_NUMBERS = 300_000
Number = Annotated[float, Meta(ge=-1e4, le=1e4)]
LogOdds = Annotated[float, Meta(ge=0, le=60)]


class SeizurePattern(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A hop's match is its weighted changes plus `bias`: about 0 in the background, and 1 in a marked seizure."""

    weights: tuple[Number, ...]
    bias: Number
    size: Annotated[float, Meta(gt=0, le=1e4)]
    """The length of a marked seizure's changes. Mere size beyond this counts for less."""
    least: Number
    """The match from which the log-odds rise..."""
    slope: Annotated[float, Meta(ge=0, le=1e3)]
    most: LogOdds
    """...and how far they can."""
    rise: LogOdds
    """The most that they rise in one hop, so that a burst much shorter than the marked seizures gains little."""


class FalseAlarmPattern(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    changes: tuple[Number, ...]
    least: Annotated[float, Meta(ge=0, lt=1)]
    """The likeness from which the log-odds fall..."""
    most: LogOdds
    """...and how far they can."""
    longest: Annotated[int, Meta(ge=1, le=10**6)]
    """In hops. What goes on for longer is not that false alarm, and loses nothing more."""


class Patient(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    derivations: tuple[Annotated[str, Meta(max_length=255)], ...]
    seizures: tuple[SeizurePattern, ...]
    false_alarms: tuple[FalseAlarmPattern, ...]

    def __post_init__(self) -> None:
        lengths = [len(p.weights) for p in self.seizures] + [len(p.changes) for p in self.false_alarms]
        if not self.derivations or set(lengths) - {BANDS * len(self.derivations)}:
            raise ValueError(f"a patient's patterns have {BANDS} numbers for each of their derivations")
        if sum(lengths) > MAX_NUMBERS:
            raise ValueError(f"a patient's patterns have at most {MAX_NUMBERS} numbers")
