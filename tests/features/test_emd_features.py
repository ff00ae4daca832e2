import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PyEMD import EMD

from ictal import InputError, emd, extract_features
from ictal.features.emd.features import envelope_with_recent, feature_names
from tests.features.reference import RATE, bonn_windows, eeg_like, features_of

both_sets = pytest.mark.parametrize("features", ["bandwidth", "envelope"])
TIME = np.arange(4097) / RATE
SAMPLE = np.arange(4097)
AWKWARD = {
    "flat": np.full(4097, 0.1),
    "monotonic": SAMPLE**2.0,
    "square": np.sign(np.sin(SAMPLE / 9)),
    "railed": np.clip(eeg_like(1)[0], -5, 5),
    "half flat": eeg_like(1)[0] * (SAMPLE > 2000),
    "one spike": 1.0 * (SAMPLE == 700),
    "huge spike": eeg_like(1)[0] + 1e30 * (SAMPLE == 700),
    "alternating": (-1.0) ** SAMPLE,
    "dying away": eeg_like(1)[0] * np.exp(-SAMPLE / 10),
}


def named(signal, rate, features):
    return dict(zip(feature_names(features), extract_features(signal, rate, features), strict=True))


def amplitude_modulated(time, depth, hertz):
    return (1 + depth * np.cos(2 * np.pi * hertz * time)) * np.cos(2 * np.pi * 20 * time)


def frequency_modulated(time, index, hertz):
    return np.cos(2 * np.pi * 20 * time + index * np.sin(2 * np.pi * hertz * time))


# At 173.61 Hz the samples miss the peaks of a 20 Hz carrier, and any EMD that takes its knots from samples adds
# about 0.25 Hz in quadrature to both bandwidths. At 1000 Hz that error is gone.
closed_form_rates = pytest.mark.parametrize(("rate", "floor"), [(RATE, 0.3), (1000, 0.05)])


def assert_bandwidths(signal, rate, floor, am, fm):
    found = named(signal, rate, "bandwidth")
    assert 0.99 * am <= found["am1"] <= 1.01 * np.hypot(am, floor)
    assert 0.99 * fm <= found["fm1"] <= 1.01 * np.hypot(fm, floor)


@closed_form_rates
@pytest.mark.parametrize(("depth", "hertz"), [(0.5, 2), (0.8, 2), (0.5, 3)])
def test_amplitude_modulation_has_its_closed_form_bandwidths(rate, floor, depth, hertz):
    signal = amplitude_modulated(np.arange(23.6 * rate) / rate, depth, hertz)
    assert_bandwidths(signal, rate, floor, depth * hertz / np.sqrt(2 + depth**2), 0)


@closed_form_rates
@pytest.mark.parametrize(("index", "hertz"), [(2, 1), (1, 2), (3, 1)])
def test_frequency_modulation_has_its_closed_form_bandwidths(rate, floor, index, hertz):
    signal = frequency_modulated(np.arange(23.6 * rate) / rate, index, hertz)
    assert_bandwidths(signal, rate, floor, 0, index * hertz / np.sqrt(2))


def test_the_envelope_set_gives_the_frequency_and_amplitude_of_each_tone():
    found = named(30 * np.sin(2 * np.pi * 15 * TIME) + 80 * np.sin(2 * np.pi * 2.3 * TIME), RATE, "envelope")
    tones = [found[name] for name in ("frequency1", "amplitude1", "frequency2", "amplitude2")]
    assert tones == pytest.approx([15, 30, 2.3, 80], rel=0.01)


@both_sets
@pytest.mark.parametrize("samples", [500, 1025, 1026, 2048, 4097, 6043])
def test_features_are_those_of_the_exact_emd_and_scipys_hilbert_transform(features, samples):
    windows = eeg_like(3, samples)
    expected = features_of(emd(windows), RATE)[features]
    np.testing.assert_allclose(extract_features(windows, RATE, features), expected, rtol=1e-3)


def test_on_real_eeg_float32_seldom_tips_a_near_tie_between_samples(data):
    windows = bonn_windows(data, 3)
    for features, expected in features_of(emd(windows), RATE).items():
        errors = np.abs(extract_features(windows, RATE, features) / expected - 1).max(axis=1)
        assert np.median(errors) < 1e-5
        assert np.mean(errors < 0.01) > 0.97


