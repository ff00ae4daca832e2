"""SIIO-ICA: whiten the leads, and let SIIO turn them to maximise the kurtosis contrast."""

import numpy as np

from ictal.ecg.frames import TINY
from ictal.ecg.siio import Variant, siio
from ictal.signals import Floats

RANK_FLOOR = 1e-6
"""A direction with less than this share of the strongest one's power is empty."""
MAX_COMPONENTS = 5
"""A heart fills three or four directions, however many leads there are. In weaker ones kurtosis tells nothing."""
MAX_EVALUATIONS = 4000


def unmixing_matrix(
    leads: Floats, *, variant: Variant = "centred", maxfev: int = MAX_EVALUATIONS, seed: int = 0
) -> Floats:
    """The paper's W, `(components, leads)`, for leads that have no mean.

    Equation 6 has no maximum over all matrices, so the leads are whitened and SIIO searches the rotations.
    """
    powers, directions = np.linalg.eigh(leads @ leads.T / leads.shape[1])
    kept = np.flatnonzero(powers > RANK_FLOOR * powers[-1] + TINY)[-MAX_COMPONENTS:]
    whitening: Floats = (directions[:, kept] / np.sqrt(powers[kept])).T
    size = len(kept)
    if size < 2:
        return whitening

    # With the fourth moments at hand, the contrast of a rotation costs nothing that grows with the samples.
    white = whitening @ leads
    first, second = np.triu_indices(size)
    products = white[first] * white[second] * np.where(first == second, 1, 2)[:, None]
    moments = products @ products.T / leads.shape[1]

    def negative_contrast(parameters: Floats) -> Floats:
        rows = _rotations(parameters.T, size)
        pairs = rows[..., first] * rows[..., second]
        contrast: Floats = np.abs(((pairs @ moments) * pairs).sum(axis=-1) - 3).sum(axis=-1)  # equation 6
        return -contrast

    bounds = [(-1, 1)] * (size * (size - 1) // 2)
    best = siio(
        negative_contrast, bounds, variant=variant, popsize=4, maxfev=maxfev, patience=20, vectorized=True, seed=seed
    )
    unmixing: Floats = _rotations(best.x[None], size)[0] @ whitening
    return unmixing


def _rotations(parameters: Floats, size: int) -> Floats:
    """The Cayley transform, which up to the signs of the rows reaches every rotation from parameters within ±1."""
    skew = np.zeros((len(parameters), size, size))
    skew[:, *np.triu_indices(size, 1)] = parameters
    return 2 * np.linalg.inv(np.eye(size) + skew - skew.transpose(0, 2, 1)) - np.eye(size)
