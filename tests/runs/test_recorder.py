import json
from dataclasses import replace
from threading import Event as Flag

import numpy as np
import pytest
import pyxdf

import ictal
from ictal.disk import DiskError
from ictal.io.formats.xdf import XdfWriter
from ictal.runs.folder import RunFolder
from ictal.runs.recorder import Recorder
from ictal.signals import Channel, Chunk, Layout
from ictal.stream.pipeline import run
from tests.detector.loud import LOUD, kinds, patient
from tests.patience import LONG_S
from tests.runs.full_disk import files_limited_to

# Roles that only an override would give, and a label that XML must escape.
CHANNELS = (Channel("AUX <1> & µ", "eeg"), Channel("T3", "eeg"), Channel("Cz", "other", "counts"))


def amplifier(dtype):
    """Stamps that jitter and jump back, a NaN, a dropout and a long gap."""
    random = np.random.default_rng(0)
    yield Layout("amp", 128, CHANNELS, "live")
    for chunk in patient(channels=3, duration=160).chunks(0.25):
        if 30 <= chunk.start < 37 or chunk.start == 75:
            continue
        samples = chunk.samples.astype(dtype) * dtype(1.001)
        samples[0, 3] = np.nan if chunk.start == 66 else samples[0, 3]
        stamps = 5000 - 900 * (chunk.start > 50) + chunk.start + np.arange(32) / 128 + random.normal(0, 0.05)
        yield Chunk(samples, chunk.start + 0.3337 * (chunk.start > 30), stamps)


def record(path, items):
    folder = RunFolder.create(path)
    return folder, run(items, LOUD, [Recorder(folder)], name="amp")


def load(path):
    return pyxdf.load_xdf(path, dejitter_timestamps=False)[0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_pyxdf_reads_back_every_sample_stamp_and_event(tmp_path, dtype, caplog):
    _, *chunks = items = list(amplifier(dtype))
    folder, events = record(tmp_path, items)
    signal, segments, markers = load(folder.recording())
    np.testing.assert_array_equal(signal["time_series"].T, np.hstack([c.samples for c in chunks]), strict=True)
    np.testing.assert_array_equal(signal["time_stamps"], np.hstack([chunk.stamps for chunk in chunks]))
    described = signal["info"]["desc"][0]["channels"][0]["channel"]
    assert [channel["label"][0] for channel in described] == [channel.label for channel in CHANNELS]
    assert segments["time_series"].tolist() == [[0, 0], [30 * 128, 37.3337], [68 * 128, 75.25 + 0.3337]]
    assert [json.loads(text) for (text,) in markers["time_series"]] == json.loads(
        json.dumps([e.to_dict() for e in events[1:]])  # The note of what is not watched precedes the first sample.
    )
    assert signal["footer"]["info"]["sample_count"] == [str(len(signal["time_stamps"]))]
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_replaying_the_recording_gives_the_same_events(tmp_path, dtype):
    def plain(events):
        return [replace(event, source="", utc=None, local_time=None) for event in events if event.event != "note"]

    folder, events = record(tmp_path, amplifier(dtype))
    assert "seizure_start" in kinds(events) and "fault_start:gap" in kinds(events)
    assert plain(ictal.detect(folder.recording(), model=LOUD)) == plain(events)


def test_a_changed_amplifier_begins_another_file(tmp_path):
    first, second = patient(duration=3), patient(duration=5, sampling_rate=200, channels=4)
    items = [first.layout, *first.chunks(1), first.layout, second.layout, *list(second.chunks(1))[3:]]
    folder, _ = record(tmp_path, items)
    assert [load(path)[0]["time_series"].shape for path in map(folder.recording, (1, 2))] == [(384, 2), (400, 4)]


def test_what_did_not_fit_on_the_disk_is_a_gap_in_a_file_that_still_opens(tmp_path):
    simulation = patient(duration=3)
    file, chunks = XdfWriter(tmp_path / "night.xdf", simulation.layout), list(simulation.chunks(1))
    file.append(chunks[:1], [])
    with files_limited_to(file.path.stat().st_size + 100), pytest.raises(DiskError):
        file.append(chunks[1:2], [])
    file.append(chunks[2:], [])
    signal, segments, _ = load(file.path)  # With no footer, as after a crash.
    np.testing.assert_array_equal(signal["time_series"].T, np.hstack([chunks[0].samples, chunks[2].samples]))
    assert segments["time_series"].tolist() == [[0, 0], [128, 2]]
    file.close()


def test_a_write_that_fails_among_others_that_work_is_still_a_fault(tmp_path, monkeypatch):
    simulation, append, stalled = patient(duration=3), XdfWriter.append, Flag()

    def stall_and_fail_once(file, chunks, events):
        stalled.wait(LONG_S)
        if chunks[0].start == 1:
            raise DiskError("the disk is full")
        append(file, chunks, events)

    monkeypatch.setattr(XdfWriter, "append", stall_and_fail_once)
    monkeypatch.setattr("ictal.runs.recorder.BATCH_BYTES", 1)
    recorder = Recorder(RunFolder.create(tmp_path))
    recorder.on_layout(simulation.layout, ())
    for chunk in simulation.chunks(1):
        recorder.on_chunk(chunk)
        recorder.poll()
    stalled.set()
    with pytest.raises(DiskError, match="full"):
        recorder.close()
