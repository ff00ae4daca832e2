import numpy as np
import pytest

from ictal import InputError, emd
from tests.features.reference import bonn_windows, eeg_like, pyemd_imfs


def assert_matches_pyemd(signal, sifts):
    np.testing.assert_allclose(emd(signal, sifts=sifts), pyemd_imfs(signal, sifts), rtol=0, atol=1e-6 * signal.std())


@pytest.mark.parametrize(("sifts", "step"), [(1, 10), (8, 20), (30, 100)])
def test_imfs_of_real_eeg_are_pyemds_to_a_millionth_of_the_rms(data, sifts, step):
    for window in bonn_windows(data, step):
        assert_matches_pyemd(window, sifts)


@pytest.mark.parametrize("samples", [255, 1000, 4097])
def test_imfs_of_rounded_noise_are_pyemds(samples):
    for window in eeg_like(2, samples).round():
        assert_matches_pyemd(window, 8)


def test_short_signals_with_plateaus_meet_every_rule_for_the_ends_as_in_pyemd():
    random = np.random.default_rng(0)
    for trial in range(400):
        levels = random.normal(size=random.integers(4, 40))
        assert_matches_pyemd(np.repeat(levels, random.integers(1, 2 + trial % 3, len(levels))), 1 + trial % 2)


def test_two_tones_are_separated_fastest_first():
    time = np.arange(4097) / 1000
    fast, slow = np.sin(2 * np.pi * 30 * time), 2 * np.sin(2 * np.pi * 4 * time)
    np.testing.assert_allclose(emd(fast + slow)[:2, 800:-800], [fast[800:-800], slow[800:-800]], atol=0.1)


@pytest.mark.parametrize("signal", [np.zeros(500), np.arange(500), np.hanning(500), [1.0], [1, 2], []])
def test_a_signal_without_oscillation_has_zeros_for_imfs_and_its_residue_is_left_out(signal):
    np.testing.assert_array_equal(emd(signal), np.zeros((5, len(signal))), strict=True)


@pytest.mark.parametrize("scale", [1e-200, 1e-6, -1, 1e200])
def test_the_unit_does_not_matter(scale):
    signal = eeg_like(1)[0]
    np.testing.assert_allclose(emd(scale * signal) / scale, emd(signal), atol=1e-9)


def test_any_batch_shape_gives_each_signals_own_imfs_and_leaves_the_input_alone():
    signals = eeg_like(6, 300).reshape(2, 3, 300)
    signals.flags.writeable = False
    imfs = emd(signals, n_imfs=3)
    assert imfs.shape == (2, 3, 3, 300)
    np.testing.assert_array_equal(imfs[1, 2], emd(signals[1, 2].tolist())[:3])


@pytest.mark.parametrize(
    ("signal", "options", "message"),
    [
        ([0, np.nan, 1], {}, "NaN"),
        (3.0, {}, "shape"),
        (["a", "b"], {}, "real numbers"),
        ([1j, 2], {}, "real numbers"),
        ([[1, 2], [1]], {}, "differ in length"),
        ([1, 2], {"sifts": 0}, "sifts"),
        ([1, 2], {"n_imfs": 2.5}, "n_imfs"),
    ],
)
def test_bad_input_is_refused(signal, options, message):
    with pytest.raises(InputError, match=message):
        emd(signal, **options)
