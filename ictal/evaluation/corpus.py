"""Recordings with their seizures, for training and evaluation."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

import numpy as np

from ictal.channels.montage import not_watched_note
from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.console import say
from ictal.detector.options import MontageChoice
from ictal.errors import InputError
from ictal.io.annotations.finder import AnnotationFinder
from ictal.io.annotations.options import DEFAULT_ANNOTATIONS, AnnotationOptions
from ictal.io.annotations.seizures import UnannotatedError
from ictal.io.finding import OnNote, Refuse, find_recordings, find_runs, give_up
from ictal.io.people import people_of, person_in
from ictal.io.recording import Recording, RecordingFile
from ictal.replay.consecutive import SEAMLESS_S, nights
from ictal.runs.folder import RunFolder
from ictal.runs.night import Night, find_folders
from ictal.runs.receipt import RecordingHeader, read_receipt
from ictal.runs.reviewed import reviewed_signal
from ictal.signals import Channel, Chunk
from ictal.spans import Span, shifted, union
from ictal.stream.terminal import gist

_FINGERPRINT_SAMPLES = 16384
_COMPARED_S = 10


@dataclass(frozen=True, kw_only=True)
class Annotated:
    file: RecordingFile
    options: SourceOptions = DEFAULT_OPTIONS
    person: str
    """What folds keep together. Where nothing names the person, this is the recording's own name, or its run's."""
    person_known: bool = True
    dataset: str
    seizures: tuple[Span, ...]
    """Onset and end in seconds: in order, and none overlapping."""
    reviewed: tuple[Span, ...] | None = None
    """The spans that someone judged; None for the whole recording."""
    channels: tuple[Channel, ...] = ()
    """The first channels as a run watched them, where the file cannot say all of that."""
    header: RecordingHeader | None = field(default=None, compare=False, repr=False)
    """By which it may continue another recording."""
    copy_of: RecordingFile | None = field(default=None, compare=False, repr=False)
    """An earlier one of its corpus that has the same EEG."""

    def open(self) -> Recording:
        recording = self.file.open(self.options)
        layout = recording.layout
        recording.layout = replace(layout, channels=self.channels + layout.channels[len(self.channels) :])
        return recording


def load_corpus(
    paths: Iterable[str | Path],
    options: SourceOptions = DEFAULT_OPTIONS,
    on_note: OnNote = say,
    refuse: Refuse = give_up,
    annotations: AnnotationOptions = DEFAULT_ANNOTATIONS,
    leave_out: Refuse | None = None,
    montage: MontageChoice = "auto",
) -> list[Annotated]:
    """The annotated recordings under `paths`. `on_note` hears of what was assumed, and of which labels were taken.

    `refuse` gets the error for each file that cannot be used; by default that is raised. So it is if none is left.
    `leave_out` gets the reason for each recording whose seizures are unknown; by default `on_note` does. A label that
    may or may not be a seizure is always raised, since it would bend every figure. `montage` only decides which
    channels are said not to be watched.
    """
    paths = list(paths)
    corpus: list[Annotated] = []
    left_out: list[InputError] = []
    unusable: list[InputError] = []
    runs = {path: _runs_at(path) for path in paths}
    files = [path for path in paths if _has_more(path, runs[path])]
    recordings = find_recordings(files, on_note, unusable.append)
    run_names = {run: _names_of(run) for found in runs.values() for run in found}
    people = people_of([*recordings, *(name for names in run_names.values() for name in names)], annotations.people)

    reviewed: list[Annotated] = []
    for run, names in run_names.items():
        receipt, named = read_receipt(RunFolder(run)), next(filter(None, map(people.get, names)), None)
        replayed_as = receipt.person if receipt else None
        person = (named or replayed_as) if annotations.people else (replayed_as or named)
        reviewed += (own := list(_reviewed(run, person, on_note)))
        if not own:
            left_out.append(
                UnannotatedError(f"{run}: nobody has reviewed this run; mark its alarms with `ictal review`")
            )

    root = _common_folder(recordings)
    finder = AnnotationFinder(on_note, annotations)
    assumed: list[tuple[str, str]] = []
    for file in recordings:
        try:
            recording = file.open(options)
            seizures, header = finder.seizures_of(file, recording), RecordingHeader.of(recording)
        except UnannotatedError as error:
            if _place(file) not in {_place(own.file) for own in reviewed}:
                left_out.append(error)
        except InputError as error:
            unusable.append(error)
        else:
            corpus.append(replace(_annotated(file, options, seizures, people[file], root), header=header))
            notes = (*recording.notes, not_watched_note(recording.layout.channels, montage))
            assumed += [(file.name, note) for note in notes if note]
    annotated = {_place(recording.file) for recording in corpus}
    for name in (own.file.name for own in reviewed if _place(own.file) in annotated):
        on_note(f"{name}: its annotations are used, and not the marks of its review")
    corpus[:0] = [own for own in reviewed if _place(own.file) not in annotated]
    finder.require_settled()
    for failure in unusable:
        (refuse if corpus else give_up)(failure)
    if not corpus:
        raise InputError(str(left_out[0]) + (f" (likewise {len(left_out) - 1} more)" if len(left_out) > 1 else ""))
    for reason in left_out:
        leave_out(reason) if leave_out else on_note(f"left out {reason}")
    for line in (*grouped_notes(assumed), *finder.report(), *_unknown_people(corpus, annotations)):
        on_note(line)
    return _with_copies(corpus)


def _with_copies(corpus: list[Annotated]) -> list[Annotated]:
    """Only those are read again that are as long, and whose first EEG channel begins alike."""
    outlines = [own.header and (own.header.duration, own.header.opening[:1]) for own in corpus]
    counts = Counter(filter(None, outlines))
    firsts: dict[tuple[str, str], RecordingFile] = {}
    found = []
    for own, outline in zip(corpus, outlines, strict=True):
        first = own.file
        if outline and counts[outline] > 1:
            recording = own.open()  # Its start alone may be flat, or the same test signal as another's.
            middle = recording.read(recording.duration / 2, recording.duration / 2 + _COMPARED_S)
            first = firsts.setdefault((fingerprint(recording), _digest(recording, middle)), own.file)
        found.append(own if first == own.file else replace(own, copy_of=first))
    return found


@dataclass(frozen=True)
class NightFile:
    """One of consecutive recordings."""

    recording: Annotated
    span: Span
    """Where it lies in its night."""


def consecutive(corpus: Sequence[Annotated]) -> list[tuple[NightFile, ...]]:
    """The nights of several files among these recordings, as `replay` joins them."""
    by_file = {recording.file: recording for recording in corpus}
    headers = {file: recording.header for file, recording in by_file.items() if recording.header}
    people = {file: by_file[file].person if by_file[file].person_known else None for file in headers}
    return [
        tuple(NightFile(by_file[link.file], (link.start, link.start + headers[link.file].duration)) for link in night)
        for night in nights(people, headers, corpus[0].options if corpus else SourceOptions())
        if len(night) > 1
    ]


def as_one(parts: Sequence[NightFile]) -> Annotated:
    """The first recording, with the marks of all in the night's time. A seizure on a cut is one seizure."""
    seizures = across_cuts(parts, [part.recording.seizures for part in parts])
    reviewed = None
    if any(part.recording.reviewed is not None for part in parts):
        reviewed = across_cuts(parts, [part.recording.reviewed or [(0, np.inf)] for part in parts])
    return replace(parts[0].recording, seizures=seizures, reviewed=reviewed)


