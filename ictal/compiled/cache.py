"""The cache of compiled code, which spares later runs the wait."""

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
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime.nrt import rtsys
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from ictal.compiled.rehearsal import Rehearsal, share_out, take_or_await
from ictal.disk import replacing

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_IMPORT = re.compile(r"^from (ictal[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
rehearsals: dict["DiskCache", Rehearsal] = {}


class DiskCache(NullCache):
    """Keeps each compiled signature of a function in a file of its own.

    Numba's cache misses a change to a function that is called from another file, ignores folders that it cannot
    write to, and numbers its files through an index for which concurrent processes race.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        if function.__closure__:
            raise TypeError(f"{function.__name__} is a closure, whose variables the cache would not tell apart")
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # Numba would load its whole compiler here, which takes longer than the rest.
        if (found := self._read(sig, target_context)) is not None:
            return found
        _announce()
        codegen = target_context.codegen()
        share_out(rehearsal for other, rehearsal in rehearsals.items() if other is not self and other._empty(codegen))
        if self in rehearsals:
            take_or_await(rehearsals[self])
        return self._read(sig, target_context)

    def _read(self, sig: Any, target_context: Any) -> Any:
        for path in self._paths(sig, target_context.codegen()):
            with suppress(OSError):
                stored = path.read_bytes()
                checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(payload).digest():
                    return CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def _empty(self, codegen: Any) -> bool:
        """Whether no signature is stored."""
        for stem in self._stems(codegen):
            with suppress(OSError):
                if any(stem.parent.glob(f"{stem.name}.*.nbc")):
                    return False
        return True

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # It holds addresses that only this process can use.
            return
        payload = dumps(cres._reduce())
        for path in self._paths(sig, cres.codegen):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as draft:
                    draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                return

    def _paths(self, sig: Any, codegen: Any) -> list[Path]:
        """Where the file may be, in order of preference."""
        key = hashlib.sha256(repr(sig).encode()).hexdigest()
        return [Path(f"{stem}.{key[:12]}.nbc") for stem in self._stems(codegen)]

    def _stems(self, codegen: Any) -> list[Path]:
        """How the paths begin, which changes with all that the machine code depends on but the signature."""
        module, name = self._function.__module__, self._function.__name__
        compiler = sys.implementation.cache_tag, numba.__version__, codegen.magic_tuple()
        key = hashlib.sha256(repr((module, name, _digest(module), compiler)).encode()).hexdigest()
        chosen = os.environ.get("NUMBA_CACHE_DIR")
        beside = Path(self._function.__code__.co_filename).with_name("__pycache__")
        folders = [Path(chosen)] if chosen else [beside, user_cache_path("ictal")]
        return [folder / f"{name}.{key[:16]}" for folder in folders]


@cache
def _source(module: str) -> str:
    return Path(sys.modules[module].__file__ or "").read_text("utf-8")


@cache
def _digest(module: str) -> str:
    """Of a module's source, the compiled code that it imports, and the constants that it takes from other modules."""
    parts = [_source(module)]
    for origin, listed in _IMPORT.findall(parts[0]):
        for name in re.findall(r"\w+", listed):
            if f"{origin}.{name}" in sys.modules:
                parts.append(_digest(f"{origin}.{name}"))
            elif re.search(r"^from (numba|ictal\.compiled)\b", _source(origin), re.MULTILINE):
                parts.append(_digest(origin))
            elif name.isupper():
                parts.append(repr(getattr(sys.modules[origin], name)))
    return hashlib.sha256("".join(parts).encode()).hexdigest()


@cache
def _announce() -> None:
    """Say once why nothing seems to happen. Of a pool of workers, which all compile at once, the first speaks."""
    if not multiprocessing.parent_process() or multiprocessing.current_process().name.endswith("-1"):
        print("Compiling for this machine. Later runs start from the cache.", file=sys.stderr, flush=True)
