"""What each row of a table says that it is, from its columns of labels, flags, remarks and raters."""

import re
import unicodedata

from ictal.errors import InputError
from ictal.io import tables
from ictal.io.annotations.header import OF_A_SEIZURE, Header
from ictal.io.annotations.labels import CELLS, LISTED, NO_LABEL, NO_TIMES, NOTE, Meaning, meaning_of

_FLAG_HEADING = re.compile(rf"(is|has)?({OF_A_SEIZURE})(label|class|flag)?")
_TYPE_HEADING = re.compile(rf"({OF_A_SEIZURE})(type|class(ification)?|semiology)")
_FLAGS = dict.fromkeys(["1", "true", "yes", "y"], LISTED) | dict.fromkeys(["0", "false", "no", "n"], "bckg")
_CONFIRMS = re.compile(r"(is)?(confirmed|valid(ated)?|verified|accepted|approved|real|true|correct|keep|included?)")
_RATER = re.compile(r"(reviewer|rater|annotator|scorer|reader|expert)(id|name|no|number)?|(marked|scored|rated)by")
_NOTES = re.compile(r"\w*(notes?|comments?|remarks?)|status|review|verdict|decision")
_COUNT = re.compile(r"(n|no|nr|num|number)(of)?(seizures|szs)|n(seizure|sz)|(seizures?|sz)?count|seizures")
_NONE = re.compile(r"(?i)[0:.,]+|none")
# Columns that say nothing of what a row is.
_BOOKKEEPING = re.compile(
    rf"({OF_A_SEIZURE}|event|row)?(no|nr|num|number|id|index|count|n)?|unnamed|channels?|chnames|electrodes?|side"
    r"|confidence|(patient|subject|participant|person|session|run)(id|name)?|date(time)?|day|recordingduration|age|sex"
    rf"|{_RATER.pattern}|(file|recording)(start|end|duration|length)(time)?"
)


def row_labels(rows: list[list[str]], header: Header, times: dict[str, int], filename: str) -> list[str]:
    """What each row says that it is: all its cells that may tell, the surest first."""
    taken = {column for role in ("onset", "duration", "end", "file") for column in header.found[role]}
    cells = {
        column: ["" if tables.is_missing(row[column]) else row[column] for row in rows]
        for column in range(len(header.cells))
        if column not in taken
    }
    first = [_verdicts(header, column, cells[column]) for column in cells]
    verdicts = next(filter(None, first), None)
    labelled = [column for column in header.found["label"] if any(cells[column])]
    remarks = [
        column
        for column, found in zip(cells, first, strict=True)
        if not (found or column in labelled or _BOOKKEEPING.fullmatch(header.name(column)) or not any(cells[column]))
    ]
    if not verdicts and not labelled:
        headed = re.search(OF_A_SEIZURE, " ".join(header.name(column) for column in times.values()))
        if headed or (not header.found["label"] and (not remarks or re.search(r"(?i)seizures\.", filename))):
            verdicts = [_unlabelled(row, times, remarks, header.columns(_COUNT)) for row in rows]
    objections = {column: said for column in remarks if (said := _objections(header, column, cells[column]))}
    if verdicts or labelled:  # Numbers beside a label, such as a sample's or a response time, add nothing to it.
        worded = (column for column in remarks if any(re.search(r"[^\W\d]{2}|\?", cell) for cell in cells[column]))
        remarks = [column for column in worded if column not in objections]
        for column in set(remarks) & set(header.columns(_NOTES)):
            cells[column] = [cell and f"{NOTE}{cell}" for cell in cells[column]]
    parts = [
        *([verdicts] if verdicts else []),
        *(cells[column] for column in labelled + remarks),
        _scores(header, rows),
    ]
    labels = [CELLS.join(filter(None, said)) for said in zip(*parts, strict=True)]
    # Among nothing but seizures, a blank label may stand for the one above it.
    dittos = any(labels) and all(meaning_of(label) is Meaning.SEIZURE for label in labels if label)
    for index, row in enumerate(rows):
        if against := [said[index] for said in objections.values() if said[index] and (verdicts or labelled)]:
            # As one cell, so that --seizure-label sz does not choose it.
            labels[index] = ", ".join([*labels[index].split(CELLS), *against])
        elif not labels[index] and (not header.found["label"] or (dittos and not _is_blank(row, times))):
            labels[index] = NO_LABEL
    return labels


