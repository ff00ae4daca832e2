import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.io.annotations.labels import Meaning, marks_end, meaning_of

LABELS = {
    Meaning.SEIZURE: "sz;SZ1;Seizure #2;sz_foc_ia;sz_gen_m_tonicClonic;sz_foc_f2b;sz_gen_nm_typical;sz_uon_nm;"
    "sz_gen_nm_eyelidMyoclonia;ESz;3 Hz spike-wave absence;sz onset L hippocampus;seizure without clinical correlate;"
    "seiz;fnsz;Seizure no. 3;"
    "GTC;FBTCS;ictal;SeizureOnset;SZOnset;seizure end;EEG seizure onset;End of seizure;absence;tonic-clonic;"
    "tonic seizure;non-convulsive seizure;focal impaired awareness;status epilepticus;focal;"
    "left temporal electrographic seizure;focal to bilateral tonic-clonic;seizure, post-ictal slowing follows;"
    "Seizure (patient fell);sz - no clinical signs;seizure with head turning;Comment/seizure;T3: seizure;"
    "seizure, left temporal;sz (LH1-LH2);sz | nurse came in;Comment | seizure, right arm jerking;"
    "seizure during sleep;seizure 0;subclinical sz F7-T3;seizure followed by postictal suppression",
    Meaning.BACKGROUND: "bckg;Background;no seizure;non-seizure;seizure free;No seizures recorded",
    Meaning.UNRELATED: "eyes closed;face.png;;No electrographic seizure;no evidence of seizure;not a seizure;"
    "seizure-like artifact;seizure meds given;anti-seizure medication given;seizure precautions;tonic REM;"
    "post-ictal;postictal slowing;interictal spikes;pre-ictal;ictal alarm;Seizure button;Persyst seizure detection;"
    "history of seizures;psychogenic non-epileptic seizure;PNES;absence of alpha;generalized slowing;"
    "ictal-interictal continuum;seizure ruled out;2 h after the last seizure;Sleep stage N2;Lights off",
    Meaning.DOUBTFUL: "r/o seizure;s/p seizure;last seizure;rule out seizure;seizure?;?sz;possible seizure;probable sz;"
    "seizure (possible);"
    "seizure vs artifact;seizure: no;seizure - false;mother reports seizure;Indication: seizures;tonic;myoclonic jerk;"
    "Anfall;crise;siezure;seuzure;sezuire;sizure;"
    "aura;EEG onset;asked about seizures;not sure, seizure;seizure, meds given;"
    "seizure: 0;0 seizures;Seizure: N;5 min to seizure;seizure in 5 min;seizure, cancelled;sz | FP;SE;typical event;"
    "seizure, scratch that;seizure (never mind);sz - left in by mistake;Comment | seizure, oops;"
    "seizure (at home);seizure, last week;seizure (functional);"
    "not sure if seizure;cannot exclude seizure;could not rule out seizure;no response during seizure;癫痫发作",
}


@pytest.mark.parametrize("meaning", LABELS)
def test_labels_as_labs_write_them(meaning):
    assert {label: meaning_of(label) for label in LABELS[meaning].split(";") if meaning_of(label) is not meaning} == {}


def test_only_the_seizures_own_end_is_an_end():
    assert [marks_end(label) for label in ("sz off", "seizure: end", "seizure, lights off")] == [True, True, False]


def test_a_wildcard_does_not_make_background_a_seizure():
    assert [meaning_of(label, ["*"]) for label in ("bckg", "spell")] == [Meaning.BACKGROUND, Meaning.SEIZURE]


@given(st.text(min_size=1).filter(lambda text: text.strip() and "*" not in text))
def test_any_label_can_be_chosen(label):
    assert meaning_of(label, [label]) is Meaning.SEIZURE
