import codecs
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ictal.errors import InputError
from ictal.events import Summary, to_json
from ictal.runs.clip import write_clip
from ictal.runs.folder import About, RunFolder
from ictal.runs.marks import Mark, change_marks, detach_marks, read_marks
from ictal.runs.recent import Excerpt
from ictal.runs.reviewed import reviewed_signal
from ictal.signals import Channel, Layout
from tests.runs.made import alarm, background, made_run, write_eeg

LAYOUT = Layout("bed", 64, (Channel("C3", "eeg"),))


def add_clip(folder, kind, onset, start, end):
    excerpt = Excerpt(LAYOUT, start, np.zeros((1, (end - start) * 64)))
    write_clip(folder.clip_folder / f"{kind}-{start}.edf", excerpt, kind=kind, onset=onset, offset=None, clock=None)


def reviewed(folder, tell=print):
    return {piece.file.path.stem: (piece.seizures, piece.reviewed) for piece in reviewed_signal(folder, tell)}


@pytest.fixture
def night(tmp_path):
    """A live run with alarms from 100 and from 150 s, whose clips overlap, and one from 1000 s that has two clips."""
    folder = RunFolder(tmp_path / "night")
    for onset in (100, 150, 1000):
        add_clip(folder, "alarm", onset, onset - 60, onset + 100)
    add_clip(folder, "alarm", 1000, 1100, 1260)
    events = [*alarm(100, 130), *alarm(150, 170), *alarm(1000, 1200)]
    events.append(Summary(source="bed", time=2000, duration=2000, monitored=2000, seizures=3, channels=()))
    folder.journal.write_text("".join(f"{to_json(event)}\n" for event in events))
    folder.save_about(About(source="bed", origin="live"))
    return folder


def test_a_night_that_nobody_reviewed_teaches_nothing(night):
    assert reviewed(night) == {}


def test_only_the_marked_alarm_is_reviewed_and_not_its_neighbour_in_the_same_clip(night):
    change_marks(night, [Mark("false", 100, 130)])
    assert reviewed(night) == {"alarm-40": ((), ((60, 90),))}


def test_a_seizure_is_taught_once_though_it_spans_two_clips_or_has_two_marks(night):
    add_clip(night, "missed", 160, 100, 240)
    change_marks(night, [Mark("real", 150, None), Mark("missed", 160, 180), Mark("real", 1000, None)])
    told = []
    assert reviewed(night, told.append) == {
        "alarm-90": (((60, 90),), ((60, 90),)),
        "alarm-940": (((60, 160),), ((60, 160),)),
    }
    assert "100 s of the marked time are left out" in told[0]


def test_a_seizure_marked_inside_a_false_alarm_overrules_it(night):
    change_marks(night, [Mark("false", 100, 130), Mark("missed", 120, 140)])
    assert reviewed(night) == {"alarm-40": (((80, 100),), ((60, 100),))}


def test_the_recording_is_taught_while_it_is_at_hand_also_after_it_has_moved_with_its_results(tmp_path):
    recording = write_eeg(tmp_path / "study/eeg/night.edf", background(400))
    change_marks(made_run(recording, tmp_path / "study/out", [(100, 130)]), [Mark("clear", 0, 300)])
    moved = RunFolder(shutil.move(tmp_path / "study", tmp_path / "moved") / "out/night")
    assert reviewed(moved) == {"night": ((), ((0, 100), (130, 300)))}
    write_eeg(tmp_path / "moved/eeg/night.edf", background(400, seed=1))
    assert reviewed(moved) == {}


def test_marks_typed_in_an_editor_are_read_with_the_onset_that_a_report_shows(night):
    night.marks.write_bytes(codecs.BOM_UTF8 + b'[\r\n{"verdict": "real", "onset": 99.2, "end": null}\r\n]')
    assert read_marks(night) == [Mark("real", 100, 130)]


@pytest.mark.parametrize(
    "marks, cause",
    [
        ([{"verdict": "false", "onset": 100, "end": None}], "no end"),
        ([{"verdict": "missed", "onset": 100, "end": 90}], "before the onset"),
        ([{"verdict": "maybe", "onset": 100, "end": 130}], "maybe"),
        ([{"verdict": "real", "onset": 500, "end": None}], "500"),
    ],
)
def test_a_mark_that_makes_no_sense_is_refused_and_never_skipped_or_overwritten(night, marks, cause):
    night.marks.write_text(json.dumps(marks))
    for action in (reviewed, lambda folder: change_marks(folder, [Mark("clear", 0, 10)])):
        with pytest.raises(InputError, match=f"marks.json.*{cause}"):
            action(night)
    assert json.loads(night.marks.read_text()) == marks


def test_writers_at_the_same_time_keep_each_other_s_marks(night):
    marks = [Mark("missed", 10.0 * number, 10.0 * number + 1 / 3, "Zoë\n=1") for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda mark: change_marks(night, [mark]), marks))
    assert read_marks(night) == marks


def test_two_seizures_marked_from_the_same_second_have_a_clip_each(night):
    assert night.clip_path("missed", 140.1, 150) != night.clip_path("missed", 140.6, 260)


def test_marks_that_0_1_0_set_aside_come_back_the_latest_first_and_can_be_removed(night):
    def set_aside(number, *marks):
        aside = RunFolder(shutil.copytree(night.path, night.path.with_name(f"night.reviewed-{number}")))
        aside.marks.write_text(
            json.dumps([dict(zip(("verdict", "onset", "end"), mark, strict=True)) for mark in marks])
        )

    set_aside(2, ("real", 100, None), ("false", 150, 170), ("real", 1000, None))
    set_aside(10, ("false", 100, 130))
    night.marks.write_text('[{"verdict": "real", "onset": 150, "end": null}]')
    expected = [Mark("false", 100, 130), Mark("real", 150, 170), Mark("real", 1000, 1200)]
    assert read_marks(night) == expected
    detach_marks(night)
    RunFolder.renew(night.path)
    change_marks(night, remove=expected[:1])
    assert read_marks(night) == expected[1:]
