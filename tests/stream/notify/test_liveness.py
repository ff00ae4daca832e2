import socket
import time

import pytest

from ictal.errors import InputError
from ictal.stream.notify.liveness import Heartbeat, Watchdog
from ictal.stream.notify.targets import heartbeat_route
from tests.patience import LONG_S, eventually
from tests.stream.notify.hooks import web_hook


def test_the_heart_beats_only_while_the_detector_polls():
    with web_hook(404) as hook:
        heartbeat = Heartbeat(heartbeat_route(f"http://{hook.address}/hunter2"), period=0.01)
        [fault] = eventually(heartbeat.poll)
        assert (fault.kind, fault.message) == ("heartbeat", "--heartbeat failed: the server answered 404")
        assert eventually(heartbeat.poll)[0].event == "fault_end"
        beats = len(hook.requests)
        time.sleep(0.2)
        assert len(hook.requests) <= beats + 1
        heartbeat.close()


def test_a_heartbeat_must_be_a_web_address():
    with pytest.raises(InputError, match="https://"):
        heartbeat_route("not an address")


def test_systemd_hears_ready_then_the_watchdog_then_stopping(home):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.settimeout(LONG_S)
        watchdog = Watchdog("notify")
        watchdog.poll()
        watchdog.close()
        assert [systemd.recv(100) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"STOPPING=1"]
