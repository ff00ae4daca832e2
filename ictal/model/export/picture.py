"""The simplified classifier as a picture: the root on the left and a line for each leaf, which suits long sums."""

import io
from collections.abc import Iterator
from html import escape
from itertools import count, pairwise
from typing import NamedTuple

from ictal.errors import InputError
from ictal.model.export.formula import RAMP_LEGEND
from ictal.model.export.preamble import Exportable, classifier_of
from ictal.model.export.simplify import Term, number, simplify, text_of, with_factor
from ictal.model.trees import ADD, CONSTANT, INPUT, MULTIPLY, RAMP, SYMBOLS

FONT, CHARACTER, LINE, BOX, GAP, MARGIN = 13, 8, 26, 20, 20, 10
"""Sizes in pixels."""
INK, EDGE, BRANCH_FILL, LEAF_FILL = "#1b2430", "#7d8896", "#dce8f7", "#f5f5f0"
STRIP_LINES = 6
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

    def edges(self) -> list[tuple[int, int, int, int]]:
        """The straight lines to its children, each from its left or top end."""
        if not self.children:
            return []
        bend = self.right + GAP // 2
        stem = [(self.right, self.y, bend, self.y), (bend, self.y, bend, self.children[-1].y)]
        return stem + [(bend, child.y, child.x, child.y) for child in self.children]


class Drawing(NamedTuple):
    boxes: list[Box]
    caption: str
    width: int
    height: int


def svg(model: Exportable) -> str:
    drawing = _draw(model)
    return _strip(drawing, 0, drawing.height)


def svg_strips(model: Exportable) -> list[str]:
    """The picture cut between lines into strips of one width. Stacked, they let a printed page break cleanly."""
    drawing = _draw(model)
    cuts = [0, *range(STRIP_LINES * LINE + LINE // 2, drawing.height - LINE, STRIP_LINES * LINE), drawing.height]
    return [_strip(drawing, top, bottom) for top, bottom in pairwise(cuts)]


def _strip(drawing: Drawing, top: int, bottom: int) -> str:
    width, height = drawing.width, bottom - top
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 {top} {width} {height}"'
        f' font-family="monospace" font-size="{FONT}" fill="{INK}" role="img">',
        "<title>The classifier's tree</title>",
        f'<rect y="{top}" width="{width}" height="{height}" fill="white"/>',
    ]
    if top == 0:
        parts.append(f'<text x="{MARGIN}" y="{LINE}">{escape(drawing.caption)}</text>')
    for box in drawing.boxes:
        if box.children and box.y < bottom and box.children[-1].y > top:
            path = "".join("M{} {}L{} {}".format(*line) for line in box.edges() if line[1] < bottom and line[3] > top)
            parts.append(f'<path d="{path}" stroke="{EDGE}"/>')
        if top < box.y < bottom:
            parts.append(
                f'<rect x="{box.x}" y="{box.y - BOX // 2}" width="{box.right - box.x}" height="{BOX}" rx="4"'
                f' fill="{box.fill}" stroke="{EDGE}"/>'
                f'<text x="{box.x + CHARACTER}" y="{box.y + FONT // 3}">{escape(box.label)}</text>'
            )
    return "\n".join([*parts, "</svg>\n"])


def png(model: Exportable) -> bytes:
    from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

    boxes, caption, width, height = _draw(model)
    zoom = PNG_ZOOM
    if width * height * zoom**2 > MAX_PNG_PIXELS:
        raise InputError("this model's trees are too many for one PNG; use --format svg")
    image = Image.new("L", (width * zoom, height * zoom), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default((FONT + 1) * zoom)
    pen.text((MARGIN * zoom, LINE * zoom), caption, INK, font, "ls")
    for box in boxes:
        for edge in box.edges():
            pen.line([end * zoom for end in edge], EDGE, zoom)
        corners = [side * zoom for side in (box.x, box.y - BOX // 2, box.right, box.y + BOX // 2)]
        pen.rounded_rectangle(corners, 4 * zoom, box.fill, EDGE, zoom)
        pen.text(((box.x + box.right) / 2 * zoom, box.y * zoom), box.label, INK, font, "mm")
    file = io.BytesIO()
    about = PngImagePlugin.PngInfo()
    about.add_text("Description", "A classifier exported by ictal")
    image.save(file, "png", pnginfo=about)
    return file.getvalue()


def _draw(model: Exportable) -> Drawing:
    root = Box("log-odds", MARGIN, 2 * LINE, [])
    root.children.append(_place(simplify(classifier_of(model)), root.right + GAP, count(root.y, LINE)))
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
