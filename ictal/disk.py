"""Writing that damages nothing: whole or not at all, private, and never over somebody else's file."""

import errno
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import FileIO
from itertools import takewhile
from pathlib import Path

from ictal.errors import InputError

PRIVATE_FOLDER = 0o700
PRIVATE_FILE = 0o600


class DiskError(InputError):
    """A file cannot be written. In a run, it becomes the fault `disk`."""


class InUseError(DiskError):
    """A file cannot be replaced, since another program has it open. Only Windows minds that."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path beside `path`, with the same suffix. It becomes `path` only if the block succeeds."""
    draft = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def is_disk_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Around any write to `path`. Its folder is made first, for a disk that was full when the run began."""
    try:
        for folder in reversed(list(takewhile(lambda folder: not folder.is_dir(), path.parents))):
            folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
        yield
    except OSError as error:
        if is_disk_full(error):
            reason = "the disk is full; free some space, or choose another --out"
        else:
            reason = f"{error.strerror or error}; choose another --out"
        raise DiskError(f"cannot write {path}: {reason}") from error


@contextmanager
def rewriting(path: Path) -> Iterator[Path]:
    """Yield a draft that only its owner can read, which replaces `path` once it is whole."""
    part = path.with_name(f"{path.name}.{secrets.token_hex(4)}.part")  # A killed run's leftover passes for no clip.
    with writing(path):
        try:
            with replacing(part) as draft:
                draft.touch(PRIVATE_FILE, exist_ok=False)
                yield draft
            _move(part, path)
        finally:
            part.unlink(missing_ok=True)


def _move(source: Path, target: Path) -> None:
    for pause_s in (0.02, 0.1, 0.3, 0):  # Virus scanners and indexers hold a new file for a moment.
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in (5, 32):  # access denied; sharing violation
                raise
        time.sleep(pause_s)
    raise InUseError(f"cannot replace {target}: it is open in another program, or read-only; close it and try again")


@dataclass(frozen=True)
class Output:
    """A kind of file that ictal writes under a name of the user's choosing. It replaces only its own kind."""

    what: str
    """Such as "a model report"."""
    mark: bytes
    """A regular expression that is found in the first 64 KiB of every such file."""

    def check(self, path: Path, option: str = "--out") -> None:
        """Refuse a path that cannot be written, or that holds any other file. It makes nothing."""
        require_writable(path.parent, option)
        if path.exists() and not (path.is_file() and self._may_replace(path)):
            raise InputError(
                f"{path}: it exists, and is not {self.what} that ictal wrote; move it, or give another {option}"
            )

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """As `rewriting`, after `check`."""
        self.check(path)
        with rewriting(path) as draft:
            yield draft

    def _may_replace(self, path: Path) -> bool:
        with suppress(OSError), path.open("rb") as file:
            head = file.read(1 << 16)
            return not head or bool(re.search(self.mark, head))
        return False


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


def require_writable(folder: Path, option: str = "--out") -> None:
    """Refuse a folder that cannot be written, or cannot be made. It makes nothing."""
    nearest = next((path for path in (folder, *folder.absolute().parents) if path.exists()), folder)  # or no drive
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest}: not a folder that can be written; give another {option}")
