import gzip
import shutil
import zipfile
from datetime import datetime, time

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.cli import main
from ictal.errors import InputError
from ictal.evaluation.corpus import load_corpus
from ictal.io.annotations.options import AnnotationOptions
from ictal.io.annotations.seizures import spans_of, tidy
from ictal.io.annotations.tables import parse_table
from ictal.io.annotations.timing import Timebase, in_seconds
from tests.io.annotations.night import SIGNAL, seizures
from tests.io.builders import noise, save_loud_model, seizing, write_edf


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("night_events.tsv", "onset\tduration\teventType\n0\t600\tbckg\n90\t30.5\tsz_foc_ia\n"),
        ("night_events.tsv", "onset\tduration\ttrial_type\n5\tn/a\tblink\n90\t30.5\tSeizure\n130\t9\tpost-ictal\n"),
        ("night_events.tsv", "onset\tduration\ttrial_type\n120.5\t0\tsz offset\n90\tn/a\tsz onset\n"),
        ("night.csv", "Start,End\n90,120.5\n"),
        ("NIGHT.Seizures.CSV", 'Bed 4\n\nOnset (min);Duration (ms);Notes\n;;\n1,5;30500;"left\narm"\n'),
        ("night.edf.txt", "start stop\n0:01:30  2:00.5\n"),
        ("night_annotations.txt", "# MNE-Annotations\n# onset, duration, description\n90,30.5,seizure\n"),
        ("night.csv_bi", "# version = csv_v1.0.0\nchannel,start_time,stop_time,label\nTERM,90,120.5,seiz\n"),
        ("seizures.csv", "file,onset,end\nday.edf,1,2\nC:\\eeg\\Night.edf,90 s,120.5 s\n"),
        ("night.csv", "Seizures, start to end\nBed 4\nonset,end\n90,120.5\n"),
        ("night.csv", "onset,duration,seizure\n0,90,0\n90,30.5,1\n200,9,0\n"),
        ("night.csv", "onset,duration,is_seizure\n0,90,False\n90,30.5,True\n"),
        ("night.csv", "onset,duration,comment\n10,20,chewing\n90,30.5,Seizure\n"),
        ("night.csv", "onset,duration,Event name\n10,20,chewing\n90,30.5,focal impaired awareness\n"),
        ("night.csv", "onset,duration,seizure type\n90,30.5,gelastic\n"),
        ("night.csv", "onset (min),duration\n1.5,30.5 s\n"),
        ("night.csv", "onset (ms),duration\n90000,30.5\n"),
        ("night.csv", "onset (h),duration (s)\n0.025,30.5\n"),
        ("night.csv", "onset,duration,comment\n5,10,eyes closed\n90,30.5,focal seizure\n"),
        ("night.csv", "onset,duration,label,notes\n5,9,artefact,lead off\n90,30.5,sz,fell out of bed\n"),
        ("night.csv", "onset,duration,label,rater\n90,20,sz,A.É.\n100,20.5,sz,aE\u0301\n"),
        ("night.csv", "onset,duration,label,rater\n90,30.5,sz,AB\n90,30.5,sz,CD\n5,9,artefact,EF\n"),
        ("night.csv", "onset,duration,trial_type,sample\n5,9,go,320\n90,30.5,sz,5760\n"),
        ("night.csv", "start (samples),end_sample\n5760,7712\n"),
        ("night.csv", "onset,start time,duration\n90,22:01:30,30.5\n"),
        ("night.csv", "onset,duration,description\n1970-01-01 00:01:30,30.5,seizure\n"),
        ("seizures.csv", "file,start_time,end_time,seizure_start,seizure_end\nnight.edf,0,600,90,120.5\n"),
        ("labels.csv", "file,duration,sz_onset,sz_end,comment\nnight,600,90,120.5,left arm\nday,600,0,0\n"),
        ("night.csv", "n,onset,duration\n,min,[ms]\n1,1.5,30500\nTotal,1.5,30500\n"),
        ("annotations.csv", "no,onset,duration\n#1,90,30.5\n"),
    ],
)
def test_tables_as_people_keep_them(tmp_path, name, table):
    assert seizures(tmp_path, table, name) == ((90, 120.5),)


