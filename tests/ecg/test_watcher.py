from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import wfdb
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly
from sleepecg import compare_heartbeats, get_toy_ecg

from ictal.ecg.rates import heart_around, rate_curve
from ictal.ecg.watcher import HeartWatcher
from ictal.events import SeizureEnd, SeizureStart
from ictal.signals import Channel, Chunk, Layout
from tests.ecg.hearts import RATE, arrhythmia, bumps, heart, record, sinus, white

BEATS = sinus(60)
TIME = np.arange(60 * RATE) / RATE


def lead_of(beats, seconds=60, noise=10, rate=RATE, **more):
    """In microvolts, with the noise of skin."""
    clean = 1000 * heart(beats, seconds, rate=rate, **more)
    return clean + np.random.default_rng(1).normal(0, noise, len(clean))


def paused(start, end, **options):
    return lead_of(BEATS[(start > BEATS) | (end < BEATS)], **options)


LEAD, PAUSED = lead_of(BEATS), paused(30, 42)
LAST, NEXT = BEATS[BEATS < 30][-1], BEATS[BEATS > 42][0]


class Watched:
    def __init__(self, leads, rate=RATE, *, cuts=None, seizure=None, lost=(0, 0)):
        leads, watcher = np.atleast_2d(leads), HeartWatcher()
        watcher.configure(Layout("bed", rate, tuple(Channel(label, "ecg") for label in ("I", "II")[: len(leads)])))
        edges = [0, *(range(rate, leads.shape[1], rate) if cuts is None else sorted(cuts)), leads.shape[1]]
        self.events, self.handed = [], []
        for first, stop in pairwise(edges):
            if not lost[0] <= first / rate < lost[1]:
                due = [event for event in seizure or () if first / rate < event.time <= stop / rate]
                watcher.push(Chunk(leads[:, first:stop], first / rate), due)
                self._collect(watcher)
        watcher.finish(leads.shape[1] / rate)
        self._collect(watcher)
        self.beats = np.vstack([np.column_stack([beats.times, beats.intervals]) for beats in self.handed])
        self.kinds = [event.event for event in self.events]

    def _collect(self, watcher):
        events, beats = watcher.hand_over()
        self.events += events
        self.handed += [beats] if beats else []

    def rates(self, start, end):
        return {beats.heart_rate for beats in self.handed if start <= beats.until <= end}


@pytest.mark.parametrize(("rate", "scale"), [(64, 1), (250, -0.1), (256, 20), (1000, 1), (2048, -1)])
def test_every_beat_is_found_to_a_few_milliseconds_at_any_rate_size_and_polarity(rate, scale):
    true = BEATS[BEATS < 29.7]
    watched = Watched(scale * lead_of(true, 30, rate=rate) + 5000, rate)
    np.testing.assert_allclose(watched.beats[:, 0], true, atol=0.012)
    np.testing.assert_allclose(watched.beats[1:, 1], np.diff(true), atol=0.008 if rate < 100 else 0.002)
    assert not watched.events and all(70 < rate < 80 for rate in watched.rates(8, 30))


@pytest.mark.parametrize("noise", [3, 10, 90])
def test_a_pause_is_raised_while_it_lasts_and_has_no_rate(noise):
    watched = Watched(paused(30, 42, noise=noise))
    start, end = watched.events
    assert (start.event, start.channels, end.reason) == ("heart_pause", ("I",), "ended")
    assert (start.onset, end.onset, end.offset) == pytest.approx((LAST, LAST, NEXT), abs=0.02)
    assert 4 <= start.time - LAST <= 5 and end.time - NEXT < 1.1
    assert watched.rates(LAST + 4, 42) == {None}
    assert np.nanmax(watched.beats[:, 1]) == pytest.approx(NEXT - LAST, abs=0.02)


@pytest.mark.parametrize(("length", "pauses"), [(3.9, 0), (4.05, 1), (4.4, 1)])
def test_four_seconds_make_a_pause(length, pauses):
    beats = np.concatenate([BEATS[:25], BEATS[24] + length + BEATS[:12] - BEATS[0]])
    assert Watched(lead_of(beats, 34)).kinds == ["heart_pause", "heart_pause_end"] * pauses


def test_p_waves_that_go_on_alone_are_a_pause():
    blocked = BEATS[(BEATS > 30) & (BEATS < 42)] - 0.16
    assert Watched(PAUSED + bumps(blocked, 200, 0.025, 60)).events[-1].offset == pytest.approx(NEXT, abs=0.02)


