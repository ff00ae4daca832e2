import matplotlib.pyplot as plt
import mne
import numpy as np
import pytest

import ictal
from ictal.replay.simulator import Simulation
from tests.io.builders import write_edf

SIMULATION = Simulation(channels=6, sampling_rate=128, duration=160, seizures=((60, 100),))


@pytest.fixture(scope="module")
def samples():
    return SIMULATION.samples().astype(float)


@pytest.fixture(scope="module")
def result(samples):
    return ictal.analyze(samples, sampling_rate=128, channels=SIMULATION.labels)


def test_the_tables_hold_the_seizure_and_the_detectors_own_scores(result, samples):
    [seizure] = result.seizures.itertuples()
    assert list(result.seizures) == ["onset", "offset", "duration", "channels", "score"]
    assert abs(seizure.onset - 60) < 8 and abs(seizure.offset - 100) < 15
    assert seizure.duration == seizure.offset - seizure.onset and set(seizure.channels) <= set(result.scores)

    detector = ictal.Detector(ictal.load_model("scalp"), 128, SIMULATION.labels)
    detector.push(samples)
    assert list(result.scores) == ["score", *detector.derivations]
    assert result.scores.index.tolist() == [verdict.time for verdict in detector.verdicts]
    expected = [[verdict.score, *verdict.scores.values()] for verdict in detector.verdicts]
    np.testing.assert_allclose(result.scores, expected, rtol=1e-6)
    assert "1 seizure" in repr(result) and "scalp" in repr(result)


def test_an_array_a_raw_and_a_file_agree(result, samples, tmp_path):
    raw = mne.io.RawArray(samples * 1e-6, mne.create_info(SIMULATION.labels, 128, ["eeg"] * 6 + ["ecg"]), verbose=False)
    path = write_edf(tmp_path / "a.edf", *zip(SIMULATION.labels, samples, [128] * 7, strict=True))
    in_volts = ictal.analyze(samples * 1e-6, sampling_rate=128, channels=SIMULATION.labels)
    for other in (ictal.analyze(raw), ictal.analyze(path), in_volts):
        np.testing.assert_allclose(other.seizures[["onset", "offset"]], result.seizures[["onset", "offset"]], atol=1.1)
    assert "volts" in repr(in_volts)


def test_annotations_fall_on_the_same_samples_of_a_cropped_raw(samples):
    info = mne.create_info(SIMULATION.labels, 128, ["eeg"] * 6 + ["ecg"])
    raw = mne.io.RawArray(samples * 1e-6, info, verbose=False).set_meas_date(1e9).crop(10)
    found = ictal.analyze(raw)
    raw.set_annotations(found.to_annotations())
    [onset] = raw.annotations.onset[raw.annotations.description == "seizure"]
    assert onset - raw.first_time == pytest.approx(found.seizures.onset[0], abs=1e-3)
    unmonitored = raw.annotations.duration[raw.annotations.description == "not monitored"].sum()
    assert unmonitored == pytest.approx(found.summary.duration - found.summary.monitored, abs=0.01)


def test_the_beats_are_those_of_the_simulated_heart(result):
    assert np.median(60 / np.diff(result.beats[result.beats < 55])) == pytest.approx(68, abs=2)


@pytest.mark.parametrize("seconds", [1, 40])
def test_a_recording_without_seizures_has_empty_tables_and_a_plot(samples, seconds):
    found = ictal.analyze(samples[0, : 128 * seconds], sampling_rate=128, channels=[r"$\bad$"], eeg="1")
    assert found.seizures.empty and found.seizures.onset.dtype == float and not len(found.beats)
    assert found.scores.empty == (seconds == 1)
    figure = found.plot()
    figure.canvas.draw()
    assert [label.get_text() for label in figure.axes[1].get_yticklabels()] == [r"$\bad$"]
    plt.close(figure)


def test_the_plot_shades_the_seizure(result):
    figure = result.plot()
    [shade] = [patch for patch in figure.axes[0].patches if patch.get_label() == "seizure"]
    assert (shade.get_x(), shade.get_width()) == pytest.approx(result.seizures[["onset", "duration"]].iloc[0].tolist())
    plt.close(figure)


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (np.zeros((2, 500)), {}, "sampling_rate"),
        (np.zeros((500, 2)), {"sampling_rate": 128}, "transpose"),
        (np.zeros((2, 500)), {"sampling_rate": 128, "channels": ["Cz"]}, "one for each row"),
        (np.zeros((2, 2, 500)), {"sampling_rate": 128}, "shape"),
        (np.zeros((2, 0)), {"sampling_rate": 128}, "no samples"),
        (np.zeros((2, 500)), {"sampling_rate": 128, "threshold": 2}, "between 0 and 1"),
        ({"Cz": [1]}, {}, "dict"),
        ("night.edf", {"channels": ["Cz"]}, "eeg="),
    ],
)
def test_bad_input_names_its_remedy(source, options, words):
    with pytest.raises(ictal.InputError, match=words):
        ictal.analyze(source, **options)
