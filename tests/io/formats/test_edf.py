from datetime import datetime

import numpy as np
import pyedflib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.errors import InputError
from ictal.io.finding import open_recording
from tests.io.builders import labels, noise, patch, read, roles, write_discontinuous, write_edf

A, B = noise(10, seed=1), noise(10, seed=2)


@pytest.fixture
def path(tmp_path):
    return write_edf(tmp_path / "a.edf", ("Fp1", A), ("F7", B))


@pytest.mark.parametrize("kind", [pyedflib.FILETYPE_EDFPLUS, pyedflib.FILETYPE_BDFPLUS])
def test_reads_what_edflib_writes(tmp_path, kind):
    path = tmp_path / ("a.bdf" if kind == pyedflib.FILETYPE_BDFPLUS else "a.edf")
    header = {"startdate": datetime(2020, 3, 4, 5, 6, 7), "annotations": [[2.5, 3, "Anfall ä"]]}
    signals = pyedflib.highlevel.make_signal_headers(["C3", "C4"], sample_frequency=128)
    pyedflib.highlevel.write_edf(str(path), [A, B], signals, header, file_type=kind)
    recording, samples = read(path)
    np.testing.assert_allclose(samples, pyedflib.highlevel.read_edf(str(path))[0], atol=1e-9)
    assert recording.annotations() == [(2.5, 3, "Anfall ä")]
    assert recording.layout.started == datetime(2020, 3, 4, 5, 6, 7)


def test_two_channels_with_one_label_keep_their_samples_and_dummies_are_not_watched(tmp_path):
    recording, samples = read(write_edf(tmp_path / "a.edf", ("T8-P8", A), ("-", A), ("T8-P8", B), ("-", B)))
    assert roles(recording) == ["eeg", "other", "eeg", "other"]
    np.testing.assert_allclose(samples[[0, 2]], [A, B], atol=0.01)


@pytest.mark.parametrize(
    "limits", [{"digital_min": 0, "digital_max": 0}, {"physical_min": 1, "physical_max": 1}, {"physical_min": ""}]
)
def test_a_channel_that_cannot_be_scaled_is_left_out_and_named(path, limits):
    recording, samples = read(patch(path, 1, **limits))
    assert roles(recording) == ["eeg", "other"]
    assert "'F7' is left out" in recording.notes[0]
    np.testing.assert_allclose(samples[0], A, atol=0.01)


def test_a_physical_minimum_above_the_maximum_inverts_the_signal(path):
    upright = read(patch(path, 0, physical_min=-100, physical_max=100))[1][0]
    np.testing.assert_allclose(read(patch(path, 0, physical_min=100, physical_max="-100,0"))[1][0], -upright)


@pytest.mark.parametrize("records", [-1, 0, 3, 500, ""])
def test_a_wrong_record_count_gives_what_is_there_and_says_so(path, records):
    recording, samples = read(patch(path, records=records))
    assert recording.duration == 10
    assert "the 10 that the file holds" in recording.notes[0]
    np.testing.assert_allclose(samples, [A, B], atol=0.01)


def test_a_last_record_cut_in_half_is_left_out_and_said_to_be(path):
    path.write_bytes(path.read_bytes()[:-256])
    recording, samples = read(path)
    assert any("truncated" in note for note in recording.notes)
    np.testing.assert_allclose(samples, [A[:-128], B[:-128]], atol=0.01)


@pytest.mark.parametrize("marked", ["EDF+D", "EDF+C"])
def test_a_gap_in_an_edf_plus_is_on_the_true_clock(tmp_path, marked):
    onsets = np.r_[0:4, 604:610] + 0.25
    notes = [b"+605.25\x152\x14crise \xe9\x14\0"]
    recording = open_recording(patch(write_discontinuous(tmp_path / "d.edf", A, onsets, notes=notes), reserved=marked))
    chunks = list(recording.chunks())
    assert [(chunk.start, chunk.samples.shape[1]) for chunk in chunks] == [(0, 512), (604, 768)]
    assert recording.duration == 610
    assert recording.layout.started.microsecond == 250_000
    assert recording.annotations()[0][:2] == (605, 2)
    np.testing.assert_allclose(chunks[1].samples[0], A[512:], atol=0.01)


def test_records_that_go_back_in_time_are_refused(tmp_path):
    with pytest.raises(InputError, match="record 6 starts before"):
        read(write_discontinuous(tmp_path / "d.edf", A, np.r_[0:5, 0:5]))


@pytest.mark.parametrize("micro", [b"\xb5V", "µV".encode(), "μV".encode(), b"\x83\xcaV"])
def test_mixed_units_all_become_microvolts(tmp_path, micro):
    signals = [("Fp1", A / 1e6, 128, "V"), ("F7", A / 1e3, 128, "mV"), ("T3", A), ("T5", A), ("HR", A, 128, "bpm")]
    recording, samples = read(patch(write_edf(tmp_path / "a.edf", *signals), 3, unit=micro))
    np.testing.assert_allclose(samples, [A] * 5, atol=0.02)
    assert [channel.unit for channel in recording.layout.channels] == ["uV"] * 4 + ["bpm"]
    assert not recording.notes


@pytest.mark.parametrize(
    ("signal", "fields", "cause"),
    [
        (None, {"signals": 9999}, "9999 channels"),
        (None, {"signals": 900}, "ends inside its header"),
        (None, {"records": 99999999}, "days"),
        (None, {"seconds": 0.000001}, "Hz"),
        (None, {"seconds": 0}, "no signal"),
        (0, {"samples": 99999999}, "Hz"),
        (0, {"samples": -1}, "data records of"),
    ],
)
def test_a_header_that_claims_too_much_is_refused(path, signal, fields, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(patch(path, signal, **fields))


@given(st.lists(st.tuples(st.integers(168, 767), st.sampled_from(b"-09. xe\0\xff")), max_size=6), st.integers(0, 9000))
def test_any_damage_gives_samples_or_one_line(tmp_path_factory, changes, length):
    path = write_edf(tmp_path_factory.mktemp("edf") / "a.edf", ("Fp1", A), ("F7", B))
    content = bytearray(path.read_bytes())
    for position, value in changes:
        content[position] = value
    path.write_bytes(content[:length])
    try:
        recording, samples = read(path)
    except InputError as error:
        assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
    else:
        assert samples.shape == (len(labels(recording)), round(recording.duration * recording.layout.sampling_rate))
