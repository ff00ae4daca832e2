"""`python -m tests.cli.overnight OUT STATE` is a live run that stays in the middle of a seizure, in that state."""

import sys
import time
from pathlib import Path

import ictal.cli
from ictal.events import Note
from ictal.session import session
from ictal.session.options import WatchOptions
from ictal.session.session import watch
from ictal.signals import Tick
from ictal.sink import Sink
from ictal.stream import terminal
from tests.detector.loud import LOUD, patient
from tests.patience import LONG_S, SIGNAL_STEPS

GIVEN_UP = {"stuck source": ["SUMMARY_BY"], "stuck route": ["SINKS_BY"], "unread": ["SINKS_BY", "LAST_WORD_BY"]}
"""The steps of its end that can never finish in each state. The others get all the time that they need."""


def amplifier(state, out):
    simulation = patient(duration=95)
    yield simulation.layout
    yield from simulation.chunks(1)
    if state == "unread":
        yield Note(source="bed", time=95, message="more than a pipe holds " * 10_000)
    yield Note(source="bed", time=95, message="ready")
    out.with_suffix(".ready").touch()
    while True:
        time.sleep(1000 if state == "stuck source" else 0.05)
        yield Tick(95)


class StuckRoute(Sink):
    def close(self):
        time.sleep(1000)


def overnight(argv):
    out, state = Path(argv[0]), argv[1]
    vars(session).update(dict.fromkeys(SIGNAL_STEPS, LONG_S) | dict.fromkeys(GIVEN_UP.get(state, ()), 0.05))
    terminal._STALLED_S = LONG_S
    sinks = [StuckRoute()] if state == "stuck route" else []
    watch(
        amplifier(state, out),
        WatchOptions(out=out, json=True),
        name="bed",
        model=LOUD,
        live=True,
        record=True,
        sinks=sinks,
    )


if __name__ == "__main__":
    ictal.cli._dispatch = overnight
    sys.exit(ictal.cli.main())
