import errno
import json
import os
import re
import signal

import pytest
from joblib import parallel_config

import ictal
from ictal.cli import main
from ictal.model.file import SHIPPED, load_model
from ictal.training import segments
from tests.training.made import write_bonn, write_recording

pytestmark = pytest.mark.usefixtures("fewer_trees")


@pytest.fixture(scope="module")
def bonn(tmp_path_factory):
    return write_bonn(tmp_path_factory.mktemp("bonn"), S=6, Z=5, N=4)


def train(data, out, *options):
    return main(["train", str(data), "--out", str(out), *options])


def test_it_prints_cross_validated_figures_and_writes_a_model_that_works(bonn, tmp_path, capsys):
    assert train(bonn, tmp_path / "new" / "model.json") == 0
    out, err = capsys.readouterr()
    assert all(word in out for word in ("6-fold", "Sensitivity", "Specificity", "Accuracy", "Confusion matrix"))
    assert "Evolving" in err and "Evolving" not in out
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == ["model.html", "model.json"]

    others = write_bonn(tmp_path / "others", S=9, O=3)
    assert main(["evaluate", str(others), "--model", str(tmp_path / "new" / "model.json"), "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["accuracy"], figures["training_recordings"]) == (1, 6)


def test_the_model_keeps_its_recipe_credit_and_figures_but_no_path(bonn, tmp_path, capsys):
    options = "--features", "bandwidth", "--method", "ccm", "--folds", "3", "--name", "mine", "--credit", "Ward 3."
    assert train(bonn, tmp_path / "smith.json", "--json", *options) == 0
    model, printed = load_model(tmp_path / "smith.json"), json.loads(capsys.readouterr().out)
    assert (model.name, model.recipe.inputs, model.trained_on.settings["method"]) == ("mine", "bandwidth-1", "ccm")
    assert "Andrzejak" in model.trained_on.credit and model.trained_on.credit.endswith("Ward 3.")
    assert model.trained_on.figures["confusion"] == printed["confusion"]
    assert sum(printed["confusion"].values()) == 15
    assert not any(word in (tmp_path / "smith.json").read_text() for word in ("smith", str(bonn), "S001"))


def test_the_seed_alone_decides_the_model_here_or_on_a_cluster(bonn, tmp_path):
    from distributed import LocalCluster

    assert train(bonn, tmp_path / "a.json", "--seed", "1") == 0
    assert train(bonn, tmp_path / "other.json", "--seed", "2") == 0
    with LocalCluster(n_workers=2, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None) as dask:
        assert train(bonn, tmp_path / "b.json", "--seed", "1", "--cluster", dask.scheduler_address) == 0
        assert dask.scheduler.n_tasks > 0
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    assert load_model(tmp_path / "a.json").classifier != load_model(tmp_path / "other.json").classifier


def test_paper_gives_one_tree_on_the_bandwidths(bonn, tmp_path):
    assert train(bonn, tmp_path / "m.json", "--paper", "--folds", "0") == 0
    model = load_model(tmp_path / "m.json")
    assert (len(model.classifier.trees), model.recipe.inputs) == (1, "bandwidth-1")


def test_a_model_remembers_that_it_was_trained_with_pyemd(tmp_path, capsys):
    files = write_bonn(tmp_path / "bonn", S=3, Z=3)
    with parallel_config(backend="threading"):
        assert train(files, tmp_path / "m.json", "--emd", "pyemd", "--folds", "0") == 0
    assert "Not cross-validated" in capsys.readouterr().out
    assert load_model(tmp_path / "m.json").recipe.emd == "pyemd"


def test_ctrl_c_loses_no_earlier_model(bonn, tmp_path, monkeypatch):
    evolve = segments.tracked

    def interrupted(*arguments, **options):
        os.kill(os.getpid(), signal.SIGINT)
        return evolve(*arguments, **options)

    monkeypatch.setattr(segments, "tracked", interrupted)
    earlier = (SHIPPED / "paper.json").read_text()
    (tmp_path / "model.json").write_text(earlier)
    assert train(bonn, tmp_path / "model.json") == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == [earlier]


def test_continuous_recordings_are_cross_validated_by_person(tmp_path, capsys):
    for person in ("p1", "p2", "p3"):
        write_recording(tmp_path / "ward", person, 150, [(70, 110)])
    assert train(tmp_path / "ward", tmp_path / "m.json", "--emd", "pyemd") == 2
    with parallel_config(backend="threading"):
        assert train(tmp_path / "ward", tmp_path / "m.json", "--false-alarms", "6", "--json") == 0
    printed, model = json.loads(capsys.readouterr().out), load_model(tmp_path / "m.json")
    assert "by person" in printed["method"] and list(printed["people"]) == ["ward/p1", "ward/p2", "ward/p3"]
    assert printed["overall"]["caught"] == 3
    assert model.trained_on.settings["false_alarms_per_day"] == 6
    assert model.trained_on.figures["overall"] == printed["overall"]
    assert not any(name in (tmp_path / "m.json").read_text() for name in ("ward", "p1"))

    saved = printed["settings"]["normal"]
    assert printed["threshold"] == saved["threshold"] == model.thresholds.normal
    assert (printed["overall"]["caught"], printed["overall"]["false_alarms"]) == (
        saved["caught"],
        saved["false_alarms"],
    )
    assert any("too few hours to set a threshold" in note for note in printed["notes"])


def test_nights_that_name_nobody_are_not_called_people(tmp_path, capsys):
    for night, name in enumerate(("monday", "tuesday")):
        made = write_recording(tmp_path / "made", "x", 120, [(70, 110)], seed=night)
        made.rename(tmp_path / f"{name}.edf")
        next(made.parent.iterdir()).rename(tmp_path / f"{name}_events.tsv")
    with parallel_config(backend="threading"):
        assert train(tmp_path, tmp_path / "made" / "m.json") == 0
    said = capsys.readouterr().out + (tmp_path / "made" / "m.json").read_text()
    assert "2-fold cross-validation by recording" in said and "--people" in said
    assert not re.search("by person|People|Person", said)


def test_an_adapted_model_is_set_against_its_base_where_neither_was_fitted(tmp_path, capsys):
    for run in range(3):
        write_recording(tmp_path / "patient", "p1", 150, [(70, 110)], seed=run)
    with parallel_config(backend="threading"):
        assert train(tmp_path / "patient", tmp_path / "m.json", "--base", "scalp", "--json") == 0
        change = json.loads(capsys.readouterr().out)["against_base"]
        assert (change["against"], change["seizures"]) == ("scalp", 3)
        assert change["caught"][1] == ictal.evaluate(tmp_path / "patient").result.overall.caught
        assert "Against its base" in (tmp_path / "m.html").read_text()

        assert train(tmp_path / "patient", tmp_path / "again.json", "--base", str(tmp_path / "m.json")) == 0
        out = capsys.readouterr().out
        assert "too few data to tell whether this model is better" in out and "Against its base" not in out


@pytest.mark.parametrize("name", ["notes.json", "notes.html"])
def test_only_its_own_model_and_report_are_replaced(name, bonn, tmp_path, capsys):
    (tmp_path / name).write_text('{"my": "notes"}')
    assert train(bonn, tmp_path / "notes.json", "--folds", "0") == 1
    assert name in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"my": "notes"}']
    (tmp_path / name).unlink()
    assert [train(bonn, tmp_path / "notes.json", "--folds", "0", "--seed", seed) for seed in "01"] == [0, 0]
    assert load_model(tmp_path / "notes.json").trained_on.settings["seed"] == 1


@pytest.mark.parametrize("where", ["ictal.training.segments.tracked", "os.fsync"])
def test_a_full_disk_is_said_to_be_that(where, bonn, tmp_path, capsys, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(where, full)
    assert train(bonn, tmp_path / "m.json", "--folds", "0") == 1
    assert "the disk is full" in capsys.readouterr().err and not list(tmp_path.iterdir())


def spoil(name, text):
    return lambda folder: (write_bonn(folder, S=3, Z=3) / name).write_text(text)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda folder: None, "No such file"),
        (lambda folder: write_bonn(folder), "no recording"),
        (lambda folder: write_bonn(folder, Z=4), "only one class"),
        (lambda folder: write_bonn(folder, S=4), "only one class"),
        (lambda folder: write_bonn(folder, S=2, Z=4), "too few"),
        (spoil("Z002.txt", ""), "Z002.txt"),
        (spoil("Z002.txt", "some\nwords\n"), "Z002.txt"),
        (spoil("Z002.txt", "1\n2\n" * 1000), "Z002.txt"),
        (spoil("Z002.txt", "1\n2\n" * 4000), "Z002.txt"),
        (spoil("Z002.txt", "1\nnan\n" * 2048 + "1\n"), "Z002.txt"),
        (lambda folder: write_recording(write_bonn(folder, S=3, Z=3), "a", 30, []), "one kind at a time"),
    ],
)
def test_data_that_cannot_be_used_get_one_line_with_the_cause(make, cause, tmp_path, capsys):
    make(tmp_path / "data")
    assert train(tmp_path / "data", tmp_path / "model.json") == 1
    out, err = capsys.readouterr()
    assert not out and cause in err and err.count("\n") == 1
    assert not (tmp_path / "model.json").exists()


