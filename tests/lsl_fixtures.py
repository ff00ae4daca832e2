"""A pytest plugin for everything that touches LSL."""

import os

import pytest

from tests.lsl_guard import confine, is_confined
from tests.stream.lsl.processes import mock_amplifiers

SESSION = confine(int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")))


@pytest.fixture(scope="session")
def lsl():
    """pylsl, once it is certain that it keeps to this machine."""
    if not is_confined(SESSION):
        pytest.exit("liblsl did not load tests/lsl_api.cfg, and would search the whole network", returncode=1)
    return pytest.importorskip("pylsl")


@pytest.fixture
def amplifiers(lsl):
    with mock_amplifiers() as start:
        yield start


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A working folder with nobody's settings in reach, and no systemd to talk to."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ictal.cli.live.user_config_path", lambda name, **_: tmp_path / "config" / name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)
    return tmp_path
