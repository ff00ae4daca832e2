import re

import numpy as np
from msgspec.structs import replace

from ictal.evaluation import results
from ictal.evaluation.results import Assessment, Estimate, OperatingPoint
from ictal.reports.charts import GRID
from ictal.reports.model_report import write_model_report
from tests.monitor.bedside import LOUD, MARKUP
from tests.reports.reading import Report


def report_of(tmp_path, result, **more):
    assessment = Assessment(model=replace(LOUD, name=MARKUP), result=result, method="Ten folds.", **more)
    write_model_report(tmp_path / "model.html", assessment)
    report = Report(tmp_path / "model.html")
    assert report.is_self_contained() and "img" not in dict(report.tags)
    assert "log-odds" in report.text and "amplitude2" in report.text
    return report


def curves(report):
    """Each line as shares of its chart's width and height."""
    steps = (np.array(re.findall(r"-?\d+", path["d"]), int).reshape(-1, 2) for path in report.having("path", ""))
    return [np.abs(line.cumsum(axis=0)[1:] / GRID - [0, 1]).round(2).tolist() for line in steps]


def test_segments_get_a_roc_a_learning_curve_and_a_confusion_matrix(tmp_path):
    result = results.SegmentResult(
        sensitivity=Estimate(0.9, 0.8, 0.95),
        specificity=Estimate(0.98, None, None),
        accuracy=None,
        confusion=results.Confusion(true_positives=90, false_negatives=10, false_positives=8, true_negatives=392),
        sets={MARKUP: results.SetCount(500, 98)},
        auc=0.94,
        roc=((0, 0), (0.02, 0.9), (1, 1)),
    )
    report = report_of(tmp_path, result, history=(0.5, 0.4, 0.2, 0.1, 0.1), notes=("These were training data.",))
    roc, learning = curves(report)
    assert roc == [[0, 0], [0.02, 0.9], [1, 1]]
    assert learning == [[0.2, 1], [0.4, 0.8], [0.6, 0.4], [0.8, 0.2], [1, 0.2]]
    assert "Alarm No alarm Seizure 90 10 No seizure 8 392" in report.text
    assert "90.0 % 95 % interval: 80.0 % to 95.0 %" in report.text and "These were training data." in report.text


def test_recordings_get_sensitivity_against_false_alarms(tmp_path):
    figures = results.Figures(
        recordings=2,
        seizures=4,
        caught=3,
        repeats=0,
        false_alarms=1,
        hours=8,
        coverage=1,
        sensitivity=Estimate(0.75, 0.2, 1),
        false_alarms_per_day=Estimate(3, 0.1, 17),
        latency_s=None,
    )
    high, normal, low = (
        OperatingPoint(threshold=threshold, sensitivity=sensitivity, false_alarms_per_day=rate, latency_s=None)
        for threshold, sensitivity, rate in ((0.1, 1, 30), (0.5, 0.75, 3), (0.9, 0.25, 0))
    )
    result = results.AlarmResult(
        overall=figures,
        multichannel=None,
        sets={"ward": figures},
        people={MARKUP: figures},
        szcore={},
        settings={"low": low, "normal": normal, "high": high},
        curve=(),
    )
    report = report_of(tmp_path, result)
    assert curves(report) == [[[1, 1], [0.4, 0.75], [0, 0.25]]]
    assert "False alarms a day 3.0" in report.text and "Learning curve" not in report.text


def test_a_model_with_nothing_held_out_shows_no_figures(tmp_path):
    assert "Sensitivity" not in report_of(tmp_path, None).text
