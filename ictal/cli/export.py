"""`ictal export`."""

import sys
from pathlib import Path

from ictal.atomic import replacing
from ictal.errors import InputError, UsageError
from ictal.model import export as exports
from ictal.model.export import Format
from ictal.model.file import load_model

SUFFIXES: dict[str, Format] = {".svg": "svg", ".png": "png", ".py": "python", ".c": "c"}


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
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}; choose a place that can be written") from None
