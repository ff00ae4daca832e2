import json

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

import ictal
from ictal.signals import Channel
from tests.stream.watching import Eeg, Watched, calm, model, recorded, seizing, watch

GAP = [("fault_start", "gap"), ("fault_end", "gap")]


def test_one_seizure_gives_one_start_and_one_end():
    start, end, summary = watch(seizing(duration=150), source="bed 3").events
    assert 40 < start.time < 55
    assert start.onset == pytest.approx(40, abs=8)
    assert set(start.channels) <= set(summary.channels)
    assert start.score >= model("scalp").thresholds.normal
    assert start.drivers
    assert (end.reason, end.onset) == ("ended", start.onset)
    assert 80 < end.offset < end.time
    assert (summary.duration, summary.seizures, summary.channels) == (150, 1, ("Fp1-F7", "F7-T3", "T3-T5"))
    assert summary.monitored == pytest.approx(150 - model("scalp").recipe.shortest_s + 1, abs=0.1)
    for event in (start, end, summary):
        assert json.loads(json.dumps(event.to_dict(), allow_nan=False))["source"] == "bed 3"


def test_a_source_that_ends_in_a_seizure_says_so():
    _, end, _ = watch(seizing(duration=70)).events
    assert (end.reason, end.time) == ("source_ended", 70)


def test_a_higher_sensitivity_alarms_no_later():
    times = [watch(seizing(), sensitivity=level).alarms[0].time for level in ("high", "normal", "low")]
    assert times == sorted(times)


@pytest.mark.parametrize("name", ["scalp", "bonn"])
@settings(max_examples=12, phases=[Phase.generate])  # Shrinking would take minutes.
@given(
    rate=st.sampled_from([64, 173.61, 256]),
    cuts=st.lists(st.integers(0, 6399), max_size=30),
    size=st.integers(5, 3000),
    gaps=st.lists(st.tuples(st.floats(1, 95), st.sampled_from([0.02, 0.5, 1, 3])), max_size=3),
    spoilt=st.lists(
        st.tuples(
            st.sampled_from([0, 2, slice(None)]), st.floats(0, 95), st.floats(0, 8), st.sampled_from([np.nan, 0, 4e3])
        ),
        max_size=3,
    ),
)
def test_chunk_size_never_changes_the_events(name, rate, cuts, size, gaps, spoilt):
    eeg = seizing(rate=rate)
    eeg.samples *= 4
    for rows, start, length, value in spoilt:
        eeg.samples[rows, eeg.span(start, start + length)] = value
    gaps = [(start, start + length) for start, length in gaps]
    cuts = [*cuts, *range(0, eeg.samples.shape[1], size)]
    assert watch(eeg, name, gaps=gaps, cuts=cuts) == watch(eeg, name, gaps=gaps)


@pytest.mark.parametrize("name", ["scalp", "bonn"])
def test_one_sample_at_a_time_gives_the_same_alarm(name):
    eeg = seizing(rate=64, duration=70)
    eeg.samples *= 6
    whole = watch(eeg, name)
    assert whole.alarms
    assert watch(eeg, name, cuts=range(eeg.samples.shape[1])) == whole


def test_an_event_uses_no_sample_after_its_time():
    eeg = seizing()
    (alarm,) = watch(eeg).alarms
    used = round(alarm.time * eeg.rate) + 1
    assert watch(Eeg(eeg.samples[:, :used], eeg.rate, eeg.labels)).alarms == [alarm]
    assert not watch(Eeg(eeg.samples[:, : used - 1], eeg.rate, eeg.labels)).alarms


@pytest.mark.parametrize(("file", "seizures"), [("Z/Z001.txt", 0), ("S/S001.txt", 1)])
def test_a_bonn_file_is_one_window_and_gets_a_verdict(data, file, seizures):
    watched = watch(recorded(data / "bonn" / file), "bonn")
    assert (len(watched.verdicts), watched.summary.seizures) == (1, seizures)
    assert watched.summary.monitored == watched.summary.duration


def test_a_long_recording_in_pieces_that_cannot_be_judged_is_not_called_short():
    watched = watch(calm(), "bonn", gaps=[(start, start + 3) for start in range(20, 100, 23)])
    assert watched.summary.monitored == 0 and watched.faults[-1] == ("fault_start", "dropouts")


