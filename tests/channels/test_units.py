import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.channels.units import choose_scaling, microvolts_per
from ictal.errors import InputError

EEG = 20 * np.random.default_rng(0).standard_normal((2, 500))


def test_units_as_sources_spell_them():
    spellings = {1: "uV|µV|μV|UV|microvolts|Micro Volt|-6", 1e3: "mV|millivolts|-3", 1e6: "V|volts|0", 0.1: "0.1 uV"}
    for factor, units in {**spellings, None: "|counts|%|bpm|µS|0uV"}.items():
        assert {microvolts_per(unit) for unit in units.split("|")} == {factor}


@given(st.text("0123456789.e- umnµVolts"))
def test_any_text_is_a_positive_factor_or_none(text):
    assert (factor := microvolts_per(text)) is None or 0 < factor < np.inf


@pytest.mark.parametrize(
    ("declared", "truth", "assumed"),
    [
        ("uV", 1, None),
        ("0", 1e6, None),
        ("nV", 1e-3, None),
        ("", 1, "microvolts"),
        ("", 1e6, "volts"),
        ("microvolts", 1e6, "volts"),
        ("microvolts", 1e3, "millivolts"),
        ("V", 1, "microvolts"),
        ("mV", 1, "microvolts"),
    ],
)
def test_the_signal_outvotes_its_unit_and_a_note_says_so(declared, truth, assumed):
    scaling = choose_scaling((EEG + 60_000) / truth, 250, ["eeg", "other"], [declared] * 2)
    assert list(scaling.factors) == [truth, 1]
    assert [f"assuming {assumed};" in note for note in scaling.notes] == [True] * bool(assumed)


def test_electrodes_that_are_not_on_yet_do_not_change_the_unit():
    scaling = choose_scaling(1000 * EEG, 250, ["eeg"] * 2, ["uV"] * 2)
    assert list(scaling.factors) == [1, 1]
    assert "check the electrodes" in scaling.notes[0]


def test_a_flat_or_missing_signal_vouches_for_nothing():
    samples = np.array([[0.1] * 500, [np.nan] * 500])
    assert not choose_scaling(samples, 250, ["eeg"] * 2, ["uV"] * 2).checked


def test_the_users_unit_wins_unless_it_takes_volts_for_microvolts():
    assert list(choose_scaling(EEG, 250, ["eeg"] * 2, ["uV"] * 2, "0.5uV").factors) == [0.5, 0.5]
    with pytest.raises(InputError, match="--unit V"):
        choose_scaling(EEG / 1e6, 250, ["eeg"] * 2, [""] * 2, "uV")
