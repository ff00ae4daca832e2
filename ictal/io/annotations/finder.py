"""Finding what says where a recording's seizures are, and keeping count of the labels that were met."""

import csv
import io
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from ictal.errors import InputError
from ictal.io import tables
from ictal.io.annotations import background
from ictal.io.annotations.labels import CELLS, Meaning, claim_of, is_chosen, meaning_of, mentions_seizure
from ictal.io.annotations.mne_times import MneClock, require_same_origin
from ictal.io.annotations.options import DEFAULT_ANNOTATIONS, AnnotationOptions
from ictal.io.annotations.seizures import Marks, UnannotatedError, spans_of, tidy
from ictal.io.annotations.summaries import SienaEntry
from ictal.io.annotations.tables import MAX_TABLE_BYTES, AnnotationRows, AnnotationTable, Entry, parse_table
from ictal.io.annotations.timing import SLACK_S, Timebase, in_seconds
from ictal.io.contents import Annotation, Contents
from ictal.io.formats import reader_of
from ictal.io.formats.columns import holds_samples
from ictal.io.recording import Recording, RecordingFile, named_errors
from ictal.spans import Span

_WORDS = ("events", "annotations", "annotation", "seizures", "labels")
_SUFFIXES = (".tsv", ".csv_bi", ".csv", ".txt")
_SHARED = re.compile(rf"({'|'.join(_WORDS)})\.(tsv|csv|txt)")
_SUMMARY = re.compile(r".*-summary\.txt|seizures-list-.*\.txt")
_LISTED = 20  # labels in one message


class _Found(NamedTuple):
    """What a table says of a recording."""

    name: str
    """For messages."""
    source: RecordingFile
    table: AnnotationTable
    entry: Entry


