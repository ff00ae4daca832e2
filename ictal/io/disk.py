"""Writing that survives a full disk and a killed process."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from itertools import takewhile
from pathlib import Path

from ictal.atomic import replacing
from ictal.errors import InputError

PRIVATE_FOLDER = 0o700
PRIVATE_FILE = 0o600


class DiskError(InputError):
    """A file of the run cannot be written. It becomes the fault `disk`."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Around any write to `path`. Its folder is made first, for a disk that was full when the run began."""
    try:
        for folder in reversed(list(takewhile(lambda folder: not folder.is_dir(), path.parents))):
            folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
        yield
    except OSError as error:
        reason = "the disk is full" if error.errno == errno.ENOSPC else error.strerror or error
        raise DiskError(f"cannot write {path}: {reason}; free some space, or choose another --out") from None


@contextmanager
def rewriting(path: Path) -> Iterator[Path]:
    """Yield a private draft, which replaces `path` once it is whole."""
    part = path.with_name(f"{path.name}.part")  # Under this suffix, what a killed run leaves is not taken for a clip.
    with writing(path):
        with replacing(part) as draft:
            draft.touch(PRIVATE_FILE)
            yield draft
        part.replace(path)


class GrowingFile:
    """A file that grows by whole pieces: one that does not fit is taken back. Nothing waits in a buffer."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: FileIO | None = None

    def append(self, piece: bytes | bytearray) -> None:
        with writing(self.path):
            if self._file is None:
                self.path.touch(PRIVATE_FILE)
                self._file = FileIO(self.path, "a")
            size = self._file.seek(0, os.SEEK_END)
            try:
                written = 0
                while written < len(piece):
                    written += self._file.write(piece[written:])
            except OSError:
                with suppress(OSError):
                    self._file.truncate(size)
                raise

    def sync(self) -> None:
        """What was appended outlives the process already; after this it outlives a power cut."""
        if self._file:
            with writing(self.path):
                os.fsync(self._file.fileno())

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None


def require_writable(folder: Path) -> None:
    """Refuse a folder that cannot be written, or cannot be made. It makes nothing."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest}: not a folder that can be written; give another --out")
