from itertools import pairwise

import mne
import numpy as np
import pytest
import wfdb
from hypothesis import given, settings
from hypothesis import strategies as st
from sleepecg import compare_heartbeats, detect_heartbeats

from ictal import InputError, denoise_ecg
from ictal.ecg.denoise import Denoiser
from tests.ecg.hearts import ARRHYTHMIAS, RATE, arrhythmia, band_pass, heart, high_pass, record, sinus, snr, white

CLEAN = heart(sinus(40), 40)
NOISY = CLEAN + white(CLEAN, 3)


def recorded(data, kind, clean, decibels):
    if kind == "white":
        return white(clean, decibels)
    noise = record(data, f"noise/{kind}", 360, clean.shape[1] / 360)[0][: len(clean)]
    return noise * (clean.std(axis=1) / noise.std(axis=1))[:, None] * 10 ** (-decibels / 20)


def marked(data, name, kinds):
    """The samples of the annotated beats in the 90 s from 900 s."""
    marks = wfdb.read_annotations(data / f"ecg/mitdb/{name}.atr", start=900 * 360, stop=990 * 360)
    return marks.sample[np.isin(marks.symbol, list(kinds))] - 900 * 360


def size(clean, result, at, rate=RATE):
    beat = slice(round((at - 0.1) * rate), round((at + 0.35) * rate))
    return result[beat] @ clean[beat] / (clean[beat] @ clean[beat])


@pytest.mark.parametrize("kind", ["white", "ma", "em"])
@pytest.mark.parametrize(("name", "leads"), [("101", 1), ("119", 2)])
def test_real_leads_come_out_3_db_above_a_band_pass(data, name, leads, kind):
    clean, rate = record(data, f"mitdb/{name}", 900, 60)
    gains = []
    for decibels in (0, 6):
        noisy = clean[:leads] + recorded(data, kind, clean[:leads], decibels)
        for lead, ours, usual in zip(clean, denoise_ecg(noisy, rate), band_pass(noisy, rate), strict=False):
            gains.append(snr(lead, ours, rate) - snr(lead, usual, rate))
    assert np.mean(gains) > 3


@pytest.mark.parametrize("rate", [100, 173.61, 512, 2048])
def test_it_helps_at_any_rate(rate):
    clean = heart(sinus(30), 30, rate=rate)
    noisy = clean + white(clean, 0)
    assert snr(clean, denoise_ecg(noisy, rate), rate) > snr(clean, band_pass(noisy, rate), rate) + 3


def test_unit_and_polarity_do_not_matter():
    usual = denoise_ecg(NOISY, RATE)
    for scale in (1e-6, -1e3):
        np.testing.assert_allclose(denoise_ecg(NOISY * scale, RATE) / scale, usual, atol=1e-9)


def test_offset_and_drift_are_removed():
    drift = 300 + np.sin(2 * np.pi * 0.05 * np.arange(len(CLEAN)) / RATE)
    assert snr(CLEAN[: -2 * RATE], denoise_ecg(CLEAN + drift, RATE)[: -2 * RATE]) > 25


@pytest.mark.parametrize("name", ["mitdb/100", "mitdb/101", "mitdb/119", "ptb/s0010_re"])
def test_every_clean_lead_comes_back(data, name):
    clean, rate = record(data, name, 0, 90)
    for lead, result in zip(clean, denoise_ecg(clean, rate), strict=True):
        assert snr(lead, result, rate) > 25


def test_normal_beats_are_not_taken_for_the_ectopic_ones_that_came_first(data):
    clean, rate = record(data, "mitdb/119", 1080, 30)
    assert snr(clean[0], denoise_ecg(clean[0], rate), rate) > 25


def test_a_few_bad_seconds_at_the_start_do_not_open_the_gate(data):
    clean, rate = record(data, "mitdb/101", 120, 60)
    assert snr(clean[0], denoise_ecg(clean[0], rate), rate) > 25


def rhythms():
    generator = np.random.default_rng(0)
    pairs = np.cumsum(np.tile([1.1, 0.5], 25) + generator.normal(0, 0.04, 50)).reshape(-1, 2)
    yield pairs[:, 0], dict.fromkeys(pairs[:, 1], 4.0)
    yield pairs[:, 0], dict(zip(pairs[:, 1], generator.uniform(-2, 2, 25), strict=True))
    yield np.cumsum(generator.uniform(0.35, 1.2, 60)), {}
    yield sinus(40, 1.9), {}
    yield sinus(15), dict.fromkeys(np.arange(17, 40, 0.3), 1.5)


