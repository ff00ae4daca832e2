"""Expression trees: flat arrays in postfix order, their text in the model file, and their evaluation.

A tree is written as arithmetic over input names and numbers with `+`, `-`, `*`, `min(a, b)`, `max(a, b)` and
`ramp(a, start, end)`, a soft threshold that goes from 0 where `a` is `start` to 1 where it is `end` and is flat beyond.
"""

import ast
import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import subroutine

CONSTANT, INPUT, RAMP, ADD, SUBTRACT, MULTIPLY, MINIMUM, MAXIMUM = range(8)
SYMBOLS = {RAMP: "ramp", ADD: "+", SUBTRACT: "-", MULTIPLY: "*", MINIMUM: "min", MAXIMUM: "max"}

NODE = np.dtype([("op", np.int32), ("input", np.int32), ("a", np.float64), ("b", np.float64)], align=True)
"""A constant is `a`; an input is `a` times column `input`; a ramp goes from `a` to `b`."""

MAX_TEXT = 12_000
MAX_DEPTH = 100
MAX_NUMBER = 1e9
MIN_RAMP_WIDTH = 1e-6
BLOCK = 512
"""Rows evaluated at a time, so that the stack stays in the first-level cache."""

Nodes = NDArray[np.void]
Floats = NDArray[np.floating[Any]]


class Tree(NamedTuple):
    """A node with its operands, for code that walks a tree rather than evaluating it."""

    op: int
    input: int = 0
    a: float = 0.0
    b: float = 0.0
    operands: tuple["Tree", ...] = ()

    def postfix(self) -> Iterator[tuple[int, int, float, float]]:
        for operand in self.operands:
            yield from operand.postfix()
        yield self.op, self.input, self.a, self.b

    def reach(self, inputs: Sequence[float]) -> float:
        """A bound on the magnitude of every value in the tree, given one for each input."""
        if not self.operands:
            return max(1.0, inputs[self.input] if self.op == INPUT else abs(self.a))
        reaches = [operand.reach(inputs) for operand in self.operands]
        return math.prod(reaches) if self.op == MULTIPLY else sum(reaches)


@subroutine
def arity(op: int) -> int:
    return int(op >= RAMP) + int(op >= ADD)


@subroutine
def evaluate(nodes: Nodes, columns: Floats, first: int, count: int, stack: Floats) -> None:
    """Leave in `stack[0, :count]` the tree's value at `columns[:, first : first + count]`, in the stack's precision."""
    real = stack.dtype.type
    top, at = -1, 0
    while at < len(nodes):
        node = nodes[at]
        op, a = node["op"], real(node["a"])
        at += 1
        if op == INPUT and at < len(nodes) and nodes[at]["op"] >= ADD:  # A right operand need not be stacked.
            combine(nodes[at]["op"], stack[top], a, columns[node["input"], first : first + count])
            at += 1
            continue
        top += 1 - arity(op)
        out = stack[top, :count]
        if op == CONSTANT:
            for i in range(len(out)):
                out[i] = a
        elif op == INPUT:
            column = columns[node["input"], first:]
            for i in range(len(out)):
                out[i] = a * column[i]
        elif op == RAMP:
            slope = real(1 / (node["b"] - node["a"]))
            for i in range(len(out)):
                out[i] = min(max((out[i] - a) * slope, real(0)), real(1))
        else:
            combine(op, out, real(1), stack[top + 1, :count])


@subroutine
def combine(op: int, left: Floats, factor: float | np.floating, right: Floats) -> None:
    """Apply a binary operator to `left` and `factor * right`, in place. Each has its own loop, to be vectorised."""
    zero = left.dtype.type(0)  # Without adding it, LLVM stores only the lanes that change, which is six times slower.
    if op == ADD:
        for i in range(len(right)):
            left[i] += factor * right[i]
    elif op == SUBTRACT:
        for i in range(len(right)):
            left[i] -= factor * right[i]
    elif op == MULTIPLY:
        for i in range(len(right)):
            left[i] *= factor * right[i]
    elif op == MINIMUM:
        for i in range(len(right)):
            left[i] = min(left[i], factor * right[i]) + zero
    else:
        for i in range(len(right)):
            left[i] = max(left[i], factor * right[i]) + zero


