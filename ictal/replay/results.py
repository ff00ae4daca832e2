"""Where each recording's results go in `--out`, and whether an earlier run has already made them."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import msgspec

from ictal.errors import InputError
from ictal.events import Event, Summary
from ictal.io.disk import rewriting, writing
from ictal.io.finding import parts_of
from ictal.io.recording import Recording, RecordingFile
from ictal.runs.folder import RunFolder

_ASIDE = "ictal-results"


class _Receipt(msgspec.Struct, frozen=True):
    """Both are digests, so no path is kept."""

    recording: str
    done_with: str | None = None
    """What the results depend on. None until they are all written."""


@dataclass(frozen=True)
class Results:
    """One recording's run folder, and its SzCORE table beside that."""

    file: RecordingFile
    folder: Path
    inputs: str
    """A digest of all that the results depend on: the recording's files, the settings, and ictal's version."""

    @property
    def table(self) -> Path:
        return self.folder.with_name(f"{self.folder.name}_events.tsv")

    @property
    def annotations(self) -> tuple[Path, Path]:
        return self.folder / "annotations.txt", self.folder / "annotations.edf"

    def is_free(self) -> bool:
        """Whether nothing would be overwritten but this recording's own earlier results."""
        if receipt := self._receipt():
            return receipt.recording == _identity(self.file)
        return not (self.table.exists() or self.folder.is_file() or any(self.folder.glob("[!.]*")))

    def is_done(self) -> bool:
        """Whether an earlier run on the same inputs finished, and its results are still there."""
        whole = all(path.exists() for path in (self.table, *self.annotations))
        if whole and self._receipt() == _Receipt(_identity(self.file), self.inputs):
            with suppress(InputError):
                return any(isinstance(event, Summary) for event in self.events())
        return False

    def events(self) -> list[Event]:
        return [replace(event, source=self.file.name) for event in RunFolder(self.folder).events()]

    def begin(self) -> None:
        """Claim the place, and remove what would pass for this run's results if it failed."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with writing(self.table):
            for path in (self.table, *self.annotations):
                path.unlink(missing_ok=True)
        self._sign(None)

    def finish(self, recording: Recording, events: Sequence[Event]) -> None:
        from ictal.replay.exports import write_annotations, write_szcore

        write_annotations(*self.annotations, events, recording.duration, recording.layout.started)
        write_szcore(self.table, events, recording.duration, recording.layout.started)
        self._sign(self.inputs)

    def _receipt(self) -> _Receipt | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((self.folder / "replay.json").read_bytes(), type=_Receipt)
        return None

    def _sign(self, inputs: str | None) -> None:
        with rewriting(self.folder / "replay.json") as draft:
            draft.write_bytes(msgspec.json.encode(_Receipt(_identity(self.file), inputs)))


def place_results(files: Iterable[RecordingFile], given: Iterable[str], out: Path, settings: object) -> list[Results]:
    """`out` mirrors the folders below those given, which is how SzCORE pairs a detector's tables with the true ones."""
    from importlib.metadata import version

    starts = [Path(os.path.abspath(path)) for path in given if os.path.exists(path)]  # noqa: PTH100, PTH110
    homes = [(file, Path(os.path.normpath(file.path.parent))) for file in files]
    root = os.path.commonpath([*(path for path in starts if path.is_dir()), *(home for _, home in homes)] or [out])
    made_with = _digest([version("ictal"), settings])
    placed: dict[str, Results] = {}
    for file, home in homes:
        parent = out.absolute() / home.relative_to(root)
        if parent.resolve() == home.resolve():  # Beside its recording, a table would pass for a person's annotations.
            parent = out.absolute() / _ASIDE / home.relative_to(root)
        stem = file.stem.strip(". ") or "recording"
        inputs = _digest([made_with, _state(file)])
        candidates = (Results(file, parent / (stem if n == 1 else f"{stem}-{n}"), inputs) for n in count(1))
        results = next(c for c in candidates if str(c.folder).casefold() not in placed and c.is_free())
        placed[str(results.folder).casefold()] = results
    return list(placed.values())


def _state(file: RecordingFile) -> list[tuple[int, int]]:
    return [(state.st_size, state.st_mtime_ns) for state in (part.stat() for part in parts_of(file) if part.exists())]


def _identity(file: RecordingFile) -> str:
    return _digest([os.fsencode(file.path.parent.resolve() / file.path.name), file.members])


def _digest(value: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=12).hexdigest()
