"""What the review page asks of its server."""

import os
import re
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import edfio
import numpy as np
import pytest
from scipy.signal import welch

import ictal
from ictal.cli import main
from ictal.reports.outputs import Index
from ictal.runs.folder import About, RunFolder
from ictal.runs.locks import locked
from ictal.runs.marks import Mark, change_marks, read_marks
from ictal.runs.reviewed import reviewed_signal
from ictal.session.run_writer import RunWriter
from ictal.stream.pipeline import run
from tests.detector.loud import LOUD, patient
from tests.monitor.review.reviewing import Reader, reviewing, study
from tests.patience import eventually
from tests.runs.made import STARTED, background, made_run, table, write_eeg

RELEASED = Path(__file__).parents[2] / "released"
ANN = 1
"""Folders are listed by name, and out/bo comes before out/site."""


def test_the_command_takes_results_at_any_depth_and_leaves_the_marks_in_every_table(tmp_path, monkeypatch, capsys):
    ann, _ = study(tmp_path)

    def review():
        page = Reader(re.search(r"http\S+", capsys.readouterr().err)[0])
        assert [len(night["items"]) for night in page.get("queue")["nights"]] == [1, 2]
        page.send("mark", night=ANN, start=100, end=130, verdict="real", corrected=[95, 220], note="left arm")
        page.send("mark", night=ANN, start=296, end=302, verdict="false")
        page.send("looked", night=ANN, start=0, end=360)
        raise KeyboardInterrupt

    monkeypatch.setattr("ictal.cli.review._wait_for_ctrl_c", review)
    assert main(["review", str(tmp_path / "out"), "--port", "0"]) == 0
    assert "1 left to review; 1 real, 1 false" in capsys.readouterr().err
    assert table(tmp_path / "out/seizures.csv", "review", "onset", "duration", "detected_duration", "note")[1:] == [
        ("real", "95", "125", "30", "left arm"),
        ("false", "296", "6", "6", ""),
    ]
    assert table(ann.szcore_table, "onset", "duration") == [("95.0", "125.0")] and "left arm" in ann.report.read_text()
    assert table(tmp_path / "out/recordings.csv", "hours_looked_through")[ANN] == ("0.1",)
    assert [(clip.start, clip.end) for clip in ann.clips()] == [(35, 280)]

    with reviewing(ann.path) as page:  # One run of them resumes, and renews the tables above it.
        assert page.items() == [("real", 95, 220), ("false", 296, 302)]
        page.send("mark", night=0, start=296, end=302, verdict="unsure")
    assert table(tmp_path / "out/seizures.csv", "review")[-1] == ("unsure",)
    assert main(["review", str(tmp_path / "eeg")]) == 1 and "holds no run" in capsys.readouterr().err


def test_every_folder_s_failed_recordings_are_named(tmp_path):
    for site in ("one", "two"):
        made_run(write_eeg(tmp_path / f"{site}.edf", background(30)), tmp_path / site)
        Index.at(tmp_path / site).write({f"broken-{site}.edf": "it is no EEG"})
    with reviewing(tmp_path / "one", tmp_path / "two") as page:
        assert [name for name, _, _ in page.get("queue")["problems"]] == ["broken-one.edf", "broken-two.edf"]


def test_a_copy_of_the_results_takes_the_marks_to_another_replay_and_leaves_the_first_alone(tmp_path):
    recording = write_eeg(tmp_path / "night.edf", background(40))
    change_marks(made_run(recording, tmp_path / "out", [(10, 20)]), [Mark("real", 10, 20)])
    shutil.copytree(tmp_path / "out", tmp_path / "copy")
    assert ictal.replay_all(recording, tmp_path / "copy", LOUD).seizures["review"].tolist() == ["missed"]
    assert ictal.read_tables(tmp_path / "out").seizures["review"].tolist() == ["real"]


def test_what_a_reader_cuts_from_a_long_detection_does_not_come_back(tmp_path):
    folder = made_run(write_eeg(tmp_path / "night.edf", background(600)), tmp_path / "out", [(100, 500)], {})
    with reviewing(folder.path) as page:
        page.send("mark", night=0, start=110, end=130, verdict="real")
        assert page.items() == [("real", 110, 130), ("unreviewed", 130, 500)]
        page.send("mark", night=0, start=130, end=500, verdict="real", corrected=[300, 320])
        assert page.items() == [("real", 110, 130), ("real", 300, 320)]
        page.send("undo")
        page.send("mark", night=0, start=130, end=500, verdict="false")
        assert page.items() == [("real", 110, 130), ("false", 130, 500)]
    assert ictal.read_tables(tmp_path / "out").recordings[["seizures", "detected"]].values.tolist() == [[1, 1]]


