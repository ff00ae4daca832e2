import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.channels.units import choose_scaling, microvolts_per
from ictal.errors import InputError
from ictal.replay.simulator import Simulation

NOISE = np.random.default_rng(0).standard_normal((3, 2000))
EEG = Simulation(sampling_rate=250, channels=2, duration=8, ecg=False).samples().astype(float)
LOOSE = {
    "50 Hz": np.sin(2 * np.pi * 49.93 * np.arange(2000) / 250) + NOISE / 300,
    "60 Hz and drift": np.sin(2 * np.pi * 60.02 * np.arange(2000) / 250) + NOISE.cumsum(axis=1) / 60,
    "noise": NOISE,
    "railing": np.sign(NOISE.cumsum(axis=1)),
}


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
    scaling = choose_scaling(2000 * EEG, 250, ["eeg"] * 2, ["uV"] * 2)
    assert list(scaling.factors) == [1, 1]
    assert "check the electrodes" in scaling.notes[0]


def test_a_flat_or_missing_signal_vouches_for_nothing():
    samples = np.array([[0.1] * 500, [np.nan] * 500])
    assert not choose_scaling(samples, 250, ["eeg"] * 2, ["uV"] * 2).checked


def test_the_users_unit_wins_unless_it_takes_volts_for_microvolts():
    assert list(choose_scaling(EEG, 250, ["eeg"] * 2, ["uV"] * 2, "0.5uV").factors) == [0.5, 0.5]
    with pytest.raises(InputError, match="--unit V"):
        choose_scaling(EEG / 1e6, 250, ["eeg"] * 2, [""] * 2, "uV")


@pytest.mark.parametrize("loose", [*LOOSE.values(), NOISE.cumsum(axis=1) / 3], ids=[*LOOSE, "drift"])
def test_loose_inputs_do_not_outvote_the_eeg(loose):
    scaling = choose_scaling(np.vstack([EEG / 1e6, 0.02 * loose]), 250, ["eeg"] * 5, ["volts"] * 5)
    assert (set(scaling.factors), scaling.notes) == ({1e6}, ())


@pytest.mark.parametrize("loose", LOOSE.values(), ids=LOOSE)
@pytest.mark.parametrize(("unit", "factor", "size"), [("volts", 1e6, 0.02), ("mV", 1e3, 20), ("uV", 1, 0.05)])
def test_loose_inputs_alone_vouch_for_no_unit(loose, unit, factor, size):
    scaling = choose_scaling(size * loose, 250, ["eeg"] * 3, [unit] * 3)
    assert (set(scaling.factors), scaling.certain) == ({factor}, False)


def test_hum_does_not_hide_that_microvolts_are_volts():
    beside = np.vstack([EEG / 1e6, 0.5 * LOOSE["50 Hz"]])
    on_top = (EEG + 300 * LOOSE["50 Hz"][:2]) / 1e6
    for samples in (beside, on_top):
        assert set(choose_scaling(samples, 250, ["eeg"] * len(samples), ["uV"] * len(samples)).factors) == {1e6}


def test_a_violent_seizure_does_not_change_a_guessed_unit():
    assert set(choose_scaling(EEG / 5e3, 250, ["eeg"] * 2, [""] * 2, current=np.full(2, 1e6)).factors) == {1e6}
