from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from threading import Event as Flag

import numpy as np
import pytest

from ictal.detector.detector import Detector
from ictal.errors import InputError
from ictal.events import FaultStart, Note
from ictal.replay.player import play
from ictal.signals import Channel, Chunk, CleanEcg, Layout, Tick
from ictal.sink import Sink
from ictal.stream import heart
from ictal.stream.pipeline import Collector, Pipeline, run
from tests.detector.loud import LOUD, kinds, patient
from tests.patience import LONG_S


def source(simulation=None, seconds=10, **layout):
    simulation = simulation or patient(duration=150)
    return [replace(simulation.layout, **layout), *simulation.chunks(seconds)]


def events_of(items, *others):
    return run(items, LOUD, others, name="bed")


def watched(items, *others, stop=None, **options):
    collector = Collector()
    Pipeline(LOUD, [*others, collector], name="bed", **options).run(items, stop or Flag())
    return collector.events


def test_sinks_get_what_the_detector_alone_says():
    simulation = patient(duration=150)
    detector = Detector(LOUD, 128, simulation.layout.channels, source="simulated EEG")
    expected = detector.push(simulation.samples()) + detector.finish()
    assert kinds(expected) == ["seizure_start", "seizure_end", "summary"]
    assert events_of(source(simulation)) == expected


def test_verdicts_and_events_come_in_order_of_time_within_a_long_chunk():
    heard = []

    class Listener(Sink):
        on_verdict = on_event = staticmethod(heard.append)

    run(source(seconds=150), LOUD, [Listener()], name="bed")
    assert [item.time for item in heard] == sorted(item.time for item in heard)
    alarm = next(index for index, item in enumerate(heard) if getattr(item, "event", "") == "seizure_start")
    assert heard[alarm - 1].seizure and not heard[alarm - 2].seizure


@pytest.fixture(scope="module")
def undisturbed():
    return events_of(source())


@pytest.mark.parametrize("hook", ["on_layout", "on_chunk", "on_verdict", "on_event", "poll", "drain"])
def test_a_failing_sink_is_one_fault_and_changes_nothing_else(hook, undisturbed):
    broken = type("Broken", (Sink,), {hook: lambda *_: 1 / 0})()
    events = events_of(source(), broken)
    (fault,) = [event for event in events if isinstance(event, FaultStart)]
    assert fault.kind == "sink_broken" and "division by zero" in fault.message
    assert [event for event in events if event is not fault] == undisturbed


def test_a_sink_that_fails_now_and_then_does_not_flap_and_its_fault_ends():
    class Flaky(Sink):
        def on_chunk(self, chunk):
            if chunk.start < 20 and chunk.start % 2:
                raise OSError("hiccup")

    events = events_of(source(patient(duration=40), 1), Flaky())
    assert kinds(events) == ["fault_start:sink_flaky", "fault_end:sink_flaky", "summary"]
    assert 20 < events[1].time < 30


def test_a_source_that_never_sent_a_layout_gets_a_summary():
    before = datetime.now(UTC) - timedelta(seconds=1)
    fault, summary = watched(
        [FaultStart(source="bed", time=0, kind="no_data", message="waiting"), Tick(7.5)], live=True
    )
    assert (summary.source, summary.duration, summary.monitored, summary.channels) == ("bed", 7.5, 0, ())
    assert before < datetime.fromisoformat(fault.utc) <= datetime.now(UTC)


def test_time_after_the_last_sample_counts_as_not_monitored():
    summary = events_of([*source(patient(duration=40)), Tick(100)])[-1]
    assert summary.duration == 100 and summary.not_monitored[-1] == pytest.approx((40, 100), abs=1.1)


@pytest.mark.parametrize(
    ("started", "stamp"),
    [
        ("2024-03-01T23:59:50", {"local_time": "2024-03-02T00:00:20.000"}),
        ("2024-03-01T23:59:50+02:00", {"utc": "2024-03-01T22:00:20.000+00:00"}),
        (None, {}),
    ],
)
def test_a_recording_s_events_carry_its_own_clock(started, stamp):
    summary = events_of(source(patient(duration=30), started=started and datetime.fromisoformat(started)))[-1]
    assert {name: value for name, value in summary.to_dict().items() if name in ("utc", "local_time")} == stamp


def test_the_same_layout_again_does_not_blind_the_detector():
    items = source()
    assert events_of([*items[:8], items[0], *items[8:]]) == events_of(items)


def test_another_amplifier_in_mid_seizure_keeps_the_alarm():
    before, after = source(patient(duration=90)), source(patient(duration=170, sampling_rate=200, channels=3))
    events = events_of([*before, after[0], *after[10:]])
    assert [kind for kind in kinds(events) if kind.startswith("seizure")] == ["seizure_start", "seizure_end"]
    assert events[-1].duration == 170


