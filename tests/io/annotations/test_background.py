"""What says that a recording is free of seizures, and what does not."""

import pytest

from ictal.errors import InputError
from tests.io.annotations.night import seizures


@pytest.mark.parametrize(
    ("table", "annotations", "cause"),
    [
        (None, None, "no annotations.*night_events.tsv"),
        (None, [(5, None, "Mrs Byron asleep")], "no annotation is labelled seizure[^B]*$"),
        (None, [(5, None, "Seizure")], "no duration and no end"),
        ("onset,duration,trial_type\n5,1,stimulus\n", None, "no annotation is labelled"),
        ("onset,duration,eventType\n", None, "no rows"),
        ("90,30\n", None, "no row names its columns"),
        ("onset,end\n90,30\n", None, "ends before it begins"),
        ("onset,end\n22:10:00,22:11:00\n", None, "outside the recording"),
        ("onset,end\nsoon,30\n", None, "line 2 has 'soon'"),
        ("onset,end\n10,5,20,5\n", None, "line 2 has 4 cells"),
        ("onset\tend\n1,143\t1,213\n", None, "may mean"),
    ],
)
def test_what_is_unknown_is_never_taken_as_free_of_seizures(tmp_path, table, annotations, cause):
    with pytest.raises(InputError, match=cause):
        seizures(tmp_path, table, annotations=annotations)


@pytest.mark.parametrize(
    "marks",
    [
        [(5, 0, "Background"), (59, 0, "Patient event")],
        [(0, 0, "Background")],
        [(0, 10, "background")],
        [(5, 0, "Patient event button"), (8, 0, "no seizure")],
        [(8, 0, "no seizure")],
        [(0, 10, "bckg"), (59, 60, "spike-wave")],
        [(0, 59, "bckg"), (59, 9, "spike-wave"), (68, 532, "bckg")],
        [(0, 20, "event"), (20, 580, "bckg")],
        [(0, 580, "bckg"), (580, 20, "event")],
        [(0, 30, "bckg"), (30, 30, "bckg")],
        [(0, 300, "no seizures")],
        [(300, 0, "no seizures captured"), (400, 0, "Patient event")],
        [(300, 0, "no seizures recorded, so far")],
    ],
)
def test_a_moment_or_a_short_span_says_nothing_of_the_rest(tmp_path, marks):
    table = "onset,duration,label\n" + "".join('{},{},"{}"\n'.format(*mark) for mark in marks)
    for source in ({"annotations": marks}, {"table": table}):
        with pytest.raises(InputError, match=r"only part.*bckg from 0 to 600 s"):
            seizures(tmp_path, **source)


@pytest.mark.parametrize(
    "marks",
    [
        [(0, 600, "Background"), (59, 0, "Patient event")],
        [(0, 50, "bckg"), (50, 10, "eyem"), (60, 9, "muscle artifact"), (69, 531, "bckg")],
        *(
            [(0, 100, "bckg"), (100, 20, label), (120, 480, "bckg")]
            for label in ("Artifact: muscle", "BAD_movement", "eyem_musc", "impd", "sleep", "eyes closed", "interictal")
        ),
        [(5, 595, "no seizure"), (5, 0, "lights off")],
        [(0, 590, "bckg"), (599, 0, "Recording stop")],
        [(590, 0, "No seizures recorded"), (599, 0, "Recording ends")],
        [(0, 299, "bckg"), (300, 280, "bckg")],
        [(0, 10, "bckg")],
        [(0, 0, "no seizure"), (59, 0, "lights off")],
        [(5, 0, "no seizures")],
        [(5, 0, "No seizures in this recording"), (59, 0, "lights off")],
        [(59, 0, "lights off"), (500, 0, "No seizures recorded")],
    ],
)
def test_marks_that_speak_of_the_whole_recording(tmp_path, marks):
    table = "onset,duration,label\n" + "".join("{},{},{}\n".format(*mark) for mark in marks)
    assert seizures(tmp_path, annotations=marks) == seizures(tmp_path, table) == ()


@pytest.mark.parametrize(
    ("table", "note"),
    [
        ("file,start,end\nnight.edf,0,0\n", None),
        ("file,start,end\nnight.edf,none,\n", None),
        ("file,start,end\nnight.edf,,\n", "has no times"),
        ("file,n_seizures,start,end\nnight.edf,0,n/a,n/a\n", None),
        ("file,start,end,notes\nnight.edf,n/a,n/a,no seizures\n", None),
        ("start,end,label\nn/a,n/a,bckg\n5,9,chewing\n", None),
        ("start,end,label\n22:00:00,22:10:00,background\n21:55:00,21:59:00,hook-up\n", "times of day"),
        ("start,end,label\n21:59:30,22:10:00,no seizure\n", None),
        ("start,end,label,note\n0,99,bckg,\n99,199,eyes closed,checked\n199,600,bckg,\n", None),
        ("channel,start,end,label\nC3-P3,0,1,bckg\nC4-P4,0,1,bckg\n", "hold for all 600 s"),
    ],
)
def test_rows_that_say_there_is_no_seizure(tmp_path, table, note):
    told = []
    assert seizures(tmp_path, table, "seizures.csv", told=told, began="22:00:00") == ()
    told = [line for line in told if line.startswith(str(tmp_path))]
    assert note in told[0] if note else not told


@pytest.mark.parametrize("row", [",n/a,n/a", ",NaN,", "n/a,#N/A,#N/A", "2,,", "n/a,,", ",0,"])
def test_times_that_are_not_known_do_not_say_there_is_no_seizure(tmp_path, row):
    with pytest.raises(InputError, match=r"seizures are unknown|no duration and no end"):
        seizures(tmp_path, f"file,seizure count,start,end\nnight.edf,{row}\n", "seizures.csv")


def test_background_of_unknown_length_does_not_cover_what_follows(tmp_path):
    with pytest.raises(InputError, match="only part"):
        seizures(tmp_path, "onset,end,label\n0,n/a,bckg\n59,119,spike-wave\n")
