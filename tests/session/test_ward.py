"""`ictal ward`, with real processes and mock amplifiers."""

import json
import signal
import subprocess
import sys
import time
from threading import Thread

import psutil
import pytest

from ictal.cli import main
from ictal.model.file import save_model
from ictal.session import ward as wards
from ictal.session.live import BedSettings
from ictal.session.options import WatchOptions
from ictal.threads import Worker
from tests.detector.loud import LOUD
from tests.monitor.bedside import Client
from tests.patience import eventually
from tests.stream.notify.hooks import has_ended, web_hook

pytestmark = pytest.mark.usefixtures("home")

# A frozen bed is given a second, and a slow one any time. The default model, which no bed uses, is not compiled.
QUICK_WARD = """
import sys, psutil
from ictal.cli import main
from ictal.monitor import ward as page
from ictal.session import ward
page._CALL_S = ward._LAST_WORDS_S = 600
def tend(bed, now, tend=ward.Bed.tend):
    frozen = bed._process and psutil.Process(bed._process.pid).status() == psutil.STATUS_STOPPED
    ward.HUNG_S = 1 if frozen else 600
    tend(bed, now)
    ward.HUNG_S = 600
ward.Bed.tend, ward.RESTART_PAUSES_S, ward._compile = tend, (0, 600), list
sys.exit(main())
"""


def test_a_bed_that_dies_or_hangs_is_restarted_and_no_other_notices(amplifiers, home):
    amplifiers({"name": "shared", "count": 4})
    save_model(LOUD, home / "loud.json")
    with web_hook() as hook:
        common = f'stream = "shared"\nmodel = "loud.json"\nthreshold = 0.999999\nnotify = "json://{hook.address}"\n'
        (home / "a.toml").write_text(f'{common}label = "Bed 1"\neeg = ["1-2"]')
        (home / "b.toml").write_text(f'{common}eeg = ["3-4"]')
        (home / "c.toml").write_text('stream = "other"\nmodel = "missing.json"')
        command = [sys.executable, "-c", QUICK_WARD, "ward", "*.toml", "--json", "--port", "0"]
        with (home / "out").open("w") as out:
            ward = subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE, text=True)
        processes = []
        try:
            page = Client(ward.stderr.readline().split()[-1])
            Thread(target=ward.stderr.read, daemon=True).start()

            def bed(label):
                return next(status for status in page.json("ward") if status["label"] == label)

            def process_of(file):
                return next(p for p in psutil.Process(ward.pid).children() if str(home / file) in p.cmdline())

            eventually(lambda: bed("Bed 1").get("signal_end") and bed("b").get("signal_end"))
            assert "missing.json" in eventually(lambda: bed("c")["state"] == "lost" and bed("c"))["detail"]
            for label, rows in (("Bed 1", ["1", "2"]), ("b", ["3", "4"])):
                assert [row["name"] for row in page.signals(bed=bed(label)["bed"])[0]["eeg"]] == rows

            first, second = bed("Bed 1")["run"], bed("b")["run"]
            process_of("a.toml").kill()
            back = eventually(lambda: bed("Bed 1")["run"] != first and bed("Bed 1"))
            assert [notice["kind"] for notice in back["standing"]] == ["outage"]
            page.ask("api/acknowledge", {"revision": back["revision"], "run": back["run"]}, bed=back["bed"])
            assert eventually(lambda: bed("Bed 1")["standing"] == [])
            assert bed("b")["run"] == second

            processes = [process_of("a.toml"), frozen := process_of("b.toml")]
            frozen.send_signal(signal.SIGSTOP)
            assert eventually(lambda: bed("b")["run"] != second and has_ended(frozen))
            assert bed("Bed 1")["run"] == back["run"]

            processes.append(process_of("b.toml"))
            ward.kill()
            assert eventually(lambda: all(map(has_ended, processes)))
        finally:
            for process in (*processes, *(psutil.Process(ward.pid).children() if ward.poll() is None else ())):
                has_ended(process) or process.kill()
            ward.kill()
            ward.wait()
            ward.stderr.close()

    told = {request["title"] for request in hook.requests if "`ictal ward` has died" in request["message"]}
    assert told == {"Detector fault: Bed 1", "Detector fault: b"}
    printed = [json.loads(line) for line in (home / "out").read_text().splitlines()]
    causes = {e["label"]: e["message"] for e in printed if (e["event"], e.get("kind")) == ("fault_start", "detector")}
    assert "status -9" in causes["Bed 1"] and "hung" in causes["b"]
    assert len(list(home.glob("ictal-runs/*Bed?1*"))) == 2


@pytest.fixture
def idle_bed(home, monkeypatch):
    """Makes a bed whose process only sleeps, so that the test can speak for it."""
    popen, beds = subprocess.Popen, []
    monkeypatch.setattr(subprocess, "Popen", lambda _, **how: popen(["sleep", "600"], **how))
    monkeypatch.setattr(wards, "RESTART_PAUSES_S", (0,))
    with Worker("printer") as printer:

        def make(hook):
            settings = BedSettings(options=WatchOptions(label="Bed 1", notify=(f"json://{hook.address}/",)))
            beds.append(wards.Bed(home / "a.toml", settings, printer, as_json=False))
            return beds[-1]

        yield make
        wards._stop(beds)


def die_after(bed, *states):
    bed.tend(time.monotonic())
    for state in states:
        bed.link.last = {"state": "lost", "now": 9, "ongoing": dict.fromkeys(state.split(), 5)}
        bed.link.heard_at = time.monotonic()
        bed.tend(time.monotonic())
    bed._process.kill()
    bed._process.wait()
    bed.tend(time.monotonic())


def test_every_death_or_hang_in_a_seizure_or_a_pause_is_an_alarm(idle_bed):
    with web_hook() as hook:
        bed = idle_bed(hook)
        for states in (["seizure"], [], ["seizure", ""], ["pause"], ["seizure pause"]):
            die_after(bed, *states)
        bed._dispatcher.close()
    assert [request["title"] for request in hook.requests] == [
        f"{alarm}, not seen to end: Bed 1" for alarm in ("SEIZURE", "HEART PAUSE", "HEART PAUSE", "SEIZURE")
    ]


def test_an_alarm_that_a_ward_could_not_deliver_is_sent_by_the_next(idle_bed, monkeypatch):
    monkeypatch.setattr("ictal.stream.notify.dispatcher.FAREWELL_S", 0)
    with web_hook() as hook:
        hook.down, first = True, idle_bed(hook)
        die_after(first, "seizure")
        first._dispatcher.close()
        hook.down = False
        idle_bed(hook)
        assert eventually(lambda: hook.requests)[0]["title"] == "SEIZURE, not seen to end: Bed 1"


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (None, "b.toml"),
        ('label = "Bed 1"', "a.toml and b.toml have the same label"),
        ('notfy = "x://hunter2"', "notfy"),
        ('label = "Bed 2"', "b.toml names no stream"),
        ('stream = "two"\nnotify = "x://hunter2"', "b.toml: --notify URL"),
        ("threshold = 7", "b.toml: threshold"),
    ],
)
def test_settings_that_cannot_be_used_start_no_bed(second, words, home, capsys):
    (home / "a.toml").write_text('label = "Bed 1"\nstream = "one"')
    if second:
        (home / "b.toml").write_text(second)
    assert main(["ward", "a.toml", "b.toml"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert words in line and "hunter2" not in line and not (home / "ictal-runs").exists()
