"""Real liblsl, with each test's amplifiers in other processes. Nothing here depends on how fast the machine is."""

import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from ictal.channels.options import SourceOptions
from ictal.errors import InputError
from ictal.events import FaultEnd, FaultStart, Note
from ictal.signals import Chunk, Layout
from ictal.stream.lsl import finder
from ictal.stream.lsl.outlets import Publisher
from ictal.stream.lsl.source import LiveSource
from tests.patience import LONG_S, eventually
from tests.stream.lsl.processes import mock_amplifiers

pytestmark = pytest.mark.usefixtures("lsl")


class Watcher:
    def __init__(self, **options):
        self._source = LiveSource(SourceOptions(**options), duration=LONG_S)
        self._items, self.seen = iter(self._source), []

    def hear_past(self, moment):
        """Wait until the source knows that its amplifier was still sending at this time on LSL's clock."""
        eventually(lambda: self._source._inlet._sent_until > moment)

    def until(self, kind, /, **fields):
        for item in self._items:
            self.seen.append(item)
            if isinstance(item, kind) and all(getattr(item, name) == value for name, value in fields.items()):
                return item
        pytest.fail(f"no {kind.__name__} {fields} came; there were {self.all((FaultStart, FaultEnd, Note))}")

    def all(self, kind):
        return [item for item in self.seen if isinstance(item, kind)]

    def close(self):
        self._items.close()


@pytest.fixture
def brisk(monkeypatch):
    """For tests that are not about units."""
    monkeypatch.setattr("ictal.stream.lsl.intake.PROBE_S", 0.3)


def labelled(labels, **details):
    return [{"label": label, "type": "EEG", "unit": "microvolts", **details} for label in labels.split(",")]


