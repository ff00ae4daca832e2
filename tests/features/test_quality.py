"""Signal quality, as the detector's events show it."""

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from tests.stream.watching import Eeg, calm, recorded, seizing, watch

BAD_SIGNAL = [("fault_start", "bad_signal"), ("fault_end", "bad_signal")]
LEVELS = [(0, "flat"), (37, "flat"), (187_500, "railed"), (-3200, "railed")]
NO_VALUES = [(np.nan, "no values"), (np.inf, "no values"), (-1e30, "no values")]


@pytest.mark.parametrize(("value", "reason"), LEVELS + NO_VALUES)
def test_a_dead_electrode_is_named_left_out_and_taken_back(value, reason):
    eeg = calm()
    eeg.row("F7")[eeg.span(40, 60)] = value
    watched = watch(eeg)
    out, back, summary = watched.events
    assert (out.event, out.channel, out.reason, back.event) == ("channel_out", "F7", reason, "channel_back")
    assert 40 < out.time <= 43
    assert 60 < back.time <= 67
    for verdict in watched.verdicts:
        assert list(verdict.scores) == (["T3-T5"] if out.time <= verdict.time < back.time else list(summary.channels))
    assert watched.missed_later == 0


@pytest.mark.parametrize("name", ["scalp", "bonn"])
@pytest.mark.parametrize("channels", [1, 4])
@pytest.mark.parametrize(("value", "reason"), [(0, "flat"), (187_500, "railed"), (np.nan, "no values")])
def test_with_no_electrode_left_a_fault_stands_and_the_return_is_no_alarm(name, channels, value, reason):
    eeg = calm(channels=channels)
    eeg.samples[:, eeg.span(40, 55)] = value
    watched = watch(eeg, name)
    start, end = watched.of("fault_start", "fault_end")
    assert watched.faults == BAD_SIGNAL
    assert 40 < start.time <= 43
    assert {out.reason for out in watched.of("channel_out")} == {reason}
    assert not watched.alarms
    assert watched.missed_later == pytest.approx(end.time - start.time, abs=2)


@pytest.mark.parametrize("spoil", [np.zeros_like, lambda x: x * 1e-6, lambda x: x * np.nan, lambda x: x[[0, 0, 0, 0]]])
def test_a_source_that_is_never_usable_is_not_monitored(spoil):
    eeg = calm(duration=30)
    eeg.samples = spoil(eeg.samples)
    watched = watch(eeg)
    assert watched.faults == [("fault_start", "bad_signal")]
    assert watched.summary.monitored == 0


@pytest.mark.parametrize("rate", [100, 256, 1000])
@pytest.mark.parametrize(
    ("every", "size", "decay_s"), [(0.17, 600, 0.15), (0.5, 800, 0.02), (1, 250, 0.15), (1, -5000, 0.5), (5, 600, 0.3)]
)
def test_a_popping_electrode_is_named_once_and_raises_no_alarm(rate, every, size, decay_s):
    eeg = calm(rate=rate, duration=75)
    eeg.row("T3")[:] += eeg.pops(35.2, 60, every, size, decay_s)
    out, back, _ = watch(eeg).events
    assert (out.channel, back.channel) == ("T3", "T3")
    assert out.reason == "popping"
    assert out.time < 39 + 2 * every
    assert back.time > 60


@pytest.mark.parametrize("name", ["scalp", "bonn"])
@pytest.mark.parametrize(
    ("rate", "mains", "size", "noise"), [(250, 50, 600, 1.5), (128, 59.95, 40, 0), (500, 60, 5000, 8)]
)
def test_mains_hum_alone_is_no_eeg(name, rate, mains, size, noise):
    eeg = calm(channels=2, rate=rate, duration=60)
    hum = size * np.sin(2 * np.pi * mains * eeg.time) + np.random.default_rng(0).normal(0, noise, eeg.samples.shape)
    assert not watch(Eeg(eeg.samples + hum, rate, eeg.labels), name).of("channel_out")
    eeg.samples[:, eeg.span(40)] = hum[:, eeg.span(40)]
    watched = watch(eeg, name)
    assert watched.faults == BAD_SIGNAL[:1]
    assert {out.reason for out in watched.of("channel_out")} == {"mains hum"}
    assert watched.summary.not_monitored[-1] == pytest.approx((42, 60), abs=2)


@pytest.mark.parametrize("buffer", [12, 32, 128, 1024])
def test_a_buffer_that_repeats_is_a_fault_and_no_alarm(buffer):
    eeg = calm()
    stuck = np.flatnonzero(eeg.span(40, 70))
    eeg.samples[:, stuck] = eeg.samples[:, stuck[0] - buffer + np.arange(len(stuck)) % buffer]
    watched = watch(eeg)
    assert watched.faults == BAD_SIGNAL and not watched.alarms
    assert {(out.reason, 40 < out.time < 42.1) for out in watched.of("channel_out")} == {("repeating", True)}


