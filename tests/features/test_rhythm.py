import numpy as np
import pytest
from scipy.stats import kurtosis, skew

from ictal.features import rhythm

RATE = 86.805
TIME = np.arange(rhythm.SAMPLES) / RATE
NOISE = np.random.default_rng(0).standard_t(4, rhythm.SAMPLES) * 30


def measure(signal):
    return dict(zip(rhythm.NAMES, rhythm.measure(np.array([signal], np.float32), RATE)[0], strict=True))


def microvolts(level):
    return np.exp(level) - 0.2


@pytest.mark.parametrize(("hz", "band"), [(2.6, "2hz"), (3.9, "4hz"), (7.1, "7hz"), (12, "12hz"), (21, "21hz")])
def test_a_sine_gives_its_rms_and_its_frequency(hz, band):
    found = measure(100 * np.sin(2 * np.pi * hz * TIME))
    assert max(rhythm.BANDS, key=found.get) == band
    assert np.linalg.norm([microvolts(found[name]) for name in rhythm.BANDS]) == pytest.approx(100 / 2**0.5, rel=0.02)
    assert np.exp([found["centroid"], found["peak"]]) == pytest.approx(hz, rel=0.05)
    assert np.exp([found["beat"], found["fast_beat"]]) == pytest.approx(hz, rel=0.06)
    assert min(found["periodicity"], found["antiphase"], found["peakedness"]) > 0.85


def test_sizes_and_moments_are_numpys_and_scipys():
    found = measure(NOISE)
    for prefix, name, signal in (("", "size", NOISE), ("slope_", "slope", np.diff(NOISE))):
        parts = np.abs(signal[-344:]).reshape(8, -1).mean(axis=1)
        assert microvolts(found[name]) == pytest.approx(parts[-2:].mean(), rel=1e-4)
        assert microvolts(found[f"sustained_{name}"]) == pytest.approx(parts.min(), rel=1e-4)
        assert microvolts(found[f"{prefix}kurtosis"]) == pytest.approx(kurtosis(signal[-344:], fisher=False), rel=0.05)
    assert found["asymmetry"] == pytest.approx(abs(skew(np.diff(NOISE)[-344:])), abs=0.02)


def test_noise_has_no_rhythm():
    found = measure(NOISE)
    assert max(found["periodicity"], found["fast_periodicity"], found["peakedness"]) < 0.35


def test_polarity_changes_nothing_and_gain_only_the_levels():
    plain, louder = measure(NOISE), measure(3 * NOISE)
    assert measure(-NOISE) == plain
    for name in rhythm.LEVELS:
        assert microvolts(louder[name]) == pytest.approx(3 * microvolts(plain[name]), rel=1e-4)
    for name in rhythm.SHAPES:
        assert louder[name] == pytest.approx(plain[name], abs=1e-4)


@pytest.mark.parametrize("signal", [0 * TIME, 0 * TIME + 500, 1e9 * np.sign(NOISE), 1e9 * (TIME == 0)], ids=range(4))
def test_odd_signals_give_finite_measures(signal):
    assert np.isfinite(list(measure(signal).values())).all()
