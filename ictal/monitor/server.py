"""The server of every page: the live one, the ward's and the review's."""

import asyncio
import errno
import logging
import os
import socket
import sys
import webbrowser
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from ictal.errors import InputError
from ictal.monitor import access
from ictal.threads import Worker, start

logger = logging.getLogger(__name__)

DEFAULT_PORT = 8750
STATIC = Path(__file__).with_name("static")
STATUS_EVERY_S = 0.25
_GOODBYE_S = 0.5

Value = TypeVar("Value")


class Site:
    """A page and the calls that it makes. All of it runs on the server's thread, but for what is put `aside`."""

    name: str
    """What the page shows, such as a bed or a folder. Its token follows from that."""
    page: Path
    """The HTML file at `/`."""
    static: Mapping[str, Path] = {}
    """Folders that are served without the token beside `/static`, by the path that leads to each."""

    def routes(self) -> Iterable[web.AbstractRouteDef]:
        """The calls, under `/api/`. One that raises InputError or OSError is answered with status 400 and the text."""
        return ()

    def check(self, request: web.Request) -> None:
        """Sees each request that has the token, and may refuse it by raising."""

    async def opened(self, port: int) -> None:
        """The server is about to answer."""

    async def goodbye(self) -> None:
        """The server is about to close, and gives this half a second."""

    @cached_property
    def worker(self) -> Worker:
        return Worker("monitor-worker")

    async def aside(self, job: Callable[[], Value]) -> Value:
        """Do slow work, such as filtering or the disk, on a thread of its own, one job at a time."""
        return await asyncio.get_running_loop().run_in_executor(self.worker, job)


class Server:
    """Serves a site at `url` until it is closed.

    With no `port`, it takes the first that is free of `earlier_port`, the usual one, and any other.
    """

    def __init__(
        self,
        site: Site,
        *,
        host: str = "127.0.0.1",
        port: int | None = None,
        token: str | None = None,
        earlier_port: int | None = None,
    ) -> None:
        local = host in access.LOCAL_HOSTS and not token  # Whoever sets a token may have put a proxy in front.
        token = token or access.token_for(site.name)
        listener = _listen(host, [earlier_port or DEFAULT_PORT, DEFAULT_PORT, 0] if port is None else [port])
        name = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self._root = f"http://{name}:{listener.getsockname()[1]}/"
        self.url = f"{self._root}?token={quote(token, safe='')}"
        self._site = site
        self._static = {"/static": STATIC, **site.static}
        public = tuple(f"{path.rstrip('/')}/" for path in self._static)
        self._gate = access.Gate(token, public, "{}:{}".format(*listener.getsockname()), local=local)
        self._closing = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._running = start(lambda: self._run(listener))

    def open_page(self) -> None:
        """Show the page in the user's browser. With no desktop, `webbrowser` would start a text one over our output."""
        if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME"}:
            webbrowser.open(f"{self._root}?ticket={self._gate.new_ticket()}")

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        """Have the server's thread call this soon. Raises RuntimeError if the server has ended."""
        self._loop.call_soon_threadsafe(function, *arguments)

    def close(self) -> None:
        with suppress(RuntimeError):  # closed before
            self.call(self._closing.set)
        with suppress(TimeoutError):
            self._running.result(2 * _GOODBYE_S)

    def _run(self, listener: socket.socket) -> None:
        with listener, self._site.worker, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(listener))

    async def _serve(self, listener: socket.socket) -> None:
        app = web.Application(middlewares=[self._gate.middleware(), self._explain], client_max_size=2**16)
        app.on_response_prepare.append(access.add_headers)
        app.add_routes([web.get("/", page_handler(self._site.page)), web.get(access.PROOF, self._gate.prove)])
        app.add_routes(self._site.routes())
        app.add_routes(web.static(path, folder) for path, folder in self._static.items())
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await runner.setup()
        await self._site.opened(listener.getsockname()[1])
        await web.SockSite(runner, listener).start()
        await self._closing.wait()
        with suppress(NotImplementedError):  # Windows' loop has no readers.
            self._loop.remove_reader(listener)
        for _ in range(3):  # A connection that was just accepted takes these turns to be set up, and would else leak.
            await asyncio.sleep(0)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._site.goodbye(), _GOODBYE_S)
        transports = [connection.transport for connection in runner.server.connections] if runner.server else []
        # A call that ends just as aiohttp's own time for it runs out would print a traceback.
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await runner.cleanup()
        for transport in filter(None, transports):  # A browser that has stopped reading would keep its socket open.
            transport.abort()
        await asyncio.sleep(0)

    @web.middleware
    async def _explain(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Tell the page in words why a request failed."""
        try:
            self._site.check(request)
            return await handler(request)
        except (InputError, msgspec.DecodeError, OSError) as error:
            logger.debug("%s was refused", request.path, exc_info=True)
            raise web.HTTPBadRequest(text=str(error)) from None


class StatusFeed:
    """Pushes a status over WebSockets, which reach even a hidden tab. A stalled page holds up only its own handler."""

    def __init__(self) -> None:
        self._sockets: dict[web.WebSocketResponse, Callable[[], object]] = {}

    async def serve(self, request: web.Request, status: Callable[[], object]) -> web.StreamResponse:
        """A plain request gets the status once."""
        # A page answers no ping once its connection has dropped, which ends this handler.
        connection = web.WebSocketResponse(compress=False, max_msg_size=4096, heartbeat=60)
        if not connection.can_prepare(request):
            return json_response(status())
        await connection.prepare(request)
        self._sockets[connection] = status
        try:
            while not connection.closed:
                await connection.send_str(encode(status()).decode())
                with suppress(TimeoutError):
                    await connection.receive(STATUS_EVERY_S)
        except ConnectionError:
            logger.debug("A page has gone", exc_info=True)
        finally:
            del self._sockets[connection]
        return connection

    async def close(self) -> None:
        """Send each page the last status, so that it can tell a run that ended from a detector that died."""

        async def part_from(connection: web.WebSocketResponse, status: Callable[[], object]) -> None:
            await connection.send_str(encode(status()).decode())
            await connection.close()  # The page's answer shows that it has all that was sent.

        await asyncio.gather(*(part_from(*item) for item in self._sockets.items()), return_exceptions=True)


def page_handler(page: Path) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        return web.FileResponse(page)

    return handle


def encode(value: Any) -> bytes:
    return msgspec.json.encode(value, enc_hook=float)  # for NumPy's scalars


def json_response(value: Any) -> web.Response:
    return web.Response(body=encode(value), content_type="application/json")


async def body(request: web.Request, kind: type[Value]) -> Value:
    """The request's JSON, checked against a type."""
    return msgspec.json.decode(await request.read(), type=kind)


def query(request: web.Request, kind: type[Value]) -> Value:
    """The parameters of the request's address, checked against a type. Others, such as the token, are passed over."""
    return msgspec.convert(dict(request.query), kind, strict=False)


def _listen(host: str, ports: list[int]) -> socket.socket:
    port, *others = ports
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        number = getattr(error, "errno", None)
        if others and number in (errno.EADDRINUSE, errno.EACCES):  # Windows gives the second for a reserved port.
            return _listen(host, others)
        cause = os.strerror(number) if number and number > 0 else "there is no such address or port"
        raise InputError(
            f"cannot serve the page at {host}, port {port}: {cause}; choose another --port or --host"
        ) from None
