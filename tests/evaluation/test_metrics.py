from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from ictal.evaluation.metrics import alarm_mistakes, assess_alarms, assess_segments, caveats
from ictal.evaluation.tables import headline_table, threshold_table
from ictal.model.file import load_model
from ictal.model.recipe import AlarmRule
from tests.training.made import trace


def segments(sets, scores):
    return [
        replace(
            trace({(24, 25): score}, [(0, 25)] * (name == "S"), duration=25, dataset=name),
            raised=[(24, 25)] * (score >= 0.5),
        )
        for name, score in zip(sets, map(float, scores), strict=True)
    ]


def test_figures_for_files_match_scikit_learns():
    rng = np.random.default_rng(0)
    sets = rng.choice(list("SZN"), 200).tolist()
    truth = np.array(sets) == "S"
    scores = np.round(0.3 * truth + 0.7 * rng.random(200), 1)  # with many ties
    result = assess_segments(segments(sets, scores))

    (quiet, false), (missed, caught) = metrics.confusion_matrix(truth, scores >= 0.5)
    assert tuple(vars(result.confusion).values()) == (caught, missed, false, quiet)
    assert result.sensitivity.value == metrics.recall_score(truth, scores >= 0.5)
    assert result.specificity.value == metrics.recall_score(~truth, scores < 0.5)
    assert result.accuracy.value == metrics.accuracy_score(truth, scores >= 0.5)
    assert result.auc == pytest.approx(metrics.roc_auc_score(truth, scores))
    assert np.allclose(np.transpose(result.roc), metrics.roc_curve(truth, scores, drop_intermediate=False)[:2])
    assert result.sets["Z"].alarms + result.sets["N"].alarms == false


def test_many_segments_of_few_people_are_no_surer_than_those_people():
    traces = segments("S" * 200, [0.1] * 50 + [0.9] * 150)

    def lowest(known):
        people = [replace(t.recording, person=str(n // 50), person_known=known) for n, t in enumerate(traces)]
        return assess_segments([replace(t, recording=p) for t, p in zip(traces, people, strict=True)]).sensitivity.low

    assert (lowest(True), lowest(False)) == (0.25, pytest.approx(0.684, abs=0.001))


def test_files_of_one_class_have_no_sensitivity_and_no_curve():
    result = assess_segments(segments("ZZ", [0.1, 0.9]))
    assert (result.sensitivity, result.auc, result.roc, result.specificity.value) == (None, None, (), 0.5)


@pytest.fixture(scope="module")
def result():
    traces = [
        trace({(1004, 1060): 0.95, (2000, 2010): 0.6}, [(1000, 1060)], person="1", dataset="ward", derivations=18),
        trace({(1008, 1060): 0.3}, [(1000, 1060)], person="2", dataset="ward", derivations=18),
        trace({(500, 510): 0.6, (900, 910): 0.6}, person="1", dataset="home"),
    ]
    return assess_alarms(traces, load_model("bonn"))


def test_alarms_are_counted_by_set_and_person_with_multichannel_apart(result):
    def counts(figures):
        return figures.seizures, figures.caught, figures.false_alarms

    assert counts(result.overall) == (2, 1, 3)
    assert counts(result.multichannel) == counts(result.sets["ward"]) == (2, 1, 1)
    assert {name: counts(figures) for name, figures in result.people.items()} == {
        "home/1": (0, 0, 2),
        "ward/1": (1, 1, 1),
        "ward/2": (1, 0, 0),
    }
    assert result.overall.false_alarms_per_day.value == pytest.approx(24 * 3 / result.overall.hours)


def test_each_sensitivity_is_a_point_of_its_own(result):
    assert [point.sensitivity for point in result.settings.values()] == [0.5, 0.5, 1]
    assert result.settings["low"].false_alarms_per_day == 0
    assert (result.curve[0].sensitivity, result.curve[-1].sensitivity) == (1, 0)


def test_reviewed_clips_come_with_a_warning_that_their_rate_is_no_nights():
    assert caveats([trace({})]) == []
    assert "1 of the recordings are clips" in caveats([trace({}), trace({}, reviewed=((100, 160),))])[0]


def test_the_errors_are_those_that_the_figures_count():
    peaks = {(100, 110): 0.6, (150, 160): 0.7, (900, 1400): 0.9, (2005, 2030): 0.3, (3005, 3030): 0.9}
    made = [trace(peaks, [(1300, 1350), (2000, 2040), (3000, 3040)])]
    mistakes = list(alarm_mistakes(made, AlarmRule()))
    assert [(it.kind, it.time, it.score, it.note) for it in mistakes] == [
        ("false", 100, 0.6, ""),
        ("false", 900, 0.9, ""),
        ("false", 1200, 0.9, "the alarm stayed on"),
        ("missed", 1300, 0.9, "an earlier alarm was still on"),
        ("missed", 2000, 0.3, ""),
    ]
    overall = assess_alarms(made, load_model("bonn")).overall
    assert (overall.false_alarms, overall.seizures - overall.caught) == (3, 2)


@pytest.mark.parametrize("short", [{"duration": 200}, {"duration": 9000, "reviewed": ((90, 6000),)}])
def test_minutes_of_eeg_and_reviewed_clips_get_a_count_and_no_rate(short):
    result = assess_alarms([trace({(100, 110): 0.6}, **short)], load_model("bonn"))
    shown = {name: value for name, value, _ in headline_table(result).rows}
    assert shown["False alarms"].startswith("1 in ") and "False alarms a day" not in shown
    assert {row[-1] for row in threshold_table(result).rows} == {"-"}


def test_clips_add_their_false_alarms_to_the_count_but_not_to_the_rate():
    night, clip = trace({(100, 110): 0.6}, duration=86423.6), trace({(100, 110): 0.6}, reviewed=((90, 143),))
    overall = assess_alarms([night, clip], load_model("bonn")).overall
    assert (overall.false_alarms, overall.false_alarms_per_day.value) == (2, pytest.approx(1))


def test_a_night_that_was_looked_through_from_end_to_end_has_a_rate():
    night = trace({(100, 110): 0.6}, duration=43223.6, reviewed=((0, 5000), (5060, 43223.6)))
    assert assess_alarms([night], load_model("bonn")).overall.false_alarms_per_day.value == pytest.approx(2, rel=0.01)
    assert caveats([night]) == []
