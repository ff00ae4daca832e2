"""The formats that MNE and wfdb read for us."""

import struct

import mne
import numpy as np
import pytest
import wfdb

from ictal.errors import InputError
from ictal.io.finding import find_recordings
from tests.io.builders import labels, noise, read, roles

SAMPLES = np.array([noise(10, seed=1), noise(10, seed=2), noise(10, seed=3, size=300)])


@pytest.fixture
def raw():
    raw = mne.io.RawArray(
        SAMPLES / 1e6, mne.create_info(["C3", "C4", "ECG"], 128, ["eeg", "eeg", "ecg"]), verbose=False
    )
    return raw.set_annotations(mne.Annotations([6], [2], ["seizure"]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["a.vhdr", "a.set", "a_raw.fif", "a_raw.fif.gz"])
def test_reads_what_mne_writes(tmp_path, raw, name):
    (raw.save if ".fif" in name else raw.export)(tmp_path / name, verbose="error")
    assert [file.path.name for file in find_recordings([tmp_path])] == [name]
    recording, samples = read(tmp_path / name)
    assert roles(recording) == ["eeg", "eeg", "ecg"]
    assert [(onset, duration) for onset, duration, text in recording.annotations() if "seizure" in text] == [(6, 2)]
    np.testing.assert_allclose(samples, SAMPLES, atol=0.01)


def test_a_cropped_fif_counts_from_its_first_sample_and_keeps_its_pause(tmp_path, raw):
    raw.annotations.append(3, 1, "BAD_ACQ_SKIP")
    raw.info["bads"] = ["C4"]
    raw.crop(1).save(tmp_path / "a_raw.fif", buffer_size_sec=1, verbose="error")
    recording, _ = read(tmp_path / "a_raw.fif")
    assert [(chunk.start, chunk.samples.shape[1]) for chunk in recording.chunks()] == [(0, 256), (3, 768)]
    assert (5, 2, "seizure") in recording.annotations()
    assert roles(recording) == ["eeg", "other", "ecg"]


def test_reads_persyst(tmp_path):
    (tmp_path / "a.lay").write_text(
        "[FileInfo]\nFile=a.dat\nFileType=Interleaved\nSamplingRate=128\nHeaderLength=0\nCalibration=0.5\n"
        "WaveformCount=2\nDataType=0\n[Patient]\nFirst=Ada\nMiddle=\nLast=Byron\nSex=f\nHand=r\nBirthDate=12/10/15\n"
        "TestDate=01/23/2020\nTestTime=10:11:12\n[ChannelMap]\nC3-Ref=1\nC4-Ref=2\n[Comments]\n2.0,3.0,0,100,Seizure\n"
    )
    digital = np.round(SAMPLES[:2] * 2).astype("<i2")
    digital.T.tofile(tmp_path / "a.dat")
    recording, samples = read(tmp_path / "a.dat")
    assert recording.annotations() == [(2, 3, "Seizure")]
    np.testing.assert_allclose(samples, digital / 2, atol=1e-4)


def test_reads_nihon_kohden_with_its_midline(tmp_path):
    header = bytearray(0x1800 + 0x27 + 20)
    header[:16] = header[0x81:0x91] = b"EEG-1100A V01.00"
    header[0x91] = header[0x17FE] = header[0x400 + 17] = 1  # one control block, at 0x400, of one data block
    struct.pack_into("<I", header, 0x92, 0x400)
    struct.pack_into("<I", header, 0x400 + 18, 0x1800)
    struct.pack_into("<HI", header, 0x1800 + 0x1A, 128, 100)  # Hz, and tenths of a second
    header[0x1826], header[0x1827], header[0x1831] = 2, 4, 17  # two channels: C3 and CZ
    digital = np.round(np.vstack([SAMPLES[:2], np.zeros(1280)]) * 65535 / 6399.902 + 0x8000).astype("<u2")
    (tmp_path / "A.EEG").write_bytes(header + digital.T.tobytes())
    recording, samples = read(tmp_path / "A.EEG")
    assert (labels(recording), roles(recording)) == (["C3", "CZ"], ["eeg", "eeg"])
    np.testing.assert_allclose(samples, SAMPLES[:2], atol=0.1)


def test_a_brainvision_header_that_claims_too_much_is_refused_before_mne_sees_it(tmp_path):
    (tmp_path / "a.vhdr").write_text(
        "Brain Vision Data Exchange Header File Version 1.0\nNumberOfChannels=2000000000\n"
    )
    with pytest.raises(InputError, match="2000000000 channels"):
        read(tmp_path / "a.vhdr")


@pytest.mark.parametrize("name", ["a.hea", "a.dat", "a"])
def test_a_wfdb_record_is_read_by_any_of_its_names(tmp_path, name):
    wfdb.wrsamp(
        "a", 128, ["uV", "uV", "mV"], ["C3", "C4", "MLII"], SAMPLES.T / [1, 1, 1000], fmt=["16"] * 3, write_dir=tmp_path
    )
    if name == "a":  # The length is optional.
        (tmp_path / "a.hea").write_text((tmp_path / "a.hea").read_text().replace(" 1280", "", 1))
    recording, samples = read(tmp_path / name)
    assert (labels(recording), roles(recording)) == (["C3", "C4", "MLII"], ["eeg", "eeg", "ecg"])
    np.testing.assert_allclose(samples, SAMPLES, atol=0.05)


def test_a_missing_data_file_is_named(tmp_path):
    (tmp_path / "a.hea").write_text("a 1 128 1280\na.dat 16 200/mV 16 0 0 0 0 C3\n")
    with pytest.raises(InputError, match=r"a\.hea: No such file.*a\.dat"):
        read(tmp_path / "a.hea")