@pytest.mark.parametrize("rhythm", [*rhythms()], ids=["bigeminy", "multiform", "irregular", "slow", "ventricular run"])
def test_an_arrhythmia_is_not_taken_for_noise(rhythm):
    clean = heart(rhythm[0], 40, rhythm[1])
    assert snr(clean, denoise_ecg(clean, RATE)) > 25


@pytest.mark.parametrize("name", ARRHYTHMIAS)
@pytest.mark.parametrize("noise", ["white", "slow"])
def test_waves_that_are_not_locked_to_the_beats_survive_noise_as_they_do_a_band_pass(name, noise):
    clean, waves = arrhythmia(name, 40)
    added = white(clean, 0) if noise == "white" else high_pass(np.convolve(white(clean, 0), np.hanning(15), "same"))
    noisy = clean + added * clean.std() / added.std()
    lost, waves = (band_pass(noisy) - denoise_ecg(noisy, RATE))[10 * RATE :], waves[10 * RATE :]
    assert lost @ waves / (waves @ waves) < 0.15


def test_the_p_waves_from_before_a_block_began_do_not_vouch_for_templates_later():
    time = np.arange(75 * RATE) / RATE
    block, waves = arrhythmia("block at 55 a minute", 75, seed=2)
    clean = np.where(time < 35, heart(sinus(75), 75, p_wave=0.15), block)
    noisy = clean + white(clean, 0)
    lost, waves = (band_pass(noisy) - denoise_ecg(noisy, RATE))[time > 45], waves[time > 45]
    assert lost @ waves / (waves @ waves) < 0.05


