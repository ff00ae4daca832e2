import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.io.clock import SampleClock

RATE = 250


def steady(seconds, start=1000.0, rate=RATE):
    return start + np.arange(round(seconds * rate)) / rate


class Run:
    """Feeds stamps to a clock as an inlet would, and notes where each sample went and when faults changed."""

    def __init__(self, stamps, size=5, wait=0.02):
        clock, self.changes, self.stretches = SampleClock(RATE), [], []
        numbers = np.arange(len(stamps), dtype=float)[None]
        for at in range(0, len(stamps), size):
            before = set(clock.faults)
            self.stretches += clock.push(numbers[:, at : at + size], stamps[at : at + size], wait)
            self.changes += [(kind, stamps[at]) for kind in before ^ set(clock.faults)]
        self.stretches += clock.flush()
        assert np.array_equal(np.hstack([s.samples for s in self.stretches]), numbers)
        self.times = np.concatenate([s.start + np.arange(len(s.stamps)) / s.rate for s in self.stretches])
        self.kinds = [kind for kind, _ in self.changes]
        steps = np.diff(self.times)
        self.gaps = {int(at) + 1: steps[at] - 1 / RATE for at in np.flatnonzero(steps > 0.05)}


def pushed_late(delays, size):
    """Chunks that carry the time at which they were pushed, each after its delay and never before the last."""
    pushed = np.maximum.accumulate(1000 + np.arange(1, len(delays) + 1) * size / RATE + delays)
    return (pushed[:, None] - np.arange(size)[::-1] / RATE).ravel()


@pytest.mark.parametrize("rate", [250.3, 249, 232.25])
def test_drift_is_no_fault_and_no_gap(rate):
    run = Run(steady(600, rate=rate), size=50)
    assert (run.kinds, run.gaps) == ([], {})


@pytest.mark.parametrize("size", [1, 12, 50])
@pytest.mark.parametrize("period", [0.4, 1.0])
def test_bursts_are_no_fault_and_no_gap(size, period):
    ends = np.arange(1, 30 * RATE // size) * size / RATE
    run = Run(pushed_late(-ends % period, size), size=max(size, 10))
    assert (run.kinds, run.gaps) == ([], {})


@pytest.mark.parametrize("size", [12, 32, 125])
def test_random_delays_are_no_fault_and_no_gap(size):
    run = Run(pushed_late(np.random.default_rng(0).uniform(0, 0.4, 300 * RATE // size), size), size=size)
    assert (run.kinds, run.gaps) == ([], {})


@pytest.mark.parametrize("stall", [4, 30])
def test_a_stall_that_loses_nothing_is_no_gap(stall):
    delays = np.zeros(400)
    delays[50] = stall
    run = Run(pushed_late(delays, 25), size=25)
    assert (run.kinds, run.gaps) == ([], {})


@pytest.mark.parametrize("size", [5, 10_000])
@pytest.mark.parametrize("gap", [0.2, 1.0, 10.0])
def test_a_gap_is_put_where_it_happened_at_its_length(gap, size):
    run = Run(np.concatenate([steady(10), steady(10, 1010 + gap)]), size)
    assert (run.kinds, run.gaps) == ([], {2500: pytest.approx(gap)})


def test_dropouts_all_night_are_no_wrong_rate():
    run = Run(np.concatenate([steady(2, 1000 + 3 * n) for n in range(30)]))
    assert run.kinds == []
    assert list(run.gaps.values()) == pytest.approx([1.0] * 29)


def test_a_gap_is_found_among_bursts():
    stamps = pushed_late(np.random.default_rng(1).uniform(0, 0.4, 600), 25)
    stamps[7500:] += 5
    run = Run(stamps, size=25)
    assert (run.kinds, run.gaps) == ([], {7500: pytest.approx(5, abs=0.3)})


@pytest.mark.parametrize("jump", [-1, -900, 1.8e9])
def test_a_jump_of_the_clock_is_a_passing_fault_and_no_gap(jump):
    run = Run(np.concatenate([steady(10), steady(10, 1010 + jump)]))
    assert (run.kinds, run.gaps) == (["clock", "clock"], {})
    assert run.changes[0][1] == 1010 + jump


def test_unix_time_is_a_passing_fault():
    run = Run(steady(10, 1.8e9))
    assert (run.kinds, run.gaps, run.times[0]) == (["clock", "clock"], {}, 0)


@pytest.mark.parametrize("size", [1, 10, 25, 64])
def test_half_the_rate_is_a_fault_within_3_s_and_is_read_at_that_rate(size):
    slow = (1010 + 2 * size / RATE * np.arange(1, 20 * 125 // size + 1)[:, None] - np.arange(size)[::-1] / RATE).ravel()
    run = Run(np.concatenate([steady(10)[-(2500 // size) * size :], slow, steady(10, slow[-1] + 1 / RATE)]), size=size)
    assert run.kinds == ["wrong_rate", "wrong_rate"]
    assert 1010 < run.changes[0][1] < 1013
    assert 1030 < run.changes[1][1] < 1033
    assert list(dict.fromkeys(s.rate for s in run.stretches)) == [250, pytest.approx(125, abs=5)]
    assert run.times[-1] == pytest.approx(40, abs=2)


def test_a_fifth_too_slow_is_found_too():
    run = Run(steady(30, rate=200))
    assert (run.kinds, run.stretches[-1].rate) == (["wrong_rate"], 200)


def test_a_recording_played_fast_keeps_its_declared_rate():
    run = Run(steady(5, rate=10 * RATE), size=50)
    assert (run.kinds, run.gaps, {s.rate for s in run.stretches}) == (["wrong_rate"], {}, {RATE})


@given(
    st.lists(st.tuples(st.floats() | st.floats(-3, 3), st.floats(0, 0.3), st.integers(1, 300)), min_size=1, max_size=8)
)
def test_whatever_the_stamps_every_sample_comes_once_and_time_runs_forward(pieces):
    stamps = np.concatenate([start + spacing * np.arange(count) for start, spacing, count in pieces])
    times = Run(stamps, size=40).times
    assert np.isfinite(times).all()
    assert (np.diff(times) > 0).all()


@pytest.mark.parametrize("size", [12, 10_000])
@pytest.mark.parametrize(("loss", "packet"), [(0.02, 12), (0.2, 12), (0.2, 50)])
def test_packets_lost_from_stamps_that_keep_the_beat_are_gaps(loss, packet, size):
    kept = np.repeat(np.r_[True, np.random.default_rng(0).random(7200 // packet - 1) >= loss], packet)
    stamps = steady(7200 / RATE)[kept]
    run = Run(stamps, size)
    assert run.kinds == [] and run.times == pytest.approx(stamps - 1000, abs=1e-6)


def test_a_packet_that_is_late_by_whole_samples_is_no_gap():
    stamps = steady(10)
    stamps[1200:1212] += 3 / RATE
    assert Run(stamps, size=12).times == pytest.approx(steady(10, 0))


@pytest.mark.parametrize("size", [1, 12, 256])
def test_lost_packets_are_found_however_the_stamps_are_cut(size):
    rng = np.random.default_rng(0)
    stamps = steady(7200 / RATE)[np.repeat(np.r_[True, rng.random(599) >= 0.02], 12)]
    stamps += rng.normal(0, 5e-5, len(stamps) // 12).repeat(12)
    assert Run(stamps, size).times == pytest.approx(stamps - 1000, abs=2e-3)
