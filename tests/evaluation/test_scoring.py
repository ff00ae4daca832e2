from dataclasses import astuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ictal.evaluation.scoring import Tally, score_alarms, score_trace, score_traces
from ictal.model.recipe import AlarmRule
from tests.training.made import trace

SEIZURE = [(1000.0, 1060.0)]


def score(spans, seizures=SEIZURE, **options):
    return score_alarms(spans, seizures, 3600, 3600, **options)


@pytest.mark.parametrize(("raised", "latency"), [(990, 0), (1007, 7), (1070, 70)])
def test_an_alarm_within_ten_seconds_of_a_seizure_catches_it(raised, latency):
    tally = score([(raised, raised + 5)])
    assert (tally.caught, tally.false_alarms, tally.latencies) == (1, 0, (latency,))


@pytest.mark.parametrize("span", [(989, 1050), (1071, 1080)])
def test_an_alarm_raised_outside_that_is_false_even_if_it_covers_the_seizure(span):
    tally = score([span])
    assert (tally.caught, tally.false_alarms) == (0, 1)


def test_a_second_alarm_in_a_seizure_is_a_repeat():
    tally = score([(1005, 1010), (1040, 1050)])
    assert (tally.caught, tally.repeats, tally.false_alarms, tally.latency) == (1, 1, 0, 5)


def test_false_alarms_merge_with_the_last_one_counted_and_not_in_a_chain():
    assert score([(time, time + 1) for time in (100, 160, 220, 280)]).false_alarms == 2


def test_an_alarm_that_stays_on_is_false_again_every_five_minutes():
    assert score([(100, 750)]).false_alarms == 3
    assert score([(1005, 1419)]).false_alarms == 0
    assert score([(1005, 1420)]).false_alarms == 1


def test_the_rate_is_per_day_really_monitored_and_free_of_seizures():
    tally = score_alarms([(100, 101)], SEIZURE, duration=7223.6, monitored=3660)
    assert tally.false_alarms_per_day == 24
    assert tally.coverage == pytest.approx(3660 / 7200)


def test_nothing_counted_gives_no_figure_rather_than_a_good_one():
    tally = score_alarms([], [], duration=10, monitored=0)
    assert tally.sensitivity is tally.false_alarms_per_day is tally.latency is tally.coverage is None


def test_time_and_alarms_that_nobody_reviewed_do_not_count():
    peaks = {(150, 155): 0.9, (1005, 1050): 0.9, (2000, 3000): 0.9}
    tally = score_trace(trace(peaks, SEIZURE, reviewed=((100, 200), (150, 300))), AlarmRule())
    assert (tally.caught, tally.false_alarms) == (1, 1)
    assert tally.seizure_free_s == pytest.approx(200, abs=1)


def test_an_alarm_that_rises_before_its_mark_begins_is_the_alarm_that_was_marked():
    assert score([(80, 130)], [], reviewed=[(100, 153)]).false_alarms == 1
    real = score([(970, 1050)], reviewed=SEIZURE)
    assert (real.caught, real.false_alarms) == (1, 0)


def test_an_alarm_that_still_stands_lasts_to_the_end_of_the_recording():
    assert trace({(3000, 3600): 0.9}).alarms(AlarmRule()) == [(3000, 3600)]


def test_the_curve_trades_seizures_for_false_alarms():
    traces = [trace({(1005, 1050): 0.7, (2000, 2005): 0.3}, SEIZURE), trace({(1009, 1050): 0.95}, SEIZURE)]
    curve = [score_traces(traces, AlarmRule(), threshold) for threshold in (0.2, 0.5, 0.9)]
    assert [(tally.caught, tally.false_alarms) for tally in curve] == [(2, 1), (2, 0), (1, 0)]
    assert curve[1] == score_traces(traces, AlarmRule())
    assert curve[1].latency == 7
    assert sum((score_trace(one, AlarmRule()) for one in traces), Tally()) == curve[1]


def spans(most):
    edges = st.lists(st.integers(0, 400), unique=True, max_size=2 * most).map(sorted)
    return edges.map(lambda e: [(5.0 * start, 5.0 * end) for start, end in zip(e[::2], e[1::2], strict=False)])


@settings(max_examples=200)
@given(alarms=spans(8), seizures=spans(3), monitored=st.floats(0, 2000))
def test_it_counts_as_the_reference_scorer_does(reference_scorer, tmp_path_factory, alarms, seizures, monitored):
    table = tmp_path_factory.getbasetemp() / "reference_events.tsv"
    rows = [f"{onset}\t{end - onset}\tsz\t2000" for onset, end in seizures] or ["0\t2000\tbckg\t2000"]
    table.write_text("\n".join(["onset\tduration\teventType\trecordingDuration", *rows]))
    events = [
        {"event": name, "time": time}
        for alarm in alarms
        for name, time in zip(("seizure_start", "seizure_end"), alarm, strict=True)
    ]
    expected = reference_scorer.score_recording(
        table, [*events, {"event": "summary", "time": 0, "monitored": monitored}]
    )

    *counts, latencies = astuple(score_alarms(alarms, seizures, 2000, monitored))
    assert counts == pytest.approx(astuple(expected)[:-1])
    assert list(latencies) == expected.latencies
