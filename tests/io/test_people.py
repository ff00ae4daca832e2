from pathlib import Path

import edfio
import pytest

from ictal.errors import InputError
from ictal.io.people import people_of, person_in
from ictal.io.recording import RecordingFile
from tests.io.builders import noise, write_edf


def people(names, table=None):
    return list(people_of([RecordingFile(str(name), Path("/data", name)) for name in names], table).values())


@pytest.mark.parametrize(
    ("name", "person"),
    [
        ("sub-07/ses-1/eeg/sub-07_ses-1_eeg.edf", "07"),
        ("chb21/chb21_03.edf", "chb01"),
        ("PN00-5.edf", "PN00"),
        ("eval/aaaaaaaq/s006_2014/01_tcp_ar/aaaaaaaq_s006_t000.edf", "aaaaaaaq"),
        ("dev/01_tcp_ar/002/00000258/s002_2003_07_21/00000258_s002_t000.edf", "00000258"),
        ("pt07_night1.edf", "pt07"),
        ("Patient 12/day 2/a.edf", "Patient 12"),
        ("2026-03-02_subject3.vhdr", "subject3"),
        ("P01-sleep.edf", "P01"),
        ("train/night1.edf", None),
        ("night_pt2.edf", None),
        ("patient_data/p1.edf", None),
        ("ann/1.edf", None),
    ],
)
def test_a_path_names_its_person_or_nobody(name, person):
    assert people([name]) == [person]


def test_one_person_may_be_spelt_in_two_ways():
    assert people(["Patient_07_a.edf", "patient7_b.edf", "patient70.edf"]) == ["Patient_07", "Patient_07", "patient70"]


def test_a_patient_code_groups_recordings_without_being_shown(tmp_path):
    paths = [
        write_edf(tmp_path / f"{number}.edf", ("Cz", noise(1)), patient=edfio.Patient(code=code))
        for number, code in enumerate(["MCH-0234567", "MCH-0234568", "MCH-0234567", "X", "0"])
    ]
    assert people([*paths, "patient1.edf"]) == ["patient 2", "patient 3", "patient 2", None, None, "patient1"]


@pytest.mark.parametrize(
    "table",
    [
        "recording,person\na.edf,ann\nb.edf,bob\n",
        "\ufeffWard 4\r\n\r\nPatient ID;Age;File name\r\nann;3;A\r\n;;\r\nbob;4;sub-1\\b.edf\r\n",
        "folder\tsubject\nsub-1\tbob\na*\tann\n",
        "Who is who, ward 4\nrecording,person,note\na.edf,ann,slept well all night long\nb.edf,bob\n",
        "recording person\n./sub-1/a.edf ann\n/data/sub-1 bob\n",
    ],
)
def test_a_table_goes_before_the_names(tmp_path, table):
    (tmp_path / "people.csv").write_text(table, "utf-8")
    assert people(["sub-1/a.edf", "sub-1/b.edf", "sub-2/c.edf"], tmp_path / "people.csv") == ["ann", "bob", "2"]


@pytest.mark.parametrize("between", [",", ", ", ";", "\t"])
def test_a_name_may_end_in_a_number(tmp_path, between):
    (tmp_path / "people.csv").write_text("recording,person\na 1.edf,Patient 1\nb.edf,Patient 2\n".replace(",", between))
    assert people(["a 1.edf", "b.edf"], tmp_path / "people.csv") == ["Patient 1", "Patient 2"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("a.edf,ann\n", "head them recording and person"),
        ("recording,person\nz.edf,ann\n", "names none of the recordings"),
        ("recording,person\na.edf,ann\na,bob\n", "lines 2 and 3"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(tmp_path, table, cause):
    (tmp_path / "people.csv").write_text(table)
    with pytest.raises(InputError, match=cause):
        people(["a.edf"], tmp_path / "people.csv")


@pytest.mark.parametrize("name", ["P300", "p300_run1.edf", "sub-clinical", "baseline_s001.edf", "20240301_s001.edf"])
def test_what_only_looks_like_a_persons_code_names_nobody(name):
    assert person_in(name) is None
