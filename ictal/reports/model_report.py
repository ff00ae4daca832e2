"""The reports of `train` and `evaluate`: how well a detector did, each of its errors, and last its trees."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from ictal.disk import PRIVATE_FILE, Output, rewriting, writing
from ictal.evaluation import summary, tables
from ictal.evaluation.figures import AlarmResult, OperatingPoint, SegmentResult
from ictal.evaluation.metrics import LEAST_RATE_HOURS
from ictal.evaluation.results import Comparison, Evaluation
from ictal.model.export.picture import svg_strips
from ictal.reports.charts import Axis, Chart, Line, Point, count_axis, share_axis
from ictal.reports.mistakes import MOST_DRAWN, illustrated
from ictal.reports.rendering import render

TRAINING_REPORT = Output("a report of training", rb'<p class="kind">ictal \S+ model report</p>')

_RATE_TICKS = (0, 1, 3, 10, 30, 100, 300, 1000, 3000)


def write_training_report(path: Path, evaluation: Evaluation) -> None:
    """Write the report, for its owner alone to read. It replaces only an earlier report of training."""
    html = _page(evaluation, "model report")
    with TRAINING_REPORT.writing(path) as draft:
        draft.write_bytes(html)


def write_evaluation_report(folder: str | Path, figures: Evaluation | Comparison) -> Path:
    """Write the report into `folder` under a name that is free, for its owner alone to read, and return its path."""
    html = _page(figures, "evaluation report")
    for number in count(1):
        path = Path(folder, "evaluation.html" if number == 1 else f"evaluation-{number}.html")
        with writing(path):
            try:
                path.touch(PRIVATE_FILE, exist_ok=False)  # The name is ours, even if another run is writing here too.
                break
            except FileExistsError:
                continue
    try:
        with rewriting(path) as draft:
            draft.write_bytes(html)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return path


def _page(figures: Evaluation | Comparison, kind: str) -> bytes:
    if isinstance(figures, Evaluation):
        evaluations, title, notes = [figures], summary.title(figures), list(figures.notes)
        differences, overview = [figures.against_base] if figures.against_base else [], None
    else:
        evaluations, differences, notes = (
            list(figures.evaluations),
            list(figures.differences),
            summary.comparison_notes(figures),
        )
        title = " against ".join(each.name for each in evaluations)
        overview = tables.side_by_side_table({each.name: each.result for each in evaluations if each.result})
    return render(
        "model.html",
        kind=kind,
        title=title,
        notes=notes,
        overview=overview,
        curves=_curves_together(evaluations) if overview else None,
        differences=[
            (tables.difference_sentence(it), tables.difference_table(it), tables.alone_table(it)) for it in differences
        ],
        detectors=[_section(each, MOST_DRAWN // len(evaluations)) for each in evaluations],
        left_out=tables.left_out_table(figures.left_out),
    )


def _section(evaluation: Evaluation, most_drawn: int) -> dict[str, Any]:
    model, result = evaluation.model, evaluation.result
    charts: list[Chart | None] = []
    shown: list[tables.Table] = []
    if isinstance(result, SegmentResult):
        charts, shown = [_roc(result) if result.roc else None], [tables.class_table(result)]
    elif result:
        charts = [_trade_off(result)]
        shown = [tables.set_table(result), tables.threshold_table(result, with_curve=True), tables.szcore_table(result)]
    if model and evaluation.history:
        charts.append(_learning(evaluation.history, len(model.classifier.trees)))
    return {
        "title": summary.title(evaluation),
        "method": evaluation.method,
        "model": model,
        "scored": result is not None,
        "headlines": tables.headline_table(result).rows if result else [],
        "nested": summary.nested_sentence(evaluation.nested) if evaluation.nested else "",
        "charts": [chart for chart in charts if chart],
        "confusion": result.confusion if isinstance(result, SegmentResult) else None,
        "tables": shown,
        "people": tables.people_table(result) if isinstance(result, AlarmResult) else None,
        "mistakes": illustrated(evaluation, most_drawn),
        "strips": svg_strips(model) if model else [],
    }


def _curves_together(evaluations: Sequence[Evaluation]) -> Chart | None:
    """Each model's curve on one chart, with a point for each detector as it was scored."""
    results = {each.name: each.result for each in evaluations if isinstance(each.result, AlarmResult)}
    as_rates = set(map(_has_rate, results.values()))
    if len(as_rates) != 1:  # Segments have no such curve, and a count cannot be set against a rate.
        return None
    (as_rate,) = as_rates
    lines, points, axes = [], [], []
    for number, (name, result) in enumerate(results.items()):
        if not (overall := result.overall).sensitivity:
            return None
        rate = overall.false_alarms_per_day
        false = math.log1p(rate.value if rate and as_rate else overall.false_alarms)
        points.append(Point(false, overall.sensitivity.value, name))
        axes.append(_false_alarm_axis(false, as_rate=as_rate))
        if chart := _trade_off(result):
            lines += [replace(line, style=f"detector-{number % 4}") for line in chart.lines]
            axes.append(chart.x)
    widest = max(axes, key=lambda axis: axis.end)
    return Chart("Sensitivity against false alarms", widest, share_axis("Sensitivity"), lines, points=points)


def _has_rate(result: AlarmResult) -> bool:
    return result.overall.rate_hours >= LEAST_RATE_HOURS


def _false_alarm_axis(farthest: float, *, as_rate: bool) -> Axis:
    ticks = [(math.log1p(rate), str(rate)) for rate in _RATE_TICKS]
    end = next((value for value, _ in ticks[3:] if value >= farthest), farthest)
    return Axis("False alarms a day" if as_rate else "False alarms", 0, end, [it for it in ticks if it[0] <= end])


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
    """The rates are spaced by log(1 + rate), which has room for both 0 and 1000. Too few hours get counts instead."""
    as_rate = _has_rate(result)

    def place(point: OperatingPoint) -> tuple[float, float] | None:
        false = point.false_alarms_per_day if as_rate else point.false_alarms
        return None if false is None or point.sensitivity is None else (math.log1p(false), point.sensitivity)

    in_order = sorted([*result.curve, *result.settings.values()], key=lambda point: point.threshold)
    # Lower still, alarms stand before seizures begin, and the curve would fall to the right.
    most = max(in_order, key=lambda point: point.caught, default=None)
    lowest = min(point.threshold for point in (most, *result.settings.values())) if most else 0
    places = [found for point in in_order if point.threshold >= lowest and (found := place(point))]
    if not places:
        return None
    rates, sensitivities = zip(*places, strict=True)
    axis = _false_alarm_axis(max(rates), as_rate=as_rate)
    points: list[Point] = []
    for name, point in result.settings.items():
        if found := place(point):
            if points and abs(found[0] - points[-1].x) < axis.end / 8 and abs(found[1] - points[-1].y) < 0.07:
                name, points[-1] = f"{points[-1].label}, {name}", replace(points[-1], label="")  # they would overlap
            points.append(Point(*found, name))
    return Chart(
        "Sensitivity against false alarms",
        axis,
        share_axis("Sensitivity"),
        [Line(rates, sensitivities)],
        points=points,
    )


def _learning(losses: tuple[float, ...], trees: int) -> Chart:
    return Chart(
        "Learning curve",
        count_axis("Generations" if trees == 1 else "Trees added in a run", max(len(losses), 5)),
        count_axis("Training loss", max(losses)),
        [Line(range(1, len(losses) + 1), losses)],
    )
