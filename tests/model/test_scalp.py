"""What the shipped `scalp` must make of signals that were not made by its training's simulations."""

import numpy as np
import pytest
from scipy.signal import butter, sawtooth, sosfilt

import ictal
from ictal.replay.simulator import Simulation

RATE, SCALP = 128, ictal.load_model("scalp")


def simulated(channels=19, seizures=(), duration=90, seed=0):
    simulation = Simulation(
        channels=channels, sampling_rate=RATE, duration=duration, seizures=seizures, seed=seed, ecg=False
    )
    return simulation.samples(), [channel.label for channel in simulation.layout.channels]


def alarms(eeg, labels):
    return [event for event in ictal.Detector(SCALP, RATE, labels).push(eeg) if event.event == "seizure_start"]


def spike_wave(samples, start, end):
    """Three a second, with a peak of about 1."""
    time = np.arange(samples) / RATE
    wave = 0.6 * np.sin(2 * np.pi * 3 * time) - np.maximum(sawtooth(2 * np.pi * 3 * time, 0.5) - 0.8, 0) * 6
    return wave * ((time >= start) & (time < end))


@pytest.mark.parametrize("gain", [0.5, 1, 2])
@pytest.mark.parametrize("channels", [1, 19])
def test_a_focal_seizure_raises_one_prompt_alarm_at_any_gain(channels, gain):
    eeg, labels = simulated(channels, ((50, 90),))
    (alarm,) = alarms(gain * eeg, labels)
    assert 50 < alarm.time < 62
    assert len(alarm.drivers) == 5 and "alone" not in [driver.input for driver in alarm.drivers]


@pytest.mark.parametrize("onset", [0, 1, 3, 50])
def test_generalised_spike_wave_needs_no_lead_in(onset):
    eeg, labels = simulated()
    eeg += np.random.default_rng(0).uniform(80, 300, (19, 1)) * spike_wave(eeg.shape[1], onset, onset + 15)
    (alarm,) = alarms(eeg, labels)
    assert onset < alarm.time < onset + 12


def test_two_seizing_derivations_among_64_are_found_and_named():
    eeg, _ = simulated(64)
    eeg[[30, 31]] += 150 * spike_wave(eeg.shape[1], 50, 80)
    (alarm,) = alarms(eeg, [f"E{number}" for number in range(1, 65)])
    assert set(alarm.channels[:2]) == {"E31", "E32"}


@pytest.mark.parametrize("seed", range(3))
def test_a_clenched_jaw_raises_no_alarm(seed):
    eeg, labels = simulated(seed=seed)
    temples = [row for row, label in enumerate(labels) if label in ("F7", "F8", "T3", "T4", "T5", "T6")]
    noise = np.random.default_rng(seed).normal(0, 60, (len(temples), 15 * RATE))
    eeg[temples, 55 * RATE : 70 * RATE] += sosfilt(butter(2, 25, "highpass", fs=RATE, output="sos"), noise)
    assert not alarms(eeg, labels)


def test_a_seam_between_two_backgrounds_raises_no_alarm():
    (first, labels), (second, _) = simulated(duration=59), simulated(duration=40, seed=1)
    assert not alarms(np.concatenate([first, 1.5 * second + 100], axis=1), labels)
