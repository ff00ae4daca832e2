import gc
import os
import runpy
import uuid
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.patience import LIMITS, LONG_S

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, in every worker and child.

pytest_plugins = ["tests.lsl_fixtures"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws the literals of whichever modules are loaded, so its examples would vary with the tests' order.
providers._get_local_constants = lambda: providers._local_constants


def pytest_configure():
    gc.set_threshold(50_000)  # Otherwise Python spends a tenth of the run in searching for cycles.


def pytest_collection_finish():
    gc.freeze()  # What was imported stays.


def pytest_sessionfinish():
    gc.collect()
    gc.freeze()  # pytest and Python would search it all several times more.


@pytest.fixture(scope="session", autouse=True)
def any_machine():
    """Makes it no matter whether the machine is busy, or which test is the first to compile."""
    with pytest.MonkeyPatch.context() as patch:
        for limit in LIMITS:
            patch.setattr(limit, LONG_S)
        patch.setattr("ictal.compiled.cache._announce", lambda: None)
        yield


@pytest.fixture(scope="session", autouse=True)
def feature_cache(tmp_path_factory):
    """Keeps training out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ICTAL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def own_state(tmp_path_factory, monkeypatch):
    """Keeps tokens and standing alarms out of the user's own folder, and from one test to the next."""
    monkeypatch.setenv("ICTAL_STATE", str(tmp_path_factory.getbasetemp() / "states" / uuid.uuid4().hex))


@pytest.fixture(scope="module")
def fewer_trees():
    """A few minutes of made-up EEG need a tenth of the trees that training evolves."""
    from ictal.training.continuous import fitting

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "SEARCH", replace(fitting.SEARCH, n_trees=90))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not os.environ.get("ICTAL_DATA"):
        pytest.skip("needs real recordings: set ICTAL_DATA to their folder")
    return Path(os.environ["ICTAL_DATA"]).resolve()


@pytest.fixture(scope="session")
def reference_scorer(data):
    """The script that comes with those recordings to score alarms. It shares no code with ictal."""
    script = data.parent / "tools" / "score.py"
    if not script.exists():
        pytest.skip("needs tools/score.py beside the folder of recordings")
    return SimpleNamespace(**runpy.run_path(str(script)))
