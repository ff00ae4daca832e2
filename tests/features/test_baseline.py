import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ictal.features.baseline import LAG_HOPS, MEMORY_HOPS, Baseline

HOPS = 400
SPANS = st.lists(st.tuples(st.integers(0, HOPS), st.integers(1, 60)), max_size=3)


def within(spans):
    return np.array([any(start <= hop < start + length for start, length in spans) for hop in range(HOPS)])


def quantiles(levels, frozen):
    """Of one derivation: the first hops join at once, and later ones after the lag unless that hop is frozen."""
    joined, result = [], np.full((3, *levels.shape), np.nan)
    for hop in range(len(levels)):
        seeding = len(joined) < 16
        level = levels[hop if seeding else hop - LAG_HOPS]
        if not np.isnan(level[0]) and (seeding or (hop >= LAG_HOPS and not frozen[hop])):
            joined.append(level)
        if joined:
            ordered = np.sort(joined[-MEMORY_HOPS:], axis=0)
            result[:, hop] = ordered[np.floor(np.multiply((0.2, 0.5, 0.9), len(ordered) - 1) + 0.5).astype(int)]
    return result


@settings(max_examples=10)
@given(SPANS, SPANS, st.lists(st.integers(1, HOPS - 1), max_size=8, unique=True))
def test_the_quantiles_are_those_of_sorting_afresh(missing, frozen, cuts):
    levels = np.random.default_rng(0).normal(size=(HOPS, 2, 3)).round(1).astype(np.float32)  # with ties
    levels[within(missing), 0], frozen = np.nan, within(frozen)
    baseline = Baseline(2, 3)
    pieces = map(baseline.push, np.split(levels, sorted(cuts)), np.split(frozen, sorted(cuts)))
    result = np.concatenate(list(pieces), axis=1)
    for row in range(2):
        np.testing.assert_array_equal(result[:, :, row], quantiles(levels[:, row], frozen))


def test_a_lasting_rise_becomes_the_baseline_unless_it_is_frozen():
    levels = (np.arange(HOPS) >= 60).astype(np.float32).reshape(-1, 1, 1)
    assert Baseline(1, 1).push(levels, within([]))[:, -1].min() == 1
    assert Baseline(1, 1).push(levels, within([(70, HOPS)])).max() == 0
