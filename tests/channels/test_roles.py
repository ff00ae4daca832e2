import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.channels.roles import assign_roles, channels_of, role_of, type_of
from ictal.errors import InputError

LABELS = {
    "eeg": "|T3|EEG Fp1-Ref|FP1-F7|E1|A1|I1|Iz|M2|H16|Fp1-Avg|EEG A2-A1|EEG frontal|EEG|TP9|Ch7|7|EXG Channel 0|"
    "Left temporal|Occipital|Fc5.|ECoG 3|POL T1|LAH2|C3-M2|EEG Pz-Oz|FT9-FT10|D1|RAW_TP9|LAT1|Sp1|AF3|EEG.AF3|Gz1",
    "ecg": "EKG EKG|ECG ECG1|EEG EKG1-REF|MLII|V5|i|iii|avf|vx|Lead II|ecg",
    "other": "Status|Trig1|Right AUX|AUX_RIGHT|ACC_X|SampleCounter|Timestamp|timestamps|Counter|Interpolate|Marker0|"
    "HardwareMarker|SPO2|HR|MK|REOG|EOG VEOG_II|REF_EEG REF_EEG|DIG DTRIG|Ergo-Left|Resp oro-nasal|Temp rectal|"
    "EMG submental|Event marker|EDF Annotations|-|--0|.|VNS|LOC-ROC|HL|Vb|ReRef|HEOGli|STI 014|Sample Index|Not Used|"
    "Accel Channel 0|Digital Channel 0 (D11)|Analog Channel 1|GYRO_X|PHOTIC-REF|POL DC01|noise1|Battery Level|"
    "label|class|Seizure|subject_id|epoch|Other|LUE-RAE|Plet|Erg1|GSR2|Delta_TP9|Gamma_AF8|HSI_TP9|"
    "POW.AF3.Theta|CQ.AF3|EQ.F7|MOT.Q0|lowAlpha|Left Eye|VEO|EEG LUC-REF|LAT|Lleg|Nasal Pressure|ABD|Position|X|"
    "MKR1+|NEW AIR|EEG.RawCq|LOCA2|az|Comment|"
    "E|$A1|POL TECH|Vertex Reference|x_dir|ax|ICP|Elements",
}


@pytest.mark.parametrize("role", LABELS)
def test_real_labels_get_their_role_even_when_typed_eeg(role):
    for kind in ("", "EEG"):
        assert [label for label in LABELS[role].split("|") if role_of(label, kind) != role] == []


def test_the_type_decides_where_the_label_says_nothing():
    kinds = ["ecg", "misc", "stim", "gyroscope", "ppg", "seeg", "ecog", "Data"]
    assert [role_of("X1", kind) for kind in kinds] == ["ecg"] + 4 * ["other"] + 3 * ["eeg"]


def test_spare_inputs_are_eeg_only_when_nothing_else_is():
    assert assign_roles(["A1", "EX1", "EXG8"]) == ["eeg", "other", "other"]
    assert assign_roles(["EXG1", "EXG2"]) == ["eeg", "eeg"]
    assert assign_roles(["EEG Fp1", "1", "2"]) == ["eeg", "other", "other"]
    assert assign_roles(["1", "2"]) == ["eeg", "eeg"]


def test_a_channel_of_another_quantity_is_not_eeg():
    assert assign_roles(["F3", "F4", "CP6"], units=["µV", "", "µS"]) == ["eeg", "eeg", "other"]
    assert assign_roles(["E1", "E2"], units=["counts", "counts"]) == ["eeg", "eeg"]


def test_options_name_all_channels_of_a_role_by_label_or_number():
    labels = ["Fp1", "F7", "AUX", "ECG", "EX1"]
    assert assign_roles(labels, eeg=["fp1, AUX"], ecg=["EX1"]) == ["eeg", "other", "eeg", "other", "ecg"]
    assert assign_roles(labels, eeg=["2-3"]) == ["other", "eeg", "eeg", "ecg", "other"]
    with pytest.raises(InputError, match=r"'Cz'.*--eeg.*'Fp1'"):
        assign_roles(labels, eeg=["Cz"])
    with pytest.raises(InputError, match="both name 'F7'"):
        assign_roles(labels, eeg=["F7"], ecg=["2"])


@given(st.lists(st.text(), max_size=4), st.lists(st.text("0123-,a "), max_size=2))
def test_any_labels_and_options_give_roles_or_one_line(labels, eeg):
    try:
        assert len(assign_roles(labels, eeg=eeg)) == len(labels)
    except InputError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("labels", "not_eeg"),
    [
        ("F3-M2 C3-M2 E1-M2 E2-M2", "E1-M2 E2-M2"),
        ("C3 C4 E1 E2 LOC1 ROC1", "E1 E2 LOC1 ROC1"),
        ("EEG E1:M2 E2M1", "E1:M2 E2M1"),
        ("Cz Pz LO1 LO2 IO1", "LO1 LO2 IO1"),
        ("E1 E2", ""),
        ("Cz E1 E2 E3", ""),
        ("LA1 LA2 LOC1 LOC2 LO1 LO2 LACC1 LACC2 V1 V2 PreCG1", ""),
        ("LH1 LH2 DC01 DC02 EMG1 EMG2 EKG1 EKG2", "DC01 DC02 EMG1 EMG2 EKG1 EKG2"),
        ("LH1 LH2 Mot1 Mot2 Mot3 Mot4 L_Temp1 L_Temp2 DC1 DC2 DC3 DC4", "DC1 DC2 DC3 DC4"),
        ("C3 C4 LAT1 LAT2 RAT1 RAT2", "LAT1 LAT2 RAT1 RAT2"),
        ("C3 C4 LAT1 LAT2 LAT3 LAT4", ""),
        ("Ch1 Ch2 ACC1 ACC2 ACC3", "ACC1 ACC2 ACC3"),
        ("LH1 LH2 I II aVR V1 V2", "I II aVR V1 V2"),
    ],
)
def test_the_other_labels_tell_a_sensor_from_an_electrode(labels, not_eeg):
    roles = dict(zip(labels.split(), assign_roles(labels.split()), strict=True))
    assert [label for label, role in roles.items() if role != "eeg"] == not_eeg.split()


def test_a_declared_type_is_believed():
    labels, kinds = ["LOC1", "V1", "E1", "Cz", "V2", "Status"], ["seeg", "ECoG", "dbs", "eog", "emg", "seeg"]
    assert assign_roles(labels, kinds) == 3 * ["eeg"] + 3 * ["other"]


def test_counts_beside_microvolts_are_eeg_where_the_label_says_so():
    assert assign_roles(["C3-P3", "Fz", "Strain"], units=["ADU", "uV", "ADU"]) == ["eeg", "eeg", "other"]
    assert assign_roles(["Ch1", "Ch2"], units=["", "g"]) == ["eeg", "other"]


def test_the_types_that_a_run_records_give_its_channels_back():
    labels, units, roles = ["C3", "AUX", "7", "8"], ["uV"] * 4, ["eeg", "eeg", "ecg", "other"]
    channels = channels_of(labels, ["seeg", "", "", ""], units, roles, named=True)
    kinds = [type_of(channel, exact=True) for channel in channels]
    assert channels_of(labels, kinds, units, [role_of("", kind) for kind in kinds], named=False) == channels
