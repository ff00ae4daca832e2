"""The ECG denoiser: one causal path for files and streams."""

import numpy as np
from numpy.typing import ArrayLike

from ictal.signals import Floats


class Denoiser:
    def __init__(self, n_leads: int, sampling_rate: float) -> None:
        self._waiting = np.empty((n_leads, 0))
        self._hop = round(sampling_rate)

    def push(self, leads: Floats) -> list[Floats]:
        self._waiting = np.concatenate([self._waiting, leads], axis=1)
        blocks: list[Floats] = []
        while self._waiting.shape[1] >= 2 * self._hop:
            blocks.append(self._waiting[:, : self._hop] - self._waiting[:, : 2 * self._hop].mean(axis=1, keepdims=True))
            self._waiting = self._waiting[:, self._hop :]
        return blocks

    def flush(self) -> list[Floats]:
        rest, self._waiting = self._waiting, self._waiting[:, :0]
        return [rest - rest.mean(axis=1, keepdims=True)] if rest.size else []


def denoise_ecg(leads: ArrayLike, sampling_rate: float) -> Floats:
    rows = np.atleast_2d(leads)
    denoiser = Denoiser(len(rows), sampling_rate)
    return np.concatenate(denoiser.push(rows) + denoiser.flush(), axis=1).reshape(np.shape(leads))