@given(
    st.lists(st.tuples(st.integers(0, 4000), st.integers(1, 900)), min_size=1, max_size=5),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", "."), (" ", "."), ("; ", ",")]),
    st.sampled_from([str, str.upper, str.title]),
    st.sampled_from(["", "Seizures, from the start of the night\n\n"]),
    st.booleans(),
)
def test_a_table_reads_the_same_however_it_was_saved(quarters, style, case, title, by_end):
    spans = [(onset / 4, (onset + length) / 4) for onset, length in quarters]
    rows = [("onset", "end" if by_end else "duration", "label")]
    rows += [(onset, end if by_end else end - onset, "seizure") for onset, end in spans]
    lines = (style[0].join(case(str(cell)).replace(".", style[1]) for cell in row) for row in rows)
    rows = parse_table(title + "\n\n".join(lines)).entries[""]
    assert sorted(spans_of(rows.marks(Timebase(2000, 256), bool).annotations)) == sorted(spans)


@given(st.lists(st.tuples(st.integers(0, 90), st.integers(1, 40))))
def test_tidy_spans_cover_the_same_time_once(pairs):
    spans = tidy([(onset, onset + length) for onset, length in pairs], 100)
    assert all(np.diff(np.ravel(spans)) > 0)
    covered = {second for onset, length in pairs for second in range(onset, min(onset + length, 100))}
    assert {second for onset, end in spans for second in range(int(onset), int(end))} == covered


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("start (epoch),end (epoch)\n3,4\n", "not in a unit of time"),
        ("onset,duration,stim_file\n5,2,face.png\n", "'face.png'.*seizures are unknown"),
        ("onset,duration,response_time\n5,2,0.4\n", "seizures are unknown"),
        ("onset,duration,comment\n5,2,chewing\n90,30,\n", "no label.*--seizure-label"),
        ("onset,duration,label,notes\n90,30,sz,probably artefact\n", "probably artefact.*--seizure-label"),
        ("onset,duration,label,Remark\n90,30,sz,scratch that\n", "scratch that.*'sz' takes its rows"),
        ("onset,duration,label,rater\n90,30,sz,AB\n95,40,sz,CD\n", "'rater', 2 raters differ"),
        ("onset,duration,label,Reader ID\n90,30,sz,1\n0,600,bckg,2\n", "2 raters differ"),
        ("eeg_onset,clinical_onset,end\n90,95,120\n", "'eeg_onset' and 'clinical_onset'"),
        ("file,onset,end\nnight.edf,1,9\n,90,120\n", "line 3 names no recording"),
        ("start,end,seizure_start\n0,600,90\n", "seizure_end"),
        ("onset,duration,end\n90,30,600\n", "30 s by its duration and 510 s by its end"),
        ("onset (min),duration\n1.5,2\n", "'duration' may be in seconds or in the unit of"),
        ("onset (ms),duration\n90000,30500\n", "'duration' may be in seconds or in the unit of"),
        ("onset_sample,duration\n5760,320\n", "'duration' may be in seconds or in the unit of"),
        ("onset,end\n5760,7712\n", "as milliseconds and as samples"),
        ("onset,duration,stage\n0,30,W\n30,30,N1\n", "seizures are unknown"),
        ("seizure,onset,duration\n0,90,30\n1,200,30\n", "count seizures or flag them"),
        ("onset,duration,note\n,,see the chart\n", "seizures are unknown"),
    ],
)
def test_a_table_that_leaves_doubt_is_not_guessed_at(tmp_path, table, cause):
    with pytest.raises(InputError, match=cause):
        seizures(tmp_path, table)


def test_a_seizure_that_outlasts_its_recording_is_cut_and_said_to_be(tmp_path):
    told = []
    assert seizures(tmp_path, "onset,duration\n500,300\n", told=told) == ((500, 600),)
    assert "200 s after the recording" in told[0]


def test_unsorted_and_nested_annotations_are_merged(tmp_path):
    assert seizures(tmp_path, "onset,duration\n300,20\n100,60\n110,10\n150,30\n590,60\n") == (
        (100, 180),
        (300, 320),
        (590, 600),
    )


@pytest.mark.parametrize(
    "table", ["onset,duration\n90,30500\n", "onset,duration\n90000,30500\n", "onset,end\n90000,120500\n"]
)
def test_times_that_can_only_be_milliseconds_are_read_so_and_said_to_be(tmp_path, table):
    told = []
    assert seizures(tmp_path, table, told=told) == ((90, 120.5),)
    assert "milliseconds" in told[0]


