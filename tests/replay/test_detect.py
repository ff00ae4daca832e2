import mne
import numpy as np
import pytest

import ictal
from tests.detector.loud import LOUD
from tests.io.builders import noise, seizing, write_discontinuous, write_edf


def of(events, kind):
    return [event for event in events if event.event == kind]


def test_a_path_and_a_raw_give_the_same_alarm(tmp_path):
    path = write_edf(tmp_path / "a.edf", ("C3-P3", np.r_[noise(60), seizing(40)]))
    raw = mne.io.read_raw(path, verbose="error")
    (by_path,), (by_raw,) = (of(ictal.detect(source, LOUD), "seizure_start") for source in (path, raw))
    assert 60 < by_path.time == by_raw.time < 90
    assert by_path.local_time == by_raw.local_time
    assert by_path.score == pytest.approx(by_raw.score, abs=1e-3)


def test_an_onset_after_a_gap_is_on_the_true_clock_and_the_gap_is_not_monitored(tmp_path):
    path = write_discontinuous(tmp_path / "a.edf", np.r_[noise(100), seizing(40)], np.r_[0:50, 650:740])
    events = ictal.detect(path, LOUD)
    assert [event.kind for event in of(events, "fault_start")] == ["gap"]
    assert 700 < of(events, "seizure_start")[0].time < 730
    assert events[-1].duration == 740
    assert events[-1].monitored == pytest.approx(140 - 2 * (LOUD.recipe.window_s - LOUD.recipe.hop_s), abs=1)


def test_a_seizure_shows_on_the_second_of_two_channels_with_one_label(tmp_path):
    path = write_edf(tmp_path / "a.edf", ("T8-P8", noise(100)), ("T8-P8", np.r_[noise(60, seed=1), seizing(40)]))
    assert len(ictal.detect(path, LOUD)[-1].channels) == 2
