"""A file wherever it is stored: on disk, compressed, in a zip, or in a zip within a zip."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import tempfile
import weakref
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePath, PureWindowsPath
from typing import IO, Any, Self

from ictal.errors import InputError
from ictal.io.contents import check_limits
from ictal.io.formats.spool import spool_bytes

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xdfz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True)
class StoredFile:
    """Where a file or a folder is. It can be sent to another process."""

    name: str
    """The path as given or found."""
    path: Path
    """The absolute path of the file, or of the zip that holds it."""
    members: tuple[str, ...] = ()
    """Its name inside that zip; or an inner zip's name, and then its name in there. A folder's ends in a slash."""

    @cached_property
    def location(self) -> PurePath:
        """The absolute path, as if zips were folders."""
        return PurePath(self.path, *(member.lstrip("/") for member in self.members))

    @cached_property
    def filename(self) -> PurePath:
        return PurePath(self.location.name)

    @cached_property
    def plain_name(self) -> PurePath:
        """The name that it has once it is decompressed. MNE takes a `.fif.gz` as it is."""
        return PurePath(re.sub(r"(?i)(?<=.)((?<!\.fif)\.gz|\.bz2|\.xz|(?<=\.xdf)z)$", "", self.filename.name))

    @property
    def packed(self) -> bool:
        return bool(self.members) or self.plain_name != self.filename

    def is_dir(self) -> bool:
        return self.members[-1].endswith("/") if self.members else self.path.is_dir()

    def is_zip(self) -> bool:
        return self.filename.suffix.lower() == ".zip" and not self.is_dir()

    def size(self) -> int:
        """In bytes, once out of its zip but before it is decompressed."""
        return self._zip().entry(self.members[-1]).file_size if self.members else self.path.stat().st_size

    def open_bytes(self) -> IO[bytes]:
        """Its content, decompressed. If it is packed, seeking is slow."""
        source = self._zip().open(self.members[-1]) if self.members else self.path
        if self.plain_name != self.filename:
            stream: IO[bytes] = _OPENERS[self.filename.suffix.lower()](source)
            return stream
        return source.open("rb") if isinstance(source, Path) else source

    def head(self, length: int) -> bytes:
        with self.open_bytes() as stream:
            return stream.read(length)

    def random_access(self) -> tuple[int, Callable[[int, int], bytes]]:
        """The length of its content, and a function that quickly gives the bytes from one place up to another."""
        if self.packed:
            with self.open_bytes() as stream:
                spool = spool_bytes(stream)
            return spool.length, lambda first, stop: spool.stored(first, stop).tobytes()

        def read(first: int, stop: int) -> bytes:
            with self.open_bytes() as stream:  # Held open, the file could not be moved on Windows.
                stream.seek(first)
                return stream.read(stop - first)

        return self.size(), read

    def children(self) -> list[Self]:
        """What this folder or zip holds, by name, but for hidden files."""
        if self.is_zip():
            members, prefix = self.members, ""
        elif self.members:
            members, prefix = self.members[:-1], self.members[-1]
        else:
            names = sorted(child.name for child in self.path.iterdir())
            return [type(self)(_joined(self.name, name), self.path / name) for name in names if _is_visible(name)]
        return self._inside(self.name, members, prefix)

    def siblings(self) -> list[Self]:
        """What lies in the same folder, itself included."""
        folder = self.name.rstrip("/\\")[: -len(self.filename.name)]
        if not self.members:
            return type(self)(folder, self.path.parent).children()
        return self._inside(folder, self.members[:-1], re.sub(r"[^/]*/?$", "", self.members[-1], count=1))

    def _inside(self, name: str, members: tuple[str, ...], prefix: str) -> list[Self]:
        names = filter(_is_visible, sorted(_open_zip(self.path, members).folders[prefix]))
        return [type(self)(_joined(name, child.rstrip("/")), self.path, (*members, prefix + child)) for child in names]

    def _zip(self) -> "_Zip":
        return _open_zip(self.path, self.members[:-1])


class Unpacked:
    """Plain copies of packed files in a private temporary folder, for libraries that insist on paths.

    The folder lasts as long as this object does.
    """

    def __init__(self, files: Iterable[StoredFile]) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="ictal-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        self._size = 0
        self._copy(files, self.folder)

    def _copy(self, files: Iterable[StoredFile], folder: Path) -> None:
        for file in files:
            target = folder / PureWindowsPath(file.plain_name).name  # No member's name leads out of the folder.
            if file.is_dir():
                target.mkdir()
                self._copy(file.children(), target)
                continue
            with file.open_bytes() as source, target.open("wb") as copy:
                while block := source.read(1 << 20):
                    self._size += copy.write(block)
                    check_limits(spooled_bytes=self._size)


class _Zip:
    def __init__(self, path: Path, members: tuple[str, ...]) -> None:
        source: Path | IO[bytes] = path
        if members:  # Within another zip, it could only be read from its start, over and over.
            source = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as this object
            weakref.finalize(self, source.close)
            with StoredFile("", path, members).open_bytes() as stream:
                shutil.copyfileobj(stream, source)
        self._archive = zipfile.ZipFile(source)
        self._entries = {entry.filename.replace("\\", "/"): entry for entry in self._archive.infolist()}
        self._entries = {re.sub(r"^(\.{0,2}/)+", "", name): entry for name, entry in self._entries.items()}
        self.folders: dict[str, set[str]] = defaultdict(set)
        for name in self._entries:
            for step in re.finditer(r"[^/]+/?", name):
                self.folders[name[: step.start()]].add(step[0])

    def entry(self, name: str) -> zipfile.ZipInfo:
        if name not in self._entries:
            raise InputError(f"the zip holds no {name}; check the name")
        return self._entries[name]

    def open(self, name: str) -> IO[bytes]:
        entry = self.entry(name)
        check_limits(spooled_bytes=entry.file_size)
        if entry.flag_bits & 1:
            raise InputError("the zip is locked with a password; unzip it")
        try:
            return self._archive.open(entry)
        except NotImplementedError as error:  # Windows packs large files with Deflate64.
            raise InputError("the zip is compressed in a way that Python cannot undo; unzip it") from error


def _open_zip(path: Path, members: tuple[str, ...]) -> _Zip:
    return _recent_zip(path, members, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _recent_zip(path: Path, members: tuple[str, ...], version: int) -> _Zip:
    """The last few stay open, since their files are read one after another."""
    return _Zip(path, members)


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX", "~$"))


def _joined(folder: str, name: str) -> str:
    return os.path.join(folder, name)  # noqa: PTH118 - Path would drop a leading ./
