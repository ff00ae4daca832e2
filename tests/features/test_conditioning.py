import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, freqz, lfilter

from ictal.features.conditioning import Conditioner

RATE, BAND = 86.805, (0.8, 26.0)
DELAY_S = 5 / BAND[1]  # half the low-pass kernel


def condition(raw, input_rate, output_rate=RATE, band=BAND, cuts=()):
    raw = np.atleast_2d(raw).astype(float)
    conditioner = Conditioner(len(raw), input_rate, output_rate, band)
    needed = conditioner.needed(np.arange(1, round(raw.shape[1] / input_rate * output_rate) + 2))
    pieces = [
        conditioner.push(piece, np.count_nonzero(needed <= conditioner.consumed + piece.shape[1]))
        for piece in np.split(raw, sorted(cuts), axis=1)
    ]
    return np.concatenate(pieces, axis=1).squeeze()


def mend(raw):
    return condition(raw, 100, 100, None)


def sine(hz, rate, seconds=12):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)


@pytest.fixture
def noise():
    return np.random.default_rng(0).normal(0, 20, 1000)


@pytest.mark.parametrize("rate", [64, 100, 173.61, 256, 500.6, 2048])
@pytest.mark.parametrize("hz", [1, 7, 19])
def test_every_rate_gives_the_delayed_sine_through_scipys_high_pass(rate, hz):
    result = condition(sine(hz, rate), rate)
    time = np.arange(result.size) / RATE
    (response,) = freqz(*butter(2, BAND[0], "high", fs=RATE), [hz], fs=RATE)[1]
    expected = (response * np.exp(2j * np.pi * hz * (time - DELAY_S))).imag
    np.testing.assert_allclose(result[time > 4], expected[time > 4], atol=2e-3)


def test_the_high_pass_is_scipys_from_the_first_sample(noise):
    low_passed = condition(noise, 256, 100, None)
    expected = lfilter(*butter(2, 0.8, "high", fs=100), low_passed)
    np.testing.assert_allclose(condition(noise, 256, 100, (0.8, 42.0)), expected, atol=1e-9)


@pytest.mark.parametrize("rate", [125, 128, 250, 1000])
@pytest.mark.parametrize("hz", [50, 60])
@pytest.mark.parametrize("microvolts", [100, 20_000])
def test_hum_of_any_size_is_70_db_down(rate, hz, microvolts):
    assert np.abs(condition(microvolts * sine(hz, rate), rate)[400:]).max() < microvolts * 10 ** (-70 / 20)


def test_a_dc_offset_leaves_no_transient(noise):
    np.testing.assert_allclose(condition(noise + 61_000, 250), condition(noise, 250), atol=1e-6)


def test_a_signal_at_the_models_rate_is_only_shifted(noise):
    np.testing.assert_allclose(mend(noise), noise - noise[0])


@pytest.mark.parametrize("missing", [np.nan, np.inf, -np.inf, 1e30])
def test_a_dropout_is_mirrored_and_rejoined_without_a_step(noise, missing):
    raw = np.concatenate([noise[:400], np.full(100, missing), noise[500:] + 900])
    mended = mend(raw)
    np.testing.assert_allclose(mended[400:500], mended[398:298:-1])
    np.testing.assert_allclose(mended[500:] - mended[499], raw[500:] - raw[500], atol=1e-9)


def test_a_leap_to_a_rail_and_back_is_taken_out(noise):
    noise[400:450] = 187_500
    assert np.abs(mend(noise)).max() < 200


def test_a_held_level_keeps_extrema_for_the_splines(noise):
    noise[400:] = 0
    held = mend(noise)[450:]
    assert np.ptp(held) <= 2
    assert np.count_nonzero(np.diff(np.sign(np.diff(held)))) > held.size / 3


@given(st.lists(st.integers(0, 1000), max_size=20), st.sampled_from([64, 100, 256, 1000]))
def test_cuts_change_no_sample(cuts, rate):
    raw = np.random.default_rng(0).normal(0, 20, (2, 1000))
    raw[0, 200:300], raw[1, 500:600], raw[1, 700:] = np.nan, 5000, 0
    np.testing.assert_array_equal(condition(raw, rate, cuts=cuts), condition(raw, rate))


def test_no_output_depends_on_a_later_sample(noise):
    early = condition(noise[:600], 256)
    np.testing.assert_array_equal(condition(noise, 256)[: early.size], early)
