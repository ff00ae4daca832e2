"""The rules for channels, from a source all the way to the summary."""

import mne
import pytest

import ictal
from ictal.channels.options import SourceOptions
from ictal.errors import UsageError
from ictal.replay.simulator import Simulation
from ictal.stream.lsl.intake import UnitProbe
from ictal.stream.lsl.table import channel_table
from tests.detector.loud import LOUD
from tests.io.builders import noise, write_edf
from tests.stream.lsl.rig import description

CAP = [channel.label for channel in Simulation(ecg=False).layout.channels]


@pytest.fixture
def night(tmp_path):
    labels = [*CAP, "FC5", "LH1", "LH2", "E1-M2", "ECG"]
    return write_edf(tmp_path / "night.edf", *((label, noise(3, seed=seed)) for seed, label in enumerate(labels)))


def test_a_replay_says_what_it_does_not_watch(night):
    *events, summary = ictal.detect(night, LOUD)
    assert (summary.channels[18:], summary.not_watched) == (("LH1", "LH2"), ("FC5", "E1-M2"))
    (note,) = [event.message for event in events if event.event == "note" and "not watched" in event.message]
    assert "FC5" in note and "E1-M2" in note


def test_all_the_channels_that_the_user_names_reach_a_derivation(night):
    summary = ictal.detect(night, LOUD, eeg="1-23")[-1]
    assert (summary.channels[18:], summary.not_watched) == (("FC5-F7", "LH1", "LH2", "E1-M2"), ())


@pytest.mark.parametrize(("kind", "watched"), [("eeg", ("F3-C3", "F4-C4")), ("seeg", ("F3", "F4", "C3", "C4", "LOC1"))])
def test_a_declared_type_reaches_the_derivations(kind, watched):
    info = mne.create_info(["F3", "F4", "C3", "C4", "LOC1"], 128, kind)
    raw = mne.io.RawArray([noise(3, seed=seed) / 1e6 for seed in range(5)], info, verbose="error")
    assert ictal.detect(raw, LOUD)[-1].channels == watched


def test_the_table_of_a_stream_follows_the_montage():
    probe = UnitProbe(description([*CAP, "A1"], 250), SourceOptions())
    assert channel_table(probe, "auto")[-1].endswith("not watched")
    assert channel_table(probe, "as-recorded")[-1].endswith(" A1")


@pytest.mark.parametrize("wrong", [{"rate": 0}, {"rate": float("nan")}, {"unit": "parsecs"}])
def test_options_that_cannot_be_are_refused_before_any_source_is_opened(wrong):
    with pytest.raises(UsageError, match=f"--{next(iter(wrong))}"):
        SourceOptions(**wrong)