def test_a_pause_stands_until_a_beat_is_seen():
    _, end = Watched(paused(20, 99)).events
    assert (end.reason, end.offset) == ("source_ended", pytest.approx(60, abs=0.5))
    watched = Watched(np.where(TIME < 36, PAUSED, 0))
    assert watched.kinds == ["heart_pause", "heart_pause_end", "fault_start"]
    assert watched.events[1].reason == "signal_lost"


LOOSE = {
    "flat": 0 * TIME,
    "flat or": np.full_like(TIME, 3276.7),
    "limit": np.random.default_rng(0).normal(0, 0.5, len(TIME)),
    "is flat": np.full_like(TIME, np.nan),
    "hum": 150 * np.sin(2 * np.pi * 50 * TIME) + white(LEAD, 25),
    "mains": 3000 * np.sin(2 * np.pi * 60 * TIME) + white(LEAD, 25),
    "noise": white(LEAD, 0),
    "only noise": np.clip(white(LEAD, -40), -3276, 3276),
}


@pytest.mark.parametrize("cause", LOOSE)
def test_a_lead_that_is_off_is_named_and_is_no_pause_and_has_no_rate(cause):
    watched = Watched(np.where((TIME > 20) & (TIME < 45), LOOSE[cause], LEAD))
    assert watched.kinds == ["fault_start", "fault_end"]
    off, back = watched.events
    assert off.kind == "ecg_lead" and "lead I is off" in off.message and cause in off.message
    assert off.time < 32 and 45 < back.time < 54
    assert watched.rates(26, 45) == {None} and None not in watched.rates(56, 59)
    assert not np.any((watched.beats[:, 0] > 22) & (watched.beats[:, 0] < 44.5))
    assert np.nanmax(watched.beats[:, 1]) < 2


@pytest.mark.parametrize("cause", ["flat", "is flat", "hum", "noise"])
def test_a_lead_that_never_showed_a_beat_is_off(cause):
    watched = Watched(LOOSE[cause])
    assert watched.kinds == ["fault_start"] and not len(watched.beats) and watched.rates(0, 60) == {None}


@pytest.mark.parametrize("seconds", np.arange(2, 5, 0.4))
def test_a_lead_that_is_flat_for_a_moment_gives_no_pause_and_no_long_interval(seconds):
    watched = Watched(np.where((TIME > 20) & (20 + seconds > TIME), 0, LEAD)[: 35 * RATE])
    assert "heart_pause" not in watched.kinds and np.nanmax(watched.beats[:, 1]) < 2.5


@pytest.mark.parametrize("seconds", [3.6, 4, 4.5])
def test_an_amplifier_that_recovers_from_an_overload_gives_no_pause(seconds):
    glide = 4000 * np.exp(-np.abs(TIME - 20) * np.where(TIME < 20, 5, 1)) + white(LEAD, 28)
    assert "heart_pause" not in Watched(glide + LEAD * ((TIME < 19.9) | (20 + seconds < TIME))).kinds


def test_hum_that_was_there_all_along_hides_no_pause():
    assert Watched(PAUSED + LOOSE["hum"]).kinds == ["heart_pause", "heart_pause_end"]


@pytest.mark.parametrize("factor", [0.1, 0.3, 5, -1])
def test_beats_that_change_their_size_are_no_pause(factor):
    watched = Watched(np.where(TIME < 30, LEAD, factor * LEAD))
    assert not watched.events and len(watched.beats) >= (BEATS < 60).sum() - 3


@pytest.mark.parametrize(
    "lead",
    [
        lead_of(sinus(60, 2.5)),
        lead_of(sinus(60, 0.27)),
        lead_of(np.cumsum(np.random.default_rng(0).uniform(0.35, 1.5, 80))),
        lead_of(sinus(20), ectopic=dict.fromkeys(np.arange(21.5, 60, 0.3), 1.5)),
        lead_of(sinus(20), ectopic=dict.fromkeys(np.arange(24, 60, 2.2), -1.2)),
    ],
    ids=["slow", "fast", "irregular", "ventricular run", "escape rhythm"],
)
def test_an_odd_rhythm_is_neither_a_pause_nor_a_loose_lead(lead):
    assert not Watched(lead).events


@pytest.mark.parametrize(("size", "seed"), [(200, 0), (1000, 0), (1000, 5), (2000, 3)])
def test_ventricular_fibrillation_is_a_fault_that_stands(size, seed):
    waves = size * arrhythmia("ventricular fibrillation", 60, seed)[0]
    watched = Watched(np.where(TIME < 20, LEAD, waves + white(LEAD, 25)))
    assert watched.kinds == ["fault_start"] and watched.rates(33, 60) == {None}


