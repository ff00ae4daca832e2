"""What `train` and `evaluate` work on: annotated recordings, or labelled segments."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

from ictal.channels.options import SourceOptions
from ictal.detector.options import MontageChoice
from ictal.errors import InputError, UsageError
from ictal.evaluation.corpus import Annotated, load_corpus
from ictal.evaluation.figures import LeftOut
from ictal.evaluation.segments import are_bonn, as_segments
from ictal.io.annotations.options import AnnotationOptions
from ictal.io.finding import OnNote, find_recordings, find_runs

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class LabelledData:
    recordings: list[Annotated]
    segments: bool
    """Whether each recording is one segment, with one label for all of it."""
    bonn: bool
    left_out: tuple[LeftOut, ...]


def load_data(
    data: Paths, options: SourceOptions, labels: AnnotationOptions, on_note: OnNote, montage: MontageChoice = "auto"
) -> LabelledData:
    """All that can be used under these paths, and what cannot. Raises InputError if nothing is left."""
    given = list(data) if isinstance(data, Iterable) and not isinstance(data, str) else [data]
    if not given or not all(isinstance(path, str | os.PathLike) for path in given):
        raise UsageError("data must be the path of a file, a folder or a zip, or a list of such paths")
    paths = [os.fspath(path) for path in given]

    notes: list[str] = []
    errors: list[InputError] = []
    if not any(find_runs(path) for path in paths):
        files = find_recordings(paths, notes.append, errors.append)
        if files and (segments := as_segments(files, options, labels, on_note)):
            for note in notes:
                on_note(note)
            return LabelledData(segments, True, are_bonn(files, options), tuple(map(failure, errors)))

    left_out: list[LeftOut] = []

    def unlabelled(error: InputError) -> None:
        on_note(f"left out {error}")
        name, reason = _name_and_reason(error)
        without_labels = re.sub(r" \(it has .*\),", ",", reason)  # They may name people, and a report is passed on.
        left_out.append(LeftOut(name, without_labels, failed=False))

    corpus = load_corpus(
        paths,
        options,
        on_note,
        lambda error: left_out.append(failure(error)),
        annotations=labels,
        leave_out=unlabelled,
        montage=montage,
    )
    return LabelledData(corpus, False, False, tuple(left_out))


def failure(error: InputError) -> LeftOut:
    return LeftOut(*_name_and_reason(error), failed=True)


def _name_and_reason(error: InputError) -> tuple[str, str]:
    name, _, reason = str(error).partition(": ")
    return name, reason
