"""Models and run folders that users stored with a released version keep their meaning."""

import json
import shutil
from pathlib import Path

import edfio
import numpy as np
import pytest

import ictal
from ictal.model.file import save_model
from ictal.runs.folder import RunFolder
from ictal.runs.marks import read_marks
from ictal.runs.reviewed import reviewed_signal

HERE = Path(__file__).parent
PINNED = json.loads((HERE / "scores.json").read_text())


def watch_night(model, seconds):
    """With an electrode that is flat for 10 s, a dropout of half a second, and a gap of 5 s."""
    edf = edfio.read_edf(HERE / "night.edf")
    samples = np.array([signal.data for signal in edf.signals])
    samples[0, 15000:16000] = 0
    detector, verdicts, alarms = ictal.Detector(model, 100, list(edf.labels)), [], []
    for first, stop in ((0, 12000), (12050, 18000), (18500, 33000)):
        events = detector.push(samples[:, first : min(stop, 100 * seconds)], first / 100)
        alarms += [event.time for event in events if event.event == "seizure_start"]
        verdicts += detector.verdicts
    return verdicts, alarms


@pytest.fixture
def run(tmp_path):
    return RunFolder(shutil.copytree(HERE / "results", tmp_path / "results") / "night")


@pytest.mark.parametrize("name", PINNED)
def test_a_stored_model_gives_the_scores_and_alarms_that_it_gave(name):
    seconds = 45 if name == "pyemd" else 330  # PyEMD takes a tenth of a second for each window.
    verdicts, alarms = watch_night(ictal.load_model(HERE / "models" / f"{name}.json"), seconds)
    times = [time for time in PINNED[name]["times"] if time < seconds]
    assert [verdict.time for verdict in verdicts] == pytest.approx(times, abs=1e-3)
    # The EMD is in float32, so another processor may round differently, and now and then find another extremum.
    errors = np.abs(np.log([verdict.score for verdict in verdicts]) - np.log(PINNED[name]["scores"][: len(times)]))
    assert np.quantile(errors, 0.95) < 1e-3 and errors.max() < 0.5
    assert alarms == pytest.approx([time for time in PINNED[name]["alarms"] if time < seconds])


@pytest.mark.parametrize("name", PINNED)
def test_a_stored_model_loses_nothing_when_it_is_saved_again(name, tmp_path):
    path = HERE / "models" / f"{name}.json"
    stored, model = json.loads(path.read_text()), ictal.load_model(path)
    assert list(model.classifier.trees) == stored["classifier"]["trees"]
    assert list(model.trained_on.fingerprints) == stored["trained_on"]["fingerprints"]
    assert (model.name, model.thresholds.normal) == (stored["name"], stored["thresholds"]["normal"])
    save_model(model, tmp_path / "again.json")
    assert ictal.load_model(tmp_path / "again.json") == model


def test_a_stored_run_has_all_its_events_scores_and_clips(run):
    lines = map(json.loads, run.journal.read_text().splitlines())
    for event, line in zip(run.events(), lines, strict=True):
        fields = json.loads(json.dumps(event.to_dict()))
        for driver in fields.get("drivers", ()):
            assert driver.pop("direction") == ""
        assert {name: fields[name] for name in line} == line
    assert run.about().derivations == ("Fp1-F7", "F7-T3", "T3-T5")
    np.testing.assert_array_equal(run.scores()[:, :4], np.loadtxt(run.path / "scores.tsv", skiprows=1))

    night = {signal.label: signal.data for signal in edfio.read_edf(HERE / "night.edf").signals}
    assert [(clip.kind, clip.onset) for clip in run.clips()] == [("alarm", 70.69), ("missed", 140), ("alarm", 230.05)]
    for clip in run.clips():
        first, stop = round(clip.start * 100), round(clip.end * 100)
        expected = [night[channel.label][first:stop] for channel in clip.channels]
        np.testing.assert_allclose(clip.read().samples, expected, atol=0.1)


def test_a_stored_run_has_all_its_marks(run):
    marks = sorted(read_marks(run), key=lambda mark: mark.onset)
    assert [(mark.verdict, mark.onset) for mark in marks] == [("real", 70.69), ("missed", 140), ("false", 230.05)]
    lengths = [[end - onset for onset, end in clip.seizures] for clip in reviewed_signal(run)]
    assert lengths == [[pytest.approx(39.08)], [pytest.approx(10)], []]
