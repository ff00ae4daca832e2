"""A pytest plugin for everything that touches LSL."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lsl_guard import confine, is_confined

SESSION = confine(int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")))
MOCK = Path(__file__).parent / "stream" / "lsl" / "mock_amplifier.py"


@pytest.fixture(scope="session")
def lsl():
    """pylsl, once it is certain that it keeps to this machine."""
    if not is_confined(SESSION):
        pytest.exit("liblsl did not load tests/lsl_api.cfg, and would search the whole network", returncode=1)
    return pytest.importorskip("pylsl")


@pytest.fixture
def amplifiers(lsl):
    """Starts mock amplifiers, described as in mock_amplifier.py, in a process of their own, and returns the process."""
    processes = []

    def start(*specs):
        process = subprocess.Popen(
            [sys.executable, MOCK, json.dumps(specs)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        processes.append(process)
        assert process.stdout.readline() == b"ready\n"
        return process

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A working folder with nobody's settings in reach, and no systemd to talk to."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ictal.cli.live.user_config_path", lambda name: tmp_path / "config" / name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)
    return tmp_path
