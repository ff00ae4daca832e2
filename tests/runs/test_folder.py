import os
from contextlib import ExitStack, suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.errors import InputError
from ictal.events import Driver, Event, Note, from_json, to_json
from ictal.runs.folder import About, RunFolder
from ictal.runs.journal import Journal
from ictal.sink import Sink
from ictal.stream.pipeline import run
from tests.detector.loud import LOUD, kinds, patient
from tests.runs.full_disk import files_limited_to


def keep(folder, *others, items=None):
    items = items or [patient().layout, *patient(duration=150).chunks(5)]
    return run(items, LOUD, [Journal(folder, About(source="?", label="Bed 4")), *others], name="bed")


def test_a_run_reads_back(tmp_path):
    folder = RunFolder.create(tmp_path)
    assert keep(folder) == folder.events()
    about, (time, score, threshold, seizure) = folder.about(), folder.scores().T
    assert (about.source, about.label, about.origin) == ("simulated EEG", "Bed 4", "simulation")
    alarm = folder.events()[0]
    assert time[seizure.argmax()] == pytest.approx(alarm.time, abs=1e-3)
    assert score[seizure.argmax()] == pytest.approx(alarm.score, rel=1e-5) and set(threshold) == {0.5}


def test_each_event_is_on_disk_before_the_next_sink_hears_of_it(tmp_path):
    folder, on_disk = RunFolder.create(tmp_path), []

    class Route(Sink):
        def on_event(self, event):
            on_disk.append(folder.events()[-1])

    assert keep(folder, Route()) == on_disk


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_each_run_has_a_new_folder_that_only_its_owner_can_read(tmp_path):
    folders = [RunFolder.create(tmp_path / "runs") for _ in range(3)]
    keep(folders[0])
    assert len(set(folders)) == 3
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "runs").rglob("*"))
    assert not (tmp_path / "runs").stat().st_mode & 0o077


def test_a_full_disk_is_a_fault_and_the_journal_catches_up_afterwards(tmp_path):
    folder = RunFolder.create(tmp_path)

    def filling():
        yield patient().layout
        with ExitStack() as full:
            for chunk in patient(duration=150).chunks(1):
                if chunk.start == 40:
                    full.enter_context(files_limited_to(400))
                if chunk.start == 100:
                    assert folder.journal.read_bytes().endswith(b"\n") and "seizure_start" not in kinds(folder.events())
                    full.close()
                yield chunk

    events = keep(folder, items=filling())
    assert kinds(events) == ["fault_start:disk", "seizure_start", "fault_end:disk", "seizure_end", "summary"]
    assert folder.events() == events and folder.scores()[-1, 0] > 149
    assert np.diff(folder.scores()[:, 0]).max() < 1.1


def test_a_torn_last_line_is_left_out_and_other_damage_is_named(tmp_path):
    folder = RunFolder.create(tmp_path)
    events, windows = keep(folder), len(folder.scores())
    for path in (folder.journal, folder.trace):
        path.write_bytes(path.read_bytes()[:-5])
    assert folder.events() == events[:-1] and len(folder.scores()) == windows - 1
    folder.trace.write_text("score\ttime\tthreshold\tseizure\n0.1\t24\t0.5\t0\n")
    with pytest.raises(InputError, match="its columns are not time, score"):
        folder.scores()
    folder.journal.write_bytes(b"[]\n")
    with pytest.raises(InputError, match=r"events\.jsonl is not as ictal wrote it"):
        folder.events()


def test_renewing_clears_an_earlier_run_but_not_its_marks(tmp_path):
    path = tmp_path / "night"
    keep(RunFolder.renew(path))
    (path / "notes.txt").write_text("mine")
    assert keep(RunFolder.renew(path)) == RunFolder(path).events() and (path / "notes.txt").exists()
    RunFolder(path).clip_folder.mkdir()
    for name in ("marks.json", "alarm_00h01m00s.edf", "missed_00h02m00s.edf"):
        (path / "clips" / name).write_text("[]")
    assert RunFolder.renew(path).events() == []
    assert sorted(file.name for file in (path / "clips").iterdir()) == ["marks.json", "missed_00h02m00s.edf"]


def test_a_live_run_s_folder_is_named_after_its_bed(tmp_path):
    assert RunFolder.create(tmp_path, "../Bed 4: Zoë").path.name.endswith("_Bed-4-Zoë")


def test_a_file_in_the_way_is_named(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match=r"out: a file has that name.*--out"):
        RunFolder.create(tmp_path / "out")


st.register_type_strategy(Driver, st.builds(Driver, st.text(), st.floats(0, 9), st.floats(0, 9)))


@given(st.one_of([st.builds(kind) for kind in Event.__subclasses__()]))
def test_every_event_survives_its_line(event):
    line = to_json(event)
    assert "\n" not in line and to_json(from_json(line.encode())) == line


@given(st.integers(0, 60), st.binary(max_size=3))
def test_a_damaged_line_is_an_event_or_a_value_error(at, damage):
    line = to_json(Note(source="a", time=1.0, message="b")).encode()
    with suppress(ValueError):
        assert isinstance(from_json(line[:at] + damage + line[at + 1 :]), Note)
