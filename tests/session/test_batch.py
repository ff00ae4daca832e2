"""From an archive to its tables, and again after marks, other settings and mishaps."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from urllib.parse import unquote

import edfio
import mne
import numpy as np
import pandas as pd
import pytest
from epilepsy2bids.annotations import Annotations

import ictal
from ictal.cli import main
from ictal.errors import InputError
from ictal.events import Summary
from ictal.io.recording import Recording
from ictal.runs.folder import RunFolder
from ictal.runs.marks import Mark, change_marks, read_marks
from ictal.runs.night import Night
from ictal.runs.reviewed import reviewed_signal
from ictal.session.batch import BatchSummary
from tests.detector.loud import LOUD, patient
from tests.io.builders import save_loud_model
from tests.reports.reading import Report
from tests.runs.made import STARTED, background, table, write_eeg

RELEASED = Path(__file__).parents[1] / "released"
NIGHT = patient(duration=200)
"""With a seizure from 70 to 110 s."""


def write_part(path, start, end, **header):
    samples = np.hstack([chunk.samples for chunk in NIGHT.chunks(200)])[:, start * 128 : end * 128].astype(float)
    return write_eeg(path, samples, ("T3", "F7"), 128, STARTED + timedelta(seconds=start), **header)


@pytest.fixture
def replay(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = str(save_loud_model(tmp_path))

    def run(*arguments):
        status = main(["replay", "--json", "--model", model, *map(str, arguments)])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err

    return run


def test_every_file_has_its_row_and_the_index_leads_to_every_report(replay, tmp_path):
    write_part(tmp_path / "eeg/sub-1/a #1 é.edf", 0, 200)
    write_eeg(tmp_path / "eeg/sub-1/quiet.edf", background(60))
    write_eeg(tmp_path / "eeg/sub-2/flat.edf", np.zeros((2, 60 * 64)))
    (tmp_path / "eeg/=1+1.edf").write_text("not an EDF")
    (tmp_path / "people.csv").write_text("recording,person\n=1+1.edf,@ann\n")
    status, _, err = replay("eeg", "gone.edf", "--people", "people.csv", "--out", "out")
    assert status == 1 and "flat.edf: none of it could be judged" in err

    out = tmp_path / "out"
    assert [
        (Path(name).name, *rest)
        for name, *rest in table(out / "recordings.csv", "recording", "person", "status", "seizures")
    ] == [
        ("=1+1.edf", "'@ann", "failed", ""),
        ("a #1 é.edf", "1", "ok", "1"),
        ("quiet.edf", "1", "ok", "0"),
        ("flat.edf", "2", "not judged", ""),
        ("gone.edf", "", "failed", ""),
    ]
    assert not (out / "sub-2/flat_events.tsv").exists() and "bckg" in (out / "sub-1/quiet_events.tsv").read_text()
    (seizure,) = pd.read_csv(out / "seizures.csv").itertuples()
    assert (seizure.review, seizure.onset, seizure.duration) == (
        "unreviewed",
        pytest.approx(70, abs=8),
        pytest.approx(40, abs=12),
    )
    person = pd.read_csv(out / "people.csv", dtype={"person": str}).set_index("person").loc["1"]
    assert person.hours == pytest.approx(260 / 3600, abs=1e-5) and 0.75 < person.hours_monitored / person.hours <= 1
    assert person.seizures_per_day == pytest.approx(24 / person.hours_monitored, rel=1e-3)
    assert person.burden_percent == pytest.approx(seizure.duration / person.hours_monitored / 36, rel=1e-3)

    links = [attributes["href"] for tag, attributes in Report(out / "index.html").tags if tag == "a"]
    assert {out / unquote(link) for link in links if link.endswith(".html")} == set(out.rglob("report.html"))
    assert os.name != "posix" or not any(path.stat().st_mode & 0o077 for path in (out, *out.rglob("*")))
    assert replay("eeg/sub-2", "--out", "out/sub-2")[0] == 1  # also when it is resumed


def test_the_user_s_own_tables_are_never_replaced(replay, tmp_path):
    write_part(tmp_path / "eeg/night.edf", 0, 60)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/people.csv").write_text("mine")
    for out in ("out", "out", "eeg", "eeg"):
        assert replay("eeg", "--out", out)[0] == 0
        assert len(table(tmp_path / out / "ictal-results/recordings.csv")) == 1
    assert (tmp_path / "out/people.csv").read_text() == "mine" and not (tmp_path / "eeg/seizures.csv").exists()


def test_a_seizure_on_the_cut_is_the_one_that_the_uncut_recording_has(replay, tmp_path):
    write_part(tmp_path / "whole/night.edf", 0, 200)
    for name, start, end in (("c", 0, 90), ("b", 90, 195), ("a", 195, 200)):
        write_part(tmp_path / f"cut/{name}.edf", start, end)
    _, whole, _ = replay("whole", "--out", "one")
    status, events, _ = replay("cut", "--out", "out")
    assert status == 0 and replay("cut")[1] == replay("cut", "--out", "out")[1] == events

    columns = "onset", "duration", "onset_time", "end_seen", "score"
    assert table(tmp_path / "out/seizures.csv", *columns) == table(tmp_path / "one/seizures.csv", *columns)
    summaries = [event for event in events if event["event"] == "summary"]
    assert [(Path(s["source"]).stem, s["duration"], s["seizures"]) for s in summaries] == [
        ("a", 5, 0),
        ("b", 105, 0),
        ("c", 90, 1),
    ]
    assert sum(summary["monitored"] for summary in summaries) == pytest.approx(whole[-1]["monitored"])
    ((onset, end),) = Annotations.loadTsv(tmp_path / "one/night_events.tsv").getEvents()
    shares = [Annotations.loadTsv(tmp_path / f"out/{name}_events.tsv").getEvents() for name in "cba"]
    assert shares == [[pytest.approx((onset, 90))], [pytest.approx((0, end - 90))], []]
    assert "began in an earlier file" in Report(tmp_path / "out/b/report.html").text
    np.testing.assert_array_equal(
        *(RunFolder(tmp_path / run).clips()[0].read().samples for run in ("out/c", "one/night"))
    )

    night = Night.of(RunFolder(tmp_path / "out/b"))
    night.change_marks([Mark("false", onset, end), Mark("missed", 80, 112), Mark("clear", 150, 200)])
    assert [[piece.seizures for piece in reviewed_signal(part.folder)] for part in night.parts] == [
        [((80, 90),)],
        [()],
        [()],
    ]
    replay("cut", "--out", "out")
    assert table(tmp_path / "out/recordings.csv", "seizure_seconds") == [("10",), ("22",), ("0",)]


def test_a_seizure_that_was_confirmed_to_the_end_of_its_file_goes_on_once_the_next_file_is_there(replay, tmp_path):
    write_part(tmp_path / "cut/a.edf", 0, 102)
    replay("cut", "--out", "out")
    night = Night.of(RunFolder(tmp_path / "out/a"))
    night.change_marks([Mark("real", 65, night.findings()[0].end)])
    write_part(tmp_path / "cut/b.edf", 102, 200)
    replay("cut", "--out", "out")
    (seizure,) = ictal.read_tables("out").seizures.itertuples()
    end = seizure.detected_onset + seizure.detected_duration
    assert end > 105 and (seizure.review, seizure.onset, seizure.duration) == ("real", 65, pytest.approx(end - 65))


def test_a_file_that_cannot_be_read_costs_its_night_nothing_else(replay, tmp_path, monkeypatch):
    for name, start, end in (("a", 0, 90), ("b", 90, 140), ("c", 140, 160), ("d", 160, 200)):
        write_part(tmp_path / f"cut/{name}.edf", start, end)
    chunks = Recording.chunks

    def failing(recording, seconds):
        if recording.layout.source.endswith("c.edf"):
            raise InputError(f"{recording.layout.source}: the disk has a bad block")
        return chunks(recording, seconds)

    monkeypatch.setattr(Recording, "chunks", failing)
    status, _, err = replay("cut", "--out", "out")
    assert status == 1 and err.count("bad block") == 1
    rows = table(tmp_path / "out/recordings.csv", "status", "continues")
    assert rows == [("ok", ""), ("ok", str(Path("cut/a.edf"))), ("failed", ""), ("ok", "")]


def test_marks_reach_everything_and_outlive_a_replay_that_raises_other_alarms(replay, tmp_path):
    write_part(tmp_path / "eeg/night.edf", 0, 200)
    replay("eeg", "--out", "out")
    run = RunFolder(tmp_path / "out/night")
    detected = run.szcore_table.read_text()
    (finding,) = Night.of(run).findings()
    change_marks(run, [finding.marked("false"), Mark("missed", 150, 170, "=left arm")])
    replay("eeg", "--out", "out")
    assert table(tmp_path / "out/seizures.csv", "review", "note") == [("false", ""), ("missed", "'=left arm")]
    assert table(tmp_path / "out/people.csv", "seizures", "seizure_seconds", "detected", "false") == [
        ("1", "20", "1", "1")
    ]
    assert (
        Annotations.loadTsv(run.szcore_table).getEvents() == [(150, 170)] and run.detector_table.read_text() == detected
    )
    labels = set(mne.read_annotations(run.annotations[0]).description) - {"not monitored"}
    assert labels == {"detected (false)", "seizure", "not detected (missed)"}
    report = Report(run.report)
    assert len(report.having("rect", "seizure")) == len(report.having("rect", "false")) == 1
    assert "=left arm" in report.text and len(report.having("figure", "eeg")) == 4

    shutil.move(tmp_path / "eeg", tmp_path / "moved")
    assert replay("moved", "--out", "out", "--threshold", 0.6, "--speed", 1e6)[0] == 0
    assert table(tmp_path / "out/seizures.csv", "review") == [("false",), ("missed",)]
    assert [path.name for path in (tmp_path / "out").iterdir() if path.is_dir()] == ["night"]

    write_eeg(tmp_path / "moved/night.edf", background(200))
    assert "other EEG than was marked" in replay("moved", "--out", "out")[2]
    assert (
        table(tmp_path / "out/seizures.csv") == []
        and len(read_marks(RunFolder(tmp_path / "out/night.replaced-1"))) == 2
    )


@pytest.mark.parametrize("set_aside", [False, True])
def test_the_marks_of_0_1_0_carry_over_to_a_new_replay(replay, tmp_path, set_aside):
    shutil.copytree(RELEASED / "results", tmp_path / "results")
    shutil.copy(RELEASED / "night.edf", tmp_path)
    if set_aside:
        shutil.copytree(tmp_path / "results/night", tmp_path / "results/night.reviewed-1")
        (tmp_path / "results/night/clips/marks.json").unlink()
    before = ictal.read_tables("results").seizures
    assert list(zip(before.review, before.onset, strict=True)) == [("real", 70.69), ("missed", 140), ("false", 230.05)]
    after = ictal.replay_all("night.edf", "results", RELEASED / "models/continuous.json", sensitivity="high").seizures
    marked = after[after.review != "unreviewed"]
    assert marked.review.tolist() == ["real", "missed", "false"] and marked.duration.tolist()[:2] == pytest.approx(
        [39.08, 10]
    )


def test_replays_into_one_folder_at_once_corrupt_nothing_and_confuse_no_people(tmp_path):
    paths = [
        write_part(tmp_path / f"{bed}/night.edf", 0, 130, patient=edfio.Patient(code=f"MRN{code}"))
        for bed, code in (("a", 17), ("b", 42), ("c", 17))
    ]
    alone = ictal.detect(paths[0], LOUD)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: ictal.replay_all(path, tmp_path / "out", LOUD), [*paths, paths[0]]))
    rows = {
        Path(name).parent.name: rest
        for name, *rest in table(tmp_path / "out/recordings.csv", "recording", "person", "report")
    }
    assert rows["a"][0] == rows["c"][0] != rows["b"][0] and len(rows) == 3
    for _, report in rows.values():
        events = RunFolder((tmp_path / "out" / report).parent).events()
        assert [(event.event, event.time) for event in events] == [(event.event, event.time) for event in alone]


def test_a_recording_has_one_place_whether_it_is_named_alone_or_with_its_archive(replay, tmp_path):
    for number, name in enumerate(("a/marked", "a/tried", "b/later")):
        write_eeg(tmp_path / f"eeg/{name}.edf", background(30, seed=number))
    replay("eeg/a", "--out", "out")
    change_marks(RunFolder(tmp_path / "out/marked"), [Mark("missed", 10, 20)])
    replay("eeg", "--out", "eeg/../out", "--threshold", 0.6)
    replay("eeg/b/later.edf", "--out", "out")
    assert table(tmp_path / "out/recordings.csv", "report", "seizures") == [
        ("a/tried/report.html", "0"),
        ("b/later/report.html", "0"),
        ("marked/report.html", "1"),
    ]
    assert len(list((tmp_path / "out").rglob("*_events.tsv"))) == 3


def test_a_later_replay_keeps_the_people_that_an_earlier_one_knew(replay, tmp_path):
    for name in ("patient 1/a", "patient 3/b", "other/c"):
        write_eeg(tmp_path / f"eeg/{name}.edf", background(2))
    (tmp_path / "people.csv").write_text("recording,person\nc.edf,ann\n")
    for arguments in (["eeg/other", "--people", "people.csv"], ["eeg/patient 1"], ["eeg/patient 3"], ["eeg/other"]):
        replay(*arguments, "--out", "out")
    assert table(tmp_path / "out/people.csv", "person") == [("patient 1",), ("patient 3",), ("ann",)]


def test_the_real_seizure_that_was_cut_in_two_is_one(data, tmp_path):
    edf = edfio.read_edf(data / "scalp-extra/PN00-1_F8_64Hz.edf")
    for number, start in enumerate((770, 1170)):  # Its seizure is marked from 1143 to 1213 s.
        part = edf.signals[0].data[None, start * 64 : (start + 400) * 64]
        write_eeg(tmp_path / f"eeg/{number}.edf", part, ["F8"], 64, STARTED + timedelta(seconds=start))
    seizures = ictal.replay_all(tmp_path / "eeg", tmp_path / "out").seizures
    uncut = write_eeg(tmp_path / "uncut.edf", edf.signals[0].data[None, 770 * 64 : 1570 * 64], ["F8"], 64)
    expected = ictal.analyze(uncut).seizures[["onset", "duration"]]
    assert seizures[["onset", "duration"]].to_numpy() == pytest.approx(expected.to_numpy(), abs=1.1)
    assert any((seizures.onset < 400) & (seizures.onset + seizures.duration > 400))


def test_marks_stay_when_other_channels_are_chosen_but_not_on_other_eeg(replay, tmp_path):
    write_eeg(tmp_path / "night.edf", background(30))
    folder, marks = RunFolder(tmp_path / "out/night"), [Mark("missed", 10, 20)]
    replay("night.edf", "--out", "out", "--eeg", "C3-P3")
    change_marks(folder, marks)
    assert replay("night.edf", "--out", "out", "--eeg", "C4-P4")[0] == 0 and read_marks(folder) == marks

    write_eeg(tmp_path / "night.edf", background(30, seed=1))
    assert "other EEG" in replay("night.edf", "--out", "out", "--eeg", "C3-P3")[2] and read_marks(folder) == []


def test_recordings_that_were_sorted_into_folders_keep_their_marks_and_count_once(replay, tmp_path):
    paths = [write_eeg(tmp_path / f"eeg/{name}.edf", background(30, seed)) for seed, name in enumerate("abc")]
    replay("eeg", "--out", "out")
    change_marks(RunFolder(tmp_path / "out/b"), [Mark("missed", 10, 20)])
    paths.pop().unlink()
    write_eeg(tmp_path / "eeg/ward/0.edf", background(30, seed=3))  # Of the same size and clock, but other EEG.
    for path, name in zip(paths, "xy", strict=True):
        path.rename(tmp_path / f"eeg/ward/{name}.edf")
    for _ in range(2):
        assert replay("eeg", "--out", "out")[0] == 0
        rows = table(tmp_path / "out/recordings.csv", "recording", "missed", "report")
        assert [(Path(name).stem, *rest) for name, *rest in rows] == [
            ("y", "1", "b/report.html"),
            ("c", "0", "c/report.html"),
            ("0", "0", "ward/0/report.html"),
            ("x", "0", "ward/x/report.html"),
        ]


def test_files_whose_headers_name_two_patients_are_not_one_night(replay, tmp_path):
    for index, name in enumerate(("Ann", "Bo", "Bo")):
        started = STARTED + timedelta(seconds=30 * index)
        write_eeg(tmp_path / f"eeg/{index}.edf", background(30), started=started, patient=edfio.Patient(name=name))
    replay("eeg", "--out", "out")
    assert [Path(name).name for (name,) in table(tmp_path / "out/recordings.csv", "continues")] == ["", "", "1.edf"]


def test_an_archives_one_line_does_not_pass_over_a_pause_of_the_heart():
    quiet = {"source": "night", "time": 60, "duration": 60, "monitored": 58, "seizures": 0, "channels": ("Cz",)}
    tally = BatchSummary([Summary(**quiet), Summary(**quiet, heart_monitored=59, heart_pauses=2)])
    assert str(tally) == "2 recordings: 1 with an alarm, 1 with none"
    recordings = pd.DataFrame({"status": "ok", "hours_monitored": 1, "heart_pauses": [np.nan, 2]})
    assert "2 heart pauses" in repr(ictal.Tables(pd.DataFrame(columns=["review"]), recordings, pd.DataFrame()))


def test_a_seizure_on_a_cut_that_both_files_hold_is_the_same_as_in_one_file(replay, tmp_path):
    for name, start, end in (("whole/night", 0, 200), ("cut/a", 0, 95), ("cut/b", 93, 200)):
        write_part(tmp_path / f"{name}.edf", start, end)
    replay("whole", "--out", "one")
    status, events, _ = replay("cut", "--out", "two")
    assert status == 0 and any("first 2 s repeat" in event.get("message", "") for event in events)
    assert table(tmp_path / "two/seizures.csv", "onset", "duration") == table(
        tmp_path / "one/seizures.csv", "onset", "duration"
    )
    tables = [pd.read_csv(tmp_path / f"two/{name}_events.tsv", sep="\t") for name in "ab"]
    assert [(own.onset[0] == 0, own.recordingDuration[0]) for own in tables] == [(False, 95), (True, 107)]
    night = Night.of(RunFolder(tmp_path / "two/a"))
    assert [night.own_span(part) for part in night.parts] == [(0, 93), (93, 200)]
    sums = "hours", "hours_monitored", "seizure_seconds"
    assert table(tmp_path / "two/people.csv", *sums) == table(tmp_path / "one/people.csv", *sums)


def test_a_file_that_is_not_joined_says_why(replay, tmp_path):
    write_eeg(tmp_path / "eeg/a.edf", background(30))
    write_eeg(tmp_path / "eeg/b.edf", background(30)[:, ::-1], started=STARTED + timedelta(seconds=20))
    (said,) = (event for event in replay("eeg")[1] if "not joined" in event.get("message", ""))
    assert Path(said["source"]).name == "b.edf"


def test_a_file_whose_results_can_have_no_place_fails_alone(replay, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/taken").write_text("in the way of a folder")
    for name in ("n" * 220, "n" * 250, "taken/night"):
        write_eeg(tmp_path / "short.edf", background(30))
        (tmp_path / "eeg" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "short.edf").rename(tmp_path / f"eeg/{name}.edf")
    status, _, err = replay("eeg", "--out", "out")
    assert status == 1 and err.count("shorten it by 30") == 1 and "2 unusable" in err
    assert table(tmp_path / "out/recordings.csv", "status") == [("ok",), ("failed",), ("failed",)]
