import json
from dataclasses import replace
from threading import Event as Flag

import pytest

from ictal.errors import InputError
from ictal.events import FaultEnd, FaultStart, SeizureEnd, SeizureOngoing, SeizureStart, Verdict
from ictal.signals import Layout
from ictal.stream.notify import delivery, targets
from ictal.stream.notify.delivery import Route
from ictal.stream.notify.dispatcher import Dispatcher
from tests.stream.notify.hooks import eventually, web_hook

START = SeizureStart(source="amp", time=40, onset=35, channels=("F7-T7",), score=0.9)
ONGOING = SeizureOngoing(source="amp", time=335, onset=35)
END = SeizureEnd(source="amp", time=400, onset=35, offset=390, reason="ended")
FAULT = FaultStart(source="amp", time=0, kind="no_data", message="the amplifier is silent")
MENDED = FaultEnd(source="amp", time=0, kind="no_data", message="it is back")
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
    return [message.event for message in got]


def test_only_a_lasting_fault_is_sent_and_its_all_clear_waits_for_a_judged_window():
    assert sent([FAULT, 10, MENDED, JUDGED, 100, FAULT, MENDED, JUDGED, 200]) == []
    assert sent([FAULT, 31, 60, MENDED]) == [FAULT]
    assert sent([FAULT, 31, 60, MENDED, JUDGED]) == [FAULT, MENDED]


def test_a_fault_that_flaps_is_sent_once():
    assert sent([step for second in range(0, 100, 10) for step in (second, FAULT, MENDED)]) == [FAULT]


def test_a_detector_that_stops_on_an_error_says_so_at_once():
    stopped = replace(FAULT, kind="stopped")
    assert sent([stopped]) == [stopped]


def dispatcher_for(notify=(), on_alarm=None, label=""):
    return Dispatcher(targets.alarm_routes(notify, on_alarm), label)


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
    monkeypatch.setattr(targets, "RETRIES_S", (0.01, 0.01))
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
    eventually(lambda: len(got) == 2)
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
    monkeypatch.setattr(targets, "COMMAND_S", 0.2 if "sleep" in command else 30)
    sink = dispatcher_for(on_alarm=command)
    sink.on_event(START)
    assert report in eventually(sink.poll)[0].message
    sink.close()
