import threading
from dataclasses import replace

import numpy as np
import pytest

from ictal import denoise_ecg
from ictal.ecg import sidecar as module
from ictal.ecg.denoise import Denoiser
from ictal.ecg.sidecar import Sidecar
from ictal.events import FaultEnd, FaultStart
from ictal.signals import Channel, Chunk, CleanEcg, Layout
from tests.ecg.hearts import RATE, heart, sinus, white

LAYOUT = Layout("bed 1", RATE, (Channel("Cz", "eeg"), Channel("ECG", "ecg")))
BEATS = np.concatenate([sinus(38, 1.0), np.arange(40.3, 70, 0.5)])
CLEAN = heart(BEATS, 70)
LEAD = 1000 * (CLEAN + white(CLEAN, 6))


def chunks(lead=LEAD, seconds=1.0):
    step = round(seconds * RATE)
    for first in range(0, len(lead), step):
        part = lead[first : first + step]
        yield Chunk(np.array([0 * part, part]), first / RATE, 5000 + np.arange(first, first + len(part)) / RATE)


def feed(sidecar, items):
    output = []
    for item in items:
        if isinstance(item, Layout):
            sidecar.on_layout(item, ())
        else:
            sidecar.on_chunk(item)
        output += sidecar.poll()
    return output


def run(*items):
    sidecar = Sidecar(realtime=False)
    output = feed(sidecar, [LAYOUT, *items])
    sidecar.drain()
    output += sidecar.poll()
    sidecar.close()
    blocks = [item for item in output if isinstance(item, CleanEcg)]
    return blocks, [item for item in output if not isinstance(item, CleanEcg)]


@pytest.mark.parametrize("seconds", [0.1, 30])
def test_it_gives_what_denoise_ecg_gives_with_the_inputs_stamps(seconds):
    blocks, events = run(*chunks(seconds=seconds))
    np.testing.assert_array_equal(np.hstack([block.chunk.samples[0] for block in blocks]), denoise_ecg(LEAD, RATE))
    np.testing.assert_array_equal(np.hstack([b.chunk.stamps for b in blocks]), 5000 + np.arange(len(LEAD)) / RATE)
    assert [block.chunk.start for block in blocks] == pytest.approx([b.chunk.stamps[0] - 5000 for b in blocks])
    assert not events


def test_no_block_spans_a_gap():
    kept = [chunk for chunk in chunks() if not 20 <= chunk.start < 23]
    blocks, _ = run(*kept)
    times = np.hstack([block.chunk.start + np.arange(len(block.chunk.stamps)) / RATE for block in blocks])
    np.testing.assert_allclose(times + 5000, np.hstack([chunk.stamps for chunk in kept]))


def test_blocks_follow_a_change_of_amplifier():
    wider = replace(LAYOUT, channels=(Channel("I", "ecg"), Channel("II", "ecg")))
    every = list(chunks())
    blocks, events = run(*every[:10], wider, *every[10:20])
    assert {(block.chunk.start >= 10, len(block.chunk.samples)) for block in blocks} == {(False, 1), (True, 2)}
    assert not events


def test_a_failure_is_one_fault_that_ends_by_itself(monkeypatch):
    push, calls = Denoiser.push, iter(range(999))
    monkeypatch.setattr(Denoiser, "push", lambda *given: 1 / 0 if 10 <= next(calls) < 15 else push(*given))
    blocks, events = run(*chunks())
    assert [type(event) for event in events] == [FaultStart, FaultEnd]
    assert (events[0].kind, events[0].time) == ("ecg", 11)
    assert "ZeroDivisionError" in events[0].message
    assert blocks[-1].chunk.start > 67


@pytest.mark.parametrize("realtime", [True, False])
def test_a_thread_that_hangs_is_a_fault_and_holds_up_nothing(monkeypatch, realtime):
    push, released, seen = Denoiser.push, threading.Event(), []
    monkeypatch.setattr(Denoiser, "push", lambda *given: seen.append(released.wait()) or push(*given))
    monkeypatch.setattr(module, "PATIENCE_S", 0.05)
    monkeypatch.setattr(module, "SLOW_S", 0)
    sidecar = Sidecar(realtime=realtime)
    try:
        (fault,) = feed(sidecar, [LAYOUT, *chunks(np.tile(LEAD, 3))])
    finally:
        released.set()
    assert isinstance(fault, FaultStart)
    assert fault.time <= 7
    sidecar.close()
    for thread in threading.enumerate():
        if thread.name == "ecg":
            thread.join(10)
    assert len(seen) < 70, "the backlog is bounded"
