"""The tables beside a recording: which may be about it, and which of their rows are."""

import re
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath

from ictal.errors import InputError
from ictal.io import tables
from ictal.io.annotations.summaries import SienaEntry
from ictal.io.annotations.tables import MAX_TABLE_BYTES, AnnotationRows, AnnotationTable, Entry, parse_table
from ictal.io.formats import reader_of
from ictal.io.formats.columns import holds_samples
from ictal.io.recording import RecordingFile, named_errors

_WORDS = ("events", "annotations", "annotation", "seizures", "labels")
_SUFFIXES = (".tsv", ".csv_bi", ".csv", ".txt")
_SHARED = re.compile(rf"({'|'.join(_WORDS)})\.(tsv|csv|txt)")
_SUMMARY = re.compile(r".*-summary\.txt|seizures-list-.*\.txt")


class TableFolder:
    """The files beside a recording, on disk or in a zip."""

    def __init__(self, files: list[RecordingFile]) -> None:
        self._files = {file.plain_name.name.lower(): file for file in files}

    @cached_property
    def shared_tables(self) -> list[RecordingFile]:
        named = self._files.items()
        return [f for name, f in named if _SUMMARY.fullmatch(name) or (_SHARED.fullmatch(name) and _has_headings(f))]

    def holds_only(self, file: RecordingFile) -> bool:
        """Whether a table that names no recording can only be about this one. A cleaned copy has a table of its own."""
        return self._holds_one or self._originals == {file.stem}

    @cached_property
    def _recordings(self) -> list[RecordingFile]:
        files = [file for file in self._files.values() if reader_of(file.plain_name.name)]
        return [file for file in files if file.reader != "text" or holds_samples(file)]

    @cached_property
    def _holds_one(self) -> bool:
        return len({file.stem for file in self._recordings}) <= 1

    @cached_property
    def _originals(self) -> set[str]:
        stems = set()
        for file in self._recordings:
            with suppress(InputError), named_errors(file.name):  # Whoever opens it reports that.
                if file.is_denoised():
                    continue
            stems.add(file.stem)
            if len(stems) > 1:
                break
        return stems

    def tables_of(self, file: RecordingFile) -> list[RecordingFile]:
        endings = [separator + word for word in _WORDS for separator in "_.- "]
        names = [(stem, suffix) for stem in _names_of(file) for suffix in _SUFFIXES]
        named = (self._files.get(stem + ending + suffix) for ending in endings for stem, suffix in names)
        # One that differs only in its suffix may as well be the same samples, exported.
        alike = filter(None, (self._files.get(stem + suffix) for stem, suffix in names))
        return [*filter(None, named), *filter(_has_headings, alike)]

    def strays(self, table: AnnotationTable) -> str:
        """The names in a table's rows that no file here has. A slip in one would lose that row's seizure."""
        known = {name for file in self._files.values() for name in _names_of(file)}
        named = [name for name, entry in table.entries.items() if name and isinstance(entry, AnnotationRows)]
        return ", ".join(repr(name) for name in named if name not in known)

    def is_result(self, table: RecordingFile) -> bool:
        """`replay --out` puts night_events.tsv beside the folder night, which holds the rest of that replay."""
        stem, ending, _ = table.filename.name.lower().partition("_events.tsv")
        beside = filter(None, (self._files.get(stem + kind) for kind in ("", "_eeg", "_ieeg") if ending))
        return any(child.filename.name == "replay.json" for run in beside if run.is_dir() for child in run.children())


def _names_of(file: RecordingFile) -> list[str]:
    """What a table, or its own name, may call a recording."""
    names = (file.stem, file.plain_name.stem, file.plain_name.name, file.filename.name)
    return list(dict.fromkeys(name.lower() for name in names))


def entry_of(table: AnnotationTable, file: RecordingFile, alone: bool) -> Entry | None:
    """What a table says of a recording. `alone` is whether it can be about no other."""
    entries = [table.entries[name] for name in _names_of(file) if name in table.entries]
    if len(entries) > 1 and isinstance(entries[0], AnnotationRows):
        return AnnotationRows(
            [row for entry in entries if isinstance(entry, AnnotationRows) for row in entry.rows], entries[0].in_samples
        )
    if entries or not alone:
        return next(iter(entries), None)
    # Where a patient has one recording, Siena's list may call PN01-1.edf just PN01.edf.
    (name, only), *more = table.entries.items() or [("", None)]
    shortened = isinstance(only, SienaEntry) and not more and file.stem.lower().startswith(PurePath(name).stem)
    return only if shortened else table.entries.get("")


def read_table(file: RecordingFile) -> AnnotationTable:
    if len(text := tables.read_text(file.open_bytes(), MAX_TABLE_BYTES + 1)) > MAX_TABLE_BYTES:
        raise InputError(f"it is over the limit of {MAX_TABLE_BYTES >> 20} MiB for annotations; split it by recording")
    return parse_table(text, file.filename.name)


def _has_headings(file: RecordingFile) -> bool:
    """Whether this is a table of something else than samples."""
    with named_errors(file.name):
        return holds_samples(file) is False


def as_it_is(table: RecordingFile, file: RecordingFile) -> tuple[str, bytes]:
    """What follows the recording's name in that of its table, and the table's content."""
    name = table.plain_name.name
    start = max((own for own in _names_of(file) if name.lower().startswith(own)), key=len)
    return name[len(start) :], table.head(MAX_TABLE_BYTES + 1)
