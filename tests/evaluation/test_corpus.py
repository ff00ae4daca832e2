import edfio
import numpy as np
import pytest

from ictal.channels.options import SourceOptions
from ictal.cli import main
from ictal.errors import InputError
from ictal.evaluation.corpus import load_corpus, people_known
from ictal.io.annotations.options import AnnotationOptions
from ictal.runs.folder import RunFolder
from ictal.runs.marks import Mark, change_marks
from tests.io.builders import noise, roles, save_loud_model, seizing, write_edf

SIGNAL = ("Cz", noise(600, 64), 64)


def test_a_bad_file_stops_the_corpus_unless_someone_takes_the_error(tmp_path):
    (tmp_path / "Z001.txt").touch()
    refused = []
    with pytest.raises(InputError, match="empty"):
        load_corpus([tmp_path], refuse=refused.append)
    without_seizures(tmp_path, ["night.edf"])
    with pytest.raises(InputError, match="empty"):
        load_corpus([tmp_path])
    assert (len(load_corpus([tmp_path], refuse=refused.append)), len(refused)) == (1, 1)


@pytest.mark.parametrize(
    ("names", "origins"),
    [
        (["tuh/sub-7/ses-1/eeg/sub-7_ses-1_eeg.edf", "other/sub-8/eeg/sub-8_eeg.edf"], [("8", "other"), ("7", "tuh")]),
        (["ward/pt07_night1.edf", "ward/pt07_night2.edf"], [("pt07", "ward")] * 2),
        (["ward/sub-a/eeg/sub-a_eeg.edf"], [("a", "ward")]),
        (["train/aaaaaaac/s001_2002/02_tcp_le/aaaaaaac_s001_t000.edf"], [("aaaaaaac", "train")]),
    ],
)
def test_people_and_data_sets_come_from_the_path(tmp_path, names, origins):
    corpus = load_corpus([without_seizures(tmp_path, names)])
    assert [(annotated.person, annotated.dataset) for annotated in corpus] == origins
    assert people_known(corpus)


def without_seizures(folder, names):
    for name in names:
        write_edf(folder / name, SIGNAL, annotations=[edfio.EdfAnnotation(0, 600, "bckg")])
    return folder


def test_folders_are_not_people_until_a_table_says_so(tmp_path):
    ward = without_seizures(tmp_path / "ward", ["may/1.edf", "may/2.edf", "june/1.edf"])
    corpus = load_corpus([ward])
    assert ([annotated.person for annotated in corpus], people_known(corpus)) == (["june/1", "may/1", "may/2"], False)

    options, told = AnnotationOptions(people=tmp_path / "people.csv"), []
    options.people.write_text("recording,person\nmay,ann\n")
    assert not people_known(load_corpus([ward], on_note=told.append, annotations=options))
    assert "june/1" in told[-1]
    options.people.write_text("recording,person\nmay,ann\njune,bob\n")
    corpus = load_corpus([ward], annotations=options)
    assert ([annotated.person for annotated in corpus], people_known(corpus)) == (["bob", "ann", "ann"], True)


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

    onset = run.clips()[0].onset
    change_marks(run, [Mark("real", onset, 65), Mark("clear", 10, 30)])
    (whole,) = load_corpus([tmp_path / "runs", path])
    assert (whole.file.path, whole.seizures, whole.reviewed) == (path, ((onset, 65),), ((10, 30), (onset, 65)))
    assert roles(whole.open()) == ["eeg"]

    path.unlink()
    (clip,) = load_corpus([tmp_path / "runs"])
    assert (clip.person, clip.file.path) == ("night", run.clips()[0].path)
    assert clip.seizures[0][1] == pytest.approx(65 - run.clips()[0].start)
    assert (roles(clip.open()), clip.person_known) == (["eeg"], False)
    (tmp_path / "people.csv").write_text("recording,person\nnight.edf,ann\n")
    (clip,) = load_corpus([tmp_path / "runs"], annotations=AnnotationOptions(people=tmp_path / "people.csv"))
    assert (clip.person, clip.person_known) == ("ann", True)


def test_what_was_assumed_or_is_not_watched_is_said_once_for_all_recordings(tmp_path):
    for seed in range(3):
        signals = ("Cz", noise(9, seed=seed, size=9 + seed) / 1e6), ("LOC", noise(9))
        write_edf(tmp_path / f"{seed}.edf", *signals, annotations=[edfio.EdfAnnotation(0, 9, "bckg")])
    told = []
    load_corpus([tmp_path], on_note=told.append)
    assert ["(likewise 2 more)" in line for line in told] == [True, True]
    assert "assuming volts" in told[0] and "not watched: LOC" in told[1]


def test_a_copy_is_known_by_its_eeg_and_not_by_a_flat_start(tmp_path):
    for name, seed, heart in (("a", 0, 5), ("a_clean", 0, 6), ("b", 1, 5), ("flat1", 2, 5), ("flat2", 3, 5)):
        eeg = noise(300, seed=seed).clip(-40, 40) * (np.arange(300 * 128) >= 140 * 128 * name.startswith("flat"))
        signals = ("Cz", eeg), ("ECG", noise(300, seed=heart))
        write_edf(tmp_path / f"{name}.edf", *signals, annotations=[edfio.EdfAnnotation(0, 300, "bckg")])
    copies = {own.file.stem: own.copy_of.stem for own in load_corpus([tmp_path]) if own.copy_of}
    assert copies == {"a_clean": "a"}
