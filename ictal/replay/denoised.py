"""Recordings with their ECG cleaned, as EDF+ or BDF+. The other channels keep every bit."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np

from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.ecg.denoise import Denoiser
from ictal.errors import InputError, UsageError
from ictal.features.conditioning import BRIDGED_S
from ictal.io.annotations.finder import AnnotationFinder
from ictal.io.contents import Contents
from ictal.io.finding import find_recordings, parts_of
from ictal.io.formats.edf import EdfWriter, output
from ictal.io.formats.spool import Spool
from ictal.io.recording import Recording, RecordingFile, named_errors
from ictal.io.rows import MOST_VALUES
from ictal.progress import Progress, quietly
from ictal.replay.side_tables import SideTables, channel_table, options_needed
from ictal.signals import Floats

PURPOSE = "denoised"
SUFFIXES = (".edf", ".bdf")


@dataclass(frozen=True)
class Denoised:
    path: Path
    leads: tuple[str, ...]
    annotated: bool
    """Whether annotations came along, in the file or beside it."""


def denoise_files(
    paths: Sequence[str | Path],
    out: Path,
    options: SourceOptions = DEFAULT_OPTIONS,
    progress: Progress = quietly,
    note: Callable[[str], None] = lambda _: None,
) -> Iterator[Denoised | InputError]:
    """Clean each recording in these files and folders. One that cannot be cleaned gives its error, and the rest go on.

    `out` is the EDF or BDF to write for one recording, or else a folder that mirrors those given.
    """
    errors: list[InputError] = []
    files = find_recordings(paths, note, errors.append)
    yield from errors
    if out.suffix.lower() in SUFFIXES and not out.is_dir():
        if len(files) > 1:
            raise UsageError(f"{out}: there are {len(files)} recordings; give --out a folder")
        targets = dict.fromkeys(files, out)
    elif len(files) == 1 and out.suffix and not out.is_dir() and not Path(paths[0]).is_dir():
        raise UsageError(f"{out}: the result is an EDF or BDF file; give --out such a name, or a folder")
    else:
        targets = _mirrored(files, paths, out)
    inputs = {_identity(part) for file in targets for part in parts_of(file) if part.exists()}
    finder, annotated = AnnotationFinder(lambda _: None), False
    for file, target in targets.items():
        try:
            result = _denoise_file(file, target, inputs, finder, options, progress, note)
            annotated |= result.annotated
            yield result
        except InputError as error:
            yield error
    if annotated:
        note("Annotations are kept word for word, and may name people; read them before you share the files")


def _mirrored(files: list[RecordingFile], given: Sequence[str | Path], out: Path) -> dict[RecordingFile, Path]:
    """A place in `out` for each file. Where `out` lies within a folder that was given, what it holds is left out."""
    folders = [Path(path).resolve() for path in given if os.path.isdir(path)]  # noqa: PTH112 - it may be a pattern
    homes = {file: file.path.parent.resolve() for file in files}
    if any(folder in out.resolve().parents for folder in folders):
        homes = {file: home for file, home in homes.items() if not home.is_relative_to(out.resolve())}
    try:
        root = Path(os.path.commonpath([*folders, *homes.values()]))
    except ValueError:  # There are none, or they lie on several drives.
        root = None
    targets: dict[RecordingFile, Path] = {}
    taken: set[str] = set()
    for file, home in homes.items():
        parent, stem = out / home.relative_to(root or home.anchor), file.plain_name.stem
        names = (parent / (f"{stem}.edf" if number == 1 else f"{stem}-{number}.edf") for number in count(1))
        targets[file] = next(name for name in names if str(name).casefold() not in taken)
        taken.add(str(targets[file]).casefold())
    return targets


def _denoise_file(
    file: RecordingFile,
    target: Path,
    inputs: set[tuple[int, int]],
    finder: AnnotationFinder,
    options: SourceOptions,
    progress: Progress,
    note: Callable[[str], None],
) -> Denoised:
    def check(path: Path) -> None:
        if path.exists() and _identity(path) in inputs:
            raise InputError(f"{path}: that is a recording to be cleaned, which is never replaced; give another --out")
        output(PURPOSE).check(path)

    recording = file.open(replace(options, main="ecg"))
    labels = [channel.label for channel in recording.layout.channels]
    if not (leads := tuple(labels[row] for row in recording.layout.rows("ecg"))):
        raise InputError(f"{file.name}: no channel is ECG; name the leads with --ecg, from: {', '.join(labels)}")
    check(target)
    for text in recording.notes:
        note(f"{file.name}: {text}")
    tables = SideTables(target, file)
    tables.add(channel_table(file, recording))
    try:
        tables.add(annotations := finder.table_for_copy(file, recording))
    except InputError as error:
        annotations = None
        note(f"{file.name}: no table of annotations goes with the cleaned file, because of {error}")
    tables.check()
    with named_errors(file.name):
        contents = _cleaned(recording, options.unit, lambda done, total: progress(f"Cleaning {file.stem}", done, total))
        # Clean ECG has no steps of its own to keep, and a microvolt is far below its noise.
        tolerance = [1 / gain if label in leads else 0.0 for label, gain in zip(labels, recording.gains, strict=True)]
        purpose = " ".join([PURPOSE, *tables.digests])
        writer = EdfWriter(contents, purpose, bdf=target.suffix.lower() == ".bdf", tolerance=tolerance)
    if writer.suffix != target.suffix.lower():
        target = target.with_suffix(writer.suffix)
        note(f"{file.name}: EDF's 16 bits would lose some of its values, so it is written as BDF")
        check(target)
    with output(PURPOSE).writing(target) as draft:
        writer.write(draft)
        tables.write()
    if needed := options_needed(target, recording):
        note(f"{target}: it cannot say what each channel is; give {needed} when you replay it")
    return Denoised(target, leads, bool(annotations or contents.annotations()))


def _cleaned(recording: Recording, stated_unit: str | None, progress: Callable[[int, int], None]) -> Contents:
    """The recording's contents with clean ECG, which waits in temporary files. Leads of a rate are cleaned together."""
    contents, leads = recording.contents, recording.layout.rows("ecg")
    signals = []
    for signal, channel in zip(contents.signals, recording.layout.channels, strict=True):
        unit = stated_unit if stated_unit and channel.role != "other" else signal.unit
        scale = None if channel.role == "ecg" else signal.scale  # Without its offset, a lead may leave its old range.
        signals.append(replace(signal, label=channel.label, unit=unit, scale=scale))
    groups: list[tuple[int, list[int], Spool]] = []
    for per_frame in sorted({signals[row].per_frame for row in leads}):
        rows = [row for row in leads if signals[row].per_frame == per_frame]
        spool = Spool(len(rows))
        for block in _clean_blocks(contents, rows, recording.gains[rows, None], progress):
            spool.append(block.T)
        groups.append((per_frame, rows, spool))

    def read(first: int, stop: int) -> list[Floats]:
        pieces = list(contents.read(first, stop))
        for per_frame, rows, spool in groups:
            for row, lead in zip(rows, spool.read(first * per_frame, stop * per_frame), strict=True):
                pieces[row] = lead
        return pieces

    return replace(contents, signals=signals, read=read, annotations=cache(contents.annotations))


