"""What a reader said of a recording.

A mark is about a stretch of time, not about an alarm, so it keeps its meaning when the recording is replayed with
other settings. `ictal.runs.findings` matches marks to whatever alarms there are.
"""

import glob
import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from ictal.disk import rewriting
from ictal.errors import InputError
from ictal.runs.alarms import Alarm, Alarms
from ictal.runs.folder import RunFolder
from ictal.runs.locks import locked
from ictal.spans import Span, overlap, union

MarkVerdict = Literal["real", "false", "unsure", "missed", "clear", "note", "trimmed"]

LONGEST_NOTE = 2000
ROUNDING_S = 1.0
"""An onset that was copied from a report or a clip's name may be this far from the detector's."""


class Mark(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Times are seconds into the recording.

    `real` and `missed` say that there was a seizure, `false` that there was none, and `unsure` neither. `clear` says
    that somebody looked through the stretch and marked every seizure in it. `note` says nothing but its note.
    `trimmed` is a long stretch that a reader cut from a detection, which therefore is not to be reviewed again.
    """

    verdict: MarkVerdict
    onset: float
    end: float | None
    """None for a real alarm that has not ended: the seizure then lasts as long as the detector finds."""
    note: str = ""

    def __post_init__(self) -> None:
        if self.end is None and self.verdict != "real":
            raise ValueError("only a real alarm may have no end")
        if not (math.isfinite(self.onset) and math.isfinite(self.end or 0)):
            raise ValueError("a time is no number")
        if self.end is not None and self.end < self.onset:
            raise ValueError("the end comes before the onset")
        if len(self.note) > LONGEST_NOTE:
            raise ValueError(f"a note may have {LONGEST_NOTE} characters at most")

    @property
    def span(self) -> Span:
        return self.onset, self.onset if self.end is None else self.end

    @property
    def is_seizure(self) -> bool:
        return self.verdict in ("real", "missed")

    @property
    def key(self) -> tuple[str, float, float]:
        """Tells marks apart, and survives the rounding of a shift in time."""
        onset, end = (round(round(time, 6), 4) for time in self.span)
        return self.verdict, onset, end

    def shifted(self, seconds: float) -> "Mark":
        end = None if self.end is None else round(self.end + seconds, 6)
        return Mark(self.verdict, round(self.onset + seconds, 6), end, self.note)


def read_marks(folder: RunFolder) -> list[Mark]:
    """The marks of a run's recording in order of time, with those that ictal 0.1.0 set aside."""
    marks: list[Mark] = []
    for aside in _not_carried_over(folder):
        marks = _overruled(marks, _stored(aside, ended=True))
    return _in_order(_overruled(marks, _stored(folder, ended=False)))


def change_marks(folder: RunFolder, add: Iterable[Mark] = (), remove: Iterable[Mark] = ()) -> list[Mark]:
    """Remove some marks and add others in one step, and return them all. Those of other writers are kept."""
    with locked(folder.path / ".marks.lock"):
        remove = list(remove)
        if any(mark.end is None for mark in remove):
            remove = with_ends(remove, Alarms(folder.events()))
        gone = {mark.key for mark in remove}
        kept = [mark for mark in read_marks(folder) if mark.key not in gone]
        return _write(folder, [*kept, *add])


def has_uncarried_marks(folder: RunFolder) -> bool:
    """Whether a run that 0.1.0 set aside has marks that this run's own file does not have yet."""
    return bool(_not_carried_over(folder))


def detach_marks(folder: RunFolder) -> None:
    """Give every mark its own end, before the alarms that some take theirs from are replaced."""
    if folder.marks.exists() or _not_carried_over(folder):
        with locked(folder.path / ".marks.lock"):
            marks = read_marks(folder)
            if any(mark.end is None for mark in marks):
                marks = with_ends(marks, Alarms(folder.events()), folder.duration())
            _write(folder, marks)


def with_ends(marks: Iterable[Mark], alarms: Alarms, now: float | None = None) -> list[Mark]:
    """Each mark without an end becomes one for each seizure of its alarm, if that has ended or `now` is given."""
    found = []
    for mark in marks:
        alarm = _alarm_at(mark.onset, alarms) if mark.end is None else None
        if alarm is None or (alarm.end is None and now is None):
            found.append(mark)
            continue
        seizures = alarm.seizures(now or 0)
        if min(abs(mark.onset - onset) for onset in (alarm.start.onset, seizures[0][0])) > ROUNDING_S:
            seizures = [(max(onset, mark.onset), end) for onset, end in seizures if end > mark.onset]
        found += [Mark("real", onset, end, mark.note) for onset, end in seizures] or [mark]
    return found


def set_aside_runs(folder: RunFolder) -> list[RunFolder]:
    """Earlier runs of the recording, oldest first. 0.1.0 renamed a marked run to `NAME.reviewed-N` to replay it."""
    named = folder.path.absolute().parent.glob(f"{glob.escape(folder.path.absolute().name)}.reviewed-*")
    numbered = [(int(match[1]), path) for path in named if (match := re.search(r"-(\d+)$", path.name))]
    return [RunFolder(path) for _, path in sorted(numbered) if RunFolder(path).marks.is_file()]


def _not_carried_over(folder: RunFolder) -> list[RunFolder]:
    asides, listed = set_aside_runs(folder), _carried_over(folder)
    done = listed.read_text("ascii", "replace").split() if asides and listed.exists() else []
    return [aside for aside in asides if aside.path.suffix not in done]


def _carried_over(folder: RunFolder) -> Path:
    """Lists the set-aside runs whose marks are in marks.json, so that one that is removed there stays removed."""
    return folder.clip_folder / "carried-over"


def _stored(folder: RunFolder, *, ended: bool) -> list[Mark]:
    try:
        marks = msgspec.json.decode(folder.marks.read_text("utf-8-sig"), type=list[Mark])
    except FileNotFoundError:
        return []
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise InputError(f"{folder.marks}: cannot read the marks: {error}; correct the file or remove it") from error
    if all(mark.end is not None for mark in marks):
        return marks
    alarms = Alarms(folder.events())
    for mark in marks:
        if mark.end is None and not _alarm_at(mark.onset, alarms):
            raise InputError(f"{folder.marks}: the mark at {mark.onset:g} s has no end and no alarm; give it an end")
    return with_ends(marks, alarms, folder.duration() if ended else None)


def _write(folder: RunFolder, marks: Iterable[Mark]) -> list[Mark]:
    in_order = _in_order(marks)
    fields = msgspec.to_builtins(in_order, enc_hook=float)
    with rewriting(folder.marks) as draft:
        draft.write_text(json.dumps(fields, indent=2, ensure_ascii=False) + "\n", "utf-8")
    if _not_carried_over(folder):
        with rewriting(_carried_over(folder)) as draft:
            draft.write_text("".join(f"{aside.path.suffix}\n" for aside in set_aside_runs(folder)), "ascii")
    return in_order


def _alarm_at(onset: float, alarms: Alarms) -> Alarm | None:
    def distance(alarm: Alarm) -> float:
        seizures = alarm.seizures(math.inf)
        return max(min(alarm.start.onset, seizures[0][0]) - onset, onset - seizures[-1][1], 0)

    nearest = min(alarms.values(), key=distance, default=None)
    return nearest if nearest and distance(nearest) <= ROUNDING_S else None


def _overruled(earlier: list[Mark], later: list[Mark]) -> list[Mark]:
    """Both lists of marks, but for the earlier ones about a time that was judged again."""
    judged = union(mark.span for mark in later if mark.verdict not in ("clear", "note", "trimmed"))
    return [mark for mark in earlier if not overlap(mark.span, judged)] + later


def _in_order(marks: Iterable[Mark]) -> list[Mark]:
    return sorted({mark.key: mark for mark in marks}.values(), key=lambda mark: mark.span)
