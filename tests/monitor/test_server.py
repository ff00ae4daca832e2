import asyncio
import hmac
import json
import socket
import threading
import time
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pytest
from aiohttp import web

from ictal.errors import InputError
from ictal.events import FaultEnd, FaultStart
from ictal.monitor import state
from ictal.monitor.live import Monitor
from ictal.monitor.server import STATIC, Server, Site
from ictal.replay.simulator import Simulation
from ictal.runs import recent
from ictal.runs.reviewed import reviewed_signal
from ictal.stream.bed import BedMemory
from tests.monitor.bedside import SHORT, Bedside, Client, lasting_port
from tests.patience import eventually


def status(bed, *fields):
    found = bed.json("status")
    return tuple(found[field] for field in fields)


def alarm_onset(bed):
    return next(entry["time"] for entry in bed.json("events") if entry["kind"] == "alarm")


def test_an_alarm_rings_until_it_is_acknowledged_even_after_the_seizure(bed):
    bed.play_until(10)
    assert status(bed, "state", "unacknowledged") == ("warming", None)
    bed.play_until(40)
    assert status(bed, "state", "unacknowledged") == ("watching", None)
    (before,) = status(bed, "revision")
    bed.play_until(80)
    bed.ask("api/acknowledge", {"revision": before})  # from a page that had not shown the alarm yet
    assert status(bed, "state", "unacknowledged", "ongoing") == ("seizure", "seizure", {"seizure": alarm_onset(bed)})
    bed.play_until(130)
    assert status(bed, "state", "unacknowledged", "ongoing") == ("watching", "seizure", {})
    bed.ask("api/acknowledge", {"revision": status(bed, "revision")[0]})
    assert status(bed, "state", "unacknowledged") == ("watching", None)


def test_a_fault_says_whether_detection_goes_on(full_bed):
    bed = full_bed
    bed.play_until(26)
    bed.send(FaultStart(source="", time=26, kind="ecg", message="the lead is loose"))
    assert status(bed, "state", "detail") == ("watching", "18 derivations. The lead is loose.")
    bed.send(FaultStart(source="", time=26, kind="disk", message="the disk is full"))
    bed.play_until(30)
    assert status(bed, "state", "fault", "unacknowledged") == ("fault", "disk", "fault")
    assert "Detection goes on" in bed.json("status")["detail"]
    bed.send(FaultEnd(source="", time=30, kind="disk", message=""))
    bed.spoil(30, 45)
    bed.play_until(45)
    assert status(bed, "state", "fault") == ("fault", "bad_signal")
    assert "Seizures are not being detected" in bed.json("status")["detail"]


def test_a_bridged_dropout_neither_rings_nor_is_drawn_over(bed):
    bed.play_until(30)
    bed.now += 0.5
    bed.play_until(35)
    assert status(bed, "state", "unacknowledged") == ("watching", None)
    assert np.isnan(bed.signals()[1][0]).sum() == 128


def test_a_frozen_detector_is_lost_though_its_server_answers(bed, monkeypatch):
    monkeypatch.setattr(state, "STALLED_S", 0.3)
    bed.running.clear()
    assert eventually(lambda: "Getting ready" in bed.json("status")["detail"])  # as while compiling
    bed.running.set()
    bed.play_until(30)
    bed.running.clear()
    assert eventually(lambda: status(bed, "state") == ("lost",))
    bed.running.set()
    assert eventually(lambda: status(bed, "state") == ("watching",))


def test_a_pause_that_no_fault_tells_of_is_not_called_watching(bed, monkeypatch):
    bed.play_until(30)
    monkeypatch.setattr(state, "NO_SIGNAL_S", 0.1)
    assert eventually(lambda: status(bed, "state", "fault") == ("fault", "no_data"))


@pytest.mark.parametrize("live, ending", [(True, "stopped"), (False, "finished")])
def test_only_a_live_run_is_loud_about_its_end(tmp_path, live, ending):
    with Bedside(tmp_path, live=live) as bed:
        bed.finish()
        assert status(bed, "state") == (ending,)


def test_an_old_alarm_is_shown_from_its_clip(tmp_path, monkeypatch):
    monkeypatch.setattr(recent, "LONGEST_S", 180)
    with Bedside(tmp_path, Simulation(duration=400, sampling_rate=128, channels=2, ecg=False)) as bed:
        bed.play_until(100)
        _, from_memory = bed.signals(end=70)
        bed.play_until(400)
        eventually(lambda: bed.folder.clips() and bed.folder.clips()[0].offset)
        header, from_disk = bed.signals(end=70)
        assert bed.clips.excerpt(60, 70) is None
        assert bed.signals(end=200) is None
    assert "alarm" in {row["flag"] for row in header["eeg"]}
    np.testing.assert_allclose(from_disk, from_memory, atol=0.5)


def test_calling_a_standing_alarm_false_vouches_only_for_what_was_seen(bed):
    bed.play_until(75)
    onset = alarm_onset(bed)
    assert bed.ask("api/mark", {"verdict": "false", "onset": onset})[0] == 204
    bed.play_until(130)
    bed.close()
    (clip,) = reviewed_signal(bed.folder)
    assert (clip.seizures, clip.reviewed) == ((), ((onset, 75),))


