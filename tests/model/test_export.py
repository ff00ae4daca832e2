import ctypes
import io
import math
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ictal.model.export import export
from ictal.model.export.picture import svg_strips
from ictal.model.export.simplify import simplify, text_of
from ictal.model.file import SHIPPED, load_model
from ictal.model.recipe import Model, Provenance, Recipe
from tests.model.formulas import ROWS, classifier_of, formulas, held, ramp

AWKWARD = 'a */ "b" \\\n\x1b[2J raise SystemExit ??/'


def model_of(*trees):
    return Model(name=AWKWARD, recipe=Recipe(), classifier=classifier_of(*trees), trained_on=Provenance(credit=AWKWARD))


@pytest.fixture(params=["every operator", "one input", *sorted(path.stem for path in SHIPPED.glob("*.json"))])
def case(request):
    """A model, and rows that reach beyond its inputs' ranges. The last holds a NaN."""
    if request.param == "every operator":
        model = model_of("1 - (amplitude - -2) * max(change, 1 - double)", "ramp(min(double, change), 1, -1)")
    else:
        model = model_of("change") if request.param == "one input" else load_model(request.param)
    centre, spread, log = np.transpose([(it.centre, it.spread, it.log) for it in model.classifier.scaling])
    rows = np.random.default_rng(0).normal(centre, 2 * spread, size=(50, len(log)))
    rows[:, log > 0] = np.exp(rows[:, log > 0])
    rows[-1, 0] = np.nan
    return model, rows


def test_exported_python_gives_the_models_scores(case):
    model, rows = case
    module = {}
    exec(export(model, "python"), module)
    assert module["INPUTS"] == model.classifier.inputs
    scores = [module["score"](row) for row in rows.tolist()]
    assert scores == pytest.approx(model.classifier.probability(rows), rel=1e-9, nan_ok=True)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_exported_c_compiles_without_warnings_and_gives_the_models_scores(case, tmp_path):
    model, rows = case
    (tmp_path / "model.c").write_text(export(model, "c"))
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "model.c", "-o", "model.so", "-lm"], cwd=tmp_path, check=True)
    score = ctypes.CDLL(str(tmp_path / "model.so")).ictal_score
    score.argtypes, score.restype = [np.ctypeslib.ndpointer(np.float64)], ctypes.c_double
    assert list(map(score, rows)) == pytest.approx(model.classifier.probability(rows), rel=1e-9, nan_ok=True)


@given(st.lists(formulas, min_size=1, max_size=3))
def test_the_formula_gives_the_log_odds_from_unscaled_inputs(trees):
    model = model_of(*trees)
    code = compile(export(model, "formula"), "formula", "exec")
    for row, expected in zip(ROWS, model.classifier.log_odds(ROWS), strict=True):
        names = {"ramp": ramp, "log": math.log, "exp": lambda x: math.exp(min(x, 700)), **held(row)}
        exec(code, names)
        assert names["log_odds"] == pytest.approx(expected, rel=2e-3, abs=2e-3)


@pytest.mark.parametrize(
    ("trees", "expected"),
    [
        (["double + double", "2 * 0.5 - double"], "double + 0.25"),
        (["double - double"], "-0.75"),
        (["min(double, double + 1) + max(1, 2)"], "double + 1.25"),
        (["max(double, max(0, double)) + 0.75"], "max(double, 0)"),
        (["ramp(change, 0, 1)", "2 * ramp(change, 0, 1) + 0.75"], "3 * ramp(change, 0.25, 2.25)"),
        (["(2 * double) * (3 * amplitude) + 0.75"], "4 * double * (log(amplitude) - 3)"),
    ],
)
def test_the_formula_is_simplified(trees, expected):
    assert text_of(simplify(classifier_of(*trees))) == expected


def labels(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_the_picture_shows_each_node_whole_or_in_strips():
    model = model_of(*(f"{k} * min(double, ramp(change, {k}, 0))" for k in range(2, 12)))
    whole = labels(export(model, "svg"))
    assert whole[1:6] == ["log-odds", "sum", "2 * min", "double", "ramp(change, 4.25, 0.25)"]
    strips = svg_strips(model)
    assert len(strips) == 4
    assert sorted(label for strip in strips for label in labels(strip)) == sorted(whole)


def test_the_png_is_the_same_drawing():
    model = model_of("min(double, change)")
    image, svg = Image.open(io.BytesIO(export(model, "png"))), ElementTree.fromstring(export(model, "svg"))
    assert image.size == (2 * int(svg.get("width")), 2 * int(svg.get("height")))
    assert 0.005 < np.mean(np.asarray(image) < 128) < 0.2


def test_the_model_files_own_words_stay_inside_comments():
    for format in ("formula", "python", "c"):
        lines = [line for line in export(model_of("1"), format).splitlines() if "SystemExit" in line]
        assert len(lines) == 2
        assert all(line.startswith(("# ", "// ")) and line.isprintable() for line in lines)
