"""Labelled segments: a short piece of EEG in each file, whose folder or Bonn name tells its class."""

import logging
import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ictal.channels.options import SourceOptions
from ictal.channels.units import UNIT_NAMES
from ictal.errors import InputError
from ictal.evaluation.corpus import Annotated, grouped_notes
from ictal.evaluation.metrics import grouped
from ictal.io.annotations.finder import AnnotationFinder
from ictal.io.annotations.options import AnnotationOptions
from ictal.io.annotations.seizures import UnannotatedError
from ictal.io.finding import OnNote
from ictal.io.people import people_of
from ictal.io.recording import Recording, RecordingFile, named_errors
from ictal.spans import Span, total

logger = logging.getLogger(__name__)

LONGEST_S = 120
"""One label for a longer file says too little of where its seizure is."""

_BONN_SEIZURES = "S"
_FILLERS = {"class", "data", "eeg", "files", "segment", "segments", "set", "train", "test", "zip"}
_SEIZURE = re.compile(r"ictal|ictus|seizures?|seiz|sz")
_NO_SEIZURE = re.compile(
    rf"(inter|pre|post|non|not?|without)({_SEIZURE.pattern})|(seizure|sz)free"
    r"|normal|healthy|background|bckg|baseline|controls?|arti?e?facts?"
)
_PERHAPS_SEIZURE = re.compile(r"icta|seiz|sz|epilep|convuls|tonic|clonic|absence|focal|generali[sz]ed|spasm")
_TRIES = 3  # files of a folder that are opened to tell its kind, since the first may be damaged


def as_segments(
    files: Sequence[RecordingFile], options: SourceOptions, labels: AnnotationOptions, on_note: OnNote
) -> list[Annotated] | None:
    """The files as segments, each with its class as its `dataset`; or None if they are continuous recordings."""
    bonn = are_bonn(files, options)
    if bonn and (other := next((file for file in files if not file.bonn_set), None)):
        raise InputError(f"{other.name}: another kind of recording among Bonn files; give one kind at a time")
    folders = _class_folders(files, labels.seizure_label)
    if bonn and not any(_is_labelled(name, labels.seizure_label) for name in set(folders)):
        classes = [str(file.bonn_set) for file in files]
        seizures = _seizure_classes(set(classes), labels.seizure_label) if labels.seizure_label else {_BONN_SEIZURES}
    elif bonn or _look_like_segments(files, folders, options, labels, on_note):
        classes, seizures = folders, _seizure_classes(set(folders), labels.seizure_label)
    else:
        return None

    kept = _without_copies(files, classes)
    if not bonn:
        on_note(_account(Counter(kept.values()), seizures))
    people = people_of(list(kept), labels.people) if labels.people or not bonn else {}
    return [
        Annotated(
            file=file,
            options=options,
            person=people.get(file) or file.name,
            person_known=people.get(file) is not None,
            dataset=name,
            seizures=((0.0, math.inf),) if name in seizures else (),
        )
        for file, name in kept.items()
    ]


def are_bonn(files: Sequence[RecordingFile], options: SourceOptions) -> bool:
    """Whether there are Bonn files among these. Only a few are opened to tell."""
    for file in [file for file in files if file.bonn_set][:_TRIES]:
        try:
            if file.is_bonn(options):
                return True
        except InputError:
            logger.debug("%s does not open, which is reported in its turn", file.name, exc_info=True)
    return False


def open_segment(segment: Annotated) -> Recording:
    recording = segment.open()
    if recording.duration > LONGEST_S:
        raise InputError(
            f"{segment.file.name}: it lasts {recording.duration:.0f} s, and a labelled segment at most {LONGEST_S}; "
            "give segments and continuous recordings one kind at a time"
        )
    return recording


class Assumed(NamedTuple):
    """What was assumed in reading one segment."""

    name: str
    notes: tuple[str, ...]
    gain: float | None
    """The microvolts that its numbers were taken to be in, if it states no unit."""


def assumed_of(recording: Recording) -> Assumed:
    rows, unitless = recording.layout.rows("eeg"), not any(signal.unit for signal in recording.contents.signals)
    return Assumed(
        recording.layout.source, recording.notes, float(recording.gains[rows[0]]) if rows and unitless else None
    )


def assumption_notes(segments: Sequence[Assumed]) -> list[str]:
    """Raises InputError if their sizes made some segments pass for another unit than the rest: size is the cue."""
    by_gain = {segment.gain: segment.name for segment in segments if segment.gain}
    if len(by_gain) > 1:
        (gain, name), (other_gain, other) = list(by_gain.items())[:2]
        raise InputError(
            f"{name}: it states no unit and looks like {UNIT_NAMES[gain]}, but {other} like {UNIT_NAMES[other_gain]}; "
            "give the unit of them all with --unit"
        )
    return list(grouped_notes([(segment.name, note) for segment in segments for note in segment.notes]))


def _says_seizure(name: str, labels: Sequence[str]) -> bool | None:
    """What a folder's name says of its segments, or None if it is not plain."""
    if _is_labelled(name, labels):
        return True
    words = "".join(word for word in re.findall(r"[^\W\d_]+", name.casefold()) if word not in _FILLERS)
    if _SEIZURE.fullmatch(words):
        return not labels
    return False if _NO_SEIZURE.fullmatch(words) else None


