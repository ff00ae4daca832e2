"""The simplified classifier as a picture: the root on the left and a line for each leaf, which suits long sums."""

import io
from collections.abc import Iterator
from html import escape
from itertools import count
from typing import NamedTuple

from ictal.errors import InputError
from ictal.model.export.formula import RAMP_LEGEND
from ictal.model.export.simplify import Term, number, simplify, text_of, with_factor
from ictal.model.recipe import Model
from ictal.model.trees import ADD, CONSTANT, INPUT, MULTIPLY, RAMP, SYMBOLS

FONT, CHARACTER, LINE, BOX, GAP, MARGIN = 13, 8, 26, 20, 20, 10
"""Sizes in pixels."""
INK, EDGE, BRANCH_FILL, LEAF_FILL = "#1b2430", "#7d8896", "#dce8f7", "#f5f5f0"
PNG_ZOOM = 2
MAX_PNG_PIXELS = 400_000_000


class Box(NamedTuple):
    label: str
    x: int
    y: int
    """Of the middle of its left side."""
    children: list["Box"]

    @property
    def right(self) -> int:
        return self.x + CHARACTER * (len(self.label) + 2)

    @property
    def fill(self) -> str:
        return BRANCH_FILL if self.children else LEAF_FILL

    def walk(self) -> Iterator["Box"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def edges(self) -> list[list[tuple[int, int]]]:
        bend = self.right + GAP // 2
        return [[(self.right, self.y), (bend, self.y), (bend, child.y), (child.x, child.y)] for child in self.children]


class Drawing(NamedTuple):
    boxes: list[Box]
    caption: str
    width: int
    height: int


def svg(model: Model) -> str:
    boxes, caption, width, height = _draw(model)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        f' font-family="monospace" font-size="{FONT}" fill="{INK}" role="img">',
        "<title>The classifier's tree</title>",
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<text x="{MARGIN}" y="{LINE}">{escape(caption)}</text>',
    ]
    for box in boxes:
        for edge in box.edges():
            points = " ".join(f"{x},{y}" for x, y in edge)
            parts.append(f'<polyline points="{points}" fill="none" stroke="{EDGE}"/>')
        parts.append(
            f'<rect x="{box.x}" y="{box.y - BOX // 2}" width="{box.right - box.x}" height="{BOX}" rx="4"'
            f' fill="{box.fill}" stroke="{EDGE}"/>'
            f'<text x="{box.x + CHARACTER}" y="{box.y + FONT // 3}">{escape(box.label)}</text>'
        )
    return "\n".join([*parts, "</svg>\n"])


def png(model: Model) -> bytes:
    from PIL import Image, ImageDraw, ImageFont

    boxes, caption, width, height = _draw(model)
    zoom = PNG_ZOOM
    if width * height * zoom**2 > MAX_PNG_PIXELS:
        raise InputError("this model's trees are too many for one PNG; use --format svg")
    image = Image.new("L", (width * zoom, height * zoom), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default((FONT + 1) * zoom)
    pen.text((MARGIN * zoom, LINE * zoom), caption, INK, font, "ls")
    for box in boxes:
        for edge in box.edges():
            pen.line([(x * zoom, y * zoom) for x, y in edge], EDGE, zoom)
        corners = [side * zoom for side in (box.x, box.y - BOX // 2, box.right, box.y + BOX // 2)]
        pen.rounded_rectangle(corners, 4 * zoom, box.fill, EDGE, zoom)
        pen.text(((box.x + box.right) / 2 * zoom, box.y * zoom), box.label, INK, font, "mm")
    file = io.BytesIO()
    image.save(file, "png")
    return file.getvalue()


def _draw(model: Model) -> Drawing:
    root = Box("log-odds", MARGIN, 2 * LINE, [])
    root.children.append(_place(simplify(model.classifier), root.right + GAP, count(root.y, LINE)))
    boxes = list(root.walk())
    caption = RAMP_LEGEND if any("ramp(" in box.label for box in boxes) else "score = 1 / (1 + exp(-log-odds))"
    width = max(MARGIN + CHARACTER * len(caption), *(box.right for box in boxes)) + MARGIN
    return Drawing(boxes, caption, width, max(box.y for box in boxes) + LINE)


def _place(term: Term, x: int, lines: Iterator[int]) -> Box:
    """Lay out a term. A branch stands on the line of its first operand."""
    if _is_leaf(term):
        return Box(text_of(term), x, next(lines), [])
    if term.op == RAMP:
        name = f"ramp(x, {', '.join(map(number, term.limits))})"
    else:
        name = {ADD: "sum", MULTIPLY: "product"}.get(term.op, SYMBOLS[term.op])
    box = Box(with_factor(term.factor, name), x, 0, [])
    children = [_place(operand, box.right + GAP, lines) for operand in term.operands]
    return box._replace(y=children[0].y, children=children)


def _is_leaf(term: Term) -> bool:
    """Whether the term is at most two plain addends, or a ramp over such."""
    addends = (term.operands[0] if term.op == RAMP else term).addends()
    return len(addends) <= 2 and all(addend.op in (CONSTANT, INPUT) for addend in addends)
