"""The cache of measures: never stale, and never without bound."""

import errno
import os

import mne
import numpy as np
import pytest
import wfdb
from msgspec import structs

import ictal
from ictal.evaluation.corpus import Annotated
from ictal.io.recording import RecordingFile
from ictal.model.recipe import SCALP_RECIPE
from ictal.training.continuous import cache
from tests.training.made import eeg


@pytest.fixture
def recording(tmp_path, monkeypatch):
    """A header, and its samples in another file."""
    monkeypatch.setenv("ICTAL_CACHE", str(tmp_path / "cache"))
    wfdb.wrsamp("night", 128, ["uV"], ["C3"], eeg(200, 128, 0)[:, None], fmt=["16"], write_dir=tmp_path)
    return Annotated(file=RecordingFile("night.hea", tmp_path / "night.hea"), person="a", dataset="", seizures=())


def measures(recording, recipe=SCALP_RECIPE):
    _, *hops = cache.original_steps(recording, recipe)
    return np.concatenate([each.measures for each in hops])


def test_a_recording_is_measured_once(recording, monkeypatch):
    first = measures(recording)
    monkeypatch.setattr(cache, "measure_original", None)
    np.testing.assert_array_equal(measures(recording), first)


def test_a_change_late_in_the_data_file_is_seen_though_header_size_and_date_stay(recording):
    first, data = measures(recording), recording.file.path.with_suffix(".dat")
    before, samples = data.stat(), np.fromfile(data, "<i2")
    samples[-1280:] //= 4
    samples.tofile(data)
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (measures(recording)[-1] != first[-1]).any()


def test_a_changed_brainvision_data_file_is_seen(tmp_path, monkeypatch):
    monkeypatch.setenv("ICTAL_CACHE", str(tmp_path / "cache"))
    raw = mne.io.RawArray(eeg(200, 128, 0)[None] / 1e6, mne.create_info(["C3"], 128, "eeg"), verbose="error")
    raw.export(header := tmp_path / "night.vhdr", verbose="error")
    recording = Annotated(file=RecordingFile(header.name, header), person="a", dataset="", seizures=())
    first, samples = measures(recording), np.fromfile(tmp_path / "night.eeg", "<f4")
    samples[-1280:] /= 4
    samples.tofile(tmp_path / "night.eeg")
    assert (measures(recording)[-1] != first[-1]).any()


def test_a_full_disk_is_named_with_the_way_to_move_the_cache(recording, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache.pickle, "dump", full)
    with pytest.raises(ictal.InputError, match="No space left on device; set ICTAL_CACHE"):
        measures(recording)
    assert not list(cache.cache_folder().iterdir())


def test_each_input_set_has_its_own_entry(recording):
    other = structs.replace(SCALP_RECIPE, inputs="envelope-1")
    assert measures(recording).shape[-1] > measures(recording, other).shape[-1] == 10


def test_a_damaged_entry_is_named_and_replaced(recording):
    whole = measures(recording)
    (path,) = cache.cache_folder().iterdir()
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ictal.InputError, match="damaged"):
        measures(recording)
    np.testing.assert_array_equal(measures(recording), whole)


def test_trimming_keeps_what_was_used_last_and_nothing_ancient(recording):
    measures(recording)
    (used,) = cache.cache_folder().iterdir()
    now, size = used.stat().st_mtime, used.stat().st_size
    for name, days in ((used.name, 9), ("newer.pickle", 1), ("older.pickle", 2), ("ancient.pickle", 400)):
        if not (path := used.with_name(name)).exists():
            path.write_bytes(bytes(size))
        os.utime(path, (now, now - days * 86400))
    measures(recording)
    cache.trim_cache()
    assert len(list(used.parent.iterdir())) == 3
    cache.trim_cache(2 * size)
    assert {path.name for path in used.parent.iterdir()} == {used.name, "newer.pickle"}
