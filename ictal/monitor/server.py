"""The page's server, and the sink that feeds it during a run."""

import asyncio
import errno
import os
import secrets
import socket
import sys
import webbrowser
from contextlib import suppress
from threading import Thread
from typing import Any
from urllib.parse import quote

from aiohttp import web

from ictal.errors import InputError
from ictal.events import Event, Summary, Verdict
from ictal.monitor.access import LOCAL_HOSTS
from ictal.monitor.api import Api, Store
from ictal.monitor.state import News, State
from ictal.signals import Chunk, CleanEcg, Layout
from ictal.sink import Sink
from ictal.threads import Worker

DEFAULT_PORT = 8750
_GOODBYE_S = 0.5


class Server:
    """Listens at `url` until it is closed. Any address but 127.0.0.1 gets a random token, unless one is given."""

    def __init__(
        self, state: State, store: Store, *, host: str = "127.0.0.1", port: int | None = None, token: str | None = None
    ) -> None:
        token = token or (None if host in LOCAL_HOSTS else secrets.token_urlsafe(16))
        listener = _listen(host, port)
        name = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{listener.getsockname()[1]}/" + (f"?token={quote(token, safe='')}" if token else "")
        self._state = state
        self._worker = Worker("monitor-worker")
        self._api = Api(state, store, self._worker)
        self._closing = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._run, args=(listener, token), name="monitor", daemon=True)
        self._thread.start()

    def open_page(self) -> None:
        """Show the page in the user's browser. With no desktop, `webbrowser` would start a text one over our output."""
        if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME"}:
            webbrowser.open(self.url)

    def close(self) -> None:
        with suppress(RuntimeError):  # closed before
            self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(2 * _GOODBYE_S)

    def _run(self, listener: socket.socket, token: str | None) -> None:
        with listener, self._worker, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(listener, token))

    async def _serve(self, listener: socket.socket, token: str | None) -> None:
        runner = web.AppRunner(self._api.application(token), access_log=None, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await self._closing.wait()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._api.say_goodbye(), _GOODBYE_S)
        await runner.cleanup()


class Monitor(Server, Sink):
    """The detector's thread only hands news to the server's, and never waits for it or for a browser."""

    def __init__(self, store: Store, *, label: str = "", live: bool = False, **address: Any) -> None:
        super().__init__(State(label, live=live), store, **address)
        self._news: list[News] = []
        self._sampling_rate = self._signal_end = 0.0

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        self._sampling_rate = layout.sampling_rate
        self._news.append(layout)

    def on_chunk(self, chunk: Chunk) -> None:
        self._signal_end = chunk.start + chunk.samples.shape[1] / self._sampling_rate

    def on_verdict(self, verdict: Verdict) -> None:
        self._news.append(verdict)

    def on_clean_ecg(self, block: CleanEcg) -> None:
        self._news.append(block)

    def on_event(self, event: Event) -> None:
        self._news.append(event)
        if isinstance(event, Summary):
            self.poll()

    def poll(self) -> list[Event | CleanEcg]:
        """News goes in one piece, so that a fault that ends as it starts never shows. Even none is a sign of life."""
        news, self._news = self._news, []
        self._loop.call_soon_threadsafe(self._state.update, news, self._signal_end)
        return []


def _listen(host: str, port: int | None) -> socket.socket:
    """With no port named, the usual one, or any free one while another run has that."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
    except (OSError, OverflowError) as error:
        number = getattr(error, "errno", None)
        if port is None and number == errno.EADDRINUSE:
            return _listen(host, 0)
        cause = os.strerror(number) if number and number > 0 else "there is no such address or port"
        raise InputError(
            f"cannot serve the monitor at {host}, port {port or DEFAULT_PORT}: {cause}; choose another --port or --host"
        ) from None
