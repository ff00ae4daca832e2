import json

import edfio
import numpy as np
import pytest

from ictal.cli import main
from ictal.ecg.beats import LeadReader
from ictal.replay.player import play
from ictal.runs.folder import RunFolder
from ictal.signals import Channel, Chunk, Layout
from ictal.sink import Sink
from ictal.stream.pipeline import run
from tests.detector.loud import LOUD, kinds, patient
from tests.ecg.hearts import RATE
from tests.ecg.test_watcher import BEATS, LAST, PAUSED, lead_of


def with_pause(seconds):
    """A seizure from 70 to 110 s, with no beat from 100 to 108 s."""
    simulation, beats = patient(duration=200, ecg=True), np.arange(0.5, 200)
    samples = simulation.samples()
    samples[-1] = lead_of(beats[(beats < 100) | (beats > 108)], 200, rate=128)
    step = round(128 * seconds)
    return [simulation.layout, *(Chunk(samples[:, at : at + step], at / 128) for at in range(0, 200 * 128, step))]


def test_the_hearts_events_come_among_the_detectors_however_the_source_is_cut():
    events = run(with_pause(200), LOUD, name="bed")
    assert kinds(events) == ["seizure_start", "heart_pause", "heart_pause_end", "seizure_end", "heart_rate", "summary"]
    assert events[-1].heart_pauses == 1 and events[-1].heart_monitored == pytest.approx(200, abs=2)
    assert run(with_pause(0.75), LOUD, name="bed") == events


def test_a_failure_in_watching_the_heart_is_a_fault_that_ends_and_changes_no_alarm(monkeypatch):
    whole, take = run(with_pause(1), LOUD, name="bed"), LeadReader.take
    monkeypatch.setattr(LeadReader, "take", lambda self, peak: 1 / 0 if 20 < peak.time < 30 else take(self, peak))
    start, end, *rest = run(with_pause(1), LOUD, name="bed")
    assert kinds([start, end]) == ["fault_start:heart", "fault_end:heart"] and "ZeroDivisionError" in start.message
    assert rest[:4] == whole[:4]


def test_a_failure_in_cleaning_changes_no_other_event(monkeypatch):
    reader = Sink()
    reader.on_clean_ecg = lambda block: None
    whole = run(with_pause(5), LOUD, name="bed")
    monkeypatch.setattr("ictal.ecg.denoise.Denoiser.push", lambda *_: 1 / 0)
    fault, *rest = run(with_pause(5), LOUD, [reader], name="bed")
    assert fault.kind == "ecg" and rest == whole


def test_the_simulated_heart_speeds_up_in_a_seizure():
    (event,) = (e for e in run(play(patient(duration=200, ecg=True)), LOUD, name="bed") if e.event == "heart_rate")
    assert (event.resting, event.highest) == pytest.approx((68, 120), abs=4)


def test_ecg_alone_says_that_no_eeg_was_watched():
    layout = Layout("bed", RATE, (Channel("ECG", "ecg"), Channel("Odd", "other")))
    note, pause, _, summary = run([layout, Chunk(np.array([PAUSED, PAUSED]), 0)], LOUD, name="bed")
    assert "no EEG is watched" in note.message and "Odd" in note.message
    assert pause.onset == pytest.approx(LAST, abs=0.02)
    assert (summary.monitored, summary.not_monitored, summary.not_watched) == (0, ((0, 60),), ("Odd",))


def test_replay_of_ecg_alone_keeps_the_beats_and_claims_no_seizure_free_time(tmp_path, capsys):
    edfio.Edf([edfio.EdfSignal(PAUSED, RATE, label="ECG", physical_dimension="uV")]).write(tmp_path / "holter.edf")
    assert main(["replay", str(tmp_path / "holter.edf"), "--out", str(tmp_path / "out")]) == 0
    printed = capsys.readouterr().out
    assert "HEART PAUSE" in printed and "NO EEG WAS WATCHED" in printed and "No alarm" not in printed
    folder = RunFolder(tmp_path / "out/holter")
    np.testing.assert_allclose(folder.beats()[:, 0], BEATS[(BEATS < 30) | ((BEATS > 42) & (BEATS < 60))], atol=0.01)
    assert json.loads(folder.journal.read_text().splitlines()[-1])["heart_pauses"] == 1
    assert not any("bckg" in table.read_text() for table in (tmp_path / "out").glob("*.tsv"))
    assert [clip.kind for clip in folder.clips()] == ["pause"]