def test_edf_plus_annotations_give_durations_or_pairs_of_marks(tmp_path):
    marks = [
        (10, 20, "sz"),
        (50, None, "Lights off"),
        (100, None, "SeizureOnset"),
        (110, None, "clonic"),
        (140, None, "Seizure end"),
    ]
    marks += [(200, 30, "no seizure"), (300, 5, "interictal spikes")]
    assert seizures(tmp_path, annotations=marks) == ((10, 30), (100, 140))


def test_nested_marks_are_one_seizure_and_distant_onsets_are_not(tmp_path):
    marks = [(10, 0.004, "sz start"), (15, 0, "clinical seizure onset"), (40, 0, "sz end"), (50, 0.004, "sz end")]
    assert seizures(tmp_path, annotations=marks) == ((10, 50),)
    with pytest.raises(InputError, match="at 10 s has no duration and no end"):
        seizures(tmp_path, annotations=[(10, 0, "sz start"), (500, 0, "sz start"), (550, 0, "sz end")])


def test_milliseconds_are_only_assumed_where_seconds_cannot_be():
    assert in_seconds([(90, 890), (200, 30200)], Timebase(600, 256), by_duration=True)[0] == [(90, 90.8), (200, 230)]
    assert in_seconds([(90, 1590)], Timebase(3600, 256), by_duration=True) == ([(90, 1590)], None)
    with pytest.raises(InputError, match="both as seconds with durations in milliseconds and as milliseconds"):
        in_seconds([(70000, 160000)], Timebase(86400, 256), by_duration=True)
    with pytest.raises(InputError, match="seconds or milliseconds"):
        in_seconds([(90, 30090)], Timebase(86400, 256), by_duration=True)


def test_a_table_goes_before_the_recordings_own_annotations(tmp_path):
    assert seizures(tmp_path, "onset,duration,type\n0,600,bckg\n", annotations=[(10, 20, "sz")]) == ()


def test_the_labels_that_were_taken_and_the_others_are_listed(tmp_path):
    told = []
    assert seizures(tmp_path, "onset,end,label\n1,9,sz\n20,30,spell\n", told=told) == ((1, 9),)
    assert told == ["Taken as seizures: 'sz' (1)", "Not taken as seizures: 'spell' (1)"]


def test_chb_mit_as_downloaded(tmp_path):
    for name in ("chb01/chb01_01", "chb01/chb01_02", "chb01/chb01_03", "chb21/chb21_01"):
        write_edf(tmp_path / f"{name}.edf", SIGNAL)
    entry = "File Name: {}.edf\nFile Start Time: 24:01:00\nNumber of Seizures in File: {}\n".format
    times = "Seizure {0}Start Time:  {1} seconds\nSeizure {0}End Time: {2} seconds\n".format
    (tmp_path / "chb01/chb01-summary.txt").write_text(
        entry("chb01_01", 0) + entry("chb01_02", 2) + times("1 ", 5, 9) + times("2 ", 50, 90)
    )
    (tmp_path / "chb21/chb21-summary.txt").write_text(entry("chb21_01", 1) + times("", 7, 8))
    told = []
    corpus = load_corpus([tmp_path], on_note=told.append)
    assert [(a.person, a.seizures) for a in corpus] == [
        ("chb01", ()),
        ("chb01", ((5, 9), (50, 90))),
        ("chb01", ((7, 8),)),
    ]
    assert "left out" in told[0] and "chb01_03.edf" in told[0]

    (tmp_path / "chb21/chb21-summary.txt").write_text(entry("chb21_01", 2) + times("", 7, 8))
    with pytest.raises(InputError, match="do not match"):
        load_corpus([tmp_path])


def test_real_annotations(data, tmp_path):
    assert sum(len(annotated.seizures) for annotated in load_corpus([data / "scalp"])) == 180
    for name, count in (("chb01", 7), ("chb12", 40), ("chb24", 16)):
        entries = parse_table((data / f"formats/chbmit/{name}-summary.txt").read_text()).entries
        assert sum(len(entry.seizures) for entry in entries.values()) == count
    write_edf(tmp_path / "sub-1_eeg.edf", ("Cz", noise(3600, 64), 64))
    shutil.copy(data / "formats/szcore/sample.tsv", tmp_path / "sub-1_events.tsv")
    np.testing.assert_allclose(
        load_corpus([tmp_path])[0].seizures, [(36.89, 237.21), (304.56, 425.7), (1023.45, 1047.59)]
    )


