"""What `train` and `evaluate` found. The terminal, `--json` and the HTML report all show these."""

from dataclasses import dataclass

from ictal.model.recipe import Model


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95 % confidence interval. A bound is None where the data are too few to give one."""

    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Confusion:
    """Files by their label and their verdict. A seizure is a positive."""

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
    """The verdicts on files of one window each. Shares run from 0 to 1, and are None where nothing was counted."""

    sensitivity: Estimate | None
    specificity: Estimate | None
    accuracy: Estimate | None
    confusion: Confusion
    sets: dict[str, SetCount]
    auc: float | None
    roc: tuple[tuple[float, float], ...]
    """(false positive rate, true positive rate), rising. Empty where the files are all of one class."""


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
    latency_s: Estimate | None
    """The median."""


@dataclass(frozen=True, kw_only=True)
class OperatingPoint:
    threshold: float
    sensitivity: float | None
    false_alarms_per_day: float | None
    latency_s: float | None


@dataclass(frozen=True, kw_only=True)
class SzcoreFigures:
    """One of SzCORE's two ways to score, pooled over the recordings."""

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
    szcore: dict[str, SzcoreFigures]
    """Under "event" and "sample"."""
    settings: dict[str, OperatingPoint]
    """The model's thresholds for each `--sensitivity`: low, normal and high."""
    curve: tuple[OperatingPoint, ...]
    """By rising threshold."""


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """A model, and how it did."""

    model: Model
    result: SegmentResult | AlarmResult | None
    """None where there were too few recordings to hold any out."""
    method: str
    """One sentence on how the figures were measured."""
    notes: tuple[str, ...] = ()
    """What a reader must know before trusting the figures, such as that the data were training data."""
    training_recordings: int = 0
    """How many of the recordings that were scored the model had been trained on."""
    history: tuple[float, ...] = ()
    """The learning curve: the best training loss after each generation. Empty for `evaluate`."""