def test_each_action_can_be_undone_and_a_note_needs_no_verdict(tmp_path):
    ann, _ = study(tmp_path)
    with reviewing(ann.path) as page:
        states = [[]]
        for name, body in (
            ("mark", {"start": 100, "end": 130, "verdict": "unreviewed", "note": "see video"}),
            ("mark", {"start": 100, "end": 130, "verdict": "false"}),
            ("mark", {"start": 120.2, "end": 140, "verdict": "real"}),
            ("mark", {"start": 120.2, "end": 140, "verdict": "unreviewed"}),
            ("looked", {"start": 0, "end": 200}),
            ("looked", {"start": 50, "end": 60, "withdraw": True}),
        ):
            page.send(name, night=0, **body)
            states.append(read_marks(ann))
        assert states[-1] == [Mark("clear", 0, 50), Mark("clear", 60, 200), Mark("false", 100, 130, "see video")]
        for state in reversed(states[:-1]):
            page.send("undo")
            assert read_marks(ann) == state
        for times in ({"start": 590, "end": 700}, {"start": 30, "end": 20}, {"start": 30, "end": 40, "night": 5}):
            assert page.ask("api/mark", {"night": 0, "verdict": "real"} | times)[0] == 400
        assert page.ask("api/undo", {})[0] == 400 and read_marks(ann) == []


def test_the_highest_scores_away_from_alarms_are_offered_until_they_are_judged(tmp_path):
    recording = write_eeg(tmp_path / "night.edf", background(600))
    folder = made_run(recording, tmp_path / "out", [(100, 130)], {110: 0.9, 150: 0.45, 300: 0.1, 310: 0.08, 420: 0.4})
    with reviewing(folder.path) as page:
        assert page.get("near-misses", night=0) == page.get("near-misses", night=0) != []  # for a second page too
        highest, second, third = page.items(kind="near miss")[:3]
        assert [highest, second] == [("unreviewed", 413, 422), ("unreviewed", 293, 302)] and not 70 < third[1] < 170
        with folder.trace.open("a") as trace:  # as a run does that goes on
            trace.write(folder.trace.read_text().splitlines(keepends=True)[-1])
        assert page.items(kind="near miss")[0] == highest
        page.send("mark", night=0, start=413, end=422, verdict="real")
        page.send("mark", night=0, start=293, end=302, verdict="false")
        assert page.items(kind="near miss")[0] == ("false", 293, 302)
        assert page.items() == [("unreviewed", 100, 130), ("missed", 413, 422)]
        page.send("mark", night=0, start=100, end=130, verdict="real", corrected=[100, 310])
        assert ("false", 293, 302) not in page.items(kind="near miss")  # It is part of that seizure.


def test_the_overview_shows_each_side_s_spectrum_and_amplitude_and_is_kept(tmp_path, monkeypatch):
    ann, _ = study(tmp_path)
    with reviewing(ann.path) as page:
        sides = page.overview(0, 600, 15)
    left = edfio.read_edf(tmp_path / "eeg/ann.edf").signals[0].data[400 * 64 : 440 * 64]
    density = welch(left, 64, nperseg=128)[1][1:49]
    assert (
        list(sides) == ["left", "right"] and sides["left"][10, :48].argmax() == 11 and sides["right"][:, :48].max() < 8
    )
    np.testing.assert_allclose(sides["left"][10, :48], 10 * np.log10(density), atol=1.5)
    assert 85 < 10 ** (sides["left"][10, 48] / 20) < 100 < 10 ** (sides["left"][10, 49] / 20) < 120

    monkeypatch.setattr("ictal.monitor.review.overview.measure", None)
    with reviewing(ann.path) as page:
        np.testing.assert_array_equal(page.overview(0, 600, 15)["left"], sides["left"])


def test_a_page_across_the_cut_between_two_files_is_that_of_the_uncut_recording(tmp_path):
    samples = background(120)
    write_eeg(tmp_path / "whole/night.edf", samples)
    for start in (0, 60):
        part = samples[:, start * 64 :][:, : 60 * 64]
        write_eeg(tmp_path / f"cut/{start}.edf", part, started=STARTED + timedelta(seconds=start))
    ictal.replay_all([tmp_path / "cut", tmp_path / "whole"], tmp_path / "out", LOUD)
    with reviewing(tmp_path / "out") as page:
        np.testing.assert_array_equal(*(page.signals(night=night, end=65)[1] for night in (0, 1)))
        np.testing.assert_allclose(*(page.overview(0, 120, 4, night)["left"] for night in (0, 1)), atol=1.01)
        page.send("mark", night=0, start=70, end=80, verdict="real")
    assert read_marks(RunFolder(tmp_path / "out/cut/60")) == [Mark("missed", 10, 20)]