def test_a_note_about_medication_does_not_move_the_onset(tmp_path):
    marks = [(2, None, "anti-seizure medication given"), (70, None, "seizure onset"), (160, None, "seizure end")]
    assert seizures(tmp_path, annotations=marks) == ((70, 160),)


def test_a_doubtful_label_stops_until_the_user_settles_it(tmp_path):
    table = "onset,end,label\n10,20,r/o seizure\n90,120,Seizure 1\n100,110,tonic\n"
    with pytest.raises(InputError, match=r"seizures: 'r/o seizure' \(1\) \(plainly.*--seizure-label"):
        seizures(tmp_path, table)
    assert seizures(tmp_path, table, labels="seizure") == ((90, 120),)
    assert seizures(tmp_path, table, labels=["seizure", "R/O  seizure"]) == ((10, 20), (90, 120))
    assert seizures(tmp_path, table, labels="*seizure*") == ((10, 20), (90, 120))
    told = []
    assert seizures(tmp_path, table, labels=["tonic", "clonic"], told=told) == ((100, 110),)
    assert told[-1] == "No annotation has the --seizure-label 'clonic'"


@pytest.mark.parametrize("label", ["Anfall", "Anfall Beginn"])
def test_a_chosen_label_takes_its_onset_and_its_end(tmp_path, label):
    marks = [(70, None, "Anfall Beginn"), (160, None, "Anfall Ende")]
    assert seizures(tmp_path, annotations=marks, labels=label) == ((70, 160),)


@pytest.mark.parametrize(
    "table",
    [
        "start,end\n23:59:30,00:00:30\n",
        "start,duration\n11:59:30 PM,1:00\n",
        "start,end\n23.59.30,00.00.30\n",
        "start,end\n2026-03-02T23:59:30,2026-03-03T00:00:30\n",
        "start,end\n02/03/2026 23:59:30,03/03/2026 00:00:30\n",
        "start,end\n3/2/2026 23:59:30,3/3/2026 0:00:30\n",
        "start,end\n02-Mar-26 11:59:30 PM,03-Mar-26 12:00:30 AM\n",
        "start,end\n2 Mar 2026 23:59:30,3 Mar 2026 00:00:30\n",
        "start (elapsed),end (elapsed)\n00:01:30,00:02:30\n",
    ],
)
def test_times_of_day_are_counted_from_the_recordings_start(tmp_path, table):
    assert seizures(tmp_path, table, began="23:58:00") == ((90, 150),)


def test_a_time_that_fits_in_two_ways_is_refused_until_its_heading_tells(tmp_path):
    table = "start time{0},end time{0}\n00:01:10,00:02:00\n".format
    with pytest.raises(InputError, match="70 s into the recording as elapsed time, and 40 s as a time of day"):
        seizures(tmp_path, table(""), began="00:00:30")
    assert seizures(tmp_path, table(" (time of day)"), began="00:00:30") == ((40, 90),)
    assert seizures(tmp_path, table(" (elapsed)"), began="00:00:30") == ((70, 120),)
    with pytest.raises(InputError, match="outside the recording"):
        seizures(tmp_path, "start,end\n2026-03-09 00:01:10,2026-03-09 00:02:00\n")


def test_ictals_own_alarms_are_not_annotations(tmp_path):
    path = write_edf(tmp_path / "night.edf", ("Cz", np.r_[noise(40), seizing(30)]))
    assert main(["replay", str(path), "--model", str(save_loud_model(tmp_path)), "--out", str(tmp_path / "out")]) == 0
    path = path.rename(tmp_path / "out/night.edf")
    with pytest.raises(InputError, match="only ictal's own alarms"):
        load_corpus([path])

    (tmp_path / "copy").mkdir()
    for name in ("night.edf", "night_events.tsv"):
        shutil.copy(path.with_name(name), tmp_path / "copy")
    with pytest.raises(InputError, match=r"detected.*--seizure-label"):
        load_corpus([tmp_path / "copy"])
    assert len(load_corpus([tmp_path / "copy"], annotations=AnnotationOptions(seizure_label="sz"))[0].seizures) == 1


