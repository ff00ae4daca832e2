"""Where each recording's results go in `--out`, and whether an earlier replay has already made them."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path, PurePath

from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.console import say
from ictal.disk import writing
from ictal.errors import InputError
from ictal.events import Event
from ictal.io.people import people_of
from ictal.io.recording import RecordingFile
from ictal.runs.folder import RunFolder
from ictal.runs.marks import change_marks, detach_marks, read_marks, set_aside_runs
from ictal.runs.night import NightPart, find_folders
from ictal.runs.receipt import (
    Receipt,
    RecordingHeader,
    digest,
    identity,
    read_receipt,
    relative_path,
    state_of,
    write_receipt,
)
from ictal.runs.signal import is_recording_of

APART = "ictal-results"
"""The folder in `--out` for what must not lie beside the user's own files."""
_LONGEST_STEM = 220
"""File systems allow names of 255, and the drafts of SzCORE's table add 35. Linux counts bytes, and others letters."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Results:
    """One recording's place in `--out`."""

    file: RecordingFile
    folder: RunFolder
    inputs: str
    """A digest of all that the results depend on: the recording's files, the settings, and ictal's version."""
    options: SourceOptions = DEFAULT_OPTIONS

    def is_free(self) -> bool:
        """Whether nothing would be overwritten but this recording's own earlier results."""
        folder = self.folder
        if receipt := read_receipt(folder):
            return receipt.recording == identity(self.file) or self._has_moved_from(receipt)
        return not (folder.szcore_table.exists() or folder.path.is_file() or any(folder.path.glob("[!.]*")))

    def is_done(self) -> bool:
        """Whether an earlier replay of the same inputs finished, and its results are still there."""
        part = NightPart(self.folder)
        if not (part.receipt and part.receipt.done_with == self.inputs):
            return False
        try:
            exports = [*self.folder.annotations, *([] if part.unjudged else [self.folder.szcore_table])]
            return part.summary is not None and all(path.exists() for path in exports)
        except InputError:
            logger.debug("%s will be replayed again", self.folder.path, exc_info=True)
            return False

    def events(self) -> list[Event]:
        return [replace(event, source=self.file.name) for event in self.folder.events()]

    def header(self) -> RecordingHeader | None:
        """The recording's, if an earlier replay noted it and nothing has changed since."""
        receipt = read_receipt(self.folder)
        unchanged = receipt and (receipt.state, receipt.options) == (state_of(self.file), self.options)
        return receipt.header if receipt and unchanged else None

    def claim(self, person: str | None) -> None:
        """Say that the place is this recording's, and where that is. Earlier results stay until `begin`."""
        file, here = self.file, self.folder.path
        self._sign(
            recording=identity(file),
            name=file.name,
            path=str(file.path),
            relative_path=relative_path(file.path, here),
            members=file.members,
            person=person,
        )

    def begin(self, header: RecordingHeader, night: Sequence[tuple[RunFolder, float]] = ()) -> None:
        """Remove what would pass for this replay's results if it failed. `night` has each file's folder and start.

        The marks stay, unless they were made on other EEG under this name.
        """
        folder, earlier = self.folder, read_receipt(self.folder)
        detach_marks(folder)
        if earlier and read_marks(folder) and self._is_other_eeg(earlier, header):
            self._set_aside(earlier)
        links = tuple((relative_path(other.path, folder.path), start) for other, start in night if len(night) > 1)
        self._sign(
            done_with=None, problem="", options=self.options, state=state_of(self.file), header=header, night=links
        )
        with writing(folder.szcore_table):
            for path in (folder.szcore_table, folder.detector_table, *folder.annotations):
                path.unlink(missing_ok=True)
        RunFolder.renew(folder.path)

    def finish(self) -> None:
        self._sign(done_with=self.inputs)

    def fail(self, problem: str) -> None:
        try:
            self._sign(done_with=None, problem=problem)
        except InputError:  # The problem itself may be that the disk is full.
            logger.debug("cannot note the failure in %s", self.folder.path, exc_info=True)

    def _sign(self, **fields: object) -> None:
        earlier = read_receipt(self.folder)
        receipt = replace(earlier or Receipt(recording=identity(self.file)), **fields)  # type: ignore[arg-type]
        if receipt != earlier:
            write_receipt(self.folder, receipt)

    def _read_as(self, receipt: Receipt) -> SourceOptions:
        """With the channels that an earlier replay chose, since a recording is known by its first few."""
        return replace(self.options, eeg=receipt.options.eeg, ecg=receipt.options.ecg)

    def _is_other_eeg(self, earlier: Receipt, header: RecordingHeader) -> bool:
        if not earlier.header or earlier.header.opens_like(header):
            return False
        try:
            return not earlier.header.opens_like(RecordingHeader.of(self.file.open(self._read_as(earlier))))
        except InputError:
            logger.debug("%s lacks the channels that were replayed", self.file.name, exc_info=True)
            return True

    def _has_moved_from(self, receipt: Receipt) -> bool:
        """Whether the folder's recording is this one under a new path."""
        if receipt.path and (os.path.exists(receipt.path) or not receipt.header):  # noqa: PTH110 - never raises
            return False
        try:
            recording = self.file.open(self._read_as(receipt))
            same_length = not receipt.header or abs(receipt.header.duration - recording.duration) < 1
            return same_length and is_recording_of(self.folder, receipt, recording)
        except InputError:
            logger.debug("cannot compare %s with %s", self.file.name, self.folder.path, exc_info=True)
            return False

    def _set_aside(self, receipt: Receipt) -> None:
        path = self.folder.path
        names = (path.with_name(f"{path.name}.replaced-{number}") for number in count(1))
        aside = next(name for name in names if not name.exists())
        with writing(aside / "run.json"):
            for child in list(path.glob("[!.]*")):
                child.rename(aside / child.name)
        write_receipt(self.folder, receipt)
        if inherited := read_marks(self.folder):
            change_marks(self.folder, remove=inherited)
        say(f"{self.file.name} is other EEG than was marked under that name; those marks are kept in {aside}")


