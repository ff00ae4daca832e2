import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not os.environ.get("ICTAL_DATA"):
        pytest.skip("needs real recordings: set ICTAL_DATA to their folder")
    return Path(os.environ["ICTAL_DATA"]).resolve()
