"""A run's folder: where each thing is, and reading it back, also during the run or after a crash."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import msgspec
import numpy as np

from ictal.disk import PRIVATE_FOLDER, is_disk_full, rewriting, writing
from ictal.errors import InputError
from ictal.events import Event, Summary, from_json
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
    def create(cls, parent: Path, label: str = "") -> Self:
        """A new folder in `parent`, named after the present moment and the bed's label."""
        words = re.findall(r"[^\W_]+", label[:40])
        stem = f"{datetime.now():%Y-%m-%d_%H-%M-%S}" + ("_" + "-".join(words) if words else "")
        paths = (parent / (stem if number == 1 else f"{stem}_{number}") for number in count(1))
        return cls(next(path for path in paths if _make(path)))

    @classmethod
    def renew(cls, path: Path) -> Self:
        """The folder `path`, rid of what an earlier run wrote. The marks stay, and so do the clips that they caused.

        Call `marks.detach_marks` first, while the earlier alarms are still there.
        """
        folder = cls(path)
        if not _make(path):
            earlier = [file for kind in ("alarm", "pause") for file in folder.clip_folder.glob(f"{kind}_*")]
            files = (folder.report, folder.trace, folder.beat_table, folder.journal, folder._about)
            for file in (*(earlier if cls.holds_run(path) else ()), *files):
                with writing(file):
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
    def receipt(self) -> Path:
        return self.path / "replay.json"

    @property
    def szcore_table(self) -> Path:
        """Beside the folder, where SzCORE's evaluation looks for it."""
        path = Path(os.path.abspath(self.path))  # noqa: PTH100 - so that `..` has a name
        return path.with_name(f"{path.name}_events.tsv")

    @property
    def detector_table(self) -> Path:
        """The SzCORE table without the marks, once there are any."""
        return self.path / "detected.tsv"

    @property
    def annotations(self) -> tuple[Path, Path]:
        return self.path / "annotations.txt", self.path / "annotations.edf"

    @property
    def lock(self) -> Path:
        """Held by whoever replays into this folder, or writes its exports."""
        return self.path / ".lock"

    @property
    def overview(self) -> Path:
        return self.path / "overview.bin"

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

    def duration(self) -> float:
        """Seconds that the run lasted or, if it has no summary, the last time that it is known to have reached."""
        events = self.events()
        if events and isinstance(events[-1], Summary):
            return events[-1].duration
        return max([0.0, *self.scores()[-1:, 0].tolist(), *(event.time for event in events)])

    def scores(self) -> Floats:
        """One row for each judged window: time, score, threshold, and 1 while the alarm is raised."""
        return _read_table(self.trace, SCORE_COLUMNS)

    def beats(self) -> Floats:
        """One row for each heartbeat: its time, and the seconds since the last, or NaN if one may have been missed."""
        return _read_table(self.beat_table, BEAT_COLUMNS)

    def clips(self) -> list[Clip]:
        """The clips, in order of time."""
        names = os.listdir(self.clip_folder) if self.clip_folder.is_dir() else []  # noqa: PTH208
        signals = Counter(name.partition(".")[0] for name in names if name.endswith((".edf", ".bdf")))
        present, clips = set(names), []
        for stem in (name.removesuffix(".json") for name in names if name.endswith(".json")):
            sidecar = self.clip_folder / f"{stem}.json"
            # Searching the folder anew for each of a thousand clips would take seconds, so the usual case goes first.
            usual = [sidecar.with_suffix(suffix) for suffix in (".edf", ".bdf") if stem + suffix in present]
            if files := usual if usual and signals[stem] == 1 else clip_files(sidecar):
                clips.append(_read_json(sidecar, Clip, path=files[-1]))
        return sorted(clips, key=lambda clip: (clip.start, clip.onset))

    def clip_of(self, start: float, end: float) -> Clip | None:
        """The clip that holds the most of this time, if any holds some."""
        return best_clip(self.clips(), start, end)

    def clip_path(self, kind: Kind, onset: float, offset: float | None, resumed: float | None = None) -> Path:
        """`resumed` is the start of a clip that goes on from an earlier one.

        A marked seizure is named after its end too, so that a second mark from the same second has its own clip.
        """
        end = f"_to_{file_name_text(offset)}" if kind == "missed" and offset is not None else ""
        continued = "" if resumed is None else f"_from_{file_name_text(resumed)}"
        return self.clip_folder / f"{kind}_{file_name_text(onset)}{end}{continued}.edf"


def best_clip(clips: Iterable[Clip], start: float, end: float) -> Clip | None:
    """The clip that holds the most of this time, if any holds some. Of equals, the one whose onset is nearest."""
    holding = (clip for clip in clips if clip.start < end and clip.end > start)
    return max(
        holding,
        key=lambda clip: (round(min(clip.end, end) - max(clip.start, start), 3), -abs(clip.onset - start)),
        default=None,
    )


def _make(path: Path) -> bool:
    """Make a private folder, and return whether it is new. A full disk is left for the journal to report."""
    try:
        path.parent.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)  # Its runs are named after their labels.
        path.mkdir(PRIVATE_FOLDER)
    except OSError as error:
        if isinstance(error, FileExistsError) and path.is_dir():
            return False
        if not is_disk_full(error):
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
