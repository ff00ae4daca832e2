"""What is wrong with the signal, as events: gaps, electrodes left out, and the time that was not monitored."""

from collections import deque
from collections.abc import Callable

from ictal import events, spans
from ictal.coverage import Coverage
from ictal.detector.measurer import BRIEF_HOPS, SPLICED_S, Gap, Setup
from ictal.events import Event
from ictal.features import quality
from ictal.model.recipe import Recipe

_NOTED_LOSS_S = 0.1  # a shorter dropout is bridged without a word
_NAMED_GAPS, _NAMED_WITHIN_S = 4, 600  # further short gaps within that time are counted, but not named one by one
# Coverage is poor from a twentieth lost in several gaps, and good again under a fiftieth.
_POOR_WITHIN_S, _POOR_GAPS, _POOR_SHARE, _GOOD_SHARE = 120, 5, 0.05, 0.02
_HEAD_LOST_HOPS = 3  # electrodes that fail together may be left out a hop or two apart
_RESUMING = "detection resumes when there is enough signal"


class Faults:
    """The faults that stand. Each starts once and ends once."""

    def __init__(self, source: str, emit: Callable[[Event], None]) -> None:
        self.source, self.emit = source, emit
        self._standing: set[str] = set()

    def __contains__(self, kind: str) -> bool:
        return kind in self._standing

    def start(self, time: float, kind: str, message: str) -> None:
        if kind not in self._standing:
            self._standing.add(kind)
            self.emit(events.FaultStart(source=self.source, time=time, kind=kind, message=message))

    def end(self, time: float, kind: str, message: str) -> None:
        if kind in self._standing:
            self._standing.remove(kind)
            self.emit(events.FaultEnd(source=self.source, time=time, kind=kind, message=message))