def siena(folder, began, *blocks):
    for name, start in began.items():
        write_edf(folder / name, SIGNAL, starttime=time.fromisoformat(start))
    (folder / "Seizures-list-PN06.txt").write_text("PN06\n\nChannel 1: Fp1\n\n" + "\n\n".join(blocks))
    told = []
    return [annotated.seizures for annotated in load_corpus([folder], on_note=told.append)], "\n".join(told)


def block(name, began, ended, start, end):
    return (
        f"Seizure n 1\nFile name: {name}\nRegistration start time:{began}\nRegistration end time: {ended}\n"
        f"Seizure start time: {start}\nSeizure end time: {end}"
    )


def test_sienas_lists_with_their_slips_of_the_pen(tmp_path):
    found, told = siena(
        tmp_path,
        {"PN06-1.edf": "23:58:00", "PN06-2.3.edf": "16:49:25", "PN06-4.edf": "10:05:00", "PN06-5.edf": "18:15:00"},
        block("PNO6-1.edf", "23.58.00", "00.08.00", "23.59.30", "00:00.30"),
        block(
            "PN06-2.3.edf", "1 6.49.25", "16.59.25", "16.50.00 (CLINICAL ONSET); 16.50.05 (ELECTRIC ONSET)", "16.50.25"
        ),
        "Seizure n 3\nFile name: PN06-2.3.edf\nSeizure start time: 16.55.25\nSeizure end time: 16.56.25 opure 16.56.00",
        block("PN06-4.edf", "10.02.00", "10.15.00", "10.06.00", "10.07.00"),
        block("PN06-5.edf", "18.15.00", "18.25.00", "18.20.00", "19.21.00"),
    )
    assert found == [((90, 150),), ((40, 60), (360, 420)), ((60, 120),)]
    assert "16.56.25 is used" in told and "the recording's time is used" in told
    assert "left out" in told and "19.21.00" in told


def test_a_siena_list_with_one_recording_may_shorten_its_name(tmp_path):
    head = "File name: PN06.edf\nRegistration start time: 19.00.00\nRegistration end time: 19.10.00"
    marks = "Seizure n {0}\nStart time: 19.0{0}.00\nEnd time: 19.0{0}.30".format
    assert siena(tmp_path, {"PN06-1.edf": "00:00:00"}, head, marks(1), marks(2))[0] == [((60, 90), (120, 150))]


def test_tables_are_found_in_a_zip_and_beside_a_compressed_recording(tmp_path):
    content = write_edf(tmp_path / "night.edf", SIGNAL).read_bytes()
    with zipfile.ZipFile(tmp_path / "study.zip", "w") as study:
        study.writestr("a/night.edf.gz", gzip.compress(content))
        study.writestr("a/night_events.csv", "onset,end\n1,9\n")
        study.writestr("b/night.edf", content)
        study.writestr("b/seizures.csv", "onset,end\n20,29\n")
    assert [annotated.seizures for annotated in load_corpus([tmp_path / "study.zip"])] == [((1, 9),), ((20, 29),)]


def test_a_table_that_names_no_recording_is_not_given_to_several(tmp_path):
    write_edf(tmp_path / "day.edf", SIGNAL)
    with pytest.raises(InputError, match="no annotations"):
        seizures(tmp_path, "onset,end\n20,29\n", "seizures.csv")


def test_remarks_in_a_recording_are_counted_and_not_quoted(tmp_path):
    told = []
    marks = [(5, None, "Mrs Byron asleep"), (9, None, "seizure pads on"), (20, 9, "spell"), (70, 20, "sz")]
    assert seizures(tmp_path, annotations=marks, told=told) == ((70, 90),)
    assert "'seizure pads on' (1), 'spell' (1); and 1 remark" in told[-1] and "Byron" not in "".join(told)


def test_a_row_for_a_recording_that_is_not_there_is_named(tmp_path):
    told = []
    assert seizures(tmp_path, "file,onset,end\nnight,1,9\nnihgt,20,29\n", "seizures.csv", told=told) == ((1, 9),)
    assert "'nihgt'" in told[0]


