"""An LSL amplifier as a source: it waits for one, reads it, and finds it again whenever it is lost."""

import math
import time
from datetime import UTC, datetime

from ictal.channels.options import SourceOptions
from ictal.errors import InputError
from ictal.stream.lsl.finder import Finder
from ictal.stream.lsl.inlet import GATHER_S, Inlet, Lookup
from ictal.stream.lsl.intake import Intake, Items, roles_of
from ictal.stream.lsl.library import LostError

PULL_S = 0.1
REOPEN_S = 10.0  # a connection that is silent this long may be dead without either end knowing
SURVEY_S = 10.0  # how often it looks for look-alikes of an amplifier that is sending


class LiveSource:
    """Iterate over it once. It ends after `duration` seconds of the wall clock. `gather` is as for `Inlet.open`."""

    def __init__(self, options: SourceOptions, duration: float = math.inf, *, gather: float = GATHER_S) -> None:
        self.intake = Intake(options, time.monotonic())
        self.ran_out = False
        self._options, self._duration = options, duration
        self._finder = Finder(options)
        self._inlet: Inlet | None = None
        self._search: Lookup | None = Lookup()  # It listens while the rest of the run loads.
        self._gather, self._survey_due = gather, 0.0
        self._said: set[str] = set()

    def __iter__(self) -> Items:
        self.intake = Intake(self._options, time.monotonic())  # its timers start now
        ends = time.monotonic() + self._duration
        try:
            while time.monotonic() < ends:
                try:
                    yield from self._look_for_amplifier()
                    yield from self._read()
                except InputError as error:
                    if not self.intake.begun:
                        raise
                    # Nobody is there to start it again, so it waits under `no_data` for a stream that it can watch.
                    self._drop_inlet()
                    yield from self.intake.refuse(str(error))
                    yield from self._say_once(str(error))
            self.ran_out = True
            yield from self.intake.finish()
        finally:
            self._drop_inlet()
            self._search = None

    def _read(self) -> Items:
        if self._inlet is None:
            time.sleep(PULL_S)
            yield from self.intake.idle(time.monotonic(), listening=False)
            return
        try:
            batch = self._inlet.pull(PULL_S)
        except LostError:
            self._drop_inlet()
            yield from self.intake.lost()
            return
        now = time.monotonic()
        if batch is None:
            yield from self.intake.idle(now, listening=True)
            return
        yield from self.intake.receive(batch, now)

    def _drop_inlet(self) -> None:
        if self._inlet:
            self._inlet.close()
        self._inlet = None

    def _look_for_amplifier(self) -> Items:
        sending = self._inlet and not self.intake.silent
        if sending and time.monotonic() < self._survey_due:
            self._search = None
            return
        self._search = self._search or Lookup()
        if not self._search.done():
            return
        found, self._search = self._search.found(), None
        self._survey_due = time.monotonic() + SURVEY_S
        if sending:
            self._finder.note_rivals(found)
            return
        earlier, chosen = self._finder.ours, self._finder.choose(found)
        if chosen is None:
            for remark in self._finder.remarks(found):
                yield from self._say_once(remark)
        elif not self._still_open(chosen):
            roles_of(chosen.description, self._options)
            if chosen.open(self._gather):
                self._drop_inlet()
                self._inlet = self._finder.ours = chosen
                yield from self.intake.flush()
                self.intake.connected(chosen.description, time.monotonic(), datetime.now(UTC))
                if earlier and (old := earlier.description).identity != (new := chosen.description).identity:
                    yield self.intake.note(
                        f"Rejoined {new.name!r} on {new.host}, whose source_id has changed from {old.source_id!r} to "
                        f"{new.source_id!r}, since no other amplifier of that name can be meant"
                    )

    def _still_open(self, chosen: Inlet) -> bool:
        if self._inlet is None or self._inlet.description.uid != chosen.description.uid:
            return False
        return time.monotonic() - self._inlet.heard < REOPEN_S

    def _say_once(self, message: str) -> Items:
        if message not in self._said:
            self._said.add(message)
            yield self.intake.note(message)
