import json
import os
import signal
import subprocess
import sys
import time
from itertools import groupby

import joblib
import numpy as np
import pytest

from ictal.cli import main
from ictal.replay import cluster
from ictal.replay.parallel import workers
from ictal.session import batch
from tests.io.builders import noise, patch, save_loud_model, seizing, write_edf
from tests.patience import LONG_S


@pytest.fixture
def replay(capsys, tmp_path):
    def run(*arguments):
        status = main(["replay", "--json", "--model", str(save_loud_model(tmp_path)), *map(str, arguments)])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err

    return run


@pytest.fixture
def archive(tmp_path):
    folder = tmp_path / "archive"
    write_edf(folder / "sub-1/eeg/sub-1_eeg.edf", ("C3-P3", np.r_[noise(30), seizing(30)]))
    patch(write_edf(folder / "sub-2/eeg/sub-2_eeg.edf", ("C3-P3", noise(30))), patient="X F 10-DEC-1815 Ada_Byron")
    return folder


def seizures(events):
    return [event["seizures"] for event in events if event["event"] == "summary"]


def test_a_note_that_many_files_share_is_said_once_and_counted(replay, tmp_path):
    for number in range(4):
        np.savetxt(tmp_path / f"{number}.csv", noise(5) * (number + 1) * 1e-6)
    _, events, err = replay(tmp_path / "*.csv", "--rate", 128)
    assert sum(event["event"] == "note" for event in events) == 4
    assert err.count("volts") == 2 and "(likewise 3 more)" in err


def test_bonn_files_get_the_bonn_model_with_no_pool_and_no_heavy_import(tmp_path, capsys, monkeypatch):
    for name, samples in (("Z001.txt", noise(24, 173.61)), ("S001.txt", seizing(24, 173.61))):
        np.savetxt(tmp_path / name, samples[:4097], "%d")
    script = "import sys, ictal.cli; ictal.cli.main(['replay', '--json', 'Z001.txt', 'S001.txt']); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    *lines, modules = run.stdout.splitlines()
    monkeypatch.chdir(tmp_path)
    main(["replay", "--json", "--model", "bonn", "Z001.txt", "S001.txt"])
    assert lines == capsys.readouterr().out.splitlines()
    assert json.loads(lines[-1])["monitored"] == pytest.approx(23.6, abs=0.01)
    assert not {"joblib", "pandas", "mne", "sklearn", "matplotlib", "scipy.signal", "edfio"} & set(modules.split())


def test_of_two_real_bonn_files_only_the_seizure_alarms(data, capsys):
    assert main(["replay", "--json", str(data / "bonn/Z/Z001.txt"), str(data / "bonn/S/S001.txt")]) == 0
    assert seizures(map(json.loads, capsys.readouterr().out.splitlines())) == [0, 1]


def test_bad_files_are_reported_and_the_others_finish_on_all_cores(replay, archive, monkeypatch):
    (archive / "broken.edf").write_text("not an EDF")
    write_edf(archive / "slow.edf", ("Cz", noise(60, 32), 32))
    status, alone, err = replay(archive, archive / "gone.edf")
    assert (status, seizures(alone)) == (1, [1, 0])
    assert all(err.count(f"ictal: {archive / name}: ") == 1 for name in ("broken.edf", "slow.edf", "gone.edf"))
    assert len(list(groupby(event["source"] for event in alone))) == 2

    monkeypatch.setattr(batch, "_WORTH_A_POOL_BYTES", 0)
    assert replay(archive)[:2] == (1, alone)


def test_out_mirrors_the_archive_keeps_no_name_and_resumes(replay, archive, tmp_path, monkeypatch):
    out = tmp_path / "out"
    arguments = (archive, "--out", out)
    status, first, _ = replay(*arguments)
    tables = [out / f"sub-{n}/eeg/sub-{n}_events.tsv" for n in (1, 2)]
    assert (status, [table.read_text().split()[9] for table in tables]) == (0, ["sz", "bckg"])
    written = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert b"Byron" not in written and b"DEC-1815" not in written

    replayed, run = [], batch.Job.run
    monkeypatch.setattr(batch.Job, "run", lambda job, *_, **__: replayed.append(job.links[0].file.stem) or run(job))
    assert (replay(*arguments)[1], replayed) == (first, [])
    os.utime(archive / "sub-2/eeg/sub-2_eeg.edf", (0, 0))
    replay(*arguments)
    assert replayed == ["sub-2"]
    replay(*arguments, "--sensitivity", "high")
    assert replayed == ["sub-2", "sub-1", "sub-2"]


def test_a_recording_shorter_than_a_window_is_not_monitored_and_still_gets_a_table(replay, tmp_path):
    path = write_edf(tmp_path / "short.edf", ("Cz", noise(2)))
    status, events, _ = replay(path, "--out", tmp_path / "out")
    assert (status, events[-1]["monitored"], events[0]["kind"]) == (0, 0, "too_short")
    assert (tmp_path / "out/short_events.tsv").read_text().endswith("\t2.0\n")
    assert (tmp_path / "out/short/annotations.txt").read_text().endswith("0.0,2.0,not monitored\n")


def test_a_paced_replay_takes_its_time_and_gives_the_same_events(replay, archive):
    path = archive / "sub-1/eeg/sub-1_eeg.edf"
    expected, began = replay(path)[1], time.monotonic()
    assert replay(path, "--speed", 120)[1] == expected
    assert time.monotonic() - began >= 0.5


@pytest.mark.parametrize(
    "arguments", [["--rate", "0"], ["--unit", "parsecs"], ["--cluster", "tcp://127.0.0.1:1", "--speed", "1"]]
)
def test_a_wrong_call_exits_with_2(replay, archive, arguments):
    assert replay(archive, *arguments)[:2] == (2, [])


def test_a_cluster_gives_the_same_results_also_when_a_worker_is_killed(replay, archive, tmp_path, monkeypatch):
    from distributed import LocalCluster

    def total_or_die(values):
        if values[0] == 3 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return values.sum(), os.getpid()

    monkeypatch.setattr(cluster, "CONNECT_S", LONG_S)
    expected = replay(archive)[:2]
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **settings) as local:
        address = local.scheduler_address
        with workers(address):
            results = joblib.Parallel()(joblib.delayed(total_or_die)(np.full(5000, n)) for n in range(8))
        assert [total for total, _ in results] == [5000 * n for n in range(8)]
        assert (tmp_path / "killed").exists() and os.getpid() not in {pid for _, pid in results}
        local.wait_for_workers(2)  # Closing it while the dead one's successor starts could hang.
        assert replay(archive, "--cluster", address)[:2] == expected

    monkeypatch.setattr(cluster, "CONNECT_S", 0.2)
    status, _, err = replay(archive, "--cluster", address)
    assert status == 1 and "no Dask scheduler answers" in err
