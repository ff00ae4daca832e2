"""A source that carries no EEG on any channel, as the detector's events show it."""

import numpy as np
import pytest

import ictal
from tests.stream.watching import Eeg, calm, seizing, watch

BAD_SIGNAL = [("fault_start", "bad_signal"), ("fault_end", "bad_signal")]


def unplugged(eeg, start, end, noise):
    dead = eeg.span(start, end)
    eeg.samples[:, dead] = np.random.default_rng(0).normal(0, noise, eeg.samples[:, dead].shape)
    return eeg


@pytest.mark.parametrize("name", ["scalp", "bonn"])
@pytest.mark.parametrize(("channels", "rate", "noise"), [(1, 64, 1.5), (4, 128, 0.6), (4, 500, 2)])
def test_an_amplifiers_noise_is_no_eeg(name, channels, rate, noise):
    eeg = unplugged(calm(channels=channels, rate=rate), 30, 80, noise)
    watched = watch(eeg, name)
    assert watched.faults == BAD_SIGNAL and not watched.alarms
    assert {out.reason for out in watched.of("channel_out")} == {"only noise"}
    assert watched.summary.not_monitored[1:] == (pytest.approx((45, 80), abs=2),)
    assert watch(eeg, name, cuts=range(0, 100 * rate, 777)).events == watched.events


def test_an_eeg_that_is_as_small_as_noise_is_still_watched():
    eeg = calm()
    eeg.samples *= 1 / eeg.samples.std()
    assert [event.event for event in watch(eeg).events] == ["summary"]


def test_a_seizure_that_rises_out_of_noise_is_caught_as_soon():
    (plain,), (after_noise,) = (
        watch(eeg).alarms
        for eeg in (seizing(seizures=((60, 95),)), unplugged(seizing(seizures=((60, 95),)), 30, 60, 0.6))
    )
    assert 60 < after_noise.time <= plain.time + 1


@pytest.mark.parametrize("fill", ["last", "zeros"])
@pytest.mark.parametrize(("lost", "every"), [(12, 60), (80, 700)])
def test_a_dropout_that_the_recorder_has_filled_counts_like_one_without_values(fill, lost, every):
    eeg, empty = (calm(rate=256) for _ in range(2))
    samples = np.arange(eeg.samples.shape[1])
    dropped = eeg.span(10, 90) & (samples % every < lost)
    eeg.samples = (
        eeg.samples[:, np.maximum.accumulate(samples * ~dropped)] if fill == "last" else eeg.samples * ~dropped
    )
    empty.samples[:, dropped] = np.nan
    filled, expected = watch(eeg), watch(empty)
    assert filled.faults and set(filled.faults) == set(expected.faults)
    assert filled.summary.monitored == pytest.approx(expected.summary.monitored, abs=3)
    assert watch(eeg, cuts=range(0, len(samples), 333)).events == filled.events


def test_a_source_that_repeats_each_sample_has_no_dropouts():
    eeg = calm(rate=128, duration=40)
    eeg.samples, eeg.rate = eeg.samples.repeat(8, axis=1), 1024
    assert [event.event for event in watch(eeg).events] == ["summary"]


def test_a_coarse_converter_makes_no_dropouts():
    eeg = calm(channels=1, duration=40)
    eeg.samples = 16 * (eeg.samples / 16).round()
    assert [event.event for event in watch(eeg).events] == ["summary"]


def test_a_masked_sample_is_a_missing_one():
    eeg = calm(duration=40)
    missing = np.broadcast_to(eeg.span(20, 30), eeg.samples.shape)
    masked, empty = np.ma.array(eeg.samples.round().astype(np.int16), mask=missing), eeg.samples.round()
    empty[missing] = np.nan
    for events in (lambda x: watch(Eeg(x, 128, eeg.labels)).events, lambda x: ictal.detect(x, rate=128)):
        assert events(masked) == events(empty)
        assert events(masked)[-1].monitored < 30
