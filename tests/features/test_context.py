import numpy as np
import pytest

from ictal.features import rhythm
from ictal.features.baseline import Baseline
from ictal.features.sets.context import MEASURES, RecentPast, context_names

HOPS = 60


@pytest.fixture
def measures():
    measures = np.random.default_rng(0).uniform(1, 3, (HOPS, 2, len(MEASURES))).astype(np.float32)
    measures[30:34, 0] = np.nan
    return measures


def inputs(measures, cuts=()):
    context = RecentPast([""] * measures.shape[1])
    return np.concatenate([context.push(piece, np.zeros(len(piece), bool)) for piece in np.split(measures, cuts)])


def running(series, hops, statistic):
    """Over the hops that have a value among the last `hops`."""
    recent = (series[max(hop + 1 - hops, 0) : hop + 1] for hop in range(len(series)))
    return np.array([np.nan if np.isnan(some[-1]) else statistic(some[~np.isnan(some)]) for some in recent])


def test_the_inputs_are_what_their_names_say(measures):
    found = dict(zip(context_names(), inputs(measures)[:, 0].T, strict=True))
    given = dict(zip(MEASURES, measures[:, 0].T, strict=True))

    def usual(name):
        short = running(given[name], 3, np.mean).astype(np.float32)
        return Baseline(1, 1).push(short.reshape(-1, 1, 1), np.zeros(HOPS, bool))[..., 0, 0]

    def excess(hops, statistic):
        return np.array([running(given[band], hops, statistic) - usual(band)[1] for band in rhythm.BANDS])

    low, median, high = usual("size")
    expected = {
        "amplitude2": given["amplitude2"],
        "change_frequency1": np.log((given["recent_frequency1"] + 0.1) / (given["frequency1"] + 0.1)),
        "level_size": running(given["size"], 3, np.mean),
        "rise_size": running(given["size"], 8, np.mean) - median,
        "rise_now_size": given["size"] - median,
        "beyond_size": running(given["size"], 3, np.mean) - high,
        "range_size": high - low,
        "excess_top_least": excess(5, np.min)[1:].max(axis=0),
        "excess_mid_8s": excess(8, np.mean)[1:5].mean(axis=0),
        "excess_tilt_3s": excess(3, np.mean)[1:].max(axis=0) - excess(3, np.mean)[0],
        "beat_now": given["beat"],
        "periodicity_8s": running(given["periodicity"], 8, np.mean),
        "jitter_peak": running(given["peak"], 8, lambda some: np.abs(np.diff(some)).sum() / max(len(some) - 1, 1)),
    }
    usable = ~np.isnan(given["size"])
    for name, values in expected.items():
        np.testing.assert_allclose(found[name][usable], values[usable], atol=1e-5, err_msg=name)


def test_a_hop_without_measures_spoils_no_other(measures):
    np.testing.assert_array_equal(np.isfinite(inputs(measures)).all(axis=2), ~np.isnan(measures[..., 0]))


def test_neither_cuts_nor_other_derivations_change_an_input(measures):
    np.testing.assert_array_equal(inputs(measures[:, :1], cuts=[1, 2, 17, 31, 50]), inputs(measures)[:, :1])


def test_no_input_tells_the_time_on_a_steady_signal(measures):
    steady = inputs(np.tile(measures[:1], (400, 1, 1)))
    np.testing.assert_allclose(steady, np.broadcast_to(steady[0], steady.shape), atol=1e-6)
