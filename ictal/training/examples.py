"""The classifier's inputs for recordings of one window, such as Bonn's."""

from collections.abc import Sequence

import numpy as np

from ictal.errors import InputError
from ictal.features.conditioning import Conditioner
from ictal.features.emd.features import extract_features
from ictal.model.recipe import Recipe
from ictal.signals import Floats


def window_examples(signals: Sequence[Floats] | Floats, sampling_rate: float, recipe: Recipe) -> Floats:
    """The ten features of the first window of each one-channel signal, as the detector computes them."""
    conditioner = Conditioner(len(signals), sampling_rate, recipe.sampling_rate, recipe.band)
    needed = int(conditioner.needed(np.array(recipe.window)))
    if any(len(signal) < needed for signal in signals):
        raise InputError(f"an example is shorter than a window of {recipe.window_s:.1f} s; leave it out")
    windows = conditioner.push(np.array([signal[:needed] for signal in signals], dtype=np.float64), recipe.window)
    features = extract_features(
        windows.astype(np.float32), recipe.sampling_rate, recipe.features, sifts=recipe.sifts, emd=recipe.emd
    )
    return features.astype(np.float32)
