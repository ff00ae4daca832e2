"""What the page asks of the server."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, TypeVar

import msgspec
import numpy as np
from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import Meta, Struct

from ictal.errors import InputError
from ictal.monitor import access
from ictal.monitor.state import State
from ictal.reports.filters import Filters
from ictal.reports.traces import Flags, lay_out
from ictal.runs.clip import Clip, Kind
from ictal.runs.folder import RunFolder
from ictal.runs.marks import Mark, Marks, read_marks, write_marks
from ictal.runs.recent import Excerpt

STATUS_EVERY_S = 0.25
_STATIC = Path(__file__).with_name("static")
_SCREEN_RATE_HZ = 200
_NOTCHES = {"off": (), "50": (50,), "60": (60,), "both": (50, 60)}

Result = TypeVar("Result")
Time = Annotated[float, Meta(ge=0, le=1e9)]


class Store(Protocol):
    """Where the signal is: in memory during a run, and in its recording afterwards."""

    folder: RunFolder

    def excerpt(self, start: float, end: float) -> Excerpt | None: ...

    def save_missed(self, onset: float, offset: float) -> None: ...


class View(Struct):
    """The page's controls. Without an `end`, it wants the present."""

    end: Time | None = None
    seconds: Annotated[float, Meta(ge=1, le=60)] = 10
    montage: str = ""
    low: Annotated[float, Meta(ge=0.1, le=10)] = 1
    high: Annotated[float, Meta(ge=15, le=100)] = 70
    notch: Literal["off", "50", "60", "both"] = "both"


class Seen(Struct):
    revision: int


class Marking(Struct):
    """`end` is for a missed seizure only."""

    verdict: Literal["real", "false", "missed"]
    onset: Time
    end: Time = 0


class Unmarking(Struct):
    kind: Kind
    onset: Time


