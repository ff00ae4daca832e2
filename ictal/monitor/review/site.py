"""The review page's calls."""

import asyncio
import os
import secrets
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from aiohttp import web
from msgspec import Meta, Struct

from ictal.ecg.rates import rate_curve
from ictal.errors import InputError
from ictal.monitor.frames import Time, View, frame_response
from ictal.monitor.review.overview import BINS, Trends
from ictal.monitor.review.queue import Answer, Queue, Replayed, Reviewing
from ictal.monitor.review.renewer import Renewer
from ictal.monitor.review.viewer import Viewer
from ictal.monitor.server import Site, body, json_response, query
from ictal.replay.results import APART
from ictal.reports.outputs import Index, is_outdated
from ictal.reports.trend import log_odds
from ictal.reports.wording import alarm_text, meaning
from ictal.runs.folder import RunFolder
from ictal.runs.marks import LONGEST_NOTE
from ictal.runs.night import Night, find_folders, find_nights
from ictal.signals import Floats
from ictal.spans import Span, shifted, union
from ictal.threads import Worker

_STATIC = Path(__file__).with_name("static")
_SEARCH_S = 0.1
"""How long one call may look for near misses, while pages and marks wait."""

Moment = Annotated[float, Meta(ge=-1e9, le=1e9)]


class Place(Struct):
    night: int
    time: Time = 0


class NightSpan(Struct):
    night: int
    start: Moment
    end: Moment


class Zoom(NightSpan):
    columns: Annotated[int, Meta(ge=1, le=4000)] = 1000


class Looking(NightSpan):
    withdraw: bool = False


class Judging(NightSpan):
    """A verdict on what the page showed from `start` to `end`, perhaps with other times or a new note."""

    verdict: Answer
    corrected: tuple[Moment, Moment] | None = None
    note: Annotated[str, Meta(max_length=LONGEST_NOTE)] | None = None


