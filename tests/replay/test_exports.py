from datetime import datetime

import mne
import pyedflib
import pytest
from epilepsy2bids.annotations import Annotations
from timescoring.annotations import Annotation
from timescoring.scoring import EventScoring

from ictal.events import FaultEnd, FaultStart, SeizureEnd, SeizureStart, Summary
from ictal.replay.exports import annotations, szcore_rows, write_annotations, write_szcore
from ictal.runs.alarms import Alarms
from ictal.runs.findings import findings

STARTED = datetime(2020, 1, 2, 3, 4, 5, 250_000)
EVENTS = [
    FaultStart(source="a", time=20, kind="gap", message=""),
    FaultEnd(source="a", time=50, kind="gap", message=""),
    SeizureStart(source="a", time=110, onset=100.5, channels=('=HYPERLINK("x")', "F7\tT3", "@a,=b"), score=0.9),
    SeizureEnd(source="a", time=150, reason="ended", onset=100.5, offset=140),
    Summary(source="a", time=600, duration=600, monitored=570, seizures=1, channels=(), not_monitored=((20, 50),)),
]
QUIET = [Summary(source="a", time=600, duration=600, monitored=600, seizures=0, channels=())]


def test_szcores_own_tools_read_and_score_the_table(tmp_path):
    write_szcore(tmp_path / "a.tsv", szcore_rows(findings(Alarms(EVENTS), (), 600), (0, 600)), 600.0, STARTED)
    table = Annotations.loadTsv(tmp_path / "a.tsv")
    assert table.getEvents() == [(100.5, 140)]
    assert table.events[0]["dateTime"] == STARTED.replace(microsecond=0)
    assert table.events[0]["channels"] == ["'=HYPERLINK('x')", "F7\\tT3", "'@a =b"]
    scores = EventScoring(Annotation([(98, 135)], 1, 600), Annotation(table.getMask(1), 1))
    assert (scores.tp, scores.fp) == (1, 0)


def test_no_seizure_is_one_bckg_row_of_the_exact_length(tmp_path):
    write_szcore(tmp_path / "a.tsv", szcore_rows([], (0, 9.59375)), 9.59375, None)
    (row,) = Annotations.loadTsv(tmp_path / "a.tsv").events
    assert (row["eventType"].value, row["onset"], row["duration"], row["recordingDuration"]) == (
        "bckg",
        0,
        9.59375,
        9.59375,
    )


@pytest.mark.filterwarnings("ignore:.*empty")
@pytest.mark.parametrize(
    ("events", "expected"), [(EVENTS, [(20, 30, "not monitored"), (100.5, 39.5, "seizure")]), (QUIET, [])]
)
def test_mne_and_edfbrowsers_library_import_the_annotations(tmp_path, events, expected):
    text, edf = tmp_path / "a.txt", tmp_path / "a.edf"
    write_annotations(text, edf, annotations(events, 600.0), STARTED)
    for path in (text, edf):
        marks = mne.read_annotations(path)
        assert list(zip(marks.onset, marks.duration, marks.description, strict=True)) == expected
    with pyedflib.EdfReader(str(edf)) as reader:
        assert list(zip(*reader.readAnnotations(), strict=True)) == expected
