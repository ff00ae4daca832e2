"""An all-clear comes only when the seizure is seen to be over."""

import numpy as np
import pytest

import ictal
from tests.stream.watching import Eeg, Watched, calm, model, seizing, watch

LOST = [("fault_start", "evidence_lost"), ("fault_end", "evidence_lost")]


def discharge(eeg, row, start, end, size=150):
    """Spike and wave that waxes and wanes."""
    phase = 2 * np.pi * (3.2 * eeg.time + 0.8 * np.sin(eeg.time / 3))
    wave = sum(0.6**order * np.cos((order + 1) * phase) for order in range(5))
    eeg.samples[row] += size * (1 + 0.3 * np.sin(eeg.time / 11)) * wave * eeg.span(start, end)


def two_channels(duration):
    return calm(channels=2, rate=64, duration=duration)


def reasons(watched):
    return [end.reason for end in watched.of("seizure_end")]


@pytest.fixture
def electrode_off():
    eeg = two_channels(300)
    discharge(eeg, 0, 60, 130)
    eeg.samples[0, eeg.span(95)] = 0
    return eeg


def test_when_the_seizing_electrode_comes_off_the_alarm_stands(electrode_off):
    watched = watch(electrode_off)
    assert (reasons(watched), watched.faults) == (["source_ended"], LOST[:1])
    assert 95 < watched.of("fault_start")[0].time < 102
    assert watched.of("seizure_end")[0].offset == pytest.approx(95, abs=3)
    assert watched.verdicts[-1].seizure


def test_it_ends_once_that_electrode_is_back_and_shows_no_seizure(electrode_off):
    electrode_off.samples[0, electrode_off.span(200)] = two_channels(300).samples[0, electrode_off.span(200)]
    watched = watch(electrode_off)
    assert (reasons(watched), watched.faults) == (["ended"], LOST)
    assert watched.of("seizure_end")[0].time > 210


def test_an_amplifier_s_noise_in_its_place_is_no_end_either(electrode_off):
    electrode_off.samples[0] += np.random.default_rng(0).normal(0, 1, len(electrode_off.time))
    watched = watch(electrode_off)
    assert (reasons(watched), watched.faults) == (["source_ended"], LOST[:1])


def test_a_seizure_soon_after_the_start_does_not_end_by_becoming_the_baseline():
    eeg = two_channels(260)
    discharge(eeg, 0, 10, 200, size=100)
    (end,) = watch(eeg).of("seizure_end")
    assert end.reason == "ended"
    assert end.seizures == (pytest.approx((10, 200), abs=5),)


def test_an_electrode_that_showed_nothing_does_not_hold_up_the_end():
    eeg = two_channels(200)
    discharge(eeg, 0, 60, 130)
    eeg.samples[1, eeg.span(95)] = 0
    watched = watch(eeg)
    assert (reasons(watched), watched.faults) == (["ended"], [])


def test_a_seizure_elsewhere_is_a_new_alarm(electrode_off):
    discharge(electrode_off, 1, 200, 240)
    watched = watch(electrode_off)
    assert reasons(watched) == ["evidence_lost", "ended"]
    assert 200 < watched.alarms[1].time < 215


def test_a_person_can_end_it(electrode_off):
    detector = ictal.Detector(model("scalp"), electrode_off.rate, electrode_off.labels)
    assert detector.end_alarm() == []
    detector.push(electrode_off.samples[:, electrode_off.span(0, 150)])
    end, fault = detector.end_alarm()
    assert (end.reason, end.time, fault.event, fault.kind) == ("dismissed", 150, *LOST[1])
    assert detector.push(electrode_off.samples[:, electrode_off.span(150)]) == []
    assert not detector.verdicts[-1].seizure


def test_another_montage_cannot_tell_the_end():
    before, after = seizing(), calm(channels=2, duration=200)
    detector = ictal.Detector(model("scalp"), before.rate, before.labels)
    events = detector.push(before.samples[:, before.span(0, 70)])
    detector.reconfigure(after.rate, after.labels)
    assert reasons(Watched(events + detector.push(after.samples) + detector.finish(), [])) == ["source_ended"]


def test_forty_five_minutes_of_seizure_are_one_alarm_that_stands():
    eeg = two_channels(2760)
    discharge(eeg, 0, 60, 2760)
    watched = watch(eeg)
    assert (len(watched.alarms), reasons(watched)) == (1, ["source_ended"])
    assert watched.faults == [("fault_start", "prolonged")]
    assert watched.of("seizure_end")[0].seizures == (pytest.approx((60, 2760), abs=3),)


@pytest.fixture(scope="module")
def changed_background():
    eeg = two_channels(1400)
    discharge(eeg, 0, 60, 1400)
    discharge(eeg, 1, 1200, 1250, size=300)
    return eeg


