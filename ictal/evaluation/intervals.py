"""95 % confidence intervals.

Exact intervals take events as independent, but one person's seizures and artefacts resemble each other. A bootstrap
over people allows for that, yet collapses where people are few or alike. So each bound is the wider of the two.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import scipy  # which loads each submodule when it is first used. scipy.stats takes most of a second.
from numpy.typing import NDArray

from ictal.evaluation.figures import Estimate

LEVEL = 0.95
RESAMPLES = 2000
_TAIL = (1 - LEVEL) / 2

Ratio = tuple[Sequence[float], Sequence[float]]
"""Each person's count, and each person's total."""


def share(count: int, total: int) -> Estimate | None:
    """`count / total`, with Clopper and Pearson's exact interval."""
    if not total:
        return None
    low = scipy.special.betaincinv(count, total - count + 1, _TAIL) if count else 0
    high = scipy.special.betaincinv(count + 1, total - count, 1 - _TAIL) if count < total else 1
    return Estimate(count / total, float(low), float(high))


def rate(count: int, exposure: float) -> Estimate | None:
    """`count / exposure`, with the exact interval of a Poisson count."""
    if not exposure:
        return None
    low = scipy.special.gammaincinv(count, _TAIL) if count else 0
    high = scipy.special.gammaincinv(count + 1, 1 - _TAIL)
    return Estimate(count / exposure, float(low / exposure), float(high / exposure))


def median(values: Sequence[float]) -> Estimate | None:
    """The median, between two order statistics. Fewer than six values cannot bound it."""
    if not values:
        return None
    low, high = scipy.stats.quantile_test(values).confidence_interval(LEVEL)
    return Estimate(float(np.median(values)), *((None, None) if math.isnan(low + high) else (float(low), float(high))))


def paired_shares(gained: int, lost: int, total: int) -> Estimate | None:
    """The difference of two shares of the same `total`, with Bonett and Price's (2012) adjusted Wald interval."""
    if not total:
        return None
    up, down = (gained + 1) / (total + 2), (lost + 1) / (total + 2)
    low, high = scipy.stats.norm.interval(LEVEL, up - down, math.sqrt((up + down - (up - down) ** 2) / (total + 2)))
    return Estimate((gained - lost) / total, max(float(low), -1.0), min(float(high), 1.0))


def difference(first: Estimate | None, second: Estimate | None) -> Estimate | None:
    """`first - second`, its bounds recovered from theirs (Zou and Donner 2008) as if they were independent."""
    if first is None or second is None:
        return None
    value = first.value - second.value
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return Estimate(value, None, None)
    below = math.hypot(first.value - first.low, second.high - second.value)
    above = math.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - below, value + above)


def ratio_by_person(estimate: Estimate | None, ratio: Ratio, less: Ratio | None = None) -> Estimate | None:
    """Widen the interval of `sum(counts) / sum(totals)`, or of its difference from the same people's `less`."""
    columns = np.array([*ratio, *(less or ())], dtype=float)
    columns = columns[:, (columns[1::2] > 0).all(axis=0)]

    def of_people(drawn: NDArray[np.intp]) -> NDArray[np.float64]:
        sums = columns[:, drawn].sum(axis=-1)
        return np.asarray(sums[0] / sums[1] - (sums[2] / sums[3] if less else 0))

    return _widened(estimate, columns.shape[1], of_people)


def median_by_person(values: Sequence[Sequence[float]]) -> Estimate | None:
    """The median of everyone's values, given person by person."""
    people = [own for own in values if own]

    def of_people(drawn: NDArray[np.intp]) -> NDArray[np.float64]:
        medians = [np.median([value for person in row for value in people[person]]) for row in np.atleast_2d(drawn)]
        return np.reshape(medians, drawn.shape[:-1])

    return _widened(median([value for own in people for value in own]), len(people), of_people)


def _widened(
    estimate: Estimate | None, people: int, statistic: Callable[[NDArray[np.intp]], NDArray[np.float64]]
) -> Estimate | None:
    """`statistic` takes draws of people, by their numbers along the last axis."""
    if estimate is None or estimate.low is None or estimate.high is None or people < 2:
        return estimate
    low, high = scipy.stats.bootstrap(
        (np.arange(people),),
        lambda drawn, axis: statistic(drawn.astype(np.intp)),
        n_resamples=RESAMPLES,
        confidence_level=LEVEL,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(estimate.value, min(estimate.low, float(low)), max(estimate.high, float(high)))
