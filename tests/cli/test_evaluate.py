import json
import shutil

import numpy as np
import pytest
from joblib import parallel_config

from ictal.cli import main
from ictal.runs.folder import RunFolder
from ictal.runs.marks import Mark, change_marks
from tests.training.made import eeg, write_bonn, write_recording


@pytest.fixture(autouse=True)
def no_worker_processes():
    """They take longer to start than these recordings take to judge."""
    with parallel_config(backend="threading"):
        yield


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    write_bonn(folder / "bonn", S=10, Z=10)
    assert main(["train", str(folder / "bonn"), "--out", str(folder / "model.json"), "--folds", "0"]) == 0
    return folder / "model.json"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """One seizure that is there, one that is only marked, and one that is not marked."""
    folder = tmp_path_factory.mktemp("corpus")
    write_recording(folder / "ward", "p1", 200, [(80, 130)], labels=("F3-C3", "F4-C4"))
    write_recording(folder / "ward", "p2", 200, [], marked=[(80, 130)])
    write_recording(folder / "home", "p3", 200, [(80, 130)], marked=[])
    return folder


def figures_of(capsys, data, *options, status=0):
    assert main(["evaluate", str(data), "--json", *map(str, options)]) == status
    return json.loads(capsys.readouterr().out)


def test_continuous_recordings_get_figures_by_set_and_person(model, corpus, capsys):
    figures = figures_of(capsys, corpus, "--model", model)
    overall = figures["overall"]
    assert (overall["seizures"], overall["caught"], overall["false_alarms"]) == (2, 1, 1)
    assert overall["sensitivity_interval"][0] < overall["sensitivity"] == 0.5 < overall["sensitivity_interval"][1]
    assert 0 < overall["latency_s"] < 24
    assert overall["hours"] == pytest.approx((3 * (200 - 23.6) - 100) / 3600)
    assert (figures["sets"]["home"]["false_alarms"], figures["sets"]["ward"]["false_alarms"]) == (1, 0)
    assert [person["sensitivity"] for person in figures["people"].values()] == [None, 1, 0]
    assert figures["multichannel"]["recordings"] == 1
    assert figures["szcore"]["event"]["f1"] == pytest.approx((1 + 0 + 0) / 3)
    assert (figures["training_recordings"], figures["notes"]) == (0, [])


def test_sensitivity_picks_the_point_that_the_curve_promised(model, corpus, capsys):
    promised = figures_of(capsys, corpus, "--model", model)["settings"]
    assert promised["low"]["latency_s"] > promised["high"]["latency_s"]
    for name in ("low", "high"):
        overall = figures_of(capsys, corpus, "--model", model, "--sensitivity", name)["overall"]
        assert overall["latency_s"] == promised[name]["latency_s"]


def test_a_threshold_and_a_montage_reach_the_detector(model, corpus, tmp_path, capsys):
    high = figures_of(capsys, corpus, "--model", model, "--sensitivity", "high")
    assert figures_of(capsys, corpus, "--model", model, "--threshold", 0.1)["overall"] == high["overall"]
    write_recording(tmp_path, "a", 60, [], labels=("Fp1", "F7"))
    assert figures_of(capsys, tmp_path, "--model", model, "--montage", "as-recorded")["multichannel"]


