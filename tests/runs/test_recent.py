import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ictal.runs.recent import Recent
from ictal.signals import Channel, Chunk, Layout

LAYOUT = Layout("bed", 100, (Channel("Cz", "eeg"), Channel("Counter", "other"), Channel("ECG", "ecg")))


def ramp(first, count):
    return Chunk(np.tile(np.arange(first, first + count, dtype=float), (3, 1)), first / 100)


@given(st.lists(st.tuples(st.sampled_from([0, 0, 0, 1, 250]), st.integers(1, 450)), min_size=1), st.integers(0, 99))
def test_an_excerpt_has_each_sample_at_its_time_and_nan_in_gaps(pieces, percent):
    recent, expected = Recent(LAYOUT), []
    for gap, count in pieces:
        expected += [np.nan] * gap if expected else []
        recent.add(ramp(len(expected), count))
        expected += range(len(expected), len(expected) + count)
    excerpt = recent.hold(len(expected) * percent / 1e4, 1e9).excerpt()
    assert [channel.label for channel in excerpt.layout.channels] == ["Cz", "ECG"]
    np.testing.assert_array_equal(excerpt.samples[1], expected[round(excerpt.start * 100) :])


def test_old_signal_is_dropped_but_what_is_held_stays():
    recent = Recent(LAYOUT)
    recent.add(ramp(0, 150))
    held = recent.hold(0, 60)
    for first in range(150, 100_000, 50):
        recent.add(ramp(first, 50))
    assert recent.hold(0, 390) is None and 390 < recent.hold(0, 1000).excerpt().start <= 400
    np.testing.assert_array_equal(held.excerpt().samples[0], np.arange(150))
