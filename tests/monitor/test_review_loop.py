"""From marks on the page, through `ictal train`, to a model that behaves differently."""

import pytest
from scipy.special import logit

from ictal.channels.options import SourceOptions
from ictal.cli import main
from ictal.detector.detector import Detector
from ictal.evaluation.corpus import load_corpus
from ictal.model.file import load_model
from ictal.replay.simulator import Simulation
from tests.monitor.bedside import Bedside, samples_of

NIGHT = Simulation(sampling_rate=128, channels=5, ecg=False, duration=200, seizures=((80, 120),))
CALM = Simulation(sampling_rate=128, channels=5, ecg=False, duration=200, seizures=())


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ICTAL_CACHE", str(tmp_path / "cache"))


def peak(model, samples):
    """How far the highest score lies above the threshold, in log-odds."""
    detector = Detector(load_model(model), NIGHT.sampling_rate, NIGHT.layout.channels)
    detector.push(samples)
    return logit(max(verdict.score for verdict in detector.verdicts)) - logit(detector.threshold)


def train(bed, out):
    return main(["train", str(bed.folder.path), "--base", "scalp", "--out", str(out)])


def test_an_alarm_marked_false_scores_lower_next_time(tmp_path, capsys):
    with Bedside(tmp_path, NIGHT, model=load_model("scalp")) as bed:
        bed.play_until(200)
        (alarm,) = (entry for entry in bed.json("events") if entry["kind"] == "alarm")
        assert train(bed, tmp_path / "early.json") == 1
        assert "nobody has reviewed" in capsys.readouterr().err
        bed.ask("api/mark", {"verdict": "false", "onset": alarm["time"]})

    (clip,) = load_corpus([str(bed.folder.path)], SourceOptions(), print)
    ((start, end),) = clip.reviewed
    assert clip.seizures == () and start == pytest.approx(60, abs=0.1) and end < clip.open().duration - 30
    assert train(bed, tmp_path / "bed.json") == 0
    assert peak(tmp_path / "bed.json", bed.samples) < peak("scalp", bed.samples) - 1


def test_a_missed_seizure_scores_higher_next_time_and_calm_stays_calm(tmp_path):
    calm = samples_of(CALM)
    faint = calm + 0.2 * (samples_of(NIGHT) - calm)
    with Bedside(tmp_path, NIGHT, model=load_model("scalp"), samples=faint) as bed:
        bed.play_until(200)
        bed.ask("api/mark", {"verdict": "missed", "onset": 80, "end": 120})

    assert train(bed, tmp_path / "bed.json") == 0
    assert peak(tmp_path / "bed.json", faint) > peak("scalp", faint) + 1
    assert peak(tmp_path / "bed.json", calm) < 0
