"""From a source, through the detector, to the sinks."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from threading import Event as Flag
from typing import Any, TypeVar

import numpy as np

from ictal.channels.montage import not_watched_note
from ictal.console import complain
from ictal.detector.detector import Detector
from ictal.detector.measurer import Conditioned, Gap, Hops
from ictal.detector.options import DEFAULT_DETECTION, DetectorOptions
from ictal.ecg.watcher import HeartWatcher
from ictal.errors import InputError
from ictal.events import Event, FaultStart, Note, Summary, Verdict, is_too_short
from ictal.model.recipe import Model
from ictal.signals import MIN_RATE_HZ, Chunk, CleanEcg, Layout, Tick
from ictal.sink import Sink
from ictal.stream.failures import Failures, failure_of
from ictal.stream.heart import GuardedWatcher, SidecarLoader, wants_clean_ecg
from ictal.threads import Worker, start, thread_count

AnyEvent = TypeVar("AnyEvent", bound=Event)
Item = Layout | Chunk | Tick | Event
Source = Iterable[Item]
"""A layout comes before any chunk. The events are the source's own faults and notes."""

_CHUNKS_AHEAD = 2

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Measuring:
    """A chunk that other threads are measuring."""

    chunk: Chunk
    steps: Future[list[Hops | Gap]]


def _measure(detector: Detector, conditioned: Future[list[Conditioned | Gap]]) -> list[Hops | Gap]:
    return list(detector.measure(conditioned.result()))


class Collector(Sink):
    """Keeps the events."""

    def __init__(self) -> None:
        self.events: list[Event] = []

    def on_event(self, event: Event) -> None:
        self.events.append(event)


def run(
    source: Source,
    model: Model,
    sinks: Iterable[Sink] = (),
    *,
    name: str,
    detection: DetectorOptions = DEFAULT_DETECTION,
) -> list[Event]:
    """Watch a source to its end, close the sinks, and return the events."""
    collector = Collector()
    pipeline = Pipeline(model, [*sinks, collector], name=name, detection=detection, read_ahead=True)
    with ExitStack() as closers:  # Each is closed, also if one of them raises.
        for sink in reversed(pipeline.sinks):
            closers.callback(sink.close)
        pipeline.run(source, Flag())
    return collector.events


def warm_up(model: Model) -> None:
    """Compile or load what the detector needs, so that the first real window does not wait for it."""
    recipe = model.recipe
    noise = np.random.default_rng(0).normal(0, 20, (2, recipe.window + 8 * recipe.hop))
    Detector(model, recipe.sampling_rate, ["F7", "T3"]).push(noise)
    model.classifier.drivers(np.ones(len(model.classifier.inputs)))


