"""Finding what says where a recording's seizures are, and keeping count of the labels that were met."""

import csv
import io
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from ictal.errors import InputError
from ictal.io.annotations import background
from ictal.io.annotations.beside import TableFolder, as_it_is, entry_of, read_table
from ictal.io.annotations.labels import CELLS, Meaning, claim_of, is_chosen, meaning_of, mentions_seizure
from ictal.io.annotations.mne_times import MneClock, require_same_origin
from ictal.io.annotations.options import DEFAULT_ANNOTATIONS, AnnotationOptions
from ictal.io.annotations.seizures import Marks, UnannotatedError, spans_of, tidy
from ictal.io.annotations.tables import AnnotationRows, AnnotationTable, Entry
from ictal.io.annotations.timing import SLACK_S, Timebase, in_seconds
from ictal.io.contents import Annotation, Contents
from ictal.io.recording import Recording, RecordingFile, named_errors
from ictal.spans import Span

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
        self._folders: dict[PurePath, TableFolder] = {}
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
            return as_it_is(unread, file)  # It can be corrected there as well as here.
        table = found.table
        if found.source in own and set(table.entries) == {""} and not table.by_mne and not _is_spliced(stored):
            return as_it_is(found.source, file)
        with named_errors(found.name):
            marks = self._marks(found, file, base, stored)
            if any(math.isinf(mark.onset) for mark in marks.annotations):
                raise InputError("its times do not fit the recording in just one way; give seconds from its start")
            if _is_spliced(stored) and not table.unit_stated:
                spans = spans_of([mark for mark in marks.annotations if self._is_seizure(mark.text)])
                if in_seconds(spans, base, by_duration=table.by_duration)[1]:
                    raise InputError("its times are not in seconds; add (ms) or (samples) to its headings")
            return "_events.tsv", _as_table(_with_pauses(marks, stored), table)

    def _folder(self, file: RecordingFile) -> TableFolder:
        if file.location.parent not in self._folders:
            self._folders[file.location.parent] = TableFolder(file.siblings())
        return self._folders[file.location.parent]

    def _find(self, file: RecordingFile, by_ictal: list[str]) -> _Found | None:
        """The first table that mentions the recording. `by_ictal` gets the names of those that hold ictal's alarms."""
        folder = self._folder(file)
        own = folder.tables_of(file)
        for source in own + folder.shared_tables:
            with named_errors(source.name):
                if source not in self._tables:
                    self._tables[source] = read_table(source)
                    if strays := folder.strays(self._tables[source]):
                        self._note(f"{source.name}: it names recordings that are not beside it: {strays:.200}")
                table = self._tables[source]
                if table.by_ictal or folder.is_result(source):
                    by_ictal.append(source.filename.name)
                elif (entry := entry_of(table, file, source in own or folder.holds_only(file))) is not None:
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
