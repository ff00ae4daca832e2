"""The detector: samples in, events out. It does no I/O and reads no clock."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ictal.channels.roles import assign_roles
from ictal.detector.judge import Judge
from ictal.detector.measurer import Measurer
from ictal.detector.options import DetectorOptions, MontageChoice, Sensitivity
from ictal.errors import InputError
from ictal.events import Event, Verdict
from ictal.model.recipe import Model
from ictal.signals import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, Channel, Floats


def eeg_channels(sampling_rate: float, channels: Sequence[str | Channel], source: str) -> dict[int, str]:
    """The label of each EEG row, if the detector can watch such a source."""
    named = f"{source}: " if source else ""
    if not MIN_RATE_HZ <= sampling_rate <= MAX_RATE_HZ:
        raise InputError(f"{named}EEG at {sampling_rate:g} Hz cannot be watched; use {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz")
    if len(channels) > MAX_CHANNELS:
        raise InputError(f"{named}{len(channels)} channels are too many; use at most {MAX_CHANNELS}")
    if isinstance(channels, str) or not all(isinstance(channel, str | Channel) for channel in channels):
        raise InputError(f'{named}channels must be a list with a label for each row, such as ["Fp1", "F7"] or ["", ""]')
    labels = [channel.label if isinstance(channel, Channel) else channel for channel in channels]
    roles = [c.role if isinstance(c, Channel) else role for c, role in zip(channels, assign_roles(labels), strict=True)]
    if "eeg" not in roles:
        raise InputError(f"{named}no EEG channel among {', '.join(labels) or 'none'}; name them with --eeg")
    return {row: label for row, label in enumerate(labels) if roles[row] == "eeg"}


class Detector:
    """Watches one source. The same samples give the same events, however they are cut into chunks.

    `channels` has a label or a `Channel` for each row of a chunk; rows that are not EEG are passed over.
    """

    def __init__(
        self,
        model: Model,
        sampling_rate: float,
        channels: Sequence[str | Channel],
        *,
        source: str = "",
        sensitivity: Sensitivity = "normal",
        threshold: float | None = None,
        montage: MontageChoice = "auto",
    ) -> None:
        self.options = DetectorOptions(sensitivity=sensitivity, threshold=threshold, montage=montage)
        self.model, self.source = model, source
        self.threshold: float = threshold or getattr(model.thresholds, sensitivity)
        self.verdicts: list[Verdict] = []
        """The judgements of the windows that the last `push` completed."""
        self._finished = False
        self._connect(sampling_rate, channels, start=0.0)
        self._judge = Judge(model, self.threshold, source, self._measurer.setup)

    @property
    def derivations(self) -> tuple[str, ...]:
        return self._measurer.setup.derivations

    @property
    def inputs(self) -> list[Floats]:
        """What the classifier saw for each of `verdicts`: `(derivations, inputs)`, with NaN where not judged."""
        return self._judge.inputs

    def reconfigure(self, sampling_rate: float, channels: Sequence[str | Channel]) -> None:
        """The amplifier has changed. The window fills again; a standing alarm and the totals are kept."""
        self._connect(sampling_rate, channels, start=self._measurer.end)
        self._judge.attach(self._measurer.setup)

    def push(self, chunk: ArrayLike, start: float | None = None) -> list[Event]:
        """Take the next `(channels, samples)` in microvolts. `start`, in seconds, tells of a gap before them."""
        samples = np.atleast_2d(chunk)
        if self._finished:
            raise InputError("this detector has finished; make a new one for more samples")
        if samples.ndim != 2 or len(samples) != self._width or samples.dtype.kind not in "fiu":
            found = f"{samples.shape} of {samples.dtype}"
            raise InputError(f"a chunk must be ({self._width} channels, samples) of numbers, not {found}")
        if start is not None and not math.isfinite(start):
            raise InputError(f"a chunk cannot start at {start} s; give seconds from the first sample, or None")
        for step in self._measurer.push(samples[self._rows], start):
            self._judge.take(step)
        events, self.verdicts = self._judge.hand_over()
        return events

    def end_alarm(self) -> list[Event]:
        """End a standing alarm on a person's word. Its `seizure_end` has the reason `dismissed`."""
        if not self._finished:
            self._judge.end_alarm(round(self._measurer.end, 6))
        events, self.verdicts = self._judge.hand_over()
        return events

    def finish(self, time: float | None = None) -> list[Event]:
        """End the source, at `time` if that is after its last sample. The summary comes last."""
        if not self._finished:
            self._finished = True
            self._judge.finish(round(max(self._measurer.end, time or 0.0), 6))
        events, self.verdicts = self._judge.hand_over()
        return events

    def _connect(self, sampling_rate: float, channels: Sequence[str | Channel], start: float) -> None:
        eeg = eeg_channels(sampling_rate, channels, self.source)
        self._rows, self._width = list(eeg), len(channels)
        self._measurer = Measurer(self.model.recipe, sampling_rate, list(eeg.values()), start, self.options.montage)
