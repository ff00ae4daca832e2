import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import logsumexp

from ictal.detector.measurer import Measurer
from ictal.detector.scorer import Scorer, Smoother, pool
from ictal.model.recipe import AlarmRule
from tests.stream.watching import model, seizing

LOG_ODDS = np.random.default_rng(0).normal(0, 4, (40, 3))


@pytest.mark.parametrize("hops", [1, 3, 5])
def test_smoothing_is_a_running_mean_however_it_is_cut(hops):
    smoother = Smoother(AlarmRule(smoothing=hops), 3)
    smoothed = np.concatenate([smoother.push(piece) for piece in np.split(LOG_ODDS, [1, 2, 19])])
    expected = [np.convolve(series, np.ones(hops) / hops, "valid") for series in LOG_ODDS.T]
    np.testing.assert_allclose(smoothed[hops - 1 :].T, expected, atol=1e-12)


def test_fading_is_an_exponential_average_however_it_is_cut():
    smoother = Smoother(AlarmRule(smoothing=4, fading=True), 3)
    log_odds = np.abs(LOG_ODDS) - 4
    smoothed = np.concatenate([smoother.push(piece) for piece in np.split(log_odds, [1, 2, 19])])
    np.testing.assert_allclose(smoothed, lfilter([0.25], [1, -0.75], log_odds + 4, axis=0) - 4, atol=1e-12)


def test_fading_rises_as_soon_after_very_quiet_seconds_as_after_none():
    rule, seizure = AlarmRule(smoothing=3, fading=True), np.full((4, 1), 3.0)
    after_quiet = Smoother(rule, 1).push(np.concatenate([np.full((20, 1), -12.0), seizure]))
    assert after_quiet[19] < -11
    np.testing.assert_array_equal(after_quiet[20:], Smoother(rule, 1).push(seizure))


def test_less_dilution_lets_few_derivations_of_many_count_for_more():
    two_of_64 = np.array([[3.0] * 2 + [-30.0] * 62])
    np.testing.assert_allclose(pool(two_of_64, 0.5), 3 + np.log(2 / 8))
    assert np.isnan(pool(np.full((1, 3), np.nan), 0)).all()


def test_a_hop_that_was_not_judged_stays_so_and_counts_as_calm():
    smoothed = Smoother(AlarmRule(smoothing=3), 1).push(np.array([[5], [5], [5], [np.nan], [5], [5], [5]]))[:, 0]
    assert np.isnan(smoothed[3])
    assert smoothed[0] < smoothed[1] == smoothed[4] < smoothed[2] == smoothed[6] == 5


def test_pooling_is_the_mean_odds_of_the_judged_derivations():
    expected = logsumexp(LOG_ODDS, axis=1) - np.log(3)
    np.testing.assert_allclose(pool(np.pad(LOG_ODDS, ((0, 0), (0, 2)), constant_values=np.nan)), expected)
    assert np.isnan(pool(np.full((1, 3), np.nan))).all()


@pytest.mark.parametrize("raised", [True, False])
def test_a_standing_alarm_keeps_a_long_seizure_out_of_the_baseline(raised):
    scalp, eeg = model("scalp"), seizing(channels=1, rate=64, duration=400, seizures=((60, 500),))
    eeg.samples[:, eeg.span(60)] *= 4
    (hops,) = Measurer(scalp.recipe, eeg.rate, eeg.labels).push(eeg.samples)
    scorer = Scorer(scalp, eeg.labels)
    for time, scored in zip(hops.times, scorer.push(hops), strict=True):
        scorer.frozen = raised and time > 65
        rise = scored.inputs[0, scalp.classifier.inputs.index("slope_rise_3s")]
    assert rise > 2 if raised else abs(rise) < 0.5
