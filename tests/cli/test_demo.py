import json
import shlex
import signal
import sys
import webbrowser
from functools import partial
from pathlib import Path
from threading import Event as Flag
from urllib.request import urlopen

import edfio
import pytest

from ictal.cli import main
from ictal.replay.simulator import Simulation
from ictal.runs.folder import RunFolder
from tests.monitor.bedside import Client
from tests.patience import LONG_S, eventually


def test_the_demo_catches_its_seizure_once_and_keeps_everything(tmp_path, capsys):
    assert main(["demo", "--speed", "max", "--json", "--out", str(tmp_path)]) == 0
    out, err = capsys.readouterr()
    note, alarm, end, heart, summary = map(json.loads, out.splitlines())
    ((onset, offset),) = Simulation().seizures
    assert "simulated" in note["message"] and "simulated" in err
    assert onset < alarm["time"] < onset + 20 and "T3" in " ".join(alarm["channels"])
    assert end["reason"] == "ended" and end["time"] > offset
    assert heart["during"] > heart["before"] + 25
    assert summary["seizures"] == 1 and summary["monitored"] > summary["duration"] - 24

    (folder,) = map(RunFolder, tmp_path.iterdir())
    (clip,) = folder.clips()
    assert folder.journal.read_text() == out and "simulated" in folder.report.read_text()
    assert edfio.read_edf(clip.path).labels[-2:] == ("ECG", "ECG clean")
    assert clip.read().clean_ecg[0, -256:].std() > 100


@pytest.fixture
def small(monkeypatch):
    """Fewer electrodes, for the tests that do not look at the EEG."""
    monkeypatch.setattr("ictal.replay.simulator.Simulation", partial(Simulation, channels=4))


def test_without_a_terminal_the_demo_writes_and_opens_nothing(small, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "--speed", "1000"]) == 0
    out, err = capsys.readouterr()
    assert "SEIZURE" in out and "monitor is at" not in err and not list(tmp_path.iterdir())


def test_in_a_terminal_the_demo_opens_the_page_and_keeps_it_up_until_ctrl_c(small, tmp_path, monkeypatch, capsys):
    pages, said, opened = [], [], Flag()

    def browse(url):
        try:
            with urlopen(url, timeout=LONG_S) as page:
                pages.append(page.read())
            assert "token" not in url and "token" in page.url
            eventually(lambda: any("stays up for review" in line for line in said))
            pages.append(Client(page.url).json("status"))
        finally:
            opened.set()
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(webbrowser, "open", browse)
    monkeypatch.setattr("ictal.session.session.say", said.append)
    monkeypatch.setenv("BROWSER", "any")
    monkeypatch.setattr("ictal.session.stopping._signalled", Flag())
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    assert main(["demo", "--speed", "1000", "--out", str(tmp_path)]) == 0
    assert opened.wait(LONG_S) and b"<html" in pages[0] and pages[1]["state"] == "finished"
    assert RunFolder.holds_run(Path(shlex.split(pages[1]["review"])[-1]))
