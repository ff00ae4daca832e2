"""Each recording's measures, taken once and kept on disk, to be read back a batch of hops at a time."""

import logging
import os
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
from platformdirs import user_cache_path

from ictal.disk import replacing
from ictal.errors import InputError
from ictal.evaluation.corpus import Annotated
from ictal.io.finding import parts_of
from ictal.model.recipe import Recipe
from ictal.training.continuous.excerpts import Step, TrainingExcerpt, measure_original

logger = logging.getLogger(__name__)

LARGEST_BYTES = 4 * 10**9
"""What the cache is cut back to after training: about 350 hours of 18 derivations."""
_UNUSED_DAYS = 90
_MEASURING_CODE = (
    "features/**/*.py",
    "channels/*.py",
    "detector/measurer.py",
    *(f"training/continuous/{name}.py" for name in ("excerpts", "variations", "synthetic")),
)


@cache
def code_digest(*patterns: str) -> str:
    """Changes with the release, and with its source files that match, so that an upgrade never meets stale results."""
    package = Path(__file__).parents[2]
    sources = [path.read_bytes() for files in patterns for path in sorted(package.glob(files))]
    return str(joblib.hash([version("ictal"), sources]))


def cache_folder() -> Path:
    return Path(os.environ.get("ICTAL_CACHE") or user_cache_path("ictal")) / "features"


def original_steps(annotated: Annotated, recipe: Recipe) -> Iterator[Step]:
    """The `TrainingExcerpt` that describes the whole recording, then its hops and gaps."""
    return _cached("original", annotated, recipe, lambda: measure_original(annotated, recipe))


def describe(annotated: Annotated, recipe: Recipe) -> TrainingExcerpt:
    """The first of `original_steps`. Once the recording is measured, this is far quicker than opening it."""
    original = next(original_steps(annotated, recipe))
    assert isinstance(original, TrainingExcerpt)
    return original


def augmented_steps(annotated: Annotated, recipe: Recipe) -> Iterator[Step]:
    """The same for each augmented excerpt. These depend on the recording alone, so every seed shares them."""

    def measure() -> Iterator[Step]:
        from ictal.training.continuous.variations import measure_augmented  # It loads SciPy's filters, which is slow.

        return measure_augmented(
            annotated, recipe, np.random.default_rng(int(describe(annotated, recipe).fingerprint, 16))
        )

    return _cached("augmented", annotated, recipe, measure)


def _cached(what: str, annotated: Annotated, recipe: Recipe, measure: Callable[[], Iterator[Step]]) -> Iterator[Step]:
    stats = ((part, part.stat()) for part in parts_of(annotated.file))
    # The inode's change time moves with every write, even one that puts the modification time back.
    files = [(str(part), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for part, stat in stats]
    marks = annotated.file, annotated.options, annotated.seizures, annotated.reviewed
    key = joblib.hash(repr((what, files, marks, recipe, code_digest(*_MEASURING_CODE))))
    path = cache_folder() / f"{key}.pickle"
    if not path.exists():
        steps = measure()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(path) as draft, draft.open("wb") as file:
                for step in steps:
                    pickle.dump(step, file, pickle.HIGHEST_PROTOCOL)
                pickle.dump(None, file)
        except OSError as error:
            logger.debug("could not write %s", path, exc_info=True)
            raise InputError(f"{path.parent}: {error.strerror}; set ICTAL_CACHE to a folder with room") from None
    try:
        with path.open("rb") as file:
            with suppress(OSError):
                os.utime(path)  # `trim_cache` removes what has lain unused longest.
            yield from iter(lambda: pickle.load(file), None)
    except (EOFError, pickle.UnpicklingError):
        logger.debug("could not read %s", path, exc_info=True)
        with suppress(OSError):
            path.unlink()
        raise InputError(f"{path}: these cached features were damaged, and are removed; run again") from None


def trim_cache(largest_bytes: int = LARGEST_BYTES) -> None:
    """Remove what has lain unused for three months, and then the least recently used until the rest fits."""
    entries = []
    for path in cache_folder().glob("*.pickle"):
        with suppress(OSError):  # Another run may be trimming too.
            entries.append((path.stat().st_mtime, path.stat().st_size, path))
    kept = 0
    for used, size, path in sorted(entries, reverse=True):
        kept += size
        if kept > largest_bytes or time.time() - used > _UNUSED_DAYS * 86400:
            with suppress(OSError):
                path.unlink()
