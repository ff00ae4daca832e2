"""Figures as the rows of text that the terminal and the report both show."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ictal.evaluation.figures import (
    AlarmResult,
    Difference,
    Estimate,
    Figures,
    LeftOut,
    Mistake,
    OperatingPoint,
    SegmentResult,
)
from ictal.evaluation.metrics import LEAST_RATE_HOURS
from ictal.times import duration_text, elapsed_text

NOTHING = "-"
KINDS = {"missed": "Missed", "false": "False alarm"}


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    words: Sequence[int] = (0,)
    """The columns that hold words, and go left. The others hold figures."""


class Headline(NamedTuple):
    name: str
    value: str
    interval: str = ""


def headlines(result: SegmentResult | AlarmResult) -> list[Headline]:
    if isinstance(result, AlarmResult):
        return alarm_headlines(result.overall)
    return [
        Headline("Sensitivity", *value_and_interval(result.sensitivity, "%")),
        Headline("Specificity", *value_and_interval(result.specificity, "%")),
        Headline("Accuracy", *value_and_interval(result.accuracy, "%")),
        Headline("Area under the ROC curve", NOTHING if result.auc is None else f"{result.auc:.4f}"),
    ]


def alarm_headlines(figures: Figures) -> list[Headline]:
    """A rate is given only where the hours can bear one."""
    time = duration_text(3600 * figures.hours)
    return [
        Headline("Seizures caught", f"{figures.caught} of {figures.seizures}" if figures.seizures else "none marked"),
        Headline("Sensitivity", *value_and_interval(figures.sensitivity, "%")),
        Headline("Median latency", *value_and_interval(figures.latency_s, "s")),
        Headline("False alarms", f"{figures.false_alarms} in {time}"),
        Headline("False alarms a day", *value_and_interval(_rate(figures))),
        Headline("Repeated alarms", str(figures.repeats)),
        Headline("Coverage", number(figures.coverage, "%")),
    ]


def headline_table(result: SegmentResult | AlarmResult) -> Table:
    title = "All recordings" if isinstance(result, AlarmResult) else "All segments"
    return Table([title, "Value", "95 % interval"], [line for line in headlines(result) if line.value != NOTHING])


def side_by_side_table(results: Mapping[str, SegmentResult | AlarmResult]) -> Table:
    def with_szcore(result: SegmentResult | AlarmResult) -> list[Headline]:
        events = result.szcore.get("event") if isinstance(result, AlarmResult) else None
        return [*headlines(result), Headline("SzCORE's F1 for events", _f1(events.f1 if events else None))]

    lines = zip(*map(with_szcore, results.values()), strict=True)
    return Table(
        ["With 95 % intervals", *results],
        [
            [row[0].name, *(f"{line.value} ({line.interval})" if line.interval else line.value for line in row)]
            for row in lines
            if any(line.value != NOTHING for line in row)
        ],
    )


def confusion_table(result: SegmentResult) -> Table:
    counts = result.confusion
    return Table(
        ["Confusion matrix", "Alarm", "No alarm"],
        [
            ["Seizure", counts.true_positives, counts.false_negatives],
            ["No seizure", counts.false_positives, counts.true_negatives],
        ],
    )


def class_table(result: SegmentResult) -> Table:
    return Table(["Class", "Files", "Alarms"], [[name, it.files, it.alarms] for name, it in result.sets.items()])


def set_table(result: AlarmResult) -> Table:
    some = result.multichannel and result.multichannel.recordings < result.overall.recordings
    extra = [("Multichannel", result.multichannel)] if some and result.multichannel else []
    return _figures_table("Set", [*result.sets.items(), *extra])


def people_table(result: AlarmResult) -> Table:
    return _figures_table(result.grouped_by.capitalize(), result.people.items())


def szcore_table(result: AlarmResult) -> Table:
    enough = result.overall.rate_hours >= LEAST_RATE_HOURS
    return Table(
        [f"SzCORE, mean by {result.grouped_by}", "Sensitivity", "Precision", "F1", "False positives a day"],
        [
            [
                {"event": "Events", "sample": "Samples (s)"}[name],
                number(figures.sensitivity, "%"),
                number(figures.precision, "%"),
                _f1(figures.f1),
                number(figures.false_positives_per_day if enough else None),
            ]
            for name, figures in result.szcore.items()
            if enough or figures.f1 is not None
        ],
    )


def threshold_table(result: AlarmResult, *, with_curve: bool = False) -> Table:
    """The three settings and, `with_curve`, those points of it, a unit of log-odds apart, that add something."""
    overall = result.overall

    def cells(point: OperatingPoint) -> tuple[object, ...]:
        rate = point.false_alarms_per_day if overall.rate_hours >= LEAST_RATE_HOURS else None
        return _caught(point.caught, overall.seizures), number(point.latency_s), point.false_alarms, number(rate)

    named = {cells(point) for point in result.settings.values()}
    others = {cells(point): ("", point) for point in result.curve[2::4] if with_curve and cells(point) not in named}
    points = sorted([*others.values(), *result.settings.items()], key=lambda entry: entry[1].threshold)
    return Table(
        ["--sensitivity", "Threshold", "Caught", "Latency, s", "False", "False a day"],
        [[name, f"{point.threshold:.4f}", *cells(point)] for name, point in points],
    )


def mistake_table(mistakes: Iterable[Mistake], title: str = "Error") -> Table:
    rows = [
        [KINDS[it.kind], elapsed_text(it.time), duration_text(it.duration), score_text(it.score), it.source, it.note]
        for it in mistakes
    ]
    return Table([title, "At", "Length", "Top score", "Recording", ""], rows, (0, 4, 5))


def left_out_table(left_out: Iterable[LeftOut]) -> Table:
    return Table(["Left out", "Why"], [[entry.source, entry.reason] for entry in left_out], (0, 1))


def alone_table(difference: Difference) -> Table:
    model, against = difference.model, difference.against
    sides = (model, against, difference.only_model), (against, model, difference.only_against)
    rows = [[by, other, elapsed_text(it.time), it.source] for by, other, seizures in sides for it in seizures]
    return Table(["Caught only by", "Missed by", "At", "Recording"], rows, (0, 1, 3))


def difference_table(difference: Difference) -> Table:
    figures = (
        ("Sensitivity, points", difference.sensitivity, 100, "better", "worse"),
        ("Specificity, points", difference.specificity, 100, "better", "worse"),
        ("False alarms a day", difference.false_alarms_per_day, 1, "worse", "better"),
        ("Latency where both caught, s", difference.latency_s, 1, "later", "sooner"),
    )
    rows = []
    for name, it, factor, above, below in figures:
        if it:
            interval = "" if it.low is None or it.high is None else f"{factor * it.low:+.1f} to {factor * it.high:+.1f}"
            verdict = (above if it.value > 0 else below) if it.excludes_zero else "too few to tell"
            same = it.low == it.high == 0
            rows.append([name, f"{factor * it.value:+.1f}", interval, "the same" if same else verdict])
    return Table([f"{difference.model} minus {difference.against}", "Difference", "95 % interval", ""], rows, (0, 3))


def difference_sentence(difference: Difference) -> str:
    (caught, other_caught), (false, other_false) = difference.caught, difference.false_alarms
    alarms = f"raised {counted(false, 'false alarm')}"
    if not difference.seizures:
        return f"{difference.model} {alarms}, and {difference.against} {other_false}. No seizure was there to catch."
    return (
        f"{difference.model} caught {caught} of {counted(difference.seizures, 'seizure')} "
        f"({len(difference.only_model)} alone) and {alarms}; "
        f"{difference.against} caught {other_caught} ({len(difference.only_against)} alone) and raised {other_false}."
    )


def _figures_table(title: str, groups: Iterable[tuple[str, Figures]]) -> Table:
    return Table(
        [title, "Caught", "Sensitivity, %", "Latency, s", "Hours", "False", "False a day"],
        [
            [
                name,
                _caught(figures.caught, figures.seizures),
                _compact(figures.sensitivity, 100, 0),
                _compact(figures.latency_s),
                f"{figures.hours:.2f}",
                figures.false_alarms,
                _compact(_rate(figures)),
            ]
            for name, figures in groups
        ],
    )


def _rate(figures: Figures) -> Estimate | None:
    return figures.false_alarms_per_day if figures.rate_hours >= LEAST_RATE_HOURS else None


def _f1(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.2f}"


def _caught(caught: int, seizures: int) -> str:
    return f"{caught}/{seizures}" if seizures else NOTHING


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def score_text(score: float | None) -> str:
    return NOTHING if score is None else f"{score:.3f}"


def number(value: float | None, unit: str = "") -> str:
    if value is None:
        return NOTHING
    if unit == "%":
        return f"{100 * value:.1f} %"
    return f"{value:.{0 if value >= 100 else 1}f} {unit}".strip()


def value_and_interval(estimate: Estimate | None, unit: str = "") -> tuple[str, str]:
    if estimate is None or estimate.low is None:
        return number(estimate.value if estimate else None, unit), ""
    return number(estimate.value, unit), f"{number(estimate.low, unit)} to {number(estimate.high, unit)}"


def _compact(estimate: Estimate | None, factor: float = 1, digits: int = 1) -> str:
    if estimate is None:
        return NOTHING
    value, *bounds = (
        f"{factor * figure:.{digits if figure < 100 else 0}f}"
        for figure in (estimate.value, estimate.low, estimate.high)
        if figure is not None
    )
    return f"{value} ({'-'.join(bounds)})" if bounds else value
