import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ictal import spans
from ictal.coverage import not_monitored
from ictal.events import Summary, from_json, to_json
from tests.stream.watching import calm, watch


@pytest.mark.parametrize("name", ["scalp", "bonn"])
@settings(max_examples=10, phases=[Phase.generate])
@given(st.lists(st.tuples(st.floats(1, 70), st.sampled_from([1.5, 4, 12, 25])), max_size=4))
def test_monitored_is_the_time_in_which_verdicts_were_given(name, lost):
    gaps = spans.union((start, start + length) for start, length in lost)
    watched = watch(calm(channels=1, rate=64), name, gaps=gaps)
    summary, times = watched.summary, [verdict.time for verdict in watched.verdicts]
    assert summary.monitored == pytest.approx(len(times), abs=1.5 + len(gaps))
    assert summary.monitored == pytest.approx(100 - spans.total(summary.not_monitored), abs=1e-5)
    assert spans.total(spans.without(gaps, summary.not_monitored)) < 0.1
    assert not_monitored([from_json(to_json(summary))]) == list(summary.not_monitored)
    if len(times) > 1:
        from_times = spans.total(not_monitored([], times, 100))
        assert from_times == pytest.approx(100 - summary.monitored, abs=0.6 + len(gaps))


def test_a_summary_without_spans_leaves_it_to_the_verdicts():
    summary = Summary(source="", time=100, duration=100, monitored=95, seizures=0, channels=())
    times = np.r_[24:41, 70:91]
    assert not_monitored([summary], times) == [(0, 23), (40, 69), (90, 100)]
    assert not_monitored([summary], times, end=50) == [(0, 23), (40, 50)]


def test_one_window_counts_whole_and_no_verdict_counts_for_nothing():
    summary = Summary(source="", time=23.6, duration=23.6, monitored=23.6, seizures=0, channels=())
    assert not_monitored([summary], [23.59]) == []
    assert not_monitored([], [], 30) == [(0, 30)]
