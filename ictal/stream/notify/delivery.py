"""Getting one route's messages through, in order, however long that takes, and without holding up anything else."""

import logging
import math
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple

from ictal.events import Event, FaultEnd, FaultStart
from ictal.stream.bed import BedMemory
from ictal.stream.notify.messages import Message
from ictal.threads import Worker, start

logger = logging.getLogger(__name__)

SLOW_S = 5.0
DEADLINE_S = 15.0
PAUSES_S = (1.0, 2.0, 4.0, *[8.0] * 40, 30.0)
"""The wait after each failure in a row; the last holds from then on. Services ban a sender that never lets up."""
_LONGEST_PAUSE_S = 600.0
REFUSED_AFTER_S = 60.0
"""A message that has failed for this long, each time at once, may be what the service cannot take."""
_AT_ONCE_S = 1.0
_MOST_FAULTS = 20
_RESENT_WITHIN_S = 86_400


class DeliveryError(Exception):
    """Why a message did not get through. It is shown and kept, so it must hold no part of a URL."""


class RefusalError(DeliveryError):
    """The service answered that it will not take this message."""


class Failure(NamedTuple):
    text: str
    refused: bool = False


@dataclass(frozen=True)
class Route:
    kind: str
    """The kind of the fault that stands while it does not work."""
    name: str
    """What to call it; never its URL, which may hold a secret."""
    send: Callable[[Message], None]
    retries: bool = False
    all_clears: bool = False
    """Whether it is also told when a seizure or a fault is over."""
    key: str = ""
    """The same for the same destination on any run."""
    deadline: float | None = None
    """Seconds after which a try counts as failed, if not `DEADLINE_S`."""

    @property
    def patience(self) -> float:
        return self.deadline or DEADLINE_S

    @property
    def overdue(self) -> str:
        return f"{self.name} failed: it had not answered after {self.patience:g} s"

    def begin(self, message: Message) -> Future[Failure | None]:
        """Try once, on a thread that can be left behind. The result is what went wrong, or None."""
        return start(lambda: self._attempt(message))

    def _attempt(self, message: Message) -> Failure | None:
        try:
            self.send(message)
        except Exception as error:
            # Other libraries' messages quote the URL, so only the error's name and its frames are passed on.
            reason = error if isinstance(error, DeliveryError) else type(error).__name__
            logger.debug("%s failed: %s\n%s", self.name, reason, "".join(traceback.format_tb(error.__traceback__)))
            return Failure(f"{self.name} failed: {reason}", isinstance(error, RefusalError))
        return None


@dataclass(eq=False)
class _Letter:
    """A message on its way."""

    message: Message
    tries: list[Future[Failure | None]] = field(default_factory=list)
    began: float | None = None
    """When the try that is being waited for began."""
    due: float = 0.0
    failures: int = 0
    overruns: int = 0
    failing_since: float = math.inf
    aside: bool = False
    """Whether it has just been refused, so that the next one gets a try."""


