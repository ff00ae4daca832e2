"""A review that is being served, and a small study for it."""

import base64
import json
from contextlib import closing, contextmanager

import numpy as np

from ictal.monitor.review.site import ReviewSite
from ictal.monitor.server import Server
from tests.monitor.bedside import MARKUP, Client
from tests.patience import eventually
from tests.runs.made import background, made_run, write_eeg


class Reader(Client):
    def get(self, name, **query):
        status, answer = self.ask(f"api/{name}", **query)
        assert status == 200, answer
        return json.loads(answer)

    def send(self, name, **body):
        status, answer = self.ask(f"api/{name}", body)
        assert status == 200, answer
        return json.loads(answer)

    def items(self, night=0, kind="finding"):
        items = self.get("night", night=night)["items"]
        return [(item["review"], item["onset"], item["end"]) for item in items if item["kind"] == kind]

    def overview(self, start, end, columns, night=0):
        """Each side's decibels, `(columns, values)`, once all are there."""
        asked = {"night": night, "start": start, "end": end, "columns": columns}
        eventually(lambda: self.get("overview", **asked)["done"] == 1)
        sides = self.get("overview", **asked)["sides"]
        codes = {side: np.frombuffer(base64.b64decode(text), np.uint8).reshape(-1, 50) for side, text in sides.items()}
        return {side: np.where(code > 1, (code - 2.0) / 2 - 20, np.nan) for side, code in codes.items()}


@contextmanager
def reviewing(*paths, searched=(), port=0):
    with closing(ReviewSite(paths, searched)) as site, closing(Server(site, port=port)) as server:
        yield Reader(server.url)


def study(folder):
    """Two recordings of ten minutes from 23:55. The first has two alarms, and 100 µV at 6 Hz on the left that raised
    none, from 400 to 440 s. The second has one alarm."""
    samples = background(600)
    samples[0, 400 * 64 : 440 * 64] += 50 * np.sin(2 * np.pi * 6 * np.arange(40 * 64) / 64)
    first = write_eeg(folder / "eeg/ann.edf", samples)
    second = write_eeg(folder / "eeg/bo.edf", background(600, seed=1))
    return (
        made_run(first, folder / "out/site/ward", [(100, 130), (296, 302)], {420: 0.4, 520: 0.01}),
        made_run(second, folder / "out", [(50, 80)], {200: 0.1}, person=MARKUP),
    )
