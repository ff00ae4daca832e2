"""An assessment in words and tables for the terminal, and as plain data for JSON."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from ictal.console import printable
from ictal.evaluation.results import AlarmResult, Assessment, Estimate, Figures, OperatingPoint, SegmentResult

Row = Sequence[object]
Table = Sequence[Row]
"""Its first row is the header."""
NOTHING = "-"
_NOT_KEPT = ("model", "training_recordings", "notes", "sets", "people", "roc", "curve")


def as_json(assessment: Assessment) -> str:
    """Everything, as one JSON object on one line."""
    data = {
        "model": assessment.model.name,
        "method": assessment.method,
        "training_recordings": assessment.training_recordings,
        "notes": assessment.notes,
    }
    return json.dumps(data | (_plain(assessment.result) or {}))


def headline(assessment: Assessment) -> dict[str, Any]:
    """The figures that a model file keeps. They name no person and no folder."""
    return {name: value for name, value in json.loads(as_json(assessment)).items() if name not in _NOT_KEPT}


def _plain(value: Any) -> Any:
    """Results as dictionaries and lists. An estimate `x` becomes the number `x` and the pair `x_interval`."""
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


def as_text(assessment: Assessment) -> str:
    heading = [f"Model {assessment.model.name}. {assessment.method}", *(f"Note: {note}" for note in assessment.notes)]
    blocks = map(_aligned, tables(assessment.result)) if assessment.result else []
    return "\n\n".join(["\n".join(map(printable, heading)), *blocks])


def tables(result: SegmentResult | AlarmResult) -> list[Table]:
    """The tables that the terminal and the report both show."""
    return list(_segment_tables(result) if isinstance(result, SegmentResult) else _alarm_tables(result))


def _segment_tables(result: SegmentResult) -> Iterator[Table]:
    yield (
        ["Figure", "Value", "95 % interval"],
        ["Sensitivity", *value_and_interval(result.sensitivity, "%")],
        ["Specificity", *value_and_interval(result.specificity, "%")],
        ["Accuracy", *value_and_interval(result.accuracy, "%")],
        ["Area under the ROC curve", NOTHING if result.auc is None else f"{result.auc:.4f}", ""],
    )
    confusion = result.confusion
    yield (
        ["Confusion matrix", "Alarm", "No alarm"],
        ["Seizure", confusion.true_positives, confusion.false_negatives],
        ["No seizure", confusion.false_positives, confusion.true_negatives],
    )
    yield (["Set", "Files", "Alarms"], *([name, count.files, count.alarms] for name, count in result.sets.items()))


def _alarm_tables(result: AlarmResult) -> Iterator[Table]:
    yield _figures_table("Person", list(result.people.items()))
    yield (
        ["SzCORE", "Sensitivity", "Precision", "F1", "False positives a day"],
        *(
            [
                {"event": "Events", "sample": "Samples (s)"}[name],
                _number(figures.sensitivity, "%"),
                _number(figures.precision, "%"),
                NOTHING if figures.f1 is None else f"{figures.f1:.2f}",
                _number(figures.false_positives_per_day),
            ]
            for name, figures in result.szcore.items()
        ),
    )
    yield _curve_table(result)
    multichannel = [("Multichannel", result.multichannel)] if result.multichannel else []
    yield _figures_table("Set", [*result.sets.items(), *multichannel, ("All", result.overall)])
    overall = result.overall
    yield (
        ["All recordings", "Value", "95 % interval"],
        ["Sensitivity", *value_and_interval(overall.sensitivity, "%")],
        ["False alarms a day", *value_and_interval(overall.false_alarms_per_day)],
        ["Median latency", *value_and_interval(overall.latency_s, "s")],
        ["Repeated alarms", overall.repeats, ""],
        ["Coverage", _number(overall.coverage, "%"), ""],
    )


def _figures_table(title: str, groups: Sequence[tuple[str, Figures]]) -> Table:
    return (
        [title, "Caught", "Sensitivity, %", "Latency, s", "Hours", "False", "False a day"],
        *(
            [
                name,
                f"{figures.caught}/{figures.seizures}" if figures.seizures else NOTHING,
                _compact(figures.sensitivity, lambda share: f"{100 * share:.0f}"),
                _compact(figures.latency_s, _number),
                f"{figures.hours:.2f}",
                figures.false_alarms,
                _compact(figures.false_alarms_per_day, _number),
            ]
            for name, figures in groups
        ),
    )


def _curve_table(result: AlarmResult) -> Table:
    """The three settings, among those points of the curve, a unit of log-odds apart, that add something."""

    def cells(point: OperatingPoint) -> tuple[str, ...]:
        return _number(point.sensitivity, "%"), _number(point.false_alarms_per_day), _number(point.latency_s, "s")

    named = {cells(point) for point in result.settings.values()}
    others = {cells(point): ("", point) for point in result.curve[2::4] if cells(point) not in named}
    points = sorted([*others.values(), *result.settings.items()], key=lambda entry: entry[1].threshold)
    return (
        ["--sensitivity", "Threshold", "Sensitivity", "False alarms a day", "Latency"],
        *([name, f"{point.threshold:.4f}", *cells(point)] for name, point in points),
    )


def _number(value: float | None, unit: str = "") -> str:
    if value is None:
        return NOTHING
    if unit == "%":
        return f"{100 * value:.1f} %"
    return f"{value:.{0 if value >= 100 else 1}f} {unit}".strip()


def value_and_interval(estimate: Estimate | None, unit: str = "") -> tuple[str, str]:
    if estimate is None or estimate.low is None:
        return _number(estimate.value if estimate else None, unit), NOTHING
    return _number(estimate.value, unit), f"{_number(estimate.low, unit)} to {_number(estimate.high, unit)}"


def _compact(estimate: Estimate | None, show: Callable[[float], str]) -> str:
    if estimate is None:
        return NOTHING
    if estimate.low is None or estimate.high is None:
        return show(estimate.value)
    return f"{show(estimate.value)} ({show(estimate.low)}-{show(estimate.high)})"


def _aligned(rows: Table) -> str:
    """Columns that are never cut or wrapped, whatever the terminal's width: names left, figures right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ["   ".join([name.ljust(first), *map(str.rjust, rest, widths)]).rstrip() for name, *rest in cells]
    return "\n".join(lines)
