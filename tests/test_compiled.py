"""Each test installs ictal's compiler beside two small kernels, and starts Python on them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ictal

INNER = "from ictal.compiled import kernel\n@kernel()\ndef scale(x): return {} * x\n"
OUTER = (
    "from ictal.compiled import kernel\nfrom ictal.inner import scale\n@kernel()\ndef outer(x): return scale(x) + 1\n"
)
COMPILING = "Compiling for this machine. Later runs start from the cache.\n"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "ictal"
    folder.mkdir()
    for name in ("compiled.py", "atomic.py"):
        shutil.copy(Path(ictal.__file__).with_name(name), folder)
    for name, text in [("__init__.py", ""), ("inner.py", INNER.format(2)), ("outer.py", OUTER)]:
        (folder / name).write_text(text)
    return folder


def start(package, arguments="10"):
    home = str(package.parent / "home")
    environment = {**os.environ, "HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-B", "-c", f"from ictal.outer import outer; print(*map(outer, [{arguments}]))"]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=package.parent, env=environment, stdout=pipe, stderr=pipe, text=True)


def run(package, arguments="10"):
    return start(package, arguments).communicate()


def test_a_run_says_once_that_it_compiles_unless_the_cache_is_whole_and_fresh(package):
    assert run(package) == ("21\n", COMPILING)
    assert run(package) == ("21\n", "")

    (package / "inner.py").write_text(INNER.format(3))
    assert run(package) == ("31\n", COMPILING)

    for path in (package / "__pycache__").iterdir():
        path.write_bytes(path.read_bytes()[:-100])
    assert run(package) == ("31\n", COMPILING)


def test_an_install_that_cannot_be_written_to_uses_the_users_cache(package):
    (package / "__pycache__").touch()  # Unlike permissions, a file in the way stops root too.
    assert run(package) == ("21\n", COMPILING)
    assert run(package) == ("21\n", "")


def test_with_nowhere_to_write_it_still_runs(package):
    (package / "__pycache__").touch()
    (package.parent / "home").touch()
    assert run(package) == ("21\n", COMPILING)


def test_processes_that_compile_at_once_each_leave_their_signature(package):
    processes = [start(package, argument) for argument in ("10", "0.25")]
    assert [process.communicate()[0] for process in processes] == ["21\n", "1.5\n"]
    assert run(package, "10, 0.25") == ("21 1.5\n", "")
