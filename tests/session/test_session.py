import os
import signal
import subprocess
import sys
from pathlib import Path
from threading import Event as Flag

import mne
import pytest
import pyxdf

from ictal.detector.detector import Detector
from ictal.errors import InputError
from ictal.replay.player import play
from ictal.runs.folder import About, RunFolder
from ictal.session.options import WatchOptions
from ictal.session.run_writer import RunWriter
from ictal.session.session import watch
from ictal.signals import Channel, Layout
from ictal.sink import Sink
from ictal.stream.pipeline import Collector, run
from tests.detector.loud import LOUD, kinds, patient
from tests.patience import LONG_S, eventually
from tests.runs.full_disk import files_limited_to

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture
def overnight(tmp_path):
    """Starts a live run, and returns it once it stands in a seizure. Nobody reads its output."""
    processes = []

    def begin(state):
        command = [sys.executable, "-m", "tests.cli.overnight", str(tmp_path), state]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=Path(__file__).parents[2]
        )
        processes.append(process)
        folder = RunFolder(eventually(lambda: next(tmp_path.iterdir(), None)))
        eventually(tmp_path.with_suffix(".ready").exists)
        eventually(folder.clips)
        return process, folder

    yield begin
    for process in processes:
        process.kill()
        process.communicate()


@pytest.mark.parametrize(
    ("state", "number"), [("stuck source", "SIGINT"), ("stuck route", "SIGTERM"), ("unread", "SIGTERM")]
)
def test_a_signal_ends_a_live_run_in_any_state_with_its_summary(overnight, state, number):
    process, folder = overnight(state)
    process.send_signal(getattr(signal, number))
    assert process.wait(LONG_S / 2) == 0
    end, summary = folder.events()[-2:]
    assert end.reason == "source_ended"
    assert (summary.event, summary.seizures, summary.duration) == ("summary", 1, 95)
    assert summary.monitored == pytest.approx(96 - LOUD.recipe.shortest_s, abs=1.1) and summary.utc


def test_after_kill_9_everything_opens(overnight):
    process, folder = overnight("watching")
    eventually(lambda: folder.recording().exists() and b"ready" in folder.recording().read_bytes())
    eventually(lambda: len(folder.scores()) > 70)
    process.kill()
    process.wait()
    assert kinds(folder.events()) == ["seizure_start", "note"] and len(folder.scores()) > 70
    assert mne.io.read_raw_edf(folder.clips()[0].path, preload=True, verbose="error").duration > 60
    assert pyxdf.load_xdf(folder.recording())[0][0]["time_series"].shape == (95 * 128, 2)


def test_a_signal_while_the_detector_compiles_still_gives_a_summary_and_a_report(tmp_path, monkeypatch):
    compiled = Flag()

    def compiling(*_):
        if not compiled.is_set():  # Once the run is over, a signal would end pytest.
            os.kill(os.getpid(), signal.SIGTERM)
            compiled.wait(LONG_S)
        raise SystemExit

    monkeypatch.setattr(Detector, "judge", compiling)
    monkeypatch.setattr("ictal.session.session.SUMMARY_BY", 0.05)
    with pytest.raises(KeyboardInterrupt):
        watch(play(patient()), WatchOptions(out=tmp_path), name="bed", model=LOUD)
    compiled.set()
    (folder,) = map(RunFolder, tmp_path.iterdir())
    assert folder.events()[-1].monitored == 0 and folder.report.exists()
    assert "fault_start:too_short" not in kinds(folder.events())


def test_a_signal_that_leaves_no_time_to_draw_the_eeg_still_gives_a_report(tmp_path, monkeypatch):
    drawing, drawn, route = Flag(), Flag(), Sink()
    route.on_event = lambda event: event.event == "seizure_start" and os.kill(os.getpid(), signal.SIGINT)

    def draw(*_):
        drawing.set()
        drawn.wait(LONG_S)
        raise SystemExit

    monkeypatch.setattr("ictal.reports.run_report.printed_pages", draw)
    monkeypatch.setattr("ictal.session.session.SINKS_BY", 0.05)
    with pytest.raises(KeyboardInterrupt):
        watch(play(patient()), WatchOptions(out=tmp_path), name="bed", model=LOUD, sinks=[route])
    assert drawing.wait(LONG_S)
    report = next(tmp_path.glob("*/report.html")).read_text()
    drawn.set()
    assert "Alarm with onset" in report and "ictal review" in report


def test_a_live_run_is_always_kept_and_privately(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    summary = watch(play(patient()), WatchOptions(), name="bed", model=LOUD, live=True, record=True)
    (folder,) = map(RunFolder, (tmp_path / "ictal-runs").iterdir())
    assert folder.events()[-1] == summary and folder.report.exists() and len(folder.clips()) == 1
    assert not any(path.stat().st_mode & 0o077 for path in [folder.path, *folder.path.rglob("*")])


def test_with_a_full_disk_alarms_go_out_live_and_a_replay_fails_at_its_end(tmp_path, capsys):
    run(play(patient()), LOUD, name="bed")  # Compiled code is cached while there is room.
    collector = Collector()
    with files_limited_to(0):
        watch(play(patient(), 2000), WatchOptions(out=tmp_path), name="bed", model=LOUD, live=True, sinks=[collector])
        with pytest.raises(InputError, match="cannot write"):
            watch(play(patient()), WatchOptions(out=tmp_path), name="bed", model=LOUD)
        with pytest.raises(InputError, match="cannot write"):
            run(play(patient()), LOUD, RunWriter(RunFolder.create(tmp_path), About(source="bed")).sinks, name="bed")
    assert kinds(collector.events) == ["fault_start:disk", "note", "seizure_start", "seizure_end", "summary"]
    assert capsys.readouterr().out.count("SEIZURE") == 2


def test_a_sink_that_fails_to_close_costs_a_live_run_nothing(tmp_path, capsys):
    broken = type("Broken", (Sink,), {"close": lambda _: 1 / 0})()
    watch(play(patient(duration=30)), WatchOptions(out=tmp_path), name="bed", model=LOUD, live=True, sinks=[broken])
    assert "Broken failed" in capsys.readouterr().err and list(tmp_path.glob("*/report.html"))


def test_a_run_that_never_began_leaves_no_folder(tmp_path):
    with pytest.raises(InputError, match="no EEG"):
        watch([Layout("bed", 256, (Channel("Resp", "other"),))], WatchOptions(out=tmp_path), name="bed", model=LOUD)
    assert not list(tmp_path.iterdir())


def test_a_signal_while_starting_up_still_gives_a_summary(monkeypatch, capsys):
    loaded = Flag()

    def loading(_):
        os.kill(os.getpid(), signal.SIGINT)
        loaded.wait(LONG_S)
        raise SystemExit

    monkeypatch.setattr(WatchOptions, "load_model", loading)
    monkeypatch.setattr("ictal.session.session.SUMMARY_BY", 0.05)
    assert watch([], WatchOptions(), name="bed", live=True).monitored == 0
    loaded.set()
    assert "NOT MONITORED" in capsys.readouterr().out
