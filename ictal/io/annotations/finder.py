"""Finding what says where a recording's seizures are, and keeping count of the labels that were met."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from ictal.channels.options import SourceOptions
from ictal.errors import InputError
from ictal.io import tables
from ictal.io.annotations.labels import Meaning, is_chosen, meaning_of, mentions_seizure
from ictal.io.annotations.options import DEFAULT_ANNOTATIONS, AnnotationOptions
from ictal.io.annotations.seizures import UnannotatedError, spans_of, tidy
from ictal.io.annotations.summaries import ChbEntry, SienaEntry
from ictal.io.annotations.tables import MAX_TABLE_BYTES, Rows, Table, parse_table
from ictal.io.annotations.timing import SLACK_S, Timebase, in_seconds
from ictal.io.contents import Annotation
from ictal.io.finding import find_recordings
from ictal.io.formats.columns import find_columns, holds_samples
from ictal.io.recording import RecordingFile, named_errors
from ictal.model.recipe import BONN_RATE_HZ, BONN_WINDOW
from ictal.spans import Span

_WORDS = ("events", "annotations", "annotation", "seizures", "labels")
_SUFFIXES = (".tsv", ".csv_bi", ".csv", ".txt")
_SHARED = re.compile(rf"({'|'.join(_WORDS)})\.(tsv|csv|txt)")
_SUMMARY = re.compile(r".*-summary\.txt|seizures-list-.*\.txt")
_BONN_BYTES = 8 * BONN_WINDOW
_LISTED = 20  # labels in one message


class AnnotationFinder:
    """Looks in turn at a recording's own table, at a table for its whole folder, and inside the recording."""

    def __init__(self, note: Callable[[str], object], options: AnnotationOptions = DEFAULT_ANNOTATIONS) -> None:
        self._note, self._chosen = note, options.seizure_label
        self._met: dict[Meaning, Counter[str]] = defaultdict(Counter)
        self._doubts: dict[str, str] = {}  # each label that must be settled, and where it was first met
        self._listing = cache(lambda folder: {path.name.lower(): path for path in sorted(folder.iterdir())})
        self._shared = cache(lambda folder: [p for name, p in self._listing(folder).items() if _is_shared(name, p)])
        self._holds_one = cache(lambda folder: len(find_recordings([folder])) == 1)
        self._table = cache(_read_table)

    def seizures_of(self, file: RecordingFile, options: SourceOptions) -> tuple[Span, ...]:
        """Raises UnannotatedError unless something marks seizures, or says that there are none.

        The result stands only once `require_settled` has passed.
        """
        if _is_bonn(file, options):
            return ((0.0, BONN_WINDOW / BONN_RATE_HZ),) if file.bonn_set == "S" else ()
        recording = file.open(options)
        base = Timebase(recording.duration, recording.layout.sampling_rate, recording.layout.started)
        own, by_ictal = self._own(file), []
        for path in own + self._shared(file.path.parent):
            with named_errors(path):
                table = self._table(path)
                if table.by_ictal or _is_result(path):
                    by_ictal.append(path.name)
                elif (entry := self._entry(table, file, path in own)) is not None:
                    name = str(path) if path in own else f"{path}: for {file.filename.name}"
                    with named_errors(name):
                        return self._from_table(name, entry, table, base)
        with named_errors(file.name):
            if not (marks := recording.annotations()):
                cause = f"{by_ictal[0]} has only ictal's own alarms" if by_ictal else "it has no annotations"
                name = f"{file.stem}_{'seizures' if by_ictal else 'events'}.tsv"
                remedy = f"put {name} beside it, with onset, duration and eventType (sz or bckg)"
                raise UnannotatedError(f"{cause}, so its seizures are unknown; {remedy}")
            # The notes in a recording may name people, so an error does not quote them.
            return self._seizures(file.name, marks, Table({}, unit_stated=False, by_duration=True), base, quote=False)

    def require_settled(self) -> None:
        """Raises InputError if a label that may or may not be a seizure would change any recording's seizures."""
        if self._doubts:
            place = next(iter(self._doubts.values()))
            doubts = _listed({label: self._met[Meaning.DOUBTFUL][label] for label in self._doubts})
            plain = f" (plainly seizures: {_listed(taken)})" if (taken := self._met[Meaning.SEIZURE]) else ""
            raise InputError(
                f"{place}: it is not clear whether these labels mark seizures: {doubts}{plain}; "
                "name each label that does with --seizure-label, and no other is taken"
            )

    def report(self) -> list[str]:
        """Lines that list the labels that were taken as seizures, and those that were not."""
        taken, others = self._met[Meaning.SEIZURE], self._met[Meaning.UNRELATED] + self._met[Meaning.DOUBTFUL]
        lines = [f"Taken as seizures: {_listed(taken)}"] if taken else []
        lines += [f"Not taken as seizures: {_listed(others)}"] if others else []
        unused = [pattern for pattern in self._chosen if not any(is_chosen(label, pattern) for label in taken)]
        return lines + [f"No annotation has the --seizure-label {pattern!r}" for pattern in unused]

    def _meaning(self, label: str) -> Meaning:
        return meaning_of(label, self._chosen)

    def _own(self, file: RecordingFile) -> list[Path]:
        listing = self._listing(file.path.parent)
        stems = dict.fromkeys(stem.lower() for stem in (file.stem, file.filename.stem, file.filename.name))
        endings = [separator + word for word in _WORDS for separator in "_.- "]
        named = [listing.get(stem + ending + suffix) for stem in stems for ending in endings for suffix in _SUFFIXES]
        # One that differs only in its suffix may as well be the same samples, exported.
        alike = filter(None, (listing.get(stem + suffix) for stem in stems for suffix in _SUFFIXES))
        return [*filter(None, named), *filter(_has_headings, alike)]

    def _entry(self, table: Table, file: RecordingFile, own: bool) -> Rows | ChbEntry | SienaEntry | None:
        names = dict.fromkeys(name.lower() for name in (file.filename.name, file.filename.stem, file.stem))
        entries = [table.entries[name] for name in names if name in table.entries]
        if len(entries) > 1 and isinstance(entries[0], Rows):
            rows = [row for entry in entries if isinstance(entry, Rows) for row in entry.rows]
            return Rows(rows, entries[0].in_samples)
        if entries or not (own or self._holds_one(file.path.parent)):
            return next(iter(entries), None)
        # Where a patient has one recording, Siena's list may call PN01-1.edf just PN01.edf.
        (name, only), *more = table.entries.items() or [("", None)]
        shortened = isinstance(only, SienaEntry) and not more and file.stem.lower().startswith(Path(name).stem)
        return only if shortened else table.entries.get("")

    def _from_table(
        self, name: str, entry: Rows | ChbEntry | SienaEntry, table: Table, base: Timebase
    ) -> tuple[Span, ...]:
        notes: list[str] = []
        if isinstance(entry, Rows):
            marks = entry.annotations(base, notes, lambda label: self._meaning(label) is Meaning.SEIZURE)
        else:
            marks = entry.annotations(base, notes)
        if not marks:
            notes.append("it has headings but no rows, which is taken to mean no seizure")
        for note in notes:
            self._note(f"{name}: {note}")
        return self._seizures(name, marks, table, base, quote=True) if marks else ()

    def _seizures(
        self, name: str, marks: list[Annotation], table: Table, base: Timebase, *, quote: bool
    ) -> tuple[Span, ...]:
        by_meaning: dict[Meaning, list[Annotation]] = defaultdict(list)
        for mark in marks:
            by_meaning[self._meaning(mark.text)].append(mark)
        spans: list[Span] = []
        try:
            spans = spans_of(by_meaning[Meaning.SEIZURE])
        finally:  # A doubtful label may be the very end that a seizure lacks.
            for onset, duration, label in by_meaning[Meaning.DOUBTFUL]:
                end = onset + (duration if duration > 0 else 0)
                if not any(first - SLACK_S <= onset and end <= last + SLACK_S for first, last in spans):
                    self._doubts.setdefault(label, name)
            for meaning, found in by_meaning.items():
                self._met[meaning].update(mark.text for mark in found if mark.text)
        if not spans and not by_meaning[Meaning.BACKGROUND]:
            wanted = " or ".join(map(repr, self._chosen)) or "seizure, sz"
            labels = Counter(mark.text for mark in marks if mark.text)
            seen = f" (it has {_listed(labels)})" if quote and labels else ""
            raise UnannotatedError(
                f"no annotation is labelled {wanted} or bckg{seen}, so its seizures are unknown; label them, or name "
                "their label with --seizure-label"
            )
        if not table.unit_stated:
            spans, note = in_seconds(spans, base, by_duration=table.by_duration)
            if note:
                self._note(f"{name}: {note}")
        seizures = tidy(spans, base.length)
        if (overrun := max((end for _, end in spans), default=0) - base.length) > SLACK_S:
            self._note(f"{name}: a seizure ends {overrun:g} s after the recording does, and is cut there")
        return seizures


