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
from ictal.evaluation.corpus import load_corpus
from ictal.io.annotations.options import AnnotationOptions
from ictal.io.finding import open_recording
from tests.ecg.hearts import RATE, heart, sinus, white
from tests.io.builders import noise, write_edf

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


def test_only_the_ecg_changes_and_the_header_names_nobody(night, tmp_path, capsys):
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
    assert "may name people" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clean.edf", "night.edf"]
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


def leads(path, *labels, **keywords):
    """The first is an ECG lead, whatever its label."""
    others = [(label, noise(30, RATE, seed), RATE) for seed, label in enumerate(labels[1:])]
    return write_edf(path, (labels[0], CLEAN, RATE, "mV"), *others, **keywords)


def judged(folder, **options):
    corpus = load_corpus([folder], on_note=lambda _: None, annotations=AnnotationOptions(**options))
    return [(own.seizures, own.open().layout.channels) for own in corpus]


def test_a_cleaned_bids_folder_has_the_same_channels_and_seizures(tmp_path):
    study, out = tmp_path / "bids", tmp_path / "cleaned"
    folder = leads(study / "sub-01/eeg/sub-01_eeg.edf", "X1", "Cz", "Pz", "X2", "A1").parent
    channels = "name\ttype\tunits\tstatus\tlow_cutoff\n" + "".join(
        f"{name}\t{kind}\tuV\t{'bad' if name == 'Pz' else 'good'}\t0.5\n"
        for name, kind in {"X1": "ECG", "Cz": "EEG", "Pz": "EEG", "X2": "RESP", "A1": "ECOG"}.items()
    )
    (folder / "sub-01_channels.tsv").write_text(channels)
    (folder / "sub-01_events.tsv").write_text("onset\tduration\ttrial_type\tsample\n5\t9\tsz\t1250\n")
    assert denoise(study, out) == 0
    assert judged(out) == judged(study)
    for name in ("sub-01_channels.tsv", "sub-01_events.tsv"):
        assert (out / "sub-01/eeg" / name).read_text() == (folder / name).read_text()

    assert denoise(study, out, "--ecg", "X2") == 0
    assert [channel.role for channel in judged(out)[0][1]] == ["other", "eeg", "other", "ecg", "eeg"]


def test_a_folders_table_is_shared_out_with_all_its_labels(tmp_path):
    study, out = tmp_path / "study", tmp_path / "cleaned"
    for name in "ab":
        leads(study / f"{name}.edf", "ECG", "Cz", starttime=time(22), patient=edfio.Patient(code="H123"))
    rows = "a.edf,22:00:05,22:00:14,Anfall\na.edf,22:00:20,22:00:24,Aura\nb.edf,,,bckg\nc.edf,1,2,Lovelace\n"
    (study / "labels.csv").write_text("file,start,end,label\n" + rows)
    assert denoise(study, out) == 0
    assert judged(out, seizure_label="Anfall") == judged(study, seizure_label="Anfall")
    assert [seizures for seizures, _ in judged(out, seizure_label="Aura")] == [((20, 24),), ()]
    assert not any(word in path.read_bytes() for path in out.iterdir() for word in (b"Lovelace", b"H123"))


@pytest.mark.parametrize("name", ["night_raw.fif", "night_raw.vhdr"])
def test_times_that_depend_on_the_format_are_carried_over(tmp_path, name):
    info = mne.create_info(["ECG", "Cz"], RATE, ["ecg", "eeg"])
    raw = mne.io.RawArray([CLEAN / 1e3, noise(30, RATE) / 1e6], info, verbose="error").set_meas_date(1.7e9)
    (study := tmp_path / "study").mkdir()
    raw.set_annotations(mne.Annotations(20, 5, "seizure")).annotations.save(study / "night_raw_annotations.txt")
    if name.endswith(".fif"):
        raw.set_annotations(None).crop(8).save(study / name)
    else:
        raw.export(study / name, verbose="error")
        (study / "night_raw.vmrk").write_text(
            "Brain Vision Data Exchange Marker File, Version 1.0\n[Marker Infos]\n"
            "Mk1=New Segment,,1,1,0,20231114221320000000\nMk2=New Segment,,2501,1,0,20231114221430000000\n"
        )
    assert denoise(study, tmp_path / "cleaned") == 0
    for folder in (study, tmp_path / "cleaned"):
        np.testing.assert_allclose(judged(folder)[0][0], [(12, 17) if name.endswith(".fif") else (80, 85)])


