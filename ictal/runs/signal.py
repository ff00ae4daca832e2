"""A finished run's signal: from its recording wherever that is at hand, and else from its clips."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import count, takewhile
from pathlib import Path, PurePath, PureWindowsPath
from threading import Lock

import numpy as np

from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.errors import InputError
from ictal.io.recording import Recording, RecordingFile, named_errors
from ictal.runs.clip import Clip
from ictal.runs.folder import RunFolder, best_clip
from ictal.runs.night import Night, NightPart
from ictal.runs.receipt import Receipt, RecordingHeader, read_receipt, state_of
from ictal.runs.recent import Excerpt, Held, kept_of
from ictal.signals import Chunk
from ictal.spans import Span, overlap

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Source:
    """An open recording, and the time in the run of its first sample."""

    file: RecordingFile
    options: SourceOptions
    recording: Recording
    start: float = 0.0

    @property
    def span(self) -> Span:
        return self.start, self.start + self.recording.duration

    def excerpt(self, start: float, end: float) -> Excerpt:
        rows, layout = kept_of(self.recording.layout)
        chunk = self.recording.read(start - self.start, end - self.start)
        return Excerpt(layout, self.start + chunk.start, chunk.samples[rows].astype(np.float32))


class RunSignal:
    """Nothing is opened until it is asked for. A recording that has moved is looked for in the `searched` folders."""

    def __init__(self, folder: RunFolder, searched: Sequence[Path] = ()) -> None:
        self.folder, self._searched = folder, searched
        self._clips: tuple[int, list[Clip]] = (0, [])
        self._read_clip = lru_cache(maxsize=1)(Clip.read)
        self._reading = Lock()

    @property
    def sources(self) -> list[Source]:
        """The replayed recording, or the files of `live --record`. Empty if there is none to be had."""
        return self._opened[0]

    @property
    def problem(self) -> str:
        """What the reader should know: that the recording is gone or has changed."""
        return self._opened[1]

    def excerpt(self, start: float, end: float) -> Excerpt | None:
        """The signal between two times, or more of it, or as much as there is."""
        source = max(self.sources, key=lambda source: overlap((start, end), [source.span]), default=None)
        if source and overlap((start, end), [source.span]):
            with self._reading:
                excerpt = source.excerpt(start, end)
            if np.isfinite(excerpt.samples).any():
                return excerpt
        return self.from_clips(start, end)

    def from_clips(self, start: float, end: float) -> Excerpt | None:
        """The whole of the clip that has the most of this time. Only clips have the clean ECG."""
        clip = best_clip(self.clips(), start, end)
        if clip is None:
            return None
        with named_errors(clip.path):
            return self._read_clip(clip)

    def clips(self) -> list[Clip]:
        folder = self.folder.clip_folder
        version = folder.stat().st_mtime_ns if folder.exists() else 0
        if version != self._clips[0]:
            self._clips = version, self.folder.clips()
        return self._clips[1]

    @cached_property
    def _opened(self) -> tuple[list[Source], str]:
        receipt = read_receipt(self.folder)
        if receipt or (self.folder.about().origin == "recording" and not self.folder.recording().exists()):
            return self._replayed(receipt or Receipt(recording=""))
        return self._recorded()

    def _recorded(self) -> tuple[list[Source], str]:
        sources, problems, started = [], [], self.folder.about().started
        for path in takewhile(Path.exists, map(self.folder.recording, count(1))):
            file = RecordingFile(str(path), path.absolute())
            try:
                recording = file.open()
            except InputError as error:
                logger.debug("cannot open %s", path, exc_info=True)
                problems.append(str(error))
                continue
            # A recording counts time from its own first sample, and its clock says when that was in the run.
            began = recording.layout.started
            start = (began - started).total_seconds() if began and started else 0.0
            sources.append(Source(file, DEFAULT_OPTIONS, recording, start))
        if not sources and not problems:
            return [], "Only the clips of this run were kept; `live --record` keeps all of the signal."
        return sources, "; ".join(problems)

    def _replayed(self, receipt: Receipt) -> tuple[list[Source], str]:
        name = receipt.path or self.folder.about().source
        problem = f"{name} is no longer there; give the folder that has it with --recordings"
        for path in self._places(receipt):
            file = RecordingFile(str(path), path, receipt.members)
            try:
                recording = file.open(receipt.options)
                same = is_recording_of(self.folder, receipt, recording)
            except InputError as error:
                logger.debug("cannot open %s", path, exc_info=True)
                problem = str(error)
                continue
            if not same:
                problem = f"{path} has changed, and is not the EEG that was replayed; restore it, or replay it"
                continue
            # Copying gives a file a new time, so that tells of a change only at the place where it was.
            compared = 2 if str(path) == receipt.path else 1
            before, now = ([part[:compared] for part in state] for state in (receipt.state, state_of(file)))
            changed = f"{path} has changed since it was replayed, so the alarms may not fit it; replay it again."
            return [Source(file, receipt.options, recording)], changed if before and before != now else ""
        return [], f"{problem}. Only its clips have signal."

    def _places(self, receipt: Receipt) -> Iterator[Path]:
        """Where the recording may be, likeliest first. Of a run by 0.1.0, only the path as it was given is known."""
        here, name = self.folder.path.absolute(), receipt.path or self.folder.about().source
        known = [Path(name), here / receipt.relative_path] if receipt.path else [up / name for up in here.parents]
        for path in dict.fromkeys(Path(os.path.abspath(path)) for path in (*known, Path(name))):  # noqa: PTH100
            if os.path.isfile(path):  # noqa: PTH113 - Path raises on a name that this system does not allow
                yield path
        filename = (PureWindowsPath if "\\" in name else PurePath)(name).name
        for searched in self._searched:
            for folder, _, files in os.walk(searched):
                if filename in files:
                    yield Path(folder, filename).absolute()


def night_excerpt(
    night: Night, start: float, end: float, read: Callable[[NightPart, float, float], Excerpt | None]
) -> Excerpt | None:
    """The signal between two times of a night, across its cuts. `read` gives a file's, in that file's own time."""
    pieces = []
    for part in night.parts[night.parts.index(night.part_at(start)) :]:
        if part.start < end and (piece := read(part, start - part.start, end - part.start)):
            pieces.append(replace(piece, start=piece.start + part.start))
    pieces = [piece for piece in pieces if piece.start < end and piece.end > start]
    alike = [piece for piece in pieces if piece.layout.channels == pieces[0].layout.channels]
    if len(alike) < 2:
        return alike[0] if alike else None
    raw = sorted((Chunk(piece.samples, piece.start) for piece in alike), key=lambda chunk: chunk.start)
    return Held(alike[0].layout, raw, [], start, end).excerpt()


def is_recording_of(folder: RunFolder, receipt: Receipt, recording: Recording) -> bool:
    """Whether this is the EEG that a run was made of. A run of 0.1.0 has only its length and clips to go by."""
    if receipt.header:
        return receipt.header.opens_like(RecordingHeader.of(recording))
    if abs(recording.duration - folder.duration()) > 1:
        return False
    if not (clips := folder.clips()):
        return recording.layout.started == folder.about().started
    kept = clips[0].read()
    rows, layout = kept_of(recording.layout)
    read = recording.read(kept.start, kept.end).samples[rows]
    labels = [channel.label for channel in layout.channels]
    if (label := kept.layout.channels[0].label) not in labels or abs(read.shape[1] - kept.samples.shape[1]) > 1:
        return False
    differences = read[labels.index(label), :1000] - kept.samples[0, :1000]
    return not (np.abs(differences) > 1 + np.ptp(np.nan_to_num(kept.samples[0])) / 1000).any()