@pytest.mark.parametrize(
    "options",
    [("--folds", "1"), ("--seed", "-1"), ("--false-alarms", "nan"), ("--false-alarms", "3"), ("--base", "bonn")],
)
def test_an_option_that_cannot_apply_is_a_wrong_call(bonn, options, tmp_path, capsys):
    assert train(bonn, tmp_path / "model.json", *options) == 2
    assert options[0] in capsys.readouterr().err


def test_a_destination_that_will_not_do_is_refused_before_any_work(bonn, capsys):
    before = (bonn / "S001.txt").read_bytes()
    assert train(bonn, bonn / "S001.txt") == 2
    assert train(bonn, bonn / "S001.txt" / "model.json") == 1
    assert "Features" not in capsys.readouterr().err
    assert (bonn / "S001.txt").read_bytes() == before


def test_on_the_real_bonn_files_it_rebuilds_a_model_as_good_as_the_shipped_one(data, tmp_path, capsys):
    assert train(data / "bonn", tmp_path / "model.json", "--json") == 0
    shipped = load_model("bonn").trained_on
    assert json.loads(capsys.readouterr().out)["accuracy"] == pytest.approx(shipped.figures["accuracy"], abs=0.015)
    assert load_model(tmp_path / "model.json").trained_on.fingerprints == shipped.fingerprints
