"""What a watcher said of a run's alarms, and of the seizures that it missed. Training learns from this time only."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from ictal.errors import InputError
from ictal.io.disk import rewriting
from ictal.runs.alarms import Alarms
from ictal.runs.clip import Kind
from ictal.runs.folder import RunFolder
from ictal.spans import Span, clipped, shifted


class Mark(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Times are seconds into the run. `onset` is that of the alarm and of the clip."""

    verdict: Literal["real", "false", "missed"]
    onset: float
    end: float | None
    """None for a real alarm: the seizure then lasts as long as the detector found, even past the marking."""

    def __post_init__(self) -> None:
        if self.end is None and self.verdict != "real":
            raise ValueError("only a real alarm may have no end")
        if self.end is not None and not self.onset <= self.end:
            raise ValueError("the end comes before the onset")

    @property
    def key(self) -> tuple[Kind, float]:
        """What is marked. A later mark with the same key replaces an earlier one."""
        return "missed" if self.verdict == "missed" else "alarm", self.onset


Marks = dict[tuple[Kind, float], Mark]


@dataclass(frozen=True)
class ReviewedClip:
    """Times are seconds into the clip. Nothing is known of the time outside `reviewed`."""

    path: Path
    seizures: tuple[Span, ...]
    reviewed: tuple[Span, ...]


def read_marks(folder: RunFolder) -> Marks:
    try:
        return {mark.key: mark for mark in msgspec.json.decode(folder.marks.read_text("utf-8-sig"), type=list[Mark])}
    except FileNotFoundError:
        return {}
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise InputError(f"{folder.marks}: cannot read the marks: {error}; mend the file or remove it") from error


def write_marks(folder: RunFolder, marks: Marks) -> None:
    in_order = sorted(marks.values(), key=lambda mark: mark.onset)
    with rewriting(folder.marks) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(in_order, enc_hook=float)) + b"\n")


def reviewed_clips(path: Path) -> list[ReviewedClip]:
    """The clips of a run that have a mark. Only the marked time counts as reviewed, never the minutes around it."""
    folder = RunFolder(path)
    marks = read_marks(folder)
    clips = [clip for clip in folder.clips() if (clip.kind, clip.onset) in marks]
    if lost := marks.keys() - {(clip.kind, clip.onset) for clip in clips}:
        raise InputError(f"{folder.marks}: no clip has its onset at {min(lost)[1]} s; restore it, or remove that mark")

    ends = {onset: alarm.until(math.inf) for onset, alarm in Alarms(folder.events()).items()}
    spans = {key: (m.onset, ends.get(m.onset, m.onset) if m.end is None else m.end) for key, m in marks.items()}
    seizures = [spans[key] for key, mark in marks.items() if mark.verdict != "false"]
    found = []
    for clip in clips:
        key = clip.kind, clip.onset
        for reviewed in clipped([spans[key]], (clip.start, clip.end)):
            # A seizure marked inside a false alarm overrules it.
            inside = clipped(seizures, reviewed) if marks[key].verdict == "false" else [reviewed]
            found.append(ReviewedClip(clip.path, *(tuple(shifted(part, -clip.start)) for part in (inside, [reviewed]))))
    return found
