"""A short look at every stream that can be reached."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import numpy as np

from ictal.channels.options import SourceOptions
from ictal.detector.options import MontageChoice
from ictal.errors import InputError
from ictal.io.clock import RATE_TOLERANCE, UNIX_TIME
from ictal.stream.lsl.inlet import SEARCH_S, Inlet, Lookup
from ictal.stream.lsl.intake import Delivery, UnitProbe
from ictal.stream.lsl.library import LostError
from ictal.stream.lsl.table import channel_table

LISTEN_S = 3.0


def survey(options: SourceOptions, montage: MontageChoice = "auto") -> list[list[str]]:
    """For each stream, the lines that say how it would be read, or why it would not."""
    search = Lookup()
    time.sleep(SEARCH_S)
    found = [inlet for inlet in search.found() if not options.stream or inlet.description.answers_to(options.stream)]
    with ThreadPoolExecutor(len(found) + 1) as pool:
        reports = pool.map(lambda inlet: _examine(inlet, options, montage), found)
        return [[str(inlet.description), *report] for inlet, report in zip(found, reports, strict=True)]


def _examine(inlet: Inlet, options: SourceOptions, montage: MontageChoice = "auto") -> list[str]:
    if obstacle := inlet.description.obstacle():
        return [f"  Cannot be watched: {obstacle}"]
    try:
        probe = UnitProbe(inlet.description, options) if inlet.ask() else None
        if probe is None or not inlet.open():
            return ["  It does not answer"]
        if not (batches := _listen(inlet)):
            return [f"  No samples came in {LISTEN_S:g} s", *channel_table(probe, montage)]
        notes = [
            *_timing(probe.description.rate, batches),
            *probe.look(np.hstack([batch.samples for batch in batches]), last=True),
        ]
    except InputError as error:
        return [f"  Cannot be watched: {error}"]
    if not inlet.description.typed_as_amplifier():
        notes.append("its type is not an amplifier's, so it is watched only if --stream names it")
    return [*(f"  {note[0].upper()}{note[1:]}" for note in notes), *channel_table(probe, montage)]


def _listen(inlet: Inlet) -> list[Delivery]:
    batches, ends = [], time.monotonic() + LISTEN_S
    with closing(inlet), suppress(LostError):
        while time.monotonic() < ends:
            if batch := inlet.pull(0.1):
                batches.append(batch)
    return batches


def _timing(declared: float, batches: list[Delivery]) -> list[str]:
    """The rate between the ends of the first and the last batch, where stamps are the most reliable."""
    count, seconds = sum(len(batch.stamps) for batch in batches[1:]), batches[-1].stamps[-1] - batches[0].stamps[-1]
    if not seconds > 0:
        return ["the rate could not be measured"]
    wrong = abs(count / seconds / declared - 1) > RATE_TOLERANCE
    measured = f"measured rate: {count / seconds:.1f} Hz" + ", which is not the declared rate" * bool(wrong)
    return [measured, "its time stamps are in Unix time"] if batches[0].stamps[0] > UNIX_TIME else [measured]
