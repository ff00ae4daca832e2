"""The ward's page. It follows each bed's own server, and passes on the calls of each bed's page."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import aiohttp
import msgspec
from aiohttp import web

from ictal.monitor.server import STATIC, Site, StatusFeed, page_handler
from ictal.stream.bed import BedMemory, digest

logger = logging.getLogger(__name__)

SILENT_S = 2.0
"""A bed whose server has said nothing for this long counts as lost."""
_CALL_S = 10.0


@dataclass(eq=False)
class BedLink:
    """What the ward knows of one bed. Whoever runs its process sets `url` and `problem`, and the site sets the rest."""

    label: str
    url: str | None = None
    """Of the page that the bed's process serves, with its token."""
    problem: str = ""
    """Why no process is watching, if that is so."""
    last: dict[str, Any] = field(default_factory=dict)
    """The last status that came."""
    heard_at: float = 0.0
    well_at: float = 0.0
    """When a status last showed that the detector's loop was turning."""

    @property
    def key(self) -> str:
        return digest(f"bed {self.label}")

    def status(self) -> dict[str, Any]:
        known = self.last | {"bed": self.key, "label": self.label, "live": True, "ward": True, "review": None}
        if self.problem:
            return known | {"state": "lost", "detail": self.problem}
        if not self.last:
            return known | {"state": "warming", "detail": "Starting. Seizures are not detected yet."}
        if time.monotonic() - self.heard_at > SILENT_S:
            return known | {"state": "lost", "detail": "The detector does not answer. If it stays so, it is restarted."}
        return known


class WardSite(Site):
    page = STATIC / "ward.html"

    def __init__(self, beds: Sequence[BedLink]) -> None:
        self.name = f"ward {sorted(bed.label for bed in beds)}"
        self.memory = BedMemory(self.name)
        self._beds = {bed.key: bed for bed in beds}
        self._feed = StatusFeed()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/bed", page_handler(STATIC / "index.html")),
            web.get("/api/ward", self._ward),
            web.get("/api/status", self._status),
            web.get("/api/{call:[a-z]+}", self._pass_on),
            web.post("/api/{call:[a-z]+}", self._pass_on),
        ]

    async def opened(self, port: int) -> None:
        self.worker.submit(self.memory.save, "port", port)
        # With no limit on connections, a bed that hangs cannot use up those of the others.
        self._client = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        self._following = [asyncio.create_task(self._follow(bed)) for bed in self._beds.values()]

    async def goodbye(self) -> None:
        for task in self._following:
            task.cancel()
        await self._client.close()
        await self._feed.close()

    async def _ward(self, request: web.Request) -> web.StreamResponse:
        return await self._feed.serve(request, lambda: [bed.status() for bed in self._beds.values()])

    async def _status(self, request: web.Request) -> web.StreamResponse:
        return await self._feed.serve(request, self._bed_of(request).status)

    async def _pass_on(self, request: web.Request) -> web.StreamResponse:
        bed = self._bed_of(request)
        absent = web.HTTPServiceUnavailable(text=f"The detector of {bed.label} does not answer.")
        if not bed.url:
            raise absent
        address, token = _call(bed.url, request.match_info["call"])
        try:
            async with self._client.request(
                request.method,
                address,
                params={name: value for name, value in request.query.items() if name not in ("bed", "pass")} | token,
                data=await request.read() or None,
                headers={"Content-Type": "application/json"},
                timeout=aiohttp.ClientTimeout(_CALL_S),
            ) as answer:
                return web.Response(status=answer.status, body=await answer.read(), content_type=answer.content_type)
        except (aiohttp.ClientError, TimeoutError) as error:
            logger.debug("%s did not answer: %s", bed.label, type(error).__name__)  # Its text has the token.
            raise absent from None

    def _bed_of(self, request: web.Request) -> BedLink:
        if bed := self._beds.get(request.query.get("bed", "")):
            return bed
        raise web.HTTPNotFound(text="This ward has no such bed.")

    async def _follow(self, bed: BedLink) -> None:
        while True:
            if url := bed.url:
                try:
                    await self._listen(bed, url)
                except (aiohttp.ClientError, OSError, msgspec.DecodeError) as error:
                    logger.debug("No status from %s: %s", bed.label, type(error).__name__)
            await asyncio.sleep(0.1)

    async def _listen(self, bed: BedLink, url: str) -> None:
        address, token = _call(url, "status")
        async with asyncio.timeout(_CALL_S) as limit, self._client.ws_connect(address, params=token) as connection:
            async for message in connection:
                limit.reschedule(asyncio.get_running_loop().time() + _CALL_S)
                if bed.url != url or message.type != aiohttp.WSMsgType.TEXT:
                    return
                bed.last, bed.heard_at, bed.problem = msgspec.json.decode(message.data), time.monotonic(), ""
                if bed.last["state"] != "lost":
                    bed.well_at = bed.heard_at


def _call(url: str, name: str) -> tuple[str, dict[str, str]]:
    """The address of one of a bed's calls, and its token as a parameter."""
    parts = urlsplit(url)
    return f"http://{parts.netloc}/api/{name}", dict(parse_qsl(parts.query))
