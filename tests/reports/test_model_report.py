import os
import re

import numpy as np
import pytest
from joblib import parallel_config
from msgspec.structs import replace

import ictal
from ictal.evaluation.figures import Confusion, Estimate, SegmentResult, SetCount
from ictal.evaluation.metrics import assess_alarms
from ictal.evaluation.results import Evaluation
from ictal.reports.charts import GRID
from ictal.reports.mistakes import illustrated
from ictal.reports.model_report import write_evaluation_report, write_training_report
from tests.reports.reading import Report
from tests.training.made import trace, write_bonn, write_recording

MARKUP = '<img src=x onerror="alert(1)">'


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return ictal.train(write_bonn(tmp_path_factory.mktemp("bonn"), S=5, Z=5), folds=0, name=MARKUP, progress=False)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    write_recording(folder, "p1", 200, [(30, 60)], marked=[(130, 170)], labels=("F3-C3", "F4-C4"))
    write_recording(folder, "p2", 30, []).with_name("sub-p2_run-0_events.tsv").unlink()
    return folder


def opened(path):
    report = Report(path)
    assert report.is_self_contained() and "img" not in dict(report.tags) and MARKUP in report.text
    assert os.name == "nt" or path.stat().st_mode & 0o077 == 0
    return report


def report_of(tmp_path, model, result, **more):
    evaluation = Evaluation(name=model.name, model=model, result=result, method="Ten folds.", **more)
    write_training_report(tmp_path / "model.html", evaluation)
    return opened(tmp_path / "model.html")


def curves(report):
    """Each line as shares of its chart's width and height."""
    steps = (np.array(re.findall(r"-?\d+", path["d"]), int).reshape(-1, 2) for path in report.having("path", ""))
    return [np.abs(line.cumsum(axis=0)[1:] / GRID - [0, 1]).round(2).tolist() for line in steps]


def test_segments_get_a_roc_a_learning_curve_and_a_confusion_matrix(tmp_path, model):
    result = SegmentResult(
        sensitivity=Estimate(0.9, 0.8, 0.95),
        specificity=Estimate(0.98, None, None),
        accuracy=None,
        confusion=Confusion(true_positives=90, false_negatives=10, false_positives=8, true_negatives=392),
        sets={MARKUP: SetCount(500, 98)},
        auc=0.94,
        roc=((0, 0), (0.02, 0.9), (1, 1)),
    )
    report = report_of(tmp_path, model, result, history=(0.5, 0.4, 0.2, 0.1, 0.1), notes=("These were training data.",))
    roc, learning = curves(report)
    assert roc == [[0, 0], [0.02, 0.9], [1, 1]]
    assert learning == [[0.2, 1], [0.4, 0.8], [0.6, 0.4], [0.8, 0.2], [1, 0.2]]
    assert "Alarm No alarm Seizure 90 10 No seizure 8 392" in report.text
    assert "90.0 % 95 % interval: 80.0 % to 95.0 %" in report.text and "These were training data." in report.text


def test_recordings_get_sensitivity_against_false_alarms(tmp_path, model):
    peaks = {(1005, 1050): 0.95, (2005, 2050): 0.6, (5000, 5010): 0.7}
    made = trace(peaks, [(1000, 1060), (2000, 2060)], duration=8 * 3600 + 143.6, person=MARKUP)
    report = report_of(tmp_path, model, assess_alarms([made], model))
    (curve,) = curves(report)
    assert list(dict.fromkeys(map(tuple, curve))) == [(0.58, 1), (0.58, 0.5), (0, 0.5), (0, 0)]
    assert "False alarms a day 3.0" in report.text and "Learning curve" not in report.text


def test_the_curve_ends_where_a_lower_threshold_would_only_lose_seizures(tmp_path, model):
    made = trace({(900, 1005): 0.03, (1005, 1050): 0.95}, [(1000, 1060)], duration=8 * 3600)
    result = assess_alarms([made], model)
    (curve,) = curves(report_of(tmp_path, model, result))
    assert (result.curve[0].caught, result.curve[0].false_alarms) == (0, 1)
    assert list(dict.fromkeys(map(tuple, curve))) == [(0, 1), (0, 0)]


def test_a_model_with_nothing_held_out_shows_no_figures(tmp_path, model):
    text = report_of(tmp_path, model, None).text
    assert "Sensitivity" not in text and "Errors" not in text and "log-odds" in text


def test_each_error_has_its_eeg_and_score_what_was_left_out_is_named_and_the_trees_come_last(tmp_path, model, corpus):
    figures = ictal.evaluate(corpus, model, progress=False)
    report = opened(write_evaluation_report(tmp_path, figures))
    assert len(report.having("details", "mistake")) == len(report.having("path", "score")) == 2
    assert len(report.having("figure", "eeg")) >= 2 and "F4-C4" in report.text
    order = [
        "False alarm at 0:00:",
        "Missed at 0:02:10",
        "Left out (1)",
        "sub-p2_run-0_eeg.edf",
        "The trees",
        "log-odds",
    ]
    assert [report.text.index(words) for words in order] == sorted(report.text.index(words) for words in order)
    assert "open" not in report.having("details", "trees")[0]
    false, missed = illustrated(figures, most=1)
    assert missed.pages and not false.pages and "Only 1" in false.remark


def test_a_comparison_shows_what_each_caught_alone_and_replaces_no_earlier_report(tmp_path, model, corpus):
    (tmp_path / "evaluation.html").write_text("earlier")
    eager = replace(model, name="eager", thresholds=replace(model.thresholds, normal=1e-12))
    with parallel_config(backend="threading"):
        both = ictal.evaluate([write_recording(tmp_path, "p3", 99, [(60, 90)]), corpus], [model, eager], progress=False)
    assert [write_evaluation_report(tmp_path, both).name for _ in "ab"] == ["evaluation-2.html", "evaluation-3.html"]
    assert (tmp_path / "evaluation.html").read_text() == "earlier"
    assert (
        f"Caught only by Missed by At Recording {MARKUP} eager 0:01:00" in opened(tmp_path / "evaluation-2.html").text
    )
    assert Report(tmp_path / "evaluation-3.html").having("path", "detector-1")
