from datetime import UTC, datetime

import numpy as np
import pytest
from msgspec.structs import replace

from ictal.channels.options import SourceOptions
from ictal.errors import InputError
from ictal.events import FaultStart, Note
from ictal.model.file import load_model
from ictal.replay.simulator import Simulation
from ictal.signals import Chunk
from ictal.stream.lsl.intake import Delivery, Intake
from ictal.stream.pipeline import Collector, run
from tests.detector.loud import LOUD, Patient
from tests.stream.lsl.rig import MISHAPS, description, misbehave

WAIT_S = LOUD.recipe.shortest_s - 1  # for the first verdict, which is not monitored
SECONDS = {"dropout": 1, "samples lost": 1.5}


class Night(Collector):
    def __init__(self, mishaps, duration, seizures=(), model=LOUD):
        super().__init__()
        self.judged = []
        simulation = Patient(channels=4, ecg=False, duration=duration, seizures=seizures)
        self.summary = run(misbehave(simulation, mishaps), model, [self], name="amp")[-1]

    def on_verdict(self, verdict):
        self.judged.append(verdict.time)

    def of(self, event, kind=None):
        return [e for e in self.events if e.event == event and (kind is None or e.kind == kind)]


@pytest.mark.parametrize(("mishap", "kind"), MISHAPS.items())
def test_each_mishap_is_a_fault_that_ends_by_itself_and_raises_no_alarm(mishap, kind):
    night = Night([(mishap, 30, SECONDS.get(mishap, 6))], duration=70, model=load_model("scalp"))
    [start], [end] = night.of("fault_start", kind), night.of("fault_end", kind)
    assert 29.9 <= start.time <= 33
    assert end.time >= start.time
    assert len(night.of("fault_start")) == len(night.of("fault_end"))
    assert night.summary.seizures == 0
    assert night.judged[-1] > 67
    assert night.summary.duration == pytest.approx(70, abs=1.5)


@pytest.mark.parametrize("mishap", ["killed", "frozen", "another rate", "NaNs", "half the rate"])
def test_a_fault_during_a_seizure_does_not_end_it(mishap):
    night = Night([(mishap, 75, 6)], duration=150, seizures=((25, 115),))
    [start], [end] = night.of("seizure_start"), night.of("seizure_end")
    assert start.time < 75
    assert (end.reason, end.time > 110) == ("ended", True)


def test_no_window_spans_a_long_gap():
    night = Night([("frozen", 30, 10)], duration=70)
    assert not [time for time in night.judged if 30 < time < 40 + 23.5]
    assert night.summary.monitored == pytest.approx(60 - 2 * WAIT_S, abs=2)


def test_a_headset_that_drops_out_all_night_is_still_watched():
    night = Night([("dropout", start, 1) for start in range(5, 100, 8)], duration=100, seizures=((50, 95),))
    assert np.diff(night.judged).max() < 3
    assert {fault.kind for fault in night.of("fault_start")} == {"gap", "dropouts"}
    assert [50 < event.time < 80 for event in night.of("seizure_start")] == [True]


def test_a_seizure_that_passes_five_minutes_is_told_again_even_through_a_fault():
    always = replace(LOUD, classifier=replace(LOUD.classifier, bias=100.0))
    night = Night([("killed", 40, 240)], duration=320, model=always)
    [again] = night.of("seizure_ongoing")
    assert again.time - again.onset == pytest.approx(300, abs=2)


def test_silence_at_the_end_is_time_not_monitored():
    summary = Night([("killed", 30, 100)], duration=60).summary
    assert (summary.duration, summary.monitored) == pytest.approx((60, 30 - WAIT_S), abs=1)


def receive(signal, unit, delivered=250, **options):
    """The notes, and the last ten seconds that are passed on, of a stream that declares 250 Hz."""
    intake, items = Intake(SourceOptions(**options), 0.0), []
    intake.connected(description(["C3", "C4"], 250, unit), 0.0, datetime.now(UTC))
    for at in range(0, signal.shape[1], 50):
        stamps = np.arange(at, at + 50) / delivered
        items += intake.receive(Delivery(signal[:, at : at + 50], stamps, stamps[0]), stamps[0])
    samples = np.hstack([item.samples for item in items if isinstance(item, Chunk)])
    return [item.message for item in items if isinstance(item, Note | FaultStart)], samples[:, -2500:]


EEG = Simulation(sampling_rate=250, channels=2, duration=20, ecg=False).samples().astype(float)
NOISE = np.random.default_rng(0).normal(0, 1, (2, 5000))
CAP_OFF = {"flat": 0 * NOISE, "hum": np.sin(np.arange(5000) * np.pi * 0.4) + NOISE / 500, "noise": NOISE}
CAP_OFF["drift"] = NOISE.cumsum(axis=1) / 4


@pytest.mark.parametrize("start", CAP_OFF)
@pytest.mark.parametrize("unit", ["volts", "microvolts", ""])
@pytest.mark.parametrize("volts", [0.02, 0.2])
def test_volts_are_read_rightly_once_the_cap_is_on(start, unit, volts):
    notes, samples = receive(np.hstack([volts * CAP_OFF[start], EEG / 1e6]), unit)
    np.testing.assert_allclose(samples, EEG[:, -2500:])
    assert unit == "volts" or "assuming volts" in notes[-1]


@pytest.mark.parametrize("later", CAP_OFF)
@pytest.mark.parametrize("size", [0.02, 20_000])
def test_a_unit_that_eeg_has_borne_out_stays_when_the_cap_comes_off(later, size):
    notes, samples = receive(np.hstack([EEG, size * CAP_OFF[later]]), "microvolts")
    np.testing.assert_allclose(samples, size * CAP_OFF[later][:, -2500:])
    assert notes == []


def test_the_users_rate_replaces_the_declared_one():
    assert "--rate" in receive(EEG, "uV", delivered=1000)[0][0]
    assert receive(EEG, "uV", delivered=1000, rate=1000)[0] == []


def test_an_amplifier_that_comes_back_with_ecg_alone_is_refused_before_it_can_stop_the_detector():
    intake, date = Intake(SourceOptions(), 0.0), datetime.now(UTC)
    intake.connected(description(["C3", "ECG"], 250), 0.0, date)
    list(intake.receive(Delivery(EEG[:, :500], np.arange(500) / 250, 2.0), 2.0))
    with pytest.raises(InputError, match="back with no EEG channel among ECG"):
        intake.connected(description(["ECG"], 250), 3.0, date)
    intake.connected(description(["C4"], 250), 4.0, date)