def place_results(
    files: Sequence[RecordingFile],
    given: Iterable[str | os.PathLike[str]],
    out: Path,
    settings: object,
    options: SourceOptions,
    on_problem: Callable[[RecordingFile, str], object],
) -> list[Results]:
    """`out` mirrors the folders below those given, which is how SzCORE pairs a detector's tables with the true ones.

    A recording has one place in `out`, however it is named to a later replay, so it keeps its marks and counts once.
    One that can have none is given to `on_problem`, with the reason.
    """
    from importlib.metadata import version

    out = Path(os.path.abspath(out))  # noqa: PTH100 - as `find_folders` spells it
    starts = [Path(os.path.abspath(path)) for path in given if os.path.isdir(path)]  # noqa: PTH100, PTH112
    homes = [Path(os.path.normpath(file.path.parent)) for file in files]
    below = mirrored([*starts, *homes])[len(starts) :]
    made_with = digest([version("ictal"), settings, options])
    placed: dict[str, Results] = {}
    receipts = {folder: receipt for folder in find_folders(out, unfinished=True) if (receipt := read_receipt(folder))}
    earlier = {receipt.recording: folder for folder, receipt in receipts.items()}
    orphans = {folder: r for folder, r in receipts.items() if r.header and not os.path.lexists(r.path)}
    for file, home, subfolder in zip(files, homes, below, strict=True):
        parent = out / subfolder
        if parent.resolve() == home.resolve():  # Beside its recording, a table would pass for a person's annotations.
            parent = out / APART / subfolder
        stem = file.stem.strip(". ") or "recording"
        inputs = digest([made_with, state_of(file)])
        folders = (RunFolder(parent / (stem if n == 1 else f"{stem}-{n}")) for n in count(1))
        candidates = (Results(file, folder, inputs, options) for folder in folders)
        if (excess := len(os.fsencode(stem) if sys.platform == "linux" else stem) - _LONGEST_STEM) > 0:
            on_problem(
                file, f"its name is too long for its results to be named after it; shorten it by {excess} letters"
            )
            continue
        try:
            results = next(c for c in candidates if str(c.folder.path).casefold() not in placed and c.is_free())
        except OSError as error:
            logger.debug("cannot place the results of %s", file.name, exc_info=True)
            on_problem(file, f"its results cannot go into {parent}: {error.strerror}; choose another --out")
            continue
        if not read_receipt(results.folder) and (known := earlier.get(identity(file)) or _orphan_of(results, orphans)):
            # The results of a file that was tried alone, or has moved, go to where they mirror its archive.
            misplaced = known in orphans or len(known.path.parts) < len(results.folder.path.parts)
            orphans.pop(known, None)
            if not (misplaced and _move(known, results.folder)):
                results = replace(results, folder=known)
        orphans.pop(results.folder, None)
        placed[str(results.folder.path).casefold()] = results
    return list(placed.values())


