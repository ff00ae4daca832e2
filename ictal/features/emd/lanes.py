"""Vectors of 32 bytes for compiled code: eight float32 or four float64 lanes.

LLVM vectorises simple loops by itself, but none that packs or looks up lanes, as sifting must. These are LLVM's
portable vectors, so they compile for any processor; with AVX2 each operation is about one instruction.

Lanes take `+ - * /` and `< > ==`, with each other or with a number on either side. `load` and `store` check no bounds.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from ictal.compiled.compiler import has_avx2

BYTES = 32
MOST_LANES = 8
_INT32 = ir.IntType(32)

Array = NDArray[Any]
Lanes = Any
"""For annotations. Lanes exist only in compiled code."""


def aligned_zeros(rows: int, columns: int, dtype: DTypeLike) -> Array:
    """A matrix with at least that many columns, each of whose rows starts on a cache line."""
    row_bytes = -(-columns * np.dtype(dtype).itemsize // 64) * 64
    raw = np.zeros(rows * row_bytes + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][: rows * row_bytes].view(dtype).reshape(rows, -1)


class _Vector(types.Type):
    """Numba's type for lanes of floats, or for the lanes of truth values that comparing them gives."""

    def __init__(self, dtype: Any, count: int = 0) -> None:
        self.dtype = dtype
        self.count = count or 8 * BYTES // dtype.bitwidth
        super().__init__(f"lanes({dtype}x{self.count})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        llvm_type = ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.count)
        super().__init__(manager, vector, llvm_type)  # type: ignore[no-untyped-call]


def _spread(context: Any, builder: Any, value: Any, given: Any, vector: _Vector) -> Any:
    """`value` as lanes: a number is put in every lane."""
    if isinstance(given, _Vector):
        return value
    empty = context.get_value_type(vector)(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, vector.dtype), _INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, vector.count)(None))


def _define(operation: Any, build: Callable[[Any, Any, Any], Any], *, compares: bool = False) -> None:
    """Teach numba a binary operator on lanes."""

    def result_type(left: Any, right: Any) -> _Vector | None:
        vector = left if isinstance(left, _Vector) else right
        if not isinstance(vector, _Vector):
            return None
        return _Vector(types.boolean, vector.count) if compares else vector

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = next(given for given in signature.args if isinstance(given, _Vector))
        pairs = zip(arguments, signature.args, strict=True)
        return build(builder, *(_spread(context, builder, value, given, vector) for value, given in pairs))

    type_callable(operation)(lambda _: result_type)
    for operands in [(_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)]:
        lower_builtin(operation, *operands)(lower)


_FUSED = ("contract",)  # A product and a sum may become one instruction. Nothing is reordered.
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define(operator.iadd, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), compares=True)
_define(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), compares=True)
_define(operator.eq, lambda builder, a, b: builder.fcmp_ordered("==", a, b), compares=True)


