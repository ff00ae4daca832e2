from dataclasses import replace
from datetime import datetime, timedelta

import edfio
import mne
import numpy as np
import pyedflib
import pytest

from ictal.disk import DiskError
from ictal.errors import InputError
from ictal.events import SeizureEnd, SeizureStart
from ictal.runs.clips import Clips
from ictal.runs.folder import RunFolder
from ictal.signals import Channel, Chunk, CleanEcg
from tests.detector.loud import patient
from tests.patience import eventually
from tests.runs.full_disk import files_limited_to
from tests.test_disk import hold_open


class Night:
    """Feeds a `Clips` as the pipeline would, with alarms where a test wants them."""

    def __init__(self, path, realtime=False, **settings):
        self.folder = RunFolder.create(path)
        self.clips = Clips(self.folder, realtime=realtime)
        self.now = 0
        self.attach(**settings)

    def attach(self, layout=None, **settings):
        simulation = patient(**settings)
        self.rate, self.samples = simulation.sampling_rate, simulation.samples()
        self.clips.on_layout(replace(simulation.layout, **layout or {}), ())

    def until(self, end):
        for second in range(self.now, end):
            first, last = round(second * self.rate), round((second + 1) * self.rate)
            self.clips.on_chunk(Chunk(self.samples[:, first:last], first / self.rate))
            self.clips.poll()
        self.now = end

    def alarm(self, onset):
        self.until(onset + 5)
        self.onset = onset
        self.clips.on_event(SeizureStart(source="bed", time=self.now, onset=onset, channels=(), score=1))

    def calm(self, offset):
        self.until(offset)
        self.clips.on_event(SeizureEnd(source="bed", time=offset, onset=self.onset, offset=offset, reason="ended"))

    def close(self):
        self.clips.close()
        return self.folder.clips()


@pytest.mark.parametrize("rate", [128, 173.61, 500.6])
def test_mne_reads_a_minute_each_side_at_the_right_clock(tmp_path, rate):
    started = datetime(2024, 5, 1, 23, 59, 55)
    night = Night(tmp_path, sampling_rate=rate, layout={"started": started})
    night.samples += 50_000  # The offset of a DC amplifier.
    night.alarm(70)
    night.calm(110)
    night.until(220)
    (clip,) = night.close()
    raw = mne.io.read_raw_edf(clip.path, verbose="error")
    assert (clip.start, clip.end) == pytest.approx((10, 170), abs=0.01)
    assert raw.ch_names == ["F7", "T3"] and raw.info["sfreq"] == pytest.approx(rate, rel=1e-6)
    assert abs(raw.info["meas_date"].replace(tzinfo=None) - started - timedelta(seconds=10)) <= timedelta(seconds=1)
    alarm = raw.annotations[0]
    assert alarm["description"] == "ictal alarm"
    assert (alarm["onset"], alarm["duration"]) == pytest.approx((60, 40), abs=0.01)
    expected = night.samples[:, round(clip.start * rate) : round(clip.end * rate)]
    np.testing.assert_allclose(raw.get_data(units="uV")[:, : expected.shape[1]], expected, atol=0.02)
    np.testing.assert_allclose(clip.read().samples, expected, atol=0.02)


def test_a_clip_is_on_disk_while_the_seizure_goes_on(tmp_path):
    night = Night(tmp_path, realtime=True)
    night.alarm(70)
    night.clips.poll()
    (clip,) = eventually(night.folder.clips)
    assert (clip.start, clip.end, clip.offset) == (10, 75, None) and clip.read().samples.shape == (2, 65 * 128)
    night.until(90)
    assert [clip.end for clip in night.close()] == [90]


def test_a_gap_keeps_the_clock_and_is_marked(tmp_path):
    night = Night(tmp_path)
    night.until(30)
    night.now = 50
    night.alarm(70)
    (clip,) = night.close()
    assert clip.gaps == ((30, 50),) and np.isnan(clip.read().samples).sum() == 2 * 20 * 128
    assert edfio.EdfAnnotation(20, 20, "BAD_no_data") in edfio.read_edf(clip.path).annotations
    np.testing.assert_allclose(clip.read().samples[:, 40 * 128 :], night.samples[:, 50 * 128 : 75 * 128], atol=0.02)


