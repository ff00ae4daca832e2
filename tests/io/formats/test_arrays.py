import numpy as np
import pytest
from scipy.io import savemat

from ictal.errors import InputError
from tests.io.builders import labels, noise, read, roles

SAMPLES = np.array([noise(4, 200, seed) for seed in range(3)])
NAMES = ["Fp1", "F7", "T3"]


@pytest.mark.parametrize(
    "array",
    [SAMPLES, SAMPLES.T, SAMPLES.T.copy(), np.asfortranarray(SAMPLES), SAMPLES[None].astype(">f4"), SAMPLES[0]],
)
def test_an_array_is_read_whichever_way_it_lies(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    recording, samples = read(tmp_path / "a.npy", rate=200)
    np.testing.assert_allclose(samples, SAMPLES[: len(samples)], rtol=1e-6)
    np.testing.assert_array_equal(recording.read(1, 2).samples, samples[:, 200:400])
    assert samples.size == array.size


@pytest.mark.parametrize(
    "variables",
    [
        {"night": SAMPLES.T, "Fs": 200, "labels": NAMES},
        {"segment_1": {"data": SAMPLES, "sampling_frequency": 200.0, "channels": np.array(NAMES, object)}},
        {
            "EEG": {
                "data": SAMPLES,
                "srate": 200,
                "times": np.arange(800) * 5.0,
                "chanlocs": [{"labels": n} for n in NAMES],
            }
        },
        {"eeg": SAMPLES / 1000, "unit": "mV", "t": np.arange(800) / 200, "ch_names": NAMES, "y": np.zeros(800)},
    ],
)
def test_a_matlab_file_tells_its_rate_and_labels(tmp_path, variables):
    savemat(tmp_path / "a.mat", variables)
    recording, samples = read(tmp_path / "a.mat")
    assert (recording.layout.sampling_rate, labels(recording)) == (200, NAMES)
    np.testing.assert_allclose(samples, SAMPLES)


def test_two_arrays_need_stream_and_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", before=SAMPLES, after=-SAMPLES, sfreq=200, more=np.array([print], object))
    with pytest.raises(InputError, match=r"--stream.*'before'.*'after'"):
        read(tmp_path / "a.npz")
    np.testing.assert_array_equal(read(tmp_path / "a.npz", stream="after")[1], -SAMPLES)


@pytest.mark.parametrize(
    ("array", "cause"),
    [(SAMPLES, "--rate"), (np.zeros((5, 3, 800)), "epochs"), (np.array([print]), "not plain numbers")],
)
def test_what_is_no_recording_is_named(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.npy")


def test_a_format_that_needs_an_extra_names_it(tmp_path, monkeypatch):
    (tmp_path / "a.mat").write_bytes(b"MATLAB 7.3 MAT-file")
    monkeypatch.setattr("ictal.io.formats.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pymatreader.*\[hdf5\]"):
        read(tmp_path / "a.mat")


@pytest.mark.parametrize(
    ("variables", "names"),
    [({"x": np.arange(800) / 200, "y": SAMPLES}, ["1", "2", "3"]), (dict(zip(NAMES, SAMPLES, strict=True)), NAMES)],
    ids=["x is the axis", "a variable to a channel"],
)
def test_the_samples_are_found_whatever_their_variables_are_called(tmp_path, variables, names):
    savemat(tmp_path / "a.mat", variables | {"fs": 200})
    recording, samples = read(tmp_path / "a.mat")
    assert labels(recording) == names
    np.testing.assert_array_equal(samples, SAMPLES)


def test_another_long_array_is_named(tmp_path):
    savemat(tmp_path / "a.mat", {"data": SAMPLES, "depth": SAMPLES, "fs": 200})
    assert "the samples are data, and not depth" in read(tmp_path / "a.mat")[0].notes[0]


@pytest.mark.parametrize(
    ("per_second", "stated", "kind"),
    [(1, 200, float), (1000, 200, float), (1, 100, float), *((count, 200, int) for count in (1, 200, 1000, 10**9))],
)
def test_saved_times_settle_the_rate_and_the_gaps(tmp_path, per_second, stated, kind):
    times = (np.r_[0:1600, 3600:5200] * per_second / 200).astype(kind)
    savemat(tmp_path / "a.mat", {"data": np.tile(SAMPLES, 4), "fs": stated, "times": times})
    recording, _ = read(tmp_path / "a.mat")
    assert (recording.layout.sampling_rate, recording.duration) == (200, pytest.approx(26))


@pytest.mark.parametrize("times", [np.arange(800) / 200, 1.7e9 + np.arange(800) // 200, np.r_[0:400, 900:1300] * 5])
def test_a_row_of_times_is_not_watched(tmp_path, times):
    np.save(tmp_path / "a.npy", np.vstack([times, SAMPLES]).T)
    recording, samples = read(tmp_path / "a.npy", rate=200)
    assert roles(recording) == ["other", "eeg", "eeg", "eeg"] and "channel 1 only rises" in recording.notes[0]
    np.testing.assert_allclose(samples[1:], SAMPLES)