class Courier:
    """Delivers one route's messages, and reports that route's failures as a fault.

    News of the patient goes in order, and ahead of news of the equipment. It is tried until it gets through, and what a
    run could not deliver is left in `memory` for the next. Only if the service refuses a message, and a moment later
    takes the next, is the first given up; the next then says so.
    """

    def __init__(self, route: Route, memory: BedMemory | None = None) -> None:
        self.route = route
        self._memory = memory if route.retries else None
        self._letters: list[_Letter] = []
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._worker, self._saver = Worker(route.kind), Worker(f"{route.kind}-outbox")
        self._closed = self._fault_stands = False
        self._failure: str | None = None
        self._unreported: str | None = None  # keeps a failure that was over before the next poll
        left = self._memory and self._memory.load(f"outbox-{route.key}", list[Message])
        for message in left or ():
            if time.time() - message.raised < _RESENT_WITHIN_S:
                self.post(message)

    @property
    def waiting(self) -> list[Message]:
        with self._lock:
            return [letter.message for letter in self._letters]

    def post(self, message: Message) -> None:
        with self._lock:
            patient = [letter for letter in self._letters if letter.message.of_patient]
            equipment = [letter for letter in self._letters if not letter.message.of_patient]
            if message.reminder and patient and patient[-1].message.reminder and patient[-1].began is None:
                del patient[-1]
            (patient if message.of_patient else equipment).append(_Letter(message))
            self._letters = patient + equipment[-_MOST_FAULTS:]
            self._first().due = 0.0  # What is new does not wait out the pause of what is old.
            self._keep(message)
        self._wake.set()
        self._worker.submit(self._deliver)

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        self._worker.shutdown()
        self._saver.shutdown()

    def news(self, source: str, now: float) -> list[Event]:
        """The start or end of this route's fault, if either has happened since the last call."""
        with self._lock:
            problem, self._unreported = self._unreported or self._failure, None
            began = self._first().began if self._letters else None
        if not problem and began is not None and time.monotonic() - began > SLOW_S:
            problem = f"{self.route.name} is slow: it has not finished after {SLOW_S:g} s"
        if bool(problem) == self._fault_stands:
            return []
        self._fault_stands = bool(problem)
        if problem:
            return [FaultStart(source=source, time=now, kind=self.route.kind, message=problem)]
        return [FaultEnd(source=source, time=now, kind=self.route.kind, message=f"{self.route.name} works again")]

    def _deliver(self) -> None:
        while not self._closed:
            self._wake.clear()
            with self._lock:
                if not self._letters:
                    return
                wait = self._advance(self._first(), time.monotonic())
            self._wake.wait(wait)

    def _first(self) -> _Letter:
        return next((letter for letter in self._letters if not letter.aside), self._letters[0])

    def _advance(self, letter: _Letter, now: float) -> float:
        """Take the first letter one step on. Returns how long nothing more is due."""
        if any(attempt.done() and not attempt.result() for attempt in letter.tries):  # even one that was given up
            self._failure = None
            for each in (*self._passed_by(letter), letter):
                self._remove(each)
        elif letter.began is None:
            if now < letter.due:
                return letter.due - now
            # A service that takes messages but never finishes its answer must still hear of what came after.
            later = [each.message for each in self._letters[self._letters.index(letter) + 1 :] if letter.overruns]
            refused = [each.message for each in self._passed_by(letter)]
            attempt = self.route.begin(letter.message.as_of_now(later, refused))
            attempt.add_done_callback(lambda _: self._wake.set())
            letter.tries = [*(earlier for earlier in letter.tries if not earlier.done()), attempt]
            letter.began, letter.due = now, math.inf
        elif letter.tries[-1].done():
            if failure := letter.tries[-1].result():
                letter.failing_since = min(letter.failing_since, now)
                hopeless = now - letter.failing_since >= REFUSED_AFTER_S and now - letter.began < _AT_ONCE_S
                due = now + PAUSES_S[min(letter.failures, len(PAUSES_S) - 1)]
                self._failed(letter, failure.text, due, refused=failure.refused or hopeless)
        elif now < letter.began + self.route.patience:
            return letter.began + self.route.patience - now
        else:
            # Each such try leaves a thread behind, so they grow rare for as long as those threads hang.
            letter.overruns += 1
            pause = min(PAUSES_S[0] * 2 ** min(len(letter.tries), 20), _LONGEST_PAUSE_S)
            self._failed(letter, self.route.overdue, now + pause)
        return 0.0

    def _failed(self, letter: _Letter, failure: str, due: float, *, refused: bool = False) -> None:
        self._failure = self._unreported = failure
        letter.began, letter.failures = None, letter.failures + 1
        letter.due = min(letter.due, due)  # It is 0 if a message was posted during the try.
        if not self.route.retries:
            self._remove(letter)
        elif refused and letter in self._letters[:-1]:
            letter.aside = True
            self._first().due = 0.0
        else:  # The next round begins with the oldest again.
            for each in self._letters:
                each.aside = False

    def _passed_by(self, letter: _Letter) -> list[_Letter]:
        """Those that would be out of date once this one has arrived."""
        ahead = self._letters[: self._letters.index(letter)]
        return [each for each in ahead if each.message.of_patient == letter.message.of_patient]

    def _remove(self, letter: _Letter) -> None:
        self._letters.remove(letter)
        for each in self._letters:
            each.aside = False
        self._keep(letter.message)

    def _keep(self, changed: Message) -> None:
        if self._memory and changed.of_patient:
            undelivered = [letter.message for letter in self._letters if letter.message.of_patient]
            self._saver.submit(self._memory.save, f"outbox-{self.route.key}", undelivered)
