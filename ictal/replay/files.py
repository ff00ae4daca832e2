"""Finding recordings among the paths that a user gives."""

import os
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from ictal.errors import InputError
from ictal.replay.formats import READERS, bonn_set_of
from ictal.replay.recording import DEFAULT_OPTIONS, ReadOptions, Recording, RecordingFile, blaming


def find_recordings(paths: Iterable[str | Path]) -> list[RecordingFile]:
    """The recordings in these files, folders and zips: in the order given, and by name within each."""
    files = []
    for path in paths:
        with blaming(path):
            Path(path).stat()
            if not (found := list(_find(os.fspath(path)))):
                raise InputError("no recordings there")
        files += found
    return files


def _find(name: str, given: bool = True) -> Iterator[RecordingFile]:
    path = Path(name).absolute()
    if path.is_dir():
        for child in sorted(os.listdir(path)):
            yield from _find(os.path.join(name, child), False)
    elif path.suffix.lower() == ".zip":
        for member in sorted(zipfile.ZipFile(path).namelist()):
            if bonn_set_of(Path(member).name):
                yield RecordingFile(f"{name}/{member}", path, member)
    elif given or bonn_set_of(path.name) or READERS.get(path.suffix.lower(), "text") != "text":
        yield RecordingFile(name, path)


def open_recording(path: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> Recording:
    return RecordingFile(os.fspath(path), Path(path).absolute()).open(options)