def waves_at(times, size, width, rate=RATE):
    return bumps(times, size, width, 60, rate)


def assert_only_the_pause_is_told(watched, beats):
    start, end = watched.events
    assert (start.onset, end.offset) == pytest.approx((beats[beats < 30][-1], beats[beats > 42][0]), abs=0.05)
    assert start.time <= start.onset + 6
    np.testing.assert_allclose(watched.beats[-5:, 0], beats[beats < 59.7][-5:], atol=0.05)
    assert len(watched.beats) == pytest.approx((beats < 59.7).sum(), abs=3)


def with_a_pause(interval):
    beats = sinus(60, interval)
    return beats[(beats < 30) | ((beats > 42) & (beats < 59.7))]


@pytest.mark.parametrize(
    ("interval", "rate", "unit"), [(2.4, 100, 1), (2.4, 250, -1e-3), (0.8, 500, 1e-6), (0.273, 200, 1e-3)]
)
def test_a_pause_is_told_at_any_pace_and_in_any_unit(interval, rate, unit):
    beats = with_a_pause(interval)
    assert_only_the_pause_is_told(Watched(unit * lead_of(beats, rate=rate), rate), beats)


def test_a_t_wave_that_is_taller_than_its_beat_is_no_beat():
    beats = with_a_pause(0.9)
    assert_only_the_pause_is_told(Watched(lead_of(beats) + waves_at(beats + 0.27, 1300, 0.03)), beats)


@pytest.mark.parametrize(
    "atria", [waves_at(sinus(60, 0.7), 250, 0.025), 1000 * arrhythmia("flutter", 60)[1]], ids=["block", "flutter"]
)
def test_atrial_waves_are_no_beats_beside_broad_ones_and_hide_no_pause(atria):
    beats = with_a_pause(1.6)
    assert_only_the_pause_is_told(Watched(lead_of([]) + waves_at(beats, 1000, 0.02) + atria), beats)


@pytest.mark.parametrize("rate", [200, 256, 1000])
def test_a_pacemakers_spikes_that_the_heart_does_not_follow_are_a_pause(rate):
    paced, beats, spikes = sinus(60), with_a_pause(0.8), np.zeros(60 * 4000)
    spikes[np.round(4000 * np.append(paced - 0.06, paced - 0.26)[np.tile(paced < 60, 2)]).astype(int)] = 50_000
    lead = lead_of([], rate=rate) + waves_at(beats, 1000, 0.03, rate) + resample_poly(spikes, rate, 4000)
    assert_only_the_pause_is_told(Watched(lead, rate), beats)


def test_narrow_beats_are_found_under_slower_noise_as_large_as_they_are():
    beats = with_a_pause(0.8)
    lead = lead_of([], noise=3) + waves_at(beats, 100, 0.005) + 30 * np.sin(2 * np.pi * 8.3 * TIME)
    watched = Watched(lead)
    assert watched.kinds[-2:] == ["heart_pause", "heart_pause_end"] and None not in watched.rates(22, 30)


MUSCLE = np.diff(np.random.default_rng(2).normal(size=len(TIME) + 1))
CONVULSION = SeizureStart(source="bed", time=22, onset=18, channels=(), score=1)


def test_noise_that_comes_as_the_beats_go_is_a_loose_lead_unless_a_seizure_accounts_for_it():
    lead = paused(30, 99) + 80 * MUSCLE * (TIME > 30)
    (fault,) = Watched(lead).events
    assert fault.kind == "ecg_lead" and fault.time < LAST + 8.1
    start, _ = Watched(lead, seizure=[CONVULSION]).events
    assert start.event == "heart_pause" and start.time < LAST + 6
    assert Watched(lead, seizure=[CONVULSION], cuts=[]).events[0] == start
    assert Watched(paused(30, 99) + 80 * MUSCLE * (TIME > 20)).events[0].onset == start.onset


@pytest.mark.parametrize(("seizure", "within"), [([CONVULSION], 6), ([], 12)])
def test_a_heart_that_stopped_while_noise_hid_it_is_a_pause_once_the_noise_has_gone(seizure, within):
    watched = Watched(paused(30, 55) + 3000 * MUSCLE * (np.abs(TIME - 30) < 10), seizure=seizure)
    assert watched.kinds == ["fault_start", "heart_pause", "fault_end", "heart_pause_end"]
    assert 43 < watched.events[1].time < 40 + within and watched.events[3].reason == "ended"


