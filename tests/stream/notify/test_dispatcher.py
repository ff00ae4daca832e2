import json
import subprocess
import time
from dataclasses import replace
from importlib.util import find_spec
from threading import Event as Flag

import psutil
import pytest

from ictal.errors import InputError
from ictal.events import (
    FaultEnd,
    FaultStart,
    HeartPause,
    HeartPauseEnd,
    SeizureEnd,
    SeizureOngoing,
    SeizureStart,
    Verdict,
    from_json,
)
from ictal.signals import Chunk, Layout
from ictal.stream.bed import BedMemory
from ictal.stream.notify import delivery, targets
from ictal.stream.notify.delivery import Route
from ictal.stream.notify.dispatcher import Dispatcher
from ictal.stream.notify.messages import compose
from ictal.stream.pipeline import run
from tests.detector.loud import LOUD, patient
from tests.patience import LONG_S, eventually
from tests.stream.notify.hooks import has_ended, web_hook

START = SeizureStart(source="amp", time=40, onset=35, channels=("F7-T7",), score=0.9)
ONGOING = SeizureOngoing(source="amp", time=335, onset=35)
END = SeizureEnd(source="amp", time=400, onset=35, offset=390, reason="ended")
FAULT = FaultStart(source="amp", time=0, kind="no_data", message="the amplifier is silent")
MENDED = FaultEnd(source="amp", time=0, kind="no_data", message="it is back")
PAUSE = HeartPause(source="amp", time=64, onset=60, channels=("ECG",))
JUDGED = Verdict(0, 0.1, 0.5, False)


def sent(script):
    """The events that reach a route. A number in the script moves the wall clock to that second."""
    got, now = [], 0
    dispatcher = Dispatcher([Route("test", "test", got.append, all_clears=True)], now=lambda: now)
    for step in script:
        if isinstance(step, int):
            now = step
        else:
            (dispatcher.on_verdict if step is JUDGED else dispatcher.on_event)(step)
        dispatcher.poll()
    dispatcher.close()
    return [from_json(message.line.encode()) for message in got]


def test_only_a_lasting_fault_is_sent_and_its_all_clear_waits_for_a_judged_window():
    assert sent([FAULT, 10, MENDED, JUDGED, 100, FAULT, MENDED, JUDGED, 200]) == []
    assert sent([FAULT, 31, 60, MENDED]) == [FAULT]
    assert sent([FAULT, 31, 60, MENDED, JUDGED]) == [FAULT, MENDED]


def test_a_fault_that_flaps_is_sent_once():
    assert sent([step for second in range(0, 100, 10) for step in (second, FAULT, MENDED)]) == [FAULT]


def test_a_detector_that_stops_on_an_error_says_so_at_once():
    stopped = replace(FAULT, kind="stopped")
    assert sent([stopped]) == [stopped]


def test_one_loss_of_the_amplifier_is_one_message_and_one_all_clear():
    gap, bridged = replace(FAULT, kind="gap"), replace(MENDED, kind="gap", time=60)
    assert sent([FAULT, 31, 60, MENDED, gap, replace(FAULT, kind="bad_signal", time=60), bridged]) == [FAULT]
    assert sent([FAULT, 31, 60, MENDED, gap, 61, bridged, JUDGED]) == [FAULT, MENDED]


def test_a_loose_electrode_in_a_seizure_is_sent_once():
    lost, back = replace(FAULT, kind="evidence_lost"), replace(MENDED, kind="evidence_lost")
    assert sent([START, lost, back, JUDGED, lost, END, START, lost]) == [START, lost, END, START, lost]


def test_an_amplifier_that_dies_in_a_seizure_is_an_alarm():
    got, now = [], 0
    dispatcher = Dispatcher([Route("test", "test", got.append)], now=lambda: now)
    dispatcher.on_event(START)
    dispatcher.on_event(FAULT)
    now = 11
    dispatcher.poll()
    dispatcher.close()
    assert [(message.title, message.alarm) for message in got[1:]] == [("SEIZURE, not seen to end: amp", True)]


@pytest.mark.parametrize("kind", ["electrodes", "dropouts", "ecg_lead"])
def test_a_fault_under_which_detection_goes_on_is_sent_too(kind):
    fault = replace(FAULT, kind=kind)
    assert sent([fault, 10, JUDGED, 31, JUDGED]) == [fault]


