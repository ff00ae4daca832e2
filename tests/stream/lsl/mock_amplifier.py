"""Mock amplifiers, written with pylsl alone. The argument is a JSON list of settings for `Amplifier`.

They run until standard input closes, so they cannot outlive their test.
"""

import json
import select
import sys
from dataclasses import dataclass, field

import numpy as np
import pylsl


@dataclass
class Amplifier:
    name: str
    type: str = "EEG"
    source_id: str | None = "serial-1"
    rate: float = 250
    format: str = "float32"
    count: int = 4
    channels: list[dict[str, str]] = field(default_factory=list)
    scale: float = 1
    """What it sends for one microvolt. The signal is noise of 20 µV."""
    offset: float = 0
    delivered: float = 1
    """The share of the declared rate that it sends."""
    ahead: float = 0
    """How far its stamps are ahead of LSL's clock."""

    def __post_init__(self):
        self.count = len(self.channels) or self.count
        info = pylsl.StreamInfo(self.name, self.type, self.count, self.rate, self.format, self.source_id)
        listed = info.desc().append_child("channels") if self.channels else None
        for channel in self.channels:
            node = listed.append_child("channel")
            for tag, value in channel.items():
                node.append_child_value(tag, value)
        self.outlet, self.began, self.sent = pylsl.StreamOutlet(info), pylsl.local_clock(), 0
        self.noise = np.random.default_rng(0)

    def send(self):
        pace = self.rate * self.delivered
        due = np.arange(self.sent, int((pylsl.local_clock() - self.began) * pace))
        if len(due):
            samples = self.scale * (self.offset + self.noise.normal(0, 20, (len(due), self.count)))
            self.outlet.push_chunk(samples, (self.began + self.ahead + due / pace).tolist())
            self.sent += len(due)


if __name__ == "__main__":
    sys.stdout = sys.stderr  # pylsl prints the source_id that it makes up
    amplifiers = [Amplifier(**settings) for settings in json.loads(sys.argv[1])]
    print("ready", file=sys.__stdout__, flush=True)
    while not select.select([sys.stdin], [], [], 0.04)[0]:
        for amplifier in amplifiers:
            amplifier.send()
