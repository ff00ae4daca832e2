"""The ECG denoiser: one causal path for files and streams."""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.channels.roles import assign_roles
from ictal.ecg.frames import Frame, Wander, ramp
from ictal.ecg.gate import NoiseGate
from ictal.ecg.lead import LeadFilter
from ictal.errors import InputError
from ictal.signals import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, Floats, unmasked

if TYPE_CHECKING:
    from mne.io import BaseRaw


@overload
def denoise_ecg(leads: ArrayLike, sampling_rate: float, *, ica: bool = True) -> Floats: ...
@overload
def denoise_ecg(leads: "BaseRaw", *, ecg: str | Sequence[str] = (), ica: bool = True) -> "BaseRaw": ...
def denoise_ecg(
    leads: "ArrayLike | BaseRaw", sampling_rate: float | None = None, *, ecg: str | Sequence[str] = (), ica: bool = True
) -> "Floats | BaseRaw":
    """Remove baseline wander and noise from ECG.

    The code is causal and is that of a live run, so the first ten seconds are cleaned less than the rest. A clean lead
    loses only its baseline wander, and a rhythm that is not sinus is only band-passed.

    Parameters
    ----------
    leads : array_like or mne.io.Raw
        One lead, or several as ``(leads, samples)``, in any unit. A missing sample is NaN, and stays so.
    sampling_rate : float, optional
        In Hz, from 64 up. An array needs it, and a Raw has its own.
    ecg : str or sequence of str, optional
        The labels of a Raw's ECG channels. By default, those typed or labelled as ECG that are not marked as bad.
    ica : bool, default True
        Whether SIIO-ICA removes the noise that several leads share.

    Returns
    -------
    numpy.ndarray or mne.io.Raw
        An array of the same shape, unit and timing, or a copy of the Raw in which only the ECG differs.

    Raises
    ------
    InputError
        If the input holds no ECG that can be cleaned.

    Examples
    --------
    >>> import numpy as np
    >>> from ictal.replay.simulator import Simulation
    >>> simulation = Simulation(duration=30, seizures=())
    >>> lead = simulation.samples()[simulation.layout.rows("ecg")[0]]
    >>> noisy = lead + np.random.default_rng(0).normal(0, 200, len(lead))
    >>> clean = ictal.denoise_ecg(noisy, simulation.layout.sampling_rate)
    >>> bool(np.std(clean - lead) < np.std(noisy - lead) / 2)
    True
    """
    if (mne := sys.modules.get("mne")) and isinstance(leads, mne.io.BaseRaw):  # MNE is slow to import, for an array
        return _denoise_raw(leads, sampling_rate, (ecg,) if isinstance(ecg, str) else ecg, ica)
    if sampling_rate is None or ecg:
        raise InputError("an array of ECG needs sampling_rate, in Hz, and all its rows are cleaned; ecg= is for a Raw")
    given = unmasked(leads)
    if given.ndim not in (1, 2) or given.dtype.kind not in "iuf":
        raise InputError(
            f"an array of {given.dtype} and shape {given.shape} is no ECG; give (leads, samples) of numbers"
        )
    rows = np.atleast_2d(given)
    if len(rows) > rows.shape[1] > 0:
        raise InputError(f"an ECG of shape {given.shape} has more leads than samples; transpose it to (leads, samples)")
    denoiser = Denoiser(len(rows), sampling_rate, ica=ica)
    if not rows.size:
        return given.astype(float)
    return np.concatenate(list(denoiser.clean(rows)), axis=1).reshape(given.shape)


def _denoise_raw(raw: "BaseRaw", sampling_rate: float | None, named: Sequence[str], ica: bool) -> "BaseRaw":
    rate, labels = raw.info["sfreq"], raw.ch_names
    if sampling_rate not in (None, rate):
        raise InputError(f"the Raw is at {rate:g} Hz, not {sampling_rate:g}; leave out sampling_rate")
    roles = assign_roles(labels, raw.get_channel_types(), ecg=named)
    rows = [row for row, role in enumerate(roles) if role == "ecg" and (named or labels[row] not in raw.info["bads"])]
    if not rows:
        raise InputError(f"the Raw has no good ECG channel; name the leads with ecg=, from: {', '.join(labels)}")
    copy = raw.copy().load_data(verbose="error")
    return copy.apply_function(
        lambda leads: denoise_ecg(leads, rate, ica=ica), picks=rows, channel_wise=False, verbose="error"
    )


