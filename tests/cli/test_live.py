import json
import signal
import subprocess
from itertools import chain
from types import SimpleNamespace

import pytest
from edfio import Edf, EdfSignal

from ictal.cli import main
from ictal.io.finding import open_recording
from ictal.model.file import save_model
from ictal.replay.player import play
from ictal.replay.simulator import Simulation
from ictal.stream.lsl.amplifier import serve
from ictal.stream.lsl.inlet import Inlet
from tests.detector.loud import LOUD
from tests.patience import LONG_S, PATIENT_ICTAL, eventually
from tests.stream.lsl.processes import subscribe
from tests.stream.notify.hooks import web_hook

pytestmark = pytest.mark.usefixtures("lsl", "home")


def events(text, *names):
    return [event for event in map(json.loads, text.splitlines()) if event["event"] in names]


def test_a_played_seizure_reaches_every_route_and_its_record_replays_to_the_same_alarm(lsl, home, capsys, monkeypatch):
    monkeypatch.setattr("ictal.stream.lsl.amplifier.LINGER_S", 0)
    simulation = Simulation(channels=4, duration=100, seizures=((30, 60),))
    rows = zip(simulation.samples().astype(float), simulation.layout.channels, strict=True)
    Edf([EdfSignal(row, 256, label=channel.label, physical_dimension="uV") for row, channel in rows]).write("night.edf")
    save_model(LOUD, home / "loud.json")
    command = [*PATIENT_ICTAL, "live", "bed.toml", "--json"]
    with web_hook() as hook:
        settings = f'label = "Bed 3"\npublish = true\nrecord = true\nnotify = ["json://{hook.address}/hunter2"]\n'
        (home / "bed.toml").write_text(settings + 'on-alarm = "cat >> alarms"\nout = "runs"\nmodel = "loud.json"')
        live = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        try:
            markers, marks = subscribe(lsl, "ictal-markers-Bed 3"), []

            def has_seen_the_end():
                marks.extend(json.loads(text) for (text,) in markers.pull_chunk()[0])
                return any(mark.get("kind") == "no_data" and mark["time"] > 99 for mark in marks)

            held_open = iter(lambda: eventually(has_seen_the_end), True)
            serve(chain(play(open_recording("night.edf"), 50), held_open), "night", wait=LONG_S)
            eventually(lambda: len(hook.requests) >= 2 and (home / "alarms").exists())
            live.send_signal(signal.SIGTERM)
            out, err = (text.decode() for text in live.communicate(timeout=LONG_S))
        finally:
            live.kill()

    assert live.returncode == 0
    [start], [summary] = events(out, "seizure_start"), events(out, "summary")
    assert 30 < start["time"] < 60 and start["source"] == "night" and "utc" in start
    assert summary["monitored"] > 99 - LOUD.recipe.shortest_s, "the start of the recording was lost"
    assert not {fault["kind"] for fault in events(out, "fault_start")} & {"wrong_rate", "clock", "gap"}
    assert err.index("Reading 'night'") < err.index("Watching 'night'")
    assert "a recording" in err and "F7-T3" in err
    assert {**start, "label": "Bed 3"} in marks
    assert events((home / "alarms").read_text(), "seizure_start") == [{**start, "label": "Bed 3"}]
    assert "SEIZURE: Bed 3 (recording, not live)" in [request["title"] for request in hook.requests]
    [folder] = (home / "runs").iterdir()
    assert "hunter2" not in out + err
    assert not [path for path in folder.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]

    capsys.readouterr()
    assert main(["replay", str(folder / "recording.xdf"), "--model", "loud.json", "--json"]) == 0
    told = [
        [(e["event"], e["time"], e["onset"], e.get("score")) for e in events(text, "seizure_start", "seizure_end")]
        for text in (out, capsys.readouterr().out)
    ]
    assert told[0] == told[1]


def test_with_no_amplifier_it_waits_under_a_fault_and_exits_1(capsys):
    assert main(["live", "--duration", "0.3", "--json", "--model", "bonn"]) == 1
    out, err = capsys.readouterr()
    assert [fault["kind"] for fault in events(out, "fault_start")] == ["no_data"]
    assert events(out, "summary")[0]["monitored"] == 0
    assert "ictal: no samples came from any amplifier" in err


