import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.channels.montage import derive, electrode, not_watched, not_watched_note, unique
from ictal.replay.simulator import Simulation
from ictal.signals import Channel

OLD = [
    "Fp1",
    "Fp2",
    "F7",
    "F3",
    "Fz",
    "F4",
    "F8",
    "T3",
    "C3",
    "Cz",
    "C4",
    "T4",
    "T5",
    "P3",
    "Pz",
    "P4",
    "T6",
    "O1",
    "O2",
]
NEW = [{"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}.get(site, site) for site in OLD]
BANANA = (
    *("Fp1-F7", "F7-T3", "T3-T5", "T5-O1", "Fp2-F8", "F8-T4", "T4-T6", "T6-O2"),
    *("Fp1-F3", "F3-C3", "C3-P3", "P3-O1", "Fp2-F4", "F4-C4", "C4-P4", "P4-O2"),
    *("Fz-Cz", "Cz-Pz"),
)


def as_they_come(labels):
    return tuple((row, None) for row in range(len(labels)))


@pytest.mark.parametrize(
    ("label", "site"),
    [
        ("EEG T3-Ref", "T7"),
        ("FP1", "Fp1"),
        ("Cz..", "Cz"),
        ("eeg_t6", "P8"),
        ("FP1-F7", "Fp1"),
        ("E12", None),
        ("", None),
    ],
)
def test_a_label_gives_its_modern_electrode(label, site):
    assert electrode(label) == site


def test_the_ten_twenty_set_becomes_the_double_banana():
    montage = derive(OLD)
    assert montage.names == BANANA
    assert tuple(f"{OLD[plus]}-{OLD[minus]}" for plus, minus in montage.pairs) == BANANA


@pytest.mark.parametrize("sites", [OLD, NEW])
@pytest.mark.parametrize("spelling", ["{}", "EEG {}-Ref", "EEG {}-LE", "{}-Avg", "{}-A1", "{}..", "{}-FCz", " {} "])
@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_spelling_does_not_change_the_pairs(sites, spelling, case):
    assert derive([case(spelling.format(site)) for site in sites]).pairs == derive(OLD).pairs


@given(st.permutations(OLD))
def test_order_does_not_change_the_derivations(labels):
    assert derive(labels).names == BANANA


def test_a_chain_steps_over_a_missing_electrode():
    assert "F7-T5" in derive([site for site in OLD if site != "T3"]).names


@pytest.mark.parametrize(
    "labels",
    [
        BANANA,
        ["C3"],
        ["C3", "C4", "Cz"],
        ["Pz-Oz"],
        [""] * 8,
        [f"E{number}" for number in range(1, 257)],
        [f"{bank}{number}" for bank in "ABCDEFGH" for number in range(1, 33)],
    ],
    ids=["bipolar", "one", "three", "sleep", "unlabelled", "numbered", "banks"],
)
def test_channels_that_cannot_be_paired_are_watched_as_they_come(labels):
    assert derive(labels).pairs == as_they_come(labels)


def test_a_headband_is_paired_within_each_side():
    assert derive(["TP9", "AF7", "AF8", "TP10"]).names == ("TP9-AF7", "AF8-TP10")


@pytest.mark.parametrize("count", [32, 64, 128, 256])
def test_a_dense_cap_gives_no_more_derivations_than_a_plain_one(count):
    labels = [channel.label for channel in Simulation(channels=count, ecg=False).layout.channels]
    assert derive(labels).names == BANANA


def test_ears_are_not_watched_beside_a_cap():
    assert derive([*OLD, "A1", "M2"]).names == BANANA


def test_a_repeated_label_is_watched_twice():
    assert derive(["T8-P8", "P8-O2", "T8-P8"]).names == ("T8-P8", "P8-O2", "T8-P8 (2)")
    assert derive([*OLD, "T3"]).pairs[-1] == (19, None)


def test_blank_labels_are_numbered():
    assert unique(["", " ", "channel 1"]) == ("channel 1", "channel 2", "channel 1 (2)")


@given(st.lists(st.sampled_from([*OLD, *NEW, *BANANA, "A1", "Oz", "FT9", ""]) | st.text(), min_size=1, max_size=256))
def test_any_labels_give_distinct_derivations_of_real_rows(labels):
    montage = derive(labels)
    assert 1 <= len(montage.pairs) == len(set(montage.pairs)) == len(set(montage.names)) == len(montage.names)
    assert all(plus != minus and max(plus, minus or 0) < len(labels) for plus, minus in montage.pairs)
    used = {row for pair in montage.pairs for row in pair} - {None}
    assert sorted([*used, *montage.unused]) == list(range(len(labels)))


def shafts(names, contacts=8, spelling="{}{}"):
    return [
        spelling.format(name, number, name, number + 1) for name in names.split() for number in range(1, contacts + 1)
    ]


@pytest.mark.parametrize(
    "labels",
    [
        shafts("A B C F"),
        shafts("C F P T", 6),
        shafts("F T P", 10, "EEG {}{}-Ref"),
        shafts("FP TP O", 4, "POL {}{}"),
        shafts("C F T", 5, "{}{}-{}{}"),
        shafts("A' C' F' T", 8, "EEG {} {:02}"),
        [*shafts("G", 64), *shafts("F P", 4)],
        [*shafts("A C F P T"), "Fz", "Cz"],
    ],
)
def test_contacts_are_not_scalp_sites(labels):
    montage = derive(labels)
    assert montage.pairs == as_they_come(labels)
    assert [label for label, place in zip(labels, montage.places, strict=True) if place and label[-1] != "z"] == []


def test_a_declared_type_settles_what_labels_cannot():
    labels = ["F3", "F4", "C3", "C4"]
    assert derive(labels).names == ("F3-C3", "F4-C4")
    assert derive([Channel(label, "eeg", intracranial=True) for label in labels]).names == tuple(labels)


@pytest.mark.parametrize(
    ("further", "derivations"),
    [
        (["T1", "T2"], ["T1-F7", "T2-F8"]),
        (["F9", "F10", "FC1", "CP5"], ["F9-T3", "F10-T4"]),
        (["Sp1", "Sp2", "Zy1"], ["Sp1", "Sp2", "Zy1"]),
        (["T1", "T2", "LH1", "LH2"], ["T1-F7", "T2-F8", "LH1", "LH2"]),
        (shafts("A", 4), shafts("A", 4)),
        (shafts("E", 6), shafts("E", 6)),
        (["left depth", "F7-Sp1"], ["left depth", "F7-Sp1"]),
        (["X1", "X2", "X3", "EEG 27-REF", "Pg1", "Oz", "Iz", "FCC3h", "FCC4h", "AFF1", "AFF2"], []),
    ],
)
def test_electrodes_beyond_a_full_cap_are_watched(further, derivations):
    assert derive([*OLD, *further]).names == (*BANANA, *derivations)


def test_a_shaft_named_like_a_row_of_the_cap_is_watched_beside_it():
    assert derive([*OLD, *shafts("C", 6)]).unused == ()


def test_the_standard_caps_of_mne_are_on_the_scalp():
    import mne

    for name in ("biosemi32", "biosemi64", "easycap-M1"):
        montage = derive(mne.channels.make_standard_montage(name).ch_names)
        assert montage.names[:18] == derive(NEW).names
        assert len(montage.names) <= 18 + 10  # and the inferior temporal electrodes


def test_a_bipolar_montage_with_sphenoidal_electrodes_is_not_paired_again():
    labels = [*BANANA, "F7-Sp1", "F8-Sp2", "T3-Sp1", "T4-Sp2", "A1-T3"]
    assert derive(labels).pairs == as_they_come(labels)


def test_every_channel_that_the_user_names_is_watched():
    labels = [*OLD, "A1", "FC5", "Oz", "X1"]
    assert len(derive(labels).unused) == 4
    assert derive([Channel(label, "eeg", named=True) for label in labels]).unused == ()


def test_what_is_not_watched_is_named():
    channels = [*(Channel(label, "eeg") for label in [*OLD, "A1"]), Channel("EKG", "ecg"), Channel("LOC", "other")]
    assert (not_watched(channels), not_watched(channels, "as-recorded")) == (("A1", "LOC"), ("LOC",))
    assert "LOC (not taken as EEG" in not_watched_note(channels) and "A1 (not needed" in not_watched_note(channels)
    assert not_watched_note(channels[:19]) is None
