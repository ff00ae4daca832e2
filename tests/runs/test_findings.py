import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.runs.alarms import Alarms
from ictal.runs.findings import findings, seizure_free
from ictal.runs.marks import Mark
from ictal.spans import overlap, total
from tests.runs.made import alarm


def find(alarms, *marks):
    return findings(Alarms(event for times in alarms for event in alarm(*times)), [Mark(*mark) for mark in marks], 5000)


def listed(alarms, *marks):
    return [(finding.review, *finding.span) for finding in find(alarms, *marks)]


@pytest.mark.parametrize(
    ("alarms", "marks", "expected"),
    [
        ([(100, 130)], [], [("unreviewed", 100, 130)]),
        ([(100, 110, 125, 135)], [("false", 125, 135)], [("unreviewed", 100, 110), ("false", 125, 135)]),
        # One seizure counts once, however many marks and detections it has.
        ([(100, 130)], [("real", 100, 130), ("missed", 120, 150)], [("real", 100, 150)]),
        ([(100, 130), (160, 190)], [("real", 95, 200)], [("real", 95, 200)]),
        ([], [("missed", 140, 150), ("missed", 140.4, 155)], [("missed", 140, 155)]),
        # A second replay raises other alarms.
        ([], [("real", 100, 130), ("false", 300, 330)], [("missed", 100, 130)]),
        ([(135, 160)], [("missed", 140, 150)], [("real", 140, 150)]),
        ([(290, 360)], [("false", 300, 330)], [("false", 290, 360)]),
        ([(290, 360)], [("unsure", 300, 330)], [("unsure", 300, 330)]),
        # But a false mark never hides an alarm that is mostly about other EEG.
        ([(290, 900)], [("false", 300, 330)], [("unreviewed", 290, 900)]),
        ([(300, 900)], [("false", 300, 330)], [("false", 300, 330), ("unreviewed", 330, 900)]),
        ([(300, 900)], [("false", 300, 330), ("false", 300, 900)], [("false", 300, 900)]),
        # Nor does any other verdict cover what nobody saw, unless the reader cut it off.
        ([(290, 900)], [("real", 300, 330)], [("real", 300, 330), ("unreviewed", 330, 900)]),
        ([(100, 340)], [("unsure", 300, 330)], [("unreviewed", 100, 300), ("unsure", 300, 330)]),
        ([(290, 900)], [("real", 300, 330), ("real", 330, 900)], [("real", 300, 900)]),
        ([(290, 900)], [("real", 300, 330), ("false", 330, 900)], [("real", 300, 330), ("false", 330, 900)]),
        ([(290, 900)], [("real", 300, 330), ("trimmed", 330, 900)], [("real", 300, 330)]),
        ([(325, 360)], [("false", 300, 330)], [("unreviewed", 325, 360)]),
        ([(100, 130)], [("clear", 0, 500)], [("unreviewed", 100, 130)]),
        ([(100, 130)], [("false", 100, 130), ("missed", 120, 140)], [("false", 100, 130), ("missed", 120, 140)]),
        # A real mark with no end takes its alarm's, also when the onset was copied from a report.
        ([(100.4, 110, 125, 135)], [("real", 100, None)], [("real", 100.4, 110), ("real", 125, 135)]),
        ([(100,)], [("real", 100, None)], [("real", 100, 5000)]),
    ],
)
def test_marks_are_matched_to_whatever_alarms_there_are(alarms, marks, expected):
    assert listed(alarms, *marks) == expected


def test_the_detector_s_own_times_and_a_note_stay_beside_a_correction():
    (finding,) = find([(100, 130)], ("real", 95, 140, "left arm"), ("note", 100, 130, "see video"))
    assert (finding.span, finding.detected, finding.note) == ((95, 140), (100, 130), "left arm; see video")


@pytest.mark.parametrize("stored", [None, Mark("false", 100, 103)])
def test_a_false_alarm_that_rose_after_its_brief_event_is_free_of_seizures_when_it_rose(stored):
    (unmarked,) = find([(100, 103)])
    marks = [stored or unmarked.marked("false")]
    found = findings(Alarms(alarm(100, 103)), marks, 5000)
    assert [finding.review for finding in found] == ["false"] and seizure_free(found, marks) == [(100, 109)]


def test_a_stretch_that_was_looked_through_is_free_but_for_seizures_and_open_questions():
    marks = [Mark("clear", 0, 500), Mark("missed", 50, 60), Mark("unsure", 200, 210), Mark("false", 300, 330)]
    found = findings(Alarms([*alarm(100, 130), *alarm(300, 330)]), marks, 5000)
    assert seizure_free(found, marks) == [(0, 50), (60, 100), (130, 200), (210, 500)]


SPANS = st.tuples(st.integers(0, 400), st.integers(1, 90)).map(lambda drawn: (drawn[0], sum(drawn)))


@given(st.lists(st.tuples(st.sampled_from(["real", "missed", "false", "unsure", "clear"]), SPANS), max_size=8))
def test_no_marks_can_lose_a_detection_or_a_marked_seizure(drawn):
    marks = [Mark(verdict, *span) for verdict, span in drawn]
    found = findings(Alarms([*alarm(100, 130), *alarm(200, 210, 225, 235)]), marks, 5000)
    assert {detection.onset for finding in found for detection in finding.detections} == {100, 200, 225}
    confirmed = [finding.span for finding in found if finding.review in ("real", "missed")]
    marked = [mark.span for mark in marks if mark.is_seizure]
    assert sum(end - onset for onset, end in confirmed) == total(marked)
    assert not any(overlap(span, marked) for span in seizure_free(found, marks))
