import shutil

import pytest

from ictal.cli import main
from ictal.model.export import export
from ictal.model.file import SHIPPED, load_model


def test_the_formula_goes_to_standard_output_by_default(capsys):
    assert main(["export", "paper"]) == 0
    assert capsys.readouterr().out == export(load_model("paper"), "formula")


@pytest.mark.parametrize(
    ("name", "options", "start"),
    [("a.PNG", [], b"\x89PNG"), ("a.svg", [], b"<svg"), ("a.c", [], b"// "), ("a.txt", ["--format", "c"], b"// ")],
)
def test_the_format_is_the_one_named_or_else_the_suffixes(tmp_path, name, options, start):
    assert main(["export", "paper", "--out", str(tmp_path / "new" / name), *options]) == 0
    assert (tmp_path / "new" / name).read_bytes().startswith(start)


def test_a_wrong_call_gets_one_line_and_leaves_the_model_alone(tmp_path, capsys):
    model = str(shutil.copy(SHIPPED / "paper.json", tmp_path))
    assert main(["export", model, "--out", model]) == 2
    assert main(["export", model, "--out", f"{model}/a.c"]) == 1
    assert main(["export", str(tmp_path / "missing.json")]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 3
    assert load_model(model) == load_model("paper")


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.c", "a.py", "a.txt"])
def test_an_export_replaces_an_export_and_nothing_else(tmp_path, capsys, name):
    command = ["export", "paper", "--out", str(tmp_path / name)]
    assert main(command) == main(command) == 0
    (tmp_path / name).write_text("my own work")
    assert main(command) == 1 and "not an export that ictal wrote" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "my own work"
