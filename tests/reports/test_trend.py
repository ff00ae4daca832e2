import numpy as np
import pytest

from ictal.events import FaultEnd, FaultStart
from ictal.reports.history import History
from ictal.reports.trend import trend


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
    assert [(band.start, band.end, band.style) for band in whole.bands] == [(0, 23, "blind"), (1023, 1623, "blind")]


def test_the_wait_for_the_first_verdict_is_not_monitored_and_nor_is_the_time_after_the_last():
    times = np.arange(60.0, 100)
    bands = trend(times, np.full(40, 0.1), 0.9, History(), 0, 130).bands
    assert [(band.start, band.end) for band in bands] == [(0, 59), (99, 130)]


def test_bridged_dropouts_are_counted_and_not_listed():
    history = History([*fault("gap", 30, 30), *fault("gap", 40, 75), *fault("gap", 80, 80)])
    assert history.dropouts == 2
    assert [(fault.start.time, fault.seconds) for fault in history.faults] == [(40, 35)]
    assert len(history.events) == 2
