"""The inputs of `scalp`, against plain pandas and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import kurtosis

from ictal.detector.measurer import Measurer
from ictal.features import seconds
from ictal.features.emd.features import extract_features
from ictal.features.input_set import Windows, input_sets
from ictal.features.sets.head import amplified
from ictal.model.recipe import SCALP_RECIPE

HEAD = input_sets()["head-1"]
CAP = ["Fp1-F7", "F7-T7", "T7-P7", "P7-O1", "Fp2-F8", "F8-T8", "T8-P8", "P8-O2"]
TIME = np.arange(seconds.SAMPLES) / seconds.RATE_HZ


def measured(signal):
    return dict(zip(seconds.NAMES, seconds.measure(np.float32([signal]))[0], strict=True))


def noise(*shape, seed=0):
    return lfilter([8], [1, -0.9], np.random.default_rng(seed).normal(size=shape))


def made_measures(hops, rows, seed=0):
    return np.random.default_rng(seed).normal(2, 0.3, (hops, rows, len(seconds.NAMES) + 10)).astype(np.float32)


def inputs_of(measures, names, frozen=False):
    inputs = HEAD.context(names).push(measures, np.broadcast_to(frozen, len(measures)))
    return {name: inputs[..., column] for column, name in enumerate(HEAD.names)}


@pytest.mark.parametrize(("hertz", "band"), [(5, "5hz"), (7, "7hz"), (16, "16hz"), (35, "35hz")])
def test_a_wave_has_its_rms_in_its_band(hertz, band):
    levels = measured(100 * np.sin(2 * np.pi * hertz * TIME))
    assert np.exp(levels[band]) == pytest.approx(100 / np.sqrt(2), rel=0.05)
    assert max(levels[other] for other in seconds.BANDS if other != band) < levels[band] - 1.5


def test_a_rhythm_is_told_from_noise_and_its_frequency_found():
    rhythm, plain = measured(noise(512) + 80 * np.sin(2 * np.pi * 4 * TIME)), measured(noise(512))
    assert rhythm["periodicity"] > 0.8 > 0.4 > plain["periodicity"]
    assert np.exp([rhythm["beat"], rhythm["peak"]]) == pytest.approx(4, abs=0.3)


def test_a_burst_is_large_but_not_sustained():
    steady = noise(512)
    signal = steady * np.where(TIME > 3, 10, 1)
    burst = measured(signal)
    assert burst["size"] > measured(steady)["size"] + 2
    assert burst["sustained_size"] < measured(steady)["sustained_size"] + 0.5
    halved = signal.reshape(-1, 2).mean(axis=1)
    assert np.exp(burst["kurtosis"]) == pytest.approx(kurtosis([halved, -halved], None, fisher=False) + 0.2, rel=1e-3)


@pytest.mark.parametrize("gain", [0, 1e-6, -1, 1e7])
def test_any_size_or_polarity_gives_finite_measures(gain):
    values = list(measured(gain * noise(512)).values())
    assert np.isfinite(values).all()
    np.testing.assert_allclose(values, list(measured(-gain * noise(512)).values()), atol=1e-5)


def test_the_ten_features_are_those_of_the_window_when_they_were_last_renewed():
    samples = noise(40, 2, SCALP_RECIPE.window).astype(np.float32)
    windows = Windows(samples, np.full(40, SCALP_RECIPE.window), np.ones((40, 2), bool), np.arange(40))
    ten = HEAD.measure(SCALP_RECIPE, ["a", "b"])(windows)[..., -10:]
    halved = lfilter([0.25, 0.5, 0.25], 1, samples[16, 0])[2::2]
    expected = extract_features(halved, 64, "envelope", sifts=SCALP_RECIPE.sifts)
    np.testing.assert_allclose(ten[16:32, 0], np.tile(expected, (16, 1)), rtol=0.02)
    assert (ten[15, 0] != ten[16, 0]).all() and (ten[31, 0] != ten[32, 0]).all()


def test_the_recent_views_pass_over_seconds_without_measures():
    measures = made_measures(60, 1)
    measures[[20, 31, 32]] = np.nan
    inputs, size = inputs_of(measures, [""]), pd.Series(measures[:, 0, seconds.NAMES.index("periodicity")])
    for span in (3, 8, 16):
        expected = size.rolling(span, min_periods=1).mean().where(size.notna())
        np.testing.assert_allclose(inputs[f"periodicity_{span}s"][:, 0], expected, rtol=1e-5)


def test_the_baseline_is_the_quantiles_of_every_other_second_after_a_lag():
    measures = made_measures(700, 1)
    inputs = inputs_of(measures, [""])
    slope = inputs["slope_3s"][:, 0]
    for hop in (9, 30, 116, 117, 118, 300, 699):
        joined = slope[: max(hop // 4, 2 * (hop - 9) // 3, hop - 45) + 1 : 2][-120:]
        median, high = np.sort(joined)[[int((len(joined) - 1) * share + 0.5) for share in (0.5, 0.9)]]
        assert inputs["slope_rise_3s"][hop, 0] == pytest.approx(slope[hop] - median, abs=1e-5)
        assert inputs["slope_beyond_3s"][hop, 0] == pytest.approx(slope[hop] - high, abs=1e-5)


@pytest.mark.parametrize("frozen", [True, False])
def test_a_frozen_baseline_does_not_learn_a_lasting_change(frozen):
    measures = made_measures(600, 1)
    measures[200:] += 2
    rise = inputs_of(measures, [""], (np.arange(600) > 220) & frozen)["mid_rise_3s"][-1, 0]
    assert rise == pytest.approx(2 * frozen, abs=0.4)


def test_a_derivation_sees_its_neighbours_the_other_side_and_the_head():
    measures = made_measures(100, 8)
    measures[80:, 1:3] += 2  # F7-T7 and T7-P7
    measures[:, 7] = np.nan
    last = {name: values[-1] for name, values in inputs_of(measures, CAP).items()}
    assert last["head_mid_rise_3s"][:7] == pytest.approx(np.nanmean(last["mid_rise_3s"]), abs=1e-5)
    assert last["most_top_rise_3s"][0] == np.sort(last["top_rise_3s"])[1]
    assert last["focus_mid_rise_3s"][0] > 1.7
    assert last["near_fast_rise_3s"][0] > 1 > 0.4 > last["near_fast_rise_3s"][4]
    assert last["side_mid_rise_3s"][1] > 1.5 and last["side_mid_rise_3s"][5] < -1.5
    assert all(np.isnan(values[7]) and np.isfinite(values[:7]).all() for values in last.values())


def test_a_derivation_is_alone_whenever_no_other_can_be_judged():
    measures = made_measures(3, 2)
    measures[1, 0] = np.nan
    np.testing.assert_array_equal(inputs_of(measures, CAP[:2])["alone"], [[0, 0], [np.nan, 1], [0, 0]])


@pytest.mark.parametrize(
    ("hertz", "spikes", "expected"), [(3, 1, True), (3, 0, False), (1.2, 1, False), (10, 1, False)]
)
def test_only_sharp_waves_at_a_few_hertz_are_like_spike_and_wave(hertz, spikes, expected):
    phase = np.pi * hertz * TIME
    signal = 100 * np.sin(2 * phase) + 200 * spikes * np.sin(phase) ** 40
    assert measured(signal)["spike_wave"] == (pytest.approx(0.9, abs=0.1) if expected else pytest.approx(0, abs=0.5))


def test_unevenness_is_the_mean_change_of_the_slope_between_half_seconds():
    wave = 100 * np.sin(2 * np.pi * 8 * TIME)
    assert measured(wave)["unevenness"] < 0.02
    assert measured(wave * np.where(TIME % 1 < 0.5, 1, 1.5))["unevenness"] == pytest.approx(np.log(1.5), rel=0.15)


@pytest.mark.parametrize("labels", [["C3"], CAP, [""] * 40, [*CAP[:2], "LH1", "Cz"]])
def test_the_inputs_do_not_depend_on_how_the_signal_is_cut(labels):
    eeg = noise(len(labels), 200 * 40)

    def inputs(size):
        measurer = Measurer(SCALP_RECIPE, 200, labels)
        context = HEAD.context(measurer.setup.derivations)
        steps = [hops for at in range(0, eeg.shape[1], size) for hops in measurer.push(eeg[:, at : at + size])]
        return np.concatenate([context.push(hops.measures, np.zeros(len(hops.times), bool)) for hops in steps])

    whole = inputs(eeg.shape[1])
    assert np.isfinite(whole[3:]).all()
    np.testing.assert_array_equal(inputs(333), whole)


def test_amplified_inputs_are_those_of_the_amplified_signal():
    def inputs(eeg):
        (hops,) = Measurer(SCALP_RECIPE, 128, CAP).push(eeg)
        return HEAD.context(CAP).push(hops.measures, np.zeros(len(hops.times), bool))[-1]

    eeg = 10 * noise(len(CAP), 128 * 40)
    np.testing.assert_allclose(amplified(inputs(eeg), np.full(len(CAP), np.log(2))), inputs(2 * eeg), 0.01, 0.03)
