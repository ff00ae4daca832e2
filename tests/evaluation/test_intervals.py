from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from ictal.evaluation import intervals


@pytest.mark.parametrize(("count", "total"), [(0, 5), (33, 38), (100, 100), (1, 1)])
def test_a_share_has_scipys_exact_interval(count, total):
    expected = stats.binomtest(count, total).proportion_ci()
    assert astuple(intervals.share(count, total)) == pytest.approx((count / total, *expected))


@pytest.mark.parametrize(("count", "low", "high"), [(0, 0, 3.689), (1, 0.0253, 5.572), (10, 4.795, 18.39)])
def test_a_rate_has_the_tabulated_poisson_limits(count, low, high):
    assert astuple(intervals.rate(count, 2)) == pytest.approx((count / 2, low / 2, high / 2), rel=1e-3)


@pytest.mark.parametrize("count", [6, 17, 60])
def test_a_median_has_scipys_interval(count):
    values = np.random.default_rng(count).exponential(9, count).tolist()
    expected = stats.quantile_test(values).confidence_interval()
    assert astuple(intervals.median(values)) == pytest.approx((np.median(values), *expected))


def test_five_values_cannot_bound_a_median():
    assert astuple(intervals.median_by_person([[1, 2], [3], [], [4, 5]])) == (3, None, None)


def test_misses_that_all_fall_on_one_person_widen_the_interval():
    exact = intervals.share(40, 50)
    assert intervals.ratio_by_person(exact, ([8] * 5, [10] * 5)) == exact
    assert intervals.ratio_by_person(exact, ([10, 10, 10, 10, 0], [10] * 5)).low <= 0.4 < exact.low


def test_people_who_differ_widen_the_interval_of_a_median():
    people = [[2.0] * 10, [5.0] * 20, [30.0] * 10]
    assert astuple(intervals.median([value for own in people for value in own])) == (5, 5, 5)
    assert astuple(intervals.median_by_person(people)) == (5, 2, 30)


@pytest.mark.parametrize(("total", "gain", "loss"), [(10, 0.3, 0.05), (40, 0.05, 0.05), (180, 0.15, 0.03)])
def test_the_interval_of_a_paired_difference_holds_the_truth_19_times_in_20(total, gain, loss):
    draws = np.random.default_rng(0).multinomial(total, [gain, loss, 1 - gain - loss], 400)
    found = [intervals.paired_shares(gained, lost, total) for gained, lost, _ in draws]
    assert 0.93 <= np.mean([it.low <= gain - loss <= it.high for it in found]) < 1


def test_the_interval_of_a_difference_of_rates_holds_the_truth_19_times_in_20():
    draws = np.random.default_rng(0).poisson([12, 3], (300, 2))
    found = [intervals.difference(intervals.rate(first, 2), intervals.rate(second, 2)) for first, second in draws]
    assert 0.94 <= np.mean([it.low <= 4.5 <= it.high for it in found]) < 1


def test_a_gain_that_all_falls_on_one_person_is_not_sure():
    exact, before = intervals.paired_shares(10, 0, 50), ([0] * 5, [10] * 5)
    assert intervals.ratio_by_person(exact, ([2] * 5, [10] * 5), before).excludes_zero
    assert not intervals.ratio_by_person(exact, ([10, 0, 0, 0, 0], [10] * 5), before).excludes_zero