class Pipeline:
    """One source's run. Sinks are called in their order, and one that raises becomes a fault for the others.

    With `live`, events carry the wall clock; otherwise the source's own clock, where it has one.
    A `realtime` source comes at the pace of a clock, so the detector and the sidecar get ready in the background.
    With `read_ahead`, for a source that never waits, other cores measure the next chunks while one is judged.
    """

    def __init__(
        self,
        model: Model,
        sinks: Iterable[Sink],
        *,
        name: str,
        detection: DetectorOptions = DEFAULT_DETECTION,
        live: bool = False,
        realtime: bool = False,
        read_ahead: bool = False,
    ) -> None:
        self.warming = start(lambda: warm_up(model)) if realtime else None
        self.sinks = [*sinks]
        if any(map(wants_clean_ecg, self.sinks)):
            self.sinks.append(SidecarLoader(self.warming))
        self.summary: Summary | None = None
        self._model, self._name, self._detection = model, name, detection
        self._live, self._read_ahead = live, read_ahead and thread_count() > 1
        self._detector: Detector | None = None
        self._heart = GuardedWatcher()
        self._layout: Layout | None = None
        self._now = 0.0
        self._begun = False
        self._totals: Summary | None = None
        self._failures = Failures()

    def run(self, source: Source, stop: Flag) -> Summary:
        """Watch until the source ends or `stop` is set. A run that has begun ends with a summary, even if it raises."""
        items = iter(source)
        ahead = self._measured_ahead(items)
        try:
            for item in ahead if self._read_ahead else items:
                self._take(item)
                self._poll()
                if stop.is_set():
                    if not self._live:
                        self._emit(Note(source=self._name, time=self._now, message="stopped before the end"))
                    break
        except Exception as error:
            logger.exception("%s: the run stopped at %.1f s", self._name, self._now)
            ahead.close()
            if self._begun:
                cause = str(error) if isinstance(error, InputError) else repr(error)
                self._emit(FaultStart(source=self._name, time=self._now, kind="stopped", message=cause))
                self._finish(cut_short=True)
            raise
        finally:
            ahead.close()
            if isinstance(items, Generator):
                items.close()
        return self._finish(cut_short=self._live or stop.is_set())

    def abandon(self) -> Summary:
        """End a run that is stuck, from another thread. The sinks get the summary, and nothing after it."""
        return self._conclude(*self._end_detection(cut_short=True))

    def end_alarm(self) -> None:
        """End a standing alarm on a person's word. For a sink to call from its `poll`."""
        events = self._detector.end_alarm() if self._detector else []
        self._report((), self._with_heart(lambda heart: heart.note(events), events))

    def _measured_ahead(self, items: Iterable[Item]) -> Generator[Item | _Measuring, None, None]:
        """The items in their order. A chunk is held back until the next is being measured, and one more conditioned."""
        held: deque[Item | _Measuring] = deque()
        with Worker("measurer") as measurer, Worker("conditioner") as conditioner:
            try:
                for item in items:
                    if isinstance(item, Chunk) and (detector := self._detector):
                        conditioned = conditioner.submit(list, detector.condition(item.samples, item.start))
                        held.append(_Measuring(item, measurer.submit(_measure, detector, conditioned)))
                    else:
                        held.append(item)
                    while len(held) > (_CHUNKS_AHEAD if held and isinstance(held[-1], _Measuring) else 0):
                        yield held.popleft()
            except Exception:  # What was read before a file turned out damaged is still judged.
                yield from held
                raise
            yield from held

    def _take(self, item: Item | _Measuring) -> None:
        if isinstance(item, Layout):
            self._configure(item)
        elif isinstance(item, Chunk):
            self._judge(item)
        elif isinstance(item, _Measuring):
            self._judge(item.chunk, item.steps)
        elif isinstance(item, Tick):
            self._now = item.time
            self._report((), self._with_heart(lambda heart: heart.idle(self._now)))
        else:
            self._emit(item)
        self._begun = True

    def _configure(self, layout: Layout) -> None:
        rate, channels, earlier = layout.sampling_rate, layout.channels, self._layout
        if earlier and (rate, channels) == (earlier.sampling_rate, earlier.channels):
            return  # The amplifier is back as it was, so nothing has to begin anew.
        if self._detector:
            self._detector.reconfigure(rate, channels)
        elif layout.rows("eeg") or not layout.rows("ecg") or rate < MIN_RATE_HZ:  # It refuses what cannot be watched.
            self._detector = Detector(self._model, rate, channels, source=layout.source, **vars(self._detection))
        self._report((), self._with_heart(lambda heart: heart.configure(layout)))
        self._layout, self._name = layout, layout.source
        derivations = tuple(self._detector.derivations) if self._detector else ()
        logger.debug("%s: %s watches %s at %g Hz", self._name, self._model.name, derivations, rate)
        self._broadcast("on_layout", layout, derivations)
        if not self._detector:
            others = f"; if any of {', '.join(labels)} is EEG, name it with --eeg" if (labels := self._others()) else ""
            message = f"no EEG is watched, only the heart, so seizures are not detected{others}"
            self._emit(Note(source=self._name, time=self._now, message=message))
        # A live run prints a table of its channels instead.
        elif not self._live and (left_out := not_watched_note(channels, self._detection.montage)):
            self._emit(Note(source=self._name, time=self._now, message=left_out))

    def _others(self) -> tuple[str, ...]:
        """The labels of the channels that are neither EEG nor ECG."""
        return (
            tuple(channel.label for channel in self._layout.channels if channel.role == "other") if self._layout else ()
        )

    def _judge(self, chunk: Chunk, steps: Future[list[Hops | Gap]] | None = None) -> None:
        assert self._layout, "a source sends its layout first"
        self._now = chunk.start + chunk.samples.shape[1] / self._layout.sampling_rate
        self._broadcast("on_chunk", chunk)
        events, verdicts = [], []
        if detector := self._detector:
            events = detector.judge(steps.result()) if steps else detector.push(chunk.samples, chunk.start)
            verdicts = detector.verdicts
        self._report(verdicts, self._with_heart(lambda heart: heart.push(chunk, events), events))

    def _with_heart(self, work: Callable[[HeartWatcher], None], events: Sequence[Event] = ()) -> Iterable[Event]:
        """The detector's `events`, and among them those of the heart's `work`. Its beats go to the sinks at once."""
        merged, beats = self._heart.step(work, events, self._name, self._now)
        if beats:
            self._broadcast("on_beats", beats)
        return merged

    def _report(self, verdicts: Iterable[Verdict], events: Iterable[Event]) -> None:
        """Pass on both in order of time, each verdict ahead of the events that it caused."""
        waiting = deque(verdicts)
        for event in events:
            while waiting and waiting[0].time <= event.time:
                self._broadcast("on_verdict", waiting.popleft())
            self._emit(event)
        for verdict in waiting:
            self._broadcast("on_verdict", verdict)

    def _poll(self) -> None:
        for sink in self.sinks:
            for news in self._call(sink, "poll") or ():
                if isinstance(news, CleanEcg):
                    self._broadcast("on_clean_ecg", replace(news, heart_rate=self._heart.heart_rate))
                else:
                    self._emit(news)
        for fault in self._failures.news(self._name, self._now):
            self._emit(fault)

    def _finish(self, *, cut_short: bool) -> Summary:
        events = self._end_detection(cut_short=cut_short)
        self._report((), self._with_heart(lambda heart: heart.finish(self._now, events), events))
        self._broadcast("drain")
        self._poll()
        return self._conclude()

    def _end_detection(self, *, cut_short: bool) -> list[Event]:
        """The detector's last events. Its summary is held back, since the sinks may have more to say.

        A source that was `cut_short`, as every amplifier is, had more to give than the detector has seen.
        """
        events = self._detector.finish(self._now) if self._detector else []
        if events and isinstance(totals := events.pop(), Summary):
            self._totals = totals
        return [event for event in events if not (cut_short and is_too_short([event]))]

    def _conclude(self, *last_events: Event) -> Summary:
        if self.summary is None:
            totals = self._totals or Summary(
                source=self._name,
                time=self._now,
                duration=self._now,
                monitored=0.0,
                seizures=0,
                channels=(),
                alarms=0,
                not_monitored=((0.0, self._now),) if self._now else (),
                not_watched=self._others(),
            )
            self.summary = self._stamped(self._heart.watcher.add_totals(totals))
            for sink in self.sinks:  # One after another gets all, so that a stuck sink costs those ahead of it nothing.
                try:
                    for event in (*map(self._stamped, last_events), self.summary):
                        sink.on_event(event)
                except Exception as error:
                    logger.exception("%s failed on the last events", type(sink).__name__)
                    complain(failure_of(sink, error)[1])
        return self.summary

    def _emit(self, event: Event) -> None:
        logger.debug("%r", event)
        self._broadcast("on_event", self._stamped(event))

    def _stamped(self, event: AnyEvent) -> AnyEvent:
        if self._live:  # An amplifier's rate drifts, so its count of samples is no wall clock.
            return event.at(datetime.now(UTC))
        if self._layout and self._layout.started:
            return event.at(self._layout.started + timedelta(seconds=event.time))
        return event

    def _broadcast(self, hook: str, *arguments: object) -> None:
        for sink in self.sinks:
            self._call(sink, hook, *arguments)

    def _call(self, sink: Sink, hook: str, *arguments: object) -> Any:
        if self.summary:
            return None
        try:
            result = getattr(sink, hook)(*arguments)
        except Exception as error:
            self._failures.failed(sink, hook, error)
            return None
        self._failures.worked(sink, hook, self._now)
        return result
