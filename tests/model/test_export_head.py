"""Fed by `model_inputs`, exported code gives the scores of the detector itself."""

import ctypes
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import ictal
from ictal.features.bands import BANDS
from ictal.model.export import export
from ictal.model.patient import Patient, SeizurePattern
from ictal.replay.simulator import Simulation

SIMULATION = Simulation(channels=5, sampling_rate=128, duration=110, ecg=False)


def fitted_to_a_patient():
    pattern = SeizurePattern(weights=(0.1,) * BANDS, bias=0, size=9, least=0.1, slope=4, most=3, rise=1)
    return replace(
        ictal.load_model("scalp"), patient=Patient(derivations=("F7-T3",), seizures=(pattern,), false_alarms=())
    )


MODELS = {
    "scalp": lambda: ictal.load_model("scalp"),
    "bonn": lambda: ictal.load_model("bonn"),
    "format 1": lambda: ictal.load_model(Path(__file__).parents[1] / "released/models/adapted.json"),
    "patient": fitted_to_a_patient,
}


@pytest.fixture(scope="module", params=MODELS)
def case(request):
    """A model, its inputs as `(verdicts, derivations, inputs)`, and its scores. One electrode goes flat, then all."""
    model, samples = MODELS[request.param](), SIMULATION.samples()
    samples[0, 30 * 128 : 40 * 128] = 0
    samples[:, 70 * 128 : 72 * 128] = 0
    source = {"source": samples, "model": model, "sampling_rate": 128, "channels": SIMULATION.labels}
    inputs, scores = ictal.model_inputs(**source), ictal.analyze(**source).scores
    assert scores.index.isin(inputs.index.unique("time")).all() and scores.isna().any(axis=None)
    scores = scores.reindex(inputs.index.unique("time"))
    assert scores.score.isna().any() or not model.recipe.input_set.shortest_s
    assert list(inputs.index.unique("derivation")) == list(scores)[1:]
    if model.patient:
        assert inputs.patient.max() > 1
    return model, inputs.to_numpy().reshape(len(scores), -1, inputs.shape[1]), scores


def test_python(case):
    model, inputs, expected = case
    module = {}
    exec(export(model, "python"), module)
    head = module["Head"](inputs.shape[1])
    found = [(score, *scores) for score, scores in map(head.push, inputs.tolist())]
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_c(case, tmp_path):
    model, inputs, expected = case
    (tmp_path / "model.c").write_text(export(model, "c"))
    subprocess.run(["cc", "-std=c99", "-shared", "-fPIC", "model.c", "-o", "model.so", "-lm"], cwd=tmp_path, check=True)
    library, array = ctypes.CDLL(str(tmp_path / "model.so")), np.ctypeslib.ndpointer(np.float64, flags="C")
    library.ictal_head_reset.argtypes = [array, ctypes.c_int]
    library.ictal_head_push.argtypes = [array, ctypes.c_int, array, array]
    library.ictal_head_push.restype = ctypes.c_double
    count = inputs.shape[1]
    memory, scores = np.empty(count * model.alarm.smoothing), np.empty(count)
    library.ictal_head_reset(memory, count)
    found = [(library.ictal_head_push(memory, count, rows.copy(), scores), *scores) for rows in inputs]
    np.testing.assert_allclose(found, expected, rtol=1e-5)
