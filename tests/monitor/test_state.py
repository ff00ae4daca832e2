"""What the live page is told, from events alone."""

import os
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from ictal.events import FaultEnd, FaultStart, HeartPause, HeartPauseEnd, SeizureEnd, SeizureStart, Summary, Verdict
from ictal.monitor.access import token_for
from ictal.monitor.notices import Notices
from ictal.monitor.state import State
from ictal.signals import Beats, Channel, Layout
from ictal.stream.bed import BedMemory, state_folder

MIDNIGHT = datetime(2026, 3, 1).timestamp()
START = SeizureStart(source="amp", time=40, onset=35, channels=("F7-T3",), score=0.9)
END = SeizureEnd(source="amp", time=90, onset=35, offset=80, reason="ended")
SUMMARY = Summary(source="amp", time=100, duration=100, monitored=99, seizures=1, channels=("F7-T3",))


def judged(time, **scores):
    return Verdict(time, max(scores.values(), default=0.1), 0.5, bool(scores), scores or {"F7-T3": 0.1})


def beats(until, rate):
    return Beats(np.empty(0), np.empty(0), until, rate)


def fault(kind, time, change=FaultStart):
    return change(source="amp", time=time, kind=kind, message=kind)


class Run(State):
    def __init__(self, bed=None):
        super().__init__(Notices(BedMemory(bed)), live=True)

    def at(self, time, *news, late=0):
        self.update(list(news), time, MIDNIGHT + time + late)
        return self.status()

    def silence(self):
        self.acknowledge(self.notices.run, self.revision)

    def next(self):
        self.notices.close()
        return Run("bed")


def test_a_stall_moves_neither_the_clock_nor_any_event():
    run = Run()
    for second in range(1, 200):  # The samples from 33 s to 73 s are all judged at 73 s.
        late = max(73 - second, 0) * (second > 33)
        status = run.at(second, *[START] * (second == 40), late=late)
        assert status["clock"] == pytest.approx(0, abs=0.01)
    assert run.when(35) == "00:00:35"


def test_the_clock_follows_an_amplifier_that_drifts():
    run = Run()
    for second in range(10, 30_000, 10):
        run.at(second, late=-0.0012 * second)
    assert (run.when(100.5), run.when(29_000.5)) == ("00:01:40", "08:02:45")


def test_paging_back_shows_the_channels_that_had_joined_by_then():
    run = Run()
    run.at(40, judged(40, **{"F7-T3": 0.9}), START)
    run.at(50, judged(50, **{"F7-T3": 0.9, "T3-T5": 0.8, "C3-P3": 0.1}))
    run.at(60, judged(60, **{"F7-T3": 0.9, "T3-T5": 0.2, "C3-P3": 0.8}))
    run.at(100, END, judged(100))
    shown = [sorted(run.flags(end - 10, end).alarming) for end in (30, 45, 55, 70, 105)]
    assert shown == [[], ["F7-T3"], ["F7-T3", "T3-T5"], ["C3-P3", "F7-T3", "T3-T5"], []]


def test_one_loss_of_the_amplifier_sounds_once_and_the_next_one_again():
    run = Run()
    assert run.at(30, judged(30), fault("no_data", 30))["unacknowledged"] == "fault"
    run.silence()
    returned = fault("no_data", 60, FaultEnd), fault("gap", 30), fault("bad_signal", 61)
    assert run.at(61, *returned)["unacknowledged"] is None
    assert run.at(65, fault("gap", 65, FaultEnd), fault("bad_signal", 65, FaultEnd), judged(65))["state"] == "watching"
    assert run.at(66, fault("no_data", 66))["unacknowledged"] == "fault"


def test_no_rate_is_shown_for_a_lead_that_is_off_or_an_amplifier_that_died():
    run = Run()
    assert run.at(10, beats(9.5, 70))["heart_rate"] == 70
    assert run.at(20, beats(19.5, None))["heart_rate"] is None
    assert run.at(30, beats(29.5, 72), fault("no_data", 30))["heart_rate"] is None
    assert [rate for rate in run.trend(None)["heart"]["rates"] if rate > 0] == [70, 72]


