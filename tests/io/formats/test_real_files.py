"""Files as real programs write them."""

import mne
import numpy as np
import pytest

from ictal.errors import InputError
from tests.io.builders import read, roles


@pytest.mark.parametrize(
    ("name", "eeg", "ecg", "rate", "length"),
    [
        ("edf/chb01_01_sample.edf", 23, 0, 256, 512),
        ("edf/PN00-5_sample.edf", 29, 1, 512, 1024),
        ("edf/duplicate_channel_labels.edf", 3, 0, 250, 2500),
        ("edf/test_utf8.edf", 1, 0, 128, 89344),
        ("edf/test_edf_stim_channel.edf", 19, 2, 128, 1228),
        ("edf/short_psg.edf", 2, 0, 100, 30000),
        ("edf/test_uneven_samp.edf", 1, 0, 100, 11000),
        ("bdf/Newtest17-256.bdf", 16, 0, 256, 15360),
        ("xdf/clock_resets.xdf", 8, 0, 92.88, 27815),
        ("xdf/muse_sub-P001.xdf", 4, 0, 256, 2820),
        ("xdf/muse_sub-P003.xdf", 4, 0, 256, 2687),
        ("xdf/minimal.xdf", 3, 0, 10, 9),
        ("brainvision/test.vhdr", 26, 0, 1000, 7900),
        ("brainvision/test_old_layout_latin1_software_filter.vhdr", 25, 0, 250, 251),
        ("nihon-kohden/MB0400FU.EEG", 21, 0, 200, 5800),
        ("persyst/sub-pt1_ses-02_task-monitor_acq-ecog_run-01_clip2.lay", 60, 2, 200, 847),
        ("egi/test_egi_pns.mff", 256, 1, 250, 3488),
        ("curry/test_bdf_stim_channel Curry 8.cdt", 3, 0, 500, 5000),
        ("openbci/gui-old.txt", 8, 0, 250, 7594),
        ("openbci/gui-v6.txt", 8, 0, 250, 7595),
        ("muse/muselsl.csv", 4, 0, 256, 30732),
    ],
)
def test_the_right_reading(data, capsys, name, eeg, ecg, rate, length):
    recording, samples = read(data / "formats" / name)
    assert (roles(recording).count("eeg"), roles(recording).count("ecg")) == (eeg, ecg)
    assert (recording.layout.sampling_rate, samples.shape[1]) == (rate, length)
    assert not capsys.readouterr().out
    gaps = 273.7 if "clock_resets" in name else 0
    assert recording.duration == pytest.approx(length / rate + gaps, abs=0.1)


@pytest.mark.parametrize("name", ["edf/test_utf8.edf", "edf/mne_test.edf", "bdf/mne_test.bdf"])
def test_the_eeg_is_what_mne_reads(data, name):
    recording, samples = read(data / "formats" / name)
    rows = recording.layout.rows("eeg")
    theirs = mne.io.read_raw(data / "formats" / name, verbose="error").get_data(rows)
    np.testing.assert_allclose(samples[rows], theirs * 1e6, atol=1e-6)


def test_egis_start_is_on_the_clock_that_it_was_recorded_by(data):
    assert f"{read(data / 'formats/egi/test_egi_pns.mff')[0].layout.started:%H:%M:%S%z}" == "09:55:44"


def test_mixed_brainvision_units_give_the_same_microvolts(data):
    folder = data / "formats" / "brainvision"
    np.testing.assert_allclose(read(folder / "test_units.vhdr")[1][:26], read(folder / "test.vhdr")[1][:26])


@pytest.mark.parametrize("name", ["edf/test_edfann.edf", "xdf/justMarkers.xdf"])
def test_a_file_with_no_signal_is_refused(data, name):
    with pytest.raises(InputError, match="it holds no"):
        read(data / "formats" / name)