def test_marks_can_be_changed_and_taken_back(bed):
    bed.play_until(75)
    onset = alarm_onset(bed)
    bed.ask("api/mark", {"verdict": "false", "onset": onset})
    bed.ask("api/mark", {"verdict": "real", "onset": onset})
    bed.ask("api/mark", {"verdict": "missed", "onset": 10, "end": 20})
    assert [entry["mark"] for entry in bed.json("events")] == ["real", "missed"]
    bed.ask("api/unmark", {"kind": "missed", "onset": 10})
    assert json.loads(bed.folder.marks.read_text()) == [{"verdict": "real", "onset": onset, "end": None}]


def test_a_mark_that_cannot_be_saved_is_refused_with_the_reason(bed):
    bed.play_until(20)
    for mark, reason in [
        ({"verdict": "real", "onset": 5}, b"no alarm began"),
        ({"verdict": "missed", "onset": 10, "end": 5}, b"after the onset"),
        ({"verdict": "missed", "onset": 10, "end": 500}, b"no later than"),
        ({"verdict": "maybe", "onset": 10}, b"verdict"),
    ]:
        code, text = bed.ask("api/mark", mark)
        assert code == 400 and reason in text
    bed.folder.marks.mkdir(parents=True)
    code, text = bed.ask("api/mark", {"verdict": "missed", "onset": 5, "end": 10})
    assert code == 400 and b"marks.json" in text
    assert bed.json("events") == []
    assert bed.ask("api/signals", seconds=1e9)[0] == bed.ask("api/signals", end="nan")[0] == 400


def test_a_run_with_no_name_inherits_only_from_one_on_the_same_amplifier(tmp_path):
    def run_on(host):
        layout = replace(SHORT.layout, host=host)
        with Bedside(tmp_path, SHORT, layout=layout, label="", any_amplifier=True, memory=BedMemory("any")) as bed:
            bed.play_until(1)
            found = status(bed, "bed", "unacknowledged")
            bed.kill()
        return found

    first, other, again = map(run_on, ("room-1", "room-2", "room-1"))
    assert first[0] == again[0] != other[0]
    assert (other[1], again[1]) == (None, "fault")


def test_another_site_can_neither_read_nor_mark(bed):
    bed.play_until(20)
    mark = {"verdict": "missed", "onset": 5, "end": 10}
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example", "Origin": "http://other.example"},
    ):
        assert bed.ask("api/status", headers=headers)[0] == bed.ask("api/mark", mark, headers)[0] == 403
    assert bed.ask("api/mark", mark, {"Content-Type": "text/plain"})[0] == 415
    assert not bed.folder.marks.exists()


def test_even_on_this_machine_nothing_is_read_or_silenced_without_the_token(bed):
    bed.play_until(80)
    assert len(urlsplit(bed.url).query) > 20
    for path in ("", "api/status", "api/signals", "api/events", "api/scores"):
        assert bed.ask(path)[0] == 200
        assert bed.ask(path, token="")[0] == bed.ask(path, token="é")[0] == bed.ask(path, token="", ticket="")[0] == 403
    assert bed.ask("api/acknowledge", {"revision": 99}, token="")[0] == 403
    assert status(bed, "unacknowledged") == ("seizure",)


def test_a_short_token_opens_the_page_but_cannot_be_guessed_from_a_proof(tmp_path):
    with Bedside(tmp_path, SHORT, token="bed4") as bed:
        assert bed.url.endswith("?token=bed4") and bed.ask("")[0] == bed.ask("api/status")[0] == 200
        said = json.loads(bed.ask("api/proof", token="", challenge="1")[1])
    assert said["proof"] != hmac.digest(b"bed4", f"proof {said['place']} {said['salt']} 1".encode(), "sha256").hex()


def test_the_address_that_opens_a_browser_works_once(bed, monkeypatch):
    opened = []
    monkeypatch.setenv("BROWSER", "any")
    monkeypatch.setattr("webbrowser.open", opened.append)
    bed.monitor.open_page()
    assert [Client(opened[0]).ask("")[0] for _ in range(2)] == [200, 403]


def test_a_taken_port_is_refused_and_is_free_again_after_the_run(tmp_path):
    with Bedside(tmp_path, SHORT, port=(port := lasting_port())) as bed:
        assert urlsplit(bed.url).hostname == "127.0.0.1"
        with pytest.raises(InputError, match=r"in use.*--port"):
            Monitor(bed.clips, name="", port=port)
    Monitor(bed.clips, name="", port=port).close()


def test_a_browser_that_stops_reading_holds_up_neither_detection_nor_other_pages(bed):
    bed.play_until(40)
    address = urlsplit(bed.url)
    with socket.create_connection((address.hostname, address.port)) as stalled:
        request = f"GET /api/signals?seconds=40&{address.query} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"
        stalled.sendall(request.encode() * 30)
        bed.play_until(80)
        assert status(bed, "state") == ("seizure",)
        bed.close()


def test_closing_in_the_middle_of_a_call_logs_no_error(caplog):
    asked, closing = threading.Event(), asyncio.Event()

    async def slow(request):
        asked.set()
        await closing.wait()
        await asyncio.sleep(0.005)
        time.sleep(0.02)  # aiohttp's patience runs out meanwhile, and it notices just as the answer is ready.
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        return web.Response()

    class SlowSite(Site):
        name, page = "slow", STATIC / "index.html"

        def routes(self):
            return [web.get("/api/slow", slow)]

        async def goodbye(self):
            closing.set()

    server = Server(SlowSite(), port=0)
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(f"GET /api/slow?{address.query} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
        eventually(asked.is_set)
        server.close()
    assert [record.message for record in caplog.records if record.name.startswith("aiohttp")] == []
