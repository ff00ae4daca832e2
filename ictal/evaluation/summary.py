"""An evaluation as text. The lists come first and the verdict last, so that it is what stays on the screen."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ictal.console import aligned, printable
from ictal.evaluation import tables
from ictal.evaluation.figures import AlarmResult, Figures, SegmentResult
from ictal.evaluation.tables import Table

if TYPE_CHECKING:
    from ictal.evaluation.results import Comparison, Evaluation

Block = Table | list[str]

_MOST_GROUPS = 12  # rows of sets or people that fit on the screen beside the rest; the report has them all


def full_text(evaluation: "Evaluation") -> str:
    base = evaluation.against_base
    lists = [tables.mistake_table(evaluation.mistakes), *([tables.alone_table(base)] if base else [])]
    return _text([*lists, *_verdict(evaluation)])


def verdict_text(evaluation: "Evaluation") -> str:
    return _text(_verdict(evaluation))


def comparison_text(comparison: "Comparison") -> str:
    errors = [tables.mistake_table(each.mistakes, f"Error of {each.name}") for each in comparison.evaluations]
    return _text([*errors, *map(tables.alone_table, comparison.differences), *_comparison_verdict(comparison)])


def comparison_verdict_text(comparison: "Comparison") -> str:
    return _text(_comparison_verdict(comparison))


def title(evaluation: "Evaluation") -> str:
    return f"{'Model' if evaluation.model else 'Detections in'} {evaluation.name}"


def nested_sentence(figures: Figures) -> str:
    said = {line.name: line.value for line in tables.alarm_headlines(figures)}
    rate = said["False alarms a day"]
    return (
        "With each fold's threshold chosen on the other folds alone: "
        + (f"{said['Seizures caught']} caught, and " if figures.seizures else "")
        + tables.counted(figures.false_alarms, "false alarm")
        + ("." if rate == tables.NOTHING else f" ({rate} a day).")
    )


def comparison_notes(comparison: "Comparison") -> list[str]:
    """Each note once, and with the detector's name unless it holds for all."""
    evaluations = comparison.evaluations
    notes = (
        note if all(note in other.notes for other in evaluations) else f"{each.name}: {note}"
        for each in evaluations
        for note in each.notes
    )
    return list(dict.fromkeys(notes))


def _verdict(evaluation: "Evaluation") -> Iterator[Block]:
    result = evaluation.result
    if isinstance(result, SegmentResult):
        yield from (tables.class_table(result), tables.confusion_table(result))
    elif result:
        yield from _groups(result)
        yield from (tables.szcore_table(result), tables.threshold_table(result))
    yield [f"{title(evaluation)}. {evaluation.method}", *(f"Note: {note}" for note in evaluation.notes)]
    if result:
        yield tables.headline_table(result)
    if evaluation.nested:
        yield [nested_sentence(evaluation.nested)]
    if base := evaluation.against_base:
        yield [f"Against its base, on recordings that neither was fitted to: {tables.difference_sentence(base)}"]
        yield tables.difference_table(base)


def _groups(result: AlarmResult) -> Iterator[Table]:
    if 1 < len(result.sets) <= _MOST_GROUPS:
        yield tables.set_table(result)
    elif 1 < len(result.people) <= _MOST_GROUPS:
        yield tables.people_table(result)


def _comparison_verdict(comparison: "Comparison") -> Iterator[Block]:
    yield [
        *(f"{title(each)}. {each.method}" for each in comparison.evaluations),
        *(f"Note: {note}" for note in comparison_notes(comparison)),
    ]
    yield tables.side_by_side_table({each.name: each.result for each in comparison.evaluations if each.result})
    for difference in comparison.differences:
        yield from ([tables.difference_sentence(difference)], tables.difference_table(difference))


def _text(blocks: Iterable[Block]) -> str:
    parts = (_aligned(block) if isinstance(block, Table) else "\n".join(map(printable, block)) for block in blocks)
    return "\n\n".join(filter(None, parts))


def _aligned(table: Table) -> str:
    if not table.rows:
        return ""
    numbers = [column for column in range(len(table.header)) if column not in table.words]
    return "\n".join(aligned([table.header, *table.rows], right=numbers, gap=3))
