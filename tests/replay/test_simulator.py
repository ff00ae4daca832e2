import numpy as np
import pytest
from scipy.signal import find_peaks, welch

from ictal.replay.simulator import Simulation

DEMO = Simulation()
LABELS = [channel.label for channel in DEMO.layout.channels]


@pytest.fixture(scope="module")
def signal():
    samples = DEMO.samples()
    return lambda label, start, end: samples[LABELS.index(label), start * 256 : end * 256]


def power(samples, low, high):
    hz, density = welch(samples, 256, nperseg=512)
    return density[(hz >= low) & (hz <= high)].mean()


def peak_hz(samples):
    hz, density = welch(samples, 256, nperseg=512)
    return hz[density.argmax()]


def test_the_background_falls_with_frequency_and_has_alpha_at_the_back(signal):
    assert (
        power(signal("Fz", 0, 45), 1, 3) > 3 * power(signal("Fz", 0, 45), 5, 7) > 9 * power(signal("Fz", 0, 45), 20, 30)
    )
    assert peak_hz(signal("O2", 0, 45)) == pytest.approx(10, abs=0.6)
    assert power(signal("O2", 0, 45), 9, 11) > 10 * power(signal("Fz", 0, 45), 9, 11)


def test_blinks_are_large_and_frontal(signal):
    assert min(signal("Fp1", 0, 45).max(), signal("Fp2", 0, 45).max()) > 80 > signal("Cz", 0, 45).max()


def test_the_seizure_begins_on_the_left_then_slows_spreads_and_ends(signal):
    assert signal("T3", 52, 58).std() > 4 * signal("T4", 52, 58).std()
    assert peak_hz(signal("T3", 51, 57)) >= 6 and 2 <= peak_hz(signal("T3", 85, 91)) <= 3.5
    assert signal("F8", 80, 90).std() > 2 * signal("F8", 50, 60).std()
    assert signal("T3", 95, 105).std() < signal("T3", 80, 90).std() / 2 and peak_hz(signal("T3", 95, 105)) < 2.5


def test_the_heart_speeds_up(signal):
    before, during = (len(find_peaks(signal("ECG", start, start + 30), height=600)[0]) * 2 for start in (10, 62))
    assert before == pytest.approx(68, abs=3) and during == pytest.approx(120, abs=3)


@pytest.mark.parametrize(("rate", "channels"), [(64, 1), (173.61, 8), (2000, 32), (128, 256)])
def test_any_shape_is_the_same_however_it_is_cut(rate, channels):
    simulation = Simulation(sampling_rate=rate, channels=channels, duration=5, seizures=((1, 4),))
    samples, chunks = simulation.samples(), list(simulation.chunks(0.37))
    assert samples.shape == (channels + 1, round(5 * rate)) and np.abs(samples).max() < 1500
    assert len({channel.label for channel in simulation.layout.channels}) == channels + 1
    np.testing.assert_array_equal(np.hstack([chunk.samples for chunk in chunks]), samples)
    assert chunks[1].start == chunks[0].samples.shape[1] / rate


def test_another_seed_is_another_patient():
    first, second = (Simulation(duration=8, seed=seed).samples()[0] for seed in (0, 1))
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.5


def test_a_year_of_signal_starts_without_being_made():
    assert next(Simulation(duration=365 * 86400).chunks(1)).samples.shape == (20, 256)
