"""The page of one bed: its calls, and the sink that feeds it during a run."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, Literal

from aiohttp import web
from msgspec import Meta, Struct

from ictal.console import command_line
from ictal.errors import InputError
from ictal.events import Event, SeizureEnd, SeizureStart, Summary, Verdict
from ictal.monitor.entries import entries
from ictal.monitor.frames import Time, View, frame_response
from ictal.monitor.notices import Notices
from ictal.monitor.server import STATIC, Server, Site, StatusFeed, body, json_response, query
from ictal.monitor.state import RECENT_S, News, State
from ictal.runs.clip import Clip, Kind
from ictal.runs.clips import Clips
from ictal.runs.findings import Finding, findings
from ictal.runs.marks import Mark
from ictal.runs.night import Night
from ictal.runs.recent import Excerpt
from ictal.signals import Beats, Chunk, CleanEcg, Layout
from ictal.sink import Sink
from ictal.stream.bed import BedMemory, digest


class Seen(Struct):
    """What a page was showing when a person pressed its button."""

    revision: int
    run: str | None = None


class Reach(Struct):
    seconds: Annotated[float, Meta(ge=10, le=1e6)]


class Marking(Struct):
    """`end` is for a missed seizure only."""

    verdict: Literal["real", "false", "missed"]
    onset: Time
    end: Time = 0


class Unmarking(Struct):
    kind: Kind
    onset: Time


class LiveSite(Site):
    page = STATIC / "index.html"

    def __init__(self, name: str, state: State, clips: Clips, memory: BedMemory, *, known: bool) -> None:
        self.name, self._state, self._clips, self._memory = name, state, clips, memory
        self.alarm_to_end: float | None = None
        """The onset of the alarm that a person has asked to end."""
        review = command_line("ictal", "review", clips.folder.path.absolute())
        self._about: dict[str, str | None] = {"bed": digest(name) if known else None, "review": review}
        self._marks: list[Mark] = []
        self._feed = StatusFeed()
        self._marking = asyncio.Lock()
        self._read_clip = lru_cache(maxsize=1)(Clip.read)

    def become(self, bed: str, memory: BedMemory) -> None:
        """It has turned out which bed this is."""
        self._about["bed"] = digest(bed)
        self._state.notices.take_over(memory)
        self._state.revision += 1

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/status", self._status),
            web.get("/api/events", self._events),
            web.get("/api/scores", self._scores),
            web.get("/api/trend", self._trend),
            web.get("/api/signals", self._signals),
            web.post("/api/acknowledge", self._acknowledge),
            web.post("/api/end", self._end),
            web.post("/api/mark", self._mark),
            web.post("/api/unmark", self._unmark),
        ]

    def check(self, request: web.Request) -> None:
        """Two beds may have been given one token, and a time means nothing in another run."""
        if request.query.get("bed", self._about["bed"]) != self._about["bed"]:
            raise web.HTTPConflict(text="Another run answers at this address. Open the address that ictal printed.")
        if request.query.get("run", self._state.notices.run) != self._state.notices.run:
            raise web.HTTPConflict(text="That run has ended.")

    async def opened(self, port: int) -> None:
        self.worker.submit(self._memory.save, "port", port)

    async def goodbye(self) -> None:
        await self._feed.close()

    async def _status(self, request: web.Request) -> web.StreamResponse:
        return await self._feed.serve(request, lambda: self._state.status() | self._about)

    async def _events(self, request: web.Request) -> web.StreamResponse:
        state = self._state
        with suppress(InputError):  # Marking says what is wrong with the file.
            self._marks = await self.aside(self._read_marks)
        return json_response(entries(state.history, self._findings(), state.notices.inherited, state.when))

    async def _scores(self, request: web.Request) -> web.StreamResponse:
        return json_response({"recent": self._state.trend(RECENT_S), "whole": self._state.trend(None)})

    async def _trend(self, request: web.Request) -> web.StreamResponse:
        return json_response(self._state.trend(query(request, Reach).seconds))

    async def _signals(self, request: web.Request) -> web.StreamResponse:
        view, state = query(request, View), self._state
        end = state.signal_end if view.end is None else view.end
        flags = state.flags(end - view.seconds, end)
        more = {"heart_rate": state.heart.at(state.now if view.end is None else end)}
        more["clock"] = state.clock(end).origin(end)
        return await self.aside(lambda: frame_response(self._excerpt(view, end), view, end, flags, **more))

    def _excerpt(self, view: View, end: float) -> Excerpt | None:
        """From memory, or where that no longer reaches, from a clip."""
        start, excerpt = end - view.seconds, self._clips.excerpt(view.needs_from(end), end)
        too_old = view.end is not None and (excerpt is None or excerpt.start > max(start, 0) + 1)
        if too_old and (clip := self._clips.folder.clip_of(start, end)):
            return self._read_clip(clip)
        return excerpt

    async def _acknowledge(self, request: web.Request) -> web.StreamResponse:
        seen = await body(request, Seen)
        self._state.acknowledge(seen.run or self._state.notices.run, seen.revision)
        return web.Response(status=204)

    async def _end(self, request: web.Request) -> web.StreamResponse:
        seen = await body(request, Seen)
        if seen.run in (None, self._state.notices.run):
            self.alarm_to_end = self._state.end_alarms(seen.revision)
        return web.Response(status=204)

    async def _mark(self, request: web.Request) -> web.StreamResponse:
        asked, now = await body(request, Marking), self._state.signal_end
        if asked.verdict == "missed":
            if not asked.onset < asked.end <= now + 1:
                raise InputError(f"the end must come after the onset, and no later than the signal's ({now:.0f} s)")
            await self.aside(lambda: self._clips.save_missed(asked.onset, asked.end))
            return await self._save(lambda: ([Mark("missed", asked.onset, asked.end)], []))
        if not (alarm := self._state.history.alarms.get(asked.onset)):
            raise InputError(f"no alarm began at {asked.onset} s")

        def verdicts() -> tuple[list[Mark], list[Mark]]:
            own = [finding for finding in self._findings() if finding.is_of(alarm)]
            return [finding.marked(asked.verdict) for finding in own], [m for finding in own for m in finding.marks]

        return await self._save(verdicts)

    async def _unmark(self, request: web.Request) -> web.StreamResponse:
        asked = await body(request, Unmarking)
        alarm = self._state.history.alarms.get(asked.onset) if asked.kind == "alarm" else None

        def is_meant(finding: Finding) -> bool:
            return finding.is_of(alarm) if alarm else finding.onset == asked.onset and not finding.alarm

        return await self._save(lambda: ([], [m for found in filter(is_meant, self._findings()) for m in found.marks]))

    async def _save(self, change: Callable[[], tuple[list[Mark], list[Mark]]]) -> web.StreamResponse:
        """`change` gives the marks to add and to remove. The page shows a mark only once it is on disk."""
        async with self._marking:
            self._marks = await self.aside(self._read_marks)  # An editor or a review may have added some.
            add, remove = change()
            await self.aside(lambda: Night.of(self._clips.folder).change_marks(add, remove))
            self._state.revision += 1
        return web.Response(status=204)

    def _read_marks(self) -> list[Mark]:
        return Night.of(self._clips.folder).marks()

    def _findings(self) -> list[Finding]:
        """A recording that is replayed again has marks on times that have not come yet."""
        now = self._state.signal_end
        return findings(self._state.history.alarms, [mark for mark in self._marks if mark.onset <= now], now)


class Monitor(Server, Sink):
    """The detector's thread only hands news to the server's, and never waits for it or for a browser.

    `name` tells this bed, or this recording, from every other. With `any_amplifier`, it does so only together with the
    amplifier that is found. `end_alarm` is called on the detector's thread.
    """

    def __init__(
        self,
        clips: Clips,
        *,
        name: str,
        label: str = "",
        live: bool = False,
        any_amplifier: bool = False,
        memory: BedMemory | None = None,
        end_alarm: Callable[[], None] = lambda: None,
        **address: Any,
    ) -> None:
        memory = memory or BedMemory()
        notices = Notices(BedMemory() if any_amplifier else memory, str(clips.folder.path.absolute()))
        self._state, self._any_amplifier = State(notices, label=label, live=live), any_amplifier
        self._live_site = LiveSite(name, self._state, clips, memory, known=not any_amplifier)
        super().__init__(self._live_site, earlier_port=memory.load("port", int), **address)
        self._end_alarm = end_alarm
        self._news: list[News] = []
        self._onset: float | None = None
        self._sampling_rate = self._signal_end = 0.0

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        if self._any_amplifier:
            self._any_amplifier, bed = False, f"{self._live_site.name} {layout.source}@{layout.host}"
            self.call(lambda: self._live_site.become(bed, BedMemory(bed)))
        self._sampling_rate = layout.sampling_rate
        self._news.append(layout)

    def on_chunk(self, chunk: Chunk) -> None:
        self._signal_end = chunk.start + chunk.samples.shape[1] / self._sampling_rate

    def on_verdict(self, verdict: Verdict) -> None:
        self._news.append(verdict)

    def on_beats(self, beats: Beats) -> None:
        self._news.append(beats)

    def on_event(self, event: Event) -> None:
        self._news.append(event)
        if isinstance(event, SeizureStart | SeizureEnd):
            self._onset = event.onset if isinstance(event, SeizureStart) else None
        elif isinstance(event, Summary):
            self.poll()

    def poll(self) -> list[Event | CleanEcg]:
        """News goes in one piece, so that a fault that ends as it starts never shows. Even none is a sign of life."""
        news, self._news = self._news, []
        self.call(self._state.update, news, self._signal_end, time.time())
        if self._onset is not None and self._onset == self._live_site.alarm_to_end:
            self._end_alarm()
        return []

    def close(self) -> None:
        super().close()
        self._state.notices.close()
