"""A model's classifier in forms that people and other programs can read."""

from typing import Literal

from ictal.model.export.code import c_source, python_source
from ictal.model.export.formula import formula
from ictal.model.export.picture import png, svg
from ictal.model.export.preamble import Exportable

Format = Literal["formula", "svg", "png", "python", "c"]


def export(model: Exportable, format: Format) -> str | bytes:
    """The classifier in `format`: bytes for `png`, otherwise text."""
    if format == "png":
        return png(model)
    return {"formula": formula, "svg": svg, "python": python_source, "c": c_source}[format](model)
