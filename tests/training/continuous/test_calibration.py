"""Thresholds for a named rate of false alarms."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

import ictal
from ictal.evaluation.scoring import score_traces
from ictal.training.continuous.calibration import calibrate
from tests.training.made import trace

MODEL = ictal.load_model("scalp")
RULE = MODEL.alarm


def day(seed, **options):
    """A seizure-free day with a peak every three minutes, whose log-odds have an exponential tail."""
    heights = expit(np.random.default_rng(seed).exponential(size=480) - 2)
    return trace(
        {(100 + 180 * n, 102 + 180 * n): height for n, height in enumerate(heights)}, duration=86400, **options
    )


def thresholds(traces, per_day, *, unseen=True, adapted=False):
    return calibrate(MODEL, traces, per_day, unseen=unseen, adapted=adapted).thresholds


@pytest.mark.parametrize("per_day", [4, 20])
def test_the_named_rate_holds_on_other_days(per_day):
    found = thresholds([day(seed) for seed in range(6)], per_day)
    others = [day(seed) for seed in range(6, 16)]
    assert score_traces(others, RULE, found.normal).false_alarms_per_day == pytest.approx(per_day, rel=0.4)
    assert found.high < found.normal < found.low


def test_quiet_hours_of_one_channel_do_not_dilute_those_of_a_cap():
    caps = [replace(day(seed), derivations=18) for seed in range(4)]
    quiet = [replace(trace({}, duration=86400), derivations=1)] * 20
    assert thresholds(caps + quiet, 4).normal == pytest.approx(thresholds(caps, 4).normal)


def test_an_hour_without_alarms_is_no_reason_to_lower_the_threshold():
    assert thresholds([trace({})], 3).normal == pytest.approx(MODEL.thresholds.normal)


def test_reviewed_clips_leave_an_adapted_threshold_alone():
    clip = trace({(100, 110): 0.9999}, reviewed=((90.0, 120.0),))
    assert thresholds([clip], 3, adapted=True).normal == pytest.approx(MODEL.thresholds.normal)