def test_the_quiet_spells_of_a_loose_lead_are_no_pauses_once_its_rhythm_is_long_past(monkeypatch):
    monkeypatch.setattr("ictal.ecg.beats.MEMORY_S", 40)
    loose = np.where(TIME < 15, white(LEAD, -10), white(LEAD, 35))[: 30 * RATE]
    events = Watched(np.append(LEAD[: 20 * RATE], np.tile(loose, 3)), cuts=[]).events
    assert [event.time < 60 for event in events if event.event == "heart_pause"] == [True]
    assert events[-1].event == "fault_start"


def test_a_lead_that_comes_back_much_smaller_gives_no_pause():
    lead = np.select([TIME < 20, TIME < 35], [LEAD, 0], -0.15 * np.roll(LEAD, 7))
    assert Watched(lead).kinds == ["fault_start", "fault_end"]


def test_a_second_lead_takes_over_and_a_pause_needs_both():
    loose = np.where((TIME > 20) & (TIME < 40), 0, LEAD)
    watched = Watched([loose, -LEAD])
    assert [(event.event, event.channel) for event in watched.events] == [("channel_out", "I"), ("channel_back", "I")]
    np.testing.assert_allclose(watched.beats[:, 0], BEATS[BEATS < 59.9], atol=0.05)
    assert Watched([PAUSED, LEAD]).kinds == Watched([LEAD, PAUSED]).kinds == ["channel_out", "channel_back"]
    assert "heart_pause" not in Watched([paused(10, 99), np.where(TIME < 30, LEAD, white(LEAD, -10))]).kinds
    assert Watched([PAUSED, -PAUSED]).events[0].channels == ("I", "II")
    for leads in ([0 * LEAD, PAUSED], [PAUSED, white(LEAD, 0)]):
        assert Watched(leads).kinds == ["channel_out", "heart_pause", "heart_pause_end"]


@pytest.mark.parametrize("lost", [(20, 21), (20, 22), (20, 35)])
def test_a_gap_is_no_pause_and_no_interval(lost):
    watched = Watched(LEAD, lost=lost)
    assert not watched.events and np.nanmax(watched.beats[:, 1]) < 1
    assert np.abs(watched.beats[:, :1] - BEATS).min(axis=1).max() < 0.02


def test_dropouts_hide_no_pause():
    holed = PAUSED.copy()
    holed[(TIME % 3 < 0.1) | (np.arange(len(TIME)) % 97 == 0)] = np.nan
    assert Watched(holed).kinds == ["heart_pause", "heart_pause_end"]


@pytest.fixture(scope="module")
def uncut():
    lead = paused(30, 42, rate=512)
    lead[50 * 512 :] = np.nan
    return lead, Watched(lead, 512, cuts=[])


@settings(max_examples=10)
@given(st.lists(st.integers(0, 60 * 512), max_size=40))
def test_chunks_change_nothing(uncut, cuts):
    lead, whole = uncut
    cut = Watched(lead, 512, cuts=cuts)
    assert cut.events == whole.events and len(whole.events) == 3
    np.testing.assert_allclose(cut.beats, whole.beats, atol=1e-9)


START = SeizureStart(source="bed", time=105, onset=100, channels=(), score=1)
END = SeizureEnd(source="bed", time=145, reason="ended", onset=100, offset=140)


def beats_at(times, rates, seconds=220):
    clock = np.arange(0, seconds, 0.01)
    return np.interp(np.arange(0.5, 999), np.cumsum(np.interp(clock, times, rates)) / 6000, clock, right=np.nan)


@pytest.mark.parametrize("rise", [60, 112])
def test_a_rise_is_timed_against_the_onset_and_the_resting_rate_comes_from_before_it(rise):
    beats = beats_at([rise, rise + 5, 142, 150], [70, 130, 130, 90])
    (event,) = Watched(lead_of(beats[np.isfinite(beats)], 220), seizure=[START, END]).events
    assert (event.resting, event.highest, event.after) == pytest.approx((70, 130, 90), abs=1.5)
    assert event.lowest == pytest.approx(130 if rise < 100 else 70, abs=1.5)
    assert event.rise_latency == pytest.approx(rise - 100, abs=2)
    assert event.longest_pause < 1 and 200 <= event.time < 201


@pytest.mark.parametrize(("until", "longest"), [(125, 16), (999, 111)])
def test_a_pause_in_a_seizure_is_its_longest_and_its_lowest_rate(until, longest):
    beats = np.arange(0.5, 220)
    events = Watched(lead_of(beats[(beats < 110) | (beats > until)], 220), seizure=[START, END]).events
    (event,) = (event for event in events if event.event == "heart_rate")
    assert event.longest_pause == pytest.approx(min(longest, event.time - 109.5), abs=1)
    assert event.lowest < 4 and event.rise_latency is None and event.resting == pytest.approx(60, abs=1)


