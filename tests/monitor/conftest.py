import pytest

from tests.monitor.bedside import Bedside


@pytest.fixture
def bed(tmp_path):
    with Bedside(tmp_path) as bedside:
        yield bedside
