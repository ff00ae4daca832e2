import numpy as np
import pytest
from scipy import signal

from ictal.reports.filters import Filters

RATE = 1000
TIME = np.arange(20 * RATE) / RATE


def tone(hz):
    return 100 * np.sin(2 * np.pi * hz * TIME)[np.newaxis]


@pytest.mark.parametrize("low, high", [(1, 70), (0.5, 15), (5, 35)])
def test_they_are_the_analogue_filters_up_to_the_newest_sample(low, high):
    wave = tone(0.7) + tone(3.1) + tone(11.3) + 40 * TIME + 50_000
    zeros, poles = signal.butter(1, 2 * np.pi * low, "high", analog=True)
    more_zeros, more_poles = signal.butter(2, 2 * np.pi * high, analog=True)
    _, expected, _ = signal.lsim((np.polymul(zeros, more_zeros), np.polymul(poles, more_poles)), wave[0], TIME)
    shown = Filters(low, high, ()).apply(wave, RATE)[0]
    assert np.abs(shown - expected)[8 * RATE :].max() < 1


@pytest.mark.parametrize("notches, hz, kept", [((50,), 50, False), ((50,), 60, True), ((50, 60), 60, False)])
def test_a_notch_removes_its_own_hum(notches, hz, kept):
    left = Filters(1, 100, notches).apply(tone(hz), RATE)[0, RATE:].std()
    assert left > 55 if kept else left < 1


def test_fewer_samples_show_the_same_wave_without_aliases():
    filters = Filters(1, 100)
    thinned = filters.apply(tone(7) + tone(245), RATE, step=4)
    assert np.abs(thinned - filters.apply(tone(7), RATE)[:, ::4])[:, 500:-50].max() < 1


def test_what_is_missing_stays_missing_and_does_not_ring():
    level = np.full((2, 5000), 30_000.0)
    level[0, 2000:2500], level[1] = np.nan, np.inf
    shown = Filters().apply(level, RATE)
    assert (np.isnan(shown) == ~np.isfinite(level)).all()
    assert np.nanmax(np.abs(shown)) < 0.01