def test_a_raw_comes_back_as_a_copy_with_only_its_ecg_cleaned():
    samples = np.array([white(CLEAN, 0) * 1e-4, NOISY * 1e-3, NOISY * 2e-3])
    raw = mne.io.RawArray(samples, mne.create_info(["Cz", "EKG", "chest"], RATE, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations([3], [1], ["cough"]))
    clean = denoise_ecg(raw)
    np.testing.assert_array_equal(raw.get_data(), samples)
    np.testing.assert_array_equal(clean.get_data(), [samples[0], denoise_ecg(samples[1], RATE), samples[2]])
    assert clean.annotations == raw.annotations
    assert (denoise_ecg(raw, ecg="chest").get_data() != samples).any(axis=1).tolist() == [False, False, True]
    with pytest.raises(InputError, match=r"ecg=.*Cz"):
        denoise_ecg(raw.copy().pick("Cz"))
    with pytest.raises(InputError, match="250 Hz"):
        denoise_ecg(raw, 100)
    with pytest.raises(InputError, match="sampling_rate"):
        denoise_ecg(NOISY)


@pytest.mark.parametrize("ectopic_size", [1.5, -0.7])
@pytest.mark.parametrize("interpolated", [False, True])
def test_a_lone_ectopic_beat_survives_noise(ectopic_size, interpolated):
    beats = sinus(40, 1.0)
    at = beats[30] + 0.5
    clean = heart(beats if interpolated else np.delete(beats, 31), 40, {at: ectopic_size})
    assert size(clean, denoise_ecg(clean + white(clean, 3), RATE), at) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("kind", ["white", "ma", "em"])
def test_frequent_ectopic_beats_keep_their_shape(data, kind):
    clean, rate = record(data, "mitdb/119", 900, 90)
    result = denoise_ecg((clean + recorded(data, kind, clean, 6))[0], rate)
    sizes = [size(clean[0], result, place / rate, rate) for place in marked(data, "119", "V")]
    assert len(sizes) > 10
    np.testing.assert_allclose(sizes, 1, atol=0.3)


def test_a_jolt_on_its_t_wave_does_not_shrink_a_ventricular_beat():
    pairs = sinus(40, 1.8)
    clean = heart(pairs, 40, dict.fromkeys(pairs + 0.55, 1.5))
    jolt = heart([], 40, {pairs[16] + 0.77: 1.0})
    assert size(clean, clean + jolt, pairs[16] + 0.55) < 0.75
    assert size(clean, denoise_ecg(clean + jolt + white(clean, 0), RATE), pairs[16] + 0.55) > 0.85


@pytest.mark.parametrize("kind", ["white", "ma", "em"])
def test_beats_are_detected_no_worse(data, kind):
    clean, rate = record(data, "mitdb/101", 900, 90)
    noisy = (clean + recorded(data, kind, clean, 0))[0]
    before, after = (
        compare_heartbeats(detect_heartbeats(lead, rate), marked(data, "101", "NA"), 54)
        for lead in (noisy, denoise_ecg(noisy, rate))
    )
    assert len(after.FP) + len(after.FN) <= len(before.FP) + len(before.FN)


@pytest.mark.parametrize("loose", [False, True])
def test_no_beat_is_invented_in_a_pause_or_on_a_loose_lead(loose):
    beats = sinus(40)
    clean = heart(beats[(beats < 25) | (beats > 33)], 40)
    noisy = clean + white(clean, 6)
    pause = slice(round(25.6 * RATE), round(32.6 * RATE))
    if loose:
        noisy[pause] = 0.1 * np.sin(2 * np.pi * 50 * np.arange(len(noisy))[pause] / RATE)
    assert np.abs(denoise_ecg(noisy, RATE)[pause]).max() < 0.2


def test_noise_that_begins_later_is_removed_and_a_lead_that_recovers_is_left_alone():
    clean = heart(sinus(110), 110)
    noisy = clean + white(clean, 0) * (np.abs(np.arange(len(clean)) / RATE - 55) < 15)
    result = denoise_ecg(noisy, RATE)
    assert snr(clean[42 * RATE : 69 * RATE], result[42 * RATE : 69 * RATE]) > 10
    assert snr(clean[75 * RATE :], result[75 * RATE :]) > 40


def test_blocks_join_without_jumps():
    slow = high_pass(np.convolve(white(CLEAN, 0), np.hanning(60), "same"))
    noisy = CLEAN + slow * CLEAN.std() / slow.std()
    steps = np.abs(np.diff(denoise_ecg(noisy, RATE) - CLEAN))[12 * RATE - 1 :]
    hop = round(1.2 * RATE)
    assert steps[::hop].mean() < 2 * steps.mean()


@pytest.fixture(scope="module")
def uncut():
    return denoise_ecg(NOISY[None, :4000], RATE)


@settings(max_examples=8)
@given(st.lists(st.integers(0, 4000), max_size=6))
def test_chunks_change_nothing_and_no_sample_is_held_for_3_s(uncut, cuts):
    leads, denoiser, blocks = NOISY[None, :4000], Denoiser(1, RATE), []
    edges = [0, *sorted(cuts), 4000]
    for start, stop in pairwise(edges):
        blocks += denoiser.push(leads[:, start:stop])
        assert stop - sum(block.shape[1] for block in blocks) <= 2.5 * RATE
    np.testing.assert_array_equal(np.hstack(blocks + denoiser.flush()), uncut)


def test_missing_samples_stay_missing_and_spoil_no_others():
    holed = np.array([NOISY, NOISY, np.zeros_like(NOISY)])
    holed[0, 20 * RATE : 21 * RATE], holed[0, 7000], holed[1] = np.nan, np.inf, np.nan
    result = denoise_ecg(holed, RATE)
    np.testing.assert_array_equal(np.isnan(result), ~np.isfinite(holed))
    assert snr(CLEAN[20 * RATE :], result[0, 20 * RATE :]) > 12
    assert not result[2].any()


@pytest.mark.parametrize("shape", [(0,), (1,), (2, 0), (2, 5), (1, 300), (3, 626)])
@pytest.mark.filterwarnings("error")
def test_short_input_keeps_its_shape(shape):
    result = denoise_ecg(np.random.default_rng(0).integers(-99, 99, shape), RATE)
    assert result.shape == shape
    assert np.isfinite(result).all()


@pytest.mark.parametrize(
    ("leads", "rate", "remedy"),
    [(np.zeros((900, 2)), RATE, "transpose"), (CLEAN, 30, "64"), (CLEAN, np.nan, "64"), (["a"], RATE, "numbers")],
)
def test_bad_input_is_refused(leads, rate, remedy):
    with pytest.raises(InputError, match=remedy):
        denoise_ecg(leads, rate)
