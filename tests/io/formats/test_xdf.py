import struct
from datetime import datetime

import numpy as np
import pytest
import pyxdf

from ictal.errors import InputError
from ictal.io.finding import open_recording
from ictal.io.formats.stamps import synchronised
from ictal.io.formats.xdf import XdfWriter
from ictal.signals import Channel, Chunk, Layout
from tests.io.builders import noise, read

EEG = noise(20, 100).astype(np.float32)
STAMPS = 5000 + np.arange(2000) / 100


def chunk(tag, content):
    return struct.pack("<BIH", 4, len(content) + 2, tag) + content


def stream(number, name, kind, stamps=(), values=(), offsets=(), channels=1, source_id=""):
    text = kind == "Markers"
    info = (
        f"<info><name>{name}</name><type>{kind}</type><channel_count>{channels}</channel_count>"
        f"<nominal_srate>{0 if text else 100}</nominal_srate><source_id>{source_id}</source_id>"
        f"<channel_format>{'string' if text else 'float32'}</channel_format></info>"
    )
    prefix = struct.pack("<I", number)
    content = chunk(2, prefix + info.encode()) + b"".join(chunk(4, prefix + struct.pack("<dd", *o)) for o in offsets)
    samples = [
        struct.pack("<Bd", 8, stamp) + (bytes([1, len(value)]) + value.encode() if text else struct.pack("<f", value))
        for stamp, value in zip(stamps, values, strict=True)
    ]
    for first in range(0, len(samples), 100):
        part = samples[first : first + 100]
        content += chunk(3, prefix + struct.pack("<BI", 4, len(part)) + b"".join(part))
    return content


def write(path, *streams, header=b""):
    path.write_bytes(b"XDF:" + chunk(1, b"<info><version>1.0</version>%s</info>" % header) + b"".join(streams))
    return path


def test_the_eeg_is_found_among_empty_and_other_streams(tmp_path):
    others = stream(1, "old", "EEG"), stream(2, "head", "Accelerometer", STAMPS, EEG * 0), stream(3, "m", "Markers")
    np.testing.assert_array_equal(
        read(write(tmp_path / "a.xdf", *others, stream(4, "amp", "EEG", STAMPS, EEG)))[1], [EEG]
    )


def test_two_amplifiers_need_stream(tmp_path):
    path = write(tmp_path / "a.xdf", stream(1, "left", "EEG", STAMPS, EEG), stream(2, "right", "EEG", STAMPS, -EEG))
    with pytest.raises(InputError, match=r"--stream.*'left'.*'right'"):
        read(path)
    for name in ("right", "2"):
        np.testing.assert_array_equal(read(path, stream=name)[1], [-EEG])


def test_a_clock_reset_is_undone_and_the_gap_behind_it_is_kept(tmp_path):
    stamps = np.r_[STAMPS[:1000], 20 + np.arange(1000) / 100]  # The sender restarted 60 s after its 1000th sample.
    offsets = [(5000 + n, 0) for n in range(10)] + [(20 + n, 5050) for n in range(10)]
    recording = open_recording(write(tmp_path / "a.xdf", stream(1, "amp", "EEG", stamps, EEG, offsets)))
    assert [chunk.start for chunk in recording.chunks()] == pytest.approx([0, 70], abs=0.02)


def test_markers_are_annotations_unless_a_detector_sent_them(tmp_path):
    watcher = stream(2, "nurse", "Markers", [5003], ["seizure onset"])
    detector = stream(3, "ictal", "Markers", [5009], ["seizure_start"], source_id="ictal-output-x")
    recording = open_recording(write(tmp_path / "a.xdf", stream(1, "amp", "EEG", STAMPS, EEG), watcher, detector))
    assert recording.annotations() == [(3, 0, "seizure onset")]


@pytest.mark.parametrize("cut", [1, 300, 1308, 1312])
def test_a_truncated_file_gives_what_is_whole(tmp_path, cut):
    path = write(tmp_path / "a.xdf", stream(1, "amp", "EEG", STAMPS, EEG))
    path.write_bytes(path.read_bytes()[:-cut])
    recording, samples = read(path)
    assert any("truncated" in note for note in recording.notes)
    np.testing.assert_array_equal(samples, [EEG[:1900]])


def test_a_header_that_claims_too_many_channels_is_refused(tmp_path):
    with pytest.raises(InputError, match="1000000000 channels"):
        read(write(tmp_path / "a.xdf", stream(1, "amp", "EEG", STAMPS, EEG, channels=10**9)))


def test_a_recorded_run_comes_back_as_the_detector_saw_it(tmp_path):
    channels = (Channel("AUX1", "eeg"), Channel("Fp1", "other"), Channel("7", "ecg"))
    samples = np.array([noise(4, 100, seed, size=0.01) for seed in range(3)])
    starts = [0.0, 2.37, 400.123]
    chunks = [Chunk(samples, start, 1.7e9 - np.arange(400.0)) for start in np.add(starts, [0, 4, 8])]
    file = XdfWriter(tmp_path / "recording.xdf", Layout("amp", 100, channels, "live"))
    file.append(chunks, [])
    file.close()
    recording = open_recording(file.path)
    assert [(c.label, c.role) for c in recording.layout.channels] == [(c.label, c.role) for c in channels]
    for written, again in zip(chunks, recording.chunks(), strict=True):
        assert again.start == written.start
        np.testing.assert_array_equal(again.samples, written.samples)


def test_the_start_is_labrecorders_and_later_for_a_stream_that_joined_later(tmp_path):
    streams = stream(1, "head", "Accelerometer", STAMPS - 7, EEG), stream(2, "amp", "EEG", STAMPS, EEG)
    path = write(tmp_path / "a.xdf", *streams, header=b"<datetime>2023-10-25T14:39:15+0100</datetime>")
    assert open_recording(path).layout.started == datetime.fromisoformat("2023-10-25T14:39:22+01:00")


@pytest.mark.parametrize("name", ["clock_resets", "muse_sub-P001", "muse_sub-P003", "minimal"])
def test_clocks_are_synchronised_as_pyxdf_does_it(data, name):
    path = data / "formats/xdf" / f"{name}.xdf"
    raw, theirs = (pyxdf.load_xdf(path, synchronize_clocks=flag, dejitter_timestamps=False)[0] for flag in (0, 1))
    for before, after in zip(raw, theirs, strict=True):
        blocks = np.array_split(before["time_stamps"][: len(after["time_stamps"])], 7)
        ours = synchronised(blocks, np.array(before["clock_times"]), np.array(before["clock_values"]))
        np.testing.assert_allclose(np.concatenate(list(ours)), after["time_stamps"], atol=1e-3, rtol=0)


def test_a_full_disk_is_not_taken_for_damage(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("ictal.io.formats.spool.Spool.append", fail)
    with pytest.raises(InputError, match="temporary files is full"):
        read(write(tmp_path / "a.xdf", stream(1, "amp", "EEG", STAMPS, EEG)))


@pytest.mark.parametrize(("speed", "given", "expected"), [(1, 250, 100), (4, None, 400), (4, 100, 100)])
def test_rate_settles_only_what_header_and_stamps_disagree_on(tmp_path, speed, given, expected):
    recording, _ = read(write(tmp_path / "a.xdf", stream(1, "amp", "EEG", STAMPS / speed, EEG)), rate=given)
    assert recording.layout.sampling_rate == expected
