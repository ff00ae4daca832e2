"""What `--publish` sends: the events as markers, the state and the heart as numbers, and the clean ECG."""

import json
import math
import socket
import time
from enum import IntEnum
from typing import Any

from ictal import events
from ictal.channels.montage import unique
from ictal.events import Event, Verdict
from ictal.io.stream_info import OUTPUT_ID
from ictal.signals import Beats, Chunk, CleanEcg, Layout
from ictal.sink import Sink
from ictal.stream.lsl.library import open_outlet, pylsl
from ictal.stream.notify.messages import labelled_json
from ictal.stream.urgency import BLINDING

STATUS_HZ = 10
STARVED_S = 3.0  # so long without samples blinds it, whatever fault tells why, such as a rate too low to judge
REPEAT_S = 5.0  # a late subscriber gets no history, so the state is also repeated as a marker
LINGER_S = 0.3  # what is pushed just before an outlet closes never arrives


class BedState(IntEnum):
    FAULT = -1
    WARMING_UP = 0
    WATCHING = 1
    SEIZURE = 2


class Publisher(Sink):
    """Everything is pushed from the detector's thread, so the status stream stops if the detector does."""

    def __init__(self, label: str = "") -> None:
        self._label = label
        self._markers = self._open("markers", "Markers", 0, [("event", "Markers", "none")], text=True)
        names = ("state", "score", "threshold", "faults")
        self._status = self._open("status", "Status", STATUS_HZ, [(name, "misc", "none") for name in names])
        self._ecg: Any = None
        self._heart: Any = None
        self._layout: Layout | None = None
        self._verdict: Verdict | None = None
        self._seizure = self._pause = self._heart_alone = False
        self._heart_rate: float | None = None
        self._faults: set[str] = set()
        self._fed = math.inf
        self._epoch = self._status_due = self._repeat_due = pylsl.local_clock()

    def wait_for_reader(self, seconds: float) -> bool:
        """Whether anything subscribes to the markers within that time."""
        deadline = time.monotonic() + seconds
        while not self._markers.have_consumers() and time.monotonic() < deadline:
            time.sleep(0.05)
        return bool(self._markers.have_consumers())

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        self._layout, self._heart_alone = layout, not derivations
        self._verdict = self._ecg = self._heart_rate = None
        if labels := unique([layout.channels[row].label for row in layout.rows("ecg")]):
            channels = [(label, "ECG", "microvolts") for label in labels]
            self._ecg = self._open("clean-ecg", "ECG", layout.sampling_rate, channels)
            measures = [("heart_rate", "misc", "none"), ("pause", "misc", "none")]
            self._heart = self._heart or self._open("heart", "Status", STATUS_HZ, measures)

    def on_chunk(self, chunk: Chunk) -> None:
        self._fed = pylsl.local_clock()

    def on_verdict(self, verdict: Verdict) -> None:
        self._verdict, self._fed = verdict, pylsl.local_clock()

    def on_event(self, event: Event) -> None:
        self._markers.push_sample([labelled_json(event, self._label)])
        if isinstance(event, events.SeizureStart | events.SeizureEnd):
            self._seizure = isinstance(event, events.SeizureStart)
        elif isinstance(event, events.HeartPause | events.HeartPauseEnd):
            self._pause = isinstance(event, events.HeartPause) or event.reason != "ended"
        elif isinstance(event, events.FaultStart):
            self._faults.add(event.kind)
        elif isinstance(event, events.FaultEnd):
            self._faults.discard(event.kind)

    def on_beats(self, beats: Beats) -> None:
        self._heart_rate = beats.heart_rate
        self._pause &= not beats.heart_rate  # A pause in which the lead was lost stands until beats are seen.

    def on_clean_ecg(self, block: CleanEcg) -> None:
        assert self._layout
        chunk, rate = block.chunk, self._layout.sampling_rate
        if chunk.stamps is None:
            last = chunk.start + (chunk.samples.shape[1] - 1) / rate
            self._ecg.push_chunk(chunk.samples.T, self._epoch + last)
        else:
            self._ecg.push_chunk(chunk.samples.T, chunk.stamps.tolist())

    def poll(self) -> list[Event | CleanEcg]:
        if self._blind():
            self._verdict = None
        now, state = pylsl.local_clock(), self._state()
        score, threshold = (self._verdict.score, self._verdict.threshold) if self._verdict else (0.0, 0.0)
        starved = "no_data" in self._faults or now - self._fed > STARVED_S
        heart = [0.0 if starved else self._heart_rate or 0.0, self._pause]
        self._status_due = max(self._status_due, now - 1)  # after a hang, leave a gap rather than invent the past
        while self._status_due <= now:
            self._status.push_sample([state, score, threshold, len(self._faults)], self._status_due)
            if self._heart:
                self._heart.push_sample(heart, self._status_due)
            self._status_due += 1 / STATUS_HZ
        if self._repeat_due <= now:
            self._repeat_due = now + REPEAT_S
            self._markers.push_sample([self._state_marker(state)])
        return []

    def close(self) -> None:
        if any(outlet and outlet.have_consumers() for outlet in (self._markers, self._status, self._ecg, self._heart)):
            time.sleep(LINGER_S)
        self._markers = self._status = self._ecg = self._heart = None

    def _state(self) -> BedState:
        if self._seizure:
            return BedState.SEIZURE
        if self._verdict:
            return BedState.WATCHING
        return BedState.FAULT if self._blind() else BedState.WARMING_UP

    def _blind(self) -> bool:
        """Whether no seizure would be seen."""
        starved = pylsl.local_clock() - self._fed > STARVED_S
        return self._heart_alone or starved or bool(self._faults & {*BLINDING, "stopped"})

    def _state_marker(self, state: BedState) -> str:
        source = self._layout.source if self._layout else ""
        fields = {"event": "state", "source": source, "state": state.name.lower(), "faults": sorted(self._faults)}
        return json.dumps(fields | {"heart_pause": self._pause})

    def _open(self, what: str, kind: str, rate: float, channels: list[tuple[str, str, str]], text: bool = False) -> Any:
        name = f"ictal-{what}" + (f"-{self._label}" if self._label else "")
        source_id = f"{OUTPUT_ID}:{name}@{socket.gethostname()}"  # the same on each run, so that readers reconnect
        return open_outlet(name, kind, source_id, rate, channels, text=text, label=self._label)
