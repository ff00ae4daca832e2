"""A recording as the detector wants it: channels with roles, in microvolts, at one rate, in chunks."""

import logging
import math
import re
import traceback
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from itertools import takewhile
from pathlib import Path

import numpy as np

from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.disk import is_disk_full
from ictal.errors import InputError
from ictal.io.contents import Annotation, Contents
from ictal.io.formats import READERS, reader_by_content, reader_of, why_unread
from ictal.io.formats.bids import with_declared_types
from ictal.io.formats.bonn import bonn_set_of
from ictal.io.parts import Folder, has_parts
from ictal.io.rows import Rows
from ictal.io.stored import StoredFile, Unpacked
from ictal.signals import Chunk, Layout

_LEAST_READ_S = 10
_PARSERS = re.compile(
    r"antio|edfio|mne|wfdb|pyxdf|pymatreader|scipy\.io|numpy\.lib\._?(format|npyio)|pandas\.io|zipfile|gzip|bz2|lzma"
)
"""The modules that parse files for us. They raise anything at all on a damaged one."""

logger = logging.getLogger(__name__)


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
        logger.debug("reading %s failed", name, exc_info=True)
        if not (cause := _explain(error, Path(name))):
            raise
        raise InputError(f"{name}: {cause}") from error


def _explain(error: Exception, path: Path) -> str | None:
    if isinstance(error, OSError) and error.strerror:
        other = f" ({error.filename})" if error.filename and Path(error.filename).name != path.name else ""
        if is_disk_full(error):
            return "the disk for temporary files is full; free some space, or set TMPDIR"
        return f"{error.strerror}{other}; check the path and its permissions"
    cause = " ".join(str(error).split())[:200] or type(error).__name__
    if isinstance(error, MemoryError):
        return f"there is not enough memory to read it ({cause}); export it as EDF, or in parts"
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, ImportError) or frames[-1].f_code.co_name == "_soft_import":  # MNE's raises RuntimeError.
        return f"a package that reads it is missing or broken ({cause}); install that, or ictal again"
    modules = [frame.f_globals.get("__name__", "") for frame in frames]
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
        segments = self.contents.segments
        since, until = (bisect_right(segments, at / rate, key=lambda segment: segment.start) for at in (first, stop))
        for segment in segments[max(since - 1, 0) : until]:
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


class RecordingFile(StoredFile):
    """Where a recording is. It can be sent to another process."""

    @property
    def stem(self) -> str:
        """The name with no suffix and, as BIDS names the files that go with a recording, no `_eeg`."""
        return re.sub(r"(?i)(_i?eeg)?\.[^.]+(\.gz)?$", "", self.plain_name.name)

    @cached_property
    def bonn_set(self) -> str | None:
        """Z, O, N, F or S, for a file named as those of the Bonn data set are."""
        return bonn_set_of(self.plain_name.name)

    @cached_property
    def reader(self) -> str | None:
        """The module that reads it: by its suffix or, where that says little, by how it begins."""
        by_name = reader_of(self.plain_name.name)
        if self.is_dir() or (by_name and self.plain_name.suffix.lower() not in (".eeg", ".raw", ".data", ".cnt")):
            return by_name
        return reader_by_content(self.head(256)) or by_name

    def is_bonn(self, options: SourceOptions = DEFAULT_OPTIONS) -> bool:
        return bool(self.bonn_set) and self.open(options).contents.bonn

    def purpose(self) -> list[str]:
        """What ictal wrote this EDF for, and any words that it put after that. Empty for any other file."""
        if self.reader != "edf" or self.is_dir():
            return []
        return self.head(168)[88:].partition(b" X X ictal ")[2].decode("latin-1").split()

    def is_denoised(self) -> bool:
        return self.purpose()[:1] == ["denoised"]

    def channel_tables(self) -> "list[RecordingFile]":
        """Those that say what its channels are: in BIDS, and beside what `denoise` wrote."""
        if re.search(r"(?i)_i?eeg\.", self.filename.name) or self.is_denoised():
            return Folder(self.siblings()).named(f"{self.stem}_channels.tsv")
        return []

    def parts(self) -> "list[RecordingFile]":
        """This file, and then those beside it that it needs."""
        return Folder(self.siblings()).parts_of(self) if has_parts(self) else [self]

    def on_disk(self) -> tuple[Path, object]:
        """A path with all its parts beside it, and an object to hold on to for as long as that is needed."""
        parts = self.parts()
        if not any(part.packed for part in parts):
            return self.path, None
        unpacked = Unpacked(parts)
        return unpacked.folder / self.plain_name, unpacked

    def open(self, options: SourceOptions = DEFAULT_OPTIONS) -> Recording:
        with named_errors(self.name):
            if self.is_zip() or (self.is_dir() and not self.reader):
                self.children()  # Finding recordings gives one of these only if it could not look inside.
                raise InputError("it lies too deep among zips; unzip it")
            if not self.is_dir() and not self.size():
                raise InputError("the file is empty; copy or export it again")
            if not self.reader:
                unknown = f"it is in no format that ictal reads; give one of {' '.join(READERS)}, or move it away"
                raise InputError(why_unread(self.plain_name.suffix.lower()) or unknown)
            contents = import_module(f"ictal.io.formats.{self.reader}").read(self, options)
            for table in self.channel_tables():
                contents = with_declared_types(contents, table)
            return Recording(self.name, contents, options)
