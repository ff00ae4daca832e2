import json
from datetime import date, time

import edfio
import mne
import numpy as np
import pytest

from ictal import denoise_ecg
from ictal.cli import main
from ictal.io.finding import open_recording
from tests.ecg.hearts import RATE, heart, sinus, white

CLEAN = heart(sinus(30), 30)


@pytest.fixture
def night(tmp_path):
    generator = np.random.default_rng(0)
    signals = [
        edfio.EdfSignal(
            generator.normal(0, 30, 30 * 128), 128, label="Cz", physical_dimension="uV", physical_range=(-500, 500)
        ),
        edfio.EdfSignal(CLEAN + white(CLEAN, 0), RATE, label="EKG", physical_dimension="mV"),
        edfio.EdfSignal.from_digital(generator.integers(0, 256, 30, dtype=np.int16), 1, label="Trigger"),
    ]
    edfio.Edf(
        signals,
        patient=edfio.Patient(name="Ada_Lovelace"),
        recording=edfio.Recording(startdate=date(2024, 5, 6)),
        starttime=time(22, 30),
        annotations=[edfio.EdfAnnotation(12.5, 3, "lights off")],
    ).write(path := tmp_path / "night.edf")
    return path


def denoise(path, out, *options):
    return main(["denoise", str(path), "--out", str(out), *options])


def test_only_the_ecg_changes_and_nobody_is_named(night, tmp_path):
    out = tmp_path / "clean.edf"
    assert denoise(night, out) == 0
    before, after = edfio.read_edf(night), edfio.read_edf(out)
    for old, new in zip(before.signals, after.signals, strict=True):
        for name in ("label", "sampling_frequency", "physical_dimension"):
            assert getattr(new, name) == getattr(old, name)
        np.testing.assert_allclose(new.data, denoise_ecg(old.data, RATE) if old.label == "EKG" else old.data, atol=1e-3)
    assert (after.annotations, after.startdatetime) == (before.annotations, before.startdatetime)
    assert b"Lovelace" not in out.read_bytes()
    assert mne.io.read_raw_edf(out, verbose="error").duration == 30


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_the_input_is_never_overwritten(night, tmp_path, link, capsys):
    before = night.read_bytes()
    getattr(other_name := tmp_path / "other.edf", link)(night)
    assert denoise(night, night) == denoise(night, other_name) == 1
    assert "never overwritten" in capsys.readouterr().err
    assert night.read_bytes() == before


def test_with_no_ecg_it_lists_the_channels_and_names_the_option(tmp_path, capsys):
    table, out = tmp_path / "leads.csv", tmp_path / "clean.edf"
    volts = np.column_stack([CLEAN, CLEAN + white(CLEAN, 0)])[:7001] / 1000
    volts[3000, 0] = np.nan
    np.savetxt(table, volts, delimiter=",", header="Cz,chest", comments="")
    assert denoise(table, out, "--rate", "250", "--unit", "V") == 1
    assert "--ecg, from: Cz, chest" in capsys.readouterr().err
    assert not out.exists()

    assert denoise(table, out, "--rate", "250", "--unit", "V", "--ecg", "chest") == 0
    edf = edfio.read_edf(out)
    assert edf.signals[0].physical_dimension == "uV"
    np.testing.assert_allclose(edf.signals[0].data[:3000], volts[:3000, 0] * 1e6, atol=0.02)
    assert edf.annotations[-1] == edfio.EdfAnnotation(28.004, 0.996, "BAD_no_data")


def test_a_place_that_cannot_be_written_is_one_line(night, tmp_path, capsys):
    assert denoise(night, night / "clean.edf") == 1
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert denoise(night, tmp_path / "clean.csv") == 2


def test_wfdb_is_read(data, tmp_path):
    source, out = data / "ecg/ptb/s0010_re.hea", tmp_path / "new" / "clean.edf"
    assert denoise(source, out) == 0
    before, after = (np.hstack([chunk.samples for chunk in open_recording(path).chunks()]) for path in (source, out))
    np.testing.assert_allclose(after, denoise_ecg(before, 1000), atol=0.5)


def test_a_gap_keeps_the_true_clock(data, tmp_path):
    source, out = data / "formats/xdf/clock_resets.xdf", tmp_path / "clean.edf"
    assert denoise(source, out, "--ecg", "1") == 0
    edf = edfio.read_edf(out)
    assert edf.duration == pytest.approx(open_recording(source).duration, abs=1)
    assert max(mark.duration for mark in edf.annotations if mark.text == "BAD_no_data") > 250


def test_a_broken_sidecar_changes_no_alarm(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def events():
        assert main(["demo", "--speed", "max", "--json", "--model", "paper"]) == 0
        lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
        return [{name: value for name, value in line.items() if name != "utc"} for line in lines]

    whole = events()
    monkeypatch.setattr("ictal.ecg.denoise.Denoiser.push", lambda *_: 1 / 0)
    broken = events()
    (pulse,) = (event for event in whole if event["event"] == "heart_rate")
    assert pulse["during"] > pulse["before"] + 15
    assert [event["kind"] for event in broken if event["event"] == "fault_start"] == ["ecg"]
    alarms = [[event for event in run if event["event"].startswith(("seizure", "summary"))] for run in (whole, broken)]
    assert alarms[0] == alarms[1]
