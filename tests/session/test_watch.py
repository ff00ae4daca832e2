"""`ictal.watch`, and what `live` says while it gets ready."""

from contextlib import closing
from itertools import chain
from threading import Event as Flag

import pytest

from ictal.errors import InputError
from ictal.replay.player import play
from ictal.session.live import _Readiness, watch
from ictal.stream.lsl.amplifier import serve
from ictal.threads import start
from tests.detector.loud import LOUD, patient
from tests.patience import LONG_S

pytestmark = pytest.mark.usefixtures("lsl", "home")


def test_it_yields_an_amplifiers_events_and_leaves_nothing_behind(home, capsys):
    done = Flag()
    held_open = iter(done.wait, True)
    serving = start(lambda: serve(chain(play(patient(duration=100), 200), held_open), "python", wait=LONG_S))
    with closing(watch("python", model=LOUD, duration=LONG_S)) as events:
        alarm = next(event for event in events if event.event == "seizure_start")
    done.set()
    assert alarm.source == "python" and 70 < alarm.time < 100 and alarm.utc
    assert capsys.readouterr() == ("", "") and not list(home.iterdir())
    serving.result(LONG_S)


def test_a_run_with_no_amplifier_ends_with_its_summary_and_then_raises(home):
    seen = []
    with pytest.raises(InputError, match="no samples came from the stream 'absent'"):
        seen.extend(event.event for event in watch("absent", model=LOUD, duration=0.2, out=home))
    assert seen == ["fault_start", "summary"] and list(home.glob("*/events.jsonl"))


def test_a_wrong_argument_is_refused_at_the_call():
    with pytest.raises(InputError, match="threshold"):
        watch(threshold=2)


def test_watching_is_not_said_while_the_detector_compiles(monkeypatch):
    ready, said = Flag(), []
    monkeypatch.setattr("ictal.session.live.say_soon", said.append)
    with closing(_Readiness(ready)) as sink:
        sink.on_layout(patient().layout, ("F7-T3",))
        sink.poll()
        assert not said
        ready.set()
        sink.poll()
        assert said[0].startswith("Watching")