class AnnotationFinder:
    """Looks in turn at a recording's own table, at a table for its whole folder, and inside the recording."""

    def __init__(self, note: Callable[[str], object], options: AnnotationOptions = DEFAULT_ANNOTATIONS) -> None:
        self._note, self._chosen = note, options.seizure_label
        self._met: dict[Meaning, Counter[str]] = defaultdict(Counter)
        self._doubts: dict[str, str] = {}  # each label that must be settled, and where it was first met
        self._folders: dict[PurePath, _Folder] = {}
        self._unquoted = 0
        self._tables: dict[RecordingFile, AnnotationTable] = {}

    def seizures_of(self, file: RecordingFile, recording: Recording) -> tuple[Span, ...]:
        """Raises UnannotatedError unless something marks seizures, or says that there are none.

        The result is final only once `require_settled` has passed.
        """
        base, stored, by_ictal = _timebase(recording), recording.contents, list[str]()
        if found := self._find(file, by_ictal):
            with named_errors(found.name):
                return self._from_table(found, file, base, stored)
        with named_errors(file.name):
            if not (marks := recording.annotations()):
                cause = f"{by_ictal[0]} has only ictal's own alarms" if by_ictal else "it has no annotations"
                name = f"{file.stem}_{'seizures' if by_ictal else 'events'}.tsv"
                remedy = f"put {name} beside it, with onset, duration and eventType (sz or bckg)"
                raise UnannotatedError(f"{cause}, so its seizures are unknown; {remedy}")
            # What was typed at the bedside may name people, so it is only quoted where it speaks of a seizure.
            quoted = [mark for mark in marks if mark.duration > SLACK_S or self._matters(mark.text)]
            self._unquoted += len(marks) - len(quoted)
            if not (spans := self._spans(file.name, quoted)):
                self._require_none(file.name, marks, quoted, stored)
            return self._within(file.name, self._in_seconds(file.name, spans, base, by_duration=True), base)

    def table_for_copy(self, file: RecordingFile, recording: Recording) -> tuple[str, bytes] | None:
        """The table that says of an EDF copy what the recording's says of it: the end of its name, and its content.

        That is the recording's own, unless it names the file, or its times depend on the file's format.
        """
        base, stored, own = _timebase(recording), recording.contents, self._folder(file).tables_of(file)
        try:
            if not (found := self._find(file, [])):
                return None
        except InputError:
            if not (unread := next((source for source in own if source not in self._tables), None)):
                raise
            return _as_it_is(unread, file)  # It can be corrected there as well as here.
        table = found.table
        if found.source in own and set(table.entries) == {""} and not table.by_mne and not _is_spliced(stored):
            return _as_it_is(found.source, file)
        with named_errors(found.name):
            marks = self._marks(found, file, base, stored)
            if any(math.isinf(mark.onset) for mark in marks.annotations):
                raise InputError("its times do not fit the recording in just one way; give seconds from its start")
            if _is_spliced(stored) and not table.unit_stated:
                spans = spans_of([mark for mark in marks.annotations if self._is_seizure(mark.text)])
                if in_seconds(spans, base, by_duration=table.by_duration)[1]:
                    raise InputError("its times are not in seconds; add (ms) or (samples) to its headings")
            return "_events.tsv", _as_table(_with_pauses(marks, stored), table)

    def _folder(self, file: RecordingFile) -> "_Folder":
        if file.location.parent not in self._folders:
            self._folders[file.location.parent] = _Folder(file.siblings())
        return self._folders[file.location.parent]

    def _find(self, file: RecordingFile, by_ictal: list[str]) -> _Found | None:
        """The first table that mentions the recording. `by_ictal` gets the names of those that hold ictal's alarms."""
        folder = self._folder(file)
        own = folder.tables_of(file)
        for source in own + folder.shared_tables:
            with named_errors(source.name):
                if source not in self._tables:
                    self._tables[source] = _read_table(source)
                    if strays := folder.strays(self._tables[source]):
                        self._note(f"{source.name}: it names recordings that are not beside it: {strays:.200}")
                table = self._tables[source]
                if table.by_ictal or folder.is_result(source):
                    by_ictal.append(source.filename.name)
                elif (entry := _entry(table, file, source in own or folder.holds_one)) is not None:
                    name = source.name if source in own else f"{source.name}: for {file.filename.name}"
                    for unused in (other for other in own if other != source and other not in self._tables):
                        self._note(f"{unused.name}: it is not used, since {source.filename} goes first")
                    return _Found(name, source, table, entry)
        return None

    def require_settled(self) -> None:
        """Raises InputError if a label that may or may not be a seizure would change any recording's seizures."""
        if self._doubts:
            place = next(iter(self._doubts.values()))
            doubts = _listed({label: self._met[Meaning.DOUBTFUL][label] for label in self._doubts})
            plain = f" (plainly seizures: {_listed(taken)})" if (taken := self._met[Meaning.SEIZURE]) else ""
            cells = next((label.split(CELLS) for label in self._doubts if CELLS in label), None)
            remarks = (
                f". {cells[0]!r} takes its rows whatever else they say, so delete any that is none" if cells else ""
            )
            raise InputError(
                f"{place}: it is not clear whether these labels mark seizures: {doubts}{plain}; "
                f"name each label that does with --seizure-label, and no other is taken{remarks}"
            )

    def report(self) -> list[str]:
        """Lines that list the labels that were taken as seizures, and those that were not."""
        taken, others = self._met[Meaning.SEIZURE], self._met[Meaning.UNRELATED] + self._met[Meaning.DOUBTFUL]
        lines = [f"Taken as seizures: {_listed(taken)}"] if taken else []
        remarks = f"{self._unquoted} remark{'s' * (self._unquoted > 1)} in the recordings, with no word for a seizure"
        if not_taken := "; and ".join(filter(None, [_listed(others), remarks * bool(self._unquoted)])):
            lines.append(f"Not taken as seizures: {not_taken}")
        unused = [pattern for pattern in self._chosen if not any(is_chosen(label, pattern) for label in taken)]
        return lines + [f"No annotation has the --seizure-label {pattern!r}" for pattern in unused]

    def _meaning(self, label: str) -> Meaning:
        return meaning_of(label, self._chosen)

    def _matters(self, label: str) -> bool:
        return mentions_seizure(label) or self._meaning(label) is not Meaning.UNRELATED

    def _is_seizure(self, label: str) -> bool:
        return self._meaning(label) is Meaning.SEIZURE

    def _marks(self, found: _Found, file: RecordingFile, base: Timebase, stored: Contents) -> Marks:
        """Counted from the first sample."""
        _, _, table, entry = found
        if not isinstance(entry, AnnotationRows):
            return entry.marks(base)
        if not table.by_mne:
            return entry.marks(base, self._is_seizure)
        clock = MneClock.of(file, stored)
        length = base.length + clock.first_time * (table.by_mne == "seconds")
        marks = entry.marks(replace(base, length=length, started=clock.started), self._is_seizure).annotations
        shift = 0.0
        if table.orig_time:
            shift = clock.shift_from(table.orig_time, [m for m in marks if self._is_seizure(m.text)], base.length)
        elif table.by_mne == "seconds":
            shift = clock.shift_undated(marks, stored)
        marks = [mark._replace(onset=mark.onset + shift) for mark in marks]
        if not clock.first_time:
            require_same_origin([mark for mark in marks if self._is_seizure(mark.text)], stored)
        notes = [f"its onsets count from {abs(shift):g} s {'before' if shift < 0 else 'after'} the first sample"]
        return Marks(marks, notes if abs(shift) > SLACK_S else [])

    def _from_table(self, found: _Found, file: RecordingFile, base: Timebase, stored: Contents) -> tuple[Span, ...]:
        name, _, table, _ = found
        marks = self._marks(found, file, base, stored)
        for note in marks.notes:
            self._note(f"{name}: {note}")
        if not (spans := self._spans(name, marks.annotations)):
            self._require_none(name, _with_pauses(marks, stored), marks.annotations, stored)
        if not table.unit_stated:
            spans = self._in_seconds(name, spans, base, by_duration=table.by_duration)
        if spans and _is_spliced(stored) and not marks.by_clock:
            self._note(f"{name}: its times are taken to leave out the recording's pauses, as MNE's and EEGLAB's do")
            spans = [_across_pauses(span, stored) for span in spans]
        return self._within(name, spans, base)

    def _spans(self, name: str, marks: list[Annotation]) -> list[Span]:
        """The seizures, in the unit that the marks have."""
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
        return spans

    def _require_none(self, name: str, marks: list[Annotation], quoted: list[Annotation], stored: Contents) -> None:
        """Raises UnannotatedError unless these marks, of which none is a seizure, say that the recording has none."""
        recorded = [(start, start + (stop - first) / stored.frame_rate) for start, first, stop in stored.segments]
        if background.cover(marks, recorded):
            return
        if mark := background.verdict(marks, stored.duration):
            if mark.onset > 0 or mark.duration > 0:
                self._note(f"{name}: its {mark.text[:100]!r} is taken to hold for all {stored.duration:g} s")
            return
        wanted = " or ".join(map(repr, self._chosen)) or "seizure, sz"
        labels = Counter(mark.text for mark in quoted if mark.text)
        seen = f" (it has {_listed(labels)})" if labels else ""
        remedy = "label them, or name their label with --seizure-label"
        if partial := next((mark for mark in marks if claim_of(mark.text)), None):
            raise UnannotatedError(
                f"{partial.text[:100]!r} marks only part of the recording{seen}, so its seizures are unknown; "
                f"{remedy}, or if it has none, mark bckg from 0 to {stored.duration:g} s"
            )
        raise UnannotatedError(
            f"no annotation is labelled {wanted} or bckg{seen}, so its seizures are unknown; {remedy}"
        )

    def _in_seconds(self, name: str, spans: list[Span], base: Timebase, *, by_duration: bool) -> list[Span]:
        spans, note = in_seconds(spans, base, by_duration=by_duration)
        if note:
            self._note(f"{name}: {note}")
        return spans

    def _within(self, name: str, spans: list[Span], base: Timebase) -> tuple[Span, ...]:
        seizures = tidy(spans, base.length)
        if (overrun := max((end for _, end in spans), default=0) - base.length) > SLACK_S:
            self._note(f"{name}: a seizure ends {overrun:g} s after the recording does, and is cut there")
        return seizures