def test_streams_shows_how_each_would_be_read(amplifiers, hearing, capsys, monkeypatch):
    pull, counts = Inlet.pull, []

    def counted(inlet, timeout):
        if batch := pull(inlet, timeout):
            counts.append(len(batch.stamps))
        return batch

    # It listens for 125 samples in two batches or more, however long those take.
    clock = SimpleNamespace(sleep=lambda _: None, monotonic=lambda: min(sum(counts) / 125, len(counts) / 2))
    monkeypatch.setattr(Inlet, "pull", counted)
    monkeypatch.setattr("ictal.stream.lsl.survey.time", clock)
    monkeypatch.setattr("ictal.stream.lsl.survey.LISTEN_S", 1.0)
    hearing("cap", "slow")
    channels = [{"label": label, "unit": "uV"} for label in ("Fp1", "F7", "T3", "T5", "[red]X\x9b", "Trig")]
    amplifiers({"name": "cap", "scale": 1e-6, "delivered": 0.5, "channels": channels}, {"name": "slow", "rate": 10})
    assert main(["streams", "--ecg", "5"]) == 0
    out = capsys.readouterr().out
    rows = {line.split()[1]: line.split()[2:] for line in out.splitlines() if line[2:3].isdigit()}
    assert rows["F7"][:3] + rows["F7"][-2:] == ["EEG", "uV", "volts", "Fp1-F7,", "F7-T3"]
    assert float(rows["F7"][3]) == pytest.approx(20, rel=0.4)
    assert (rows[r"[red]X\x9b"][0], rows["Trig"][0]) == ("ECG", "other")
    assert "125.0 Hz, which is not the declared rate" in out
    assert "Cannot be watched: its rate is 10 Hz" in out


def test_a_test_alarm_tries_every_route_and_fails_if_one_does(home, capsys):
    with web_hook() as good, web_hook(500) as bad:
        routes = ["--notify", f"json://{good.address}", "--on-alarm", "cat > got", "--label", "Bed 3", "--test-alarm"]
        assert main(["live", *routes, "--heartbeat", f"http://{bad.address}/hunter2"]) == 1
        out, err = capsys.readouterr()
        assert main(["live", *routes]) == 0
    assert [line.split()[0] for line in out.splitlines()] == ["ok", "ok", "FAILED"]
    assert "hunter2" not in out + err
    assert good.requests[0]["title"] == "Test of ictal: Bed 3"
    assert json.loads((home / "got").read_text())["event"] == "test_alarm"


def test_the_usual_settings_file_is_found_and_the_command_line_wins(home, capsys):
    path = home / "config" / "ictal" / "live.toml"
    path.parent.mkdir(parents=True)
    path.write_text('\ufefflabel = "Bed 3"\r\non_alarm = "cat > got"\r\n', encoding="utf-8")
    assert main(["live", "--test-alarm", "--label", "Bed 4"]) == 0
    assert json.loads((home / "got").read_text())["label"] == "Bed 4"
    assert str(path) in capsys.readouterr().err


def test_notify_on_the_command_line_adds_to_the_routes_of_the_file(home, capsys):
    with web_hook() as filed, web_hook() as typed:
        (home / "bed.toml").write_text(f'notify = ["json://{filed.address}"]\non-alarm = "cat > filed"')
        extra = ["--notify", f"json://{typed.address}", "--on-alarm", "cat > typed"]
        assert main(["live", "bed.toml", "--test-alarm", *extra]) == 0
        assert (len(filed.requests), len(typed.requests)) == (1, 1)
        assert "--on-alarm replaces the one in bed.toml" in capsys.readouterr().err
        assert main(["live", "bed.toml", "--test-alarm", "--notify", f"json://{filed.address}"]) == 0
        assert len(filed.requests) == 2


def test_a_tilde_in_the_settings_is_the_home_folder(home, monkeypatch):
    monkeypatch.setenv("HOME", str(home / "me"))
    (home / "me").mkdir()
    save_model(LOUD, home / "me" / "loud.json")
    (home / "bed.toml").write_text('out = "~/runs"\nmodel = "~/loud.json"\neeg = [1, 2]\nduration = 0.1')
    main(["live", "bed.toml"])
    assert len(list(home.glob("me/runs/*/report.html"))) == 1 and not (home / "~").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "bed.toml"),
        ("label = Bed 3", "line 1"),
        ('notfy = "x://hunter2"', "notfy"),
        ('[live]\nnotify = "x://hunter2"', "[heading]"),
        ('streams = "amp"', "streams is no option"),
        ("test-alarm = true", "command line"),
    ],
)
def test_a_bad_settings_file_is_one_line(text, words, home, capsys):
    if text:
        (home / "bed.toml").write_text(text)
    assert main(["live", "--config", "bed.toml"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert words in line and "hunter2" not in line
