"""The formats that MNE and wfdb read for us."""

import os
import shutil
import struct
import time
from datetime import UTC, datetime
from functools import partial
from unittest import mock

import mne
import numpy as np
import pytest
import wfdb
from antio.libeep import pyeep
from scipy.io import loadmat, savemat

from ictal.errors import InputError
from ictal.io.finding import find_recordings
from ictal.io.formats.mne import contents_of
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


def stretches(recording):
    return [(pytest.approx(start, abs=0.01), stop - first) for start, first, stop in recording.contents.segments]


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        ("20260301230000000000", [(0, 512), (3600, 768)]),
        ("20260301220004000000", [(0, 1280)]),
        ("", [(0, 512), (4.125, 752)]),
    ],
)
def test_a_brainvision_pause_is_a_gap(tmp_path, raw, date, expected):
    raw.export(tmp_path / "a.vhdr", verbose="error")
    (tmp_path / "a.vmrk").write_text(
        "Brain Vision Data Exchange Marker File, Version 1.0\n[Marker Infos]\n"
        f"Mk1=New Segment,,1,1,0,20260301220000000000\nMk2=New Segment,,513,1,0,{date}\nMk3=Comment,sz,769,256,0\n"
    )
    recording, _ = read(tmp_path / "a.vhdr")
    assert stretches(recording) == expected
    onset = recording.duration - 4
    assert recording.annotations()[-1] == (pytest.approx(onset), pytest.approx(2), "Comment/sz")
    np.testing.assert_allclose(recording.read(onset, onset + 2).samples, SAMPLES[:, 768:1024], atol=0.01)
    assert np.isnan(recording.read(0, 10).samples[0]).sum() == {3600: 768, 0: 0}.get(expected[-1][0], 16)


@pytest.mark.parametrize(("cut", "expected"), [(600, (604, 768)), (np.nan, (4.125, 752))])
def test_an_eeglab_boundary_is_a_gap(tmp_path, raw, cut, expected):
    raw.export(tmp_path / "a.set", verbose="error")
    fields = {name: value for name, value in loadmat(tmp_path / "a.set").items() if not name.startswith("__")}
    fields["event"] = np.rec.fromrecords(
        [("boundary", 512.5, cut * 128), ("sz", 769.0, 0.0)], names="type,latency,duration"
    )
    savemat(tmp_path / "a.set", fields)
    recording, _ = read(tmp_path / "a.set")
    assert stretches(recording) == [(0, 512), expected]
    assert recording.annotations()[-1].onset == pytest.approx(recording.duration - 4)


def test_reads_persyst_in_silence_and_with_a_pause_over_midnight(tmp_path, capsys):
    (tmp_path / "a.lay").write_text(
        "[FileInfo]\nFile=a.dat\nFileType=Interleaved\nSamplingRate=128\nHeaderLength=0\nCalibration=0.5\n"
        "WaveformCount=2\nDataType=0\n[Patient]\nFirst=Ada\nMiddle=\nLast=Byron\nSex=f\nHand=r\nBirthDate=10-DEC-181\n"
        "TestDate=01/23/2020\nTestTime=23:59:50\n[ChannelMap]\nC3-Ref=1\nC4-Ref=2\n[Comments]\n6.0,3.0,0,100,Seizure\n"
        "[SampleTimes]\n0=86390.25\n256=86392.26\n512=50.25\n"
    )
    digital = np.round(SAMPLES[:2] * 2).astype("<i2")
    digital.T.tofile(tmp_path / "a.dat")
    recording, samples = read(tmp_path / "a.dat")
    assert stretches(recording) == [(0, 512), (59.995, 768)] and not capsys.readouterr().out
    assert recording.annotations() == [(pytest.approx(62, abs=0.02), pytest.approx(3), "Seizure")]
    np.testing.assert_allclose(samples, digital / 2, atol=1e-4)