@pytest.mark.parametrize("chunk_s", [0.5, 200])
def test_losing_six_of_eight_electrodes_is_sent_however_the_signal_is_cut(chunk_s):
    simulation, got = patient(channels=8, duration=130, seizures=()), []
    samples, size = simulation.samples(), round(128 * chunk_s)
    samples[2:, 128 * 30 : 128 * 90] = 0
    chunks = [Chunk(samples[:, first : first + size], first / 128) for first in range(0, samples.shape[1], size)]
    run([simulation.layout, *chunks], LOUD, [Dispatcher([Route("it", "it", got.append, all_clears=True)])], name="amp")
    assert [message.tone for message in got] == ["warning", "success"] and "6 of 8" in got[0].body


def dispatcher_for(notify=(), on_alarm=None, label="", **more):
    return Dispatcher(targets.alarm_routes(notify, on_alarm), label, **more)


def titles(hook):
    return [request["title"].partition(":")[0] for request in hook.requests]


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(delivery, "PAUSES_S", (0.01,))


def test_however_long_a_route_is_down_a_seizure_arrives_first_and_its_end_after_it(eager):
    with web_hook(*[503] * 25) as hook:
        hook.down = True
        sink = dispatcher_for(notify=[f"json://{hook.address}/"])
        sink.on_event(replace(FAULT, kind="stopped"))
        eventually(sink.poll)
        for event in (START, ONGOING, replace(ONGOING, time=635), END):
            sink.on_event(event)
        hook.down = False
        sink.close()
    assert titles(hook)[25:] == ["SEIZURE", "SEIZURE", "Seizure over", "Detector fault"]
    assert "F7-T7" in hook.requests[25]["message"] and "10 min" in hook.requests[26]["message"]


@pytest.mark.parametrize(("status", "patience"), [(400, 600), (500, 0.05)])
def test_a_message_that_is_refused_for_good_blocks_no_later_seizure(eager, monkeypatch, status, patience):
    monkeypatch.setattr(delivery, "REFUSED_AFTER_S", patience)
    with web_hook() as hook:
        hook.refuses = lambda body: "F7-T7" in body["message"] and status
        sink = dispatcher_for(notify=[f"json://{hook.address}/"])
        for event in (START, END, replace(START, channels=("C3-P3",))):
            sink.on_event(event)
        sink.close()
    assert titles(hook) == ["Seizure over", "SEIZURE"]
    assert ["refused an ALARM" in request["message"] for request in hook.requests] == [True, False]


def test_a_route_that_refuses_everything_for_a_time_loses_nothing(eager):
    with web_hook() as hook:
        tried = []
        hook.refuses = lambda body: tried.append(body) or (sum("over" in b["title"] for b in tried[:-1]) < 3 and 404)
        sink = dispatcher_for(notify=[f"json://{hook.address}/"])
        for event in (START, END):
            sink.on_event(event)
        sink.close()
    assert titles(hook) == ["SEIZURE", "Seizure over"]


def test_what_a_run_could_not_deliver_is_sent_by_the_next_run_of_that_bed(eager, monkeypatch, capsys):
    monkeypatch.setattr("ictal.stream.notify.dispatcher.FAREWELL_S", 0)
    with web_hook() as hook:
        hook.down, url = True, f"json://{hook.address}/"
        first = dispatcher_for([url], label="Bed 3", memory=BedMemory("bed 3"))
        first.on_event(START)
        eventually(first.poll)
        first.close()
        assert "had not delivered this when the run ended: SEIZURE: Bed 3" in capsys.readouterr().err
        monkeypatch.setattr("ictal.stream.notify.dispatcher.FAREWELL_S", LONG_S)
        hook.down = False
        for bed in ("bed 4", "bed 3", "bed 3"):
            dispatcher_for([url], memory=BedMemory(bed)).close()
    assert hook.requests and {request["title"] for request in hook.requests} == {"SEIZURE: Bed 3"}
    assert not BedMemory("bed 3").load(f"outbox-{targets.digest(url)}", list)