@pytest.mark.parametrize("samples", [1, 4096])
def test_less_than_a_window_is_not_monitored(samples):
    watched = watch(Eeg(calm(channels=1, rate=173.61).samples[:, :samples], 173.61, [""]), "bonn")
    assert watched.faults == [("fault_start", "too_short")]
    assert watched.summary.monitored == 0


@pytest.mark.parametrize(("seconds", "notes"), [(5, 1), (12, 0)])
def test_a_recording_too_brief_for_the_score_to_rise_says_so(seconds, notes):
    watched = watch(Eeg(calm(channels=1, rate=200).samples[:, : seconds * 200], 200, [""]), "scalp")
    assert sum(event.event == "note" and "time to rise" in event.message for event in watched.events) == notes


class TestFaults:
    def test_no_window_spans_a_long_gap(self):
        watched = watch(calm(), "bonn", gaps=[(40, 50)])
        start, end, summary = watched.events
        assert watched.faults == GAP
        assert (start.time, end.time) == (40, pytest.approx(73.6, abs=0.1))
        assert not [verdict for verdict in watched.verdicts if 40 < verdict.time < end.time]
        assert summary.duration == 100
        np.testing.assert_allclose(summary.not_monitored, [(0, 22.6), (39.6, 72.6)], atol=0.1)
        assert summary.monitored == pytest.approx(len(watched.verdicts), abs=1)

    def test_signal_too_short_to_judge_between_gaps_is_not_monitored(self):
        assert watch(calm(), "bonn", gaps=[(40, 45), (65, 70)]).missed_later == pytest.approx(92.6 - 39.6, abs=0.1)

    def test_dropouts_of_a_second_blind_nothing(self):
        gaps = [(start, start + 1) for start in range(25, 98, 7)]
        plain, watched = watch(seizing()), watch(seizing(), gaps=gaps)
        assert [verdict.time for verdict in watched.verdicts] == [verdict.time for verdict in plain.verdicts]
        assert [alarm.time for alarm in watched.alarms] == [pytest.approx(plain.alarms[0].time, abs=3)]
        assert watched.faults == [*GAP * 4, ("fault_start", "dropouts")]
        assert watched.summary.monitored == pytest.approx(plain.summary.monitored - len(gaps), abs=0.5)

    @pytest.mark.parametrize("name", ["scalp", "bonn"])
    def test_dropouts_across_which_the_level_moves_raise_no_alarm(self, name):
        eeg = calm()
        eeg.samples += np.array([[900], [-400], [0], [2000]]) * (eeg.time // 4)
        assert not watch(eeg, name, gaps=[(start - 0.5, start) for start in range(4, 100, 4)]).alarms

    @pytest.mark.parametrize("length", [0.25, 1])
    def test_a_short_run_of_nans_is_a_fault_and_not_monitored(self, length):
        eeg = calm()
        eeg.samples[:, eeg.span(50, 50 + length)] = np.nan
        watched = watch(eeg)
        assert watched.faults == [("fault_start", "bad_signal"), ("fault_end", "bad_signal")]
        assert 50 < watched.events[0].time < 52
        assert watched.summary.monitored == pytest.approx(watch(calm()).summary.monitored - length, abs=0.15)

    @pytest.mark.parametrize("fault", ["gap", "flat", "nan"])
    def test_a_fault_does_not_end_a_seizure(self, fault):
        eeg = seizing(duration=190, seizures=((40, 200),))
        eeg.samples[:, eeg.span(90, 130)] = np.nan if fault == "nan" else 0
        watched = watch(eeg, gaps=[(90, 130)] * (fault == "gap"))
        assert len(watched.alarms) == 1
        assert [end.reason for end in watched.of("seizure_end")] == ["source_ended"]

    def test_a_start_that_lies_in_the_past_is_no_gap(self):
        eeg = calm()
        detector = ictal.Detector(model("scalp"), eeg.rate, eeg.labels)
        events = [event for chunk in np.split(eeg.samples, 10, axis=1) for event in detector.push(chunk, 0.0)]
        assert events + detector.finish() == watch(eeg).events


def changing(before, after, at):
    detector = ictal.Detector(model("scalp"), before.rate, before.labels)
    events = detector.push(before.samples[:, before.span(0, at)])
    detector.reconfigure(after.rate, after.labels)
    return Watched(events + detector.push(after.samples[:, after.span(at)]) + detector.finish(), detector.verdicts)


class TestReconfigure:
    def test_a_fault_stands_while_the_window_fills_and_the_totals_go_on(self):
        watched = changing(calm(), calm(channels=2, rate=256), at=40)
        start, end, summary = watched.events
        assert watched.faults == GAP
        assert (start.time, end.time) == (40, pytest.approx(40 + model("scalp").recipe.shortest_s, abs=0.1))
        assert (summary.duration, summary.channels) == (100, ("F7", "T3"))
        assert watched.missed_later == pytest.approx(end.time - start.time, abs=1.1)

    @pytest.mark.parametrize("channels", [4, 2])
    def test_a_standing_alarm_is_kept(self, channels):
        long = {"duration": 150, "seizures": ((40, 200),)}
        watched = changing(seizing(**long), seizing(channels=channels, rate=256, **long), at=90)
        assert len(watched.alarms) == 1
        assert [end.reason for end in watched.of("seizure_end")] == ["source_ended"]

    def test_an_amplifier_that_is_refused_changes_nothing(self):
        eeg = calm()
        detector = ictal.Detector(model("scalp"), eeg.rate, eeg.labels)
        with pytest.raises(ictal.InputError):
            detector.reconfigure(10, ["C3"])
        assert detector.push(eeg.samples) + detector.finish() == watch(eeg).events


class TestBaseline:
    def test_a_seizure_under_way_at_the_start_is_caught(self):
        eeg = seizing(seizures=((-8, 70),))
        eeg.samples *= 2
        assert len(watch(eeg).alarms) == 1

    def test_a_second_seizure_soon_after_the_first_is_a_second_alarm(self):
        start, end, again, *_ = watch(seizing(duration=210, seizures=((40, 85), (160, 205)))).events
        assert start.onset < end.offset <= again.onset < again.time
        assert 160 < again.time < 180

    def test_twelve_minutes_stay_one_alarm_with_reminders(self, data):
        watched = watch(recorded(data / "scalp/chbmit/sub-chb11/eeg/sub-chb11_run-99_eeg.edf"))
        (start,), (end,) = watched.alarms, watched.of("seizure_end")
        assert 60 < start.time < 80
        assert end.time > 780
        assert [event.time - start.onset for event in watched.of("seizure_ongoing")] == pytest.approx([300, 600], abs=3)


def resampled(rate):
    return lambda eeg: Eeg(resample_poly(eeg.samples, rate, round(eeg.rate), axis=1, padtype="line"), rate, eeg.labels)


def altered(change):
    return lambda eeg: Eeg(
        change(eeg.samples, np.linspace(0.5, 1, len(eeg.labels))[:, None], eeg.time), eeg.rate, eeg.labels
    )


AMPLIFIERS = {
    "64 Hz": resampled(64),
    "1000 Hz": resampled(1000),
    "hum at 50 Hz": altered(lambda x, share, time: x + 500 * share * np.sin(2 * np.pi * 50 * time)),
    "hum at 60 Hz": altered(lambda x, share, time: x + 500 * share * np.sin(2 * np.pi * 60 * time)),
    "offset": altered(lambda x, share, time: x + 60_000 * share),
    "average reference": altered(lambda x, share, time: x - x.mean(axis=0)),
    "inverted": altered(lambda x, share, time: -x),
    "half the gain": altered(lambda x, share, time: x / 2),
    "twice the gain": altered(lambda x, share, time: x * 2),
    "no labels": lambda eeg: Eeg(eeg.samples, eeg.rate, [""] * len(eeg.labels)),
}


class TestOtherAmplifiers:
    @pytest.mark.parametrize("amplifier", AMPLIFIERS)
    def test_the_verdict_survives(self, amplifier):
        (plain,) = watch(seizing(channels=8, rate=256)).alarms
        start, _, _ = watch(AMPLIFIERS[amplifier](seizing(channels=8, rate=256))).events
        assert start.time == pytest.approx(plain.time, abs=8 if "gain" in amplifier or "labels" in amplifier else 3.1)
        assert len(watch(AMPLIFIERS[amplifier](calm(channels=8, rate=256))).events) == 1

    @pytest.mark.parametrize("amplifier", [name for name in AMPLIFIERS if "reference" not in name])
    def test_the_verdict_on_a_real_seizure_survives(self, data, amplifier):
        eeg = recorded(data / "scalp/chbmit/sub-chb01/eeg/sub-chb01_run-03_eeg.edf")
        (plain,), (other,) = watch(eeg).alarms, watch(AMPLIFIERS[amplifier](eeg)).alarms
        assert other.time == pytest.approx(plain.time, abs=8 if "gain" in amplifier else 3.1)

    @pytest.mark.parametrize("channels", [1, 2, 19, 256])
    def test_any_number_of_channels_catches_the_seizure(self, channels):
        (alarm,) = watch(seizing(channels=channels, rate=64, duration=70)).alarms
        assert 40 < alarm.time < 60

    def test_where_odds_are_averaged_more_of_the_same_channels_do_not_raise_the_score(self):
        eeg = calm(channels=2, duration=40)
        many = watch(Eeg(np.tile(eeg.samples, (32, 1)), eeg.rate, [""] * 64), "bonn")
        assert [v.score for v in many.verdicts] == pytest.approx([v.score for v in watch(eeg, "bonn").verdicts])

    def test_rows_that_are_no_eeg_are_passed_over(self):
        eeg = seizing()
        others = np.full((3, len(eeg.time)), np.nan)
        labels = ["ECG", "Trigger", Channel("Cz", "other"), *eeg.labels]
        watched, plain = watch(Eeg(np.concatenate([others, eeg.samples]), eeg.rate, labels)), watch(eeg)
        assert (watched.events[:-1], watched.verdicts) == (plain.events[:-1], plain.verdicts)
        assert watched.summary.not_watched == ("Trigger", "Cz")


class TestBadInput:
    @pytest.mark.parametrize(
        ("rate", "channels", "message"),
        [
            (63, ["C3"], "63 Hz"),
            (np.nan, ["C3"], "nan Hz"),
            (1e9, ["C3"], "cannot be watched"),
            (256, [], "no EEG channel"),
            (256, ["ECG", "Status"], "no EEG channel among ECG, Status"),
            (256, [""] * 5000, "too many"),
            (256, "Fp1", "a label for each row"),
            (256, [1, 2], "a label for each row"),
        ],
    )
    def test_a_source_that_cannot_be_watched(self, rate, channels, message):
        with pytest.raises(ictal.InputError, match=message):
            ictal.Detector(model("scalp"), rate, channels)

    def test_an_unknown_sensitivity(self):
        with pytest.raises(ictal.InputError, match="low, normal or high"):
            ictal.Detector(model("scalp"), 256, ["C3"], sensitivity="highest")

    @pytest.mark.parametrize(
        ("chunk", "start"),
        [(np.zeros((9, 4)), None), (np.zeros((4, 9, 1)), None), ([["a"]] * 4, None), (np.zeros((4, 9)), np.nan)],
    )
    def test_a_bad_chunk_is_refused_and_loses_nothing(self, chunk, start):
        eeg = seizing()
        detector = ictal.Detector(model("scalp"), eeg.rate, eeg.labels)
        events = detector.push(eeg.samples[:, :5000])
        with pytest.raises(ictal.InputError, match="a chunk"):
            detector.push(chunk, start)
        assert events + detector.push(eeg.samples[:, 5000:]) + detector.finish() == watch(eeg).events

    def test_a_finished_detector_stays_finished(self):
        detector = ictal.Detector(model("scalp"), 256, ["C3"])
        assert detector.finish(12)[-1].duration == 12
        assert detector.finish() == []
        with pytest.raises(ictal.InputError, match="finished"):
            detector.push(np.zeros((1, 9)))

    def test_integers_do_as_well_as_floats_and_the_chunk_is_left_alone(self):
        eeg = seizing()
        eeg.samples = eeg.samples.round()
        eeg.samples.flags.writeable = False
        assert watch(Eeg(eeg.samples.astype(np.int16), eeg.rate, eeg.labels)) == watch(eeg)
