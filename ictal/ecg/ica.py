"""SIIO-ICA: finding the noise that leads share, and projecting it back onto them.

The leads are whitened, and SIIO turns them to maximise the kurtosis contrast. Kurtosis cannot tell which components are
noise, since an electrode's artefacts are as peaked as beats. What can is that the heart repeats with the beats.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray
from scipy.signal import butter, sosfiltfilt
from sleepecg.heartbeats import detect_heartbeats

from ictal.ecg.frames import BLOCK_S, TINY, Frame
from ictal.ecg.siio import Variant, siio
from ictal.signals import Floats

HEART_DIRECTIONS = 3
"""The heart is nearly a dipole. Only among more components than this is one likely to be pure noise."""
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
        negative_contrast,
        bounds,
        variant=variant,
        popsize=4,
        maxfev=maxfev,
        patience=20,
        polish=False,
        vectorized=True,
        seed=seed,
    )
    unmixing: Floats = _rotations(best.x[None], size)[0] @ whitening
    return unmixing


def _rotations(parameters: Floats, size: int) -> Floats:
    """The Cayley transform, which up to the signs of the rows reaches every rotation from parameters within ±1."""
    skew = np.zeros((len(parameters), size, size))
    skew[:, *np.triu_indices(size, 1)] = parameters
    return 2 * np.linalg.inv(np.eye(size) + skew - skew.transpose(0, 2, 1)) - np.eye(size)


def noise_projection(leads: Floats, sampling_rate: float) -> Floats | None:
    """The matrix that gives each lead's part of the noise components, or None where ICA isolates no noise."""
    leads = sosfiltfilt(butter(2, 1.0, "highpass", fs=sampling_rate, output="sos"), leads)
    unmixing = unmixing_matrix(leads)
    if len(unmixing) < 2:
        return None
    offsets = np.arange(round(-0.25 * sampling_rate), round(0.45 * sampling_rate))  # from the P wave to the T wave
    beats = _find_beats(unmixing @ leads, sampling_rate)
    beats = beats[(beats + offsets[0] >= 0) & (beats + offsets[-1] < leads.shape[1])]
    if len(beats) < len(unmixing):  # with fewer, a lone ectopic beat could pass for steady noise
        return None
    cycles = _Cycles(leads[:, beats[:, None] + offsets], np.abs(offsets) < 0.06 * sampling_rate, unmixing)
    if max(map(cycles.heart_share, unmixing)) < 0.5:  # no component is mostly heart
        return None

    varying = cycles.varying_covariance()
    among_components = unmixing @ varying @ unmixing.T
    # A component is suspected if under 30 % of it repeats with the beats, and is noise if under 1 % does in the end.
    turn = np.eye(len(unmixing))[:, [cycles.is_noise(row, 0.3) for row in unmixing]]
    for _ in range(2):  # each regression on what varies between beats sheds most of the heart that ICA left in them
        turn = np.linalg.qr(among_components @ turn)[0]
    suspects = (turn @ np.linalg.eigh(turn.T @ among_components @ turn)[1]).T @ unmixing
    noise = suspects[[cycles.is_noise(row, 0.01) for row in suspects]]

    mixing = varying @ noise.T @ np.linalg.pinv(noise @ varying @ noise.T)
    shares = np.sort(mixing**2 / (leads.var(axis=1, keepdims=True) + TINY), axis=0)
    # Noise on one lead alone may be a loose lead, which the projection would fill with the others' beats. So it
    # must be 10 % of one lead's power, and 0.2 % of another's.
    if not np.any(np.all(shares[-2:].T > (0.002, 0.1), axis=1)):
        return None
    projection: Floats = mixing @ noise
    return projection


