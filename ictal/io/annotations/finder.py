"""Finding what says where a recording's seizures are."""

import re
from functools import cache
from pathlib import Path

from ictal.channels.options import SourceOptions
from ictal.io.annotations.seizures import SLACK_S, UnannotatedError, in_seconds, other_labels, seizures_in, tidy
from ictal.io.annotations.tables import Table, read_table
from ictal.io.contents import Annotation
from ictal.io.finding import Tell, find_recordings
from ictal.io.formats.columns import find_columns, holds_samples
from ictal.io.recording import RecordingFile, blaming
from ictal.model.recipe import BONN_RATE_HZ, BONN_WINDOW
from ictal.spans import Span

_WORDS = ("events", "annotations", "annotation", "seizures", "labels")
_SUFFIXES = (".tsv", ".csv_bi", ".csv", ".txt")
_SHARED = re.compile(rf"({'|'.join(_WORDS)})\.(tsv|csv|txt)")
_BONN_BYTES = 8 * BONN_WINDOW


class AnnotationFinder:
    """Looks in turn at a recording's own table, at a table for its whole folder, and inside the recording."""

    def __init__(self, tell: Tell) -> None:
        self._tell = tell
        self._listing = cache(lambda folder: {path.name.lower(): path for path in sorted(folder.iterdir())})
        self._shared = cache(lambda folder: [p for name, p in self._listing(folder).items() if _is_shared(name, p)])
        self._holds_one = cache(lambda folder: len(find_recordings([folder])) == 1)
        self._table = cache(read_table)

    def seizures_of(self, file: RecordingFile, options: SourceOptions) -> tuple[Span, ...]:
        """Raises UnannotatedError unless something marks seizures, or says that there are none."""
        if _is_bonn(file, options):
            return ((0.0, BONN_WINDOW / BONN_RATE_HZ),) if file.bonn_set == "S" else ()
        recording = file.open(options)
        own = self._own(file)
        for path in own + self._shared(file.path.parent):
            with blaming(path):
                table = self._table(path)
                if (rows := self._rows(table, file, path in own)) is not None:
                    seizures = self._seizures(path, rows, table, recording.duration)
                    if others := other_labels(rows):
                        self._tell(f"{path}: not taken as seizures: {', '.join(map(repr, others)):.200}")
                    return seizures
        with blaming(file.name):
            if not (rows := recording.annotations()):
                remedy = f"put {file.stem}_events.tsv beside it, with onset, duration and eventType (sz or bckg)"
                raise UnannotatedError(f"it has no annotations, so its seizures are unknown; {remedy}")
            return self._seizures(file.name, rows, Table({}, unit_stated=False, by_duration=True), recording.duration)

    def _own(self, file: RecordingFile) -> list[Path]:
        listing = self._listing(file.path.parent)
        stems = dict.fromkeys(stem.lower() for stem in (file.stem, file.filename.stem, file.filename.name))
        endings = [separator + word for word in _WORDS for separator in "_.- "]
        named = [listing.get(stem + ending + suffix) for stem in stems for ending in endings for suffix in _SUFFIXES]
        # One that differs only in its suffix may as well be the same samples, exported.
        alike = filter(None, (listing.get(stem + suffix) for stem in stems for suffix in _SUFFIXES))
        return [*filter(None, named), *filter(_has_headings, alike)]

    def _rows(self, table: Table, file: RecordingFile, own: bool) -> list[Annotation] | None:
        names = [file.filename.name.lower(), file.filename.stem.lower()]
        if rows := [row for name in names for row in table.rows.get(name, [])]:
            return rows
        return table.rows.get("") if own or self._holds_one(file.path.parent) else None

    def _seizures(self, name: str | Path, rows: list[Annotation], table: Table, length: float) -> tuple[Span, ...]:
        if not rows:
            self._tell(f"{name}: it has headings but no rows, which is taken to mean no seizure")
            return ()
        written = seizures_in(rows)
        spans = written if table.unit_stated else in_seconds(written, length, table.by_duration)
        if spans != written:
            what = "durations" if spans[0][0] == written[0][0] else "times"
            self._tell(f"{name}: its {what} can only be milliseconds, and are read so")
        seizures = tidy(spans, length)
        if (overrun := max((end for _, end in spans), default=0) - length) > SLACK_S:
            self._tell(f"{name}: a seizure ends {overrun:g} s after the recording does, and is cut there")
        return seizures


def _is_bonn(file: RecordingFile, options: SourceOptions) -> bool:
    """The name alone would not do, but the whole file is only read where a glance leaves doubt."""
    if not file.bonn_set:
        return False
    with blaming(file.name):
        plain = options.rate is None and 0 < file.size() <= _BONN_BYTES and find_columns(file).width == 1
    return plain or file.open(options).contents.bonn


def _is_shared(name: str, path: Path) -> bool:
    return name.endswith("-summary.txt") or bool(_SHARED.fullmatch(name) and _has_headings(path))


def _has_headings(path: Path) -> bool:
    with blaming(path):
        return holds_samples(RecordingFile(path.name, path)) is False
