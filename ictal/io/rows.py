"""From stored signals to the rows of a chunk: each one's role, its gain to microvolts, and one rate for all."""

import math
from collections.abc import Iterator

import numpy as np

from ictal.channels.options import SourceOptions
from ictal.channels.roles import assign_roles, channels_of, role_of
from ictal.channels.units import choose_scaling
from ictal.io.contents import Contents, Segment
from ictal.signals import MIN_RATE_HZ, Floats, Role

MOST_VALUES = 1 << 21
"""No more values than this are read at once, which bounds memory at any rate and number of channels."""
_PROBES, _PROBE_S = 5, 4
_FILTER_REACH = 11
"""How many samples of the slower rate `resample_poly` looks to either side."""


class Rows:
    def __init__(self, contents: Contents, options: SourceOptions) -> None:
        self._contents = contents
        self.notes: list[str] = []
        signals = contents.signals
        self._roles = self._choose_roles(options)
        leading = next(role for role in (options.main, "eeg", "ecg", "other") if role in self._roles)
        leaders = [signal for signal, role in zip(signals, self._roles, strict=True) if role == leading]
        self._per_frame = max(signal.per_frame for signal in leaders)
        self.sampling_rate = max(map(contents.rate_of, leaders))
        if options.rate and not math.isclose(self.sampling_rate, options.rate, rel_tol=1e-3):
            known = f"this file's rate is known to be {self.sampling_rate:g} Hz"
            self.notes.append(f"--rate {options.rate:g} is not used, as {known}")
        self._resampled = [
            row for row, s in enumerate(signals) if s.per_frame != self._per_frame and self._roles[row] != "other"
        ]
        self.gains = self._choose_gains(options.unit)
        labels = [signal.label or str(row + 1) for row, signal in enumerate(signals)]
        kinds, units = [signal.kind for signal in signals], [signal.unit for signal in signals]
        self.channels = channels_of(labels, kinds, units, self._roles, named=bool(options.eeg))

    def length(self, segment: Segment) -> int:
        return (segment.stop - segment.first) * self._per_frame

    def samples_in(self, seconds: float) -> int:
        """As many samples as last that long and may be read at once."""
        return max(1, round(min(seconds * self.sampling_rate, MOST_VALUES // len(self._roles))))

    def stretches(self, size: int) -> Iterator[tuple[Segment, int, int]]:
        """The whole recording as arguments of `read`, at most `size` samples each."""
        for segment in self._contents.segments:
            for begin in range(0, self.length(segment), size):
                yield segment, begin, min(begin + size, self.length(segment))

    def read(self, segment: Segment, begin: int, end: int) -> Floats:
        """Samples `begin` up to `end` of a segment. They do not depend on where a read begins or ends."""
        block = self._read_stored(segment, begin, end)
        for row in np.flatnonzero(self.gains != 1):
            block[row] *= self.gains[row]
        return block

    def _read_stored(self, segment: Segment, begin: int, end: int) -> Floats:
        signals, per_frame = self._contents.signals, self._per_frame
        margin = max(
            (math.ceil(_FILTER_REACH / min(signals[r].per_frame, per_frame)) for r in self._resampled), default=0
        )
        first = max(begin // per_frame - margin, 0)
        stop = min(math.ceil(end / per_frame) + margin, segment.stop - segment.first)
        begin, end = begin - first * per_frame, end - first * per_frame
        block = np.empty((len(signals), end - begin))
        for row, stored in enumerate(self._contents.read(segment.first + first, segment.first + stop)):
            if signals[row].per_frame == per_frame:
                block[row] = stored[begin:end]
            elif row in self._resampled:
                block[row] = _resample(stored, per_frame, signals[row].per_frame)[begin:end]
            else:  # A trigger or a pulse rate is held, since a filter would invent values between its levels.
                block[row] = stored[np.arange(begin, end) * signals[row].per_frame // per_frame]
        return block

    def _choose_roles(self, options: SourceOptions) -> list[Role]:
        signals = self._contents.signals
        labels, kinds, units = zip(*((s.label, s.kind, s.unit) for s in signals), strict=True)
        if self._contents.settled and not (options.eeg or options.ecg):
            return [role_of("", kind or "misc") for kind in kinds]
        labels = tuple(label or str(row + 1) for row, label in enumerate(labels))
        roles = assign_roles(labels, kinds, units=units, eeg=options.eeg, ecg=options.ecg)
        rates = [self._contents.rate_of(signal) for signal in signals]
        some_fast = any(role == "eeg" and rate >= MIN_RATE_HZ for role, rate in zip(roles, rates, strict=True))
        for row, signal in enumerate(signals):
            slow = some_fast and rates[row] < MIN_RATE_HZ
            if roles[row] != "other" and (signal.unusable or slow):
                reason = signal.unusable or f"its rate is only {rates[row]:g} Hz"
                self.notes.append(f"channel {labels[row]!r} is left out: {reason}")
                roles[row] = "other"
        return roles

    def _choose_gains(self, unit: str | None) -> Floats:
        units = [signal.unit for signal in self._contents.signals]
        if self._contents.settled and unit is None:
            return np.ones(len(units))
        for samples in self._probes():
            scaling = choose_scaling(samples, self.sampling_rate, self._roles, units, unit)
            if scaling.checked or "eeg" not in self._roles:
                break
        self.notes += scaling.notes
        return scaling.factors

    def _probes(self) -> Iterator[Floats]:
        """Stretches from all over the recording. Should those show no EEG, then all of it, a minute at a time."""
        segments = self._contents.segments
        longest = max(segments, key=self.length)
        if self.length(longest) < _PROBE_S * self.sampling_rate:  # Lost packets have left no stretch that would tell.
            longest = Segment(0.0, segments[0].first, segments[-1].stop)
        length = self.length(longest)
        size = min(self.samples_in(_PROBE_S * _PROBES) // _PROBES + 1, length)
        begins = np.linspace(0, length - size, min(_PROBES, length // size), dtype=int).tolist()
        yield np.hstack([self._read_stored(longest, begin, begin + size) for begin in begins])
        yield from (self._read_stored(*stretch) for stretch in self.stretches(self.samples_in(60)))


def _resample(samples: Floats, up: int, down: int) -> Floats:
    from scipy.signal import resample_poly

    # Dividing by the response to a constant keeps an electrode's offset from becoming a ripple, or a step at the ends.
    signal, constant = resample_poly(np.array([samples, np.ones(len(samples))]), up, down, axis=1)
    return np.asarray(signal / constant)
