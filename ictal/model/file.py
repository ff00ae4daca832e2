"""The model file: versioned JSON that holds the whole recipe and runs no code."""

import os
from pathlib import Path
from typing import Any, Literal

import msgspec

from ictal.disk import PRIVATE_FILE, Output, is_disk_full, replacing
from ictal.errors import InputError
from ictal.features.input_set import input_sets
from ictal.model.recipe import FORMAT_VERSION, Model, Part

SHIPPED = Path(__file__).with_name("shipped")
MAX_BYTES = 8_000_000
MODEL_FILE = Output("a model", rb'\A\W*\{\s*"format"\s*:\s*"ictal-model"')


class _Header(msgspec.Struct):
    format: Literal["ictal-model"]
    version: int


def load_model(name_or_path: str | os.PathLike[str] = "scalp") -> Model:
    """Load a model. No code in the file is run.

    Parameters
    ----------
    name_or_path : str or path
        A shipped model's name (`scalp`, `bonn` or `paper`), or a model file of this or an earlier version.

    Returns
    -------
    Model

    Examples
    --------
    >>> ictal.load_model("scalp").name
    'scalp'
    """
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.json"))}
    name = os.fspath(name_or_path)
    try:
        with shipped.get(name, Path(name)).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}; give a model file or one of: {', '.join(shipped)}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{name}: a model file has at most {MAX_BYTES // 10**6} MB; give one that `ictal train` wrote")
    try:
        return _decode(content.decode("utf-8-sig"), name)
    except InputError:
        raise
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        cause = repr(str(error))[1:-1]  # It may quote the file, line breaks and all.
        raise InputError(f"{name}: damaged, or no model ({cause:.200}); restore it, or train it again") from None


def _decode(text: str, name: str) -> Model:
    version = msgspec.json.decode(text, type=_Header).version
    if version > FORMAT_VERSION:
        raise InputError(f"{name}: format version {version} is newer than this ictal's {FORMAT_VERSION}; upgrade ictal")
    written = msgspec.json.decode(text)
    if version == 1:
        _migrate_from_1(written)
    match written:
        case {"recipe": {"inputs": str(inputs)}} if inputs not in input_sets():
            raise InputError(f"{name}: this ictal has no input set {inputs!a:.40}; upgrade ictal")
    model = msgspec.convert(written, Model)
    _check_complete(model, written)
    if model.classifier.inputs != model.recipe.input_set.names:
        raise ValueError("its classifier's inputs are not those of its recipe")
    return model


def _migrate_from_1(written: dict[str, Any]) -> None:
    """Format 1 chose its inputs with two fields, and had one way to smooth and to pool."""
    recipe = written.get("recipe", {})
    match recipe:
        case {"features": "envelope", "context": True}:
            recipe["inputs"] = "context-1"
        case {"features": "envelope" | "bandwidth" as features, "context": False}:
            recipe["inputs"] = f"{features}-1"
        case _:
            raise ValueError("its recipe's `features` and `context` name no inputs")
    del recipe["features"], recipe["context"]
    if isinstance(alarm := written.get("alarm"), dict):
        alarm |= {"fading": False, "dilution": 1.0}
    written["version"] = 2


def _check_complete(part: Part, written: dict[str, Any]) -> None:
    """The defaults are for making models. A file that leaned on them would silently be another detector."""
    for field in part.__struct_fields__:
        if field not in written and (part.__class__, field) != (Model, "patient"):
            raise ValueError(f"`{field}` is missing")
        if isinstance(inner := getattr(part, field), Part):
            _check_complete(inner, written[field])


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model as JSON.

    Parameters
    ----------
    model : Model
    path : str or path
        A file that is already there stays whole until the new one is, and is replaced only if it is a model or ends
        in `.json`. A model that was fitted to a patient holds patterns of their EEG, so only its owner can read it.

    Examples
    --------
    >>> model = ictal.load_model("paper")
    >>> ictal.save_model(model, "mine.json")
    >>> ictal.load_model("mine.json") == model
    True
    """
    if Path(path).suffix != ".json":
        MODEL_FILE.check(Path(path), "path")
    try:
        with replacing(Path(path)) as draft:
            if model.patient:
                draft.touch(PRIVATE_FILE)
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(model), indent=1) + b"\n")
    except OSError as error:
        cause = "the disk is full" if is_disk_full(error) else error.strerror
        raise InputError(f"{path}: {cause}; choose a place that can be written") from error
