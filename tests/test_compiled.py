"""Each test installs ictal's compiler beside two small kernels, and starts Python on them."""

import gc
import itertools
import math
import operator
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.extending import overload

import ictal
from ictal.compiled import kernel, subroutine

INNER = (
    "from ictal.compiled import kernel\nfrom ictal.plain import ADDED\n@kernel()\ndef scale(x): return {} * x + ADDED\n"
)
OUTER = (
    "from ictal.compiled import kernel\nfrom ictal.inner import scale\n@kernel()\ndef outer(x): return scale(x) + 1\n"
)
COMPILING = "Compiling for this machine. Later runs start from the cache.\n"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "ictal"
    shutil.copytree(Path(ictal.__file__).with_name("compiled"), folder / "compiled", ignore=lambda *_: ["__pycache__"])
    for name in ("disk.py", "errors.py", "console.py", "processes.py", "threads.py"):
        shutil.copy(Path(ictal.__file__).with_name(name), folder)
    for name, text in [
        ("__init__.py", ""),
        ("plain.py", "ADDED = 0"),
        ("inner.py", INNER.format(2)),
        ("outer.py", OUTER),
    ]:
        (folder / name).write_text(text)
    return folder


def start(package, arguments="10"):
    home = str(package.parent / "home")
    environment = {**os.environ, "HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    script = f"import gc; gc.disable(); from ictal.outer import outer; print(*map(outer, [{arguments}])); gc.freeze()"
    command = [sys.executable, "-B", "-c", script]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=package.parent, env=environment, stdout=pipe, stderr=pipe, text=True)


def run(package, arguments="10"):
    return start(package, arguments).communicate()


def test_a_run_says_once_that_it_compiles_unless_the_cache_is_whole_and_fresh(package):
    assert run(package) == ("21\n", COMPILING)
    assert run(package) == ("21\n", "")

    (package / "inner.py").write_text(INNER.format(3))
    assert run(package) == ("31\n", COMPILING)

    (package / "plain.py").write_text("ADDED = 0\nUNUSED = 1")
    assert run(package) == ("31\n", "")
    (package / "plain.py").write_text("ADDED = 10")
    assert run(package) == ("41\n", COMPILING)

    for path in package.glob("__pycache__/*.nbc"):
        path.write_bytes(path.read_bytes()[:-100])
    assert run(package) == ("41\n", COMPILING)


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


AHEAD = """
import time
from pathlib import Path
import ictal.compiled.rehearsal
from ictal.compiled import kernel, rehearses
ictal.compiled.rehearsal.thread_count = lambda: 2
@kernel()
def early(x): return x + 1
@kernel()
def late(x): return 2 * x
@rehearses(late)
def rehearse(): late(0)
def outer(x):
    x = early(x)
    for _ in range(20_000):
        if any(Path("ictal").glob("__pycache__/late.*")): break
        time.sleep(0.01)
    return late(x), len(late.stats.cache_misses)
"""


def test_a_kernel_that_is_needed_later_is_compiled_by_a_helper(package):
    (package / "outer.py").write_text(AHEAD)
    assert run(package) == ("(22, 0)\n", COMPILING)


@subroutine
def _extremes(a, b):
    return min(a, b), max(a, b), min(1, a, b), max(a, 0, b), int(b) if abs(b) < 10 else 0


def test_min_max_and_int_mean_what_they_do_in_python():
    compiled = kernel(allocates=False)(_extremes)
    for pair in itertools.product([-2.7, -0.0, 0.5, 3.9, math.inf, math.nan], repeat=2):
        assert compiled(*pair) == pytest.approx(_extremes(*pair), nan_ok=True)
    assert gc.isenabled()


def _plus(x):
    return +x


def test_an_operator_may_be_taught_a_type_after_it_was_first_compiled(tmp_path, monkeypatch):
    """As `lanes` does, which is imported only with the EMD."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    compiled = kernel(allocates=False)(_plus)
    assert compiled(2) == 2
    overload(operator.pos)(lambda x: (lambda x: x[0] + x[1]) if isinstance(x, numba.types.UniTuple) else None)
    assert compiled((2, 3)) == 5


@pytest.mark.parametrize(
    "name",
    [
        "numba.core.caching:NullCache.load_overload",
        "numba.core.caching:NullCache.save_overload",
        "numba.core.codegen:CPUCodegen.magic_tuple",
        "numba.core.codegen:CPUCodegen._module_pass_manager",
        "numba.core.codegen:CPUCodeLibrary._optimize_functions",
        "numba.core.codegen:CPUCodeLibrary.enable_object_caching",
        "numba.core.codegen:CPUCodeLibrary.has_dynamic_globals",
        "numba.core.codegen:JITCodeLibrary._finalize_final_module",
        "numba.core.codegen:JITCodeLibrary._optimize_final_module",
        "numba.core.codegen:JITCodeLibrary.get_pointer_to_function",
        "numba.core.codegen:JITCPUCodegen.set_env",
        "numba.core.compiler:Compiler.compile_extra",
        "numba.core.compiler:Compiler.define_pipelines",
        "numba.core.compiler:CompileResult._rebuild",
        "numba.core.compiler:CompileResult._reduce",
        "numba.core.cpu:CPUTargetOptions._nrt",
        "numba.core.cpu:CPUTargetOptions.no_cfunc_wrapper",
        "numba.core.cpu:CPUTargetOptions.no_cpython_wrapper",
        "numba.core.runtime.nrt:rtsys.initialize",
        "numba.core.serialize:dumps",
        "numba.core.types:Function.get_call_type",
        "numba.core.typing.context:Context.resolve_function_type",
        "numba.core.typing.context:Context.resolve_value_type",
    ],
)
def test_numba_still_has_the_private_names_that_ictal_uses(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        pytest.fail(f"this numba has no {name}: adapt ictal/compiled/, or bound numba in pyproject.toml")


def test_numba_still_keeps_a_functions_cache_where_ictal_replaces_it():
    assert type(numba.njit(lambda: 0)._cache).__name__ == "NullCache", "adapt `kernel` in ictal/compiled/"


def test_no_other_file_uses_numbas_private_names():
    sources = Path(ictal.__file__).parent.rglob("*.py")
    users = [path for path in sources if re.search(r"numba\.core|\b_nrt\b", path.read_text("utf-8"))]
    assert {path.parent.name for path in users} == {"compiled"}
