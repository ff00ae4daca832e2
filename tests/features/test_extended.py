import numpy as np
import pytest
from scipy import stats

from ictal.features.sets.extended import NAMES, extended_features
from ictal.model.recipe import Recipe

RECIPE = Recipe(sampling_rate=200, window=1000, hop=200, inputs="extended-1")
TIME = np.arange(1000) / 200


def features(signal):
    return dict(zip(NAMES, extended_features(np.atleast_2d(signal), RECIPE)[0], strict=True))


def test_a_sine_has_the_values_that_theory_gives():
    found, step = features(300 + 50 * np.sin(2 * np.pi * 6 * TIME)), 2 * np.pi * 6 / 200
    expected = {
        "rms": 50 / np.sqrt(2),
        "theta": 50 / np.sqrt(2),
        "theta_share": 1,
        "line_length": 2 * 50 * step / np.pi,
        "teager": 50 * np.sin(step),
        "mobility": 2 * np.pi * 6,
        "complexity": 1,
        "kurtosis": 1.5,
        "steadiness": 1,
        "frequency1": 6,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.01)
    assert found["rhythmicity"] > 1.9 and found["entropy"] < 0.2 and found["alpha_share"] < 0.05


def test_noise_is_no_rhythm_and_a_lone_spike_is_not_steady():
    noise = np.random.default_rng(0).normal(0, 10, 1000)
    assert features(noise)["rhythmicity"] < 0.3 and features(noise)["entropy"] > 0.85
    spiky = noise + 400 * np.exp(-(((TIME - 2.5) / 0.03) ** 2))
    found = features(spiky)
    assert (found["kurtosis"], found["skewness"]) == pytest.approx(
        (stats.kurtosis(spiky) + 3, stats.skew(spiky) + 0.01)
    )
    assert found["steadiness"] < 0.2 and found["least_rms"] == pytest.approx(10, rel=0.15)


def test_a_flat_window_and_no_window_do_no_harm():
    assert np.isfinite(list(features(np.zeros(1000)).values())).all()
    assert extended_features(np.empty((0, 1000)), RECIPE).shape == (0, len(NAMES))
