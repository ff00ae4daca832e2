import shutil
import zipfile

import edfio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.channels.options import SourceOptions
from ictal.cli import main
from ictal.errors import InputError
from ictal.evaluation.corpus import fingerprint, load_corpus
from ictal.io.annotations.seizures import in_seconds, seizures_in, tidy
from ictal.io.annotations.tables import read_table
from ictal.runs.folder import RunFolder
from ictal.runs.marks import Mark, write_marks
from tests.io.builders import noise, roles, save_loud_model, seizing, write_edf

SIGNAL = ("Cz", noise(600, 64), 64)


def seizures(folder, table=None, name="night_events.csv", annotations=None, told=None):
    marks = annotations and [edfio.EdfAnnotation(*annotation) for annotation in annotations]
    write_edf(folder / "night.edf", SIGNAL, annotations=marks)
    if table is not None:
        (folder / name).write_text(table, "utf-8")
    (annotated,) = load_corpus([folder], tell=([] if told is None else told).append)
    return annotated.seizures


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("night_events.tsv", "onset\tduration\teventType\n0\t600\tbckg\n90\t30.5\tsz_foc_ia\n"),
        ("night_events.tsv", "onset\tduration\ttrial_type\n5\tn/a\tblink\n90\t30.5\tSeizure\n130\t9\tpost-ictal\n"),
        ("night_events.tsv", "onset\tduration\ttrial_type\n120.5\t0\tsz offset\n90\tn/a\tsz onset\n"),
        ("night.csv", "Start,End\n90,120.5\n"),
        ("NIGHT.Annotations.CSV", 'Bed 4\n\nOnset (min);Duration (ms);Notes\n;;\n1,5;30500;"two\nlines"\n'),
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
        ("night.csv", "onset (h),duration (s)\n0.025,30.5\n"),
        ("annotations.csv", "no,onset,duration\n#1,90,30.5\n"),
    ],
)
def test_tables_as_people_keep_them(tmp_path, name, table):
    assert seizures(tmp_path, table, name) == ((90, 120.5),)


@given(
    st.lists(st.tuples(st.integers(0, 4000), st.integers(1, 900)), min_size=1, max_size=5),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", "."), (" ", "."), ("; ", ",")]),
    st.sampled_from([str, str.upper, str.title]),
    st.sampled_from(["", "Seizures, from the start of the night\n\n", "\ufeff"]),
    st.booleans(),
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path_factory, quarters, style, case, title, by_end):
    spans = [(onset / 4, (onset + length) / 4) for onset, length in quarters]
    rows = [("onset", "end" if by_end else "duration", "label")]
    rows += [(onset, end if by_end else end - onset, "seizure") for onset, end in spans]
    path = tmp_path_factory.mktemp("table") / "a.csv"
    lines = (style[0].join(case(str(cell)).replace(".", style[1]) for cell in row) for row in rows)
    path.write_text(title + "\r\n\r\n".join(lines), "utf-8")
    assert sorted(seizures_in(read_table(path).rows[""])) == sorted(spans)


@given(st.lists(st.tuples(st.integers(0, 90), st.integers(1, 40))))
def test_tidy_spans_cover_the_same_time_once(pairs):
    spans = tidy([(onset, onset + length) for onset, length in pairs], 100)
    assert all(np.diff(np.ravel(spans)) > 0)
    covered = {second for onset, length in pairs for second in range(onset, min(onset + length, 100))}
    assert {second for onset, end in spans for second in range(int(onset), int(end))} == covered


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("start (samples),end (samples)\n5760,7712\n", "not in a unit of time"),
        ("onset,duration,stage\n0,30,W\n30,30,N1\n", "seizures are unknown"),
        ("seizure,onset,duration\n0,90,30\n1,200,30\n", "count seizures or flag them"),
        ("onset,duration,note\n,,see the chart\n", "no onset"),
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
    assert in_seconds([(90, 890), (200, 30200)], 600, by_duration=True) == [(90, 90.8), (200, 230)]
    assert in_seconds([(90, 1590)], 3600, by_duration=True) == [(90, 1590)]
    with pytest.raises(InputError, match="seconds or milliseconds"):
        in_seconds([(90, 30090)], 86400, by_duration=True)


def test_a_bad_file_stops_the_corpus_unless_someone_takes_the_error(tmp_path):
    (tmp_path / "Z001.txt").touch()
    refused = []
    with pytest.raises(InputError, match="empty"):
        load_corpus([tmp_path], refuse=refused.append)
    np.savetxt(tmp_path / "Z002.txt", noise(1, 4097), "%d")
    with pytest.raises(InputError, match="empty"):
        load_corpus([tmp_path])
    assert (len(load_corpus([tmp_path], refuse=refused.append)), len(refused)) == (1, 1)


def test_a_table_goes_before_the_recordings_own_annotations(tmp_path):
    assert seizures(tmp_path, "onset,duration,type\n0,600,bckg\n", annotations=[(10, 20, "sz")]) == ()


