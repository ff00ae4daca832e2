"""Another detector's SzCORE tables, as traces that are scored like a model's."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np

from ictal.errors import InputError
from ictal.evaluation.corpus import Annotated, NightFile, across_cuts, as_one
from ictal.evaluation.metrics import grouped
from ictal.evaluation.scoring import Trace
from ictal.io.recording import named_errors
from ictal.io.tables import number, read_cells, read_text
from ictal.runs.folder import RunFolder
from ictal.spans import Span, union

_ENDING = "_events.tsv"
_COLUMNS = ("onset", "duration", "eventtype")
_SLACK_S = 1.0  # by which a table's times may pass the recording's end, as SzCORE works in whole seconds


def find_tables(folder: Path, recordings: Sequence[Annotated]) -> list[Path | None]:
    """Each recording's table in `folder`: the one of its name; of several, the one in folders named like its own."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; give --detections the folder that holds the *{_ENDING} tables")
    tables = grouped(sorted(folder.absolute().rglob(f"*{_ENDING}")), lambda path: path.name.casefold())
    namesakes = grouped(recordings, lambda recording: f"{recording.file.stem}{_ENDING}".casefold())
    found: dict[Annotated, Path] = {}
    for name, alike in namesakes.items():
        for recording in alike:
            home = recording.file.location.parent
            # The table beside a recording is its annotations, unless there is no other.
            others = [path for path in tables.get(name, []) if path.parent != home] or tables.get(name, [])
            # A table goes to the recording whose folders it mirrors best, and to no other of that name.
            own = [
                path
                for path in others
                if _shared(path.parent, home) == max(_shared(path.parent, it.file.location.parent) for it in alike)
            ]
            best = [path for path in own if _shared(path.parent, home) == max(_shared(it.parent, home) for it in own)]
            if len(best) > 1 or (best and best[0] in [found.get(it) for it in alike]):
                raise InputError(
                    f"{best[0]}: it is unclear which recording this table belongs to, as several have one name; "
                    "give --detections one detector's folder, laid out like the recordings' own"
                )
            if best:
                found[recording] = best[0]
    if not found:
        example = f"{recordings[0].file.stem}{_ENDING}"
        raise InputError(f"{folder}: it has no table for any of these recordings; name each like {example}")
    return [_before_review(found[recording]) if recording in found else None for recording in recordings]


def _before_review(table: Path) -> Path:
    """A table that `replay` wrote follows the reader's marks, which are not the detector's work."""
    own = RunFolder(table.with_name(table.name[: -len(_ENDING)])).detector_table
    return own if own.is_file() else table


def trace_of_table(table: Path | None, recording: Annotated, duration: float, derivations: int) -> Trace:
    """Each detection is an alarm from its onset to its end. Without a table, nothing was monitored."""
    spans = tuple(read_detections(table, duration)) if table else ()
    empty = np.empty(0)
    return Trace(recording, empty, empty, 0.5, duration, duration if table else 0.0, derivations, spans, spans)


def trace_of_tables(tables: Sequence[Path | None], parts: Sequence[NightFile], derivations: int) -> Trace:
    """Likewise for the files of a night."""
    own = [
        trace_of_table(table, part.recording, part.span[1] - part.span[0], derivations)
        for table, part in zip(tables, parts, strict=True)
    ]
    spans, monitored = across_cuts(parts, [trace.reported for trace in own]), sum(trace.monitored for trace in own)
    night, end = as_one(parts), parts[-1].span[1]
    return replace(own[0], recording=night, duration=end, monitored=monitored, reported=spans, raised=spans)


def read_detections(table: Path, duration: float) -> list[Span]:
    """The seizures in a SzCORE table, for a recording of this length."""
    with named_errors(table):
        cells = read_cells(read_text(table.open("rb")))
        rows, mark = iter(cells.rows.items()), cells.decimal_mark
        header = [cell.strip().casefold() for cell in next(rows, (0, []))[1]]
        if any(header.count(column) != 1 for column in _COLUMNS):
            raise InputError("it is no SzCORE table; its first line must name onset, duration and eventType, each once")
        spans = []
        for line, row in rows:
            named = dict(zip(header, (cell.strip() for cell in row), strict=False))
            kind = named.get("eventtype", "").casefold()
            if kind == "bckg":
                continue
            if kind.partition("_")[0] != "sz":
                raise InputError(f"line {line}: {kind!r:.40} is no eventType of SzCORE; use sz or bckg")
            try:
                onset, length = (number(named.get(column, ""), mark) for column in _COLUMNS[:2])
            except ValueError:
                onset = length = np.nan
            if not (onset >= 0 and 0 <= length < np.inf):
                raise InputError(f"line {line}: its onset and duration are not both seconds, from 0 up; correct them")
            if onset > duration + _SLACK_S:
                raise InputError(
                    f"line {line}: its onset of {onset:g} s lies past the recording's {duration:g} s; "
                    "give seconds from the recording's start"
                )
            spans.append((onset, min(onset + length, max(duration, onset))))
    return union(spans)


def _shared(first: PurePath, second: PurePath) -> int:
    """How many of their innermost folders have the same names."""
    return len(os.path.commonprefix([first.parts[::-1], second.parts[::-1]]))  # noqa: RUF071 - of names, not of letters