def across_cuts(parts: Sequence[NightFile], spans: Sequence[Sequence[Span]]) -> tuple[Span, ...]:
    """Each part's spans in the night's time. One that reaches a file's end goes on in one that begins the next."""
    joined: list[Span] = []
    last_end = np.inf
    for part, own in zip(parts, spans, strict=True):
        start, end = part.span
        placed = [(onset, min(offset, end)) for onset, offset in shifted(own, start)]
        if placed and joined and joined[-1][1] >= last_end - SEAMLESS_S and placed[0][0] <= start + SEAMLESS_S:
            placed[0] = min(joined[-1][0], placed[0][0]), max(joined.pop()[1], placed[0][1])
        # Where the files overlap, both may mark the same seizure.
        joined, last_end = union(joined + placed) if start < last_end < np.inf else joined + placed, end
    return tuple(joined)


def people_known(corpus: Iterable[Annotated]) -> bool:
    """Whether figures may be called "by person". If not, two recordings may be one patient's without its showing."""
    return all(recording.person_known for recording in corpus)


def fingerprint(recording: Recording) -> str:
    """A short digest of the EEG's first samples and its length. It is the same under any name, in a zip or not."""
    return _digest(recording, next(recording.chunks(_FINGERPRINT_SAMPLES / recording.layout.sampling_rate)))