@pytest.mark.parametrize(
    ("lost", "faults"), [(2, []), (6, [("fault_start", "electrodes"), ("fault_end", "electrodes")])]
)
def test_losing_most_of_the_head_is_a_fault(lost, faults):
    eeg = calm(channels=8)
    eeg.labels = [""] * 8
    eeg.samples[:lost, eeg.span(40, 70)] = 0
    watched = watch(eeg)
    assert watched.faults == faults
    assert watched.missed_later == 0


def test_pops_are_told_at_the_lowest_rate():
    eeg = calm(rate=64, duration=50)
    eeg.row("T3")[:] += eeg.pops(35.2, 50, 1, 500)
    assert [(out.channel, out.reason) for out in watch(eeg).of("channel_out")] == [("T3", "popping")]


@pytest.mark.parametrize("name", ["scalp", "bonn"])
@pytest.mark.parametrize(
    ("start", "end", "spoil"),
    [
        (50.3, 100, lambda x: x + 400),
        (50.3, 100, lambda x: x - 50_000),
        (50.3, 50.32, lambda x: x + 1e6),
        (50.3, 51.3, lambda x: x * 0 + 3200),
        (50.3, 51.8, np.zeros_like),
    ],
    ids=["step", "leap", "glitch", "rail", "flat"],
)
def test_a_transient_is_neither_an_alarm_nor_a_fault(name, start, end, spoil):
    eeg = calm(channels=1)
    eeg.samples[:, eeg.span(start, end)] = spoil(eeg.samples[:, eeg.span(start, end)])
    assert [event.event for event in watch(eeg, name).events] == ["summary"]


def test_a_seizure_is_caught_beside_bad_electrodes():
    eeg = seizing(channels=19)
    eeg.row("O2")[:], eeg.row("F4")[:] = 0, np.nan
    eeg.row("C4")[:] += eeg.pops(1, 100, 0.4, 700)
    watched = watch(eeg)
    (alarm,) = watched.alarms
    assert {out.channel for out in watched.of("channel_out")} == {"O2", "F4", "C4"}
    assert not {"O2", "F4", "C4"} & {site for name in alarm.channels for site in name.split("-")}


def test_the_reference_among_the_channels_keeps_its_derivations():
    eeg = calm(channels=19, duration=40)
    plain = watch(eeg)
    eeg.samples -= eeg.row("Cz").copy()
    watched = watch(eeg)
    note, _ = watched.events
    assert note.message.startswith("Cz is flat from the start")
    assert watched.verdicts[-1].scores == pytest.approx(plain.verdicts[-1].scores, abs=0.02)


def test_a_midline_electrode_that_goes_flat_later_is_no_reference():
    eeg = calm(channels=19, duration=40)
    eeg.row("Cz")[eeg.span(10)] = 0
    out, _ = watch(eeg).events
    assert (out.channel, out.reason) == ("Cz", "flat")


@pytest.mark.parametrize("clonic", [False, True])
def test_a_seizure_full_of_muscle_is_no_bad_signal(clonic):
    eeg = seizing(rate=256)
    muscle = sosfilt(butter(4, 30, "high", fs=256, output="sos"), np.random.default_rng(0).normal(0, 400, (4, 25600)))
    eeg.samples += muscle * eeg.span(43, 85) * (np.sin(2 * np.pi * 3 * eeg.time) > 0.3 if clonic else 1)
    eeg.samples = eeg.samples.clip(-800, 800)
    watched = watch(eeg)
    assert len(watched.alarms) == 1
    assert not watched.of("channel_out", "fault_start")


@pytest.mark.parametrize("rate", [64, 128, 256])
@pytest.mark.parametrize("rail", [40, 100])
def test_a_clipped_seizure_is_no_bad_signal(rate, rail):
    eeg = seizing(channels=1, rate=rate)
    eeg.samples = 4 * eeg.samples.clip(-rail, rail)
    watched = watch(eeg)
    assert len(watched.alarms) == 1
    assert not watched.of("channel_out", "fault_start")


@pytest.mark.parametrize("rate", [64, 100, 256, 1000])
@pytest.mark.parametrize("spike_s", [0.008, 0.02])
def test_spike_and_wave_is_not_popping(rate, spike_s):
    eeg = calm(channels=1, rate=rate, duration=20)
    cycle = eeg.time % (1 / 3)
    eeg.samples += 600 * np.exp(-0.5 * ((cycle - 0.06) / spike_s) ** 2)
    eeg.samples += 400 * np.exp(-0.5 * ((cycle - 0.2) / 0.04) ** 2)
    assert not watch(eeg).of("channel_out")


def test_real_seizures_are_no_bad_signal_even_when_clipped(data):
    for path in sorted((data / "scalp-extra").glob("chb*.edf")):
        eeg = recorded(path)
        for samples in (eeg.samples, 2 * eeg.samples.clip(-200, 200)):
            assert not watch(Eeg(samples, eeg.rate, eeg.labels)).of("channel_out"), path.name