@pytest.mark.parametrize(
    ("dates", "expected"),
    [(("260301220000", "260301221000"), [(0, 640), (600, 640)]), (("0" * 12, "0" * 12), [(0, 1280)])],
)
def test_reads_nihon_kohden_with_its_midline_and_its_blocks(tmp_path, dates, expected):
    content = bytearray(0x1800)
    content[:16] = content[0x81:0x91] = b"EEG-1100A V01.00"
    content[0x91], content[0x17FE], content[0x400 + 17] = 1, 1, 2  # one control block, at 0x400, of two data blocks
    struct.pack_into("<I", content, 0x92, 0x400)
    digital = np.round(np.vstack([SAMPLES[:2], np.zeros(1280)]) * 65535 / 6399.902 + 0x8000).astype("<u2")
    for number, (date, half) in enumerate(zip(dates, np.hsplit(digital, 2), strict=True)):
        struct.pack_into("<I", content, 0x400 + 18 + 20 * number, len(content))
        block = bytearray(0x27 + 20)
        struct.pack_into("<6sHI", block, 0x14, bytes.fromhex(date), 128, 50)  # Hz, and tenths of a second
        block[0x26], block[0x27], block[0x31] = 2, 4, 17  # two channels: C3 and CZ
        content += block + half.T.tobytes()
    (tmp_path / "A.EEG").write_bytes(content)
    recording, samples = read(tmp_path / "A.EEG")
    assert (labels(recording), roles(recording), stretches(recording)) == (["C3", "CZ"], ["eeg", "eeg"], expected)
    np.testing.assert_allclose(samples, SAMPLES[:2], atol=0.1)
    np.testing.assert_allclose(recording.read(3, 605).samples[:, -256:], SAMPLES[:2, -256:], atol=0.1)


def test_a_wfdb_record_has_its_annotations(tmp_path):
    wfdb.wrsamp("a", 128, ["mV"], ["MLII"], SAMPLES[2:].T / 1000, fmt=["16"], write_dir=tmp_path)
    wfdb.wrann("a", "atr", np.array([128, 256]), ["+", "V"], aux_note=["(AFIB", ""], write_dir=tmp_path)
    assert read(tmp_path)[0].annotations() == [(1, 0, "(AFIB"), (2, 0, "V")]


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


def write_nedf(path, names, samples, rate):
    """Neuroelectrics' layout: 10 KiB of XML, then blocks of five samples, each of 24-bit counts and a trigger."""
    montage = "".join(f"<Channel{n}>{name}</Channel{n}>" for n, name in enumerate(names, 1))
    header = (
        "<nedf><NEDFversion>1.4</NEDFversion><NumberOfChannelsOfAccelerometer>3</NumberOfChannelsOfAccelerometer>"
        "<StepDetails><StartDate_firstEEGTimestamp>1772488800000</StartDate_firstEEGTimestamp></StepDetails>"
        f"<EEGSettings><TotalNumberOfChannels>{len(names)}</TotalNumberOfChannels><EEGMontage>{montage}</EEGMontage>"
        f"<EEGSamplingRate>{rate}</EEGSamplingRate><NumberOfRecordsOfEEG>{samples.shape[1]}</NumberOfRecordsOfEEG>"
        "</EEGSettings></nedf>"
    )
    counts = np.rint(samples.T / (2.4e6 / 6 / (2**23 - 1))).astype(int).tolist()
    rows = [b"".join(count.to_bytes(3, "big", signed=True) for count in row) + bytes(4) for row in counts]
    blocks = (bytes(6) + b"".join(rows[first : first + 5]) for first in range(0, len(rows), 5))
    path.write_bytes(header.encode().ljust(10240, b"\0") + b"".join(blocks))


def write_neuroscan(path, names, samples, rate, dtype="<i2", claimed=None, block=1):
    """After Paul Bourke's description: 900 bytes, 75 for each channel, the samples, and a table of no events."""
    counts = np.rint(samples / 0.05).astype(dtype).reshape(len(names), -1, block).transpose(1, 0, 2)
    header = bytearray(900 + 75 * len(names))
    struct.pack_into("10s12s", header, 225, b"03/02/26", b"22:00:00")
    struct.pack_into("<H4xH", header, 370, len(names), rate)
    struct.pack_into("<i", header, 864, samples.shape[1] if claimed is None else claimed)
    struct.pack_into("<i4xi", header, 886, len(header) + counts.nbytes, block * counts.itemsize if block > 1 else 1)
    for number, name in enumerate(names):
        struct.pack_into("<10s9x2f32xf8xf", header, 900 + 75 * number, name.encode(), number, number**2, 10.24, 1)
    path.write_bytes(header + counts.tobytes() + struct.pack("<Bll", 2, 0, 0))


def write_ant(path, names, samples, rate, is_64_bit=False):
    channels = pyeep.create_channel_info()
    for name in names:
        pyeep.add_channel(channels, name, "ref", "uV")
    handle = pyeep.write_cnt(str(path), rate, channels, is_64_bit)
    pyeep.add_samples(handle, samples.T.ravel().tolist(), len(names))
    pyeep.close(handle)


