import shutil
from datetime import date, time

import edfio
import mne
import numpy as np
import pyedflib.highlevel
import pytest
import wfdb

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
        if old.label == "EKG":
            np.testing.assert_allclose(new.data, denoise_ecg(old.data, RATE), atol=1e-3)
        else:
            np.testing.assert_array_equal(new.digital, old.digital)
            assert (new.physical_range, new.digital_range) == (old.physical_range, old.digital_range)
    assert (after.annotations, after.startdatetime) == (before.annotations, before.startdatetime)
    assert b"Lovelace" not in out.read_bytes()
    assert mne.io.read_raw_edf(out, verbose="error").duration == 30


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_the_input_is_never_overwritten(night, tmp_path, link, capsys):
    before = night.read_bytes()
    getattr(other_name := tmp_path / "other.edf", link)(night)
    assert denoise(night, night) == denoise(night, other_name) == 1
    assert "never replaced" in capsys.readouterr().err
    assert night.read_bytes() == before


def test_another_recording_is_never_replaced_but_its_own_result_is(night, tmp_path, capsys):
    (other := tmp_path / "other.edf").write_bytes(night.read_bytes())
    assert denoise(night, other) == 1 and other.read_bytes() == night.read_bytes()
    out = tmp_path / "clean.edf"
    assert denoise(night, out) == denoise(night, out) == 0
    assert denoise(out, out) == 1, "a result is not replaced when it is the input"


def test_24_bit_channels_and_trigger_codes_keep_every_bit(tmp_path, capsys):
    generator, limit = np.random.default_rng(0), 1 << 23
    digital = [generator.integers(-limit, limit, len(CLEAN)), CLEAN * 32000, generator.integers(0, 17, len(CLEAN))]
    headers = pyedflib.highlevel.make_signal_headers(
        ["Cz", "ECG", "Status"], "uV", RATE, -262144, 262143, -limit, limit - 1
    )
    source = str(tmp_path / "biosemi.bdf")
    pyedflib.highlevel.write_edf(source, np.array(digital, np.int32), headers, digital=True)
    assert denoise(source, tmp_path / "clean.edf") == 0
    assert "clean.bdf" in capsys.readouterr().out and not (tmp_path / "clean.edf").exists()
    written, new_headers, _ = pyedflib.highlevel.read_edf(str(tmp_path / "clean.bdf"), digital=True)
    for row in (0, 2):
        np.testing.assert_array_equal(written[row], digital[row])
        assert new_headers[row] == pyedflib.highlevel.read_edf(source)[1][row]


def test_a_folder_is_mirrored_and_what_cannot_be_cleaned_is_named(night, tmp_path, capsys):
    study, out = tmp_path / "study", tmp_path / "study" / "clean"
    for name in ("a/night.edf", "b/night.edf"):
        (study / name).parent.mkdir(parents=True)
        (study / name).write_bytes(night.read_bytes())
    (study / "b/torn.edf").write_bytes(night.read_bytes()[:300])
    for _ in range(2):  # The second run takes no result of the first for a recording.
        assert denoise(study, out) == 1
        assert "torn.edf" in capsys.readouterr().err
        assert sorted(path.relative_to(out).as_posix() for path in out.rglob("*.*")) == ["a/night.edf", "b/night.edf"]
    assert denoise(study, tmp_path / "one.edf") == 2
    assert denoise(study / "a", study / "a") == 1 and (study / "a/night.edf").read_bytes() == night.read_bytes()


def test_wfdb_annotations_are_kept(data, tmp_path):
    for suffix in ("dat", "atr"):
        shutil.copy(data / f"ecg/mitdb/119.{suffix}", tmp_path)
    (source := tmp_path / "119.hea").write_text((data / "ecg/mitdb/119.hea").read_text().replace("650000", "7200"))
    out = tmp_path / "clean.edf"
    assert denoise(source, out) == 0
    marks = wfdb.read_annotations(tmp_path / "119.atr", stop=7200)
    kept = [mark.onset for mark in edfio.read_edf(out).annotations if mark.text == "V" and mark.onset < 20]
    assert kept and kept == pytest.approx(marks.sample[np.array(marks.symbol) == "V"] / 360, abs=1e-5)


def test_with_no_ecg_it_lists_the_channels_and_names_the_option(tmp_path, capsys):
    table, out = tmp_path / "leads.csv", tmp_path / "clean.edf"
    volts = np.column_stack([CLEAN, CLEAN + white(CLEAN, 0)])[:7001] / 1000
    volts[3000, 0] = np.nan
    np.savetxt(table, volts, delimiter=",", header="Cz,chest", comments="")
    assert denoise(table, out, "--rate", "250", "--unit", "V") == 1
    assert "--ecg, from: Cz, chest" in capsys.readouterr().err
    assert not out.exists()

    assert denoise(table, out, "--rate", "250", "--unit", "V", "--ecg", "chest") == 0
    edf = edfio.read_bdf(out.with_suffix(".bdf")) if not out.exists() else edfio.read_edf(out)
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
    edf = edfio.read_bdf(out.with_suffix(".bdf"))
    assert edf.duration == pytest.approx(open_recording(source).duration, abs=1)
    assert max(mark.duration for mark in edf.annotations if mark.text == "BAD_no_data") > 250
