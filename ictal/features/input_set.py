"""What an input set is: a named, versioned way from windows of EEG to a classifier's inputs.

A model file names its set. Once a set is released its numbers never change; other numbers get another name.
"""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from ictal.features import sets
from ictal.signals import Floats


class WindowSettings(Protocol):
    """The part of a model's recipe that a set may read."""

    @property
    def sampling_rate(self) -> float: ...
    @property
    def window(self) -> int: ...
    @property
    def sifts(self) -> int: ...
    @property
    def emd(self) -> Literal["compiled", "pyemd"]: ...


@dataclass(frozen=True, eq=False)
class Windows:
    """The window that ends at each of some consecutive hops, filtered and in microvolts."""

    samples: NDArray[np.float32]
    """`(hops, derivations, window)`, the newest sample last. A view: index it before computing with it."""
    filled: NDArray[np.int64]
    """How many of each hop's samples were recorded. Before those stands their mirror image, or zeros if the set
    waits for a whole window."""
    usable: NDArray[np.bool_]
    """`(hops, derivations)`: where the electrodes are sound and, if the set has a `shortest_s`, that much has come."""
    numbers: NDArray[np.int64]
    """Counts the hops, across gaps too."""


Measure = Callable[[Windows], NDArray[np.float32]]
"""The first stage, to `(hops, derivations, measures)`, with NaN where not usable. It knows nothing of alarms, so
training caches it. It may keep state, as long as its results do not depend on how the hops are batched."""


def each_window(
    function: Callable[[Floats, WindowSettings], Floats],
) -> Callable[[WindowSettings, Sequence[str]], Measure]:
    """The first stage of a set that sees each whole window alone. `function` takes `(rows, window)`, maybe no rows."""

    def measure(settings: WindowSettings, windows: Windows) -> NDArray[np.float32]:
        chosen = windows.usable & (windows.filled >= settings.window)[:, None]
        found = function(windows.samples[chosen], settings)
        measures = np.full((*chosen.shape, found.shape[1]), np.nan, np.float32)
        measures[chosen] = found
        return measures

    return lambda settings, derivations: partial(measure, settings)


class Context(Protocol):
    """The second stage, which remembers what is usual. It lives as long as the montage does."""

    def push(self, measures: Floats, frozen: NDArray[np.bool_]) -> Floats:
        """To `(hops, derivations, inputs)`. The baseline learns nothing in hops that are `frozen` by an alarm."""


class NoContext:
    """The measures are the inputs."""

    def __init__(self, derivations: Sequence[str]) -> None:
        pass

    def push(self, measures: Floats, frozen: NDArray[np.bool_]) -> Floats:
        return measures


def _all_alike(inputs: Floats) -> Floats:
    return np.ones(inputs.shape[:-1])


@dataclass(frozen=True, kw_only=True, eq=False)
class InputSet:
    name: str
    """With its version, as in `envelope-1`."""
    names: tuple[str, ...]
    """Of the inputs."""
    measure: Callable[[WindowSettings, Sequence[str]], Measure]
    """Makes the first stage for derivations of these names."""
    context: Callable[[Sequence[str]], Context] = NoContext
    requires: Mapping[str, object] = field(default_factory=dict)
    """The fields of the recipe that must have these values."""
    shortest_s: float | None = None
    """The signal that a verdict takes. A set that has this is also judged across short gaps, whose two sides are
    joined. None waits for a whole window, at the start and after each gap that is too long to bridge."""
    recovery_hops: int | None = None
    """How long an electrode must be sound to be used again. None waits until the fault has left the window."""
    lag_s: float | None = None
    """How long a seizure has typically been under way when the score starts to rise. None is half a window."""
    baseline_lag_hops: int = 0
    """How long a hop waits before it joins the baseline; 0 if there is none."""
    of_setup: tuple[str, ...] = ()
    """The inputs that describe the montage and not the EEG, and so explain no alarm."""
    change: Callable[[Floats], Floats] = _all_alike
    """From `(..., inputs)` to how far a window stands out, about 0.6 for a notable rise. Training samples by it."""
    size: Callable[[Floats], Floats] = _all_alike
    """Likewise, but without the baseline, for a seizure that was under way when the recording began."""


@cache
def input_sets() -> dict[str, InputSet]:
    modules = (import_module(f"{sets.__name__}.{module.name}") for module in pkgutil.iter_modules(sets.__path__))
    return {found.name: found for module in modules for found in module.SETS}