def test_the_verdict_on_many_people_fits_one_screen(model, tmp_path, capsys):
    for person in range(30):
        write_recording(tmp_path, f"p{person}", 30, [], marked=[(25, 29)] * (person == 7))
    assert main(["evaluate", str(tmp_path), "--model", str(model)]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 24 and lines[1].split()[:2] == ["Missed", "0:00:25"] and "sub-p7_run-0_eeg.edf" in lines[1]


def test_the_tables_keep_names_as_text_and_a_report_is_written(model, tmp_path, capsys):
    write_recording(tmp_path / "data" / "[red]\x1b[2J", "a", 100, [(50, 90)])
    write_recording(tmp_path / "data" / "other", "b", 100, [])
    assert main(["evaluate", str(tmp_path / "data"), "--model", str(model), "--out", str(tmp_path / "out")]) == 0
    out = capsys.readouterr().out
    assert "[red]\\x1b[2J" in out and "\x1b" not in out
    assert all(word in out for word in ("False alarms", "Median latency", "95 % interval", "SzCORE", "1 of 1"))
    assert "<svg" in (tmp_path / "out" / "evaluation.html").read_text()


def test_it_knows_training_data_under_another_name(model, tmp_path, capsys):
    write_bonn(tmp_path, N=2)
    shutil.copy(model.parent / "bonn" / "S001.txt", tmp_path / "S077.txt")
    assert main(["evaluate", str(tmp_path), "--model", str(model)]) == 0
    assert "1 of these 3 recordings were the model's training data" in capsys.readouterr().out


def test_a_file_that_could_not_be_judged_is_never_a_right_answer(model, tmp_path, capsys):
    write_bonn(tmp_path, S=2, Z=2)
    for name in ("S002.txt", "Z002.txt"):
        (tmp_path / name).write_text("0\n" * 4097)
    figures = figures_of(capsys, tmp_path, "--model", model)
    assert tuple(figures["confusion"].values()) == (1, 1, 0, 1)
    assert any("could not be judged" in note and "S002.txt and 1 more" in note for note in figures["notes"])
    named = [entry["source"][-8:] for entry in (*figures["errors"], *figures["left_out"])]
    assert named == ["S002.txt", "Z002.txt"]


def test_bad_files_are_reported_and_the_others_are_scored(model, tmp_path, capsys):
    (write_bonn(tmp_path, O=4) / "O002.txt").write_text("")
    (tmp_path / "O004.txt").write_text("1\n2\n" * 1000 + "words\n" + "1\n2\n" * 1048)
    assert main(["evaluate", str(tmp_path), "--model", str(model), "--json"]) == 1
    out, err = capsys.readouterr()
    assert json.loads(out)["sets"] == {"O": {"files": 2, "alarms": 0}}
    assert "O002.txt" in err and "O004.txt" in err


def test_a_continuous_recording_named_like_a_bonn_file_is_scored_by_its_annotations(model, tmp_path, capsys):
    np.savetxt(tmp_path / "S001.txt", eeg(100, 128, 0, [(50, 90)]), fmt="%.1f")
    (tmp_path / "S001_events.csv").write_text("onset,duration\n50,40\n")
    assert figures_of(capsys, tmp_path, "--model", model, "--rate", 128)["overall"]["caught"] == 1


def test_a_cluster_gives_the_same_figures(model, corpus, capsys):
    from distributed import LocalCluster  # here, so that only one of pytest's workers spends a second on it

    with LocalCluster(n_workers=2, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None) as dask:
        there = figures_of(capsys, corpus, "--model", model, "--cluster", dask.scheduler_address)
        assert dask.scheduler.n_tasks > 0
    assert there == figures_of(capsys, corpus, "--model", model)


@pytest.mark.parametrize("name", ["bonn", "paper"])
def test_a_shipped_model_knows_the_bonn_files_in_a_zip_too(name, data, capsys):
    figures = figures_of(capsys, data / "bonn-zips" / "s.zip", *(["--model", name] if name != "bonn" else []))
    assert (figures["model"], figures["training_recordings"]) == (name, 100)
    assert figures["sensitivity"] >= 0.85


def test_its_figures_are_those_of_the_reference_scorer_over_a_replay(data, reference_scorer, capsys):
    person = data / "scalp" / "chbmit" / "sub-chb02"
    assert main(["replay", str(person), "--model", "bonn", "--json"]) == 0
    expected = reference_scorer.score(person, map(json.loads, capsys.readouterr().out.splitlines()))["all"]
    overall = figures_of(capsys, person, "--model", "bonn")["overall"]
    assert expected["caught"] > 0
    for name in ("seizures", "caught", "repeats", "false_alarms", "latency_s", "coverage"):
        assert overall[name] == pytest.approx(expected[name], abs=0.05)


def test_a_model_for_continuous_recordings_is_said_not_to_suit_bonn_files(model, capsys):
    assert "--model bonn" in figures_of(capsys, model.with_name("bonn"), "--model", "scalp")["notes"][0]


@pytest.mark.parametrize("recording_kept", [True, False])
def test_a_runs_only_alarm_marked_false_is_one_false_alarm_and_no_rate(recording_kept, model, tmp_path, capsys):
    night = write_recording(tmp_path, "a", 300, [(150, 190)])
    assert main(["replay", str(night), "--model", str(model), "--out", str(tmp_path / "out"), "--json"]) == 0
    (end,) = (
        event for event in map(json.loads, capsys.readouterr().out.splitlines()) if event["event"] == "seizure_end"
    )
    (run,) = (file.parent for file in (tmp_path / "out").rglob("run.json"))
    change_marks(RunFolder(run), [Mark("false", end["onset"] + 15, end["offset"])])
    if not recording_kept:
        night.unlink()
    figures = figures_of(capsys, run, "--model", model)
    assert (figures["overall"]["false_alarms"], figures["overall"]["false_alarms_per_day"]) == (1, None)
    assert [error["kind"] for error in figures["errors"]] == ["false"]