def test_a_source_that_breaks_is_a_fault_with_a_summary_and_still_raises():
    def breaking():
        yield from source(patient(duration=95))
        raise InputError("the file ends here")

    collector = Collector()
    with pytest.raises(InputError, match="ends here"):
        run(breaking(), LOUD, [collector], name="bed")
    assert kinds(collector.events) == ["seizure_start", "fault_start:stopped", "seizure_end", "summary"]


def test_a_layout_that_cannot_be_watched_gives_no_events_but_closes_the_sinks():
    closed, collector = [], Collector()
    collector.close = lambda: closed.append(True)
    with pytest.raises(InputError, match="no EEG"):
        run([Layout("bed", 256, (Channel("Resp", "other"),))], LOUD, [collector], name="bed")
    assert closed and not collector.events


def test_stopping_closes_the_source_and_says_that_it_was_cut_short():
    stop, collector, items = Flag(), Collector(), play(patient())
    collector.on_chunk = lambda chunk: stop.set()
    summary = watched(items, collector, stop=stop)[-1]
    assert summary.duration == 60 and next(items, None) is None
    assert collector.events[-2].message == "stopped before the end"


def test_the_sidecar_joins_only_for_an_ecg_and_its_last_word_comes_before_the_summary(monkeypatch):
    block, note = CleanEcg(Chunk(np.zeros((1, 1)), 0), None), Note(source="bed", time=0, message="last word")
    blocks, reader = [], Sink()
    reader.on_clean_ecg = blocks.append

    class Echo(Sink):
        news = ()

        def drain(self):
            self.news = [block, note]

        def poll(self):
            return self.news

    monkeypatch.setattr(heart, "load_sidecar", lambda realtime: Echo())
    assert kinds(events_of(source(patient(duration=30)))) == ["summary"]
    assert events_of(source(patient(duration=30, ecg=True)), reader)[:-1] == [note]
    assert [(got.chunk, got.heart_rate) for got in blocks] == [(block.chunk, pytest.approx(68, abs=4))]


@pytest.mark.parametrize("realtime", [True, False])
def test_a_sidecar_that_cannot_start_is_only_a_fault(monkeypatch, realtime):
    monkeypatch.setattr(heart, "load_sidecar", lambda realtime: 1 / 0)
    reader, items = Sink(), source(patient(duration=100, ecg=True))
    assert "fault_start:ecg" not in kinds(watched(items, reader)), "it is not loaded unless a sink takes clean ECG"
    reader.on_clean_ecg = lambda block: None
    events = watched(items, reader, realtime=realtime)
    assert sorted(kinds(events)) == ["fault_start:ecg", "heart_rate", "seizure_end", "seizure_start", "summary"]


def test_no_alarm_waits_for_the_sidecar_to_load_and_the_sidecar_misses_nothing(monkeypatch):
    alarmed, starts, sidecar, route = Flag(), [], Sink(), Sink()
    sidecar.on_chunk = lambda chunk: starts.append(chunk.start)
    route.on_event = lambda event: event.event == "seizure_start" and alarmed.set()
    route.on_clean_ecg = lambda block: None
    monkeypatch.setattr(heart, "load_sidecar", lambda realtime: alarmed.wait(LONG_S) and sidecar)
    events = watched(source(patient(duration=150, ecg=True)), route, realtime=True)
    assert kinds(events) == ["seizure_start", "seizure_end", "heart_rate", "summary"]
    assert starts == list(range(0, 150, 10))


def test_reading_ahead_changes_no_event_even_where_the_source_changes_and_then_fails(monkeypatch):
    monkeypatch.setattr("ictal.stream.pipeline.thread_count", lambda: 2)
    simulation = patient(duration=150)
    chunks = list(simulation.chunks(7))

    def events(read_ahead):
        def items():
            yield from (simulation.layout, *chunks[:5], Tick(40), *chunks[6:17])
            yield replace(simulation.layout, channels=simulation.layout.channels[:1])
            yield from (Chunk(chunk.samples[:1], chunk.start) for chunk in chunks[17:20])
            raise InputError("the file ends early")

        collector = Collector()
        with pytest.raises(InputError):
            Pipeline(LOUD, [collector], name="bed", read_ahead=read_ahead).run(items(), Flag())
        return collector.events

    assert events(True) == events(False)
    assert "seizure_start" in kinds(events(True)) and events(True)[-1].duration == 140


@pytest.mark.parametrize("end", ["ran out", "stopped", "broke", "live"])
def test_only_a_recording_that_ran_out_is_called_too_short(end):
    def items():
        yield from source(seconds=1)[:2]
        if end == "broke":
            raise InputError("it is damaged")
        if end == "stopped":
            stop.set()
            yield Tick(1)

    collector, stop = Collector(), Flag()
    with suppress(InputError):
        Pipeline(LOUD, [collector], name="bed", live=end == "live").run(items(), stop)
    assert ("fault_start:too_short" in kinds(collector.events)) == (end == "ran out")
    assert collector.events[-1].monitored == 0