def _orphan_of(results: Results, orphans: Mapping[RunFolder, Receipt]) -> RunFolder | None:
    """Of the folders whose recording is gone, that of this one before it was renamed or moved."""
    headers: dict[SourceOptions, RecordingHeader | None] = {}
    sizes = [size for size, _ in state_of(results.file)] if orphans else []
    for folder, receipt in orphans.items():
        if [size for size, _ in receipt.state] != sizes:
            continue
        if receipt.options not in headers:
            try:
                headers[receipt.options] = RecordingHeader.of(results.file.open(receipt.options))
            except InputError:
                logger.debug("cannot compare %s with %s", results.file.name, folder.path, exc_info=True)
                headers[receipt.options] = None
        # With no name to go by, a flat opening and the same clock are not enough.
        if (header := headers[receipt.options]) and header.opening and header == receipt.header:
            return folder
    return None


def _move(folder: RunFolder, place: RunFolder) -> bool:
    """Move finished results, unless they have marks, to which a review may be adding. Returns whether they moved."""
    if place.path.is_relative_to(folder.path) or folder.path.is_relative_to(place.path):
        return False
    if folder.marks.exists() or set_aside_runs(folder) or not ((receipt := read_receipt(folder)) and receipt.done_with):
        return False
    try:
        with writing(place.path):
            folder.path.rename(place.path)
            folder.szcore_table.unlink(missing_ok=True)
    except InputError:
        logger.debug("cannot move %s", folder.path, exc_info=True)
    return not folder.path.exists()


def with_earlier_pseudonyms(people: Mapping[RecordingFile, str | None], out: Path) -> dict[RecordingFile, str | None]:
    """`people_of` numbers the patient codes of each call from 1, but in `out` one number must stay one person."""
    numbered = [file for file, person in people.items() if _is_pseudonym(person, file)]
    receipts = filter(None, map(read_receipt, find_folders(out, unfinished=True) if numbered else ()))
    stored = {RecordingFile(r.path, Path(r.path), r.members): r.person for r in receipts if r.path}
    earlier = {file: person for file, person in stored.items() if _is_pseudonym(person, file)}
    together = people_of([*earlier, *numbered])
    names = {together[file]: person for file, person in earlier.items() if together[file]}
    taken = {*stored.values(), *(people[file] for file in people.keys() - set(numbered))}
    free = (name for number in count(1) if (name := f"patient {number}") not in taken)
    renamed = dict(people)
    for file in numbered if any(stored.values()) else ():
        if together[file] not in names:
            names[together[file]] = next(free)
        renamed[file] = names[together[file]]
    return renamed


def _is_pseudonym(person: str | None, file: RecordingFile) -> bool:
    return bool(person and re.fullmatch(r"patient \d+", person) and person not in str(file.location).casefold())


def mirrored(folders: Sequence[PurePath]) -> list[Path]:
    """Each absolute folder from the one that holds them all. Across Windows drives, each drive gets a folder."""
    anchors = {folder.anchor.casefold() for folder in folders}
    roots = {}
    for anchor in anchors:
        paths = [folder for folder in folders if folder.anchor.casefold() == anchor]
        roots[anchor] = next(up for up in (paths[0], *paths[0].parents) if all(p.is_relative_to(up) for p in paths))

    def drive(folder: PurePath) -> str:
        return "-".join(filter(None, folder.drive.replace(":", "").replace("?", "").split("\\"))) * (len(anchors) > 1)

    return [Path(drive(folder), *folder.relative_to(roots[folder.anchor.casefold()]).parts) for folder in folders]