class Denoiser:
    """Takes `(leads, samples)` cut in any way, and gives the same clean blocks, each at most 2.5 s late."""

    def __init__(self, n_leads: int, sampling_rate: float, *, ica: bool = True) -> None:
        if not MIN_RATE_HZ <= sampling_rate <= MAX_RATE_HZ:
            raise InputError(
                f"an ECG at {sampling_rate:g} Hz cannot be cleaned; it takes {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz"
            )
        if n_leads > MAX_CHANNELS:
            raise InputError(f"{n_leads} leads are too many to clean; give at most {MAX_CHANNELS}, as (leads, samples)")
        self._frame = Frame(sampling_rate)
        self._wander = Wander(self._frame)
        self._shared = None
        if ica and n_leads > 1:
            from ictal.ecg.ica import SharedNoise  # slower to import than a short lead is to clean

            self._shared = SharedNoise(self._frame)
        self._separating = False
        self._filters = [LeadFilter(self._frame) for _ in range(n_leads)]
        fade = self._frame.samples(0.2)  # Neighbouring blocks are crossfaded, so that they join without a jump.
        self._fade_in = ramp(np.arange(fade, dtype=float), -1, fade)
        self._past = self._wander.span - self._frame.hop - self._frame.ahead
        self._raw: Floats
        self._fading_out: Floats | None
        self._restart()

    def clean(self, leads: Floats) -> Iterator[Floats]:
        """The blocks of a whole recording."""
        step = self._frame.samples(60)
        for start in range(0, leads.shape[1], step):
            yield from self.push(leads[:, start : start + step])
        yield from self.flush()

    def push(self, leads: Floats) -> list[Floats]:
        self._raw = np.concatenate([self._raw, leads], axis=1, dtype=np.float64)
        blocks = []
        while self._raw.shape[1] >= self._wander.span:
            blocks.append(self._clean_block(self._raw[:, : self._wander.span]))
            self._raw = self._raw[:, self._frame.hop :]
        return blocks

    def flush(self) -> list[Floats]:
        """Give the samples that are held back. What was learnt of heart and noise is kept for any that follow."""
        owed = self._raw.shape[1] - self._past
        blocks = self.push(np.full((len(self._filters), self._frame.hop + self._frame.ahead - 1), np.nan))
        self._restart()
        return [np.concatenate(blocks, axis=1)[:, :owed]] if blocks else []

    def _restart(self) -> None:
        self._raw = np.full((len(self._filters), self._past), np.nan)
        self._fading_out = None

    def _clean_block(self, raw: Floats) -> Floats:
        present = np.isfinite(raw)
        leads = raw if present.all() else np.array([_bridge(*row) for row in zip(raw, present, strict=True)])
        clean, kept_wander = self._wander.split(leads)
        if (projection := self._shared_noise(clean, present)) is not None:
            clean, kept_wander = self._wander.split(leads - projection @ leads)
        neighbour_power = max(lead.gate.clean_power for lead in self._filters)
        for row, lead in zip(clean, self._filters, strict=True):
            row -= lead.noise_in(row, neighbour_power)

        hop, fade = self._frame.hop, len(self._fade_in)
        block = (clean + kept_wander)[:, self._frame.block.start : self._frame.block.stop + fade]
        if self._fading_out is not None:
            block[:, :fade] += (1 - self._fade_in) * (self._fading_out - block[:, :fade])
        self._fading_out = block[:, hop:]
        return np.where(present[:, self._past : self._past + hop], block[:, :hop], np.nan)

    def _shared_noise(self, leads: Floats, present: NDArray[np.bool_]) -> Floats | None:
        if not self._shared:
            return None
        noisy = any(lead.gate.opening for lead in self._filters)
        projection = self._shared.projection(leads, present.min(axis=0), noisy)
        if self._separating and projection is None:
            for lead in self._filters:
                lead.gate = NoiseGate()  # it has been judging the leads without the noise that is now back
        self._separating = projection is not None
        return projection


def _bridge(lead: Floats, present: NDArray[np.bool_]) -> Floats:
    """Straight lines across missing samples, and the lead's usual level before the first and after the last."""
    known = np.flatnonzero(present)
    if not len(known):
        return np.zeros_like(lead)
    values, near = lead[known], len(lead) // 6
    return np.asarray(np.interp(np.arange(len(lead)), known, values, values[:near].mean(), values[-near:].mean()))
