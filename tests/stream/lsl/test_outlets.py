import json
from contextlib import closing

import numpy as np
import pytest

from ictal.events import FaultEnd, FaultStart, HeartPause, HeartPauseEnd, SeizureEnd, SeizureStart, Verdict
from ictal.signals import Beats, Channel, Chunk, CleanEcg, Layout
from ictal.stream.lsl.outlets import BedState, Publisher
from tests.patience import LONG_S, eventually
from tests.stream.lsl.processes import subscribe

LAYOUT = Layout("amp", 250, (Channel("Cz", "eeg"), Channel("EKG", "ecg")), "live")


def test_mne_lsl_follows_the_state_through_a_fault_in_a_seizure(lsl, monkeypatch):
    from mne_lsl.stream import StreamLSL

    monkeypatch.setattr("ictal.stream.lsl.outlets.STARVED_S", 600)

    def shows(*expected):
        def newest():
            publisher.poll()
            stream.acquire()
            return stream.n_new_samples and stream.get_data()[0][:, -1] == pytest.approx(expected)

        return eventually(newest)

    with closing(Publisher()) as publisher:
        stream = StreamLSL(2.0, name="ictal-status").connect(acquisition_delay=None, timeout=LONG_S)
        assert stream.ch_names == ["state", "score", "threshold", "faults"]
        assert shows(BedState.WARMING_UP, 0, 0, 0)
        publisher.on_verdict(Verdict(24, 0.1, 0.5, False))
        publisher.on_event(FaultStart(source="amp", time=24, kind="disk", message=""))
        assert shows(BedState.WATCHING, 0.1, 0.5, 1)
        with monkeypatch.context() as patch:  # Samples stop under a fault that need not blind, such as `wrong_rate`.
            patch.setattr("ictal.stream.lsl.outlets.STARVED_S", 0)
            assert shows(BedState.FAULT, 0, 0, 1)
        publisher.on_event(FaultEnd(source="amp", time=25, kind="disk", message=""))
        publisher.on_event(SeizureStart(source="amp", time=40, onset=35, channels=("Cz",), score=0.9))
        publisher.on_event(FaultStart(source="amp", time=41, kind="no_data", message=""))
        assert shows(BedState.SEIZURE, 0, 0, 1)
        publisher.on_event(SeizureEnd(source="amp", time=50, onset=35, offset=41, reason="source_ended"))
        assert shows(BedState.FAULT, 0, 0, 1)
        stream.disconnect()


def test_the_clean_ecg_keeps_the_inputs_stamps_and_a_late_reader_hears_the_state(lsl, monkeypatch):
    monkeypatch.setattr("ictal.stream.lsl.outlets.REPEAT_S", 0)
    samples, stamps = np.arange(50.0)[None], 77 + np.random.default_rng(0).uniform(0, 1, 50).cumsum()
    with closing(Publisher("Bed 3")) as publisher:
        publisher.on_layout(LAYOUT, ("Cz",))
        publisher.on_event(SeizureStart(source="amp", time=40, onset=35, channels=("Cz",), score=0.9))
        publisher.poll()
        ecg, markers = subscribe(lsl, "ictal-clean-ecg-Bed 3"), subscribe(lsl, "ictal-markers-Bed 3")
        eventually(lambda: publisher._ecg.have_consumers() and publisher._markers.have_consumers())
        publisher.on_clean_ecg(CleanEcg(Chunk(samples, 0, stamps), None))
        publisher.poll()
        info = ecg.info(LONG_S)
        assert (info.get_channel_labels(), info.get_channel_units()) == (["EKG"], ["microvolts"])
        assert ecg.pull_chunk(LONG_S, max_samples=50) == (samples.T.tolist(), stamps.tolist())
        assert json.loads(markers.pull_sample(LONG_S)[0][0])["state"] == "seizure"


def test_a_pause_stands_on_the_heart_stream_until_beats_are_seen(lsl, monkeypatch):
    monkeypatch.setattr("ictal.stream.lsl.outlets.STARVED_S", 600)

    def shows(*expected):
        return eventually(lambda: publisher.poll() or heart.pull_chunk()[0][-1:] == [list(expected)])

    with closing(Publisher("Bed 5")) as publisher:
        publisher.on_layout(LAYOUT, ("Cz",))
        heart, markers = subscribe(lsl, "ictal-heart-Bed 5"), subscribe(lsl, "ictal-markers-Bed 5")
        assert publisher.wait_for_reader(LONG_S)
        publisher.on_beats(Beats(np.empty(0), np.empty(0), 64, None))
        publisher.on_event(HeartPause(source="amp", time=64, onset=60))
        assert json.loads(markers.pull_sample(LONG_S)[0][0])["event"] == "heart_pause"
        publisher.on_event(HeartPauseEnd(source="amp", time=70, onset=60, offset=69, reason="signal_lost"))
        assert shows(0, 1)
        publisher.on_beats(Beats(np.array([80.0]), np.array([1.0]), 81, 60))
        assert shows(60, 0)
        publisher.on_event(FaultStart(source="amp", time=81, kind="no_data", message=""))
        assert shows(0, 0)


def test_with_ecg_alone_the_state_says_that_no_seizure_would_be_seen(lsl):
    with closing(Publisher("Bed 6")) as publisher:
        publisher.on_layout(Layout("amp", 250, LAYOUT.channels[1:], "live"), ())
        status = subscribe(lsl, "ictal-status-Bed 6")
        assert eventually(lambda: publisher.poll() or status.pull_chunk()[0])[-1] == [BedState.FAULT, 0, 0, 0]
