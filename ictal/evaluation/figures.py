"""The figures that `train` and `evaluate` measure. The terminal, `--json` and the HTML report all show these."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95 % confidence interval. A bound is None where the data are too few to give one."""

    value: float
    low: float | None
    high: float | None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


@dataclass(frozen=True, kw_only=True)
class Mistake:
    """A seizure that was missed, or a false alarm."""

    kind: Literal["missed", "false"]
    source: str
    time: float
    """Seconds into the recording: the seizure's marked onset, or when the alarm was raised. 0 for a segment."""
    duration: float
    """Of the seizure, the alarm or the segment."""
    score: float | None
    """The highest in that time. None where there was no verdict, or the detector gives no scores."""
    note: str = ""


@dataclass(frozen=True)
class Confusion:
    """Segments by their label and their verdict. A seizure is a positive."""

    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int


@dataclass(frozen=True)
class SetCount:
    files: int
    alarms: int


@dataclass(frozen=True, kw_only=True)
class SegmentResult:
    """The verdicts on labelled segments. Shares run from 0 to 1, and are None where nothing was counted."""

    sensitivity: Estimate | None
    specificity: Estimate | None
    accuracy: Estimate | None
    confusion: Confusion
    sets: dict[str, SetCount]
    """By class."""
    auc: float | None
    roc: tuple[tuple[float, float], ...]
    """(false positive rate, true positive rate), rising. Empty where the segments are all of one class."""


@dataclass(frozen=True, kw_only=True)
class Figures:
    """The alarms in a group of continuous recordings."""

    recordings: int
    seizures: int
    caught: int
    repeats: int
    false_alarms: int
    hours: float
    """Monitored, and free of seizures."""
    coverage: float | None
    sensitivity: Estimate | None
    false_alarms_per_day: Estimate | None
    """Over whole recordings only. Time that was reviewed for its alarms tells nothing of a rate."""
    rate_hours: float
    """The part of `hours` that lies in whole recordings."""
    latency_s: Estimate | None
    """The median."""


@dataclass(frozen=True, kw_only=True)
class OperatingPoint:
    threshold: float
    caught: int
    false_alarms: int
    sensitivity: float | None
    false_alarms_per_day: float | None
    latency_s: float | None


@dataclass(frozen=True)
class SzcoreFigures:
    """One of SzCORE's two ways to score: the mean over people."""

    sensitivity: float | None
    precision: float | None
    f1: float | None
    false_positives_per_day: float | None
    """Events, or seconds where samples are scored."""


@dataclass(frozen=True, kw_only=True)
class AlarmResult:
    """The alarms in continuous, annotated recordings."""

    overall: Figures
    multichannel: Figures | None
    """Only the recordings with more than one derivation."""
    sets: dict[str, Figures]
    people: dict[str, Figures]
    grouped_by: Literal["person", "recording"]
    """What `people`, the intervals and SzCORE's means go by: the recording, unless every person is known."""
    szcore: dict[str, SzcoreFigures]
    """Under "event" and "sample". Empty where there is no whole recording."""
    settings: dict[str, OperatingPoint]
    """The model's thresholds for each `--sensitivity`: low, normal and high."""
    curve: tuple[OperatingPoint, ...]
    """By rising threshold. It and `settings` are empty for a detector that gives no scores."""


@dataclass(frozen=True)
class MarkedSeizure:
    source: str
    time: float


@dataclass(frozen=True, kw_only=True)
class Difference:
    """One detector's figures less another's, on the same recordings."""

    model: str
    against: str
    seizures: int
    caught: tuple[int, int]
    """By `model`, then by `against`, as are the false alarms."""
    false_alarms: tuple[int, int]
    only_model: tuple[MarkedSeizure, ...]
    """The seizures that `model` caught and `against` missed."""
    only_against: tuple[MarkedSeizure, ...]
    sensitivity: Estimate | None
    specificity: Estimate | None
    """For segments."""
    false_alarms_per_day: Estimate | None
    """For recordings, where there is at least an hour of them."""
    latency_s: Estimate | None
    """The median of the differences, over the seizures that both caught."""


@dataclass(frozen=True)
class LeftOut:
    """An input that the figures do not cover."""

    source: str
    reason: str
    failed: bool
    """Whether it could not be read, as opposed to having no annotations or nothing that could be judged."""
