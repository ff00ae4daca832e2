"""The one way in which ictal compiles a function, and the cache that spares later runs the wait."""

import hashlib
import multiprocessing
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime.nrt import rtsys
from numba.core.serialize import dumps
from numba.extending import register_jitable
from platformdirs import user_cache_path

from ictal.atomic import replacing

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_IMPORT = re.compile(rb"^from (ictal[\w.]*) import (\w*)", re.MULTILINE)


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, cached on disk and free of the GIL. Use as `@kernel()` or `@kernel(fastmath=True)`."""

    def compile_lazily(function: Function) -> Function:
        dispatcher: Any = numba.njit(**{**_OPTIONS, **options})(function)
        dispatcher._cache = _DiskCache(function)
        return cast(Function, dispatcher)

    return compile_lazily


def subroutine(function: Function) -> Function:
    """Compile a part of a kernel. It may not allocate or return arrays, and is compiled only within kernels.

    In return it compiles sooner than a kernel, and passing it arrays costs no reference counting.
    """
    return register_jitable(**_OPTIONS, _nrt=False)(function)


class _DiskCache(NullCache):
    """Keeps each compiled signature of a function in a file of its own.

    Numba's cache misses a change to a function that is called from another file, ignores folders that it cannot
    write to, and numbers its files through an index for which concurrent processes race.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        if function.__closure__:
            raise TypeError(f"{function.__name__} is a closure, whose variables the cache would not tell apart")
        self._source = Path(function.__code__.co_filename)
        self._name = f"{self._source.stem}.{function.__name__}"
        self._identity = (self._source, function.__qualname__, sys.implementation.cache_tag, numba.__version__)
        self._stamp = hashlib.sha256(b"".join(map(_text, sorted(_sources(self._source))))).digest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # Numba would load its whole compiler here, which takes longer than the rest.
        for path in self._paths(sig, target_context.codegen()):
            with suppress(OSError):
                stored = path.read_bytes()
                seal, payload = stored[: len(self._stamp)], stored[len(self._stamp) :]
                if seal == self._seal(payload):
                    return CompileResult._rebuild(target_context, *pickle.loads(payload))
        _announce()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # It holds addresses that only this process can use.
            return
        payload = dumps(cres._reduce())
        for path in self._paths(sig, cres.codegen):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as draft:
                    draft.write_bytes(self._seal(payload) + payload)
                return

    def _seal(self, payload: bytes) -> bytes:
        """Differs for a file that is damaged, or was compiled from other sources."""
        return hashlib.sha256(self._stamp + payload).digest()

    def _paths(self, sig: Any, codegen: Any) -> list[Path]:
        """Where the file may be, in order of preference."""
        key = hashlib.sha256(repr((self._identity, sig, codegen.magic_tuple())).encode()).hexdigest()
        chosen = os.environ.get("NUMBA_CACHE_DIR")
        folders = [Path(chosen)] if chosen else [self._source.parent / "__pycache__", user_cache_path("ictal")]
        return [folder / f"{self._name}.{key[:16]}.nbc" for folder in folders]


@cache
def _text(source: Path) -> bytes:
    return source.read_bytes()


@cache
def _sources(source: Path) -> set[Path]:
    """A file, and the modules of ictal that it imports at its top, directly or not."""
    found = {source}
    for module, name in _IMPORT.findall(_text(source)):
        stem = Path(__file__).parents[1].joinpath(*module.decode().split("."))
        for path in (stem.with_suffix(".py"), stem / f"{name.decode()}.py"):
            if path.is_file():
                found |= _sources(path)
    return found


@cache
def _announce() -> None:
    """Say once why nothing seems to happen. Of a pool of workers, which all compile at once, the first speaks."""
    if not multiprocessing.parent_process() or multiprocessing.current_process().name.endswith("-1"):
        print("Compiling for this machine. Later runs start from the cache.", file=sys.stderr, flush=True)
