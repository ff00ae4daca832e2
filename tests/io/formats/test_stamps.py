import numpy as np
import pytest

from ictal.io.formats.stamps import place


@pytest.mark.parametrize("true_rate", [100, 125, 240, 256, 500, 1000, 2048])
def test_stamps_settle_the_rate_and_keep_the_gaps(true_rate):
    stamps = 5000 + np.arange(150 * true_rate) / true_rate
    stamps[60 * true_rate :] += 30
    stamps += np.random.default_rng(0).uniform(0, 0.002, len(stamps))
    notes = []
    rate, segments = place(stamps, 250, notes)
    assert rate == true_rate and "declares 250 Hz" in notes[0]
    assert [(round(start, 1), first) for start, first, _ in segments] == [(0, 0), (90, 60 * true_rate)]


def test_a_clocks_drift_is_no_other_rate():
    notes = []
    assert (place(np.arange(50_000) / 500.6, 500, notes)[0], notes) == (500, [])


def test_the_users_rate_goes_before_the_stamps():
    assert place(np.arange(50_000) / 1000, 250, [], fixed=True) == (250, [(0, 0, 50_000)])
