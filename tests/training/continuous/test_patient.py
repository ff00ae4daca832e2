from pathlib import Path

import numpy as np
import pytest

import ictal
from ictal.detector.measurer import Measurer
from ictal.evaluation.corpus import Annotated
from ictal.model.file import save_model
from ictal.replay.simulator import Simulation
from ictal.training.continuous.patient import fit_patient, observe
from tests.stream.watching import Eeg, model, seizing, watch

EVENT = (60, 78)
BASE = Path(__file__).parents[2] / "released/models/adapted.json"  # What it catches and misses never changes.


def night(seed, event=None, duration=110):
    simulation = Simulation(channels=10, sampling_rate=128, duration=duration, seizures=(), seed=seed, ecg=False)
    eeg = Eeg(simulation.samples().astype(float), 128, [channel.label for channel in simulation.layout.channels])
    if event:
        event(eeg, np.random.default_rng(seed))
    return eeg


def hiss(site):
    """Irregular and small, so that the base does not take it for a seizure."""

    def add(eeg, rng):
        spectrum, hertz = np.fft.rfft(rng.normal(size=len(eeg.time))), np.fft.rfftfreq(len(eeg.time), 1 / eeg.rate)
        noise = np.fft.irfft(spectrum * ((hertz > 14) & (hertz < 26)))
        eeg.row(site)[:] += 16 * noise / noise.std() * eeg.span(*EVENT)

    return add


def patting(eeg, rng, span=EVENT):
    phase = 2 * np.pi * np.cumsum(rng.uniform(4.8, 5.2) - 0.05 * (eeg.time - EVENT[0]).clip(max=18)) / eeg.rate
    eeg.row("T6")[:] += rng.uniform(130, 150) * (np.sin(phase) + 0.4 * np.sin(2 * phase)) * eeg.span(*span)


def fitted(base, *marked):
    observations = []
    for eeg, seizures in marked:
        measurer = Measurer(base.recipe, eeg.rate, eeg.labels)
        recording = Annotated(file=None, person="", dataset="", seizures=seizures)
        observations.append(observe(recording, base, measurer.setup, eeg.time[-1], measurer.push(eeg.samples)))
    return fit_patient(base, observations, seed=0)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("patient") / "patient.json"
    seizures = [(night(seed, hiss("F8")), (EVENT,)) for seed in (1, 2)]
    save_model(fitted(model(BASE), *seizures, (night(3, patting), ())), path)
    return path


def test_it_learns_a_seizure_that_the_base_misses_and_where_it_shows(path):
    later = night(7, hiss("F8"))
    assert not watch(later, BASE).alarms
    (alarm,) = watch(later, path).alarms
    assert EVENT[0] < alarm.time < EVENT[0] + 12
    assert not watch(night(7, hiss("T5")), path).alarms
    assert not watch(night(8), path).alarms


@pytest.mark.parametrize("seed", [3, 9])
def test_a_false_alarm_that_was_marked_does_not_come_again(path, seed):
    assert watch(night(seed, patting), BASE).alarms
    assert not watch(night(seed, patting), path).alarms


def test_the_same_pattern_for_far_longer_is_an_alarm(path):
    assert watch(night(9, lambda eeg, rng: patting(eeg, rng, (240, 400)), duration=400), path).alarms


def test_what_the_base_caught_is_caught_as_soon(path):
    eeg = seizing(channels=10)
    (plain,), (alarm,) = watch(eeg, BASE).alarms, watch(eeg, path).alarms
    assert alarm.time <= plain.time


def test_the_spelling_and_order_of_channels_and_the_chunks_do_not_matter(path):
    eeg = night(7, hiss("F8"))
    plain = watch(eeg, path)
    assert watch(eeg, path, cuts=range(0, len(eeg.time), 333)) == plain
    labels = [f"EEG {label.upper().replace('T4', 'T8')}-Ref" for label in eeg.labels]
    other = watch(Eeg(eeg.samples[::-1], eeg.rate, labels[::-1]), path)
    assert [v.score for v in other.verdicts] == pytest.approx([v.score for v in plain.verdicts], rel=1e-3)


def test_on_another_montage_it_says_so_and_is_its_base(path):
    eeg = seizing(channels=4)
    watched, plain = watch(eeg, path), watch(eeg, BASE)
    assert "another montage" in watched.events[0].message
    assert (watched.events[1:], watched.verdicts) == (plain.events, plain.verdicts)


def test_fitting_again_keeps_what_was_learnt(path):
    first = ictal.load_model(path)
    again = fitted(first, (night(4, hiss("T5")), (EVENT,))).patient
    assert again.seizures[:-1] == first.patient.seizures
    assert again.false_alarms == first.patient.false_alarms


def test_a_pattern_of_the_wrong_length_is_refused(path, tmp_path):
    (tmp_path / "bad.json").write_text(path.read_text().replace('"weights": [', '"weights": [1,'))
    with pytest.raises(ictal.InputError, match="8 numbers for each"):
        ictal.load_model(tmp_path / "bad.json")