def _listed(counts: dict[str, int]) -> str:
    """Labels with their counts. Those that speak of seizures come first, so that none of them is cut off."""
    labels: Iterable[str] = sorted(counts, key=lambda label: (not mentions_seizure(label), -counts[label]))[:_LISTED]
    more = f", and {len(counts) - _LISTED} more" if len(counts) > _LISTED else ""
    return ", ".join(f"{label[:100]!r} ({counts[label]})" for label in labels) + more


def _read_table(path: Path) -> Table:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"it is over the limit of {MAX_TABLE_BYTES >> 20} MiB for annotations; split it by recording")
    with tables.as_text(path.open("rb")) as stream:
        text = stream.read()
    tables.require_text(text)
    return parse_table(text, path.name)


def _is_result(path: Path) -> bool:
    """`replay --out` puts night_events.tsv beside the folder night, which holds the rest of that replay."""
    return path.name.endswith("_events.tsv") and any(
        (path.with_name(path.name.removesuffix("_events.tsv") + ending) / "replay.json").is_file()
        for ending in ("", "_eeg", "_ieeg")
    )


def _is_bonn(file: RecordingFile, options: SourceOptions) -> bool:
    """The name alone would not do, but the whole file is only read where a glance leaves doubt."""
    if not file.bonn_set:
        return False
    with named_errors(file.name):
        plain = options.rate is None and 0 < file.size() <= _BONN_BYTES and find_columns(file).width == 1
    return plain or file.open(options).contents.bonn


def _is_shared(name: str, path: Path) -> bool:
    return bool(_SUMMARY.fullmatch(name) or (_SHARED.fullmatch(name) and _has_headings(path)))


def _has_headings(path: Path) -> bool:
    with named_errors(path):
        return holds_samples(RecordingFile(path.name, path)) is False
