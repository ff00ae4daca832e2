"""What stands on a bed's page until a person has seen it, even if the detector is started again meanwhile."""

import math
import secrets
import time
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct, structs

from ictal.stream.bed import BedMemory
from ictal.threads import Worker
from ictal.times import duration_text

Kind = Literal["seizure", "pause", "outage"]

_MOST = 50  # On a page that nobody opens, the oldest make room.
_ALIVE_EVERY_S = 5.0  # How well the start of an outage is known.


class Notice(Struct):
    kind: Kind
    text: str
    at: datetime
    run: str
    """The run that raised it."""
    revision: int
    """That run's revision when it last began to sound. An acknowledgement of an earlier one does not cover it."""
    onset: float = 0.0
    sounds: bool = True
    unended: bool = True
    """Whether its end is still to be seen."""
    folder: str = ""


class _Kept(Struct):
    run: str
    alive: datetime
    running: bool
    """Still true after a run that was killed, or that ended on an error."""
    folder: str
    notices: list[Notice]


class Notices:
    """`standing` are those that sound or have not ended. `inherited` are those that the last run left."""

    def __init__(self, memory: BedMemory, folder: str = "") -> None:
        self.run = secrets.token_hex(4)
        self.standing: list[Notice] = []
        self._folder = folder
        self.take_over(memory)
        self._writer = Worker("notices")
        self._running = True

    def take_over(self, memory: BedMemory) -> None:
        """Become the next run of the bed that has this memory."""
        self._memory = memory
        self._saved_at = -math.inf  # A run that fails to start leaves what the last one kept as it is.
        self.inherited = _left_by(memory.load("notices", _Kept))
        self.standing = [*self.inherited, *self.standing]

    def begin(self, kind: Kind, onset: float, revision: int, text: str, at: datetime | None) -> None:
        """`at` is the onset by the clock, where there is one."""
        notice = Notice(kind, text, at or datetime.now(UTC), self.run, revision, onset, folder=self._folder)
        self.standing = [*self.standing, notice][-_MOST:]
        self._save()

    def sound_again(self, kind: Kind, onset: float, revision: int) -> None:
        if notice := self._find(kind, onset):
            notice.sounds, notice.revision = True, revision
            self._save()

    def end(self, kind: Kind, onset: float) -> None:
        if notice := self._find(kind, onset):
            notice.unended = False
            self._save()

    def acknowledge(self, run: str, revision: int) -> None:
        """Silence what a page had shown at this revision of this run, which may be the last one."""
        for notice in self.standing:
            if notice.revision <= revision if notice.run == run else run == self.run:
                notice.sounds = False
                notice.unended &= notice.run == self.run
        self._save()

    def unended(self, kind: Kind) -> Notice | None:
        return next((notice for notice in reversed(self.standing) if notice.kind == kind and notice.unended), None)

    def sounds(self, kind: Kind) -> bool:
        return any(notice.kind == kind and notice.sounds for notice in self.standing)

    def still_alive(self) -> None:
        if time.monotonic() - self._saved_at > _ALIVE_EVERY_S:
            self._save()

    def stopped_on_purpose(self) -> None:
        self._running = False
        self._save()

    def close(self) -> None:
        self._writer.shutdown()

    def _find(self, kind: Kind, onset: float) -> Notice | None:
        return next((n for n in self.standing if (n.run, n.kind, n.onset) == (self.run, kind, onset)), None)

    def _save(self) -> None:
        self.standing = [notice for notice in self.standing if notice.sounds or notice.unended]
        self._saved_at = time.monotonic()
        copies = [structs.replace(notice) for notice in self.standing]
        kept = _Kept(self.run, datetime.now(UTC), self._running, self._folder, copies)
        self._writer.submit(self._memory.save, "notices", kept)


def _left_by(last: _Kept | None) -> list[Notice]:
    """After a crash, the outage and every alarm that stood. After a stop, the alarms that nobody had acknowledged."""
    if last is None:
        return []
    left = [notice for notice in last.notices if notice.sounds or last.running]
    for notice in left:
        if notice.unended and notice.run == last.run:
            notice.text += " It was NOT SEEN TO END, since the detector stopped."
        notice.sounds = True
    if last.running:
        length = duration_text(max(round((datetime.now(UTC) - last.alive).total_seconds()), 1))
        text = f"The detector was down for about {length}, in which nobody was watched."
        left.append(Notice("outage", text, last.alive, last.run, 0, unended=False, folder=last.folder))
    return left
