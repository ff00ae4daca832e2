"""Each recording's takes, measured once and kept on disk, to be read back a batch of hops at a time."""

import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import joblib
import numpy as np
from platformdirs import user_cache_path

import ictal
from ictal.atomic import replacing
from ictal.errors import InputError
from ictal.evaluation.corpus import Annotated, fingerprint
from ictal.model.recipe import Recipe
from ictal.training.continuous.takes import Step, measure_takes

_MEASURING_CODE = ("features/**/*.py", "detector/measurer.py", "training/continuous/takes.py", "*/*/synthetic.py")


@cache
def code_digest(*patterns: str) -> str:
    """Changes with the package's source files that match, so that an upgrade never meets stale results."""
    package = Path(ictal.__file__).parent
    return str(joblib.hash([path.read_bytes() for files in patterns for path in sorted(package.glob(files))]))


def cache_folder() -> Path:
    return Path(os.environ.get("ICTAL_CACHE") or user_cache_path("ictal")) / "features"


def cached_steps(annotated: Annotated, recipe: Recipe) -> Iterator[Step]:
    """The steps of `measure_takes`. The variations depend on the recording alone, so every seed shares them."""
    recording, stat = annotated.open(), annotated.file.path.stat()
    digest = fingerprint(recording)
    content = digest, stat.st_size, stat.st_mtime_ns, repr(recording.layout), repr(annotated.options)
    key = joblib.hash(repr((content, annotated.seizures, annotated.reviewed, recipe, code_digest(*_MEASURING_CODE))))
    path = cache_folder() / f"{key}.pickle"
    if not path.exists():
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(path) as draft, draft.open("wb") as file:
                for step in measure_takes(annotated, recipe, np.random.default_rng(int(digest, 16))):
                    pickle.dump(step, file)
                pickle.dump(None, file)
        except OSError as error:
            raise InputError(f"{path.parent}: {error.strerror}; set ICTAL_CACHE to a folder with room") from None
    try:
        with path.open("rb") as file:
            yield from iter(lambda: pickle.load(file), None)
    except (EOFError, pickle.UnpicklingError):
        with suppress(OSError):
            path.unlink()
        raise InputError(f"{path}: these cached features were damaged, and are removed; run again") from None
