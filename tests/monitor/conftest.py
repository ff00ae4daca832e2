import pytest

from ictal.monitor import state
from tests.monitor.bedside import Bedside


@pytest.fixture(autouse=True)
def patient_server(monkeypatch):
    """Signal comes only when a test sends it, and the machine may be busy."""
    monkeypatch.setattr(state, "NO_SIGNAL_S", 600)
    monkeypatch.setattr(state, "STALLED_S", 600)


@pytest.fixture
def bed(tmp_path):
    with Bedside(tmp_path) as bedside:
        yield bedside