class Api:
    """Runs on the server's thread. Filtering and the disk are left to `worker`, so that the status is never late."""

    def __init__(self, state: State, store: Store, worker: Executor) -> None:
        self._state, self._store, self._worker = state, store, worker
        self._sockets: set[web.WebSocketResponse] = set()
        self._marking = asyncio.Lock()
        self._read_clip = lru_cache(maxsize=1)(Clip.read)

    def application(self, token: str | None) -> web.Application:
        app = web.Application(middlewares=[access.guard(token), _explain], client_max_size=4096)
        app.on_response_prepare.append(access.add_headers)
        app.add_routes(
            [
                web.get("/", self._page),
                web.static("/static", _STATIC),
                web.get("/api/status", self._status),
                web.get("/api/events", self._events),
                web.get("/api/scores", self._scores),
                web.get("/api/signals", self._signals),
                web.post("/api/acknowledge", self._acknowledge),
                web.post("/api/mark", self._mark),
                web.post("/api/unmark", self._unmark),
            ]
        )
        return app

    async def say_goodbye(self) -> None:
        """Send each page the last status, so that it can tell a run that ended from a detector that died."""

        async def part_from(socket: web.WebSocketResponse) -> None:
            await self._send_status(socket)
            await socket.close()  # The page's answer shows that it has all that was sent.

        await asyncio.gather(*map(part_from, self._sockets), return_exceptions=True)

    async def _page(self, request: web.Request) -> web.StreamResponse:
        return web.FileResponse(_STATIC / "index.html")

    async def _status(self, request: web.Request) -> web.StreamResponse:
        """Pushed over a WebSocket, which reaches even a hidden tab. A stalled page holds up only its own handler."""
        socket = web.WebSocketResponse(compress=False, max_msg_size=4096)
        if not socket.can_prepare(request):
            return _json(self._state.status())
        await socket.prepare(request)
        self._sockets.add(socket)
        try:
            while not socket.closed:
                await self._send_status(socket)
                with suppress(TimeoutError):
                    await socket.receive(STATUS_EVERY_S)
        except ConnectionError:
            pass
        finally:
            self._sockets.discard(socket)
        return socket

    async def _send_status(self, socket: web.WebSocketResponse) -> None:
        await socket.send_str(_encode(self._state.status()).decode())

    async def _events(self, request: web.Request) -> web.StreamResponse:
        return _json(self._state.entries())

    async def _scores(self, request: web.Request) -> web.StreamResponse:
        return _json(self._state.trends())

    async def _signals(self, request: web.Request) -> web.StreamResponse:
        view = msgspec.convert(dict(request.query), View, strict=False)
        end = self._state.signal_end if view.end is None else view.end
        flags, heart_rate = self._state.flags(end - view.seconds, end), self._state.heart_rate(end)
        frame = await self._aside(lambda: self._frame(view, end, flags, heart_rate))
        return web.Response(body=frame) if frame else web.Response(status=204)

    def _frame(self, view: View, end: float, flags: Flags, heart_rate: float | None) -> bytes | None:
        """The length of a JSON header, the header, and then each row of EEG and of ECG as float32."""
        filters, start = Filters(view.low, view.high, _NOTCHES[view.notch]), end - view.seconds
        excerpt = self._store.excerpt(start - filters.settling_s, end)
        too_old = view.end is not None and (excerpt is None or excerpt.start > max(start, 0) + 1)
        if too_old and (clip := self._store.folder.clip_of(start, end)):
            excerpt = self._read_clip(clip)
        paper = excerpt and lay_out(
            excerpt, start, end, flags=flags, filters=filters, montage=view.montage, least_rate=_SCREEN_RATE_HZ
        )
        if not paper:
            return None
        values = np.concatenate([paper.eeg.values, paper.ecg.values], dtype="<f4")
        rows = {"eeg": paper.eeg.rows, "ecg": paper.ecg.rows, "count": values.shape[1]}
        header = _encode(vars(paper) | rows | {"end": end, "heart_rate": heart_rate})
        return len(header).to_bytes(4, "little") + header + values.tobytes()

    async def _acknowledge(self, request: web.Request) -> web.StreamResponse:
        self._state.acknowledge(msgspec.json.decode(await request.read(), type=Seen).revision)
        return web.Response(status=204)

    async def _mark(self, request: web.Request) -> web.StreamResponse:
        asked, now = msgspec.json.decode(await request.read(), type=Marking), self._state.signal_end
        if asked.verdict == "missed":
            if not asked.onset < asked.end <= now + 1:
                raise InputError(f"the end must come after the onset, and no later than the signal's ({now:.0f} s)")
            await self._aside(lambda: self._store.save_missed(asked.onset, asked.end))
            end: float | None = asked.end
        elif alarm := self._state.history.alarms.get(asked.onset):
            # Whoever calls a standing alarm false has not seen the rest of it.
            end = alarm.until(now) if asked.verdict == "false" else None
        else:
            raise InputError(f"no alarm began at {asked.onset} s")
        mark = Mark(asked.verdict, asked.onset, end)
        return await self._save(lambda marks: marks | {mark.key: mark})

    async def _unmark(self, request: web.Request) -> web.StreamResponse:
        asked = msgspec.json.decode(await request.read(), type=Unmarking)
        return await self._save(lambda marks: {key: marks[key] for key in marks if key != (asked.kind, asked.onset)})

    async def _save(self, change: Callable[[Marks], Marks]) -> web.StreamResponse:
        """The page shows a mark only once it is on disk. The file may have marks from an editor or a review, too."""
        async with self._marking:
            marks = change(await self._aside(lambda: read_marks(self._store.folder)))
            await self._aside(lambda: write_marks(self._store.folder, marks))
            self._state.marks = marks
            self._state.revision += 1
        return web.Response(status=204)

    async def _aside(self, job: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._worker, job)


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Tell the page in words why a request failed."""
    try:
        return await handler(request)
    except (InputError, msgspec.DecodeError, OSError) as error:
        raise web.HTTPBadRequest(text=str(error)) from None


def _encode(value: Any) -> bytes:
    return msgspec.json.encode(value, enc_hook=float)  # for NumPy's scalars


def _json(value: Any) -> web.Response:
    return web.Response(body=_encode(value), content_type="application/json")
