"""The detector: samples in, events out. It does no I/O and reads no clock."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ictal.channels.montage import not_watched
from ictal.channels.roles import assign_roles
from ictal.detector.judge import Judge
from ictal.detector.measurer import Conditioned, Gap, Hops, Measurer
from ictal.detector.options import DetectorOptions, MontageChoice, Sensitivity
from ictal.errors import InputError
from ictal.events import Event, Verdict
from ictal.model.recipe import Model
from ictal.signals import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, Channel, Floats, unmasked


def eeg_channels(sampling_rate: float, channels: Sequence[str | Channel], source: str) -> dict[int, Channel]:
    """The EEG among the channels, by row, if the detector can watch such a source."""
    named = f"{source}: " if source else ""
    if not MIN_RATE_HZ <= sampling_rate <= MAX_RATE_HZ:
        raise InputError(f"{named}EEG at {sampling_rate:g} Hz cannot be watched; use {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz")
    if len(channels) > MAX_CHANNELS:
        raise InputError(f"{named}{len(channels)} channels are too many; use at most {MAX_CHANNELS}")
    if isinstance(channels, str) or not all(isinstance(channel, str | Channel) for channel in channels):
        raise InputError(f'{named}channels must be a list with a label for each row, such as ["Fp1", "F7"] or ["", ""]')
    described = _described(channels)
    if not (eeg := {row: channel for row, channel in enumerate(described) if channel.role == "eeg"}):
        labels = ", ".join(channel.label for channel in described)
        raise InputError(f"{named}no EEG channel among {labels or 'none'}; name them with --eeg")
    return eeg


def _described(channels: Sequence[str | Channel]) -> list[Channel]:
    roles = assign_roles([channel.label if isinstance(channel, Channel) else channel for channel in channels])
    return [c if isinstance(c, Channel) else Channel(c, role) for c, role in zip(channels, roles, strict=True)]


class Detector:
    """Watch one source of EEG for seizures, as its samples come.

    It does no I/O and reads no clock. The same samples give the same events, however they are cut into chunks.

    Parameters
    ----------
    model : Model
        From `load_model` or `train`.
    sampling_rate : float
        In Hz, from 64 to 100,000.
    channels : sequence of str or Channel
        A label for each row of a chunk, or `""` where there is none. Rows that are not EEG are passed over.
    source : str, optional
        The name that each event carries.
    sensitivity : {"normal", "low", "high"}, optional
        Which of the model's thresholds raises an alarm.
    threshold : float, optional
        A score between 0 and 1 that raises an alarm, in place of those.
    montage : {"auto", "as-recorded"}, optional
        Whether referential 10-20 channels become bipolar chains, or each channel is watched as it comes.

    Attributes
    ----------
    verdicts : list of Verdict
        One for each window that the last `push` judged.
    threshold : float
        The score that raises an alarm.

    Raises
    ------
    InputError
        If the rate is out of range, or no channel is EEG.

    Examples
    --------
    >>> from ictal.replay.simulator import Simulation
    >>> simulation = Simulation(channels=4, ecg=False)
    >>> detector = ictal.Detector(ictal.load_model("scalp"), 256, ["Fp1", "F7", "T3", "T5"])
    >>> events = [event for chunk in simulation.chunks() for event in detector.push(chunk.samples)]
    >>> [event.event for event in events + detector.finish()]
    ['seizure_start', 'seizure_end', 'summary']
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
        if not isinstance(model, Model):
            raise InputError(f"a Detector takes a model, not {model!r:.60}; load it first with ictal.load_model")
        self.options = DetectorOptions(sensitivity=sensitivity, threshold=threshold, montage=montage)
        self.model, self.source = model, source
        self.threshold: float = threshold or getattr(model.thresholds, sensitivity)
        self.verdicts: list[Verdict] = []
        self._finished = False
        self._connect(sampling_rate, channels, start=0.0)
        self._judge = Judge(model, self.threshold, source, self._setup)

    @property
    def derivations(self) -> tuple[str, ...]:
        """The names of what is watched."""
        return self._setup.derivations

    @property
    def inputs(self) -> dict[float, Floats]:
        """By time, what the exported classifier takes for the last `push`: `(derivations, inputs)`, NaN if unjudged."""
        return {
            time: np.column_stack([scored.inputs, scored.correction]) if self.model.patient else scored.inputs
            for time, scored in self._judge.scored.items()
        }

    def reconfigure(self, sampling_rate: float, channels: Sequence[str | Channel]) -> None:
        """Go on with another amplifier's signal. A standing alarm and the totals are kept.

        Parameters
        ----------
        sampling_rate, channels
            Those of the chunks that follow.
        """
        self._connect(sampling_rate, channels, start=self._measurer.end)
        self._judge.attach(self._setup)

    def push(self, chunk: ArrayLike, start: float | None = None) -> list[Event]:
        """Judge the next samples.

        Parameters
        ----------
        chunk : array of shape (channels, samples)
            In microvolts. A missing value is NaN, or masked.
        start : float, optional
            Time of the first sample, in seconds. If later than expected, the difference is a gap.

        Returns
        -------
        list of Event
            What these samples decide, in order.
        """
        return self.judge(self.measure(self.condition(chunk, start)))

    def condition(self, chunk: ArrayLike, start: float | None = None) -> Iterator[Conditioned | Gap]:
        """The first of the three stages of `push`. None waits on a later one, so each may have a thread."""
        samples = np.atleast_2d(chunk)
        if self._finished:
            raise InputError("this detector has finished; make a new one for more samples")
        if samples.ndim != 2 or len(samples) != self._width or samples.dtype.kind not in "fiu":
            found = f"{samples.shape} of {samples.dtype}"
            raise InputError(f"a chunk must be ({self._width} channels, samples) of numbers, not {found}")
        if start is not None and not math.isfinite(start):
            raise InputError(f"a chunk cannot start at {start} s; give seconds from the first sample, or None")
        return self._measurer.condition(unmasked(samples[self._rows]), start)

    def measure(self, steps: Iterable[Conditioned | Gap]) -> Iterator[Hops | Gap]:
        """The second stage."""
        return map(self._measurer.measure, steps)

    def judge(self, steps: Iterable[Hops | Gap]) -> list[Event]:
        """The third stage."""
        for step in steps:
            self._judge.take(step)
        events, self.verdicts = self._judge.hand_over()
        return events

    def end_alarm(self) -> list[Event]:
        """End a standing alarm on a person's word, and take what the EEG shows as usual.

        Returns
        -------
        list of Event
            Its `seizure_end`, with the reason `dismissed`, and the end of its faults. Empty if no alarm stands.
        """
        if not self._finished:
            self._judge.end_alarm(round(self._measurer.end, 6))
        events, self.verdicts = self._judge.hand_over()
        return events

    def finish(self, time: float | None = None) -> list[Event]:
        """End the source.

        Parameters
        ----------
        time : float, optional
            When it ended, if that is after its last sample.

        Returns
        -------
        list of Event
            The end of a standing alarm, and last the `Summary`.
        """
        if not self._finished:
            self._finished = True
            self._judge.finish(round(max(self._measurer.end, time or 0.0), 6))
        events, self.verdicts = self._judge.hand_over()
        return events

    def _connect(self, sampling_rate: float, channels: Sequence[str | Channel], start: float) -> None:
        eeg = eeg_channels(sampling_rate, channels, self.source)
        self._rows, self._width = list(eeg), len(channels)
        self._measurer = Measurer(self.model.recipe, sampling_rate, list(eeg.values()), start, self.options.montage)
        self._setup = replace(self._measurer.setup, not_watched=not_watched(_described(channels), self.options.montage))
