import numpy as np
import pytest

from ictal.events import FaultEnd, FaultStart
from ictal.reports.history import History
from ictal.reports.trend import blind_spans, trend


def fault(kind, start, end):
    return [
        FaultStart(source="", time=start, kind=kind, message=""),
        FaultEnd(source="", time=end, kind=kind, message=""),
    ]


def test_a_long_run_keeps_its_one_high_score_and_its_pause():
    times = np.delete(np.arange(24.0, 72 * 3600), slice(1000, 1600))
    scores = np.full(times.size, 0.01)
    scores[123_457] = 0.99
    whole = trend(times, scores, 0.9, History(), 0, 72 * 3600)
    assert len(whole.times) < 1500
    assert np.nanmax(whole.scores) == pytest.approx(np.log(99), abs=0.01)
    assert np.isnan(whole.scores).sum() == 1
    assert [(band.start, band.end, band.style) for band in whole.bands] == [(1023, 1624, "blind")]


def test_the_first_window_is_blind_only_after_a_fault():
    times = np.arange(60.0, 100)
    assert blind_spans(times, History(), 100) == []
    assert blind_spans(times, History(fault("no_data", 0, 0)), 100) == []  # the wait for an amplifier
    assert blind_spans(times, History(fault("no_data", 0, 36)), 130) == [(0, 60), (99, 130)]


def test_bridged_dropouts_are_counted_and_not_listed():
    history = History([*fault("gap", 30, 30), *fault("gap", 40, 75), *fault("gap", 80, 80)])
    assert history.dropouts == 2
    assert [(fault.start.time, fault.seconds) for fault in history.faults] == [(40, 35)]
    assert len(history.events) == 2