class ReviewSite(Site):
    """The queue of all runs at or below `paths`. `close` it to have every mark carried into the tables and reports."""

    page = _STATIC / "review.html"
    static = {"/review": _STATIC}  # noqa: RUF012

    def __init__(self, paths: Sequence[Path], searched: Sequence[Path] = ()) -> None:
        for folder in searched:
            if not folder.is_dir():
                raise InputError(f"--recordings {folder}: there is no such folder")
        nights = _nights_at(paths)
        self.name = "review " + " ".join(os.path.abspath(path) for path in paths)  # noqa: PTH100
        self.indexes = _indexes(paths, nights)
        self._title = ", ".join(Path(os.path.abspath(path)).name for path in paths)  # noqa: PTH100
        self._id = secrets.token_hex(8)
        self._renewer = Renewer(self.indexes, searched)
        self.queue = Queue(nights, self._renewer.renew)
        self._viewer = Viewer(searched)
        self._overviews = Worker("overview-pages")
        self._scores = lru_cache(maxsize=1)(_score_lines)
        self._beats = lru_cache(maxsize=1)(lambda replayed: replayed.night.beats())
        outdated = [night for night in nights if is_outdated(night)]
        self._renewer.renew(part.folder for night in outdated for part in night.parts)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/queue", self._aside(lambda _: self._all())),
            web.get("/api/near-misses", self._aside(lambda request: self._near_misses(query(request, Place).night))),
            web.get("/api/night", self._aside(lambda request: self._night(query(request, Place).night))),
            web.get("/api/alarm", self._aside(lambda request: self._alarm(query(request, NightSpan)))),
            web.get("/api/status", self._aside(lambda request: self._status(query(request, Place)))),
            web.get("/api/signals", self._signals),
            web.get("/api/overview", self._overview),
            web.post("/api/mark", self._mark),
            web.post("/api/looked", self._looked),
            web.post("/api/undo", self._aside(lambda _: self._undo())),
        ]

    def check(self, request: web.Request) -> None:
        """A page that an earlier review left open counts its nights differently, and would mark the wrong one."""
        if request.query.get("review", self._id) != self._id:
            raise web.HTTPConflict(text="this page is of an earlier `ictal review`; reload it")

    def progress(self) -> str:
        """For when the server has closed."""
        found = [finding for index in range(len(self.queue.nights)) for finding in self.queue[index].found]
        counts = Counter(finding.review for finding in found)
        marked = ", ".join(f"{counts[name]} {name}" for name in ("real", "missed", "unsure", "false") if counts[name])
        return f"{counts['unreviewed'] or 'None'} left to review" + (f"; {marked}" if marked else "")

    def close(self) -> None:
        self._viewer.close()
        self._overviews.shutdown(wait=False)
        self._renewer.close()

    def _aside(self, answer: Callable[[web.Request], object]) -> Callable[[web.Request], Any]:
        async def handle(request: web.Request) -> web.StreamResponse:
            return json_response(await self.aside(lambda: answer(request)))

        return handle

    def _all(self) -> dict[str, Any]:
        nights = [self._night(index) for index in range(len(self.queue.nights))]
        roots = {index.root for index in self.indexes}
        outermost = [index for index in self.indexes if roots.isdisjoint(index.root.parents)]
        failed = [row for index in outermost for row in index.rows().recordings if row["status"] != "ok"]
        problems = [(row["recording"], row["status"], row.get("problem") or "") for row in failed]
        about = {"review": self._id, "title": self._title, "undoable": bool(self.queue.changes)}
        return about | {"nights": nights, "problems": problems}

    def _night(self, index: int) -> dict[str, Any]:
        reviewing = self.queue[index]
        found: dict[str, Any] = {"index": index, "problem": reviewing.problem, "items": reviewing.items()}
        found |= {
            "version": reviewing.version,
            "searched": reviewing.replayed.near_misses is not None,
            "name": reviewing.folder.path.name,
            "duration": 0,
            "files": [],
            "clocks": [],
            "looked": [],
        }
        with suppress(InputError):  # `problem` has it.
            night, replayed = reviewing.night, reviewing.replayed
            first = night.parts[0]
            began = replayed.clock(0).moment(0)
            found |= {
                "name": first.about.label or first.name,
                "person": first.receipt and first.receipt.person,
                "began": began and f"{began:%Y-%m-%d %H:%M}",
                "duration": night.duration,
                "judged": any(part.monitored > 0 for part in night.parts),
                "files": [(part.start, part.name) for part in night.parts],
                "clocks": _origins(replayed),
                "looked": reviewing.looked_through(),
                "notes": [(mark.onset, mark.note) for mark in reviewing.marks if mark.verdict == "note"],
            }
        return found

    def _near_misses(self, first: int) -> list[dict[str, Any]]:
        """The nights from `first` on, with their near misses: as many as take a moment, and one at least."""
        nights: list[dict[str, Any]] = []
        until = time.monotonic() + _SEARCH_S
        for index in range(first, len(self.queue.nights)):
            self.queue[index].find_near_misses()
            nights.append(self._night(index))
            if time.monotonic() > until:
                break
        return nights

    def _alarm(self, asked: NightSpan) -> dict[str, Any]:
        finding = self.queue[asked.night].finding_at((asked.start, asked.end))
        if not (finding and (alarm := finding.alarm)):
            return {}
        drivers = [(driver, meaning(driver.input)) for driver in alarm.start.drivers]
        return {"text": alarm_text(alarm), "description": alarm.start.description, "drivers": drivers}

    def _status(self, asked: Place) -> dict[str, Any]:
        reviewing = self.queue[asked.night]
        signal = reviewing.problem or self._viewer.problem(reviewing.night.part_at(asked.time))
        saving = {"saving": self._renewer.pending, "problem": self._renewer.problem}
        return {"signal": signal, "version": reviewing.version, **saving}

    async def _signals(self, request: web.Request) -> web.StreamResponse:
        view, index = query(request, View), query(request, Place).night

        def frame() -> web.Response:
            replayed, end = self.queue[index].replayed, view.end or view.seconds
            excerpt = self._viewer.excerpt(replayed.night, view.needs_from(end), end)
            flags = replayed.history.flags(end - view.seconds, end)
            (rate,) = rate_curve(self._beats(replayed), max(end - view.seconds / 2, 0), end, view.seconds)[1]
            more = {"clock": replayed.clock(end).origin(end), "heart_rate": rate}
            return frame_response(excerpt, view, end, flags, **more)

        return await self.aside(frame)

    async def _overview(self, request: web.Request) -> web.StreamResponse:
        zoom = query(request, Zoom)
        if not zoom.start < zoom.end:
            raise InputError("the end must come after the start")
        replayed = await self.aside(lambda: self.queue[zoom.night].replayed)
        return json_response(await asyncio.wrap_future(self._overviews.submit(self._columns, replayed, zoom)))

    def _columns(self, replayed: Replayed, zoom: Zoom) -> dict[str, Any]:
        night, columns = replayed.night, Trends.empty(zoom.start, zoom.end, zoom.columns)
        done = self._viewer.overview(night, columns)
        times, margins = self._scores(replayed)
        edges = np.searchsorted(times, np.linspace(zoom.start, zoom.end, len(columns.low) + 1))
        peaks = [round(float(margins[a:b].max()), 2) if b > a else None for a, b in pairwise(edges)]
        blind = [span for part in night.parts for span in shifted(part.not_monitored, part.start)]
        blind += [(one.span[1], other.start) for one, other in pairwise(night.parts)]
        blind = [span for span in union(blind, (zoom.end - zoom.start) / zoom.columns / 4) if span[1] > span[0]]
        stretch = {"start": zoom.start, "end": zoom.end, "done": done, "bins": BINS}
        return stretch | {"sides": columns.by_side(), "scores": peaks, "blind": blind}

    async def _mark(self, request: web.Request) -> web.StreamResponse:
        asked = await body(request, Judging)
        span = asked.start, asked.end
        return await self._change(
            asked.night, span, lambda n: n.answer(span, asked.verdict, asked.corrected, asked.note)
        )

    async def _looked(self, request: web.Request) -> web.StreamResponse:
        asked = await body(request, Looking)
        span = asked.start, asked.end
        return await self._change(asked.night, None, lambda night: night.look_through(span, withdraw=asked.withdraw))

    async def _change(self, index: int, span: Span | None, marks_for: Callable[[Reviewing], Any]) -> web.StreamResponse:
        """The page shows a mark only once it is on disk."""

        def change() -> dict[str, Any]:
            self.queue.change(index, span, *marks_for(self.queue[index]))
            return {"night": self._night(index), "undoable": True}

        return json_response(await self.aside(change))

    def _undo(self) -> dict[str, Any]:
        change = self.queue.undo()
        return {"night": self._night(change.night), "undoable": bool(self.queue.changes), "span": change.span}


