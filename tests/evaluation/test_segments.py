import shutil
import zipfile

import numpy as np
import pytest

from ictal import InputError
from ictal.channels.options import SourceOptions
from ictal.evaluation.corpus import fingerprint
from ictal.evaluation.data import load_data
from ictal.io.annotations.options import AnnotationOptions
from tests.training.made import eeg, write_bonn, write_recording, write_segments


def load(data, *labels, rate=200):
    return load_data(data, SourceOptions(rate), AnnotationOptions(seizure_label=labels), lambda _: None)


def classes(data, *labels, rate=200):
    found = load(data, *labels, rate=rate)
    assert found.segments
    return {segment.dataset: bool(segment.seizures) for segment in found.recordings}


@pytest.mark.parametrize(
    ("seizure", "others"),
    [
        ("ictal", ["interictal", "preictal", "post-ictal"]),
        ("Seizure", ["Non-Seizure", "no_seizure", "seizure free"]),
        ("1_sz", ["0_bckg", "sleep"]),
        ("Ictal EEG", ["Inter-ictal EEG", "healthy"]),
    ],
)
def test_folder_names_say_which_class_is_the_seizure(seizure, others, tmp_path):
    write_segments(tmp_path, **dict.fromkeys([seizure, *others], 1))
    assert classes(tmp_path) == {seizure: True, **dict.fromkeys(others, False)}


@pytest.mark.parametrize(
    "names", [("A", "B"), ("epileptic", "normal"), ("focal seizure", "seizure", "normal"), ("seizure_1", "seizure_0")]
)
def test_names_that_do_not_say_are_refused_until_a_label_settles_it(names, tmp_path):
    write_segments(tmp_path, **dict.fromkeys(names, 1))
    with pytest.raises(InputError, match=f"--seizure-label.*{names[0]}"):
        load(tmp_path)
    assert classes(tmp_path, names[0].upper()) == {name: name == names[0] for name in names}
    with pytest.raises(InputError, match="none of the classes"):
        load(tmp_path, "fit")


def test_the_class_may_lie_above_a_patients_folder_but_not_above_all_the_data(tmp_path):
    data = tmp_path / "seizures"
    for name in ("ictal", "interictal"):
        write_segments(data / name, **{"sub-01": 1, "sub-02": 1})
    assert classes(data) == {"ictal": True, "interictal": False}
    assert [segment.person for segment in load(data).recordings] == ["01", "02"] * 2
    with pytest.raises(InputError, match="--seizure-label"):
        load(data / "ictal")


def test_annotated_recordings_are_no_segments_whatever_their_folders_are_called(tmp_path):
    write_recording(tmp_path / "seizure", "a", 60, [(30, 50)])
    write_recording(tmp_path / "normal", "b", 60, [])
    assert not load(tmp_path, rate=None).segments
    for table in tmp_path.rglob("*.tsv"):
        table.write_text(table.read_text().replace("sz", "fit"))
    assert [it.seizures for it in load(tmp_path, "fit", rate=None).recordings] == [(), ((30, 50),)]


def test_a_file_counts_once_beside_its_zip_and_has_one_fingerprint(tmp_path):
    write_segments(tmp_path / "set" / "unzipped", ictal=2, preictal=3)
    shutil.make_archive(tmp_path / "set" / "all", "zip", tmp_path / "set" / "unzipped")
    assert len(load(tmp_path / "set").recordings) == 5

    write_bonn(tmp_path / "bonn", S=1, Z=1)
    with zipfile.ZipFile(tmp_path / "bonn" / "s.zip", "w") as archive:
        archive.write(tmp_path / "bonn" / "S001.txt", "E/E001.txt")
    seizure, other = load(tmp_path / "bonn", rate=None).recordings
    (zipped,) = load(tmp_path / "bonn" / "s.zip", rate=None).recordings
    assert (seizure.dataset, zipped.dataset, other.dataset) == ("S", "S", "Z")
    assert fingerprint(zipped.open()) == fingerprint(seizure.open()) != fingerprint(other.open())


def test_bonns_sets_can_be_labelled_otherwise(tmp_path):
    write_bonn(tmp_path, S=1, F=1, Z=1)
    assert classes(tmp_path, rate=None) == {"S": True, "F": False, "Z": False}
    assert classes(tmp_path, "S", "F", rate=None) == {"S": True, "F": True, "Z": False}


def test_a_file_is_not_bonns_for_having_4097_rows(tmp_path):
    for seed, name in enumerate(("ictal", "interictal")):
        (tmp_path / name).mkdir()
        np.savetxt(tmp_path / name / "one.txt", eeg(4097 / 256, 256, seed))
    with pytest.raises(InputError, match="--rate"):
        load(tmp_path, rate=None)
    assert not load(tmp_path, rate=256).bonn


@pytest.mark.parametrize("kind", ["Tonic-clonic", "absence", "Focal"])
def test_a_kind_of_seizure_is_not_taken_for_none(kind, tmp_path):
    write_segments(tmp_path, **dict.fromkeys(["seizure", kind, "normal"], 1))
    with pytest.raises(InputError, match=f"'{kind}' may or may not"):
        load(tmp_path)


def test_segments_that_kept_their_seizures_annotation_are_still_segments(tmp_path):
    write_segments(tmp_path, ictal=1, interictal=1)
    table = tmp_path / "ictal" / "0_events.csv"
    table.write_text("onset,duration,eventType\n0,4,sz\n")
    assert classes(tmp_path) == {"ictal": True, "interictal": False}
    table.write_text("onset,duration,eventType\n2,2,sz\n")
    assert not load(tmp_path).segments


def test_files_too_long_for_their_folders_label_are_said_to_be(tmp_path):
    write_segments(tmp_path, 130, 64, ictal=1, interictal=1)
    notes = []
    with pytest.raises(InputError, match="no annotations"):
        load_data(tmp_path, SourceOptions(64), AnnotationOptions(), notes.append)
    assert "up to 120 s" in notes[0]
