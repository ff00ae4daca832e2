"""A pytest plugin for everything that touches LSL."""

import os

import pytest

from tests.lsl_guard import confine, is_confined
from tests.patience import LONG_S, eventually
from tests.stream.lsl.processes import mock_amplifiers

SESSION = confine(int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")))


@pytest.fixture(scope="session")
def lsl():
    """pylsl, once it is certain that it keeps to this machine."""
    if not is_confined(SESSION):
        pytest.exit("liblsl did not load tests/lsl_api.cfg, and would search the whole network", returncode=1)
    pylsl = pytest.importorskip("pylsl")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ictal.stream.lsl.inlet.ANSWER_S", 30)
        patch.setattr("ictal.stream.lsl.inlet._REBOOT_S", LONG_S)
        yield pylsl


@pytest.fixture
def hearing(lsl, monkeypatch):
    """Gives a function after which each search for streams goes on until those of these names have answered."""
    from ictal.stream.lsl.inlet import Lookup

    found = Lookup.found

    def insist_on(*names):
        def found_all(search):
            eventually(lambda: {inlet.description.name for inlet in found(search)}.issuperset(names))
            return found(search)

        monkeypatch.setattr(Lookup, "found", found_all)

    return insist_on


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