@pytest.mark.parametrize("ended_by", ["beats", "a person"])
def test_a_pause_in_which_the_lead_is_lost_stands(ended_by):
    run = Run()
    run.at(64, judged(64), HeartPause(source="amp", time=64, onset=60))
    run.silence()
    status = run.at(70, judged(70), HeartPauseEnd(source="amp", time=70, onset=60, offset=69, reason="signal_lost"))
    assert (status["state"], status["unacknowledged"], status["unended"]) == ("pause", "pause", True)
    run.silence()
    assert run.at(71, beats(71, None))["state"] == "pause"
    run.end_alarms(run.revision) if ended_by == "a person" else run.at(71, beats(71, 60))
    assert run.status()["state"] == "watching"


@pytest.mark.parametrize(
    ("events", "acknowledged", "left"),
    [
        ([], False, ["outage"]),
        ([START], True, ["seizure", "outage"]),
        ([START, END], False, ["seizure", "outage"]),
        ([START, END], True, ["outage"]),
        ([START, END, SUMMARY], False, ["seizure"]),
        ([START, replace(END, reason="source_ended"), SUMMARY], True, []),
        ([fault("stopped", 99), SUMMARY], True, ["outage"]),
    ],
)
def test_what_the_next_run_of_a_bed_inherits(events, acknowledged, left):
    run = Run("bed")
    run.at(100, *events)
    if acknowledged:
        run.silence()
    run = run.next()
    assert [notice.kind for notice in run.notices.standing] == left
    assert Run("another bed").notices.standing == []
    run.at(100, SUMMARY)
    run = run.next()
    assert [notice.kind for notice in run.notices.standing] == left, "nobody has seen them yet"
    run.at(100, SUMMARY)
    run.silence()
    assert run.next().notices.standing == []


def test_a_loss_that_was_acknowledged_meanwhile_does_not_sound_again_but_what_the_page_missed_does():
    run = Run("bed")
    seen = run.at(30)
    run.at(40, START)
    run = run.next()
    run.acknowledge(seen["run"], seen["revision"])
    assert [notice.kind for notice in run.notices.standing] == ["seizure"]


def test_a_token_is_its_beds_alone_and_only_its_owner_can_read_what_makes_it():
    assert token_for("bed 4") == token_for("bed 4") != token_for("bed 5")
    Run("bed 4").notices.close()
    assert not [path for path in (state_folder(), *state_folder().rglob("*")) if path.stat().st_mode & 0o077]


def test_without_a_folder_for_its_state_a_bed_is_watched_all_the_same(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ICTAL_STATE", os.fspath(tmp_path / "file" / "state"))
    assert token_for("bed") != token_for("bed") and "this run only" in capsys.readouterr().err
    assert Run("bed").at(40, START)["state"] == "seizure"


@pytest.fixture
def heart_alone():
    run = Run()
    run.at(5, Layout("amp", 250, (Channel("ECG", "ecg"),)), beats(5, 70))
    return run


@pytest.mark.parametrize("kind", ["ecg_lead", "no_data"])
def test_where_only_the_heart_is_watched_each_loss_of_it_sounds(heart_alone, kind):
    for time in (10, 30):
        status = heart_alone.at(time, beats(time, None), fault(kind, time))
        assert (status["fault"], status["unacknowledged"]) == (kind, "fault")
        assert "heart is watched" not in status["detail"]
        heart_alone.silence()
        assert heart_alone.status()["unacknowledged"] is None
        heart_alone.at(time + 10, fault(kind, time + 10, FaultEnd))
        assert "Only the heart is watched" in heart_alone.at(time + 11, beats(time + 11, 70))["detail"]


def test_a_hung_watcher_of_the_heart_alone_is_lost_and_not_getting_ready(heart_alone, monkeypatch):
    monkeypatch.setattr("ictal.monitor.state.STALLED_S", -1)
    assert heart_alone.status()["state"] == "lost"