def test_only_tables_that_are_still_as_it_wrote_them_are_replaced(night, tmp_path, capsys):
    out, table, copy = tmp_path / "clean.edf", tmp_path / "night_events.csv", tmp_path / "clean_events.csv"
    for text in ("onset,end\n1,9\n", "onset,end\n2,9\n"):
        table.write_text(text)
        assert denoise(night, out) == 0 and copy.read_text() == text
    copy.write_text("onset,end\n3,9\n")
    assert denoise(night, out) == 1 and "not as ictal wrote it" in capsys.readouterr().err
    assert copy.read_text() == "onset,end\n3,9\n"

    copy.write_text(text)
    assert denoise(leads(tmp_path / "day.edf", "ECG", "Cz"), out) == 0
    assert not copy.exists(), "the night's seizures are not the day's"
    assert denoise(night, tmp_path / "night.bdf") == 0 and table.read_text() == text


def test_roles_that_no_table_can_keep_are_named(tmp_path, capsys):
    source = leads(tmp_path / "a_eeg.edf", "ECG", "Cz", "EMG")
    assert denoise(source, tmp_path / "b_eeg.edf", "--eeg", "Cz,EMG") == 0
    assert "give --eeg 2,3 when you replay it" in capsys.readouterr().err


def test_a_lead_that_was_named_stays_ecg(tmp_path):
    assert denoise(leads(tmp_path / "night.edf", "X1", "Cz"), out := tmp_path / "clean.edf", "--ecg", "X1") == 0
    assert [channel.role for channel in open_recording(out).layout.channels] == ["ecg", "eeg"]


def test_cleaning_twice_beside_the_original_keeps_both_annotated(night, tmp_path):
    (tmp_path / "seizures.csv").write_text("onset,end\n2,9\n")
    for _ in range(2):
        assert denoise(night, tmp_path / "clean.edf") == 0
        assert [seizures for seizures, _ in judged(tmp_path)] == [((2, 9),)] * 2


def test_lost_packets_cost_the_samples_between_them_little(tmp_path):
    noisy, times = CLEAN + white(CLEAN, 6), np.arange(len(CLEAN)) / RATE
    kept = np.repeat(np.r_[True, np.random.default_rng(0).random(len(CLEAN) // 3) > 0.03], 3)[: len(CLEAN)]
    errors = []
    for name, rows in (("whole", slice(None)), ("lossy", kept)):
        table = np.column_stack([times, noisy])[rows]
        np.savetxt(tmp_path / f"{name}.csv", table, "%.7f", ",", header="time,ECG (mV)", comments="")
        assert denoise(tmp_path / f"{name}.csv", tmp_path / f"{name}.bdf") == 0
        errors.append(np.std((edfio.read_bdf(tmp_path / f"{name}.bdf").signals[0].data[: len(CLEAN)] - CLEAN)[kept]))
    assert errors[1] < 1.15 * errors[0]


def test_a_table_of_channels_that_the_original_goes_without_is_not_given_to_the_result(tmp_path):
    source = leads(tmp_path / "study/night.edf", "ECG", "Cz", "Pz")
    (tmp_path / "study/night_channels.tsv").write_text("name\ttype\tstatus\nPz\tEEG\tbad\n")
    assert denoise(source, out := tmp_path / "clean.edf") == 0
    assert open_recording(out).layout.channels == open_recording(source).layout.channels