def _is_labelled(name: str, labels: Sequence[str]) -> bool:
    patterns = (".*".join(map(re.escape, label.strip().split("*"))) for label in labels)
    return any(re.fullmatch(pattern, name, re.IGNORECASE) for pattern in patterns)


def _class_folders(files: Sequence[RecordingFile], labels: Sequence[str]) -> list[str]:
    """For each file, the nearest folder that names a class, as in ictal/patient1/; failing that, its own."""
    homes = [file.location.parent.parts for file in files]
    # Folders that hold all the files do not tell them apart.
    shared = len(os.path.commonprefix(homes))  # noqa: RUF071 - of names, not of letters

    def nearest(home: Sequence[str]) -> str:
        return next((name for name in reversed(home[shared:]) if _says_seizure(name, labels) is not None), home[-1])

    found = {home: nearest(home) for home in set(homes)}
    return [found[home] for home in homes]


def _look_like_segments(
    files: Sequence[RecordingFile],
    folders: Sequence[str],
    options: SourceOptions,
    labels: AnnotationOptions,
    on_note: OnNote,
) -> bool:
    """Whether the folders hold short files whose labels can only be the folders' names."""
    said = {name: _says_seizure(name, labels.seizure_label) for name in folders}
    if len(said) < 2 and all(verdict is None for verdict in said.values()):
        return False
    finder = AnnotationFinder(lambda _: None, labels)
    samples: dict[str, _Sample] = {}
    for name, own in grouped(list(zip(folders, files, strict=True)), lambda pair: pair[0]).items():
        if not (sample := _sample([file for _, file in own], options, finder)):
            continue
        if sample.duration > LONGEST_S:
            if sample.seizures is None and said[name] is not None:
                on_note(f"The folder's name {name!r} labels only files of up to {LONGEST_S} s; cut or annotate these.")
            return False
        samples[name] = sample
    unannotated = [sample.seizures is None for sample in samples.values()]
    if marked := [name for name, sample in samples.items() if sample.seizures]:
        # A segment that was cut from a seizure may have kept its annotation, where the others have none to keep.
        return any(unannotated) and all(said[name] and samples[name].is_all_seizure for name in marked)
    return bool(samples) and (all(unannotated) or any(said[name] for name in samples))


class _Sample(NamedTuple):
    """The file that stands for its folder."""

    duration: float
    seizures: Sequence[Span] | None
    """None where it has no annotations."""

    @property
    def is_all_seizure(self) -> bool:
        return total(self.seizures or ()) >= 0.95 * self.duration


def _sample(files: Sequence[RecordingFile], options: SourceOptions, finder: AnnotationFinder) -> _Sample | None:
    for file in files[:_TRIES]:
        try:
            recording = file.open(options)
            with suppress(UnannotatedError):
                return _Sample(recording.duration, finder.seizures_of(file, recording))
            return _Sample(recording.duration, None)
        except InputError:
            logger.debug("%s cannot tell its folder's kind", file.name, exc_info=True)
    return None


def _seizure_classes(names: set[str], labels: Sequence[str]) -> set[str]:
    said = {name: _says_seizure(name, labels) for name in sorted(names)}
    seizures = {name for name, verdict in said.items() if verdict}
    choices = f"{', '.join(map(repr, said)):.300}"
    if labels:
        if not seizures:
            raise InputError(f"--seizure-label {labels[0]} is none of the classes; give one of {choices}")
        return seizures
    unclear = [name for name, verdict in said.items() if verdict is None]
    if doubtful := next((name for name in unclear if _PERHAPS_SEIZURE.search(name.casefold())), None):
        raise InputError(
            f"the folder {doubtful!r} may or may not hold seizures; give --seizure-label for each that does: {choices}"
        )
    if (unclear and not seizures) or len(said) == len(seizures) > 1:  # as with seizure_0 and seizure_1
        raise InputError(
            f"these short files have no annotations, and their folders' names do not say which are seizures; "
            f"give --seizure-label with one of {choices}"
        )
    return seizures


def _without_copies(files: Sequence[RecordingFile], classes: Sequence[str]) -> dict[RecordingFile, str]:
    """Each file's class. A zip often lies beside what was unzipped from it, and its files are not counted twice."""
    names = [file.filename.stem[1:4] if file.bonn_set else file.filename.name for file in files]
    repeated = Counter(zip(classes, names, strict=True))
    kept: dict[object, tuple[RecordingFile, str]] = {}
    for file, label, name in zip(files, classes, names, strict=True):
        key: object = file
        if repeated[label, name] > 1:
            try:
                with named_errors(file.name), file.open_bytes() as stream:
                    key = label, name, hash(stream.read(1 << 20))
            except InputError:
                logger.debug("%s cannot be compared with its namesake", file.name, exc_info=True)
        kept.setdefault(key, (file, label))
    return dict(kept.values())


def _account(counts: Counter[str], seizures: set[str]) -> str:
    def listed(names: set[str]) -> str:
        return f"{', '.join(f'{name} ({counts[name]})' for name in sorted(names)) or 'none':.300}"

    return f"Segments, by folder. Seizure: {listed(seizures)}. No seizure: {listed(set(counts) - seizures)}."
