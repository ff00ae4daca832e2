"""The report of `train` and `evaluate`: how well a model did, how it learnt, and its trees."""

import math
from dataclasses import replace
from pathlib import Path

from ictal.atomic import replacing
from ictal.evaluation.results import AlarmResult, Assessment, OperatingPoint, SegmentResult
from ictal.evaluation.summary import tables, value_and_interval
from ictal.model.export.picture import svg_strips
from ictal.reports.charts import Axis, Chart, Line, Point, count_axis, share_axis
from ictal.reports.rendering import render

_RATE_TICKS = (0, 1, 3, 10, 30, 100, 300, 1000, 3000)


def write_model_report(path: Path, assessment: Assessment) -> None:
    model, result = assessment.model, assessment.result
    figures, curve = {}, None
    if isinstance(result, SegmentResult):
        curve = _roc(result) if result.roc else None
        figures = {
            "Sensitivity": value_and_interval(result.sensitivity, "%"),
            "Specificity": value_and_interval(result.specificity, "%"),
            "Accuracy": value_and_interval(result.accuracy, "%"),
        }
    elif result:
        curve = _trade_off(result)
        figures = {
            "Sensitivity": value_and_interval(result.overall.sensitivity, "%"),
            "False alarms a day": value_and_interval(result.overall.false_alarms_per_day),
            "Median latency": value_and_interval(result.overall.latency_s, "s"),
        }
    html = render(
        "model.html",
        title=f"Model {model.name}",
        assessment=assessment,
        model=model,
        figures=figures,
        curve=curve,
        confusion=result.confusion if isinstance(result, SegmentResult) else None,
        learning=_learning(assessment.history, len(model.classifier.trees)) if assessment.history else None,
        tables=tables(result)[:: -1 if isinstance(result, AlarmResult) else 1] if result else [],  # totals first
        strips=svg_strips(model),
    )
    with replacing(path) as draft:
        draft.write_bytes(html)


def _roc(result: SegmentResult) -> Chart:
    false_share, true_share = zip(*result.roc, strict=True)
    caught, spared = result.sensitivity, result.specificity
    corner = caught and spared and min(caught.value, spared.value) > 0.9  # The whole curve would lie on the frame.
    reach = 25 if corner else 100
    return Chart(
        "ROC curve, its top left corner" if corner else "ROC curve",
        share_axis("False positives (100 % − specificity)", 0, reach),
        share_axis("Sensitivity", 100 - reach, 100),
        [Line([0, 1], [0, 1], "guide"), Line(false_share, true_share)],
        points=[Point(1 - spared.value, caught.value, "at its threshold")] if caught and spared else [],
    )


def _trade_off(result: AlarmResult) -> Chart | None:
    """The rates are spaced by log(1 + rate), which has room for both 0 and 1000."""

    def place(point: OperatingPoint) -> tuple[float, float] | None:
        if point.false_alarms_per_day is None or point.sensitivity is None:
            return None
        return math.log1p(point.false_alarms_per_day), point.sensitivity

    in_order = sorted([*result.curve, *result.settings.values()], key=lambda point: point.threshold)
    places = [found for point in in_order if (found := place(point))]
    if not places:
        return None
    points: list[Point] = []
    for name, point in result.settings.items():
        if found := place(point):
            if points and abs(found[0] - points[-1].x) < 1 and abs(found[1] - points[-1].y) < 0.07:
                name, points[-1] = f"{points[-1].label}, {name}", replace(points[-1], label="")  # they would overlap
            points.append(Point(*found, name))
    ticks = [(math.log1p(rate), str(rate)) for rate in _RATE_TICKS]
    rates, sensitivities = zip(*places, strict=True)
    end = next((value for value, _ in ticks[3:] if value >= max(rates)), max(rates))
    return Chart(
        "Sensitivity against false alarms",
        Axis("False alarms a day", 0, end, [tick for tick in ticks if tick[0] <= end]),
        share_axis("Sensitivity"),
        [Line(rates, sensitivities)],
        points=points,
    )


def _learning(losses: tuple[float, ...], trees: int) -> Chart:
    return Chart(
        "Learning curve",
        count_axis("Generations" if trees == 1 else "Trees added", max(len(losses), 5)),
        count_axis("Training loss", max(losses)),
        [Line(range(1, len(losses) + 1), losses)],
    )
