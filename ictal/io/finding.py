"""Finding recordings among the paths that a user gives."""

import glob
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath

from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.errors import InputError
from ictal.io.formats import bonn_set_of, reader_of
from ictal.io.formats.columns import holds_samples
from ictal.io.recording import Recording, RecordingFile, archive, blaming

Tell = Callable[[str], object]
Refuse = Callable[[InputError], object]

_HEADERS = {".eeg": [".vhdr"], ".vmrk": [".vhdr"], ".fdt": [".set"], ".dat": [".hea", ".lay", ".vhdr"]}
"""The files that are read through a header beside them."""
_COMPANION = re.compile(
    r"(readme|licen[cs]e|changes|sha\d+sums|records|participants).*\.(txt|tsv)"
    r"|(.*[-_. ])?(events|annotations?|seizures|labels|summary|channels|electrodes|scans|sessions)\.(tsv|csv|txt)"
    r"|seizures-list-.*|.*[-_](ave|epo|cov|fwd|inv|ica|trans|eve|proj|annot|src|bem)\.fif(\.gz)?",
    re.IGNORECASE,
)
_LATER_PART = re.compile(r"(.*)-\d+(\.fif)|(.*_split-)(?!0*1_)\d+_.*\.fif")
_BIDS_EXTRAS = {"code", "derivatives", "sourcedata", "stimuli"}


def give_up(error: InputError) -> None:
    raise error


def find_recordings(
    paths: Iterable[str | Path], tell: Tell = lambda _: None, refuse: Refuse = give_up
) -> list[RecordingFile]:
    """The recordings in these files, folders and zips, each once: in the order given, and by name within each.

    `tell` hears of text files in a folder that were passed over, though they might have been meant as recordings.
    `refuse` gets the error for a path that is missing or holds no recording; by default that is raised.
    """
    files: dict[object, RecordingFile] = {}
    for path in paths:
        try:
            with blaming(path):
                if not (found := list(_given(os.fspath(path), tell))):
                    raise InputError("it holds no recording; give EEG files, a folder of them, or a zip of Bonn files")
        except InputError as error:
            refuse(error)
            continue
        for file in found:
            files.setdefault((os.path.realpath(file.path.parent), file.path.name, file.members), file)
    return list(files.values())


def open_recording(path: str | Path, options: SourceOptions = DEFAULT_OPTIONS) -> Recording:
    """The one recording at `path`."""
    first, *others = find_recordings([path])
    if others:
        raise InputError(f"{path}: it holds {len(others) + 1} recordings; name one, such as {first.name}")
    return first.open(options)


def holds_run(path: Path) -> bool:
    """Whether this is the folder of one of ictal's runs."""
    return (path / "run.json").is_file() and (path / "scores.tsv").is_file()


def find_runs(path: str | Path) -> list[Path]:
    """The run folders at or below `path`, or the one that `path` lies in."""
    path = Path(path).absolute()
    around = [folder for folder in (path, *path.parents[:2]) if holds_run(folder)]
    return around or sorted(file.parent for file in path.glob("**/run.json") if holds_run(file.parent))


def parts_of(file: RecordingFile) -> list[Path]:
    """The file, and those of its name that a header may point to."""
    if reader_of(file.path.name) not in ("mne", "wfdb"):
        return [file.path]
    return sorted({file.path, *file.path.parent.glob(f"{glob.escape(file.path.stem)}.*")})


def _given(name: str, tell: Tell) -> Iterable[RecordingFile]:
    path = Path(name).absolute()
    if path.is_dir():
        return _walk(name, set(), tell)
    file = RecordingFile(name, _header_of(path) or path)
    if not file.path.is_file():
        file.path.stat()
        raise InputError("it is not a regular file; save it to one first")
    return _unzip(file) if path.suffix.lower() == ".zip" else [file]


def _header_of(path: Path) -> Path | None:
    headers = [path.with_suffix(suffix) for suffix in _HEADERS.get(path.suffix.lower(), [])]
    if not path.exists():  # WFDB records go by their name without a suffix.
        headers = [path.with_name(f"{path.name}.hea")]
    return next((header for header in headers if header.is_file()), None)


def _walk(folder: str, seen: set[Path], tell: Tell) -> Iterator[RecordingFile]:
    root = Path(folder).absolute()
    if root.resolve() in seen:
        return
    seen.add(root.resolve())
    children = sorted(child.name for child in root.iterdir() if not child.name.startswith((".", "__MACOSX", "~$")))
    extras = _BIDS_EXTRAS if "dataset_description.json" in children else ()
    is_run = holds_run(root)
    for child in children:
        file = RecordingFile(os.path.join(folder, child), root / child)  # noqa: PTH118 - Path would drop a leading ./
        try:
            if file.path.is_dir():
                if not (is_run or child in extras or holds_run(file.path)):
                    yield from _walk(file.name, seen, tell)
            elif child.lower().endswith(".zip"):
                yield from _unzip(file)
            elif reader_of(child) == "xdf" if is_run else _is_recording(file, tell):
                yield file
        except (OSError, InputError, zipfile.BadZipFile):
            yield file  # Opening it fails too, so it is reported in its turn and the others still run.


def _is_recording(file: RecordingFile, tell: Tell) -> bool:
    name = file.path.name
    if file.bonn_set:
        return True
    if not (reader := reader_of(name)) or _COMPANION.fullmatch(name) or _header_of(file.path):
        return False
    if part := _LATER_PART.fullmatch(name):  # MNE follows a split FIF from its first part.
        return not (part[3] or file.path.with_name(part[1] + part[2]).exists())
    if reader != "text":
        return True
    verdict = holds_samples(file)
    if verdict is None:
        tell(f"{file.name}: passed over, as it does not look like a table of samples")
    return bool(verdict)


def _unzip(file: RecordingFile) -> Iterator[RecordingFile]:
    for member in sorted(archive(file).namelist()):
        inner = RecordingFile(f"{file.name}/{member}", file.path, (*file.members, member))
        filename = PurePosixPath(member).name
        if bonn_set_of(filename):
            yield inner
        elif filename.lower().endswith(".zip") and not file.members and not filename.startswith("."):
            yield from _unzip(inner)
