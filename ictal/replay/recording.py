"""A recording as the detector wants it: channels with roles, in microvolts, at one rate, in chunks."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path, PurePath
from typing import IO

import numpy as np

from ictal.errors import InputError
from ictal.features.channels import assign_roles
from ictal.replay.contents import Annotation, Contents, Segment
from ictal.replay.formats import READERS, bonn_set_of
from ictal.signals import Channel, Chunk, Floats, Layout

_LEAST_READ_S = 10
_MOST_VALUES = 1 << 21


@dataclass(frozen=True)
class ReadOptions:
    """What a file may not say for itself."""

    rate: float | None = None
    unit: str | None = None
    eeg: tuple[str, ...] = ()
    ecg: tuple[str, ...] = ()
    stream: str | None = None


DEFAULT_OPTIONS = ReadOptions()


@contextmanager
def blaming(name: str | Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into one line that names it."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{name}: "):
            raise
        raise type(error)(f"{name}: {error}") from error
    except OSError as error:
        other = f" ({error.filename})" if error.filename and Path(error.filename).name != Path(name).name else ""
        cause = " ".join((error.strerror or str(error)).split())
        raise InputError(f"{name}: {cause}{other}; check the path and its permissions") from error
    except Exception as error:  # The formats' libraries raise anything at all on a damaged file.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{name}: it is damaged, or not what its name says ({cause}); export it again") from error


class Recording:
    """An open recording. It holds no file open, and reads samples only when they are asked for."""

    def __init__(self, name: str, contents: Contents, options: ReadOptions = DEFAULT_OPTIONS) -> None:
        self.contents = contents
        self.duration = contents.duration
        self.notes = list(contents.notes)
        signals = contents.signals
        labels = [s.label for s in signals]
        roles = assign_roles(labels, [s.kind for s in signals], eeg=options.eeg, ecg=options.ecg)
        self._per_frame = max(s.per_frame for s in signals)
        self._gains = [{"V": 1e6, "mV": 1e3}.get(s.unit, 1.0) for s in signals]
        channels = tuple(map(Channel, labels, roles))
        self.layout = Layout(name, self._per_frame * contents.frame_rate, channels, started=contents.started)

    def annotations(self) -> list[Annotation]:
        """Those that the file itself holds."""
        with blaming(self.layout.source):
            return sorted(self.contents.annotations())

    def chunks(self, seconds: float = 60) -> Iterator[Chunk]:
        """All samples in order, at most `seconds` at a time. No chunk spans a gap."""
        rate = self.layout.sampling_rate
        most = _MOST_VALUES // len(self.layout.channels)
        size = max(1, round(min(seconds * rate, most)))
        step = size * math.ceil(min(_LEAST_READ_S * rate, most) / size)
        for segment in self.contents.segments:
            length = (segment.stop - segment.first) * self._per_frame
            for begin in range(0, length, step):
                with blaming(self.layout.source):
                    block = self._read(segment, begin, min(begin + step, length))
                for offset in range(0, block.shape[1], size):
                    yield Chunk(block[:, offset : offset + size], segment.start + (begin + offset) / rate)

    def _read(self, segment: Segment, begin: int, end: int) -> Floats:
        first, stop = begin // self._per_frame, -(-end // self._per_frame)
        rows = self.contents.read(segment.first + first, segment.first + stop)
        index = np.arange(begin, end) - first * self._per_frame
        return np.array(
            [
                gain * row[index * signal.per_frame // self._per_frame]
                for row, signal, gain in zip(rows, self.contents.signals, self._gains, strict=True)
            ]
        )


@dataclass(frozen=True)
class RecordingFile:
    """Where a recording is. It can be sent to another process."""

    name: str
    """The path as given or found."""
    path: Path
    """The absolute path of the file, or of the zip that holds it."""
    member: str | None = None
    """Its name inside that zip."""

    @property
    def filename(self) -> PurePath:
        return PurePath(PurePath(self.member or self.path).name)

    @property
    def bonn_set(self) -> str | None:
        """Z, O, N, F or S, for a file of the Bonn data set."""
        return bonn_set_of(self.filename.name)

    def size(self) -> int:
        return _archive(self.path).getinfo(self.member).file_size if self.member else self.path.stat().st_size

    def open_bytes(self) -> IO[bytes]:
        return _archive(self.path).open(self.member) if self.member else self.path.open("rb")

    def open(self, options: ReadOptions = DEFAULT_OPTIONS) -> Recording:
        with blaming(self.name):
            if not self.size():
                raise InputError("the file is empty; copy or export it again")
            if not (reader := READERS.get(self.filename.suffix.lower())):
                raise InputError(f"ictal does not know this format; it reads {', '.join(READERS)} and Bonn zips")
            contents = import_module(f"ictal.replay.formats.{reader}").read(self, options)
            return Recording(self.name, contents, options)


def _archive(path: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)
