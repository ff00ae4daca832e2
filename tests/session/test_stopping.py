from concurrent.futures import Future, wait
from threading import Event as Flag
from types import SimpleNamespace

import pytest

from ictal.session import stopping


@pytest.mark.parametrize("stall", [0, 600])
def test_a_starved_machine_does_not_use_up_the_time_for_the_summary(monkeypatch, stall):
    def waiting(tasks, timeout):
        clock.now += timeout + stall
        if len(polls := clock.polls) == clock.done_after:
            summary.set_result(None)
        polls.append(timeout)
        return wait(tasks, 0)

    clock, summary = SimpleNamespace(now=1.0, polls=[], done_after=None), Future()
    monkeypatch.setattr(stopping, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(stopping, "wait", waiting)
    stopper = stopping.Stopper(Flag())
    stopper.hurry()
    assert not stopper.wait(Future(), grace=0.7)  # a source that is stuck
    assert sum(clock.polls) == pytest.approx(0.6, abs=0.16)
    clock.done_after = len(clock.polls) + 2
    assert stopper.wait(summary, grace=1.0)
