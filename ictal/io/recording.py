"""A recording as the detector wants it: channels with roles, in microvolts, at one rate, in chunks."""

import errno
import io
import logging
import math
import re
import traceback
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib import import_module
from itertools import takewhile
from pathlib import Path, PurePath
from typing import IO

import numpy as np

from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.errors import InputError
from ictal.io.contents import Annotation, Contents
from ictal.io.formats import READERS, bonn_set_of, reader_of
from ictal.io.rows import Rows
from ictal.signals import Chunk, Layout

_LEAST_READ_S = 10
_MAX_MEMBER_BYTES = 64 << 20
_PARSERS = re.compile(
    r"(edfio|mne|wfdb|pyxdf|pymatreader|scipy\.io|numpy\.lib\._?(format|npyio)|zipfile|gzip|bz2|lzma)"
)
"""The modules that parse files for us. They raise anything at all on a damaged one."""

_log = logging.getLogger(__name__)


@contextmanager
def named_errors(name: str | Path) -> Iterator[None]:
    """Turn what is wrong with a file into one line that names it. A bug of ours passes through, as it is."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{name}: "):
            raise
        raise type(error)(f"{name}: {error}") from error
    except Exception as error:
        _log.debug("reading %s failed", name, exc_info=True)
        if not (cause := _explain(error, Path(name))):
            raise
        raise InputError(f"{name}: {cause}") from error


blaming = named_errors


def _explain(error: Exception, path: Path) -> str | None:
    if isinstance(error, OSError) and error.strerror:
        other = f" ({error.filename})" if error.filename and Path(error.filename).name != path.name else ""
        if error.errno == errno.ENOSPC:
            return "the disk for temporary files is full; free some space, or set TMPDIR"
        return f"{error.strerror}{other}; check the path and its permissions"
    cause = " ".join(str(error).split())[:200] or type(error).__name__
    if isinstance(error, MemoryError):
        return f"there is not enough memory to read it ({cause}); export it as EDF, or in parts"
    if any(isinstance(link, ImportError) for link in (error, error.__cause__, error.__context__)):
        return f"a package that reads it is missing or broken ({cause}); install that, or ictal again"
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    below_us = takewhile(lambda module: not module.startswith("ictal."), reversed(modules))
    if any(_PARSERS.match(module) for module in below_us):
        return f"it is damaged, or not what its name says ({cause}); copy or export it again"
    return None


class Recording:
    """An open recording. It reads samples only when they are asked for, and needs no closing."""

    def __init__(self, name: str, contents: Contents, options: SourceOptions = DEFAULT_OPTIONS) -> None:
        self._rows = Rows(contents, options)
        self.contents = contents
        self.layout = Layout(name, self._rows.sampling_rate, self._rows.channels, started=contents.started)
        self.duration = contents.duration
        self.notes = (*contents.notes, *self._rows.notes)
        """What was assumed or corrected, for the user."""
        self.gains = self._rows.gains
        """Each channel's microvolts per stored unit; 1 for one that is neither EEG nor ECG."""

    def annotations(self) -> list[Annotation]:
        """Those that the file itself holds."""
        with named_errors(self.layout.source):
            return sorted(self.contents.annotations())

    def read(self, start: float, end: float) -> Chunk:
        """The samples between two times, as far as the recording reaches, with NaN in its gaps."""
        rows, rate = self._rows, self._rows.sampling_rate
        first = round(min(max(start, 0), self.duration) * rate)
        stop = max(round(min(end, self.duration) * rate), first)
        block = np.full((len(rows.channels), stop - first), np.nan)
        size = rows.samples_in(self.duration)
        for segment in self.contents.segments:
            place = round(segment.start * rate)
            last = min(stop - place, rows.length(segment))
            for begin in range(max(first - place, 0), last, size):
                with named_errors(self.layout.source):
                    piece = rows.read(segment, begin, min(begin + size, last))
                block[:, place + begin - first :][:, : piece.shape[1]] = piece
        return Chunk(block, first / rate)

    def chunks(self, seconds: float = 60) -> Iterator[Chunk]:
        """All samples in order, at most `seconds` at a time. No chunk spans a gap."""
        rows = self._rows
        size = rows.samples_in(seconds)
        for segment, begin, end in rows.stretches(size * math.ceil(rows.samples_in(_LEAST_READ_S) / size)):
            with named_errors(self.layout.source):
                block = rows.read(segment, begin, end)
            for offset in range(0, end - begin, size):
                yield Chunk(block[:, offset : offset + size], segment.start + (begin + offset) / rows.sampling_rate)


@dataclass(frozen=True)
class RecordingFile:
    """Where a recording is. It can be sent to another process."""

    name: str
    """The path as given or found."""
    path: Path
    """The absolute path of the file, or of the zip that holds it."""
    members: tuple[str, ...] = ()
    """Its name inside that zip; or an inner zip's name, and then its name in there."""

    @cached_property
    def filename(self) -> PurePath:
        return PurePath(PurePath(self.members[-1]).name if self.members else self.path.name)

    @property
    def stem(self) -> str:
        """The name with no suffix and, as BIDS names the files that go with a recording, no `_eeg`."""
        return re.sub(r"(?i)(_i?eeg)?\.[^.]+(\.gz)?$", "", self.filename.name)

    @cached_property
    def bonn_set(self) -> str | None:
        """Z, O, N, F or S, for a file named as those of the Bonn data set are."""
        return bonn_set_of(self.filename.name)

    def open_bytes(self) -> IO[bytes]:
        if not self.members:
            return self.path.open("rb")
        holder = archive(RecordingFile(self.name, self.path, self.members[:-1]))
        if holder.getinfo(self.members[-1]).file_size > _MAX_MEMBER_BYTES:
            raise InputError(f"it is over the limit of {_MAX_MEMBER_BYTES >> 20} MiB for a file in a zip; unzip it")
        return io.BytesIO(holder.read(self.members[-1]))

    def size(self) -> int:
        with self.open_bytes() as stream:
            return stream.seek(0, io.SEEK_END)

    def open(self, options: SourceOptions = DEFAULT_OPTIONS) -> Recording:
        with named_errors(self.name):
            if not self.size():
                raise InputError("the file is empty; copy or export it again")
            if not (reader := reader_of(self.filename.name)):
                raise InputError(
                    f"it is in no format that ictal reads; give {' '.join(READERS)} or a zip of Bonn files"
                )
            contents = import_module(f"ictal.io.formats.{reader}").read(self, options)
            return Recording(self.name, contents, options)


def archive(file: RecordingFile) -> zipfile.ZipFile:
    """The zip at `file`. The last few stay open, since their files are read one after another."""
    return _archive(file.path, file.members, file.path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _archive(path: Path, members: tuple[str, ...], version: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(RecordingFile("", path, members).open_bytes() if members else path)
