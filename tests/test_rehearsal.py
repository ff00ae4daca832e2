import importlib
import os
import sys
import time
from pathlib import Path

import numba
import numpy as np
import psutil
import pytest

import ictal
from ictal.compiled import rehearsal
from ictal.compiled.cache import rehearsals
from ictal.compiled.rehearsal import share_out, take_or_await

JOBS = """
import os, time
from pathlib import Path
HERE = Path(__file__).parent
def sign(name):
    (HERE / f"{name}.{os.getpid()}.pid").touch()
def slow():
    sign("slow")
    while not any(HERE.glob("quick.*.pid")): time.sleep(0.01)
def quick(): sign("quick")
def fatal():
    sign("fatal")
    os._exit(1)
"""


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    (tmp_path / "rehearsed.py").write_text(JOBS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(rehearsal, "_shared", {})
    monkeypatch.setattr(rehearsal, "thread_count", lambda: 2)
    yield importlib.import_module("rehearsed")
    del sys.modules["rehearsed"]


def process_of(jobs, name):
    while not (found := list(jobs.HERE.glob(f"{name}.*.pid"))):
        time.sleep(0.01)
    return int(found[0].name.split(".")[1])


def test_a_run_that_waits_for_the_helper_takes_on_its_next_job_and_the_helper_then_ends(jobs):
    share_out([jobs.slow, jobs.quick])
    helper = process_of(jobs, "slow")
    take_or_await(jobs.slow)
    assert helper != os.getpid() == process_of(jobs, "quick")
    while psutil.pid_exists(helper):
        time.sleep(0.01)


def test_a_helper_that_dies_holds_nothing_up(jobs, monkeypatch):
    monkeypatch.setattr(rehearsal, "_PATIENCE_S", None)
    share_out([jobs.fatal, jobs.quick])
    assert process_of(jobs, "fatal") != os.getpid()
    take_or_await(jobs.quick)
    take_or_await(jobs.fatal)
    assert not any(jobs.HERE.glob("quick.*"))


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (rehearsal, "thread_count", lambda: 1),
        (sys, "frozen", True),
        (sys, "executable", None),
        (sys, "executable", "/bin/true"),
        (sys, "executable", str(Path("gone", "python"))),
    ],
)
def test_there_is_no_helper_without_a_spare_core_and_a_python_to_start(jobs, monkeypatch, owner, name, value):
    monkeypatch.setattr(owner, name, value, raising=False)
    share_out([jobs.quick])
    take_or_await(jobs.quick)
    assert not rehearsal._shared


def test_each_rehearsal_gives_its_kernel_the_types_that_a_run_does(monkeypatch):
    def detect():
        noise = 20 * np.random.default_rng(0).normal(size=(2, 2560))
        ictal.detect(noise, sampling_rate=256, channels=["C3", "C4"])

    def record(function):
        module, seen = sys.modules[function.__module__], set()
        real = getattr(module, function.__name__)
        monkeypatch.setattr(module, function.__name__, lambda *given: seen.add(numba.typeof(given)) or real(*given))
        return seen

    detect()
    signatures = {rehearse: record(cache._function) for cache, rehearse in rehearsals.items()}
    detect()
    assert len(signatures) >= 2
    for rehearse, seen in signatures.items():
        assert len(seen) == 1
        rehearse()
        assert len(seen) == 1