def test_a_hook_that_trickles_its_answer_is_a_fault_and_still_hears_what_follows(eager, monkeypatch):
    monkeypatch.setattr(delivery, "DEADLINE_S", 0.2)
    monkeypatch.setattr("ictal.stream.notify.dispatcher.FAREWELL_S", 0)
    with web_hook() as hook:
        hook.trickles = True
        sink = dispatcher_for(notify=[f"json://{hook.address}/"])
        sink.on_event(START)
        assert "had not answered" in eventually(sink.poll)[0].message
        sink.on_event(END)
        eventually(lambda: any("Since then: amp: Seizure ended" in request["message"] for request in hook.requests))
        hook.trickles = False
        eventually(lambda: "Seizure over" in titles(hook))
        sink.close()
    assert titles(hook)[0] == "SEIZURE"


def test_a_seizure_behind_an_all_clear_that_hangs_goes_at_once_and_as_an_alarm(monkeypatch):
    monkeypatch.setattr(delivery, "PAUSES_S", (600,))
    release, got = Flag(), []
    courier = delivery.Courier(Route("it", "it", lambda each: got.append(each) or release.wait(), True, deadline=0.5))
    courier.post(compose(END, ""))
    eventually(lambda: got)
    for event in (START, FAULT, MENDED, FAULT):
        courier.post(compose(event, ""))
    eventually(lambda: any("SEIZURE on F7-T7" in message.body for message in got))
    release.set()
    courier.close()
    told = next(message for message in got if "SEIZURE on F7-T7" in message.body)
    assert (told.title, told.tone, told.alarm) == ("Seizure over: amp; SEIZURE: amp", "failure", True)


def test_tries_that_overran_but_have_ended_do_not_lengthen_the_pause(eager):
    got = []

    def send(message):
        got.append(message)
        time.sleep(0.03)
        raise OSError

    courier = delivery.Courier(Route("it", "it", send, retries=True, deadline=0.002))
    courier.post(compose(START, ""))
    try:
        assert eventually(lambda: len(got) > 16)  # Pauses that doubled each time would take 20 minutes.
    finally:
        courier.close()


def test_an_alarm_does_not_wait_for_a_fault_message_that_hangs():
    release, got = Flag(), []

    def send(message):
        got.append(message)
        if not message.alarm:
            release.wait()

    dispatcher = Dispatcher([Route("it", "it", send, deadline=600)])
    dispatcher.on_event(replace(FAULT, kind="stopped"))
    eventually(lambda: got)
    dispatcher.on_event(PAUSE)
    eventually(lambda: len(got) == 2)
    release.set()
    dispatcher.close()
    assert [message.title for message in got] == ["Detector fault: amp", "HEART PAUSE: amp"]


@pytest.mark.parametrize(
    ("url", "priorities"),
    [("ntfy://{}/bed3", [5, 3, 5, 4]), ("gotify://{}/token", [10, 5, 10, 8]), ("ntfy://{}/bed3?priority=low", [2] * 4)],
)
def test_an_alarm_has_the_highest_priority_and_a_fault_is_louder_than_an_all_clear(url, priorities):
    with web_hook() as hook:
        sink = dispatcher_for(notify=[url.format(hook.address)])
        for event in (START, END, PAUSE, replace(FAULT, kind="stopped")):
            sink.on_event(event)
        sink.close()
    ntfy = {"max": 5, "high": 4, "default": 3, "low": 2}  # as its documentation names them
    asked = zip(hook.requests, hook.headers, strict=True)
    assert [body.get("priority") or ntfy[head.get("X-Priority", "default")] for body, head in asked] == priorities


def test_only_an_end_that_was_seen_is_an_all_clear(home):
    beats = HeartPauseEnd(source="amp", time=70, onset=60, offset=69, reason="ended")
    lost = replace(FAULT, kind="evidence_lost")
    with web_hook() as hook:
        sink = dispatcher_for(notify=[f"json://{hook.address}/"], on_alarm="cat >> got")
        for event in (PAUSE, beats, PAUSE, replace(beats, reason="signal_lost"), START, lost):
            sink.on_event(event)
        for reason in ("dismissed", "evidence_lost", "source_ended"):
            sink.on_event(replace(END, reason=reason))
        sink.close()
    assert [request["type"] for request in hook.requests] == [
        *("failure", "success", "failure", "failure", "failure", "failure"),
        *("info", "warning", "warning"),
    ]
    commanded = [json.loads(line)["event"] for line in (home / "got").read_text().splitlines()]
    assert commanded == ["heart_pause", "heart_pause", "heart_pause_end", "seizure_start", "fault_start"]


