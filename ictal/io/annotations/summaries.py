"""The lists of seizures that come with the CHB-MIT and Siena data sets."""

import re
from dataclasses import dataclass, field

from ictal.errors import InputError
from ictal.io.annotations.labels import LISTED
from ictal.io.annotations.seizures import Marks, UnannotatedError
from ictal.io.annotations.timing import DAY_S, SLACK_S, Timebase
from ictal.io.contents import Annotation

_FILE = re.compile(r"file\s+name\s*:\s*([^\s,;\"]+)", re.IGNORECASE)
_CHB_COUNT = re.compile(r"number\s+of\s+seizures\s+in\s+file\s*:\s*(\d+)", re.IGNORECASE)
_CHB_TIME = re.compile(r"seizure\s*\d*\s+(start|end)\s+time\s*:\s*(\d+(?:\.\d+)?)\s*sec", re.IGNORECASE)
_SIENA_LINE = re.compile(r"^\W*(registration\s+|seizure\s+)?(start|end)\s+time\s*:(.*)", re.IGNORECASE | re.MULTILINE)
# The lists were typed by hand: 19.58.36, 16:13.23, "1 6.49.25", and a remark such as (ELECTRIC ONSET).
_SIENA_TIME = re.compile(r"(\d ?\d?)[.:]([0-5]\d)[.:]([0-5]\d)\s*(\([^)]*\))?")
_SAME_START_S = 60


@dataclass(frozen=True)
class ChbEntry:
    """What a CHB-MIT summary says of one recording."""

    seizures: list[tuple[float, float]]

    def marks(self, base: Timebase) -> Marks:
        return Marks([Annotation(a, b - a, LISTED) for a, b in self.seizures] or [Annotation(0, base.length, "bckg")])


@dataclass(frozen=True)
class SienaEntry:
    """What a Siena list says of one recording. Its times are times of day, as they were typed."""

    registration: dict[str, str] = field(default_factory=dict)
    edges: list[tuple[str, str]] = field(default_factory=list)
    """The word start or end, and its time."""

    def marks(self, base: Timebase) -> Marks:
        if not self.edges or [word for word, _ in self.edges] != ["start", "end"] * (len(self.edges) // 2):
            raise InputError("a seizure lacks its start time or its end time; add it")
        notes: list[str] = []
        times = [_time_of_day(text, notes) for _, text in self.edges]
        began = self._start(base, times[::2], notes)
        found = []
        for start, end, (_, text) in zip(times[::2], times[1::2], self.edges[1::2], strict=True):
            onset, duration = (start - began) % DAY_S, (end - start) % DAY_S
            if onset < base.length < onset + duration - _SAME_START_S:
                raise UnannotatedError(f"a seizure ends at {text}, long after the recording does; correct that time")
            found.append(Annotation(onset, duration, LISTED))
        return Marks(found, notes, by_clock=True)

    def _start(self, base: Timebase, onsets: list[float], notes: list[str]) -> float:
        """The time of day of the first sample. The header and the list both give it, and either may be wrong."""
        header = base.start_of_day_s
        listed = _time_of_day(self.registration["start"], notes) if "start" in self.registration else None
        if header is None or listed is None:
            if (only := listed if header is None else header) is None:
                raise InputError("nothing says when the recording began; add its registration start time")
            return only
        starts = [header] if _apart(header, listed) <= _SAME_START_S else [header, listed]
        if len(starts) > 1:
            starts = [start for start in starts if all((onset - start) % DAY_S < base.length for onset in onsets)]
        if len(starts) > 1 and "end" in self.registration:
            ended = _time_of_day(self.registration["end"], notes)
            starts = [start for start in starts if _apart(start + base.length, ended) <= _SAME_START_S]
        if len(starts) != 1:
            differs = f"the registration start time {self.registration['start']} is not the recording's own"
            raise InputError(f"{differs}, and the other times do not tell which is right; correct it")
        if _apart(header, listed) > SLACK_S:
            source = "the recording's" if starts[0] == header else "the list's"
            notes.append(f"the list and the recording's header differ on when it began; {source} time is used")
        return starts[0]


def read_summary(text: str) -> dict[str, ChbEntry] | dict[str, SienaEntry] | None:
    """The entries by the lower-case names of their recordings, or None if this is no such list."""
    _, *parts = _FILE.split(text)
    blocks = [(name.lower(), block) for name, block in zip(parts[::2], parts[1::2], strict=True)]
    if blocks and _CHB_COUNT.search(text):
        return {name: _chb_entry(name, block) for name, block in blocks}
    if not (blocks and re.search(r"(?i)registration\s+start", text)):
        return None
    entries: dict[str, SienaEntry] = {}
    for name, block in blocks:
        entry = entries.setdefault(re.sub(r"^pno", "pn0", name), SienaEntry())  # Some have a letter O for the zero.
        for subject, word, value in _SIENA_LINE.findall(block):
            if subject.lower().startswith("registration"):
                entry.registration.setdefault(word.lower(), value.strip())
            else:
                entry.edges.append((word.lower(), value.strip()))
    return entries


def _chb_entry(name: str, block: str) -> ChbEntry:
    times, count = _CHB_TIME.findall(block), _CHB_COUNT.search(block)
    words = [word.lower() for word, _ in times]
    if not count or len(words) != 2 * int(count[1]) or words != ["start", "end"] * int(count[1]):
        raise InputError(f"the seizure times of {name} do not match its number of seizures; correct them")
    seconds = [float(value) for _, value in times]
    return ChbEntry(list(zip(seconds[::2], seconds[1::2], strict=True)))


def _time_of_day(text: str, notes: list[str]) -> float:
    """Of a clinical and an electric onset, the electric one. Of two other times, the first."""
    if not (times := _SIENA_TIME.findall(text)):
        raise InputError(f"{text[:40]!r} is no time of day; write it as 19.58.36")
    hour, minute, second, _ = next((time for time in times if "electr" in time[3].lower()), times[0])
    if len(times) > 1:
        notes.append(f"of the times in {text[:80]!r}, {hour}.{minute}.{second} is used")
    return int(hour.replace(" ", "")) * 3600 + int(minute) * 60 + int(second)


def _apart(one: float, other: float) -> float:
    """Seconds between two times of day, the shorter way round."""
    return abs((one - other + DAY_S / 2) % DAY_S - DAY_S / 2)