def _timebase(recording: Recording) -> Timebase:
    """Samples are those of the EEG, also where the recording was opened for its ECG."""
    layout, stored = recording.layout, recording.contents
    rate = max((stored.rate_of(stored.signals[row]) for row in layout.rows("eeg")), default=layout.sampling_rate)
    return Timebase(recording.duration, rate, layout.started)


def _is_spliced(stored: Contents) -> bool:
    return stored.spliced and len(stored.segments) > 1


def _across_pauses(span: Span, stored: Contents) -> Span:
    half_sample = 0.5 / stored.frame_rate  # A span that ends with its segment does not take in the pause.
    return stored.time_of(span[0]), stored.time_of(span[1] - half_sample) + half_sample


def _with_pauses(marks: Marks, stored: Contents) -> list[Annotation]:
    """On the recording's own clock, which runs on through its pauses."""
    if marks.by_clock or not _is_spliced(stored):
        return marks.annotations
    spans = [(_across_pauses((mark.onset, mark.onset + mark.duration), stored), mark) for mark in marks.annotations]
    return [Annotation(a, b - a if mark.duration > 0 else mark.duration, mark.text) for (a, b), mark in spans]


def _as_it_is(table: RecordingFile, file: RecordingFile) -> tuple[str, bytes]:
    name = table.plain_name.name
    start = max((own for own in _names_of(file) if name.lower().startswith(own)), key=len)
    return name[len(start) :], table.head(MAX_TABLE_BYTES + 1)


