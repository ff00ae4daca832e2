"""95 % confidence intervals.

Exact intervals take events as independent, but one person's seizures and artefacts resemble each other. A bootstrap
over people allows for that, yet collapses where people are few or alike. So each bound is the wider of the two.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from ictal.evaluation.results import Estimate

TAIL = 0.025
RESAMPLES = 2000


def share(count: int, total: int) -> Estimate | None:
    """`count / total`, with Clopper and Pearson's exact interval."""
    if not total:
        return None
    low = special.betaincinv(count, total - count + 1, TAIL) if count else 0
    high = special.betaincinv(count + 1, total - count, 1 - TAIL) if count < total else 1
    return Estimate(count / total, float(low), float(high))


def rate(count: int, exposure: float) -> Estimate | None:
    """`count / exposure`, with the exact interval of a Poisson count."""
    if not exposure:
        return None
    low = special.gammaincinv(count, TAIL) if count else 0
    high = special.gammaincinv(count + 1, 1 - TAIL)
    return Estimate(count / exposure, float(low / exposure), float(high / exposure))


def median(values: Sequence[float]) -> Estimate | None:
    """The median, between two order statistics. Fewer than six values cannot bound it."""
    if not values:
        return None
    ordered, middle = sorted(values), float(np.median(values))
    rank = int(np.sum(special.bdtr(np.arange(len(values)), len(values), 0.5) <= TAIL))
    return Estimate(middle, ordered[rank - 1], ordered[-rank]) if rank else Estimate(middle, None, None)


def ratio_by_person(estimate: Estimate | None, counts: Sequence[float], totals: Sequence[float]) -> Estimate | None:
    """Widen the interval of `sum(counts) / sum(totals)`, given each person's count and total."""
    draws = _draws(len(counts))
    drawn_counts, drawn_totals = draws @ counts, draws @ totals
    return _widen(estimate, drawn_counts[drawn_totals > 0] / drawn_totals[drawn_totals > 0])


def median_by_person(values: Sequence[Sequence[float]]) -> Estimate | None:
    """The median of everyone's values, given person by person."""
    pooled = [value for own in values for value in own]
    sizes = [len(own) for own in values if own]
    if len(sizes) < 2:
        return median(pooled)
    return _widen(median(pooled), [np.median(np.repeat(pooled, np.repeat(draw, sizes))) for draw in _draws(len(sizes))])


def _draws(people: int) -> NDArray[np.int64]:
    """How often each person is drawn in each bootstrap sample."""
    return np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), RESAMPLES)


def _widen(estimate: Estimate | None, resampled: ArrayLike) -> Estimate | None:
    if estimate is None or estimate.low is None or estimate.high is None:
        return estimate
    low, high = np.quantile(np.asarray(resampled, dtype=float), [TAIL, 1 - TAIL])
    return Estimate(estimate.value, min(estimate.low, float(low)), max(estimate.high, float(high)))
