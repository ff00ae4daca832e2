"""`ictal export`."""

import sys
from pathlib import Path

from ictal.disk import Output
from ictal.errors import UsageError
from ictal.model import export as exports
from ictal.model.export import Format
from ictal.model.file import load_model

SUFFIXES: dict[str, Format] = {".svg": "svg", ".png": "png", ".py": "python", ".c": "c"}
EXPORT = Output("an export", rb"classifier exported by ictal|(?s:\A<svg .{,300})<title>The classifier's tree<")


def export(model: str, /, *, format: Format | None = None, out: Path | None = None) -> None:
    """Write a classifier as a formula, a picture, Python or C.

    Parameters
    ----------
    model
        A model file, or a shipped model: scalp, bonn or paper.
    format
        What to write. By default, what the suffix of --out says, or else the formula.
    out
        The file to write, instead of standard output.
    """
    format = format or SUFFIXES.get(out.suffix.lower() if out else "", "formula")
    if format == "png" and out is None and sys.stdout.isatty():
        raise UsageError("a PNG cannot be shown in a terminal; add --out FILE.png")
    if out and out.resolve() == Path(model).resolve():
        raise UsageError(f"{out}: the export would replace the model itself; give --out another name")
    result = exports.export(load_model(model), format)
    content = result.encode() if isinstance(result, str) else result
    if out is None:
        sys.stdout.buffer.write(content)
        return
    with EXPORT.writing(out) as draft:
        draft.write_bytes(content)