def test_a_command_that_is_stopped_takes_its_children_even_where_there_are_no_process_groups(home, monkeypatch):
    monkeypatch.delattr("os.killpg")
    with subprocess.Popen("sleep 600 & echo $! > pid; wait", shell=True, **targets.apart()) as shell:
        child = psutil.Process(int(eventually(lambda: (home / "pid").exists() and (home / "pid").read_text())))
        targets.kill_with_children(shell.pid)
    assert eventually(lambda: has_ended(child))


def test_messages_carry_the_label_and_say_when_it_is_a_recording():
    with web_hook() as hook:
        sink = dispatcher_for(notify=[f"json://{hook.address}/"], label="Bed 3")
        sink.on_layout(Layout("amp", 256, (), "recording"), ())
        for event in (START, ONGOING, END):
            sink.on_event(event)
        sink.close()
    assert [request["type"] for request in hook.requests] == ["failure", "failure", "success"]
    assert hook.requests[0]["title"] == "SEIZURE: Bed 3 (recording, not live)"
    assert "Bed 3" in hook.requests[1]["message"] and "5 min" in hook.requests[1]["message"]


def test_a_refused_message_is_retried_and_the_fault_keeps_the_secret(monkeypatch):
    monkeypatch.setattr(delivery, "PAUSES_S", (0.01,))
    news = []
    with web_hook(500, 503) as hook:
        sink = dispatcher_for(notify=[f"json://user:hunter2@{hook.address}/hunter2"])
        sink.on_event(START)
        eventually(
            lambda: news.extend(sink.poll()) or (len(hook.requests) == 3 and news and news[-1].event == "fault_end")
        )
        sink.close()
    assert (news[0].event, news[0].kind) == ("fault_start", "notify_1")
    assert "hunter2" not in str(news)


def test_a_url_that_cannot_be_used_is_refused_without_being_shown():
    with pytest.raises(InputError, match="number 1") as caught:
        dispatcher_for(notify=["nonsense://hunter2"])
    assert "hunter2" not in str(caught.value)


def test_a_stuck_route_is_reported_and_holds_up_no_other(monkeypatch):
    monkeypatch.setattr(delivery, "SLOW_S", 0.05)
    release, got = Flag(), []
    dispatcher = Dispatcher([Route("stuck", "it", lambda _: release.wait()), Route("fine", "fine", got.append)])
    dispatcher.on_event(START)
    dispatcher.on_event(ONGOING)
    eventually(lambda: len(got) == 2 and not dispatcher._couriers[1].waiting)
    assert [(fault.kind, "slow" in fault.message) for fault in eventually(dispatcher.poll)] == [("stuck", True)]
    release.set()
    assert eventually(dispatcher.poll)[0].event == "fault_end"
    dispatcher.close()


def test_the_command_gets_alarms_on_standard_input_and_no_text_reaches_its_shell(home, capfd):
    sink = dispatcher_for(on_alarm="tee -a got", label="$(touch made); 'Bed'")
    for event in (replace(START, source="`touch made`"), END):
        sink.on_event(event)
    sink.close()
    got = json.loads((home / "got").read_text())
    assert (got["event"], got["source"], got["label"]) == ("seizure_start", "`touch made`", "$(touch made); 'Bed'")
    assert not (home / "made").exists()
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(("command", "report"), [("exit 3", "exit status was 3"), ("sleep 60", "stopped after")])
def test_a_command_that_fails_or_hangs_is_a_fault(command, report, monkeypatch):
    monkeypatch.setattr(targets, "COMMAND_S", 0.2 if "sleep" in command else LONG_S)
    sink = dispatcher_for(on_alarm=command)
    sink.on_event(START)
    assert report in eventually(sink.poll)[0].message
    sink.close()


@pytest.mark.skipif(bool(find_spec("paho")), reason="MQTT's package is installed")
def test_a_service_that_lacks_its_package_names_it():
    with pytest.raises(InputError, match=r"number 1 is for MQTT.*needs paho-mqtt") as caught:
        dispatcher_for(notify=["mqtt://127.0.0.1/secret"])
    assert "secret" not in str(caught.value)
