"""Finding recordings among the paths that a user gives. A file that might be one is never passed over in silence."""

import glob
import logging
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.errors import InputError
from ictal.io.formats import FOLDER_FORMATS, reader_of, why_unread
from ictal.io.formats.columns import holds_samples
from ictal.io.parts import Folder, has_parts
from ictal.io.recording import Recording, RecordingFile, named_errors

OnNote = Callable[[str], object]
Refuse = Callable[[InputError], object]

_NO_RECORDING = re.compile(
    r".*\.(json|jsonl|ya?ml|toml|ini|cfg|xml|html?|css|js|md|rst|pdf|docx?|odt|rtf|pptx?|bib|cff|log|bak|lock|part|db"
    r"|py|pyc|ipynb|m|r|sh|bat|exe|dll|lnk|url|png|jpe?g|gif|bmp|tiff?|svg|fig|mp4|avi|mov|mkv|wmv|mpe?g|m2t|mp3"
    r"|nii|mgz|dcm|elc|elp|sfp|bvef|locs?|ced|xyz|tse|tse_bi|lbl|lbl_bi|csv_bi|seizures|md5|sha\d+)"
    r"|(readme|licen[cs]e|changes|sha\d+sums|md5sums|annotators)(\.txt)?|records[-a-z]*|subject-info"
    r"|participants\.tsv|.*_(channels|electrodes|scans|sessions|physio|stim)\.tsv"
    r"|.*[-_](ave|epo|cov|fwd|inv|ica|trans|eve|proj|annot|src|bem)\.fif(\.gz)?",
    re.IGNORECASE,
)
"""Documents, programs, pictures, and the side files of PhysioNet, TUH, BIDS and MNE."""
_MAY_BE_NOTES = re.compile(
    r"(readme|licen[cs]e|records|participants|seizures-list-).*"
    r"|(.*[-_. ])?(events|annotations?|seizures|labels|summary|channels|electrodes|recordings|people|scores)\.\w+",
    re.IGNORECASE,
)
"""Text of such a name is expected to hold no samples, so that needs no remark."""
_LEAST_RECORDING_BYTES = 16 << 10  # Less could not hold a minute of one channel.
_BIDS_EXTRAS = {"code", "derivatives", "sourcedata", "stimuli"}

logger = logging.getLogger(__name__)


def give_up(error: InputError) -> None:
    raise error


def find_recordings(
    paths: Iterable[str | Path], on_note: OnNote = lambda _: None, refuse: Refuse = give_up
) -> list[RecordingFile]:
    """The recordings in these files, folders and zips, each once: in the order given, and by name within each.

    A file that may well be a recording, in a format that ictal does not read, is among them: opening it says so.
    `on_note` hears of the others that were passed over, unless they plainly are no recordings.
    `refuse` gets the error for a path that is missing or holds no recording; by default that is raised.
    """
    files: dict[object, RecordingFile] = {}
    for path in paths:
        try:
            with named_errors(path):
                if not (found := list(_given(os.fspath(path), on_note))):
                    raise InputError("it holds no recording; give EEG files, or a folder or zip of them")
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
    """All the files on disk that a recording is read from: its own and its side files, or the zip that holds them."""
    if file.members:
        return [file.path]
    if file.is_dir():
        return sorted(path for path in file.path.rglob("*") if path.is_file())
    return sorted(part.path for part in file.parts())


def _given(name: str, on_note: OnNote) -> Iterable[RecordingFile]:
    file = RecordingFile(name, Path(name).absolute())
    if not os.path.exists(name):  # noqa: PTH110 - Path.exists may raise on the * that Windows forbids in a name
        return _not_on_disk(file, on_note)
    if _is_searched(file):
        return _walk(file, set(), on_note)
    if not (file.path.is_file() or file.is_dir()):
        raise InputError("it is not a regular file; save it to one first")
    if file.plain_name.suffix.lower() in (".eeg", ".mat") or not reader_of(file.plain_name.name):
        beside = file.siblings()
        folder = Folder(beside)
        for header in filter(has_parts, beside):
            if any(part.path == file.path for part in folder.parts_of(header)[1:]):
                return [RecordingFile(name, header.path)]
    return [file]


