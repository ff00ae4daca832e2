import numpy as np
import pytest

from ictal.replay.simulator import Simulation
from ictal.reports.clock import Clock
from ictal.reports.filters import Filters
from ictal.reports.montages import montages
from ictal.reports.printed_eeg import excerpt_pages
from ictal.reports.traces import Flags, lay_out
from ictal.runs.recent import Excerpt
from ictal.signals import Channel, Layout

CAP = tuple(channel.label for channel in Simulation(ecg=False).layout.channels)


def chains(derivations):
    found = {}
    for trace in derivations:
        found.setdefault((trace.chain, trace.side), []).append(trace.name)
    return [f"{side}: {' '.join(names)}" for (_, side), names in found.items()]


def paper(montage="", flags=Flags(), start=2, end=12):  # noqa: B008 - it is frozen
    """A 10 Hz wave at T3 alone."""
    samples = np.zeros((len(CAP), 12 * 256))
    samples[CAP.index("T3")] = 100 * np.sin(2 * np.pi * 10 * np.arange(12 * 256) / 256)
    excerpt = Excerpt(Layout("cap", 256, tuple(Channel(label, "eeg") for label in CAP)), 0, samples)
    return lay_out(excerpt, start, end, flags=flags, filters=Filters(), montage=montage, least_rate=200)


def test_a_full_cap_is_the_double_banana():
    assert chains(montages(CAP)["Bipolar"]) == [
        "left: Fp1-F7 F7-T3 T3-T5 T5-O1",
        "right: Fp2-F8 F8-T4 T4-T6 T6-O2",
        "left: Fp1-F3 F3-C3 C3-P3 P3-O1",
        "right: Fp2-F4 F4-C4 C4-P4 P4-O2",
        "middle: Fz-Cz Cz-Pz",
    ]
    assert "T3-C3 C3-Cz Cz-C4 C4-T4" in " ".join(trace.name for trace in montages(CAP)["Transverse"])


def test_channels_that_are_bipolar_already_are_only_sorted_by_side():
    offered = montages(("FP1-F7", "FP2-F8", "F7-T7", "F8-T8", "FP1-F3"))
    assert list(offered) == ["As recorded"]
    assert chains(offered["As recorded"]) == ["left: FP1-F7 F7-T7", "left: FP1-F3", "right: FP2-F8 F8-T8"]


def test_unlabelled_channels_keep_their_order():
    assert chains(montages(("", "", "x", "x"))["As recorded"]) == ["middle: channel 1 channel 2 x x (2)"]


def test_a_focus_reverses_phase_between_its_two_derivations():
    shown = paper()
    traces = dict(zip((row.name for row in shown.eeg.rows), shown.eeg.values, strict=True))
    assert shown.eeg.values.shape == (18, 2560)
    assert traces["T3-T5"].max() == pytest.approx(100, abs=3)
    np.testing.assert_allclose(traces.pop("F7-T3"), -traces.pop("T3-T5"), atol=0.01)
    assert not np.any(list(traces.values()))


def test_flags_follow_the_electrodes_into_any_montage():
    flags = Flags(frozenset({"F7-T3"}), (("O2", "flat"),))

    def flagged(montage):
        return {row.name: row.flag for row in paper(montage, flags).eeg.rows if row.flag}

    assert flagged("Bipolar") == {"F7-T3": "alarm", "T6-O2": "out", "P4-O2": "out"}
    assert flagged("As recorded") == {"F7": "alarm", "T3": "alarm", "O2": "out"}


def test_a_left_out_electrode_does_not_spoil_the_average():
    def quiet_rows(flags):
        return np.count_nonzero(np.abs(paper("Average", flags).eeg.values).max(axis=1) < 0.01)

    assert (quiet_rows(Flags()), quiet_rows(Flags(left_out=(("T3", "loose"),)))) == (0, 18)


def test_a_time_outside_the_signal_gives_nothing():
    assert paper(start=12, end=22) is None


@pytest.mark.parametrize(("count", "said"), [(24, False), (40, True)])
def test_a_printed_page_says_when_it_has_only_some_of_the_traces(count, said):
    layout = Layout("depth", 64, tuple(Channel(f"LH{number}", "eeg") for number in range(1, count + 1)))
    (page,) = excerpt_pages(Excerpt(layout, 0, np.zeros((count, 640))), (0,), (), Flags(), Clock(None))
    assert (f"24 of {count} traces" in page) == said