def test_a_background_that_holds_the_alarm_up_hides_no_later_seizure(changed_background):
    watched = watch(changed_background)
    _, later = watched.alarms
    assert 1200 < later.time < 1220 and later.channels[0] == changed_background.labels[1]
    assert "ended" not in reasons(watched)
    assert watch(changed_background, cuts=range(0, 1400 * 64, 1234)) == watched


@pytest.mark.parametrize("at", [100, 900])
def test_after_a_person_ends_that_alarm_only_the_later_seizure_raises_one(changed_background, at):
    eeg = changed_background
    detector = ictal.Detector(model("scalp"), eeg.rate, eeg.labels)
    detector.push(eeg.samples[:, eeg.span(0, at)])
    assert detector.end_alarm()[0].reason == "dismissed"
    (later,) = Watched(detector.push(eeg.samples[:, eeg.span(at)]), []).alarms
    assert 1200 < later.time < 1220


class TestTimes:
    @pytest.mark.parametrize("end", [94, 200])
    def test_a_recording_that_ends_before_the_score_has_fallen_ends_the_seizure_only_if_it_shows(self, end):
        eeg = two_channels(100)
        discharge(eeg, 0, 60, end)
        (closed,) = watch(eeg).of("seizure_end")
        assert (closed.reason, closed.offset) == ("source_ended", pytest.approx(min(end, 100), abs=1.5))

    @pytest.mark.parametrize("channels", [1, 19])
    def test_onset_and_end_are_nearer_than_the_alarm_is(self, channels):
        (end,) = watch(seizing(channels=channels, duration=150)).of("seizure_end")
        assert end.seizures == (pytest.approx((40, 85), abs=3),)
        assert end.offset == end.seizures[0][1] < end.time - 10

    @pytest.mark.parametrize("channels", [1, 19])
    def test_absences_close_together_are_separate_seizures(self, channels):
        eeg, absences = calm(channels=channels, duration=220), [(start, start + 10) for start in range(60, 170, 25)]
        for row, size in enumerate(np.random.default_rng(0).uniform(60, 300, channels)):
            for absence in absences:
                discharge(eeg, row, *absence, size)
        watched = watch(eeg)
        np.testing.assert_allclose([span for end in watched.of("seizure_end") for span in end.spans], absences, atol=2)
        assert (watched.summary.seizures, watched.summary.alarms) == (5, len(watched.alarms))


class TestDescription:
    @pytest.mark.parametrize(
        ("sites", "hertz", "place"),
        [
            ("T3", 5, "over the left temporal chain"),
            ("C4", 3.5, "over the right parasagittal chain"),
            ("F7 F8 T5 T6 C3 C4", 3, "over both hemispheres"),
        ],
    )
    def test_it_gives_the_frequency_the_place_and_the_size(self, sites, hertz, place):
        eeg = calm(channels=19, duration=80)
        wave = sum(0.5**order * np.cos(2 * np.pi * (order + 1) * hertz * eeg.time) for order in range(4))
        for site in sites.split():
            eeg.row(site)[:] += 120 * wave * eeg.span(60)
        (alarm,) = watch(eeg).alarms
        assert alarm.description.startswith(f"Rhythmic {hertz} Hz {place}, ")
        assert alarm.description.endswith(" times its usual size")

    def test_spike_and_wave_is_named_by_its_repeat_and_not_by_a_harmonic(self):
        eeg = calm(channels=1, duration=80)
        cycle = eeg.time % (1 / 3)
        spike, wave = np.exp(-0.5 * ((cycle - 0.05) / 0.015) ** 2), np.exp(-0.5 * ((cycle - 0.2) / 0.04) ** 2)
        eeg.samples += (400 * spike + 220 * wave) * eeg.span(60)
        assert watch(eeg).alarms[0].description.startswith("Rhythmic 3 Hz on T3, ")

    def test_the_size_is_measured_against_the_background(self):
        time = np.arange(100 * 128) / 128
        noise = np.convolve(np.random.default_rng(0).normal(0, 1, time.size), np.hanning(9), "same")
        spectrum = np.fft.rfft(noise) * (np.fft.rfftfreq(time.size, 1 / 128) > 1.5)
        noise = 20 * np.fft.irfft(spectrum) / np.fft.irfft(spectrum).std()
        wave = np.cos(2 * np.pi * 4 * time) + 0.5 * np.cos(2 * np.pi * 8 * time)
        (alarm,) = watch(Eeg((noise + 97 * wave / wave.std() * (time > 60))[None], 128, ["LH1"])).alarms
        assert alarm.description == "Rhythmic 4 Hz on LH1, five times its usual size"

    def test_each_driver_says_on_which_side_of_the_usual_it_lay(self):
        scaling = {entry.name: entry for entry in model("scalp").classifier.scaling}
        for driver in watch(seizing()).alarms[0].drivers:
            entry = scaling[driver.input]
            value = np.log(driver.value) if entry.log else driver.value
            assert driver.direction == ("higher" if value > entry.centre else "lower")
