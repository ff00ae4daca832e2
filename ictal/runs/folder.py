"""A run's folder: where each thing is, and reading it back, also during the run or after a crash."""

import errno
import json
import shutil
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import msgspec
import numpy as np

from ictal.disk import PRIVATE_FOLDER, rewriting
from ictal.errors import InputError
from ictal.events import Event, from_json
from ictal.io.finding import holds_run
from ictal.runs.clip import Clip, Kind, clip_files
from ictal.signals import Floats
from ictal.times import file_name_text

SCORE_COLUMNS = ("time", "score", "threshold", "seizure")
BEAT_COLUMNS = ("time", "interval")

Saved = TypeVar("Saved")


@dataclass(frozen=True, kw_only=True)
class About:
    """What was watched, and with what."""

    source: str
    origin: Literal["live", "recording", "simulation"] = "recording"
    label: str = ""
    model: str = ""
    sensitivity: str = "normal"
    derivations: tuple[str, ...] = ()
    started: datetime | None = None


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, parent: Path) -> Self:
        """A new folder in `parent`, named after the present moment."""
        stem = f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
        paths = (parent / (stem if number == 1 else f"{stem}_{number}") for number in count(1))
        return cls(next(path for path in paths if _make(path)))

    @classmethod
    def renew(cls, path: Path) -> Self:
        """The folder `path`, rid of any earlier run. One that somebody has reviewed is moved aside instead."""
        folder = cls(path)
        if folder.marks.exists():
            asides = (path.with_name(f"{path.name}.reviewed-{number}") for number in count(1))
            path.rename(next(aside for aside in asides if not aside.exists()))
        if not _make(path):
            if cls.holds_run(path):
                shutil.rmtree(folder.clip_folder, ignore_errors=True)
            for file in (folder.report, folder.trace, folder.beat_table, folder.journal, folder._about):
                file.unlink(missing_ok=True)
        return folder

    @classmethod
    def holds_run(cls, path: Path) -> bool:
        return holds_run(path)

    @property
    def journal(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def trace(self) -> Path:
        return self.path / "scores.tsv"

    @property
    def beat_table(self) -> Path:
        return self.path / "beats.tsv"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def clip_folder(self) -> Path:
        return self.path / "clips"

    @property
    def marks(self) -> Path:
        return self.clip_folder / "marks.json"

    @property
    def _about(self) -> Path:
        return self.path / "run.json"

    def recording(self, number: int = 1) -> Path:
        """What `--record` writes. A changed amplifier begins the next number."""
        return self.path / ("recording.xdf" if number == 1 else f"recording-{number}.xdf")

    def about(self) -> About:
        if not self._about.exists():
            return About(source=self.path.name)
        return _read_json(self._about, About)

    def save_about(self, about: About) -> None:
        with rewriting(self._about) as draft:
            draft.write_text(json.dumps(msgspec.to_builtins(about), indent=2) + "\n", "ascii")

    def events(self) -> list[Event]:
        try:
            return [from_json(line) for line in _whole_lines(self.journal).splitlines() if line.strip()]
        except ValueError as error:
            raise _damaged(self.journal, error) from None

    def scores(self) -> Floats:
        """One row for each judged window: time, score, threshold, and 1 while the alarm stands."""
        return _read_table(self.trace, SCORE_COLUMNS)

    def beats(self) -> Floats:
        """One row for each heartbeat: its time, and the seconds since the last, or NaN if one may have been missed."""
        return _read_table(self.beat_table, BEAT_COLUMNS)

    def clips(self) -> list[Clip]:
        """The clips, in order of time."""
        saved = {sidecar: clip_files(sidecar) for sidecar in self.clip_folder.glob("*.json")}
        clips = [_read_json(sidecar, Clip, path=files[-1]) for sidecar, files in saved.items() if files]
        return sorted(clips, key=lambda clip: (clip.start, clip.onset))

    def clip_of(self, start: float, end: float) -> Clip | None:
        """The clip that holds the most of this time, if any holds some."""
        clips = [clip for clip in self.clips() if clip.start < end and clip.end > start]
        return max(clips, key=lambda clip: min(clip.end, end) - max(clip.start, start), default=None)

    def clip_path(self, kind: Kind, onset: float, resumed: float | None = None) -> Path:
        """`resumed` is the start of a clip that goes on from an earlier one."""
        continued = "" if resumed is None else f"_from_{file_name_text(resumed)}"
        return self.clip_folder / f"{kind}_{file_name_text(onset)}{continued}.edf"


def _make(path: Path) -> bool:
    """Make a private folder, and tell whether it is new. A full disk is left for the journal to report."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.mkdir(PRIVATE_FOLDER)
    except OSError as error:
        if isinstance(error, FileExistsError) and path.is_dir():
            return False
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            cause = "a file has that name" if isinstance(error, FileExistsError) else error.strerror
            raise InputError(f"cannot make the folder {error.filename}: {cause}; choose another with --out") from None
    return True


def _whole_lines(path: Path) -> bytes:
    """Leaves out a last line that is still being written, or that a power cut tore."""
    return path.read_bytes().rpartition(b"\n")[0] if path.exists() else b""


def _read_table(path: Path, columns: tuple[str, ...]) -> Floats:
    header, _, rows = _whole_lines(path).partition(b"\n")
    if header and header.decode("utf-8-sig", "replace").split() != [*columns]:
        raise _damaged(path, ValueError(f"its columns are not {', '.join(columns)}"))
    if not rows.strip():
        return np.empty((0, len(columns)))
    try:
        return np.loadtxt(BytesIO(rows), usecols=range(len(columns)), comments=None, ndmin=2)
    except ValueError as error:
        raise _damaged(path, error) from None


def _read_json(file: Path, kind: type[Saved], **more: Any) -> Saved:
    try:
        return msgspec.convert(json.loads(file.read_bytes()) | more, kind, dec_hook=lambda kind, value: kind(value))
    except (ValueError, TypeError) as error:
        raise _damaged(file, error) from None


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is not as ictal wrote it ({error}); restore it from a copy")