def _instruction(result_type: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a function for compiled code from `build(context, builder, signature, *values)`, which emits its LLVM."""

    def decorate(build: Callable[..., Any]) -> Any:
        def function(*arguments: Any) -> Any:
            raise TypeError(f"{build.__name__} exists only in compiled code")

        function.__name__, function.__doc__ = build.__name__, build.__doc__
        type_callable(function)(lambda _: result_type)
        lower_builtin(function, types.VarArg(types.Any))(
            lambda context, builder, signature, values: build(context, builder, signature, *values)
        )
        return function

    return decorate


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, target: Any) -> Any:
    if array_type.layout != "C":
        raise TypeError("lanes need a contiguous array")
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index], inbounds=True), target.as_pointer())


def _declared(module: Any, signature: Any, name: str) -> Any:
    return module.globals.get(name) or ir.Function(module, signature, name)


def _call(builder: Any, name: str, lanes: Any) -> Any:
    suffix = f"v{lanes.type.count}{lanes.type.element.intrinsic_name}"
    function = _declared(builder.module, ir.FunctionType(lanes.type, [lanes.type]), f"{name}.{suffix}")
    return builder.call(function, [lanes])


@_instruction(lambda array: types.intp)
def width(context: Any, builder: Any, signature: Any, array: Any) -> Any:
    """`width(array)`: how many of its items fill a vector."""
    return context.get_constant(types.intp, _Vector(signature.args[0].dtype).count)


@_instruction(lambda array, number: _Vector(array.dtype))
def full(context: Any, builder: Any, signature: Any, array: Any, number: Any) -> Any:
    """`full(array, number)`: lanes of the array's type that all hold the number."""
    return _spread(context, builder, number, signature.args[1], signature.return_type)


@_instruction(lambda array: _Vector(array.dtype))
def ramp(context: Any, builder: Any, signature: Any, array: Any) -> Any:
    """`ramp(array)`: lanes of the array's type that hold 0, 1, 2 and so on."""
    vector = context.get_value_type(signature.return_type)
    return vector([float(lane) for lane in range(vector.count)])


@_instruction(lambda array, index: _Vector(array.dtype))
def load(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    """`load(array, index)`: the items from `index` on."""
    vector = context.get_value_type(signature.return_type)
    return builder.load(_pointer(context, builder, signature.args[0], array, index, vector), align=1)


@_instruction(lambda array, index, lanes: types.none if lanes == _Vector(array.dtype) else None)
def store(context: Any, builder: Any, signature: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`store(array, index, lanes)`: overwrite the items from `index` on."""
    builder.store(lanes, _pointer(context, builder, signature.args[0], array, index, lanes.type), align=1)
    return context.get_dummy_value()


def _permute_avx2(builder: Any, lanes: Any, indices: Any) -> Any:
    """One instruction, which LLVM does not find by itself. It moves a float64 as two float32."""
    floats, integers = ir.VectorType(ir.FloatType(), MOST_LANES), ir.VectorType(_INT32, MOST_LANES)
    if lanes.type.count < MOST_LANES:
        twice = builder.shuffle_vector(indices, indices, integers([0, 0, 1, 1, 2, 2, 3, 3]))
        indices = builder.add(builder.add(twice, twice), integers([0, 1] * 4))
    permute = _declared(builder.module, ir.FunctionType(floats, [floats, integers]), "llvm.x86.avx2.permps")
    return builder.bitcast(builder.call(permute, [builder.bitcast(lanes, floats), indices]), lanes.type)


@_instruction(lambda lanes, table, row: lanes)
def pick(context: Any, builder: Any, signature: Any, lanes: Any, table: Any, row: Any) -> Any:
    """`pick(lanes, table, row)`: `lanes[table[row]]`, where the table is int32 and has `MOST_LANES` columns."""
    start = builder.mul(row, row.type(MOST_LANES))
    vector = ir.VectorType(_INT32, lanes.type.count)
    indices = builder.load(_pointer(context, builder, signature.args[1], table, start, vector), align=1)
    if has_avx2(context):
        return _permute_avx2(builder, lanes, indices)
    picked = lanes.type(ir.Undefined)
    for lane in map(_INT32, range(vector.count)):
        item = builder.extract_element(lanes, builder.extract_element(indices, lane))
        picked = builder.insert_element(picked, item, lane)
    return picked


@_instruction(lambda truths, lanes, otherwise: lanes)
def where(context: Any, builder: Any, signature: Any, truths: Any, lanes: Any, otherwise: Any) -> Any:
    """`where(truths, lanes, otherwise)`, as in NumPy. The last may be a number."""
    return builder.select(truths, lanes, _spread(context, builder, otherwise, signature.args[2], signature.args[1]))


@_instruction(lambda truths: types.intp)
def bits(context: Any, builder: Any, signature: Any, truths: Any) -> Any:
    """`bits(truths)`: an integer with a bit for each lane, the first being the lowest."""
    return builder.zext(builder.bitcast(truths, ir.IntType(truths.type.count)), context.get_value_type(types.intp))


@_instruction(lambda integer: types.intp)
def count_bits(context: Any, builder: Any, signature: Any, integer: Any) -> Any:
    """`count_bits(integer)`: how many of its bits are set."""
    return builder.ctpop(context.cast(builder, integer, signature.args[0], types.intp))


@_instruction(lambda lanes: lanes)
def root(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    """`root(lanes)`: the square root of each."""
    return _call(builder, "llvm.sqrt", lanes)


@_instruction(lambda lanes: lanes)
def magnitude(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    """`magnitude(lanes)`: the absolute value of each."""
    return _call(builder, "llvm.fabs", lanes)


def _each(builder: Any, lanes: Any) -> list[Any]:
    return [builder.extract_element(lanes, _INT32(lane)) for lane in range(lanes.type.count)]


@_instruction(lambda lanes: lanes.dtype)
def total(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    """`total(lanes)`: their sum."""
    return reduce(builder.fadd, _each(builder, lanes))


@_instruction(lambda lanes: lanes.dtype)
def smallest(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    """`smallest(lanes)`: their minimum."""
    return reduce(lambda a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), _each(builder, lanes))