@pytest.mark.parametrize("recent", [1, 381, 384, 5000])
def test_recent_features_follow_those_of_the_whole_window(recent):
    windows = eeg_like(3, 2048)
    found = envelope_with_recent(windows, RATE / 2, recent, 4)
    np.testing.assert_array_equal(found[:, :10], extract_features(windows, RATE / 2, "envelope", sifts=4))
    expected = features_of(emd(windows, sifts=4), RATE / 2, recent)["envelope"]
    np.testing.assert_allclose(found[:, 10:], np.maximum(expected, 0), rtol=1e-3)


def test_recent_features_see_a_burst_at_the_end_and_none_at_the_start():
    tone = np.sin(2 * np.pi * 12 * TIME)
    ending, starting = (envelope_with_recent(tone * (1 + 9 * loud), RATE, 400, 4) for loud in (TIME > 21, TIME < 3))
    assert [ending[5], ending[15], starting[15]] == pytest.approx([1, 10, 1], rel=0.03)


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e-6, 0.06), (1, 3e6), (-1e30, 0), (1e-30, 0)])
def test_the_unit_and_an_offset_change_nothing_but_the_unit_of_amplitude(scale, offset):
    windows = eeg_like(4).round()
    for features, units in [("bandwidth", 1), ("envelope", np.repeat([1, abs(scale)], 5))]:
        moved = extract_features(scale * windows + offset, RATE, features)
        np.testing.assert_allclose(moved / units, extract_features(windows, RATE, features), rtol=1e-4)


@both_sets
def test_a_windows_features_are_the_same_bits_in_any_batch_and_on_any_thread(features, monkeypatch):
    monkeypatch.setattr("ictal.threads.thread_count", lambda: 3)
    windows = np.vstack([eeg_like(70), *AWKWARD.values()])
    alone = np.array([extract_features(window, RATE, features) for window in windows])
    order = np.random.default_rng(0).permutation(len(windows))
    np.testing.assert_array_equal(extract_features(windows[order], RATE, features), alone[order])


def test_overlapping_views_of_any_type_give_the_features_of_their_copies():
    views = sliding_window_view(eeg_like(2, 1500).astype(">i2"), 1024, axis=1)[:, ::100]
    copies = views.reshape(-1, 1024).astype(float)
    np.testing.assert_array_equal(extract_features(views, RATE), extract_features(copies, RATE).reshape(2, 5, 10))
    assert extract_features(copies[:0], RATE).shape == (0, 10)


@both_sets
@pytest.mark.parametrize("sifts", [1, 8, 100])
def test_awkward_windows_give_finite_features(features, sifts):
    found = dict(zip(AWKWARD, extract_features([*AWKWARD.values()], RATE, features, sifts=sifts), strict=True))
    assert [name for name, row in found.items() if not np.all((row >= 0) & (row < np.inf))] == []
    assert not np.any([found["flat"], found["monotonic"], found["one spike"]])


@both_sets
def test_pyemd_can_decompose_instead_with_its_own_stop_rule(features):
    window = eeg_like(1, 1024)[0]
    found = extract_features([window, np.ones(1024)], RATE, features, emd="pyemd")
    np.testing.assert_allclose(found[0], features_of(EMD().emd(window, max_imf=5)[:5], RATE)[features], rtol=1e-4)
    assert not found[1].any()


def test_a_processor_without_avx2_gives_the_same_features(tmp_path):
    windows = eeg_like(3)
    np.save(tmp_path / "windows.npy", windows)
    script = (
        f"import sys, ictal, numpy; numpy.save(sys.argv[1], ictal.extract_features(numpy.load(sys.argv[1]), {RATE}))"
    )
    generic = {**os.environ, "NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", script, tmp_path / "windows.npy"], env=generic, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "windows.npy"), extract_features(windows, RATE), rtol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"windows": [[0.0] * 99 + [np.inf]]}, "NaN or infinity"),
        ({"windows": np.zeros((4097, 2))}, "last axis"),
        ({"windows": np.broadcast_to(0, 2**22 + 1)}, "4194304"),
        ({"sampling_rate": 0}, "sampling rate"),
        ({"sampling_rate": np.nan}, "sampling rate"),
        ({"sampling_rate": "256"}, "sampling rate"),
        ({"features": "bandwith"}, "'bandwidth' or 'envelope'"),
        ({"emd": "rust"}, "'compiled' or 'pyemd'"),
        ({"sifts": -1}, "sifts"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        extract_features(**{"windows": np.zeros((1, 100)), "sampling_rate": RATE, **arguments})