def _as_table(marks: list[Annotation], like: AnnotationTable) -> bytes:
    """A unit that was left to be inferred is left so again, and from the same kind of column."""
    unit, by_end = " (s)" * like.unit_stated, not (like.unit_stated or like.by_duration)
    writer = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
    writer.writerow([f"onset{unit}", "end" if by_end else f"duration{unit}", "eventType"])
    for onset, duration, label in marks:
        times = (
            "n/a" if math.isnan(time) else f"{time:.6f}" for time in (onset, duration + onset if by_end else duration)
        )
        writer.writerow([*times, label])
    return text.getvalue().encode()


def _listed(counts: dict[str, int]) -> str:
    """Labels with their counts. Those that speak of seizures come first, so that none of them is cut off."""
    labels: Iterable[str] = sorted(counts, key=lambda label: (not mentions_seizure(label), -counts[label]))[:_LISTED]
    more = f", and {len(counts) - _LISTED} more" if len(counts) > _LISTED else ""
    return ", ".join(f"{label[:100]!r} ({counts[label]})" for label in labels) + more


class _Folder:
    """The files beside a recording, on disk or in a zip."""

    def __init__(self, files: list[RecordingFile]) -> None:
        self._files = {file.plain_name.name.lower(): file for file in files}

    @cached_property
    def shared_tables(self) -> list[RecordingFile]:
        named = self._files.items()
        return [f for name, f in named if _SUMMARY.fullmatch(name) or (_SHARED.fullmatch(name) and _has_headings(f))]

    @cached_property
    def holds_one(self) -> bool:
        """Whether a table that names no recording can only be about the one that is here."""
        files = [file for file in self._files.values() if reader_of(file.plain_name.name)]
        return len({file.stem for file in files if file.reader != "text" or holds_samples(file)}) <= 1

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


def _entry(table: AnnotationTable, file: RecordingFile, alone: bool) -> Entry | None:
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


def _read_table(file: RecordingFile) -> AnnotationTable:
    if len(text := tables.read_text(file.open_bytes(), MAX_TABLE_BYTES + 1)) > MAX_TABLE_BYTES:
        raise InputError(f"it is over the limit of {MAX_TABLE_BYTES >> 20} MiB for annotations; split it by recording")
    return parse_table(text, file.filename.name)


def _has_headings(file: RecordingFile) -> bool:
    """Whether this is a table of something else than samples."""
    with named_errors(file.name):
        return holds_samples(file) is False