def _digest(recording: Recording, chunk: Chunk) -> str:
    digest = hashlib.blake2b(f"{recording.duration:.1f}".encode(), digest_size=6)
    eeg = chunk.samples[recording.layout.rows("eeg")]
    digest.update((np.round(eeg, 2) + 0.0).astype("<f4").tobytes())  # Adding zero makes -0.0 into 0.0.
    return digest.hexdigest()


def _annotated(
    file: RecordingFile, options: SourceOptions, seizures: tuple[Span, ...], person: str | None, root: PurePath
) -> Annotated:
    path = file.location
    own_name = (path.relative_to(root) if path.is_relative_to(root) else path).with_suffix("").as_posix()
    return Annotated(
        file=file,
        options=options,
        person=person or own_name,
        person_known=bool(person),
        dataset=_dataset(path, person, root),
        seizures=seizures,
    )


def grouped_notes(notes: list[tuple[str, str]]) -> Iterator[str]:
    """One line for all the recordings whose notes differ only in a measured amplitude."""
    groups = defaultdict(list)
    for name, note in notes:
        groups[gist(note)].append((name, note))
    for (name, note), *others in groups.values():
        yield f"{name}{f' (likewise {len(others)} more)' if others else ''}: {note}"


def _unknown_people(corpus: list[Annotated], annotations: AnnotationOptions) -> Iterator[str]:
    """Where some people are named, the user will expect all of them to be."""
    unknown = list(dict.fromkeys(recording.person for recording in corpus if not recording.person_known))
    if unknown and (annotations.people or any(recording.person_known for recording in corpus)):
        more = f" or {len(unknown) - 1} more" if len(unknown) > 1 else ""
        yield f"Nothing names the person of {unknown[0]}{more}; a table given with --people can"


def _runs_at(path: str | Path) -> list[Path]:
    """The runs at or below `path`, or the one that it lies in. Those that a later replay superseded do not count."""
    return [folder.path for folder in find_folders(Path(path))] or find_runs(path)


def _reviewed(run: Path, person: str | None, on_note: OnNote) -> Iterator[Annotated]:
    """The judged time of a run's recording, or of its clips. If nothing names the person, its night stands in."""
    receipt = read_receipt(RunFolder(run))
    for own in reviewed_signal(RunFolder(run), on_note):
        yield Annotated(
            file=own.file,
            options=own.options,
            channels=own.channels,
            person=person or Night.of(RunFolder(run)).parts[0].folder.path.name,
            person_known=bool(person),
            dataset="reviewed",
            seizures=own.seizures,
            reviewed=own.reviewed,
            header=receipt.header if receipt and not own.channels else None,
        )


def _place(file: RecordingFile) -> tuple[str, tuple[str, ...]]:
    return os.path.realpath(file.path), file.members


def _has_more(path: str | Path, runs: list[Path]) -> bool:
    """Whether to look for recordings at `path` besides these runs, whose clips hold only the detector's own word."""
    if not runs:
        return True
    return not Path(path).absolute().is_relative_to(runs[0]) and bool(find_recordings([path], refuse=lambda _: None))


def _names_of(run: Path) -> list[RecordingFile]:
    """What may name a run's person: its folder, the recording or stream that it watched, and its --label."""
    about, receipt = RunFolder(run).about(), read_receipt(RunFolder(run))
    names = (str(run), about.source, about.label, receipt.path if receipt else "")
    return [RecordingFile(name, Path(name)) for name in names if Path(name).name]


def _common_folder(files: list[RecordingFile]) -> PurePath:
    """The folder that holds them all. Those on another drive than the first have none in common with it."""
    folders = [file.path.parent for file in files if file.path.anchor == files[0].path.anchor]
    return PurePath(os.path.commonpath(folders or [Path()]))


def _dataset(path: PurePath, person: str | None, root: PurePath) -> str:
    """The folder that holds the person's own, or else `root`, which holds all the recordings."""
    named = [folder for folder in path.parents[:4] if person_in(folder.name) or folder.name == person]
    return named[-1].parent.name if named else path.parent.name if person_in(path.name) else root.name
