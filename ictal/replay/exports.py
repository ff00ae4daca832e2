"""A recording's findings in the formats of other tools: SzCORE's table, and annotations for MNE and EDFbrowser."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from ictal.console import printable
from ictal.coverage import not_monitored
from ictal.disk import rewriting, writing
from ictal.events import Event
from ictal.io.contents import Annotation
from ictal.io.formats import edf
from ictal.runs.alarms import Alarms, pauses
from ictal.runs.findings import Finding, findings
from ictal.runs.marks import Mark
from ictal.runs.night import Night, NightPart
from ictal.spans import Span, clipped, shifted

_SZCORE_COLUMNS = ("onset", "duration", "eventType", "confidence", "channels", "dateTime", "recordingDuration")

_HEADING = "# MNE-Annotations\n# Includes detections by ictal\n# onset, duration, description\n"
"""By its second line, `train` knows a copy of the file from a person's own annotations."""

Labelled = tuple[Span, str]


def write_exports(night: Night, part: NightPart, marks: Sequence[Mark], found: Sequence[Finding]) -> None:
    """One file's table and annotations, from the marks and findings of its night.

    A recording of which nothing was judged has no table, since even an empty one reads as "no seizure".
    """
    folder, started = part.folder, part.about.started
    rows = szcore_rows(found, part.span, background=not part.unjudged)
    write_szcore(folder.szcore_table, rows, part.duration, started)
    own = szcore_rows(night.findings(()), part.span, background=not part.unjudged) if marks else []
    write_szcore(folder.detector_table, own, part.duration, started)

    labelled = _labelled(night.events, found, shifted(part.not_monitored, part.start), night.duration)
    labelled += [(mark.span, "looked through") for mark in marks if mark.verdict == "clear"]
    write_annotations(*folder.annotations, _within(labelled, part.span), started)


def annotations(events: Sequence[Event], duration: float) -> list[Annotation]:
    """The seizures, the heart's pauses and the time that was not monitored, as the detector has them."""
    found = findings(Alarms(events), (), duration)
    return _within(_labelled(events, found, not_monitored(events), duration), (0, duration))


def szcore_rows(found: Iterable[Finding], bounds: Span, *, background: bool = True) -> list[tuple[object, ...]]:
    """A row for each seizure within `bounds`, timed from their start; or where there is none, one `bckg` row."""
    rows: list[tuple[object, ...]] = [
        (*_seconds(span, bounds), "sz", f"{finding.score:.2f}" if finding.alarm else "n/a", _cell(finding.channels))
        for finding in found
        if finding.is_seizure
        for span in clipped([finding.span], bounds)
    ]
    return rows or [(*_seconds(bounds, bounds), "bckg", "n/a", "n/a")] * background


def write_annotations(text: Path, edf_file: Path, rows: Sequence[Annotation], started: datetime | None) -> None:
    """As MNE's text, and as an EDF+ file with no signals."""
    with rewriting(text) as draft:
        lines = "".join(f"{onset},{length},{label}\n" for onset, length, label in rows)
        draft.write_text(_HEADING + lines, "ascii", newline="\n")
    with rewriting(edf_file) as draft:
        edf.write_annotations(draft, rows, started)


def as_text(text: str) -> str:
    """Text for one cell, in which a spreadsheet finds no formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_szcore(path: Path, rows: list[tuple[object, ...]], duration: float, started: datetime | None) -> None:
    """Without rows, there is no table."""
    if not rows:
        with writing(path):
            path.unlink(missing_ok=True)
        return
    shared = (f"{started:%Y-%m-%d %H:%M:%S}" if started else "n/a", round(float(duration), 8))
    lines = [_SZCORE_COLUMNS, *((*row, *shared) for row in rows)]
    with rewriting(path) as draft:
        draft.write_text("".join("\t".join(map(str, line)) + "\n" for line in lines), "utf-8", newline="\n")


def _labelled(events: Sequence[Event], found: Iterable[Finding], blind: Iterable[Span], now: float) -> list[Labelled]:
    labelled = [(span, "not monitored") for span in blind]
    labelled += [(pause.span(now), "heart pause") for pause in pauses(events)]
    for finding in found:
        if finding.is_seizure:
            labelled.append((finding.span, "seizure"))
        if finding.review != "unreviewed":  # The detector's own word stays beside the reader's.
            spans = [finding.span] if finding.is_rest else [detection.span for detection in finding.detections]
            own = [(span, f"detected ({finding.review})") for span in spans]
            labelled += own or [(finding.span, f"not detected ({finding.review})")]
    return labelled


def _within(labelled: Iterable[Labelled], bounds: Span) -> list[Annotation]:
    return sorted(
        Annotation(*_seconds(part, bounds), label) for span, label in labelled for part in clipped([span], bounds)
    )


def _seconds(span: Span, bounds: Span) -> tuple[float, float]:
    """An onset from the start of `bounds`, and a duration that no rounding takes past their end."""
    onset, end = (round(float(time - bounds[0]), 3) for time in span)
    length = bounds[1] - bounds[0]
    return onset, round((length if span[1] >= bounds[1] else min(end, length)) - onset, 8)


def _cell(labels: Sequence[str]) -> str:
    """Labels as one cell, in which a parser finds no quote and no further label."""
    return ",".join(as_text(label.translate(str.maketrans('",;', "'  ")).strip()) for label in labels) or "n/a"
