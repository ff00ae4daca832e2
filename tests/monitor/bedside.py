"""A real run with a monitor, fed by the test instead of by a clock."""

import json
import queue
import random
import select
import socket
import socketserver
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from urllib.parse import parse_qsl, urlencode

import numpy as np

from ictal.model.classifier import Classifier, Input
from ictal.model.recipe import AlarmRule, Model, Recipe
from ictal.monitor.live import Monitor
from ictal.replay.simulator import Simulation
from ictal.runs.clips import Clips
from ictal.runs.folder import About, RunFolder
from ictal.runs.journal import Journal
from ictal.signals import Chunk, Tick
from ictal.stream.pipeline import Pipeline
from tests.detector.loud import Patient
from tests.patience import LONG_S, eventually

NIGHT = Simulation(duration=200, seizures=((48, 93),))
SHORT = replace(NIGHT, channels=4, ecg=False)
"""The same night, quicker to judge."""
RECIPE = Recipe(band=(1, 40))
LOUD = Model(
    name="loud",
    recipe=RECIPE,
    classifier=Classifier(
        scaling=tuple(
            Input(name=name, low=0, high=1e4, log=False, centre=0, spread=1) for name in RECIPE.input_set.names
        ),
        bias=-9,
        trees=("0.2 * amplitude1 + 0.2 * amplitude2 + 0.1 * amplitude3",),
    ),
    alarm=AlarmRule(quiet_s=5),
)
"""Alarms on large waves. These tests then do not change when the shipped models are trained again."""
MARKUP = '<img src=x onerror="document.title=1">'


def samples_of(simulation):
    return Patient(**vars(simulation)).samples()


class Client:
    """Asks a server what the page would."""

    def __init__(self, url):
        self.url = url

    def ask(self, path, body=None, headers=None, **query):
        """The status and the body of the answer."""
        base, _, token = self.url.partition("?")
        url = f"{base}{path}?{urlencode(dict(parse_qsl(token)) | query)}"
        headers = ({} if body is None else {"Content-Type": "application/json"}) | (headers or {})
        request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), headers)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=LONG_S) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read()

    def json(self, name):
        return json.loads(self.ask(f"api/{name}")[1])

    def signals(self, **view):
        """The header of a frame and its rows, or None."""
        status, frame = self.ask("api/signals", **view)
        if status == 204:
            return None
        length = int.from_bytes(frame[:4], "little")
        header = json.loads(frame[4 : 4 + length])
        return header, np.frombuffer(frame[4 + length :], "<f4").reshape(-1, header["count"])


class Relay(socketserver.ThreadingTCPServer):
    """Stands between the browser and a port of this machine, as a network would."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self._target, self._era, self._closed = self.server_address[1], target, 0, threading.Event()
        self._one_other = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def go_silent(self):
        """WebSockets that are open carry nothing more, and are not closed either. Nor is one other connection.

        The rest are closed, since the browser would spend four seconds on each.
        """
        self._era += 1

    def finish_request(self, near, _):
        era, websocket = self._era, False
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._target)) as far:
            while era == self._era:
                for end in select.select([near, far], [], [], 0.05)[0]:
                    if not (data := end.recv(65536)):
                        return
                    websocket |= data.startswith(b"HTTP/1.1 101")
                    (far if end is near else near).sendall(data)
            if websocket or self._one_other.acquire(blocking=False):
                self._closed.wait()

    def server_close(self):
        self.go_silent()
        self._closed.set()
        self.shutdown()
        super().server_close()


def lasting_port():
    """A free port below those that the system hands out, so that no other test takes it while it lies unused."""
    while True:
        with (
            suppress(OSError),
            socket.create_server(("127.0.0.1", random.SystemRandom().randrange(20_000, 32_000))) as probe,
        ):
            return probe.getsockname()[1]


class Bedside(Client):
    def __init__(self, path, simulation=NIGHT, *, model=LOUD, layout=None, samples=None, label="Bed 4", **address):
        self.layout = layout or replace(simulation.layout, started=datetime(2026, 3, 1, 23, 58, 30))
        self.samples = samples_of(simulation) if samples is None else samples
        self.folder = RunFolder.create(path)
        self.clips = Clips(self.folder)
        self.monitor = Monitor(
            self.clips, name=label, label=label, end_alarm=lambda: self._pipeline.end_alarm(), **({"port": 0} | address)
        )
        self.url, self.now = self.monitor.url, 0.0
        self.running = threading.Event()
        """Cleared, it freezes the detector's thread."""
        self.running.set()
        self._items = queue.Queue()
        journal = Journal(self.folder, About(source=self.layout.source, label=label, model=model.name))
        self._pipeline = Pipeline(model, [journal, self.clips, self.monitor], name=self.layout.source)
        self._thread = ThreadPoolExecutor(1)
        self._run = self._thread.submit(self._pipeline.run, self._source(), threading.Event())

    def _source(self):
        yield self.layout
        while self.running.wait():
            try:
                item = self._items.get(timeout=0.1)
            except queue.Empty:
                yield Tick(self.now)
                continue
            if item is None:
                return
            if isinstance(item, threading.Event):
                item.set()
            else:
                yield item

    def send(self, *items):
        done = threading.Event()
        for item in (*items, done):
            self._items.put(item)
        eventually(lambda: done.is_set() or (self._run.done() and self._run.result()))

    def play_until(self, end, step=5.0):
        rate = self.layout.sampling_rate
        edges = np.rint(np.append(np.arange(self.now, end, step), end) * rate).astype(int)
        self.send(*(Chunk(self.samples[:, a:b], a / rate) for a, b in pairwise(edges)))
        self.now = end

    def spoil(self, start, end, label=None):
        """Flatten one electrode, or all."""
        rows = [row for row, channel in enumerate(self.layout.channels) if label in (None, channel.label)]
        self.samples[rows, round(start * self.layout.sampling_rate) : round(end * self.layout.sampling_rate)] = 0

    def kill(self):
        """The page's server goes with no last word, as when the process is killed."""
        self.running.clear()
        self._pipeline.sinks = [sink for sink in self._pipeline.sinks if sink is not self.monitor]
        self.monitor.close()

    def finish(self):
        self.running.set()
        self._items.put(None)
        return self._run.result(LONG_S)

    def close(self):
        self.finish()
        while self._pipeline.sinks:
            self._pipeline.sinks.pop().close()
        self._thread.shutdown()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()
