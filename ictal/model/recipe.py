"""What a model is: everything between samples and an alarm."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from ictal.features.input_set import InputSet, input_sets
from ictal.model.classifier import Classifier, Input
from ictal.model.patient import Patient
from ictal.signals import BONN_RATE_HZ, BONN_WINDOW

FORMAT_VERSION = 2
LONGEST_HOP_S = 4.0

Threshold = Annotated[float, Meta(gt=0, lt=1)]


class Part(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A section of the model file."""


class Recipe(Part, frozen=True, kw_only=True):
    """From samples to the classifier's inputs. The defaults are the paper's: one Bonn file is one window."""

    sampling_rate: Annotated[float, Meta(ge=32, le=4096)] = BONN_RATE_HZ
    window: Annotated[int, Meta(ge=64, le=32768)] = BONN_WINDOW
    """In samples, as is `hop`."""
    hop: Annotated[int, Meta(ge=8, le=4096)] = 174
    band: tuple[float, float] | None = None
    """The causal band-pass filter, in Hz."""
    emd: Literal["compiled", "pyemd"] = "compiled"
    sifts: Annotated[int, Meta(ge=1, le=100)] = 8
    inputs: str = "envelope-1"
    """The name of the input set."""

    def __post_init__(self) -> None:
        if not 0.25 <= self.hop_s <= min(LONGEST_HOP_S, self.window_s / 2):
            raise ValueError(f"a hop must last from 0.25 to {LONGEST_HOP_S:g} s, and at most half a window")
        if self.band and self.band[1] < 8:
            raise ValueError("the band must reach 8 Hz")
        if self.band and not 0 < 2 * self.band[0] < self.band[1] < self.sampling_rate / 2:
            raise ValueError("the band must span an octave, between zero and half the sampling rate")
        if self.inputs not in input_sets():
            raise ValueError(f"the input set {self.inputs!r:.40} is none of {', '.join(input_sets())}")
        for name, value in self.input_set.requires.items():
            if getattr(self, name) != value:
                raise ValueError(f"the input set {self.inputs} needs {name} to be {value}")

    @property
    def input_set(self) -> InputSet:
        return input_sets()[self.inputs]

    @property
    def window_s(self) -> float:
        return self.window / self.sampling_rate

    @property
    def hop_s(self) -> float:
        return self.hop / self.sampling_rate

    @property
    def lag_s(self) -> float:
        """How long a seizure has typically been under way when the score starts to rise."""
        return self.input_set.lag_s or self.window_s / 2

    @property
    def shortest_s(self) -> float:
        """The signal that the first verdict takes."""
        return self.input_set.shortest_s or self.window_s


SCALP_RECIPE = Recipe(sampling_rate=128.0, window=3021, hop=128, band=(0.8, 42.0), sifts=2, inputs="head-1")
"""The same 23.6 s, in a band that reaches up to muscle and leaves out mains hum."""


UNJUDGED_LOG_ODDS = -4.0
"""What smoothing takes for a window that was not judged, so that no derivation alarms on its first look."""
LARGEST_LOG_ODDS = 30.0
"""Either way, of one window before smoothing."""


class AlarmRule(Part, frozen=True, kw_only=True):
    """From scores to alarms. The defaults alarm on one window."""

    smoothing: Annotated[int, Meta(ge=1, le=60)] = 1
    """How many windows' log-odds are averaged."""
    fading: bool = False
    """Whether the average is exponential: each window then moves it `1 / smoothing` of the way to its own log-odds."""
    dilution: Annotated[float, Meta(ge=0, le=1)] = 1.0
    """The sum of the derivations' odds is divided by their number to this power. 1 gives their mean."""
    release: Annotated[float, Meta(ge=0, le=50)] = 0.0
    """An alarm holds until the log-odds fall this far below the threshold's..."""
    quiet_s: Annotated[float, Meta(ge=0, le=600)] = 10.0
    """...and stay there for this long."""


SCALP_ALARM = AlarmRule(smoothing=3, fading=True, dilution=0.55, release=4.5, quiet_s=15.0)


class Thresholds(Part, frozen=True, kw_only=True):
    """The score that raises an alarm at each `--sensitivity`."""

    low: Threshold = 0.9
    normal: Threshold = 0.5
    high: Threshold = 0.1


class Provenance(Part, frozen=True, kw_only=True):
    """What a model was trained on. It holds no path and no patient's name."""

    description: str = ""
    credit: str = ""
    fingerprints: tuple[str, ...] = ()
    """A digest of each recording's samples, by which `evaluate` knows training data."""
    settings: dict[str, Any] = {}
    figures: dict[str, Any] = {}
    """What cross-validation measured."""


class Model(Part, frozen=True, kw_only=True):
    """All that lies between samples and an alarm. `load_model` and `train` give one, and it cannot be changed.

    Attributes
    ----------
    name : str
    recipe : Recipe
        The rate, filter and window, and the name of the input set.
    classifier : Classifier
        Its `inputs` and `trees`.
    thresholds : Thresholds
        The score that raises an alarm at `low`, `normal` and `high` sensitivity.
    alarm : AlarmRule
        How scores are smoothed and pooled, and when an alarm falls.
    trained_on : Provenance
        A `description` of the data, their `credit`, and the `figures` of cross-validation.

    Examples
    --------
    >>> model = ictal.load_model("bonn")
    >>> round(model.recipe.window_s, 1), model.classifier.inputs[0]
    (23.6, 'frequency1')
    """

    format: Literal["ictal-model"] = "ictal-model"
    version: Annotated[int, Meta(ge=1)] = FORMAT_VERSION
    name: Annotated[str, Meta(max_length=255)]
    recipe: Recipe
    classifier: Classifier
    thresholds: Thresholds = Thresholds()
    alarm: AlarmRule = AlarmRule()
    trained_on: Provenance = Provenance()
    patient: Patient | None = None
    """What `train --base` learnt of one person."""

    @property
    def whole_classifier(self) -> Classifier:
        """As it is exported. What a patient's own patterns add to the log-odds is then its last input."""
        classifier = self.classifier
        if not self.patient:
            return classifier
        added = Input(name="patient", low=-1e3, high=1e3, log=False, centre=0.0, spread=1.0)
        return Classifier(
            scaling=(*classifier.scaling, added), bias=classifier.bias, trees=(*classifier.trees, added.name)
        )

    def __repr__(self) -> str:
        size = f"{len(self.classifier.trees)} trees on {self.recipe.inputs}"
        return f"<Model {self.name} | {size} | threshold {self.thresholds.normal:.3g} | {self.trained_on.description}>"
