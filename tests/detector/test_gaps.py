"""The default model is never blind for long, and says how much it missed."""

import numpy as np
import pytest

from ictal import spans
from tests.stream.watching import calm, seizing, watch

DROPOUTS = [(start, start + 2) for start in range(9, 400, 17)]


def first_after(watched, time):
    return next(verdict.time for verdict in watched.verdicts if verdict.time >= time) - time


@pytest.mark.parametrize("rate", [64, 250])
@pytest.mark.parametrize("length", [0.5, 1.5, 9, 40])
def test_a_verdict_comes_within_three_seconds_of_the_start_and_of_a_gap(rate, length):
    watched = watch(calm(rate=rate), gaps=[(40.3, 40.3 + length)])
    assert first_after(watched, 0) <= 3
    assert first_after(watched, 40.3 + length) <= 3.02
    assert watched.faults == [("fault_start", "gap"), ("fault_end", "gap")]
    assert watched.missed_later == pytest.approx(length, abs=0.02 if length < 10 else 2.5)


def test_the_baseline_outlives_a_long_gap():
    eeg = seizing(duration=200, seizures=((140, 190),))
    (alarm,) = watch(eeg, gaps=[(90, 150)]).alarms
    assert alarm.time < 160


def test_a_seizure_that_begins_with_the_recording_is_caught():
    (alarm,) = watch(seizing(channels=19, duration=60, seizures=((2, 30),))).alarms
    assert alarm.onset < alarm.time < 20


@pytest.mark.parametrize("filling", [None, np.nan, 0.0], ids=["missing", "nan", "zeros"])
def test_constant_dropouts_hide_no_seizure_and_flood_nobody(filling):
    eeg = seizing(duration=600, seizures=((300, 345),))
    (plain,) = watch(eeg).alarms
    for gap in DROPOUTS if filling is not None else ():
        eeg.samples[:, eeg.span(gap[0] + 0.4, gap[1] + 0.4)] = filling
    watched = watch(eeg, gaps=DROPOUTS if filling is None else ())
    (alarm,) = watched.alarms
    assert alarm.time == pytest.approx(plain.time, abs=5)
    assert [end.reason for end in watched.of("seizure_end")] == ["ended"]
    assert len(watched.events) < 20
    assert [event for event, kind in watched.faults if kind == "dropouts"] == ["fault_start", "fault_end"]
    assert watched.missed_later == pytest.approx(spans.total(DROPOUTS), rel=0.55 if filling == 0 else 0.3)


def test_many_dropouts_too_short_to_name_are_a_fault_together():
    gaps = [(start, start + 0.06) for start in np.arange(10, 99, 0.4)]
    assert watch(calm(), gaps=gaps).faults == [("fault_start", "dropouts")]


def test_a_few_dropouts_are_no_poor_coverage():
    watched = watch(calm(duration=300), gaps=[(start, start + 0.3) for start in range(20, 300, 20)])
    assert ("fault_start", "dropouts") not in watched.faults
    assert len(watched.of("note")) == 1
