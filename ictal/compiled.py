"""The one way in which ictal compiles a function, and the cache that spares later runs the wait.

All that ictal uses of numba's private names is in this file, and tests/test_compiled.py lists it.
"""

import gc
import hashlib
import multiprocessing
import operator
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, SimpleNamespace
from typing import Any, ClassVar, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.runtime.nrt import rtsys
from numba.core.serialize import dumps
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable
from platformdirs import user_cache_path

from ictal.disk import replacing
from ictal.rehearsal import Rehearsal, share_out, take_or_await

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_IMPORT = re.compile(r"^from (ictal[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_NEEDLESS_PASSES = {
    "with_lifting",
    "inline_closure_likes",
    "rewrite_semantic_constants",
    "dead_branch_prune",
    "inline_inlinables",
    "inline_overloads",
    "nopython_rewrites",
}
"""Numba's passes for what no kernel has: `with`, inner functions, comprehensions, branches on types, array formulas."""
_rehearsals: dict["_DiskCache", Rehearsal] = {}


def kernel(*, allocates: bool = True, **options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, cached on disk and free of the GIL. Use as `@kernel()` or `@kernel(fastmath=True)`.

    Write it as plain loops, with no comprehension, inner function or `with`.

    One that never `allocates` an array is spared numba's reference counting, and compiles sooner. So does one that
    writes `x * x` for `x**2`, and two comparisons for `in`: numba compiles a function of its own for each of those.
    """
    options |= {"pipeline_class": _Compiler} | ({} if allocates else {"_nrt": False})

    def compile_lazily(function: Function) -> Function:
        dispatcher: Any = numba.njit(**_OPTIONS | options)(function)
        dispatcher._cache = _DiskCache(function)
        return cast(Function, dispatcher)

    return compile_lazily


def subroutine(function: Function) -> Function:
    """Compile a part of a kernel. It may not allocate or return arrays, and is compiled only within kernels.

    In return it compiles sooner than a kernel, and passing it arrays costs no reference counting.
    """
    return subroutine_with()(function)


def subroutine_with(**options: Any) -> Callable[[Function], Function]:
    """`subroutine` with options of its own, as in `@subroutine_with(fastmath=True)`. Otherwise it has its caller's."""
    options |= {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": _Compiler}
    return cast(Callable[[Function], Function], register_jitable(**_OPTIONS | options))


def rehearses(slow_kernel: Any) -> Callable[[Rehearsal], Rehearsal]:
    """Mark a function that calls a kernel as a run would, on next to no data, so that it can be compiled ahead."""

    def register(rehearsal: Rehearsal) -> Rehearsal:
        _rehearsals[slow_kernel._cache] = rehearsal
        return rehearsal

    return register


def has_avx2(context: Any) -> bool:
    """Whether the processor that numba compiles for has those instructions."""
    return "+avx2" in context.codegen().magic_tuple()[-1]


class _Compiler(Compiler):
    """Numba's compiler, less the work that ictal's functions do not need."""

    state: Any

    def compile_extra(self, func: Any) -> Any:
        state = self.state
        state.typingctx = state.targetctx.typing_context = _Typing(state.typingctx)
        if not state.flags.nrt:  # Numba's extra rounds are for pruning reference counts.
            library: Any = _Unfinished if state.flags.no_cpython_wrapper else _OptimisedOnce
            state.library = library(state.targetctx.codegen(), func.__name__)
            state.library.enable_object_caching()
        rebound = FunctionType(func.__code__, _BUILTINS | func.__globals__, argdefs=func.__defaults__)
        collecting = gc.isenabled()
        gc.disable()  # Compiling makes millions of objects that all live until it ends.
        try:
            return super().compile_extra(rebound)  # type: ignore[no-untyped-call]
        finally:
            if collecting:
                _age_all_objects()
                gc.enable()

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()  # type: ignore[no-untyped-call]
        pipeline.passes = [(step, purpose) for step, purpose in pipeline.passes if step.name() not in _NEEDLESS_PASSES]
        pipeline.finalize()
        return [pipeline]


def _age_all_objects() -> None:
    """Move them to the generation that is seldom searched for cycles, unless that would thaw the program's own."""
    if not gc.get_freeze_count():
        gc.freeze()
        gc.unfreeze()


class _Typing:
    """Numba's typing context, in which each operator and built-in function is a `_Builtin`."""

    def __init__(self, context: Any) -> None:
        self.context = context
        self._type_of = cache(context.resolve_value_type)  # for one function only, since imports add to operators

    def __getattr__(self, name: str) -> Any:
        return getattr(self.context, name)

    def resolve_value_type(self, value: Any) -> Any:
        if not (isinstance(value, BuiltinFunctionType) or value is bool):
            return self.context.resolve_value_type(value)
        found = self._type_of(value)
        return _Builtin(found.templates) if type(found) is numba.types.Function else found

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        if isinstance(function, BuiltinFunctionType):
            function = self.resolve_value_type(function)
        return self.context.resolve_function_type(function, args, kws)


class _Builtin(numba.types.Function):
    """A function that is typed once for each set of arguments. Numba would try all its overloads at every use."""

    _signatures: ClassVar[dict[Any, Any]] = {}

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        if (key := (self, *args, *dict(kws).items())) not in self._signatures:
            self._signatures[key] = super().get_call_type(getattr(context, "context", context), args, kws)
        return self._signatures[key]


register_model(_Builtin)(models.OpaqueModel)


class _OptimisedOnce(JITCodeLibrary):
    """A kernel's code. Numba would optimise each function in it, and then the whole twice."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _Unfinished(_OptimisedOnce):
    """A subroutine's code, which is optimised and turned into machine code only as part of a kernel.

    Numba would do both for each subroutine, and again for each caller on the way up to the kernel.
    """

    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # There is no machine code to hand that to.

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


def _extreme(beats: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """`min` or `max` of two or three numbers. As in Python, the first stays unless a later one `beats` it."""

    def extreme(*numbers: Any) -> Any:
        raise TypeError("this exists only in compiled code")

    def result_type(context: Any) -> Any:
        return lambda a, b, c=None: context.unify_types(*map(numba.types.unliteral, (a, b, c or b)))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = signature.return_type
        compare = context.get_function(beats, numba.types.boolean(common, common))
        best, *others = (context.cast(builder, *pair, common) for pair in zip(values, signature.args, strict=True))
        for other in others:
            best = builder.select(compare(builder, (other, best)), other, best)
        return best

    type_callable(extreme)(result_type)
    lower_builtin(extreme, numba.types.VarArg(numba.types.Any))(lower)
    return extreme


_BUILTINS = {"min": _extreme(operator.lt), "max": _extreme(operator.gt), "int": np.intp}
"""What these names mean in a kernel. Numba's own compile a function for each mix of types and options."""


class _DiskCache(NullCache):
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
        share_out(rehearsal for other, rehearsal in _rehearsals.items() if other is not self and other._empty(codegen))
        if self in _rehearsals:
            take_or_await(_rehearsals[self])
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
