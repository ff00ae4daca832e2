"""The one way in which ictal compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, cached on disk and free of the GIL. Use as `@kernel()` or `@kernel(fastmath=True)`."""

    def compile_lazily(function: Function) -> Function:
        return cast(Function, numba.njit(**{"cache": True, "nogil": True, "error_model": "numpy", **options})(function))

    return compile_lazily
