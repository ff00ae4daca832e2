"""The one way in which ictal compiles a function.

All that ictal uses of numba's private names is in this folder, and tests/test_compiled.py lists it.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from ictal.compiled.cache import DiskCache, rehearsals
from ictal.compiled.compiler import LeanCompiler
from ictal.compiled.rehearsal import Rehearsal

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(*, allocates: bool = True, **options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, cached on disk and free of the GIL. Use as `@kernel()` or `@kernel(fastmath=True)`.

    Write it as plain loops, with no comprehension, inner function or `with`.

    One that never `allocates` an array is spared numba's reference counting, and compiles sooner. So does one that
    writes `x * x` for `x**2`, and two comparisons for `in`: numba compiles a function of its own for each of those.
    """
    options |= {"pipeline_class": LeanCompiler} | ({} if allocates else {"_nrt": False})

    def compile_lazily(function: Function) -> Function:
        dispatcher: Any = numba.njit(**_OPTIONS | options)(function)
        dispatcher._cache = DiskCache(function)
        return cast(Function, dispatcher)

    return compile_lazily


def subroutine(function: Function) -> Function:
    """Compile a part of a kernel. It may not allocate or return arrays, and is compiled only within kernels.

    In return it compiles sooner than a kernel, and passing it arrays costs no reference counting.
    """
    return subroutine_with()(function)


def subroutine_with(**options: Any) -> Callable[[Function], Function]:
    """`subroutine` with options of its own, as in `@subroutine_with(fastmath=True)`. Otherwise it has its caller's."""
    options |= {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": LeanCompiler}
    return cast(Callable[[Function], Function], register_jitable(**_OPTIONS | options))


def rehearses(slow_kernel: Any) -> Callable[[Rehearsal], Rehearsal]:
    """Mark a function that calls a kernel as a run would, on next to no data, so that it can be compiled ahead."""

    def register(rehearsal: Rehearsal) -> Rehearsal:
        rehearsals[slow_kernel._cache] = rehearsal
        return rehearsal

    return register