def nest(nodes: Nodes) -> Tree:
    """The tree that flat nodes stand for, with an input's weight written out as a product."""
    stack: list[Tree] = []
    for op, column, a, b in nodes.tolist():
        if op == INPUT:
            bare = Tree(INPUT, column, 1.0)
            stack.append(bare if a == 1 else times(a, bare))
        else:
            split = len(stack) - arity(op)
            stack[split:] = [Tree(op, 0, a, b, tuple(stack[split:]))]
    return stack[0]


def times(factor: float, tree: Tree) -> Tree:
    return Tree(MULTIPLY, operands=(Tree(CONSTANT, a=factor), tree))


def format_tree(tree: Tree, names: Sequence[str]) -> str:
    """The tree as text, which is also an expression of Python and of C that computes in the same order."""
    if tree.op == CONSTANT:
        return repr(tree.a)
    if tree.op == INPUT:
        return names[tree.input]
    texts = [format_tree(operand, names) for operand in tree.operands]
    if tree.op == RAMP:
        return f"ramp({texts[0]}, {tree.a!r}, {tree.b!r})"
    if tree.op in (MINIMUM, MAXIMUM):
        return f"{SYMBOLS[tree.op]}({texts[0]}, {texts[1]})"
    own, left, right = (_PRECEDENCE.get(part.op, 3) for part in (tree, *tree.operands))
    first = f"({texts[0]})" if left < own else texts[0]
    second = f"({texts[1]})" if right <= own else texts[1]
    if tree.op != MULTIPLY and second.startswith("-"):
        return f"{first} {'-' if tree.op == ADD else '+'} {second[1:]}"
    return f"{first} {SYMBOLS[tree.op]} {second}"


_PRECEDENCE = {ADD: 1, SUBTRACT: 1, MULTIPLY: 2}
_INFIX: dict[type[ast.operator], int] = {ast.Add: ADD, ast.Sub: SUBTRACT, ast.Mult: MULTIPLY}
_PARSER = threading.Lock()  # Folds are fitted in threads, and in early Python 3.11 `ast.parse` is not safe in several.


def parse_tree(text: str, columns: Mapping[str, int]) -> Tree:
    """Read a tree over the inputs named in `columns`, or raise ValueError. The text is parsed, never run."""
    if len(text) > MAX_TEXT:
        raise ValueError(f"it has {len(text)} characters, and the limit is {MAX_TEXT}")
    try:
        with _PARSER:
            expression = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("it is not a formula, or is nested too deeply") from None

    def read(part: ast.expr, depth: int) -> Tree:
        def branch(op: int, *operands: ast.expr) -> Tree:
            return Tree(op, operands=tuple(read(operand, depth + 1) for operand in operands))

        if depth > MAX_DEPTH:
            raise ValueError(f"it is more than {MAX_DEPTH} levels deep")
        match part:
            case ast.Name(name):
                if name not in columns:
                    raise ValueError(f"{name[:60]!r} is not one of the inputs")
                return Tree(INPUT, columns[name], 1.0)
            case ast.BinOp(left, operator, right) if type(operator) in _INFIX:
                return branch(_INFIX[type(operator)], left, right)
            case ast.Call(ast.Name("min" | "max" as name), [left, right], []):
                return branch(MINIMUM if name == "min" else MAXIMUM, left, right)
            case ast.Call(ast.Name("ramp"), [operand, start, end], []):
                a, b = number(start), number(end)
                if abs(b - a) < MIN_RAMP_WIDTH:
                    raise ValueError("a ramp starts where it ends")
                return Tree(RAMP, 0, a, b, (read(operand, depth + 1),))
        return Tree(CONSTANT, a=number(part))

    def number(part: ast.expr) -> float:
        match part:
            case ast.Constant(int() | float() as value):
                pass
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                value = -value
            case _:
                found = (ast.get_source_segment(text.strip(), part) or "")[:60]
                raise ValueError(f"unknown operator or operand in {found!r}; known are {' '.join(SYMBOLS.values())}")
        if abs(value) > MAX_NUMBER:
            raise ValueError(f"a number is beyond {MAX_NUMBER:g}")
        return float(value)

    return read(expression, 1)
