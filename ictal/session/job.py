"""Replaying one recording, or the consecutive files of one night: in this process, or in a worker."""

import logging
import math
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from ictal.channels.options import SourceOptions
from ictal.console import say
from ictal.errors import InputError
from ictal.events import Event
from ictal.io.recording import Recording, RecordingFile
from ictal.model.recipe import Model
from ictal.replay.consecutive import Link
from ictal.replay.detect import model_for
from ictal.replay.joined import Joined, UnreadablePartError
from ictal.replay.player import play
from ictal.replay.results import Results
from ictal.runs.cutter import Cut, Cutter
from ictal.runs.folder import About
from ictal.runs.journal import Journal
from ictal.runs.locks import locked
from ictal.runs.night import Night
from ictal.runs.receipt import RecordingHeader, read_receipt
from ictal.session.options import WatchOptions
from ictal.session.session import watch
from ictal.sink import Sink
from ictal.stream.pipeline import Collector, run

if TYPE_CHECKING:
    from ictal.session.run_writer import RunWriter

Outcome = list[Event] | InputError

_MOST_LOCKS = 100
"""Each is an open file, of which macOS allows 256. In a longer night, the first files' locks stand for the rest."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Job:
    links: tuple[Link, ...]
    reading: SourceOptions
    options: WatchOptions
    model: Model | None
    """None for the recording's default."""
    places: tuple[Results, ...] = ()
    """One for each file, if results are kept."""

    def is_done(self) -> bool:
        """Whether an earlier replay made these results, with these files joined. It may have joined more."""
        if not self.places or not all(place.is_done() for place in self.places):
            return False
        joined = {part.folder.path for part in Night.of(self.places[0].folder).parts}
        return all(place.folder.path in joined for place in self.places[1:])

    def catch_up(self) -> None:
        """Carry marks that were changed by hand into results that are otherwise done."""
        from ictal.reports.outputs import is_outdated, write_night

        if is_outdated(night := Night.of(self.places[0].folder)):
            with locked(self.places[0].folder.lock):
                write_night(night)

    def run(self, speed: float | None = None, review: bool = False) -> dict[RecordingFile, Outcome]:
        """Each file's events. With a `speed`, they are also printed and sent as they come."""
        files = [link.file for link in self.links]
        try:
            with ExitStack() as locks:
                waited: list[Results] = []
                for place in self.places[:_MOST_LOCKS]:
                    locks.enter_context(locked(place.folder.lock, partial(_wait_for, place, waited)))
                if waited and speed is None and self.is_done():
                    return {place.file: place.events() for place in self.places}
                return dict(zip(files, self._replay(speed, review), strict=True))
        except UnreadablePartError as error:
            logger.debug("replaying %s apart from the rest of its night", files[error.index].name, exc_info=True)
            pieces = (slice(error.index), slice(error.index, error.index + 1), slice(error.index + 1, None))
            jobs = [self._only(piece) for piece in pieces if self.links[piece]]
            return {
                file: outcome for job in jobs for file, outcome in job.run(speed, review and job is jobs[-1]).items()
            }
        except OSError:  # A full disk or a closed pipe would fail every other recording too.
            raise
        except Exception as error:
            logger.debug("replaying %s failed", files[0].name, exc_info=True)
            bug = f"ictal failed on it ({error!r}); please report this, with what --debug prints"
            problem = str(error).removeprefix(f"{files[0].name}: ") if isinstance(error, InputError) else bug
            for place in self.places:
                place.fail(problem)
            return {file: InputError(f"{file.name}: {problem}") for file in files}

    def _only(self, piece: slice) -> "Job":
        links = self.links[piece]
        links = tuple(replace(link, start=round(link.start - links[0].start, 6)) for link in links)
        if piece.start:  # It no longer continues the file before.
            links = (replace(links[0], notes=()), *links[1:])
        return replace(self, links=links, places=self.places[piece])

    def _replay(self, speed: float | None, review: bool) -> list[Outcome]:
        links, name, detection = self.links, self.links[0].file.name, self.options.detection
        first = links[0].file.open(self.reading)
        first.notes = (*first.notes, *links[0].notes)
        model = model_for(first, self.model)
        night = [(place.folder, link.start) for place, link in zip(self.places, links, strict=False)]
        new_cuts = self._new_cuts()
        for place, link in zip(self.places, links, strict=False):
            place.begin(link.header or RecordingHeader.of(first), night)

        about = About(source=name, label=self.options.label, model=model.name, sensitivity=detection.sensitivity)
        collector, cuts = Collector(), self._cuts(about)
        cutter = Cutter(cuts) if cuts else None
        recording = Joined(links, first, partial(self._open_next, cutter)) if cutter else first
        writer = self._writer(about, cutter, speed) if self.places else None
        sinks: list[Sink] = [collector] if cutter is None else [] if writer else [cutter]
        if speed is None:
            run(play(recording), model, [*(writer.sinks if writer else ()), *sinks], name=name, detection=detection)
        else:
            source, paced = play(recording, speed), math.isfinite(speed)
            watch(source, self.options, name=name, model=model, paced=paced, writer=writer, sinks=sinks, review=review)
        if self.places:
            from ictal.reports.outputs import write_night

            replayed = Night.of(self.places[0].folder)
            replayed.extend_past(new_cuts)
            write_night(replayed)
            for place in self.places:
                place.finish()
        return [cut.events for cut in cuts] if cuts else [collector.events]

    def _new_cuts(self) -> list[float]:
        """When each file ends that an earlier replay did not go on from."""
        cuts = []
        for place, link in zip(self.places[:-1], self.links, strict=False):
            earlier = read_receipt(place.folder)
            if link.header and not (earlier and earlier.night and earlier.night[-1][0] != "."):
                cuts.append(link.start + link.header.duration)
        return cuts

    def _open_next(self, cutter: Cutter, index: int) -> Recording:
        recording = self.links[index].file.open(self.reading)
        for note in (*recording.notes, *self.links[index].notes):
            cutter.add_note(index, note)
        return recording

    def _cuts(self, about: About) -> list[Cut]:
        """Nothing for a file on its own."""
        cuts = []
        for index, link in enumerate(self.links if len(self.links) > 1 else ()):
            assert link.header, "only files with a header are joined"
            journals = [Journal(place.folder, about) for place in self.places[index : index + 1]]
            span = link.start, link.start + link.header.duration
            cuts.append(Cut(link.file.name, span, link.header.started, journals))
        return cuts

    def _writer(self, about: About, cutter: Cutter | None, speed: float | None) -> "RunWriter":
        from ictal.session.run_writer import RunWriter

        later = [(link.start, place.folder) for link, place in zip(self.links[1:], self.places[1:], strict=True)]
        realtime = speed is not None and (math.isfinite(speed) or self.options.monitor)
        return RunWriter(self.places[0].folder, about, realtime=realtime, journal=cutter, later=later)


def read_header(file: RecordingFile, options: SourceOptions) -> RecordingHeader | None:
    """None for a file that cannot be opened, which is reported when its turn comes."""
    try:
        return RecordingHeader.of(file.open(options))
    except Exception:
        logger.debug("cannot read the header of %s", file.name, exc_info=True)
        return None


def _wait_for(place: Results, waited: list[Results]) -> None:
    say(f"Waiting for another ictal that is writing {place.folder.path}")
    waited.append(place)