def _not_on_disk(file: RecordingFile, on_note: OnNote) -> Iterable[RecordingFile]:
    """A WFDB record's name, a pattern that the shell left as it was (as on Windows), or a path into a zip."""
    if re.search(r"[*?]", file.name):
        pattern = re.sub(r"\[", "[[]", file.name)  # Brackets are part of a name.
        if not (matches := sorted(glob.glob(pattern, recursive=True))):  # noqa: PTH207 - it may be absolute
            raise InputError("no file matches it; check the pattern")
        return [found for match in matches for found in _given(match, on_note)]
    if (header := file.path.with_name(f"{file.path.name}.hea")).is_file():
        return [RecordingFile(file.name, header)]
    if holder := next((path for path in file.path.parents if path.is_file() and zipfile.is_zipfile(path)), None):
        name = file.name[: -len(str(file.path.relative_to(holder)))]
        inside = _walk(RecordingFile(name, holder), set(), lambda _: None)
        return [member for member in inside if member.location.is_relative_to(file.path)]
    file.path.stat()
    return []


def _is_searched(file: RecordingFile) -> bool:
    if file.is_dir():
        return file.filename.suffix.lower() not in FOLDER_FORMATS
    return file.is_zip() and len(file.members) < 3  # A zip can be made to hold itself.


def _walk(folder: RecordingFile, seen: set[Path], on_note: OnNote, top: bool = True) -> Iterator[RecordingFile]:
    if not folder.members:
        if folder.path.resolve() in seen:
            return
        seen.add(folder.path.resolve())
    children = folder.children()
    listing = Folder(children)
    if listing.named("run.json") and listing.named("scores.tsv"):  # A run's clips are no recordings of their own.
        yield from (child for child in children if top and reader_of(child.plain_name.name) == "xdf")
        return
    extras = _BIDS_EXTRAS if listing.named("dataset_description.json") else ()
    parts = {part for child in filter(has_parts, children) for part in listing.parts_of(child)[1:]}
    stems = {
        child.plain_name.stem.lower()
        for child in children
        if reader_of(child.plain_name.name) not in (None, "text", "arrays")
    }
    for child in children:
        try:
            with named_errors(child.name):
                if child.filename.name in extras:
                    on_note(f"{child.name}: passed over, as BIDS keeps its recordings elsewhere")
                elif _is_searched(child):
                    yield from _walk(child, seen, on_note, top=False)
                elif child not in parts and _may_be_recording(child, stems, on_note):
                    yield child
        except InputError:
            logger.debug("cannot look into %s", child.name, exc_info=True)
            yield child  # Opening it fails too, so it is reported in its turn and the others still run.


def _may_be_recording(file: RecordingFile, stems: set[str], on_note: OnNote) -> bool:
    """`stems` are those of the recordings beside it."""
    name, suffix = file.plain_name.name.lower(), file.plain_name.suffix.lower()
    if _NO_RECORDING.fullmatch(name):
        if suffix in (".bak", ".part") and reader_of(name.removesuffix(suffix)) not in (None, "text"):
            on_note(f"{file.name}: passed over, as its name is that of a backup or an unfinished copy")
        return False
    if not (file.members or file.is_dir() or file.path.is_file()):
        file.path.stat()  # A link to nowhere is an error, as with a data set that was never fetched.
        return False
    is_side_file = any(name[: dot.start()] in stems for dot in re.finditer(r"\.", name))
    if file.reader == "text" and not file.bonn_set:
        expected = bool(_MAY_BE_NOTES.fullmatch(name))
        verdict = holds_samples(file, least_rows=256 if expected else 32)
        if not (verdict or expected or (verdict is False and is_side_file)):
            on_note(f"{file.name}: passed over, as it does not look like a table of samples")
        return bool(verdict)
    if file.reader == "arrays" and (is_side_file or _MAY_BE_NOTES.fullmatch(name)):
        on_note(f"{file.name}: passed over, as its name is that of a side file; give it by name to have it read")
        return False
    if file.reader or file.is_zip():
        return True
    may_hold_eeg = bool(why_unread(suffix)) or file.size() >= _LEAST_RECORDING_BYTES
    if may_hold_eeg and not is_side_file and suffix not in (".xls", ".xlsx"):
        return True
    if may_hold_eeg or not is_side_file:
        on_note(f"{file.name}: passed over, as it is in no format that ictal reads")
    return False