@pytest.mark.parametrize(
    ("name", "write", "length"),
    [
        ("a.nedf", write_nedf, 1280),
        ("a.nedf", write_nedf, 1277),
        ("a.cnt", write_ant, 1280),
        ("a.cnt", partial(write_ant, is_64_bit=True), 1277),
        ("a.cnt", write_neuroscan, 1280),
        ("a.cnt", partial(write_neuroscan, block=40), 1280),
        *(("a.cnt", partial(write_neuroscan, dtype=d, claimed=n), 1280) for d in ("<i2", "<i4") for n in (0, 77)),
    ],
)
def test_reads_nedf_ant_and_neuroscan_from_any_sample(tmp_path, name, write, length):
    write(tmp_path / name, ["C3", "FCC4h", "ECG"], SAMPLES[:, :length], 128)
    recording, samples = read(tmp_path / name)
    assert (recording.layout.sampling_rate, roles(recording)[:3]) == (128, ["eeg", "eeg", "ecg"])
    np.testing.assert_allclose(samples[:3], SAMPLES[:, :length], atol=0.03)
    for first, stop in [(3, 7), (129, 514), (length - 43, length), (length - 1, length)]:
        np.testing.assert_array_equal(recording.read(first / 128, stop / 128).samples, samples[:, first:stop])


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be set")
def test_the_start_of_neuroscan_and_nedf_is_right_in_any_zone(tmp_path):
    write_neuroscan(tmp_path / "a.cnt", ["C3", "C4", "ECG"], SAMPLES, 128)
    write_nedf(tmp_path / "a.nedf", ["C3", "C4", "ECG"], SAMPLES, 128)
    try:
        with mock.patch.dict(os.environ, TZ="JST-9"):
            time.tzset()
            started = [read(tmp_path / name)[0].layout.started for name in ("a.cnt", "a.nedf")]
    finally:
        time.tzset()
    assert started == [datetime(2026, 3, 2, 22), datetime(2026, 3, 2, 22, tzinfo=UTC)]


def test_the_pauses_between_ants_segments_are_gaps(tmp_path, monkeypatch):
    """antio writes no date. 46083.5 is noon of 2 March 2026."""
    monkeypatch.setattr("ictal.io.formats.ant.read_meas_date", lambda cnt: datetime(2026, 3, 2, 11, 59, tzinfo=UTC))
    write_ant(tmp_path / "a.cnt", ["C3", "C4", "Cz"], SAMPLES, 128)
    (tmp_path / "a.seg").write_text("NumberSegments=\t3\r\n46083.5\t0.5\t256\r\n46083.5006944444\t0\t128\r\n")
    shutil.make_archive(tmp_path.parent / tmp_path.name, "zip", tmp_path)
    for path in (tmp_path / "a.cnt", tmp_path.with_suffix(".zip")):
        assert stretches(read(path)[0]) == [(0, 896), (60.5, 256), (120, 128)]
    (tmp_path / "a.seg").write_text("NumberSegments=\t2\n46083.5\t0\t9999\n")
    with pytest.raises(InputError, match=r"a\.seg does not fit"):
        read(tmp_path / "a.cnt")


@pytest.mark.parametrize("dtype", ["<i2", "<i4"])
def test_a_pause_in_neuroscan_is_a_gap(tmp_path, dtype):
    write_neuroscan(path := tmp_path / "a.cnt", ["C3", "C4", "Cz"], SAMPLES, 128, dtype)
    at = [900 + 3 * 75 + 3 * sample * int(dtype[-1]) for sample in (256, 640)]
    events = struct.pack("<HBBl11x", 7, 0, 0, at[0]) + struct.pack("<HBBl11x", 0, 0, 0xE0, at[1])
    path.write_bytes(path.read_bytes()[:-9] + struct.pack("<Bll", 2, len(events), 0) + events)
    assert stretches(read(path)[0]) == [(0, 640), (5.125, 624)]


def test_an_ant_amplifier_that_was_disconnected_leaves_a_gap(tmp_path, monkeypatch):
    """antio writes no triggers, so they are given as its parser returns them."""
    triggers = [768], [256], ["1000/seizure"], [], {"start": [128, 1152], "stop": [384]}
    monkeypatch.setattr("ictal.io.formats.ant.read_triggers", lambda cnt: triggers)
    write_ant(tmp_path / "a.cnt", ["C3", "C4", "BIP1"], SAMPLES, 128)
    recording, _ = read(tmp_path / "a.cnt")
    assert (stretches(recording), roles(recording)) == ([(0, 128), (3, 768)], ["eeg", "eeg", "other"])
    assert recording.annotations() == [(6, 2, "1000/seizure")]


def test_a_clock_that_mne_turned_into_utc_is_the_recorders_again():
    raw = mne.io.RawArray(SAMPLES, mne.create_info(len(SAMPLES), 128), verbose="error")
    raw.set_meas_date(datetime(2026, 3, 3, 3, tzinfo=UTC))
    with raw.info._unlock():
        raw.info["utc_offset"] = "-0500"  # as the reader of EGI's files sets it
    assert contents_of(raw).started == datetime(2026, 3, 2, 22)
