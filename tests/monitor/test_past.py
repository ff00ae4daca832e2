"""Reviewing a run that is over."""

import os
import re
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from ictal.cli import main
from ictal.monitor.past import Archive, PastState
from ictal.monitor.server import Server
from ictal.runs.folder import About, RunFolder
from ictal.runs.marks import read_marks, reviewed_clips
from ictal.session.run_writer import RunWriter
from ictal.stream.pipeline import run
from tests.detector.loud import LOUD, patient
from tests.monitor.bedside import Client

BEFORE, AFTER = patient(duration=260), patient(duration=400, sampling_rate=200, channels=3)


def night(path, *, record):
    """A seizure from 70 s, a gap from 260 to 280 s, and another amplifier from then on."""
    first, second = (replace(part.layout, started=datetime(2026, 3, 1, 22, tzinfo=UTC)) for part in (BEFORE, AFTER))
    keeper = RunWriter(RunFolder.create(path), About(source="amp"), record=record)
    run([first, *BEFORE.chunks(20), second, *list(AFTER.chunks(20))[14:]], LOUD, keeper.sinks, name="amp")
    return keeper.folder


@contextmanager
def morning(folder):
    archive = Archive(folder)
    archive.read_recordings(print)
    with closing(Server(PastState(folder), archive, port=0)) as server:
        yield Client(server.url)


def test_an_alarm_can_be_seen_and_marked_in_the_morning_and_nothing_sounds(tmp_path):
    folder = night(tmp_path, record=False)
    with morning(folder) as page:
        status = page.json("status")
        assert (status["state"], status["unacknowledged"], status["now"]) == ("review", None, 400)
        assert "1 still to review" in status["detail"] and page.json("scores")["whole"]["times"][-1] > 398
        (onset,) = (entry["time"] for entry in page.json("events") if entry["kind"] == "alarm")
        assert page.signals(end=onset + 8)[0]["eeg"][0]["flag"] == "alarm" and page.signals(end=350) is None
        assert page.ask("api/mark", {"verdict": "real", "onset": onset})[0] == 204
        code, text = page.ask("api/mark", {"verdict": "missed", "onset": 330, "end": 340})
        assert code == 400 and b"--record" in text
    with morning(folder) as page:
        assert [entry["mark"] for entry in page.json("events") if entry["kind"] == "alarm"] == ["real"]
    assert len(reviewed_clips(folder.path)) == 1


def test_a_recorded_night_can_be_marked_anywhere_even_after_the_amplifier_changed(tmp_path):
    folder = night(tmp_path, record=True)
    with morning(folder) as page:
        assert page.signals(end=250) and page.signals(end=275) is None
        assert page.ask("api/mark", {"verdict": "missed", "onset": 350, "end": 360})[0] == 204
    clip = folder.clips()[-1]
    assert (clip.kind, clip.start, clip.end) == ("missed", 290, 400)
    np.testing.assert_allclose(clip.read().samples, AFTER.samples()[:, 290 * 200 :], atol=0.05)
    assert reviewed_clips(folder.path)[0].seizures == ((60, 70),)


def test_two_pages_on_one_run_keep_each_other_s_marks(tmp_path):
    folder = night(tmp_path, record=False)
    with morning(folder) as one, morning(folder) as other:
        one.ask("api/mark", {"verdict": "missed", "onset": 30, "end": 40})
        other.ask("api/mark", {"verdict": "missed", "onset": 50, "end": 60})
    assert [mark.onset for mark in read_marks(folder).values()] == [30, 50]


def test_the_command_opens_the_latest_run_even_if_killed_and_renews_its_report(tmp_path, monkeypatch, capsys):
    older, folder = night(tmp_path, record=False), night(tmp_path, record=False)
    os.utime(older.trace, (0, 0))
    folder.recording().write_bytes(b"XD")
    folder.journal.write_text("".join(folder.journal.read_text().splitlines(keepends=True)[:-1]))

    def look():
        page = Client(re.search(r"http\S+", capsys.readouterr().err)[0])
        assert "no summary" in page.json("status")["detail"] and page.json("status")["now"] == pytest.approx(400, abs=1)
        page.ask("api/mark", {"verdict": "false", "onset": folder.clips()[0].onset})
        raise KeyboardInterrupt

    monkeypatch.setattr("ictal.cli.review._wait_for_ctrl_c", look)
    assert main(["review", str(tmp_path), "--port", "0"]) == 0
    assert "False alarm" in folder.report.read_text() and not older.report.exists()
