"""The signal and the overview of whichever recordings the reader turns to. Only the last few stay open."""

import logging
import os
import time
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event as Flag
from threading import Lock

from ictal.errors import InputError
from ictal.monitor.review.overview import Overview, Trends
from ictal.runs.night import Night, NightPart
from ictal.runs.receipt import state_of
from ictal.runs.recent import Excerpt
from ictal.runs.signal import RunSignal, night_excerpt
from ictal.threads import Worker, start

_MOST_OPEN = 4
_PATIENCE_S = 2.0
"""How long a page waits for a recording to open before it makes do with clips. A night of XDF takes a minute."""
_GROWING_EVERY_S = 600.0
"""And so the recording of a live run that still goes on is read again only this often."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Opening:
    signal: RunSignal
    ready: "Future[object]"
    """Gives the state of the recording's files when they were opened."""
    replay: object
    """What the run's folder said of its recording then, and whether that was in its place."""
    at: float = field(default_factory=time.monotonic)


class Viewer:
    """A recording that has moved is looked for in the `searched` folders."""

    def __init__(self, searched: Sequence[Path] = ()) -> None:
        self._searched = searched
        self._lock = Lock()
        self._open: OrderedDict[Path, _Opening] = OrderedDict()
        self._night: Night | None = None
        self._overviews: dict[NightPart, Overview | None] = {}
        self._from = 0.0
        self._no_page_waits = Flag()
        self._no_page_waits.set()
        self._worker = Worker("overview")
        self._computing: Future[None] | None = None

    def excerpt(self, night: Night, start: float, end: float) -> Excerpt | None:
        with self._page_first():
            return night_excerpt(night, start, end, self._read)

    def problem(self, part: NightPart) -> str:
        """What the reader should know of a file's signal."""
        opening = self._opening(part)
        if not wait([opening.ready], _PATIENCE_S).done:
            return f"Reading {part.name}. Until that is done, only its clips have signal."
        opening.ready.result()
        return opening.signal.problem

    def overview(self, night: Night, columns: Trends) -> float:
        """Fill in what has been computed, go on computing from the columns' start, and return the share done."""
        with self._lock:
            if night is not self._night:
                earlier, self._night, self._overviews = self._overviews, night, {}
                self._worker.submit(_close, earlier)
            self._from, overviews = columns.start, dict(self._overviews)
            if self._computing is None or self._computing.done():
                self._computing = self._worker.submit(self._compute)
        for part, overview in overviews.items():
            if overview and part.start < columns.end and part.span[1] > columns.start:
                overview.fill(columns, part.start)
        done = sum(part.duration * (overview.done if overview else 1) for part, overview in overviews.items())
        is_whole = len(overviews) == len(night.parts) and all(not o or o.done == 1 for o in overviews.values())
        return 1.0 if is_whole else min(done / max(night.duration, 1), 0.99)

    def close(self) -> None:
        with self._lock:
            self._night = None
        self._worker.submit(_close, self._overviews)
        self._worker.shutdown(wait=False)

    def _read(self, part: NightPart, start: float, end: float) -> Excerpt | None:
        opening = self._opening(part)
        signal = opening.signal
        if not wait([opening.ready], _PATIENCE_S).done:
            return signal.from_clips(start, end)
        has_ecg = any(source.recording.layout.rows("ecg") for source in signal.sources)
        if has_ecg and not signal.problem and any(c.start <= max(start, 0) and end <= c.end for c in signal.clips()):
            try:
                return signal.from_clips(start, end)
            except InputError:
                logger.debug("a clip of %s is damaged", part.name, exc_info=True)
        return signal.excerpt(start, end)

    def _opening(self, part: NightPart) -> _Opening:
        """A recording that has been changed or removed since it was opened is looked for anew."""
        path, receipt = part.folder.path, part.receipt
        replay = receipt and (receipt.path, os.path.lexists(receipt.path), receipt.state, receipt.options)
        with self._lock:
            opening = self._open.pop(path, None)
            if not opening or opening.replay != replay or _has_changed(opening):
                signal = RunSignal(part.folder, self._searched)
                opening = _Opening(signal, start(lambda: _states(signal)), replay)
            self._open[path] = opening
            if len(self._open) > _MOST_OPEN:
                self._open.popitem(last=False)
            return opening

    @contextmanager
    def _page_first(self) -> Iterator[None]:
        self._no_page_waits.clear()
        try:
            yield
        finally:
            self._no_page_waits.set()

    def _compute(self) -> None:
        while True:
            self._no_page_waits.wait()
            with self._lock:
                night, overviews, since = self._night, self._overviews, self._from
            if night is None or not self._step(night, overviews, since):
                return

    def _step(self, night: Night, overviews: dict[NightPart, Overview | None], since: float) -> bool:
        first = night.parts.index(night.part_at(since))
        for part in (*night.parts[first:], *night.parts[:first]):
            try:
                if part not in overviews:
                    opening = self._opening(part)
                    if not wait([opening.ready], 0.2).done:  # The reader may turn to another recording meanwhile.
                        return True
                    made = Overview(opening.signal, part.duration)
                    with self._lock:
                        overviews[part] = made
                if (overview := overviews[part]) and overview.step(since - part.start):
                    return True
            except Exception:  # The traces can be read without it.
                logger.debug("no overview of %s", part.name, exc_info=True)
                with self._lock:
                    overviews[part] = None
        return False


def _states(signal: RunSignal) -> object:
    return [state_of(source.file) for source in signal.sources]


def _has_changed(opening: _Opening) -> bool:
    ready = opening.ready
    if opening.replay is None and time.monotonic() < opening.at + _GROWING_EVERY_S:
        return False
    return ready.done() and not ready.exception() and ready.result() != _states(opening.signal)


def _close(overviews: dict[NightPart, Overview | None]) -> None:
    for overview in filter(None, overviews.values()):
        overview.close()
