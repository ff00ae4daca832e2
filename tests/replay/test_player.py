from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from ictal.replay import player
from ictal.replay.simulator import Simulation
from ictal.signals import Chunk, Tick

TEN_SECONDS = Simulation(sampling_rate=100, channels=1, duration=10, ecg=False)


@pytest.fixture
def wall(monkeypatch):
    """A clock that moves only while the player sleeps."""
    wall = SimpleNamespace(now=0.0, monotonic=lambda: wall.now, sleep=lambda s: setattr(wall, "now", wall.now + s))
    monkeypatch.setattr(player, "time", wall)
    return wall


def test_the_layout_and_the_notes_come_first_and_full_speed_never_waits(wall):
    layout, note, *chunks = player.play(TEN_SECONDS)
    assert layout == TEN_SECONDS.layout and "simulated" in note.message and wall.now == 0
    np.testing.assert_array_equal(np.hstack([chunk.samples for chunk in chunks]), TEN_SECONDS.samples())


@pytest.mark.parametrize("speed", [0.5, 1, 20])
def test_each_chunk_comes_when_its_last_sample_is_due_and_delays_do_not_add_up(wall, speed):
    for item in player.play(TEN_SECONDS, speed):
        if isinstance(item, Chunk):
            assert wall.now == pytest.approx((item.start + item.samples.shape[1] / 100) / speed)
            wall.now += 0.01
    assert wall.now == pytest.approx(10 / speed + 0.01)


def test_a_gap_is_waited_out_with_ticks(wall):
    chunks = [Chunk(np.zeros((1, 5)), start) for start in (0, 30)]
    recording = SimpleNamespace(layout=TEN_SECONDS.layout, duration=30.05, notes=[], chunks=lambda seconds: chunks)
    heard = [(wall.now, item) for item in player.play(recording, 1)]
    assert max(later - earlier for (earlier, _), (later, _) in pairwise(heard)) <= 0.25
    assert all(item.time == pytest.approx(now) for now, item in heard if isinstance(item, Tick))
    assert heard[-1] == (pytest.approx(30.05), chunks[1])
