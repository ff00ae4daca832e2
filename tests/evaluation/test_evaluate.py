import json
from datetime import timedelta

import pytest
from joblib import parallel_config
from msgspec.structs import replace

import ictal
from ictal.cli import main
from ictal.evaluation.detections import read_detections
from ictal.model.recipe import Thresholds
from ictal.reports.mistakes import illustrated
from ictal.runs.marks import Mark, change_marks
from ictal.runs.night import find_folders
from tests.runs.made import STARTED, write_eeg
from tests.training.made import eeg, write_bonn, write_recording, write_segments

HEADER = "onset\tduration\teventType\tconfidence\n"


@pytest.fixture(autouse=True)
def no_worker_processes():
    with parallel_config(backend="threading"):
        yield


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return ictal.train(write_bonn(tmp_path_factory.mktemp("bonn"), S=10, Z=10), folds=0, name="mine", progress=False)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A seizure that is there, one that is only marked, and one that is not marked."""
    folder = tmp_path_factory.mktemp("corpus")
    write_recording(folder, "p1", 200, [(80, 130)])
    write_recording(folder, "p2", 200, [], marked=[(80, 130)])
    write_recording(folder, "p3", 200, [(80, 130)], marked=[])
    return folder


def write_detections(folder, **spans):
    for person, own in spans.items():
        path = folder / f"sub-{person}" / "eeg" / f"sub-{person}_run-0_events.tsv"
        path.parent.mkdir(parents=True)
        rows = [f"{onset}\t{end - onset}\tsz_foc\tn/a\n" for onset, end in own] or ["0\t200\tbckg\tn/a\n"]
        path.write_text(HEADER + "".join(rows))
    return folder


def person(source):
    return source.rpartition("sub-")[2][:2]


def test_it_returns_what_the_command_prints_and_each_error_as_a_row(model, corpus, tmp_path, capsys):
    figures = ictal.evaluate(corpus, model=model, progress=False)
    assert capsys.readouterr() == ("", "")
    ictal.save_model(model, tmp_path / "m.json")
    assert main(["evaluate", str(corpus), "--model", str(tmp_path / "m.json"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == figures.to_dict()

    missed, false = figures.errors.itertuples()
    assert (missed.kind, person(missed.source), missed.time, missed.duration) == ("missed", "p2", 80, 50)
    assert (false.kind, person(false.source)) == ("false", "p3")
    assert 80 < false.time < 104 and missed.score < 0.5 < false.score
    assert "1 of 2" in repr(figures) and missed.source not in repr(figures)
    assert missed.source in str(figures) and "0:01:20" in str(figures)


def test_a_night_gives_the_same_figures_however_it_is_cut_into_files(model, tmp_path):
    signal = eeg(400, 128, 0, [(80, 130), (300, 340)])[None]

    def figures(folder, *files):
        for start, end, rows in files:
            path = tmp_path / folder / f"{start}.edf"
            write_eeg(path, signal[:, start * 128 : end * 128], ["C3"], 128, STARTED + timedelta(seconds=start))
            path.with_name(f"{start}_events.csv").write_text(f"onset,duration,label\n{rows}")
        return ictal.evaluate(tmp_path / folder, model=model, progress=False)

    whole = figures("whole", (0, 400, "80,50,sz\n220,10,sz"))
    cut = figures("cut", (0, 82, "80,2,sz"), (82, 200, "0,48,sz"), (200, 400, "20,10,sz"))
    assert cut.to_dict()["overall"] == whole.to_dict()["overall"] | {"recordings": 3}
    assert (cut.result.overall.seizures, cut.result.overall.caught) == (2, 1)
    assert [source[-7:] for source in cut.errors.source] == ["200.edf"] * 2
    assert list(cut.errors.time) == pytest.approx(list(whole.errors.time - 200))
    assert all(entry.pages for entry in illustrated(cut))


def test_no_error_gives_an_empty_table_with_its_columns(model, corpus):
    errors = ictal.evaluate(corpus / "sub-p1", model).errors
    assert errors.empty and {"kind", "source", "time"} <= set(errors)


def test_two_models_are_set_side_by_side_under_names_of_their_own(model, corpus):
    deaf = replace(model, classifier=replace(model.classifier, bias=-1000))
    both = ictal.evaluate(corpus, [model, deaf])
    assert [each.name for each in both.evaluations] == ["mine (1)", "mine (2)"]
    assert both["mine (1)"].result == ictal.evaluate(corpus, model).result
    (difference,) = both.to_dict()["differences"]
    assert (difference["caught"], difference["false_alarms"], difference["only_model"]) == ([0, 1], [0, 1], [])
    assert [(person(it["source"]), it["time"]) for it in difference["only_against"]] == [("p1", 80)]
    assert difference["sensitivity_interval"][0] < difference["sensitivity"] == -0.5
    assert "too few to tell" in repr(both) and both.errors.groupby("model").size().tolist() == [2, 2]


def test_on_segments_the_difference_is_in_sensitivity_and_specificity(model, tmp_path):
    eager = replace(model, name="eager", thresholds=Thresholds(normal=1e-12))
    (difference,) = ictal.evaluate(write_bonn(tmp_path, S=2, N=12), [model, eager]).differences
    assert (difference.sensitivity.value, difference.specificity.value, difference.false_alarms) == (0, -1, (12, 0))
    assert difference.specificity.excludes_zero and not difference.sensitivity.excludes_zero


def test_another_detectors_tables_are_scored_by_the_same_rules(model, corpus, tmp_path):
    tables = write_detections(tmp_path / "theirs", p1=[(30, 120)], p2=[(87, 100), (120, 125)], p3=[])
    overall = ictal.evaluate(corpus, detections=tables).result.overall
    assert (overall.caught, overall.repeats, overall.false_alarms, overall.latency_s.value) == (1, 1, 1, 7)
    (difference,) = ictal.evaluate(corpus, model, detections=tables).differences
    assert (difference.model, difference.against) == ("theirs", "mine")
    assert [person(it.source) for it in (*difference.only_model, *difference.only_against)] == ["p2", "p1"]
    sooner = write_detections(tmp_path / "sooner", p1=[(80, 120)], p2=[(82, 120)], p3=[])
    assert ictal.evaluate(corpus, detections=[tables, sooner]).differences[0].latency_s.value == -5
    assert ictal.evaluate(corpus, model, detections=sooner).differences[0].latency_s is None


def test_a_recording_without_a_table_is_named_and_is_never_free_of_false_alarms(corpus, tmp_path, capsys):
    tables = write_detections(tmp_path, p1=[(85, 120)])
    assert main(["evaluate", str(corpus), "--detections", str(tables), "--json"]) == 1
    out, err = capsys.readouterr()
    overall = json.loads(out)["overall"]
    assert (overall["caught"], overall["seizures"], 3600 * overall["hours"]) == (1, 2, pytest.approx(126.4))
    assert "sub-p2" in err and "sub-p3" in err
    with pytest.raises(ictal.InputError, match="no table for any"):
        ictal.evaluate(corpus / "sub-p2", detections=tables)


def test_recordings_of_one_name_each_get_the_table_in_their_own_folder(tmp_path):
    for ward in ("east", "west"):
        write_recording(tmp_path / "data" / ward, "p1", 200, [(80, 130)], seed=0)
    write_detections(tmp_path / "theirs" / "west", p1=[(85, 120)])
    figures = ictal.evaluate(tmp_path / "data", detections=tmp_path / "theirs")
    assert [it.caught for it in figures.result.sets.values()] == [0, 1]
    with pytest.raises(ictal.InputError, match="unclear which recording"):
        ictal.evaluate(tmp_path / "data", detections=write_detections(tmp_path / "flat", p1=[(85, 120)]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start\tstop\n1\t2\n", "no SzCORE table"),
        ("", "no SzCORE table"),
        (HEADER + "10\t5\tspike\t1\n", "line 2: 'spike'"),
        (HEADER + "10\tn/a\tsz\t1\n", "line 2: its onset and duration"),
        (HEADER + "85000\t5000\tsz\t1\n", "past the recording"),
    ],
)
def test_a_table_that_is_not_szcores_is_refused_with_its_cause(text, cause, tmp_path):
    (tmp_path / "a_events.tsv").write_text(text)
    with pytest.raises(ictal.InputError, match=cause):
        read_detections(tmp_path / "a_events.tsv", 200)


def test_where_nothing_could_be_judged_there_are_no_figures(model, tmp_path, capsys):
    write_recording(tmp_path / "short", "p1", 15, [(5, 12)])
    with pytest.raises(ictal.InputError, match=r"could judge nothing.*23\.6 s"):
        ictal.evaluate(tmp_path / "short", model)
    (tmp_path / "S001.txt").write_text("0\n" * 4097)
    assert main(["evaluate", str(tmp_path / "S001.txt")]) == 1
    out, err = capsys.readouterr()
    assert not out and "no EEG channel was usable" in err


def test_szcores_people_are_the_bids_folders_even_where_two_hold_one_child(tmp_path):
    for name in ("chb01", "chb21", "chb02"):
        write_recording(tmp_path / "data", name, 60, [], marked=[(30, 40)])
    tables = write_detections(tmp_path / "theirs", chb01=[(30, 40)], chb21=[(30, 40)], chb02=[])
    result = ictal.evaluate(tmp_path / "data", detections=tables).result
    assert (len(result.people), result.szcore["event"].sensitivity) == (2, pytest.approx(2 / 3))


def test_a_model_for_whole_nights_is_scored_on_seconds_of_eeg_only_when_asked_for(tmp_path):
    write_segments(tmp_path, 5, ictal=1, interictal=1)
    with pytest.raises(ictal.InputError, match="no shipped model is made for segments of 5 s"):
        ictal.evaluate(tmp_path, rate=200)
    assert "its own past" in ictal.evaluate(tmp_path, "scalp", rate=200).notes[0]


def test_a_seizure_that_a_reader_added_is_not_put_down_to_the_detector(model, corpus, tmp_path):
    ictal.replay_all(corpus / "sub-p2", tmp_path / "out", model=model)
    (folder,) = find_folders(tmp_path / "out")
    change_marks(folder, [Mark("missed", 80, 130)])
    ictal.replay_all(corpus / "sub-p2", tmp_path / "out", model=model)
    assert read_detections(folder.szcore_table, 200) == [(80, 130)]
    figures = ictal.evaluate(corpus / "sub-p2", detections=tmp_path / "out", progress=False)
    assert figures.errors.kind.tolist() == ["missed"]