def _objections(header: Header, column: int, cells: list[str]) -> list[str] | None:
    """What a column of yes and no, such as `confirmed` or `artefact`, says against each row's label."""
    if not {cell.lower() for cell in cells} <= {*_FLAGS, ""}:
        return None
    heading, flags = header.cells[column], [_FLAGS.get(cell.lower()) for cell in cells]
    if _CONFIRMS.fullmatch(header.name(column)):
        return [f"not {heading}" * (flag == "bckg") for flag in flags]
    if meaning_of(f"seizure{CELLS}{heading}") is Meaning.DOUBTFUL:
        return [heading * (flag == LISTED) for flag in flags]
    return None


def _is_blank(row: list[str], times: dict[str, int]) -> bool:
    return all(tables.is_missing(row[column]) or row[column] == "0" for column in times.values())


def _unlabelled(row: list[str], times: dict[str, int], remarks: list[int], counts: list[int]) -> str:
    """In a table of nothing but seizures, a recording without any has zeros or blanks. `n/a` is not known."""
    cells = [row[column] for column in times.values()]
    if not all(tables.is_missing(cell) or _NONE.fullmatch(cell) for cell in cells):
        return LISTED
    said = CELLS.join(row[column] for column in remarks if column not in counts and not tables.is_missing(row[column]))
    if said:
        return "bckg" if meaning_of(said) is Meaning.BACKGROUND else LISTED
    if counted := [row[column] for column in counts if row[column]]:
        return "bckg" if all(map(_NONE.fullmatch, counted)) else LISTED
    if not (written := [cell for cell in cells if cell not in ("", "-")]):
        return NO_TIMES
    only_onset = len(written) == 1 and written[0][0] == "0"  # as of a seizure that was under way from the start
    return "bckg" if all(map(_NONE.fullmatch, written)) and not only_onset else LISTED


def _verdicts(header: Header, column: int, cells: list[str]) -> list[str] | None:
    """Seizure or bckg for each row, where the column flags the seizures or gives each one's type."""
    name, lower = header.name(column), [cell.lower() for cell in cells]
    if _FLAG_HEADING.fullmatch(name) and cells and set(lower) <= set(_FLAGS):
        if lower == ["0", "1"]:
            raise InputError(f"its column {header.cells[column]!r} may count seizures or flag them; write yes and no")
        return [_FLAGS[cell] for cell in lower]
    if _TYPE_HEADING.fullmatch(name) and any(cells):
        free = [meaning_of(cell) is Meaning.BACKGROUND for cell in cells]
        return [
            cell if none else f"{LISTED}{CELLS}{cell}" if cell else NO_LABEL
            for cell, none in zip(cells, free, strict=True)
        ]
    return None


def _scores(header: Header, rows: list[list[str]]) -> list[str]:
    """In SzCORE's format a detector gives its confidence in every seizure, as ictal does. People seldom give any."""
    names = [header.name(column) for column in range(len(header.cells))]
    if not {"confidence", "eventtype", "recordingduration"} <= set(names):
        return [""] * len(rows)
    marked = [row[names.index("eventtype")] != "bckg" for row in rows]
    scored = [bool(re.fullmatch(r"0[.,]\d+|1[.,]00", row[names.index("confidence")])) for row in rows]
    return ["detected" * (is_marked and scored == marked) for is_marked in marked]


def require_one_opinion(labels: list[str], cells: list[list[str]], header: Header, times: dict[str, int]) -> None:
    """Merged, several raters' rows would make a seizure of whatever any one of them marked."""
    for column in header.columns(_RATER):
        marked: dict[str, set[tuple[str, ...]]] = {}
        for label, own in zip(labels, cells, strict=True):
            meaning = meaning_of(label)
            if meaning is not Meaning.UNRELATED and not tables.is_missing(own[column]):
                rater = re.sub(r"\W", "", unicodedata.normalize("NFKC", own[column]).casefold())
                said = marked.setdefault(rater, set())
                if meaning is not Meaning.BACKGROUND:
                    said.add(tuple(own[time] for time in times.values()))
        if len(set(map(frozenset, marked.values()))) > 1:
            raise InputError(
                f"by its column {header.cells[column]!r}, {len(marked)} raters differ on a recording's seizures; keep "
                "one rater's rows or their consensus, or take that column out to count every row"
            )
