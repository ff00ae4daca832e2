"""SIIO-ICA: whiten the leads, let SIIO turn them to maximise the kurtosis contrast, and tell heart from noise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.signal import butter, sosfiltfilt

from ictal.ecg.frames import TINY
from ictal.ecg.heart_rate import find_beats
from ictal.ecg.siio import Variant, siio
from ictal.signals import Floats

HIGH_PASS_HZ = 1.0
RANK_FLOOR = 1e-4
"""A direction with less than this share of the strongest one's power is empty, as four of a 12-lead ECG's are."""
MAX_COMPONENTS = 9
MAX_EVALUATIONS = 6000
MAX_HEART_SHARE = 0.05
MAX_QRS_EXCESS = 2.0
MIN_STEADINESS = 0.1
MIN_NOISE_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Separation:
    unmixing: Floats
    """The paper's W, `(components, leads)`."""
    evaluations: int


def separate(
    leads: Floats, *, variant: Variant = "centred", maxfev: int = MAX_EVALUATIONS, seed: int = 0
) -> Separation:
    """Independent components of leads that have no mean.

    The paper's equation 6 has no maximum over all matrices, so the leads are whitened and SIIO searches the rotations.
    """
    powers, directions = np.linalg.eigh(leads @ leads.T / leads.shape[1])
    kept = np.flatnonzero(powers > RANK_FLOOR * powers[-1] + TINY)[-MAX_COMPONENTS:]
    whitening = (directions[:, kept] / np.sqrt(powers[kept])).T
    size = len(kept)
    if size < 2:
        return Separation(whitening, 0)

    # With the fourth moments at hand, the contrast of a rotation costs nothing that grows with the samples.
    white = whitening @ leads
    first, second = np.triu_indices(size)
    products = white[first] * white[second] * np.where(first == second, 1, 2)[:, None]
    moments = products @ products.T / leads.shape[1]

    def negative_contrast(angles: Floats) -> Floats:
        rows = _rotations(angles.T, size)
        pairs = rows[..., first] * rows[..., second]
        contrast: Floats = np.abs(((pairs @ moments) * pairs).sum(axis=-1) - 3).sum(axis=-1)  # equation 6
        return -contrast

    angles = size * (size - 1) // 2
    found = siio(
        negative_contrast,
        [(-1, 1)] * angles,
        variant=variant,
        popsize=max(1, 30 // angles),
        maxfev=maxfev,
        patience=20,
        vectorized=True,
        seed=seed,
    )
    return Separation(_rotations(found.x[None], size)[0] @ whitening, found.nfev)


def _rotations(parameters: Floats, size: int) -> Floats:
    """The Cayley transform, which up to the signs of the rows reaches every rotation from parameters within ±1."""
    skew = np.zeros((len(parameters), size, size))
    skew[:, *np.triu_indices(size, 1)] = parameters
    return 2 * np.linalg.inv(np.eye(size) + skew - skew.transpose(0, 2, 1)) - np.eye(size)


def noise_projection(leads: Floats, sampling_rate: float) -> Floats | None:
    """The matrix that gives each lead's part of the noise that the leads share, or None where ICA isolates none."""
    leads = sosfiltfilt(butter(2, HIGH_PASS_HZ, "highpass", fs=sampling_rate, output="sos"), leads)
    unmixing = separate(leads).unmixing
    if len(unmixing) < 2:
        return None
    components = unmixing @ leads
    mixing = leads @ components.T / leads.shape[1]
    noise = _heartless(components, sampling_rate)
    shares = (mixing[:, noise] ** 2).sum(axis=1) / (leads.var(axis=1) + TINY)
    if noise.all() or np.sum(shares > MIN_NOISE_SHARE) < 2:
        return None
    return mixing[:, noise] @ unmixing[noise]


def _heartless(components: Floats, sampling_rate: float) -> NDArray[np.bool_]:
    beats = find_beats(components, sampling_rate)
    offsets = np.arange(-round(0.2 * sampling_rate), round(0.4 * sampling_rate))
    beats = beats[(beats + offsets[0] >= 0) & (beats + offsets[-1] < components.shape[1])]
    if len(beats) < 2:
        return np.zeros(len(components), bool)
    cycles = components[:, beats[:, None] + offsets]
    power = (cycles**2).mean(axis=1)
    repeating = (len(beats) * cycles.mean(axis=1) ** 2 - power).mean(axis=1) / (len(beats) - 1)
    in_qrs = power[:, np.abs(offsets) < 0.06 * sampling_rate].mean(axis=1)
    steady = np.median((cycles**2).mean(axis=2), axis=1)
    return (repeating < MAX_HEART_SHARE) & (in_qrs < MAX_QRS_EXCESS) & (steady > MIN_STEADINESS)