def test_odd_labels_and_values_still_give_a_clip_with_the_clean_ecg(tmp_path):
    channels = (Channel("Fp1–Référence très longue", "eeg"), Channel("T3", "eeg"), Channel("EX1", "ecg"))
    night = Night(tmp_path, ecg=True, layout={"channels": channels, "started": datetime(1970, 1, 1)})
    night.samples[0], night.samples[1, 2000:2003] = np.nan, (np.inf, 1e30, -1e30)
    night.alarm(70)
    night.clips.on_clean_ecg(CleanEcg(Chunk(night.samples[2:, : 75 * 128] / 2, 0), None))
    (clip,) = night.close()
    assert edfio.read_bdf(clip.path).labels[1:] == ("T3", "ECG EX1", "ECG EX1 clean")
    excerpt = clip.read()
    assert excerpt.layout.channels == channels
    np.testing.assert_allclose(excerpt.clean_ecg[0], excerpt.samples[2] / 2, atol=0.03)


def test_a_seizure_longer_than_the_buffer_is_kept_whole_in_parts(tmp_path):
    night = Night(tmp_path, sampling_rate=64, channels=1, duration=1500)
    night.alarm(70)
    night.calm(1400)
    night.until(1500)
    clips = night.close()
    assert len(clips) == 3 and {clip.onset for clip in clips} == {70}
    joined = np.hstack([clip.read().samples for clip in clips])
    np.testing.assert_allclose(joined, night.samples[:, 10 * 64 : 1460 * 64], atol=0.02)


def test_a_changed_amplifier_and_a_long_outage_lose_nothing_that_came(tmp_path):
    night = Night(tmp_path)
    night.alarm(70)
    night.attach(sampling_rate=64, channels=3, duration=800)
    night.until(80)
    night.now = 790
    night.until(800)
    assert [(clip.start, clip.end, len(clip.channels)) for clip in night.close()] == [
        (10, 75, 2),
        (75, 80, 3),
        (790, 800, 3),
    ]


def test_a_missed_seizure_gets_a_clip_while_its_signal_is_at_hand(tmp_path):
    night = Night(tmp_path, sampling_rate=64, duration=800)
    night.until(800)
    with pytest.raises(InputError, match="no longer at hand"):
        night.clips.save_missed(70, 110)
    night.clips.save_missed(400, 420)
    (clip,) = eventually(night.folder.clips)
    assert (clip.kind, clip.onset, clip.offset, clip.start, clip.end) == ("missed", 400, 420, 340, 480)
    night.close()


def test_a_clip_that_found_the_disk_full_is_written_when_there_is_room(tmp_path):
    night = Night(tmp_path)
    night.alarm(70)
    night.calm(80)
    with files_limited_to(2000), pytest.raises(DiskError, match="cannot write"):
        night.until(200)
        eventually(night.clips.poll)
    assert not list(night.folder.clip_folder.iterdir())
    assert [(clip.start, clip.end) for clip in night.close()] == [(10, 140)]


def test_one_excursion_does_not_cost_a_clip_its_resolution(tmp_path):
    night = Night(tmp_path, layout={"started": datetime(2024, 5, 1, 23, 59, 55, 955468)})
    night.alarm(70)
    night.clips.save_now()
    eventually(night.folder.clips)
    night.samples[0, 80 * 128] = 187_500
    night.until(90)
    (clip,) = night.close()
    assert sorted(path.suffix for path in night.folder.clip_folder.iterdir()) == [".bdf", ".json"]
    with pyedflib.EdfReader(str(clip.path)) as reader:
        np.testing.assert_allclose(reader.readSignal(0), night.samples[0, 10 * 128 : 90 * 128], atol=0.02)


def test_a_clip_that_a_viewer_has_open_goes_on_beside_it(tmp_path, monkeypatch):
    night = Night(tmp_path)
    night.alarm(70)
    night.clips.save_now()
    (early,) = eventually(night.folder.clips)
    hold_open(monkeypatch, early.path)
    night.until(90)
    (clip,) = night.close()
    assert clip.path != early.path and clip.read().samples.shape == (2, 80 * 128)