def test_without_beats_a_seizure_has_no_rates():
    _, event = Watched(np.zeros(150 * RATE), seizure=[START, END]).events
    assert {value for name, value in event.to_dict().items() if name not in ("event", "source", "time", "onset")} == {
        None
    }


def test_neither_bigeminy_nor_a_missed_beat_moves_the_curve():
    for intervals in (np.tile([0.6, 1.4], 20), np.where(np.arange(40) == 20, 2.0, 1.0)):
        np.testing.assert_allclose(rate_curve(np.column_stack([np.cumsum(intervals), intervals]), 5, 35)[1], 60)


def annotated(data, name):
    marks = wfdb.read_annotations(data / "ecg" / name)
    return marks.sample[np.isin(marks.symbol, list("NAVQSr"))]


@pytest.mark.parametrize("noise", [None, "em", "ma"])
@pytest.mark.parametrize(("name", "row"), [("100", 1), ("101", 0), ("119", 0)])
def test_real_beats_are_found_with_no_false_pause_and_a_real_pause_is(data, name, row, noise):
    lead = record(data, f"mitdb/{name}", 0, 360)[0][row]
    added = record(data, f"noise/{noise}", 0, 360)[0][0] if noise else np.ones(1)
    added = added * lead.std() / 2 / added.std() if noise else np.random.default_rng(0).normal(0, 5, len(lead))
    watched, true = Watched(lead + added, 360, cuts=[]), annotated(data, f"mitdb/{name}.atr")
    match = compare_heartbeats(np.round(watched.beats[:, 0] * 360).astype(int), true[true < len(lead)], 54)
    assert not watched.events and len(match.FN) + len(match.FP) < 0.05 * len(match.TP)
    lead[true[100] + 150 : true[110] - 90] = 0
    start, _ = Watched(lead + added, 360, cuts=[]).events
    assert start.event == "heart_pause" and start.time <= true[100] / 360 + 6


@pytest.mark.parametrize("noise", ["bw", "em", "ma"])
def test_recorded_noise_alone_is_a_lead_that_is_off(data, noise):
    for lead in 1000 * record(data, f"noise/{noise}", 0, 120)[0]:
        watched = Watched(lead, 360)
        assert watched.kinds == ["fault_start"] and watched.rates(60 if noise == "em" else 0, 120) == {None}


@pytest.mark.parametrize("noise", ["bw", "em", "ma"])
@pytest.mark.parametrize("name", ["100", "101"])
def test_recorded_noise_that_takes_the_place_of_a_clean_lead_is_no_pause(data, name, noise):
    lead, alone = record(data, f"mitdb/{name}", 0, 60)[0][0], record(data, f"noise/{noise}", 360, 60)[0][0]
    assert Watched(np.append(lead, alone * lead.std() / alone.std()), 360, cuts=[]).kinds == ["fault_start"]


@pytest.mark.parametrize("noise", ["bw", "em", "ma"])
def test_a_real_overload_under_noise_is_no_pause(data, noise):
    lead = 1000 * get_toy_ecg()[0][170 * 360 : 230 * 360]
    added = record(data, f"noise/{noise}", 470, 60)[0][0]
    assert "heart_pause" not in Watched(lead + added * 200 / added.std(), 360, cuts=[]).kinds


@pytest.mark.parametrize(("name", "onset", "offset"), [("sz01", 876, 972), ("sz05", 1447, 1530)])
def test_a_real_seizures_heart_is_that_of_the_records_own_beats(data, name, onset, offset):
    end = replace(END, time=offset, onset=onset, offset=offset)
    (ours,) = Watched(record(data, f"szdb/{name}", 0, offset + 70)[0], 200, cuts=[], seizure=[end]).events
    times = annotated(data, f"szdb/{name}.ari") / 200
    theirs = heart_around(end, np.column_stack([times, np.diff(times, prepend=np.nan)]), ours.time)
    for field in ("resting", "highest", "lowest", "during", "after", "rise_latency"):
        assert getattr(ours, field) == pytest.approx(getattr(theirs, field), abs=3)
    within = times[(times > onset) & (times < offset)]
    assert ours.highest == pytest.approx(600 / (within[10:] - within[:-10]).min(), rel=0.1)
    assert ours.highest > ours.resting + 40
