import os
import time
from datetime import UTC, datetime
from unittest import mock

import edfio
import mne
import numpy as np
import pytest

from ictal.errors import InputError
from ictal.evaluation.corpus import load_corpus
from tests.io.builders import noise, write_edf

DATE = datetime(2026, 3, 2, 22, tzinfo=UTC)


@pytest.fixture(autouse=True)
def far_from_greenwich():
    set_zone = getattr(time, "tzset", lambda: None)
    with mock.patch.dict(os.environ, TZ="JST-9"):
        set_zone()
        yield
    set_zone()


def cropped(date, onset=59):
    raw = mne.io.RawArray(noise(130)[None] / 1e6, mne.create_info(["Cz"], 128, "eeg"), verbose="error")
    marks = mne.Annotations(onset, 15, "seizure", ch_names=[["Cz"]])
    return raw.set_meas_date(date).set_annotations(marks).crop(30)


def seizures(folder):
    return load_corpus([folder], on_note=lambda _: None)[0].seizures


@pytest.mark.parametrize("suffix", ["txt", "csv"])
@pytest.mark.parametrize(
    ("date", "onset", "inside"), [(DATE, 59, False), (None, 59, True), (0, 59, True), (None, 110, False)]
)
def test_the_saved_annotations_of_a_cropped_recording(tmp_path, suffix, date, onset, inside):
    raw = cropped(date, onset)
    raw.annotations.save(tmp_path / f"night_raw_annotations.{suffix}")
    (raw if inside else raw.set_annotations(None)).save(tmp_path / "night_raw.fif")
    np.testing.assert_allclose(seizures(tmp_path), [(onset - 30, onset - 15)])


@pytest.mark.parametrize("suffix", ["txt", "csv"])
def test_annotations_made_without_an_orig_time_count_from_the_first_sample(tmp_path, suffix):
    mne.Annotations(40, 15, "seizure").save(tmp_path / f"night_raw_annotations.{suffix}")
    cropped(DATE).save(tmp_path / "night_raw.fif")
    assert seizures(tmp_path) == ((40, 55),)
    cropped(None).set_annotations(None).save(tmp_path / "night_raw.fif", overwrite=True)
    with pytest.raises(InputError, match="from the crop or from before it"):
        seizures(tmp_path)


@pytest.mark.parametrize("name", ["night.edf", "night.vhdr"])
def test_an_export_that_hides_its_crop_is_not_guessed_at(tmp_path, name):
    raw = cropped(DATE).set_annotations(mne.Annotations(29, 15, "seizure"))
    raw.export(tmp_path / name, verbose="error")
    raw.annotations.save(tmp_path / "night_annotations.txt")
    with pytest.raises(InputError, match="same seizures 30 s earlier"):
        seizures(tmp_path)


def test_an_orig_time_is_set_against_an_edfs_start(tmp_path):
    write_edf(tmp_path / "night.edf", ("Cz", noise(130)))
    mne.Annotations(89, 15, "seizure", "1984-12-31 23:59:30.000000").save(table := tmp_path / "night_annotations.txt")
    assert seizures(tmp_path) == ((59, 74),)
    mne.Annotations(89, 15, "seizure", DATE).save(table, overwrite=True)
    with pytest.raises(InputError, match=r"orig_time, 2026-03-02 22:00:00.*began at 1985"):
        seizures(tmp_path)


def test_an_earlier_mark_whose_label_only_ends_alike_is_no_sign_of_a_crop(tmp_path):
    write_edf(tmp_path / "night.edf", ("Cz", noise(130)), annotations=[edfio.EdfAnnotation(40, 30, "preictal")])
    mne.Annotations(70, 30, "ictal").save(tmp_path / "night_annotations.txt")
    assert seizures(tmp_path) == ((70, 100),)
