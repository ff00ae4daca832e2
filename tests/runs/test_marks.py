import codecs
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.errors import InputError
from ictal.events import SeizureEnd, SeizureStart, to_json
from ictal.runs.clip import write_clip
from ictal.runs.folder import RunFolder
from ictal.runs.marks import Mark, read_marks, reviewed_clips, write_marks
from ictal.runs.recent import Excerpt
from ictal.signals import Channel, Layout

LAYOUT = Layout("bed", 64, (Channel("C3", "eeg"),))


def add_clip(folder, kind, onset, start, end):
    excerpt = Excerpt(LAYOUT, start, np.zeros((1, (end - start) * 64)))
    write_clip(folder.clip_folder / f"{kind}-{start}.edf", excerpt, kind=kind, onset=onset, offset=None, clock=None)


def mark(folder, *marks):
    write_marks(folder, {mark.key: mark for mark in marks})


def reviewed(folder):
    return {clip.path.stem: (clip.seizures, clip.reviewed) for clip in reviewed_clips(folder.path)}


@pytest.fixture
def night(tmp_path):
    """Alarms from 100 to 130 s and from 150 to 170 s, whose clips overlap, and one from 1000 s that never ended."""
    folder, events = RunFolder(tmp_path), []
    for onset, offset in ((100, 130), (150, 170), (1000, None)):
        events.append(SeizureStart(source="bed", time=onset + 8, onset=onset, channels=("C3",), score=0.9))
        if offset:
            events.append(SeizureEnd(source="bed", time=offset + 10, reason="ended", onset=onset, offset=offset))
        add_clip(folder, "alarm", onset, onset - 60, onset + 100)
    add_clip(folder, "alarm", 1000, 1100, 1200)
    folder.journal.write_text("".join(f"{to_json(event)}\n" for event in events))
    return folder


def test_a_night_that_nobody_reviewed_teaches_nothing(night):
    assert reviewed(night) == {}


def test_only_the_marked_alarm_is_reviewed_and_not_its_neighbour_in_the_same_clip(night):
    mark(night, Mark("false", 100, 130))
    assert reviewed(night) == {"alarm-40": ((), ((60, 90),))}


def test_a_real_alarm_lasts_as_long_as_the_detector_found_through_all_its_clips(night):
    mark(night, Mark("real", 150, None), Mark("real", 1000, None))
    assert reviewed(night) == {
        "alarm-90": (((60, 80),), ((60, 80),)),
        "alarm-940": (((60, 160),), ((60, 160),)),
        "alarm-1100": (((0, 100),), ((0, 100),)),
    }


def test_a_seizure_marked_inside_a_false_alarm_overrules_it(night):
    add_clip(night, "missed", 120, 60, 200)
    mark(night, Mark("false", 100, 130), Mark("missed", 120, 140))
    assert reviewed(night) == {"alarm-40": (((80, 90),), ((60, 90),)), "missed-60": (((60, 80),), ((60, 80),))}


def test_marks_corrected_in_an_editor_are_read(night):
    night.marks.write_bytes(codecs.BOM_UTF8 + b'[\r\n{"verdict": "real", "onset": 100, "end": 120}\r\n]')
    assert reviewed(night) == {"alarm-40": (((60, 80),), ((60, 80),))}


@pytest.mark.parametrize(
    "marks, cause",
    [
        ([{"verdict": "false", "onset": 100, "end": None}], "no end"),
        ([{"verdict": "missed", "onset": 100, "end": 90}], "before the onset"),
        ([{"verdict": "unsure", "onset": 100, "end": 130}], "unsure"),
        ([{"verdict": "real", "onset": 101, "end": None}], "101"),
        ([{"verdict": "missed", "onset": 500, "end": 520}], "500"),
    ],
)
def test_a_mark_that_makes_no_sense_is_refused_and_never_skipped(night, marks, cause):
    night.marks.write_text(json.dumps(marks))
    with pytest.raises(InputError, match=f"marks.json.*{cause}"):
        reviewed(night)


@given(st.lists(st.tuples(st.sampled_from(["real", "false", "missed"]), st.floats(0, 1e6), st.floats(0, 1e3))))
def test_marks_come_back_as_they_were_saved(tmp_path_factory, drawn):
    folder = RunFolder(tmp_path_factory.mktemp("run"))
    marks = {mark.key: mark for mark in (Mark(verdict, onset, onset + length) for verdict, onset, length in drawn)}
    write_marks(folder, marks)
    assert read_marks(folder) == marks
