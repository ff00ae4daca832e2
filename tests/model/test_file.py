import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from ictal.errors import InputError
from ictal.model.file import MAX_BYTES, SHIPPED, load_model, save_model
from ictal.model.patient import Patient

TEXT = (SHIPPED / "bonn.json").read_text(encoding="utf-8")
ABSENT = object()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.json"


def edited(place, value):
    document = json.loads(TEXT)
    *parents, last = [int(key) if key.isdigit() else key for key in place.split(".")]
    part = document
    for key in parents:
        part = part[key]
    if value is ABSENT:
        del part[last]
    else:
        part[last] = value
    return json.dumps(document)


def refusal(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(InputError) as caught:
        load_model(path)
    message = str(caught.value)
    assert message.startswith(f"{path}: ")
    assert message.isprintable()
    assert len(message) < len(str(path)) + 300
    return message


@pytest.mark.parametrize("name", ["scalp", "bonn", "paper"])
def test_a_shipped_model_survives_a_round_trip(path, name):
    model = load_model(name)
    save_model(model, path)
    assert load_model(path) == load_model(str(path)) == model
    assert (model.name, model.classifier.inputs) == (name, model.recipe.input_set.names)
    assert model.thresholds.low >= model.thresholds.normal >= model.thresholds.high


@pytest.mark.parametrize(
    "text", ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), json.dumps(json.loads(TEXT), sort_keys=True)], ids=range(3)
)
def test_a_file_saved_again_by_an_editor_is_the_same_model(path, text):
    path.write_bytes(text.encode())
    assert load_model(path) == load_model("bonn")


@pytest.mark.parametrize("name", ["sclap", "", "."])
def test_an_unknown_name_lists_the_shipped_models(name):
    with pytest.raises(InputError, match="bonn, paper, scalp"):
        load_model(name)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("", id="empty"),
        pytest.param("[]", id="list"),
        pytest.param('{"format": "other", "version": 7}', id="other"),
        pytest.param(TEXT[:-50], id="cut"),
        pytest.param(b"\x80\x04\x95pickle", id="pickle"),
        pytest.param('{"a":' * 200_000, id="nested"),
    ],
)
def test_what_is_no_model_is_refused(path, content):
    assert "damaged, or no model" in refusal(path, content)


def test_a_newer_version_asks_for_an_upgrade_whatever_it_holds(path):
    assert "upgrade ictal" in refusal(path, '{"format": "ictal-model", "version": 99, "forest": []}')


def test_a_huge_file_is_refused(path):
    assert "at most 8 MB" in refusal(path, TEXT + " " * MAX_BYTES)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("version", 0, "version"),
        ("thresholds", ABSENT, "`thresholds` is missing"),
        ("recipe.sifts", ABSENT, "`sifts` is missing"),
        ("recipe.window", 10**9, "window"),
        ("recipe.sifts", 10**6, "sifts"),
        ("recipe.sampling_rate", 0, "sampling_rate"),
        ("recipe.hop", 1024, "hop"),
        ("recipe.band", [40, 1], "band"),
        ("recipe.band", [1e-9, 1e-6], "band"),
        ("recipe.inputs", "context-1", "needs sampling_rate"),
        ("recipe.inputs", "bandwidth-1", "inputs"),
        ("recipe.inputs", "envelope-7", "upgrade ictal"),
        ("version", 1, "`features` and `context`"),
        ("recipe.new\nfield\x1b[2J", 1, "unknown field"),
        ("thresholds.normal", 1, "normal"),
        ("thresholds.high", 0, "high"),
        ("alarm.smoothing", 0, "smoothing"),
        ("alarm.quiet_s", float("nan"), "malformed"),
        ("classifier.scaling.0.spread", 0, "scaling"),
        ("classifier.trees", [], "trees"),
        ("classifier.trees.0", "sinh(amplitude1)", "tree 1"),
        ("classifier.trees.0", "amplitude9", "tree 1"),
        pytest.param("classifier.trees.0", "min(1, " * 5000 + "1" + ")" * 5000, "tree 1", id="deep"),
        pytest.param("classifier.trees.0", " + ".join(["amplitude1"] * 50_000), "tree 1", id="long"),
        pytest.param("classifier.trees", ["amplitude1"] * 100_000, "trees", id="many"),
    ],
)
def test_an_absurd_value_is_refused_by_name(path, place, value, cause):
    assert cause in refusal(path, edited(place, value)).removeprefix(str(path))


def test_a_tree_is_never_run_as_code(path, tmp_path):
    witness = tmp_path / "ran"
    refusal(path, edited("classifier.trees.0", f"open({str(witness)!r}, 'w')"))
    assert not witness.exists()


@given(st.integers(0, TEXT.index('"trained_on"')), st.integers(0, 30), st.binary(max_size=4))
def test_any_damage_gives_a_model_or_one_line(path, at, removed, inserted):
    path.write_bytes(TEXT[:at].encode() + inserted + TEXT[at + removed :].encode())
    try:
        assert load_model(path).classifier.inputs == load_model("bonn").classifier.inputs
    except InputError as error:
        assert str(error).isprintable()


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(InputError, match="can be written"):
        save_model(load_model("bonn"), tmp_path / "missing" / "model.json")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_patients_model_is_private(tmp_path):
    patient = Patient(derivations=("F7-T3",), seizures=(), false_alarms=())
    save_model(replace(load_model("scalp"), patient=patient), tmp_path / "patient.json")
    assert (tmp_path / "patient.json").stat().st_mode & 0o777 == 0o600


def test_a_recording_is_never_replaced_by_a_model(tmp_path):
    (tmp_path / "night.edf").write_bytes(b"0       EEG")
    with pytest.raises(InputError, match="not a model"):
        save_model(load_model("paper"), tmp_path / "night.edf")
    assert (tmp_path / "night.edf").read_bytes() == b"0       EEG"
    for name in ("paper", "bonn"):
        save_model(load_model(name), tmp_path / "mine.model")
    assert load_model(tmp_path / "mine.model").name == "bonn"