class _Cycles:
    """The leads around each beat, as `(leads, beats, samples)`. A component is given as its row of the unmixing."""

    def __init__(self, cycles: Floats, in_qrs: NDArray[np.bool_], unmixing: Floats) -> None:
        self._cycles, self._in_qrs = cycles, in_qrs
        # The most repetition that is put down to chance: little, unless there is room for a component of pure noise.
        among_few = max(0.02, 0.4 / cycles.shape[1])
        self._max_chance = 0.2 if len(unmixing) > HEART_DIRECTIONS else among_few
        complexes = np.hstack(list(np.tensordot(unmixing, cycles[..., in_qrs], 1)))
        strengths, shapes = np.linalg.eigh(complexes @ complexes.T)
        # Up to three shapes of beat are told apart, each with at least 15 % of the commonest one's energy.
        common = shapes[:, strengths > 0.15 * strengths[-1]][:, -min(3, len(complexes) // 2) :]
        self._kinship = common @ common.T  # gives each beat as the beats of its shape have it

    def varying_covariance(self) -> Floats:
        departures = (self._cycles - self._kinship @ self._cycles).reshape(len(self._cycles), -1)
        covariance: Floats = departures @ departures.T / departures.shape[1]
        return covariance

    def heart_share(self, row: Floats) -> float:
        """The least share of a component's power that repeats with the beats, less 2.5 standard errors for chance."""
        component = np.tensordot(row, self._cycles, 1)
        products = component @ component.T
        agreements = 2 * np.triu(self._kinship * products, 1) / ((1 - self._kinship.diagonal()) @ products.diagonal())
        return float(agreements.sum() - min(self._max_chance, float(2.5 * np.linalg.norm(agreements))))

    def is_noise(self, row: Floats, max_share: float) -> bool:
        """Rare ectopic beats do not repeat either, but they are neither always there nor spread over the cycle."""
        power = np.tensordot(row, self._cycles, 1) ** 2
        steady = np.median(power) > 0.03 and power[:, self._in_qrs].mean() < 2  # its mean power is 1
        return bool(steady and self.heart_share(row) < max_share)


def _find_beats(leads: Floats, sampling_rate: float) -> NDArray[np.intp]:
    """The sample of each beat, from the lead that shows them best. There are none where no lead shows any."""
    step = max(1, round(sampling_rate / 50))
    if leads.shape[1] < 2 * sampling_rate:  # the detector learns its thresholds from two seconds
        return np.empty(0, np.intp)
    contrasts = [_qrs_contrast(lead, step) for lead in leads]
    if max(contrasts) < 8:  # twice that of noise
        return np.empty(0, np.intp)
    lead = leads[np.argmax(contrasts)]
    return np.asarray(detect_heartbeats(lead / lead.std(), sampling_rate), np.intp)


def _qrs_contrast(lead: Floats, step: int) -> float:
    """How far the sharpest bend of a usual two seconds stands above the usual bend. Noise gives about 4."""
    bends = np.abs(np.diff(lead[: len(lead) // step * step].reshape(-1, step).mean(axis=1), 2))
    peaks = [part.max() for part in np.array_split(bends, max(1, len(bends) // 100))]
    return float(np.median(peaks) / (np.median(bends) + 1e-3 * bends.max())) if bends.any() else 0.0


class SharedNoise:
    """SIIO-ICA on a stream: when to fit it to the last minute, and whether the last fit still holds."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._history: deque[Floats] = deque(maxlen=round(60 / BLOCK_S))
        self._projection: Floats | None = None
        self._frames = 0

    def projection(self, leads: Floats, present: NDArray[np.bool_], noisy: bool) -> Floats | None:
        """The matrix that gives the shared noise of this frame, if there is any."""
        block, present = self._frame.block, present[-self._frame.length :]
        self._history.append(leads[:, block.start : block.stop][:, present[block.start : block.stop]])
        if self._due(noisy):
            seen = np.concatenate([*self._history, leads[:, block.stop :][:, present[block.stop :]]], axis=1)
            if seen.shape[1] >= self._frame.samples(2):  # the least in which beats are found
                self._refit(seen, leads)
        self._frames += 1
        return self._projection if self._projection is not None and _holds(leads, self._projection) else None

    def _refit(self, seen: Floats, leads: Floats) -> None:
        fitted = noise_projection(seen, self._frame.sampling_rate)
        # Among many leads, a fit that finds nothing has more likely been misled by a burst than the last one was wrong.
        keep = len(leads) > HEART_DIRECTIONS and self._projection is not None and _holds(leads, self._projection)
        if fitted is not None or not keep:
            self._projection = fitted

    def _due(self, noisy: bool) -> bool:
        """Often at the start, then every 10 s while it finds noise, and every 30 s on noisy leads if it does not."""
        if self._frames < 12:
            return self._frames in (0, 1, 2, 3, 5, 7, 11)
        if self._projection is not None or (noisy and self._frames < 24):
            return self._frames % 8 == 0
        return noisy and self._frames % 24 == 0


def _holds(leads: Floats, projection: Floats) -> bool:
    """A lead that has come loose since the fit would be given the others' beats, and spoil them with its noise."""
    raw = np.array([leads[:, 1:], np.diff(leads)])
    clean = raw - projection @ raw
    before = (raw**2).sum(axis=2) + TINY
    left, shown = (clean**2).sum(axis=2) / before, (raw * clean).sum(axis=2) / before
    # A lead is harmed if it gains a quarter in power, or if most of what is visibly left was not in it before.
    harmed = (left > 1.25) | ((shown < 0.5 * left) & (left > 0.005))
    # Each lead is judged by its samples or by their differences, whichever the noise hides less. Some lead must lose
    # 3 % of its power, or there is nothing to remove.
    return bool(left[0].min() < 0.97 and not np.choose(left.argmax(axis=0), harmed).any())
