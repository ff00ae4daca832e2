"""Numba's compiler, less the work that ictal's functions do not need. The first run waits for it."""

import gc
import operator
from collections.abc import Callable
from functools import cache
from types import BuiltinFunctionType, FunctionType, SimpleNamespace
from typing import Any, ClassVar

import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import lower_builtin, models, register_model, type_callable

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


def has_avx2(context: Any) -> bool:
    """Whether the processor that numba compiles for has those instructions."""
    return "+avx2" in context.codegen().magic_tuple()[-1]


class LeanCompiler(Compiler):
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
