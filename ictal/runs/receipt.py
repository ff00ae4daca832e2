"""`replay.json`: which recording a run's folder belongs to, where that is, and how its replay went."""

import hashlib
import json
import logging
import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np

from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.disk import rewriting
from ictal.io.finding import parts_of
from ictal.io.recording import Recording, RecordingFile
from ictal.runs.folder import RunFolder

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecordingHeader:
    """What tells one recording from another, and whether one follows another."""

    started: datetime | None
    duration: float
    channels: str
    """A digest of the channels and their rate."""
    opening: tuple[str, ...]
    """A digest of the first seconds of each of a few channels. It takes only whether each sample rose or fell, so a
    corrected unit or an anonymised header leaves it the same."""

    @classmethod
    def of(cls, recording: Recording) -> "RecordingHeader":
        layout = recording.layout
        rose = np.diff(recording.read(0, 4).samples[layout.rows("eeg")[:8] + layout.rows("ecg")[:1]], axis=1) > 0
        opening = tuple(digest(np.packbits(row).tobytes())[:12] for row in rose if row.any())
        channels = digest([float(layout.sampling_rate), layout.channels])
        return cls(layout.started, float(recording.duration), channels, opening)

    def opens_like(self, other: "RecordingHeader") -> bool:
        """Whether the two may be the same EEG. If either begins flat, only its clock can say."""
        if self.opening and other.opening:
            return not set(self.opening).isdisjoint(other.opening)
        return self.started == other.started


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """ictal 0.1.0 wrote the first two fields only."""

    recording: str
    """The recording's `identity`."""
    done_with: str | None = None
    """A digest of all that the results depend on. None until they are all written."""
    name: str = ""
    """The recording's path as it was given."""
    path: str = ""
    relative_path: str = ""
    """From the run's folder, for when both are moved together. Empty where they are on two drives."""
    members: tuple[str, ...] = ()
    """Its name inside the zip at `path`."""
    options: SourceOptions = DEFAULT_OPTIONS
    person: str | None = None
    state: tuple[tuple[int, int], ...] = ()
    """The size and the modification time of each of its files."""
    header: RecordingHeader | None = None
    night: tuple[tuple[str, float], ...] = ()
    """The consecutive files that were replayed as one: each one's folder from this one, and its start in the night."""
    problem: str = ""
    """Why the replay failed."""


def read_receipt(folder: RunFolder) -> Receipt | None:
    """None for a live run, and for a folder that is not ictal's."""
    try:
        return msgspec.convert(json.loads(folder.receipt.read_bytes()), Receipt)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError):
        logger.debug("cannot read %s", folder.receipt, exc_info=True)
        return None


def write_receipt(folder: RunFolder, receipt: Receipt) -> None:
    with rewriting(folder.receipt) as draft:
        draft.write_text(json.dumps(msgspec.to_builtins(receipt, enc_hook=float)) + "\n", "ascii")


def identity(file: RecordingFile) -> str:
    """A digest of where a recording is."""
    return digest([os.fsencode(file.path.parent.resolve() / file.path.name), file.members])


def state_of(file: RecordingFile) -> tuple[tuple[int, int], ...]:
    states = (part.stat() for part in parts_of(file) if part.exists())
    return tuple((state.st_size, state.st_mtime_ns) for state in states)


def relative_path(path: Path, start: Path) -> str:
    """With forward slashes, so that it holds on any system. Empty if the two are on different drives."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        return ""


def digest(value: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=12).hexdigest()
