"""Finding streams and reading one. No call here waits long: liblsl's own time-outs ignore Ctrl-C."""

import logging
import math
import time
from contextlib import suppress
from queue import Empty, Full, Queue
from threading import Event
from typing import Any

import numpy as np

from ictal.errors import InputError
from ictal.io.stream_info import Description, describe
from ictal.stream.lsl.intake import Delivery
from ictal.stream.lsl.library import LostError, NoAnswerError, pylsl
from ictal.threads import start

logger = logging.getLogger(__name__)

SEARCH_S = 1.0  # a shorter search hears only the quickest of several streams
ANSWER_S = 1.0
_POLL_S = 0.1
_REBOOT_S = 8.0
GATHER_S = 0.015  # samples that come one by one are gathered this long, since each chunk has a fixed cost
_LARGEST_PULL = 32  # times the usual one
_QUEUED_BATCHES = 1500
_BUFFER_S = 120  # liblsl's own queue, behind ours; when that is full too, the oldest samples become a gap


class Inlet:
    """A stream that was found. It receives no samples until it is opened."""

    def __init__(self, found: Any) -> None:
        self.description: Description = describe(found.as_xml())
        """Without the channels' details until `ask` has succeeded."""
        self.mute = False
        """Whether `ask` timed out."""
        self.created: float = found.created_at()
        self.heard = time.monotonic()
        """When the newest samples arrived."""
        self._sent_until = -math.inf  # the same moment on the amplifier's clock, as `created` is
        self._found = found
        self._inlet: Any = None
        self._queue: Queue[Delivery] = Queue(_QUEUED_BATCHES)
        self._closing = Event()

    def ask(self) -> bool:
        """Fetch the whole description. False if the stream does not answer."""
        # With recovery, liblsl would hide a restart and go on giving the old rate and labels.
        self._inlet = self._inlet or pylsl.StreamInlet(self._found, _BUFFER_S, recover=False)
        try:
            self.description = describe(self._inlet.info(ANSWER_S).as_xml())
        except (LostError, NoAnswerError) as error:
            self.mute = isinstance(error, NoAnswerError)
            return False
        return True

    def open(self, gather: float = GATHER_S) -> bool:
        """Subscribe to the samples, after `ask`, taking them every `gather` seconds. False if there is no answer."""
        try:
            self._inlet.open_stream(ANSWER_S)
        except (LostError, NoAnswerError):
            return False
        self.heard = time.monotonic()
        self._reader = start(lambda: self._read(gather))
        return True

    def pull(self, timeout: float) -> Delivery | None:
        """About a second of what has arrived, at most; None if nothing comes in time. Raises LostError."""
        parts: list[Delivery] = []
        ended = self._reader.done()
        with suppress(Empty):
            while sum(len(part.stamps) for part in parts) < self.description.rate:
                parts.append(self._queue.get(block=not parts and not ended, timeout=timeout))
        if not parts:
            if ended:
                raise LostError
            return None
        samples, stamps = np.hstack([p.samples for p in parts]), np.concatenate([p.stamps for p in parts])
        return Delivery(samples, stamps, parts[-1].arrived, more=parts[-1].more or not self._queue.empty())

    def ran_beside(self, other: "Inlet", overlap: float) -> bool:
        """Whether a stream of the same machine was there for over `overlap` seconds while this one still sent."""
        same_boot = time.monotonic() - self.heard < _REBOOT_S  # `created` counts from the machine's start
        return (
            same_boot and other.description.uid != self.description.uid and other.created < self._sent_until - overlap
        )

    def close(self) -> None:
        """Let go of a stream that was opened."""
        self._closing.set()
        if error := self._reader.exception():
            logger.error("Reading %s failed", self.description, exc_info=error)
        self._inlet = None

    def _read(self, gather: float) -> None:
        """Keep liblsl's own queue empty, since it throws that away when the amplifier goes."""
        most = usual = math.ceil(self.description.rate * max(_POLL_S, 3 * gather))
        with suppress(LostError):
            while not self._closing.is_set():
                samples, stamps = self._inlet.pull_chunk(_POLL_S, max_samples=most, min_samples=1, as_numpy=True)
                more = bool(self._inlet.samples_available())
                if len(stamps):
                    floats = samples.T.astype(np.result_type(samples, np.float32), copy=False)
                    self.heard = time.monotonic()
                    self._hand_over(Delivery(floats, stamps, self.heard, more))
                    with suppress(NoAnswerError):
                        waited = time.monotonic() - self.heard
                        self._sent_until = pylsl.local_clock() - waited - self._inlet.time_correction(0)
                    # Each call may wait for the GIL, so a backlog is taken in ever larger pieces.
                    time.sleep(0 if len(stamps) == most else gather)
                    most = min(2 * most, _LARGEST_PULL * usual) if len(stamps) > most / 2 else usual

    def _hand_over(self, batch: Delivery) -> None:
        while not self._closing.is_set():
            with suppress(Full):
                return self._queue.put(batch, timeout=_POLL_S)


class Lookup:
    """One look at the network, which runs in liblsl's own thread."""

    def __init__(self) -> None:
        self._resolver = pylsl.ContinuousResolver()
        self._ends = time.monotonic() + SEARCH_S

    def done(self) -> bool:
        return time.monotonic() >= self._ends

    def found(self) -> list[Inlet]:
        """The streams that have answered, by name. Those that ictal cannot even describe are passed over."""
        inlets = []
        for info in self._resolver.results():
            with suppress(InputError):
                inlets.append(Inlet(info))
        return sorted(inlets, key=lambda inlet: str(inlet.description))
