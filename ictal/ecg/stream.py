"""The denoiser on a source's clock: chunks in, clean blocks and heart rates out."""

import numpy as np

from ictal.ecg.denoise import Denoiser
from ictal.ecg.heart_rate import Pulse
from ictal.signals import Chunk, CleanEcg, Floats


class CleanStream:
    """Cleans consecutive chunks of ECG leads. Each clean sample keeps the time and the stamp of its raw one."""

    def __init__(self, n_leads: int, sampling_rate: float, pulse: Pulse) -> None:
        self._denoiser = Denoiser(n_leads, sampling_rate)
        self._sampling_rate = sampling_rate
        self._pulse = pulse
        self._times = np.empty(0)  # of the samples that the denoiser still holds, as are the stamps
        self._stamps = np.empty(0)

    def push(self, chunk: Chunk) -> list[CleanEcg]:
        after_gap = len(self._times) and (chunk.start - self._times[-1]) * self._sampling_rate > 1.5
        blocks = self.flush() if after_gap else []
        self._times = np.append(self._times, chunk.start + np.arange(chunk.samples.shape[1]) / self._sampling_rate)
        if chunk.stamps is not None:
            self._stamps = np.append(self._stamps, chunk.stamps)
        return blocks + [self._on_clock(samples) for samples in self._denoiser.push(chunk.samples)]

    def flush(self) -> list[CleanEcg]:
        """Hand over what is held back. What was learnt of the heart is kept for the chunks after a gap."""
        blocks = [self._on_clock(samples) for samples in self._denoiser.flush()]
        self._pulse.interrupt(self._sampling_rate)
        return blocks

    def _on_clock(self, samples: Floats) -> CleanEcg:
        count = samples.shape[1]
        chunk = Chunk(samples, float(self._times[0]), self._stamps[:count] if len(self._stamps) else None)
        self._times, self._stamps = self._times[count:], self._stamps[count:]
        self._pulse.push(chunk, self._sampling_rate)
        return CleanEcg(chunk, self._pulse.latest)