def _clean_blocks(
    contents: Contents, rows: list[int], gains: Floats, progress: Callable[[int, int], None]
) -> Iterator[Floats]:
    """The stored samples of these leads, cleaned, in order and in their stored units."""
    rate = contents.rate_of(contents.signals[rows[0]])
    denoiser, is_stored = Denoiser(len(rows), rate), np.empty(0, bool)
    frame_values = sum(signal.per_frame for signal in contents.signals)
    step = max(1, min(round(60 * contents.frame_rate), MOST_VALUES // frame_values))

    def push(leads: Floats, *, stored: bool) -> Iterator[Floats]:
        nonlocal is_stored
        is_stored = np.append(is_stored, np.full(leads.shape[1], stored))
        return map(without_holes, denoiser.push(leads * gains))

    def without_holes(block: Floats) -> Floats:
        nonlocal is_stored
        kept, is_stored = np.split(is_stored, [block.shape[1]])
        return np.asarray(block[:, kept] / gains)

    end = 0.0
    for segment in contents.segments:
        if segment.start - end > BRIDGED_S:
            yield from map(without_holes, denoiser.flush())
        elif (missing := round((segment.start - end) * rate)) > 0:  # Starting anew would leave beats cut in two.
            yield from push(np.full((len(rows), missing), np.nan), stored=False)
        for first in range(segment.first, segment.stop, step):
            pieces = contents.read(first, stop := min(first + step, segment.stop))
            yield from push(np.array([pieces[row] for row in rows]), stored=True)
            progress(round(stop / contents.frame_rate), round(contents.segments[-1].stop / contents.frame_rate))
        end = segment.start + (segment.stop - segment.first) / contents.frame_rate
    yield from map(without_holes, denoiser.flush())


def _identity(path: Path) -> tuple[int, int]:
    """The same under any name or link."""
    state = path.stat()
    return state.st_dev, state.st_ino
