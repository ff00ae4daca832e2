"""Recordings with their seizures, for training and evaluation."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.console import say
from ictal.errors import InputError
from ictal.io.annotations.finder import AnnotationFinder
from ictal.io.annotations.seizures import UnannotatedError
from ictal.io.finding import Refuse, Tell, find_recordings, find_runs, give_up
from ictal.io.recording import Recording, RecordingFile, blaming
from ictal.model.recipe import BONN_WINDOW
from ictal.runs.folder import RunFolder
from ictal.runs.marks import reviewed_clips
from ictal.spans import Span

_FINGERPRINT_SAMPLES = 16384
_BONN_BYTES = 1 << 16
_PERSON = re.compile(r"(?:^|_)sub-([a-zA-Z0-9]+)|^(chb\d\d|PN\d\d)")
_SAME_PERSON = {"chb21": "chb01"}
"""CHB-MIT recorded one child twice."""


@dataclass(frozen=True, kw_only=True)
class Annotated:
    file: RecordingFile
    options: SourceOptions = DEFAULT_OPTIONS
    person: str
    dataset: str
    seizures: tuple[Span, ...]
    """Onset and end in seconds: in order, and none overlapping."""
    reviewed: tuple[Span, ...] | None = None
    """The spans that someone judged; None for the whole recording."""

    def open(self) -> Recording:
        return self.file.open(self.options)


def load_corpus(
    paths: Iterable[str | Path],
    options: SourceOptions = DEFAULT_OPTIONS,
    tell: Tell = say,
    refuse: Refuse = give_up,
) -> list[Annotated]:
    """The annotated recordings under `paths`. `tell` hears of each one that is left out, and of what was assumed.

    `refuse` gets the error for each file that cannot be used; by default that is raised. So it is if none is left.
    """
    paths = list(paths)
    corpus: list[Annotated] = []
    left_out: list[str] = []
    unusable: list[InputError] = []
    runs = {path: find_runs(path) for path in paths}
    for run in dict.fromkeys(run for found in runs.values() for run in found):
        clips = list(_reviewed(run))
        corpus += clips
        if not clips:
            left_out.append(
                f"{run}: nobody has reviewed this run; mark its alarms as real or false on the monitor page"
            )

    others = [path for path in paths if _has_more(path, runs[path])]
    files = _without_copies(find_recordings(others, tell, unusable.append))
    root = Path(os.path.commonpath([file.path.parent for file in files] or [Path()]))
    annotations = AnnotationFinder(tell)
    for file in files:
        try:
            seizures = annotations.seizures_of(file, options)
        except UnannotatedError as error:
            left_out.append(str(error))
        except InputError as error:
            unusable.append(error)
        else:
            person, dataset = _origin(file, root)
            corpus.append(Annotated(file=file, options=options, person=person, dataset=dataset, seizures=seizures))
    for failure in unusable:
        (refuse if corpus else give_up)(failure)
    if not corpus:
        raise InputError(left_out[0] + (f" (likewise {len(left_out) - 1} more)" if len(left_out) > 1 else ""))
    for reason in left_out:
        tell(f"left out {reason}")
    return corpus


def fingerprint(recording: Recording) -> str:
    """A short digest of the EEG's first samples and its length. It is the same under any name, in a zip or not."""
    layout = recording.layout
    opening = next(recording.chunks(_FINGERPRINT_SAMPLES / layout.sampling_rate)).samples[layout.rows("eeg")]
    digest = hashlib.blake2b(f"{recording.duration:.1f}".encode(), digest_size=6)
    digest.update((np.round(opening, 2) + 0.0).astype("<f4").tobytes())  # Adding zero makes -0.0 into 0.0.
    return digest.hexdigest()


def _reviewed(run: Path) -> Iterator[Annotated]:
    """A run's marked clips, each read with the roles and the unit that the run had settled."""
    channels = {clip.path: clip.channels for clip in RunFolder(run).clips()}
    for clip in reviewed_clips(run):
        # As ranges, since a plain number may be some other channel's label.
        eeg = tuple(f"{n}-{n}" for n, channel in enumerate(channels[clip.path], 1) if channel.role == "eeg")
        yield Annotated(
            file=RecordingFile(str(clip.path), clip.path),
            options=SourceOptions(eeg=eeg, unit="uV"),
            person=run.name,
            dataset="reviewed",
            seizures=clip.seizures,
            reviewed=clip.reviewed,
        )


def _has_more(path: str | Path, runs: list[Path]) -> bool:
    """Whether to look for recordings at `path` besides these runs, whose clips hold only the detector's own word."""
    if not runs:
        return True
    return not Path(path).absolute().is_relative_to(runs[0]) and bool(find_recordings([path], refuse=lambda _: None))


def _without_copies(files: list[RecordingFile]) -> list[RecordingFile]:
    """A Bonn zip often lies beside what was unzipped from it, and a copy would be tested on what it was trained on."""
    kept: dict[object, RecordingFile] = {}
    for file in files:
        key: object = file
        if file.bonn_set:
            with suppress(InputError), blaming(file.name), file.open_bytes() as stream:
                key = file.bonn_set, file.filename.stem[1:4], hash(stream.read(_BONN_BYTES))
        kept.setdefault(key, file)
    return list(kept.values())


def _origin(file: RecordingFile, root: Path) -> tuple[str, str]:
    """Who was recorded, and for which data set, as far as the path tells. `root` holds all the recordings."""
    if file.bonn_set:
        return file.filename.stem, "bonn"
    for named in (file.path, *file.path.parents[:3]):
        if match := _PERSON.search(named.name):
            person = match[1] or match[2]
            outermost = next((folder for folder in reversed(named.parents[:3]) if _PERSON.match(folder.name)), named)
            return _SAME_PERSON.get(person, person), outermost.parent.name
    below = file.path.relative_to(root)
    return below.parts[0] if len(below.parts) > 1 else below.stem, root.name


def is_bonn(corpus: Sequence[Annotated]) -> bool:
    """Whether these are Bonn files, which are judged one by one, and not continuous recordings."""
    others = [recording for recording in corpus if not _is_segment(recording)]
    if others and len(others) < len(corpus):
        raise InputError(f"{others[0].file.name}: a continuous recording among Bonn files; give one kind at a time")
    return not others


def _is_segment(recording: Annotated) -> bool:
    """A continuous recording may be named S001.txt too. Only one that is large or given a rate is opened to tell."""
    if not recording.file.bonn_set:
        return False
    plain = recording.options.rate is None and recording.file.size() <= 16 * BONN_WINDOW
    return plain or recording.open().contents.bonn