def test_labels_that_are_not_understood_are_told(tmp_path):
    told = []
    assert seizures(tmp_path, "onset,end,label\n1,9,sz\n20,30,Anfall\n", told=told) == ((1, 9),)
    assert "'Anfall'" in told[0]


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
    corpus = load_corpus([tmp_path], tell=told.append)
    assert [(a.person, a.seizures) for a in corpus] == [
        ("chb01", ()),
        ("chb01", ((5, 9), (50, 90))),
        ("chb01", ((7, 8),)),
    ]
    assert len(told) == 1 and "left out" in told[0] and "chb01_03.edf" in told[0]

    (tmp_path / "chb21/chb21-summary.txt").write_text(entry("chb21_01", 2) + times("", 7, 8))
    with pytest.raises(InputError, match="do not match"):
        load_corpus([tmp_path])


@pytest.mark.parametrize(
    ("names", "origins"),
    [
        (["tuh/sub-7/ses-1/eeg/sub-7_ses-1_eeg.edf", "other/sub-8/eeg/sub-8_eeg.edf"], [("8", "other"), ("7", "tuh")]),
        (["ward/ann/eeg/1.edf", "ward/ann/eeg/2.edf", "ward/bob/eeg/1.edf"], [("ann", "ward")] * 2 + [("bob", "ward")]),
        (["ward/sub-a/eeg/sub-a_eeg.edf"], [("a", "ward")]),
        (["ward/a.edf", "ward/b.edf"], [("a", "ward"), ("b", "ward")]),
    ],
)
def test_people_and_data_sets_come_from_the_path(tmp_path, names, origins):
    for name in names:
        write_edf(tmp_path / name, SIGNAL, annotations=[edfio.EdfAnnotation(0, 600, "bckg")])
    assert [(annotated.person, annotated.dataset) for annotated in load_corpus([tmp_path])] == origins


def test_a_bonn_file_counts_once_beside_its_zip_and_has_one_fingerprint(tmp_path):
    for seed, name in enumerate(("S001.txt", "Z001.txt")):
        np.savetxt(tmp_path / name, noise(1, 4097, seed), "%d")
    with zipfile.ZipFile(tmp_path / "s.zip", "w") as archive:
        archive.write(tmp_path / "S001.txt", "E/E001.txt")
    seizure, calm = load_corpus([tmp_path])
    assert (seizure.seizures, calm.seizures) == (((0, 4097 / 173.61),), ())
    (zipped,) = load_corpus([tmp_path / "s.zip"])
    assert fingerprint(zipped.open()) == fingerprint(seizure.open()) != fingerprint(calm.open())


@pytest.mark.parametrize("shape", [(20_000, 1), (500, 2)])
def test_a_file_that_is_only_named_like_a_bonn_file_gets_no_label_from_its_name(tmp_path, shape):
    np.savetxt(tmp_path / "A001.txt", noise(1, np.prod(shape)).reshape(shape), "%d")
    for options, cause in ((SourceOptions(), "--rate"), (SourceOptions(rate=250), "no annotations")):
        with pytest.raises(InputError, match=cause):
            load_corpus([tmp_path], options)


def test_a_run_gives_only_what_was_reviewed(tmp_path):
    path = write_edf(tmp_path / "night.edf", ("AUX", np.r_[noise(40), seizing(30)]))
    model = str(save_loud_model(tmp_path))
    assert main(["replay", str(path), "--model", model, "--eeg", "AUX", "--out", str(tmp_path / "runs")]) == 0
    run = RunFolder(tmp_path / "runs/night")
    for place in (tmp_path / "runs", run.path, run.clips()[0].path):
        with pytest.raises(InputError, match="nobody has reviewed"):
            load_corpus([place])

    mark = Mark("real", run.clips()[0].onset, 65)
    write_marks(run, {mark.key: mark})
    (clip,) = load_corpus([tmp_path / "runs"])
    assert (clip.person, clip.reviewed) == ("night", clip.seizures)
    assert clip.seizures[0][1] == pytest.approx(65 - run.clips()[0].start)
    assert roles(clip.open()) == ["eeg"]


def test_real_annotations(data, tmp_path):
    assert sum(len(annotated.seizures) for annotated in load_corpus([data / "scalp"])) == 180
    for name, count in (("chb01", 7), ("chb12", 40), ("chb24", 16)):
        rows = read_table(data / f"formats/chbmit/{name}-summary.txt").rows
        assert sum(len(seizures_in(annotations)) for annotations in rows.values()) == count
    write_edf(tmp_path / "sub-1_eeg.edf", ("Cz", noise(3600, 64), 64))
    shutil.copy(data / "formats/szcore/sample.tsv", tmp_path / "sub-1_events.tsv")
    np.testing.assert_allclose(
        load_corpus([tmp_path])[0].seizures, [(36.89, 237.21), (304.56, 425.7), (1023.45, 1047.59)]
    )
