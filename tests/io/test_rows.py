import numpy as np
import pytest

from ictal.channels.options import SourceOptions
from ictal.io.finding import open_recording
from tests.io.builders import noise, read, roles, write_edf


def wave(rate):
    return 4000 + 50 * np.sin(2 * np.pi * 7 * np.arange(40 * rate) / rate)


@pytest.fixture
def mixed(tmp_path):
    pulse = np.arange(40.0) + 60
    signals = ("C3", wave(200), 200), ("C4", wave(128), 128), ("ECG", wave(500), 500), ("Pulse", pulse, 1, "bpm")
    return write_edf(tmp_path / "a.edf", *signals, ("Cz", noise(40, 10), 10))


def test_several_rates_come_at_the_rate_of_the_eeg(mixed):
    recording, samples = read(mixed)
    assert (recording.layout.sampling_rate, roles(recording)) == (200, ["eeg", "eeg", "ecg", "other", "other"])
    assert "only 10 Hz" in recording.notes[0]
    np.testing.assert_allclose(samples[:3, 20:-20], [wave(200)[20:-20]] * 3, atol=0.2)
    np.testing.assert_allclose(samples[:3], [wave(200)] * 3, atol=10)
    np.testing.assert_allclose(samples[3], np.repeat(np.arange(40) + 60, 200), atol=0.01)


def test_the_ecg_can_lead_instead(mixed):
    assert open_recording(mixed, SourceOptions(main="ecg")).layout.sampling_rate == 500


@pytest.mark.parametrize("seconds", [0.05, 7.3, 13])
def test_samples_do_not_depend_on_the_size_of_chunks(mixed, seconds):
    recording, whole = read(mixed)
    chunks = list(recording.chunks(seconds))
    assert [chunk.start for chunk in chunks] == pytest.approx(np.arange(len(chunks)) * seconds)
    np.testing.assert_array_equal(np.hstack([chunk.samples for chunk in chunks]), whole)


@pytest.mark.parametrize("declared", ["uV", ""])
def test_volts_are_never_taken_for_microvolts(tmp_path, declared):
    recording, samples = read(write_edf(tmp_path / "a.edf", ("Cz", noise(30) / 1e6, 128, declared)))
    assert "assuming volts" in recording.notes[0]
    np.testing.assert_allclose(samples[0], noise(30), atol=0.02)


def test_volts_are_found_in_a_recording_that_is_nearly_all_flat(tmp_path):
    volts = np.zeros(128 * 600)
    volts[128 * 70 : 128 * 100] = noise(30) / 1e6
    np.testing.assert_allclose(read(write_edf(tmp_path / "a.edf", ("Cz", volts)))[1][0], volts * 1e6, atol=0.02)


def test_options_override_roles_and_units(tmp_path):
    path = write_edf(tmp_path / "a.edf", ("AUX", noise(5) / 10), ("Fp1", noise(5)), ("F7", noise(5)))
    recording, samples = read(path, eeg=("aux",), ecg=("3",), unit="10uV")
    assert roles(recording) == ["eeg", "other", "ecg"]
    np.testing.assert_allclose(samples[0], noise(5), atol=0.02)


def test_a_rate_that_gives_way_to_the_files_own_is_named(tmp_path):
    write_edf(tmp_path / "a.edf", ("Cz", noise(10), 128))
    assert read(tmp_path / "a.edf", rate=100)[0].notes == (
        "--rate 100 is not used, as this file's rate is known to be 128 Hz",
    )
