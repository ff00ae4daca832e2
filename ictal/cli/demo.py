"""`ictal demo`"""

import math
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ictal.cli.speed import Speed
from ictal.console import say
from ictal.session.options import DEFAULT_WATCH, WatchOptions
from ictal.session.session import watch

if TYPE_CHECKING:
    from ictal.stream.pipeline import Source


def demo(*, speed: Speed = 4.0, options: WatchOptions = DEFAULT_WATCH) -> None:
    """Watch simulated EEG with a seizure in it. In a terminal, it opens the page in your browser until Ctrl-C.

    Parameters
    ----------
    speed
        Seconds of signal for each second: 1 is real time, and max does not wait.
    """
    from ictal.replay.player import play
    from ictal.replay.simulator import Simulation

    paced = math.isfinite(speed)
    if paced and sys.stdout.isatty() and not options.json:
        options = replace(options, monitor=True)
    if options.monitor and not options.out:  # A first try should work anywhere, and leave nothing behind there.
        options = replace(options, out=Path(tempfile.mkdtemp(prefix="ictal-demo-")))
    simulation = Simulation()

    def source() -> "Source":
        if paced:
            say(f"The demo runs at {speed:g} times real time, and ends in {simulation.duration / speed:.0f} s.")
        yield from play(simulation, speed)

    with suppress(KeyboardInterrupt):  # Having seen enough is no failure.
        watch(source(), options, name=simulation.layout.source, paced=paced, browser=True, review=True)