def test_a_tables_times_leave_out_the_pauses_that_mne_does(tmp_path):
    raw = mne.io.RawArray(noise(60)[None] / 1e6, mne.create_info(["Cz"], 128, "eeg"), verbose="error")
    raw.export(tmp_path / "a.vhdr", verbose="error")
    (tmp_path / "a.vmrk").write_text(
        "Brain Vision Data Exchange Marker File, Version 1.0\n[Marker Infos]\n"
        "Mk1=New Segment,,1,1,0,20260301220000000000\nMk2=New Segment,,3841,1,0,20260301230000000000\n"
    )
    for table in ("onset,end\n20,30\n40,50\n", "onset,end\n22:00:20,22:00:30\n23:00:10,23:00:20\n"):
        (tmp_path / "a_events.csv").write_text(table)
        np.testing.assert_allclose(load_corpus([tmp_path])[0].seizures, [(20, 30), (3610, 3620)])
    (tmp_path / "a_events.csv").write_text("onset,duration,description\n2026-03-01 22:00:40,10,seizure\n")  # as MNE's
    np.testing.assert_allclose(load_corpus([tmp_path])[0].seizures, [(3610, 3620)])
    (tmp_path / "a_events.csv").write_text("onset,end,label\n0,30,bckg\n30,60,bckg\n")
    assert load_corpus([tmp_path])[0].seizures == ()


@pytest.mark.parametrize(
    ("name", "table", "cause"),
    [
        ("night.csv", 'onset,duration,label\n70,90,sz\n300,20,"left\n', "quotes do not pair up"),
        ("night.csv", "onset,duration,label,confirmed\n70,90,sz,1\n300,20,sz,0\n", "'sz, not confirmed'"),
        ("night.csv", "onset,duration,label,is_artefact\n70,90,sz,no\n300,20,sz,yes\n", "'sz, is_artefact'"),
        ("night.csv", "onset,duration,label\n70,90,sz\n300,20,\n", "no label"),
        ("seizures.csv", "patient,onset,duration\nA,70,90\nB,300,20\n", "several people"),
        ("seizures.csv", "file,onset,duration\na/night.edf,70,90\nb/night.edf,300,20\n", "two folders"),
        ("night.csv", "date,start,end\n2026-03-02,22:01:10,22:02:40\n2026-03-05,22:05:10,22:06:40\n", "outside"),
    ],
)
def test_a_row_that_may_be_no_seizure_of_this_recording_stops(tmp_path, name, table, cause):
    with pytest.raises(InputError, match=cause):
        seizures(tmp_path, table, name, began="22:00:00")


def test_choosing_a_label_does_not_take_the_rows_that_were_not_confirmed(tmp_path):
    table = "onset,duration,label,confirmed\n70,90,sz,1\n300,20,sz,0\n"
    assert seizures(tmp_path, table, labels=["sz"]) == ((70, 160),)


@pytest.mark.parametrize("table", ["onset (ms),end\n90000,120000\n", "onset,end (min)\n1.5,2\n"])
def test_an_onset_and_an_end_share_a_unit(tmp_path, table):
    assert seizures(tmp_path, table) == ((90, 120),)


def test_a_column_of_dates_places_times_of_day(tmp_path):
    table = "date,start,end\n02/03/2026,23:59:30,00:00:30\n03/03/2026,00:02:00,00:03:00\n"
    assert seizures(tmp_path, table, began="23:58:00") == ((90, 150), (240, 300))


def test_one_end_does_not_close_two_seizures_that_are_far_apart(tmp_path):
    with pytest.raises(InputError, match="at 70 s has no duration and no end"):
        seizures(tmp_path, annotations=[(70, None, "seizure"), (400, None, "seizure"), (430, None, "seizure end")])


def test_a_second_table_is_named_as_not_used(tmp_path):
    (tmp_path / "night_seizures.csv").write_text("onset,duration\n300,20\n", "utf-8")
    seizures(tmp_path, "onset,duration\n70,90\n", told=(told := []))
    assert "night_seizures.csv: it is not used" in told[0]


def test_a_time_of_day_that_a_long_recording_has_twice_needs_its_date():
    def spans(*rows):
        entry = parse_table("start (time of day),end (time of day)\n" + "\n".join(rows)).entries[""]
        return spans_of(entry.marks(Timebase(30 * 3600, 256, datetime(2026, 3, 2, 10)), bool).annotations)

    assert spans("20:00:00,20:01:00") == [(36_000, 36_060)]
    with pytest.raises(InputError, match=r"11:00:00 is 3600 s .* 90000 s as that time on a later day"):
        spans("20:00:00,20:01:00", "11:00:00,11:01:00")
    assert spans("2026-03-03 11:00:00,2026-03-03 11:01:00") == [(90_000, 90_060)]
