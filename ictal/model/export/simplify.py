"""The sum of trees as one expression in the inputs' own units, with constants folded and like terms collected."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ictal.model.classifier import Classifier, Input
from ictal.model.trees import ADD, CONSTANT, INPUT, MINIMUM, MULTIPLY, RAMP, SUBTRACT, SYMBOLS, Tree

DIGITS = 5


class Term(NamedTuple):
    """`factor` times a node. Unlike in a tree, a sum has any number of operands, and none of them is a sum."""

    factor: float
    op: int = CONSTANT
    operands: tuple["Term", ...] = ()
    name: str = ""
    limits: tuple[float, ...] = ()

    def addends(self) -> tuple["Term", ...]:
        return self.operands if self.op == ADD else (self,)

    def bare(self) -> "Term":
        return self._replace(factor=1.0)


def simplify(classifier: Classifier) -> Term:
    """The log-odds."""
    return _sum([Term(classifier.bias), *(_simplify(tree, classifier.scaling) for tree in classifier.parsed_trees)])


def _simplify(tree: Tree, scaling: tuple[Input, ...]) -> Term:
    if tree.op == CONSTANT:
        return Term(tree.a)
    if tree.op == INPUT:
        entry = scaling[tree.input]
        name = f"log({entry.name})" if entry.log else entry.name
        return _sum([Term(1 / entry.spread, INPUT, name=name), Term(-entry.centre / entry.spread)])
    operands = [_simplify(operand, scaling) for operand in tree.operands]
    if tree.op == RAMP:
        return _ramp(operands[0], tree.a, tree.b)
    left, right = operands
    if tree.op in (ADD, SUBTRACT):
        return _sum([left, _times(-1.0 if tree.op == SUBTRACT else 1.0, right)])
    if tree.op == MULTIPLY:
        return _product(left, right)
    return _extreme(tree.op, left, right)


def _sum(terms: Iterable[Term]) -> Term:
    factors: dict[Term, float] = defaultdict(float)
    for term in terms:
        for addend in term.addends():
            factors[addend.bare()] += addend.factor
    addends = [term._replace(factor=factor) for term, factor in factors.items() if factor]
    addends.sort(key=lambda term: term.op == CONSTANT)
    if len(addends) < 2:
        return addends[0] if addends else Term(0.0)
    return Term(1.0, ADD, tuple(addends))


def _times(factor: float, term: Term) -> Term:
    return _sum(addend._replace(factor=factor * addend.factor) for addend in term.addends())


def _monic(term: Term) -> tuple[float, Term]:
    """The factor of the first addend, and the term divided by it."""
    lead = term.addends()[0].factor
    return lead, _sum(addend._replace(factor=addend.factor / lead) for addend in term.addends())


def _product(left: Term, right: Term) -> Term:
    if left.op == CONSTANT:
        return _times(left.factor, right)
    if right.op == CONSTANT:
        return _times(right.factor, left)
    (a, left), (b, right) = _monic(left), _monic(right)
    return Term(a * b, MULTIPLY, tuple(sorted((left, right))))


def _extreme(op: int, left: Term, right: Term) -> Term:
    gap = _sum([left, _times(-1.0, right)])
    if gap.op == CONSTANT:
        return left if (gap.factor < 0) == (op == MINIMUM) else right
    nested = [side.operands if side.op == op and side.factor == 1 else (side,) for side in (left, right)]
    return Term(1.0, op, tuple(dict.fromkeys(nested[0] + nested[1])))


def _ramp(operand: Term, start: float, end: float) -> Term:
    """A ramp whose limits take up the operand's scale and offset, so that they read in the first input's unit."""
    if operand.op == CONSTANT:
        return Term(min(max((operand.factor - start) / (end - start), 0.0), 1.0))
    offset = sum(addend.factor for addend in operand.addends() if addend.op == CONSTANT)
    lead, rest = _monic(_sum(addend for addend in operand.addends() if addend.op != CONSTANT))
    return Term(1.0, RAMP, (rest,), limits=((start - offset) / lead, (end - offset) / lead))


def number(value: float) -> str:
    return f"{value:.{DIGITS}g}"


def with_factor(factor: float, text: str) -> str:
    return {"1": text, "-1": f"-{text}"}.get(number(factor), f"{number(factor)} * {text}")


def signed(term: Term) -> str:
    """The term as an addend after the first."""
    return f"{'-' if term.factor < 0 else '+'} {text_of(term._replace(factor=abs(term.factor)))}"


def text_of(term: Term) -> str:
    if term.op == CONSTANT:
        return number(term.factor)
    if term.op == ADD:
        return " ".join([text_of(term.operands[0]), *map(signed, term.operands[1:])])
    if term.op == INPUT:
        body = term.name
    elif term.op == MULTIPLY:
        body = " * ".join(f"({text_of(side)})" if side.op == ADD else text_of(side) for side in term.operands)
    else:
        body = f"{SYMBOLS[term.op]}({', '.join([*map(text_of, term.operands), *map(number, term.limits)])})"
    return with_factor(term.factor, body)