def in_parallel(*jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [done.result() for done in [pool.submit(job) for job in jobs]]


# Each app's streams, the roles that its channels must get (E, C for ECG, or -), and the unit that must be assumed.
MUSE = {"name": "Muse", "source_id": "Muse00:55", "ahead": 1.8e9}
APPS = {
    "PlayerLSL": (
        [{"type": "", "scale": 1e-6, "ahead": 0.039, "channels": [
            *labelled("Fz,Cz", type="eeg", unit="0"), *labelled("X", type="ecg", unit="0"), *labelled("Y", type="stim")
        ]}],
        "EEC-",
        None,
    ),
    "OpenBCI": ([{"count": 8, "offset": 50_000}], "E" * 8, "microvolts"),
    "Muse": (
        [
            {**MUSE, "type": "PPG", "rate": 64, "channels": labelled("PPG1,PPG2,PPG3", type="PPG", unit="mmHg")},
            {**MUSE, "rate": 256, "channels": labelled("TP9,AF7,AF8,TP10,Right AUX")},
            {**MUSE, "type": "ACC", "rate": 52, "channels": labelled("X,Y,Z", type="accelerometer", unit="g")},
        ],
        "EEEE-",
        None,
    ),
    "Unicorn": ([{"type": "Data", "count": 17, "offset": 200_000}], "E" * 8 + "-" * 9, "microvolts"),
    "Emotiv": ([{"offset": 4200, "channels": labelled("Timestamp,Counter,Interpolate,AF3,F7")}], "---EE", None),
    "BrainAmp": (
        [{"format": "int16", "scale": 10, "channels": [
            *labelled("Fp1,Fp2", scaling_factor="0.100000"), *labelled("triggerStream", unit="code")
        ]}],
        "EE-",
        None,
    ),
    "EGI": (
        [{"format": "int32", "scale": 6452, "channels": labelled("E1,E2", unit="counts", conversion="0.000155")}],
        "EE",
        None,
    ),
    "BioSemi": ([{"offset": -20_000, "rate": 2048, "channels": labelled("Trig1,A1,A2,EX1,EX2")}], "-EE--", None),
    "LiveAmp": ([{"channels": labelled("C3,C4,AUX_1,ACC_X,SampleCounter,DeviceTrigger")}], "EE----", None),
    "eego": ([{"scale": 1e-6, "channels": labelled("C3,C4,trigger")}], "EE-", "volts"),
}  # fmt: skip


@pytest.fixture(scope="module")
def first_seconds(lsl):
    """What a source makes of each app. They run side by side, to spend the wait once."""

    def watch(app):
        with closing(Watcher(stream=app)) as watcher:
            while sum(chunk.samples.shape[1] for chunk in watcher.all(Chunk)) < 128:
                watcher.until(Chunk)
        return watcher

    with mock_amplifiers() as start, ThreadPoolExecutor(len(APPS)) as pool:
        start(*({"name": app, **stream} for app, (streams, _, _) in APPS.items() for stream in streams))
        return {app: pool.submit(watch, app) for app in APPS}


@pytest.mark.parametrize("app", APPS)
def test_each_app_is_read_in_microvolts_with_the_right_roles(app, first_seconds):
    watcher, (_, roles, assumed) = first_seconds[app].result(), APPS[app]
    [layout] = watcher.all(Layout)
    assert "".join({"eeg": "E", "ecg": "C", "other": "-"}[channel.role] for channel in layout.channels) == roles
    samples = np.hstack([chunk.samples for chunk in watcher.all(Chunk)])
    assert samples[layout.rows("eeg") + layout.rows("ecg")].std(axis=1) == pytest.approx(20, rel=0.25)
    assert [f"assuming {assumed};" in note.message for note in watcher.all(Note)] == [True] * bool(assumed)
    assert {fault.kind for fault in watcher.all(FaultStart)} - {"no_data", "behind"} == (
        {"clock"} if app == "Muse" else set()
    )


def test_it_waits_for_the_only_amplifier_and_passes_over_other_streams(amplifiers, brisk):
    detector = Publisher()
    amplifiers({"name": "gaze", "type": "Gaze"}, {"name": "motion", "type": "", "channels": labelled("ACC_X,ACC_Y")})
    with closing(detector), closing(Watcher()) as watcher:
        watcher.until(FaultStart, kind="no_data")
        amplifiers({"name": "late"})
        assert watcher.until(Layout).source == "late"
        watcher.until(FaultEnd, kind="no_data")
        assert watcher.until(Chunk).start == 0


def test_a_misspelt_name_is_told_beside_the_streams_that_are_there(amplifiers):
    amplifiers({"name": "cap"})
    with closing(Watcher(stream="cpa")) as watcher:
        assert re.match("'cap' on .* --stream asks for 'cpa'", watcher.until(Note).message)


def test_what_only_the_user_can_settle_is_asked(amplifiers, hearing):
    amplifiers({"name": "one"}, {"name": "two", "scale": 1e-6})
    hearing("one", "two")

    def refusal(**options):
        with pytest.raises(InputError) as caught:
            Watcher(**options).until(Layout)
        return str(caught.value)

    with closing(Publisher()):
        several, output, unit, channel = in_parallel(
            refusal,
            lambda: refusal(stream="ictal-status"),
            lambda: refusal(stream="two", unit="uV"),
            lambda: refusal(stream="one", eeg=("Cz",)),
        )
    assert all(words in several for words in ("'one'", "'two'", "--stream"))
    assert "a detector's output" in output
    assert "--unit V" in unit
    assert "no channel is labelled 'Cz'" in channel


def test_it_rejoins_its_own_amplifier_whatever_happened_to_it(lsl, amplifiers, brisk):
    def restarted():
        first = amplifiers({"name": "restarted", "source_id": None})
        with closing(Watcher(stream="restarted")) as watcher:
            watcher.until(Chunk)
            first.kill()
            lost = watcher.until(FaultStart, kind="no_data")
            time.sleep(finder._REWIRING_S + 0.1)  # Any sooner, other channels would mean another amplifier.
            amplifiers({"name": "restarted", "source_id": None, "rate": 500, "channels": labelled("C3,ECG")})
            layout = watcher.until(Layout)
            assert (layout.sampling_rate, [channel.role for channel in layout.channels]) == (500, ["eeg", "ecg"])
            assert watcher.until(FaultEnd, kind="no_data").time > lost.time + 0.5

    def frozen():
        process = amplifiers({"name": "frozen"})
        with closing(Watcher(stream="frozen")) as watcher:
            watcher.until(Chunk)
            process.send_signal(signal.SIGSTOP)
            watcher.until(FaultStart, kind="no_data")
            process.send_signal(signal.SIGCONT)
            watcher.until(FaultEnd, kind="no_data")

    def replaced():
        first = amplifiers({"name": "twin", "source_id": "ours"})
        with closing(Watcher(stream="twin")) as watcher:
            watcher.until(Chunk)
            amplifiers({"name": "twin", "source_id": "theirs", "count": 2})
            watcher.hear_past(lsl.local_clock())
            first.kill()
            watcher.until(FaultStart, kind="no_data")
            assert "'theirs') is not the amplifier" in watcher.until(Note).message
            assert len(watcher.all(Layout)) == 1

    def renamed():
        first = amplifiers({"name": "renamed", "source_id": "EGI_250"})
        with closing(Watcher(stream="renamed")) as watcher:
            watcher.until(Chunk)
            first.kill()
            watcher.until(FaultStart, kind="no_data")
            amplifiers({"name": "renamed", "source_id": "EGI_500", "rate": 500})
            assert "from 'EGI_250' to 'EGI_500'" in watcher.until(Note).message
            assert watcher.until(Layout).sampling_rate == 500

    def anonymous():
        first = amplifiers({"name": "anonymous", "source_id": ""})
        with closing(Watcher(stream="anonymous")) as watcher:
            watcher.until(Chunk)
            amplifiers({"name": "anonymous", "source_id": ""})
            watcher.hear_past(lsl.local_clock() + finder._RESTART_OVERLAP_S)
            watcher.until(Chunk)
            first.kill()
            watcher.until(FaultStart, kind="no_data")
            assert "is not the amplifier" in watcher.until(Note).message

    def halved():
        amplifiers({"name": "halved", "delivered": 0.5})
        with closing(Watcher(stream="halved")) as watcher:
            watcher.until(Layout, sampling_rate=125)
            watcher.until(Chunk)
            assert "wrong_rate" in {fault.kind for fault in watcher.all(FaultStart)}

    def outrun():
        amplifiers({"name": "outrun"})
        with closing(Watcher(stream="outrun")) as watcher:
            watcher.until(Chunk)
            time.sleep(3)
            watcher.until(FaultEnd, kind="behind")
            stamps = np.concatenate([chunk.stamps for chunk in watcher.all(Chunk)])
            assert np.diff(stamps) == pytest.approx(1 / 250)

    in_parallel(restarted, frozen, replaced, renamed, anonymous, halved, outrun)


def test_the_real_player_of_mne_lsl(brisk):
    import mne
    from mne_lsl.player import PlayerLSL

    info = mne.create_info(["Fz", "Cz", "heart", "STI"], 200, ["eeg", "eeg", "ecg", "stim"])
    raw = mne.io.RawArray(np.random.default_rng(0).normal(0, 20e-6, (4, 4000)), info, verbose=False)
    with PlayerLSL(raw, chunk_size=20, name="player"), closing(Watcher()) as watcher:
        assert [channel.role for channel in watcher.until(Layout).channels] == ["eeg", "eeg", "ecg", "other"]
        chunks = [watcher.until(Chunk).samples[:3] for _ in range(5)]
    assert np.hstack(chunks).std() == pytest.approx(20, rel=0.25)
    assert watcher.all(Note) == []