def _nights_at(paths: Sequence[Path]) -> list[Night]:
    """In the order given and by name, but for live runs, of which the latest comes first."""
    for path in paths:
        if not next(find_folders(path), None):
            cause = "holds no run" if path.exists() else "does not exist"
            raise InputError(f"{path} {cause}; give a folder that `live`, or `replay --out`, has made")
    nights = find_nights(paths)
    live = [night for night in nights if not night.parts[0].receipt]
    live.sort(key=lambda night: -night.parts[0].folder.trace.stat().st_mtime)
    return live + [night for night in nights if night.parts[0].receipt]


def _indexes(paths: Sequence[Path], nights: Sequence[Night]) -> list[Index]:
    """The tables that list any of these runs, outermost first. A folder that none covers gets its own."""
    own = []
    for path in paths:
        if not Index.above([RunFolder(path)]):
            apart = all(folder.path.is_relative_to(Path(os.path.abspath(path), APART)) for folder in find_folders(path))  # noqa: PTH100
            own.append(Index.at(path, apart=apart))
    listing = Index.above(part.folder for night in nights for part in night.parts)
    return sorted(dict.fromkeys([*own, *listing]), key=lambda index: len(index.root.parts))


def _score_lines(replayed: Replayed) -> tuple[Floats, Floats]:
    """Each verdict's time, and the log-odds by which its score was above the threshold."""
    times, scores, thresholds, _ = replayed.night.scores().T
    return times.copy(), (log_odds(scores) - log_odds(thresholds)).astype(np.float32)


def _origins(replayed: Replayed) -> list[tuple[float, float | None]]:
    """From when each time of day at time 0 holds. It is looked up each half hour too, for a change to summer time."""
    times = sorted({*(max(time, 0) for time, _ in replayed.clocks), *range(0, int(replayed.night.duration), 1800)})
    found: list[tuple[float, float | None]] = []
    for moment in times:
        origin = replayed.clock(moment).origin(moment)
        origin = origin and round(origin % 86400, 3)
        if not found or found[-1][1] != origin:
            found.append((moment, origin))
    return found
