import numpy as np
import pytest

from ictal.io.formats.losses import find_holes
from ictal.io.formats.stamps import measure_rate, nominal_rate, place


@pytest.mark.parametrize("true_rate", [100, 125, 240, 256, 500, 1000, 2048])
def test_stamps_settle_the_rate_and_keep_the_gaps(true_rate):
    stamps = 5000 + np.arange(150 * true_rate) / true_rate
    stamps[60 * true_rate :] += 30
    stamps += np.random.default_rng(0).uniform(0, 0.002, len(stamps))
    notes = []
    rate, segments = place(stamps, 250, notes)
    assert rate == true_rate and "declares 250 Hz" in notes[0]
    assert [(round(start, 1), first) for start, first, _ in segments] == [(0, 0), (90, 60 * true_rate)]


def test_a_clocks_drift_is_no_other_rate():
    notes = []
    assert (place(np.arange(50_000) / 500.6, 500, notes)[0], notes) == (500, [])


def test_the_users_rate_goes_before_the_stamps():
    assert place(np.arange(50_000) / 1000, 250, [], fixed=True) == (250, [(0, 0, 50_000)])


def arrived(count, loss, packet):
    """The numbers of the samples that are left when packets are lost by chance."""
    kept = np.random.default_rng(0).random(count // packet) >= loss
    kept[0] = True
    return np.flatnonzero(np.repeat(kept, packet))


def numbers_of(segments, rate):
    return np.concatenate([start * rate + np.arange(stop - first) for start, first, stop in segments])


@pytest.mark.parametrize(("loss", "packet"), [(0.002, 12), (0.02, 12), (0.2, 12), (0.5, 12), (0.05, 50), (0.4, 50)])
@pytest.mark.parametrize(("rate", "decimals", "jitter"), [(250, 9, 0), (256, 3, 0), (250, 9, 0.001)])
def test_lost_packets_are_gaps_and_no_slower_rate(loss, packet, rate, decimals, jitter):
    numbers, notes = arrived(30_000, loss, packet), []
    stamps = (5000 + numbers / rate + np.random.default_rng(1).normal(0, jitter, len(numbers))).round(decimals)
    assert nominal_rate(measure_rate(stamps)) == rate
    found, segments = place(stamps, rate, notes)
    assert found == rate and len(notes) == 1 and "were lost" in notes[0]
    assert [first for _, first, _ in segments[1:]] == (np.flatnonzero(np.diff(numbers) > 1) + 1).tolist()
    np.testing.assert_allclose(numbers_of(segments, rate), numbers, atol=1e-6 if decimals > 3 and not jitter else 25)


@pytest.mark.parametrize(
    "numbers",
    [
        arrived(30_000, 0.1, 1),
        np.flatnonzero(np.arange(30_000) % 120 < 108),
        np.r_[arrived(300_000, 0.1, 12), 400_000 + arrived(30_000, 0.1, 12)],
    ],
    ids=["single samples", "every tenth packet", "several blocks and a pause"],
)
def test_exact_stamps_put_every_sample_in_its_place(numbers):
    rate, segments = place(numbers / 250, 250, [])
    assert rate == 250
    np.testing.assert_allclose(numbers_of(segments, rate), numbers, atol=1e-3)


@pytest.mark.parametrize("spacing", [0, 1e-5, 0.002, 0.0029])
@pytest.mark.parametrize("packet", [4, 12, 125])
@pytest.mark.parametrize("delay", [0, 0.001, 0.01, 0.1])
def test_times_of_arrival_in_bursts_show_no_loss(spacing, packet, delay):
    numbers = np.arange(15_000)
    sent = (numbers // packet + 1) * packet / 250 + np.random.default_rng(0).exponential(delay, 15_000)[
        numbers // packet
    ]
    assert not len(find_holes(np.maximum.accumulate(sent - numbers * spacing) + numbers * spacing).before)


@pytest.mark.parametrize("rate", [256, 600, 750, 990])
def test_stamps_that_are_rounded_show_no_loss(rate):
    assert place((np.arange(30_000) / rate).round(3), rate, []) == (rate, [(0, 0, 30_000)])


@pytest.mark.parametrize("packet", [10, 32, 250])
def test_a_slow_amplifier_whose_packets_are_stamped_at_the_declared_rate_has_lost_none(packet):
    numbers = np.arange(30_000)
    sent = numbers // packet * packet / 240 + np.random.default_rng(0).exponential(3e-4, 30_000)[numbers // packet]
    assert place(sent + numbers % packet / 250, 250, []) == (240, [(0, 0, 30_000)])


def test_a_clock_that_is_set_back_is_said_and_is_no_other_rate():
    notes = []
    assert place(np.r_[0:10_000, 9000:30_000] / 250, 250, notes) == (250, [(0, 0, 31_000)])
    assert len(notes) == 1 and "jump back once" in notes[0]