def test_a_recording_that_has_moved_or_changed_is_named_and_other_eeg_is_never_shown(tmp_path):
    ann, _ = study(tmp_path)
    path = tmp_path / "eeg/ann.edf"
    with reviewing(ann.path) as page:
        assert page.signals(night=0, end=500) and page.get("status", night=0)["signal"] == ""
        os.utime(path, (0, 0))
        assert f"{path} has changed since" in page.get("status", night=0)["signal"]
        shutil.move(tmp_path / "eeg", tmp_path / "elsewhere")
        assert f"{path} is no longer there" in page.get("status", night=0)["signal"]
    write_eeg(path, background(600, seed=5))
    with reviewing(ann.path) as page:
        assert "is not the EEG that was replayed" in page.get("status", night=0)["signal"]
        assert page.signals(night=0, end=500) is None
    with reviewing(ann.path, searched=[tmp_path]) as page:
        assert page.signals(night=0, end=500) and page.get("status", night=0)["signal"] == ""


def test_a_mark_made_while_its_recording_is_replayed_again_goes_to_the_new_alarm(tmp_path):
    ann, _ = study(tmp_path)
    with reviewing(tmp_path / "out") as page:
        assert page.items(ANN)[0] == ("unreviewed", 100, 130)
        with locked(ann.lock):
            RunFolder.renew(ann.path)
            page.send("mark", night=ANN, start=100, end=130, verdict="false")
            made_run(tmp_path / "eeg/ann.edf", tmp_path / "out/site/ward", [(96, 140)])
        assert page.items(ANN) == [("false", 96, 140)]
        eventually(lambda: not page.get("status", night=ANN)["saving"])
    assert table(ann.szcore_table, "eventType") == [("bckg",)]
    assert [piece.reviewed for piece in reviewed_signal(ann)] == [((96, 130),)]


def test_damaged_marks_are_named_and_cost_the_other_recordings_nothing(tmp_path):
    ann, _ = study(tmp_path)
    ann.clip_folder.mkdir()
    ann.marks.write_text("[{")
    with pytest.raises(ictal.InputError, match=r"marks\.json"), reviewing(tmp_path / "out") as page:
        assert "marks.json" in page.get("queue")["nights"][ANN]["problem"]
        assert page.ask("api/mark", {"night": ANN, "start": 100, "end": 130, "verdict": "real"})[0] == 400
        page.send("mark", night=0, start=50, end=80, verdict="real")
    assert table(tmp_path / "out/recordings.csv", "status", "real") == [("ok", "1"), ("failed", "")]


@pytest.mark.parametrize("marked", ["night", "night.reviewed-1"])
def test_results_of_0_1_0_open_with_their_marks_and_their_whole_recording(tmp_path, marked):
    shutil.copytree(RELEASED / "results", tmp_path / "results")
    shutil.copy(RELEASED / "night.edf", tmp_path)
    if marked != "night":
        shutil.copytree(tmp_path / "results/night", tmp_path / "results" / marked)
        (tmp_path / "results/night/clips/marks.json").unlink()
    (tmp_path / "results/night/report.html").touch()
    with reviewing(tmp_path / "results") as page:
        assert len(page.get("queue")["nights"]) == 1
        assert page.items() == [("real", 70.69, 109.77), ("missed", 140, 150), ("false", 230.05, 264.12)]
        assert page.signals(night=0, end=10)[0]["start"] == 0 and page.get("status", night=0)["signal"] == ""
    assert table(tmp_path / "results/night_events.tsv", "onset") == [("70.69",), ("140.0",)]
    with reviewing(tmp_path / "results" / marked) as page:
        assert len(page.items()) == 3


@pytest.mark.parametrize("record", [False, True])
def test_a_live_night_shows_its_clips_or_all_that_was_recorded_even_if_it_was_killed(tmp_path, record):
    before, after = patient(duration=200), patient(duration=300, sampling_rate=200, channels=3)
    started = datetime(2026, 3, 1, 22, tzinfo=UTC)
    first, second = (replace(part.layout, started=started, origin="live") for part in (before, after))
    writer = RunWriter(RunFolder.create(tmp_path), About(source="amp"), record=record)
    run([first, *before.chunks(20), second, *list(after.chunks(20))[11:]], LOUD, writer.sinks, name="amp")
    folder = writer.folder
    folder.journal.write_text("".join(folder.journal.read_text().splitlines(keepends=True)[:-1]))
    with reviewing(tmp_path) as page:
        ((_, onset, _),) = page.items()
        assert "alarm" in {row["flag"] for row in page.signals(night=0, end=onset + 8)[0]["eeg"]}
        assert ("--record" in page.get("status", night=0)["signal"]) != record
        assert bool(page.signals(night=0, end=280)) == record and page.signals(night=0, end=215) is None
        assert np.isfinite(page.overview(0, 300, 30)["left"][[8, 27], 0]).tolist() == [True, record]
        page.send("mark", night=0, start=260, end=270, verdict="real")
    assert table(tmp_path / "seizures.csv", "review") == [("unreviewed",), ("missed",)]
    assert [(piece.file.path.name, piece.seizures) for piece in reviewed_signal(folder)] == [
        ("recording-2.xdf", ((40, 50),))
    ] * record
