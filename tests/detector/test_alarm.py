import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

from ictal.detector.alarm import AlarmState, alarm_spans
from ictal.model.recipe import AlarmRule

RULES = st.builds(AlarmRule, release=st.sampled_from([0, 1, 3]), quiet_s=st.sampled_from([0, 1, 3, 6]))
THRESHOLDS = st.sampled_from([0.3, 0.5, 0.88])
WAITS_AND_SCORES = st.lists(
    st.tuples(st.sampled_from([1, 1, 1, 1, 2, 30]), st.sampled_from([0, 0.001, 0.01, 0.1, 0.4, 0.6, 0.9, 1])),
    min_size=1,
    max_size=60,
)


def states(trace, threshold, rule):
    times, scores = np.cumsum([wait for wait, _ in trace]), np.array([score for _, score in trace])
    alarm, on = AlarmState(threshold, rule), [False]
    for time, score in zip(times, scores, strict=True):
        changed = alarm.step(time, score)
        assert changed == (alarm.on != on[-1])
        on.append(alarm.on)
    return times, scores, np.array(on)


@settings(max_examples=200)
@given(WAITS_AND_SCORES, THRESHOLDS, RULES)
def test_it_rises_at_the_threshold_and_falls_only_after_quiet_that_was_seen(trace, threshold, rule):
    times, scores, on = states(trace, threshold, rule)
    active = scores >= expit(logit(threshold) - rule.release)
    after_fault = np.diff(times, prepend=0) > 5
    for i in range(len(times)):
        if on[i]:
            last_active = np.flatnonzero(active[: i + 1])[-1]
            quiet_for = times[i] - times[np.flatnonzero((active | after_fault)[: i + 1])[-1]]
            if active[i] or quiet_for < rule.quiet_s / 2 or times[i] - times[last_active] < rule.quiet_s:
                assert on[i + 1]
            elif quiet_for >= rule.quiet_s:
                assert not on[i + 1]
        else:
            assert on[i + 1] == (scores[i] >= threshold)


@settings(max_examples=100)
@given(WAITS_AND_SCORES, THRESHOLDS, RULES)
def test_spans_are_what_stepping_gives(trace, threshold, rule):
    times, scores, on = states(trace, threshold, rule)
    edges = [*times[np.diff(on)], *times[-1:][on[-1:]]]
    assert alarm_spans(times, scores, threshold, rule) == list(zip(edges[::2], edges[1::2], strict=True))


@pytest.mark.parametrize(("dip_s", "spans"), [(9, [(1, 21)]), (10, [(1, 11), (12, 22)])])
def test_a_dip_shorter_than_the_quiet_time_stays_one_alarm(dip_s, spans):
    scores = [0, 1, *[0] * dip_s, 1, *[0] * 12]
    assert alarm_spans(range(len(scores)), scores, 0.5, AlarmRule(quiet_s=10)) == spans


def test_no_scores_give_no_alarm():
    assert alarm_spans([], [], 0.5, AlarmRule()) == []
