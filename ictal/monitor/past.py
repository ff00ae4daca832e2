"""A run that is over, read back from its folder so that the page can show it and take marks."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from ictal.errors import InputError
from ictal.events import FaultStart, Verdict
from ictal.io.finding import open_recording
from ictal.io.recording import Recording
from ictal.monitor.state import State
from ictal.runs.clip import Clip, write_clip
from ictal.runs.clips import MARGIN_S
from ictal.runs.folder import RunFolder
from ictal.runs.marks import read_marks
from ictal.runs.recent import LONGEST_S, Excerpt, Held, kept_of
from ictal.signals import Chunk, Layout
from ictal.stream.terminal import describe


class PastState(State):
    """Nothing in it moves or sounds."""

    def __init__(self, folder: RunFolder) -> None:
        about, events = folder.about(), folder.events()
        super().__init__(about.label, live=False)
        rows = folder.scores().tolist()
        verdicts = [Verdict(time, score, threshold, bool(seizure)) for time, score, threshold, seizure in rows]
        times = [verdict.time for verdict in verdicts[-1:]] + [event.time for event in events]
        end = max([0.0, *times, *(clip.end for clip in folder.clips())])
        self.update([Layout(about.source, 0, (), about.origin, about.started), *verdicts, *events], end)
        self.acknowledge(self.revision)
        self.marks = read_marks(folder)

    def _state(self, faults: list[FaultStart]) -> tuple[str, str]:
        summary = self.history.summary
        waiting = sum(("alarm", onset) not in self.marks for onset in self.history.alarms)
        told = describe(summary) if summary else "The run has no summary: it was killed, or still goes on"
        return "review", f"{told}. {f'{waiting} still to review. ' if waiting else ''}This page watches nobody."


class Archive:
    """The run's signal: all of it if it was recorded, and else the minutes around each seizure."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self._started = folder.about().started
        self._recordings: list[Recording] = []
        self._read_clip = lru_cache(maxsize=1)(Clip.read)

    def read_recordings(self, tell: Callable[[str], None]) -> None:
        """A night takes a minute or so, during which the clips can already be shown."""
        for path in takewhile(Path.exists, map(self.folder.recording, count(1))):
            tell(f"Reading {path.name}; until that is done, only the clips have signal")
            try:
                self._recordings.append(open_recording(path))
            except InputError as error:
                tell(f"Going on without {error}")
            else:
                tell(f"{path.name} has been read")

    def excerpt(self, start: float, end: float) -> Excerpt | None:
        """From a clip where one has it all, since only clips have the clean ECG."""
        clip = self.folder.clip_of(start, end)
        if not (clip and clip.start <= max(start, 0) and end <= clip.end):
            found = [excerpt for recording in self._recordings if (excerpt := self._cut(recording, start, end))]
            if found:
                return max(found, key=lambda excerpt: excerpt.end - excerpt.start)
        return self._read_clip(clip) if clip else None

    def save_missed(self, onset: float, offset: float) -> None:
        if offset - onset > LONGEST_S:
            raise InputError(f"a mark may span {LONGEST_S / 60:g} minutes at most; mark a longer seizure in parts")
        excerpt = self.excerpt(onset - MARGIN_S, offset + MARGIN_S)
        if not (excerpt and excerpt.start <= onset < excerpt.end):
            raise InputError("the signal of that time was not kept; `live --record` keeps all of it")
        path = self.folder.clip_path("missed", onset)
        write_clip(path, excerpt, kind="missed", onset=onset, offset=offset, clock=self._started)

    def _cut(self, recording: Recording, start: float, end: float) -> Excerpt | None:
        rows, layout = kept_of(recording.layout)
        pieces = [Chunk(piece.samples[rows], piece.start) for piece in self._pieces(recording, start, end)]
        return Held(layout, pieces, [], start, end).excerpt() if pieces else None

    def _pieces(self, recording: Recording, start: float, end: float) -> Iterator[Chunk]:
        """A recording counts time from its own first sample, and its clock says when that was in the run."""
        contents, rate = recording.contents, recording.layout.sampling_rate
        shift = (contents.started - self._started).total_seconds() if contents.started and self._started else 0.0
        for segment in contents.segments:
            origin = shift + segment.start - segment.first / rate
            first, stop = (min(max(round((t - origin) * rate), segment.first), segment.stop) for t in (start, end))
            if first < stop:
                yield Chunk(np.asarray(contents.read(first, stop)), origin + first / rate)
