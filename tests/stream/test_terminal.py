import io
import json
import sys
from threading import Event as Flag

import pytest

from ictal import events
from ictal.stream.terminal import LiveTerminal, Terminal, describe, show
from ictal.times import duration_text, elapsed_text
from tests.patience import LONG_S

ALARM = events.SeizureStart(source="night.edf", time=3725.0, onset=3717.0, channels=("F7-T3", "T3-T5"), score=0.934)


class Screen(io.StringIO):
    def isatty(self):
        return True


def summary(duration, monitored, seizures=0):
    return events.Summary(
        source="a", time=duration, duration=duration, monitored=monitored, seizures=seizures, channels=("Cz",)
    )


def test_an_alarm_is_one_plain_line(capsys):
    show(ALARM, as_json=False)
    expected = "1:02:05  night.edf  SEIZURE on F7-T3, T3-T5; began about 8 s earlier (score 0.93)\n"
    assert capsys.readouterr() == (expected, "")


@pytest.mark.parametrize(
    ("event", "text"),
    [
        (summary(10, 0), "NOT MONITORED: none of 10 s could be judged, so a seizure cannot be ruled out"),
        (summary(3600, 600), "No alarm in 10 min 00 s monitored; 50 min 00 s not monitored"),
        (summary(23.6, 23.6), "No alarm in 23.6 s monitored"),
        (summary(30000, 30000, 2), "2 seizures in 8 h 20 min monitored"),
    ],
)
def test_a_summary_never_passes_off_unwatched_time_as_quiet(event, text):
    assert describe(event) == text


def test_a_seizure_that_outlasts_the_signal_is_not_called_over():
    text = describe(events.SeizureEnd(source="a", time=50, reason="source_ended", onset=30, offset=50))
    assert text == "The signal ended during the seizure, 20 s into it"


def test_rounding_never_shows_sixty():
    assert [duration_text(59.96), duration_text(119.7), duration_text(3599.8), elapsed_text(59.9)] == [
        "1 min 00 s",
        "2 min 00 s",
        "1 h 00 min",
        "0:00:59",
    ]


def test_notes_stay_off_standard_output_unless_it_is_json(capsys):
    note = events.Note(source="a", time=0, message="assuming µV")
    show(note, as_json=False)
    assert capsys.readouterr() == ("", "a: assuming µV\n")
    show(note, as_json=True)
    assert json.loads(capsys.readouterr().out) == note.to_dict()


def test_names_stay_text(capsys):
    fault = events.FaultStart(source="[red]a\x1b[2J\udcff", time=0, kind="gap", message="one\ntwo\x07")
    show(fault, as_json=False)
    assert capsys.readouterr().out == "0:00:00  [red]a\\x1b[2J\\udcff  FAULT (gap): one\\ntwo\\x07\n"
    show(fault, as_json=True)
    assert json.loads(capsys.readouterr().out)["source"] == fault.source


def test_an_output_that_knows_only_ascii_still_gets_the_alarm(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    show(ALARM, as_json=False, label="Zimmer Süd")
    assert b"Zimmer S\\xfcd  SEIZURE" in sys.stdout.buffer.getvalue()


def test_the_bell_rings_at_a_terminal_and_never_in_json(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stderr", Screen())
    Terminal(pytest.fail, as_json=True).on_event(ALARM)
    assert sys.stderr.getvalue() == "\a"
    assert json.loads(capsys.readouterr().out)["event"] == "seizure_start"


def test_a_paused_terminal_does_not_hold_up_a_live_run(monkeypatch):
    resumed = Flag()

    class Paused(io.StringIO):
        def write(self, text):
            assert resumed.wait(LONG_S)
            return super().write(text)

    monkeypatch.setattr(sys, "stdout", Paused())
    terminal = LiveTerminal()
    terminal.on_event(ALARM)
    assert terminal.poll() == []
    monkeypatch.setattr("ictal.stream.terminal._STALLED_S", 0)
    with pytest.raises(TimeoutError):
        terminal.poll()
    resumed.set()
    terminal.close()
    assert "SEIZURE" in sys.stdout.getvalue() and terminal.poll() == []


def test_a_live_run_that_loses_its_output_goes_on_on_standard_error(monkeypatch):
    class Gone(io.StringIO):
        def write(self, text):
            raise BrokenPipeError

    monkeypatch.setattr(sys, "stdout", Gone())
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    terminal = LiveTerminal(as_json=True)
    terminal.on_event(ALARM)
    terminal.close()
    assert "SEIZURE" in sys.stderr.getvalue()
    with pytest.raises(BrokenPipeError):
        terminal.poll()
