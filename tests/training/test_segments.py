import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn.model_selection import StratifiedGroupKFold

import ictal
from ictal.cli import main
from ictal.training.segments import correlated_groups, deal_folds
from tests.training.made import eeg, write_bonn, write_segments


def cross_validate(data, **options):
    return ictal.cross_validate(data, **{"rate": 200, "folds": 3, "progress": False, **options})


def test_a_chain_of_correlated_signals_is_one_group_whatever_their_sign_and_offset():
    a, b, c = np.random.default_rng(0).normal(size=(3, 4097))
    signals = np.array([a, c, 500 - a - b, np.zeros(4097), 2 * a + b])
    groups = correlated_groups(signals, 0.8)
    assert groups[0] == groups[2] == groups[4] and len(set(groups)) == 3
    assert len(set(correlated_groups(signals, 0.8, ["p", "p", "q", "r", "s"]))) == 2


def test_labels_that_mean_nothing_score_no_better_than_chance_even_where_files_are_copied(tmp_path):
    for seed in range(40):
        folder = tmp_path / ("ictal" if seed < 20 else "interictal")
        folder.mkdir(exist_ok=True)
        for copy in range(3):
            np.save(folder / f"{seed}-{copy}.npy", eeg(4, 200, seed))
    figures = cross_validate(tmp_path, features="envelope")
    assert figures.result.auc < 0.75
    assert figures.history[-1] <= figures.history[0]
    assert len(figures.errors) == round(120 * (1 - figures.result.accuracy.value)) > 20


@pytest.mark.parametrize(("seconds", "rate"), [(5.12, 200), (1, 178), (2.5, 1000)])
def test_a_zip_of_classes_is_trained_on_evaluated_and_replayed_at_its_own_length(seconds, rate, tmp_path, capsys):
    write_segments(tmp_path / "set", seconds, rate, ".mat", ictal=5, interictal=3, preictal=2)
    zipped, model = shutil.make_archive(tmp_path / "set", "zip", tmp_path, "set"), str(tmp_path / "m.json")
    assert main(["train", zipped, "--rate", str(rate), "--out", model, "--folds", "2", "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["accuracy"] == 1 and "Seizure: ictal (5). No seizure: interictal (3), preictal (2)" in err
    assert ictal.load_model(model).recipe.window_s == pytest.approx(seconds)
    assert "Bonn" not in (tmp_path / "m.json").read_text()

    figures = ictal.evaluate(zipped, model, rate=rate, progress=False)
    assert (figures.result.accuracy.value, figures.training_recordings) == (1, 10)
    assert main(["replay", zipped, "--rate", str(rate), "--model", model, "--json"]) == 0
    events = map(json.loads, capsys.readouterr().out.splitlines())
    summaries = [event for event in events if event["event"] == "summary"]
    assert [summary["seizures"] for summary in summaries] == [1] * 5 + [0] * 5
    assert [summary["monitored"] for summary in summaries] == pytest.approx([seconds] * 10)


def test_held_out_scores_are_those_that_the_detector_gives_for_any_channels_and_lengths(tmp_path, monkeypatch):
    for number in range(8):
        name, seconds = ("ictal", "interictal")[number % 2], 3 + 0.7 * number
        (tmp_path / name).mkdir(exist_ok=True)
        rows = [eeg(seconds, 200, [number, row], [(0, 9)] * (name == "ictal")) for row in range(2)]
        np.savetxt(tmp_path / name / f"{number}.csv", np.transpose(rows), delimiter=",")
    fit, fits = ictal.training.segments.fit_classifier, []
    monkeypatch.setattr(  # Every fold then has the saved classifier.
        "ictal.training.segments.fit_classifier",
        lambda *given, **options: (fits or fits.append(fit(*given, **options)) or fits)[0],
    )
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    trained = cross_validate(tmp_path)
    detected = ictal.evaluate(tmp_path, trained.model, rate=200, progress=False)
    assert trained.model.recipe.window_s == 3
    for ours, theirs in zip(trained.traces, detected.traces, strict=True):
        assert ours.scores == pytest.approx(theirs.scores) and ours.derivations == 2


def test_folds_go_by_person_only_where_people_are_known(tmp_path):
    for person in range(3):
        for name in ("ictal", "interictal"):
            (tmp_path / "named" / f"sub-{person}" / name).mkdir(parents=True)
            for number in range(2):
                signal = eeg(4, 200, [person, number, len(name)], [(0, 4)] * (name == "ictal"))
                np.save(tmp_path / "named" / f"sub-{person}" / name / f"{number}.npy", signal)
    assert (
        "3-fold cross-validation by person" in cross_validate(tmp_path / "named", folds=10, features="envelope").method
    )
    unknown = cross_validate(write_segments(tmp_path / "unnamed", ictal=4, interictal=4), features="envelope")
    assert "person" not in unknown.method and "someone new" in unknown.notes[-1]


@pytest.mark.parametrize(
    ("seconds", "cause"), [(2, "400 samples at 200 Hz, but the others have 800"), (200, "one kind")]
)
def test_a_segment_of_another_length_is_named(seconds, cause, tmp_path):
    np.savetxt(write_segments(tmp_path, ictal=4, interictal=4) / "interictal" / "odd.txt", eeg(seconds, 200, 0))
    with pytest.raises(ictal.InputError, match=f"odd.txt: .*{cause}"):
        cross_validate(tmp_path)


def test_a_unit_is_guessed_aloud_and_never_for_only_some_of_the_segments(tmp_path):
    def rescaled(factor):
        for path in write_segments(tmp_path, ictal=3, interictal=3).rglob("*.txt"):
            np.savetxt(path, factor * np.loadtxt(path))
        return cross_validate(tmp_path, features="envelope", folds=0)

    assert "volts" in rescaled(1e-6).notes[0]
    with pytest.raises(ictal.InputError, match="--unit"):
        rescaled(1e-2)


@pytest.mark.parametrize("mixed", [False, True])
def test_folds_hold_whole_groups_and_share_out_each_class_as_evenly_as_scikit_learns(mixed):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), rng.integers(1, 12, 60))
    labels = rng.random(len(groups)) < 0.2 if mixed else groups % 5 == 0
    folds = deal_folds(labels, groups, 5, seed=0)
    assert (np.sum(folds, axis=0) == 1).all() and sum(len(set(groups[fold])) for fold in folds) == 60

    def unevenness(held_out):
        return sum(np.std([(labels[own] == label).sum() for own in held_out]) for label in (False, True))

    theirs = [held_out for _, held_out in StratifiedGroupKFold(5).split(labels, labels, groups)]
    assert unevenness(folds) <= unevenness(theirs) + 1
    assert not np.array_equal(folds, deal_folds(labels, groups, 5, seed=1))


def test_training_on_bonn_imports_no_library_that_takes_longer_than_the_work(tmp_path):
    command = ["train", str(write_bonn(tmp_path / "bonn", S=3, Z=3)), "--out", str(tmp_path / "m.json")]
    script = f"import sys, ictal.cli; assert not ictal.cli.main({command}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "scipy.stats", "pandas"} & set(loaded)


def test_a_segment_that_is_one_sample_short_is_used(tmp_path):
    np.savetxt(write_segments(tmp_path, ictal=4, interictal=4) / "interictal" / "odd.txt", eeg(3.995, 200, 0))
    figures = cross_validate(tmp_path, features="envelope")
    assert figures.model.recipe.window == 799 and figures.result.sets["interictal"].files == 5
