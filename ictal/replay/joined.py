"""Playing the consecutive files of a night as one recording."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ictal.errors import InputError
from ictal.io.recording import Recording
from ictal.replay.consecutive import Link
from ictal.signals import Chunk, Layout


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
        rate, played = self.layout.sampling_rate, 0.0
        for index, link in enumerate(self._links):
            try:
                recording = self._open(index) if index else self._first
                for chunk in recording.chunks(seconds):
                    start = chunk.start + link.start
                    if (repeated := max(round((played - start) * rate), 0)) < chunk.samples.shape[1]:
                        yield replace(chunk, samples=chunk.samples[:, repeated:], start=start + repeated / rate)
                played = link.start + recording.duration
            except InputError as error:
                raise UnreadablePartError(error, index) from error
