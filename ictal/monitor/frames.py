"""A page of traces, as the browser asks for it and as it gets it."""

from typing import Annotated, Literal

import numpy as np
from aiohttp import web
from msgspec import Meta, Struct

from ictal.monitor.server import encode
from ictal.reports.filters import Filters
from ictal.reports.traces import Flags, lay_out
from ictal.runs.recent import Excerpt

_SCREEN_RATE_HZ = 200  # More samples than this are thinned out, since no screen could show them.
_NOTCHES = {"off": (), "50": (50,), "60": (60,), "both": (50, 60)}

Time = Annotated[float, Meta(ge=0, le=1e9)]


class View(Struct):
    """The page's controls. Without an `end`, it wants the present."""

    end: Time | None = None
    seconds: Annotated[float, Meta(ge=1, le=62)] = 10
    montage: str = ""
    low: Annotated[float, Meta(ge=0.1, le=10)] = 1
    high: Annotated[float, Meta(ge=15, le=100)] = 70
    notch: Literal["off", "50", "60", "both"] = "both"

    @property
    def filters(self) -> Filters:
        return Filters(self.low, self.high, _NOTCHES[self.notch])

    def needs_from(self, end: float) -> float:
        """Where an excerpt should begin, so that the filters have settled by the page's left edge."""
        return end - self.seconds - self.filters.settling_s


def frame_response(excerpt: Excerpt | None, view: View, end: float, flags: Flags, **more: object) -> web.Response:
    """The length of a JSON header, the header with `more` in it, and then each row of EEG and of ECG as float32.

    The status is 204 where the excerpt has nothing of that time. paper.js reads `heart_rate` and `clock` of `more`.
    """
    paper = excerpt and lay_out(
        excerpt,
        end - view.seconds,
        end,
        flags=flags,
        filters=view.filters,
        montage=view.montage,
        least_rate=_SCREEN_RATE_HZ,
    )
    if not paper:
        return web.Response(status=204)
    values = np.concatenate([paper.eeg.values, paper.ecg.values], dtype="<f4")
    rows = {"eeg": paper.eeg.rows, "ecg": paper.ecg.rows, "count": values.shape[1]}
    header = encode(vars(paper) | rows | {"end": end} | more)
    return web.Response(body=len(header).to_bytes(4, "little") + header + values.tobytes())
