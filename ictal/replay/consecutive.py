"""Files that follow each other on the clock: finding them, and playing them as one recording."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from ictal.errors import InputError
from ictal.io.people import patient_field
from ictal.io.recording import Recording, RecordingFile
from ictal.runs.receipt import RecordingHeader
from ictal.signals import Chunk, Layout

SEAMLESS_S = 1.0
"""An EDF's clock counts whole seconds, so files that seem this far apart, either way, have no sample between them."""
LONGEST_PAUSE_S = 60.0
"""Some recorders lose seconds in closing one file and opening the next. That becomes a gap."""


@dataclass(frozen=True)
class Link:
    """One file of a night."""

    file: RecordingFile
    start: float = 0.0
    """Seconds from the night's first sample to this file's."""
    header: RecordingHeader | None = None


def may_be_joined(people: Mapping[RecordingFile, str | None]) -> list[RecordingFile]:
    """The files whose headers are worth reading: those that share their person or folder with another."""
    files = [file for file in people if not file.bonn_set]
    sizes = Counter(_whose(file, people) for file in files)
    return [file for file in files if sizes[_whose(file, people)] > 1]


def nights(
    people: Mapping[RecordingFile, str | None], headers: Mapping[RecordingFile, RecordingHeader]
) -> list[list[Link]]:
    """The files as nights, each where its earliest listed file is.

    A file continues another if it is the same person's, has the same channels, and begins when that one ends. Where
    nothing names the person, the folder stands in, with the patient in an EDF's header. If two files could continue
    one, as from two beds, neither does.
    """
    groups: dict[Hashable, list[tuple[float, RecordingFile]]] = defaultdict(list)
    for file, header in headers.items():
        if started := header.started:
            whose = people[file] or (file.path.parent, patient_field(file).strip())
            groups[whose, header.channels, started.tzinfo is None].append((_seconds(started), file))

    following: dict[RecordingFile, tuple[RecordingFile, float]] = {}
    for group in groups.values():
        group.sort(key=lambda entry: entry[0])
        starts, fits = [start for start, _ in group], {}
        for start, file in group:
            end = start + headers[file].duration
            later = group[bisect_left(starts, end - SEAMLESS_S) : bisect_right(starts, end + LONGEST_PAUSE_S)]
            later = [(begins, other) for begins, other in later if begins > start]
            # Of short files, the one after the next begins in time too, but only once the next has ended.
            next_end = later[0][0] + headers[later[0][1]].duration if later else 0
            fits[file] = [(other, begins - end) for begins, other in later if begins < next_end - SEAMLESS_S]
        claims = Counter(other for options in fits.values() for other, _ in options)
        following |= {file: fit[0] for file, fit in fits.items() if len(fit) == 1 and claims[fit[0][0]] == 1}

    found: dict[RecordingFile, list[Link]] = {}
    for head in people.keys() - {file for file, _ in following.values()}:
        night = [Link(head, 0.0, headers.get(head))]
        while (last := night[-1]).file in following:
            file, pause = following[last.file]
            start = last.start + headers[last.file].duration + (pause if pause >= SEAMLESS_S else 0)
            night.append(Link(file, round(start, 6), headers[file]))
        found |= dict.fromkeys((link.file for link in night), night)
    return list({id(found[file]): found[file] for file in people}.values())


class UnreadablePartError(InputError):
    """The file with this index cannot be read to its end. The rest of its night may still be."""

    def __init__(self, error: InputError, index: int) -> None:
        super().__init__(str(error))
        self.index = index


class Joined:
    """A night's files, played as one recording. Only one is open at a time."""

    def __init__(self, links: Sequence[Link], first: Recording, open_file: Callable[[int], Recording]) -> None:
        self._links, self._first, self._open = links, first, open_file
        self.layout: Layout = first.layout
        self.notes = first.notes
        last = links[-1]
        self.duration = last.start + (last.header.duration if last.header else first.duration)

    def chunks(self, seconds: float) -> Iterator[Chunk]:
        for index, link in enumerate(self._links):
            try:
                for chunk in (self._open(index) if index else self._first).chunks(seconds):
                    yield replace(chunk, start=chunk.start + link.start)
            except InputError as error:
                raise UnreadablePartError(error, index) from error


def _whose(file: RecordingFile, people: Mapping[RecordingFile, str | None]) -> Hashable:
    return people[file] or file.path.parent


def _seconds(moment: datetime) -> float:
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(2000, 1, 1, tzinfo=UTC)).total_seconds()
