"""What `ictal.evaluate` returns: one detector's evaluation, or several side by side."""

from dataclasses import asdict, dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Any

from ictal.evaluation import summary
from ictal.evaluation.figures import AlarmResult, Difference, Estimate, Figures, LeftOut, Mistake, SegmentResult
from ictal.evaluation.scoring import Trace
from ictal.model.recipe import Model

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Evaluation:
    """How one detector did on labelled data. Its `repr` is the verdict; `print` it to see each error too.

    Attributes
    ----------
    name : str
        What the detector is called in tables.
    model : Model or None
        None for another detector's tables.
    result : AlarmResult, SegmentResult or None
        The figures, for recordings or for segments. None after training with nothing held out.
    method : str
        One sentence on how the figures were measured.
    notes : tuple of str
        What a reader must know before trusting the figures, such as that the data were training data.
    training_recordings : int
        How many of the scored recordings the model had been trained on.
    left_out : tuple of LeftOut
        The inputs that the figures do not cover, each with its `source` and `reason`.
    errors : pandas.DataFrame
        Every missed seizure and false alarm.
    nested : Figures or None
        After training on recordings: the figures when each fold's threshold is chosen without that fold too.
    against_base : Difference or None
        After adapting a model: what changed, on recordings that neither it nor its base was fitted to.

    Examples
    --------
    >>> import numpy as np
    >>> np.savetxt("S001.txt", np.random.default_rng(0).normal(0, 20, 4097), "%d")  # named as a Bonn seizure
    >>> figures = ictal.evaluate("S001.txt", progress=False)
    >>> figures.name, figures.result.sensitivity.value, figures.errors["kind"].tolist()
    ('bonn', 0.0, ['missed'])
    """

    name: str
    model: Model | None
    result: SegmentResult | AlarmResult | None
    method: str
    threshold: float | None = None
    notes: tuple[str, ...] = ()
    training_recordings: int = 0
    mistakes: tuple[Mistake, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    traces: tuple[Trace, ...] = ()
    nested: Figures | None = None
    against_base: Difference | None = None
    history: tuple[float, ...] = ()
    """The learning curve: the training loss as trees are added. Empty for `evaluate`."""

    @property
    def errors(self) -> "pd.DataFrame":
        """A row for each error: `kind` (missed or false), `source`, `time`, `duration`, `score` and `note`."""
        import pandas as pd

        table = pd.DataFrame(map(asdict, self.mistakes), columns=[field.name for field in fields(Mistake)])
        return table.astype({"time": float, "duration": float, "score": float})

    def to_dict(self) -> dict[str, Any]:
        """Everything as plain data, exactly as `--json` prints it."""
        extras = {"nested": self.nested, "against_base": self.against_base}
        return {
            "model": self.name,
            "method": self.method,
            "threshold": self.threshold,
            "training_recordings": self.training_recordings,
            "notes": list(self.notes),
            **(_plain(self.result) or {}),
            **{name: _plain(value) for name, value in extras.items() if value},
            "errors": _plain(self.mistakes),
            "left_out": _plain(self.left_out),
        }

    def __repr__(self) -> str:
        return summary.verdict_text(self)

    def __str__(self) -> str:
        return summary.full_text(self)


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Several detectors on the same data. Its `repr` is the verdict; `print` it to see each error too.

    Attributes
    ----------
    evaluations : tuple of Evaluation
        In the order given, models first. `comparison[name]` gives one by its name.
    differences : tuple of Difference
        Each later detector's figures less the first one's, with intervals, and the seizures that each caught alone.
    errors : pandas.DataFrame
        Every detector's missed seizures and false alarms.

    Examples
    --------
    >>> import numpy as np
    >>> np.savetxt("S001.txt", np.random.default_rng(0).normal(0, 20, 4097), "%d")  # named as a Bonn seizure
    >>> both = ictal.evaluate("S001.txt", model=["bonn", "paper"], progress=False)
    >>> both.differences[0].model, both.differences[0].against, len(both["bonn"].errors)
    ('paper', 'bonn', 1)
    """

    evaluations: tuple[Evaluation, ...]
    differences: tuple[Difference, ...]

    @property
    def left_out(self) -> tuple[LeftOut, ...]:
        return tuple(dict.fromkeys(entry for evaluation in self.evaluations for entry in evaluation.left_out))

    @property
    def errors(self) -> "pd.DataFrame":
        """The rows of each `Evaluation.errors`, with the detector's name in the column `model`."""
        import pandas as pd

        return pd.concat([each.errors.assign(model=each.name) for each in self.evaluations], ignore_index=True)

    def to_dict(self) -> dict[str, Any]:
        """Everything as plain data, exactly as `--json` prints it."""
        models = [evaluation.to_dict() for evaluation in self.evaluations]
        return {
            "models": models,
            "differences": _plain(self.differences),
            "errors": [{**error, "model": each["model"]} for each in models for error in each["errors"]],
            "left_out": _plain(self.left_out),
        }

    def __getitem__(self, name: str) -> Evaluation:
        return {evaluation.name: evaluation for evaluation in self.evaluations}[name]

    def __repr__(self) -> str:
        return summary.comparison_verdict_text(self)

    def __str__(self) -> str:
        return summary.comparison_text(self)


def _plain(value: Any) -> Any:
    """Figures as dictionaries and lists. An estimate `x` becomes the number `x` and the pair `x_interval`."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if not is_dataclass(value):
        return value
    data: dict[str, Any] = {}
    for field in fields(value):
        item = getattr(value, field.name)
        if field.type == Estimate | None:
            data[field.name] = item and item.value
            data[f"{field.name}_interval"] = item and [item.low, item.high]
        else:
            data[field.name] = _plain(item)
    return data