class SignalWatch:
    """Follows the gaps and hops of one source, in order."""

    def __init__(self, recipe: Recipe, setup: Setup, faults: Faults) -> None:
        self._recipe, self._setup, self._faults, self._source = recipe, setup, faults, faults.source
        self._coverage = Coverage(recipe.hop_s)
        self._codes: list[int] = []
        self._left_out: dict[str, str] = {}
        self._reference: str | None = None
        self._changed = self._told_of_many = False
        self._gaps: deque[float] = deque(maxlen=_NAMED_GAPS + 1)
        self._losses: deque[tuple[float, float]] = deque()
        """The time and length of each recent loss of samples, however short."""
        self._filled_s = 0.0
        """Samples that were put in place of a gap, and that no hop has yet counted as lost."""
        self._interrupted = self._name_interruption = False
        self._verdicts = self._unjudged_hops = self._head_lost_hops = 0
        self._first_verdict = 0.0

    def attach(self, setup: Setup) -> None:
        self._setup, self._codes, self._changed, self._filled_s = setup, [], True, 0.0

    def gap(self, gap: Gap) -> None:
        length = gap.end - gap.start
        self._filled_s = {"bridged": self._filled_s + length, "spliced": self._filled_s + self._setup.sample_s}.get(
            gap.handled, 0.0
        )
        self._losses.append((gap.end, length))
        if length < _NOTED_LOSS_S:
            return
        self._coverage.miss(gap.start, gap.end)
        minor = gap.handled != "restarted" or (length <= SPLICED_S and "dropouts" in self._faults)
        if not self._worth_naming(gap.start) and minor:
            return
        lost = f"{length:.1f} s of signal are missing"
        if gap.handled != "bridged":
            self._faults.start(gap.start, "gap", f"{lost}; {_RESUMING}")
        elif "gap" not in self._faults:
            self._faults.start(gap.start, "gap", lost)
            self._faults.end(gap.start, "gap", "the dropout was bridged, and detection goes on")

    def hop(self, time: float, ready: bool, lost: float, codes: list[int], judged: int) -> None:
        """`lost` seconds of it had no values, and `judged` derivations have a score."""
        if self._changed:
            self._changed = False
            self._faults.start(self._setup.start, "gap", f"the amplifier has changed; {_RESUMING}")
        if codes != self._codes:
            self._name_electrodes(time, codes)
        if ready:
            self._faults.end(time, "gap", "detection has resumed")
        self._check_signal(time, ready, lost, judged)
        if judged:
            self._verdicts, self._first_verdict = self._verdicts + 1, self._first_verdict or time
            self._coverage.verdict(time)
            self._check_head(time, judged)
        if self._losses or "dropouts" in self._faults:
            self._check_coverage(time)

    def finish(self, duration: float) -> tuple[spans.Span, ...]:
        """The time that was not monitored."""
        recipe = self._recipe
        brief = duration < recipe.shortest_s + 1.5 * recipe.hop_s
        if not self._verdicts and "bad_signal" not in self._faults:
            message = f"not monitored: it takes {recipe.shortest_s:.1f} s of unbroken signal to judge"
            self._faults.start(duration, "dropouts" if self._gaps and not brief else "too_short", message)
        return () if brief and self._verdicts == 1 else tuple(self._coverage.not_monitored(duration))

    def _worth_naming(self, time: float) -> bool:
        """Count a gap, and say whether it is one of few."""
        self._gaps.append(time)
        few = len(self._gaps) <= _NAMED_GAPS or time - self._gaps[0] > _NAMED_WITHIN_S
        if not few and not self._told_of_many:
            self._told_of_many = True
            message = "dropouts are frequent, so short ones are not named one by one; the summary lists them all"
            self._faults.emit(events.Note(source=self._source, time=time, message=message))
        return few

    def _check_signal(self, time: float, ready: bool, lost: float, judged: int) -> None:
        """Keep the `bad_signal` fault. A few seconds without values or a verdict are a gap in all but name."""
        filled = min(lost, self._filled_s)
        self._filled_s, blank_s = self._filled_s - filled, lost - filled
        blank = blank_s >= _NOTED_LOSS_S
        self._unjudged_hops = self._unjudged_hops + 1 if ready and not judged else 0
        was_interrupted, self._interrupted = self._interrupted, blank or self._unjudged_hops > 0
        if self._interrupted and not was_interrupted:
            self._name_interruption = self._worth_naming(time)
            self._losses.append((time, self._recipe.hop_s))
        elif not self._interrupted and blank_s > self._setup.sample_s / 2:
            self._losses.append((time, blank_s))
        if blank:
            self._coverage.miss(time - blank_s, time)

        unjudged_too_long = self._unjudged_hops > (1 if self._name_interruption else BRIEF_HOPS)
        if blank and (self._name_interruption or unjudged_too_long):
            self._faults.start(time, "bad_signal", "samples arrive with no values of their own; check the amplifier")
        elif unjudged_too_long or len(self._left_out) == len(self._codes):
            reasons = ", ".join(sorted(set(self._left_out.values()))) or "flat, or all alike"
            self._faults.start(time, "bad_signal", f"no EEG channel is usable ({reasons}); check the electrodes")
        elif not self._interrupted:
            self._faults.end(time, "bad_signal", "the signal is usable again")

    def _check_coverage(self, time: float) -> None:
        since = max(time - _POOR_WITHIN_S, self._first_verdict)
        while self._losses and self._losses[0][0] < time - _POOR_WITHIN_S:
            self._losses.popleft()
        standing = "dropouts" in self._faults
        if not standing and len(self._losses) < _POOR_GAPS:
            return
        unnamed = sum(length for _, length in self._losses if length < _NOTED_LOSS_S)
        missed = spans.total(self._coverage.not_monitored(time, since)) + unnamed
        if missed >= _POOR_SHARE * _POOR_WITHIN_S:
            share = min(missed / max(time - since, self._recipe.hop_s), 1)
            message = f"the signal keeps dropping out, and {share:.0%} of it is not monitored; check the connection"
            self._faults.start(time, "dropouts", message)
        elif missed < _GOOD_SHARE * _POOR_WITHIN_S:
            self._faults.end(time, "dropouts", "the signal is steady again")

    def _check_head(self, time: float, judged: int) -> None:
        electrodes, derivations = len(self._codes), len(self._setup.derivations)
        mostly_lost = 2 * len(self._left_out) > electrodes or 4 * judged <= derivations
        self._head_lost_hops = self._head_lost_hops + 1 if mostly_lost else 0
        if self._head_lost_hops >= _HEAD_LOST_HOPS:
            left = f"{len(self._left_out)} of {electrodes} electrodes are left out"
            message = f"most of the head is not watched: {left}, and {judged} of {derivations} derivations remain"
            self._faults.start(time, "electrodes", f"{message}; check the electrodes")
        elif not mostly_lost:
            self._faults.end(time, "electrodes", "most of the head is watched again")

    def _name_electrodes(self, time: float, codes: list[int]) -> None:
        named, emit = dict(zip(self._setup.electrodes, codes, strict=True)), self._faults.emit
        out = {name: quality.REASONS[code] for name, code in named.items() if code in quality.REASONS}
        for name in sorted(self._left_out.keys() - out.keys()):
            emit(events.ChannelBack(source=self._source, time=time, channel=name))
        for name in sorted(out.keys() - self._left_out.keys()):
            emit(events.ChannelOut(source=self._source, time=time, channel=name, reason=out[name]))
        reference = next((name for name, code in named.items() if code == quality.REFERENCE), None)
        if reference not in (None, self._reference):
            message = f"{reference} is flat from the start, so it is taken for the reference; if it is not, check it"
            emit(events.Note(source=self._source, time=time, message=message))
        self._left_out, self._reference, self._codes = out, reference, codes
