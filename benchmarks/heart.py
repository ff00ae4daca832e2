"""How well beats, pauses and loose leads are told, on real ECG with recorded noise, and what that costs.

The rules were set on all of MIT-BIH, `szdb` and the noises. Only the leads of `other_people` had no part in that.
"""

import time
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product

import numpy as np
import wfdb
from scipy.signal import resample_poly
from sleepecg import compare_heartbeats, detect_heartbeats

from benchmarks.common import data_folder, print_table
from benchmarks.ecg import MIT_RATE, PTB, high_pass, read
from ictal.ecg.rates import heart_around
from ictal.ecg.watcher import HeartWatcher
from ictal.events import Event, FaultStart, HeartPause, SeizureEnd, SeizureStart
from ictal.io.finding import open_recording
from ictal.signals import Channel, Chunk, Floats, Layout

RECORDS = ("mitdb/100", "mitdb/119", "szdb/sz01", "mitdb/101", "szdb/sz05", "208")
NOISES = (None, "bw", "em", "ma")
SEIZURES = {"szdb/sz01": (876, 972), "szdb/sz05": (1447, 1530)}
generator = np.random.default_rng(0)


def watch(lead: Floats, rate: float, seizure: list[Event] | None = None) -> tuple[list[Event], Floats]:
    """The events, and a row of time and interval for each beat, of one lead or several."""
    watcher, step, leads = HeartWatcher(), round(60 * rate), np.atleast_2d(lead)
    watcher.configure(Layout("benchmark", rate, tuple(Channel(f"ECG{row}", "ecg") for row in range(len(leads)))))
    watcher.note(seizure or [])
    for first in range(0, leads.shape[1], step):
        watcher.push(Chunk(leads[:, first : first + step], first / rate))
    watcher.finish(leads.shape[1] / rate)
    events, beats = watcher.hand_over()
    assert beats
    return events, np.column_stack([beats.times, beats.intervals])


@cache
def reference(name: str) -> Floats:
    """The times of the annotated beats. Record 208 comes without, and has SleepECG's."""
    leads, rate = read(name)
    if name == "208":
        return detect_heartbeats(leads[0], rate) / rate
    marks = wfdb.read_annotations(data_folder() / f"ecg/{name}.{'ari' if 'sz' in name else 'atr'}")
    return marks.sample[np.isin(marks.symbol, list("NLRAaJSVFejEQr"))] / rate


def half_for(name: str) -> int:
    """Three records get the first half of each noise, and three the second."""
    return RECORDS.index(name) // 3


def each_lead() -> Iterator[tuple[str, str, Floats, float]]:
    for name in RECORDS:
        leads, rate = read(name)
        for number, lead in enumerate(leads, 1):
            yield name, f"{name.split('/')[-1]}, lead {number}", lead.astype(float), rate


def noise_for(lead: Floats, rate: float, kind: str | None, decibels: float = 6, half: int | None = None) -> Floats:
    """Both channels of a recorded noise, or one `half` of it, repeated and scaled to the lead's RMS above 0.5 Hz."""
    if kind is None:
        return np.zeros_like(lead)
    part = read(f"noise/{kind}")[0][:, : 600 * MIT_RATE]
    part = part if half is None else part.reshape(2, 2, -1)[:, half]
    channels = resample_poly(part - part.mean(axis=1, keepdims=True), round(rate), MIT_RATE, axis=1)
    channels /= high_pass(channels, rate).std(axis=1, keepdims=True)
    # Forwards and then backwards, so that there is no jump where it repeats.
    channels[1] += channels[0, -1] - channels[1, 0]
    noise = np.resize(np.concatenate([channels.ravel(), channels.ravel()[::-1]]), len(lead))
    return noise * high_pass(lead, rate).std() * 10 ** (-decibels / 20)


def with_pauses(lead: Floats, rate: float, beats: Floats, margin: float = 30) -> tuple[Floats, list[float]]:
    """Every 40 s, 4.2 to 15 s of beats give way to a line with 10 µV of noise. Also gives each last beat's time."""
    lead, onsets, lengths = lead.copy(), [], np.random.default_rng(len(beats))  # alike on each lead of a record
    for about in np.arange(beats[0] + margin, len(lead) / rate - margin, 40):
        last = np.searchsorted(beats, about)
        following = np.searchsorted(beats, beats[last] + lengths.uniform(4.2, 15))
        first = round((beats[last] + 0.6 * min(1, beats[last + 1] - beats[last])) * rate)
        stop = round((beats[following] - 0.25) * rate)
        lead[first:stop] = np.linspace(lead[first], lead[stop], stop - first) + generator.normal(0, 10, stop - first)
        onsets.append(beats[last])
    return lead, onsets


def with_standstill(lead: Floats, rate: float, beats: Floats) -> tuple[Floats, list[float]]:
    """Every 40 s, the P waves go on for 8 s while the QRS complexes and T waves give way to a line."""
    lead, onsets = lead.copy(), []
    for about in np.arange(beats[0] + 30, len(lead) / rate - 30, 40):
        last, following = np.searchsorted(beats, [about, about + 8])
        for beat, after in pairwise(beats[last + 1 : following + 1]):
            first, stop = round((beat - 0.08) * rate), round(max(beat + 0.2, after - 0.3) * rate)
            lead[first:stop] = np.linspace(lead[first], lead[stop], stop - first) + generator.normal(
                0, 10, stop - first
            )
        onsets.append(beats[last])
    return lead, onsets


def caught(lead: Floats, rate: float, onsets: list[float]) -> int:
    raised = [event.time for event in watch(lead, rate)[0] if isinstance(event, HeartPause)]
    return sum(any(0 < time - onset <= 6 for time in raised) for onset in onsets)


def standstills() -> None:
    rows = []
    for name, label, lead, rate in each_lead():
        cut, onsets = with_standstill(lead, rate, reference(name))
        rows.append([label, f"{caught(cut, rate, onsets)} of {len(onsets)}"])
    print_table(["Lead", "Pauses with P waves, within 6 s"], rows)


def beats_and_pauses() -> None:
    rows, totals = [], np.zeros(4, int)
    for name, label, lead, rate in each_lead():
        true = reference(name)
        cut, onsets = with_pauses(lead, rate, true)
        for kind in NOISES:
            noise = noise_for(lead, rate, kind, half=half_for(name))
            events, beats = watch(lead + noise, rate)
            errors = []
            for found in (beats[:, 0], detect_heartbeats(lead + noise, rate) / rate):
                found = found[found > true[0] - 0.15]  # the annotations of szdb begin late
                match = compare_heartbeats(*(np.round(1000 * times).astype(int) for times in (found, true)), 150)
                errors.append(f"{len(match.FN)}, {len(match.FP)}")
            false, off = (sum(isinstance(event, type_) for event in events) for type_ in (HeartPause, FaultStart))
            told = caught(cut + noise, rate, onsets)
            rows.append([label, kind or "none", len(true), *errors, false, off, f"{told} of {len(onsets)}"])
            totals += (false, off, told, len(onsets))
    rows.append(["All", "", "", "", "", totals[0], totals[1], f"{totals[2]} of {totals[3]}"])
    titles = ["Lead", "Noise", "Beats", "Missed, false", "SleepECG's", "False pauses", "Lead off", "Pauses within 6 s"]
    print_table(titles, rows)


def other_people() -> None:
    """Short records without annotations. Their pauses are cut at SleepECG's beats."""
    scalp = data_folder() / "scalp"
    groups = {
        "PTB": [PTB],
        "Zyma": sorted(scalp.glob("awake/sub-mat*/eeg/*.edf")),
        "chb12": sorted(scalp.glob("chbmit-cap/sub-chb12/eeg/*run-2[89]*.edf")),
    }
    rows = []
    for group, names in groups.items():
        recordings = [read(str(name)) for name in names if name == PTB or open_recording(name).layout.rows("ecg")]
        leads = [(lead.astype(float), rate) for each, rate in recordings for lead in each]
        counts = np.zeros(4, int)
        for (lead, rate), kind in product(leads, NOISES):
            noise = noise_for(lead, rate, kind)
            events = watch(lead + noise, rate)[0]
            false, off = (any(isinstance(event, type_) for event in events) for type_ in (HeartPause, FaultStart))
            cut, onsets = with_pauses(lead, rate, detect_heartbeats(lead, rate) / rate, margin=18)
            counts += (false, off, caught(cut + noise, rate, onsets), len(onsets))
        rows.append([group, len(leads) * len(NOISES), counts[0], counts[1], f"{counts[2]} of {counts[3]}"])
    print_table(["Leads", "Runs", "With a false pause", "With the lead off", "Pauses within 6 s"], rows)


def both_leads() -> None:
    """Record 101 as it was recorded, with its faint lead beside the good one."""
    leads, rate = read("mitdb/101")
    cuts = [with_pauses(lead.astype(float), rate, reference("mitdb/101")) for lead in leads]
    noises = [[noise_for(lead, rate, kind, half=1) for lead in leads] for kind in NOISES]
    found = sum(caught(np.array([cut for cut, _ in cuts]) + noise, rate, cuts[0][1]) for noise in noises)
    print(f"Both leads of 101: {found} of {len(NOISES) * len(cuts[0][1])} pauses within 6 s\n")


def hardest_stretches() -> None:
    """Whether noise makes a pause of these depends on which stretch of it falls there, so fifty are drawn."""
    rows, draws = [], np.random.default_rng(1)
    for name, row, start, what in (("208", 0, 150, "208's overload"), ("mitdb/100", 1, 240, "100 V5's shrunken beats")):
        whole, rate = read(name)[0][row].astype(float), read(name)[1]
        lead, counts = whole[round(start * rate) : round((start + 80) * rate)], []
        for kind in NOISES[1:]:
            noise = noise_for(np.resize(whole, round(2400 * rate)), rate, kind)
            runs = (lead + noise[first:][: len(lead)] for first in draws.integers(len(noise) - len(lead), size=50))
            counts.append(sum(any(isinstance(event, HeartPause) for event in watch(run, rate)[0]) for run in runs))
        rows.append([what, *counts])
    print_table(["False pauses in 50 draws", *NOISES[1:]], rows)


def loose_leads(draws: int) -> None:
    """A minute of ECG, and then only noise: for four minutes from the start of both, or for one from anywhere."""
    rows, seconds = [], 300 if draws == 1 else 120
    for kind, decibels in product(("white", "em", "ma"), (0, -12)):
        counts = np.zeros(4, int)
        for name, _, whole, rate in each_lead():
            length, off = round(seconds * rate), round(60 * rate)
            like = whole[:length] if draws == 1 else np.resize(whole, round(600 * rate))
            noise = noise_for(like, rate, "ma" if kind == "white" else kind, decibels, half_for(name))
            noise = generator.normal(0, high_pass(noise, rate).std(), len(noise)) if kind == "white" else noise
            for _ in range(draws):
                lead, alone = (
                    each[generator.integers(len(each) - length + 1) * (draws > 1) :][:length] for each in (whole, noise)
                )
                events, beats = watch(np.append(lead[:off], lead[off] + alone[off:] - alone[off]), rate)
                named = any(isinstance(event, FaultStart) and event.time < 90 for event in events)
                counts += (1, named, any(isinstance(event, HeartPause) for event in events), (beats[:, 0] > 61).sum())
        rows.append([f"{kind}, {decibels} dB", *counts])
    print_table(["Only noise", "Runs", "Named off within 30 s", "With a pause", "False beats"], rows)


def convulsions() -> None:
    """A seizure from 60 s, in which the heart stops for good at 80 s. The noise is the recorded muscle's bursts."""
    start: list[Event] = [SeizureStart(source="benchmark", time=65, onset=60, channels=(), score=1)]
    rows = []
    for decibels, (begin, end) in product((6, 0, -12), ((65, 130), (80, 130), (65, 95))):
        counts = np.zeros(4, int)
        for name, _, whole, rate in each_lead():
            beats, lead = reference(name), whole[: round(130 * rate)].copy()
            last = beats[np.searchsorted(beats, 80)]
            first, clock = round((last + 0.42) * rate), np.arange(len(lead)) / rate
            lead[first:] = lead[first] + generator.normal(0, 10, len(lead) - first)
            noise = high_pass(noise_for(whole, rate, "ma", decibels, 0), rate)[: len(lead)]
            events = watch(lead + noise * ((clock > begin) & (clock < end)), rate, start)[0]
            pauses = [event.time - last for event in events if isinstance(event, HeartPause) and event.time > last]
            soon, fault = any(pause <= 6 for pause in pauses), any(isinstance(event, FaultStart) for event in events)
            counts[0 if soon else 1 if pauses else 2 if fault else 3] += 1
        rows.append([f"{decibels} dB from {begin} to {end} s", *counts])
    print_table(["Muscle noise", "Pause within 6 s", "Later", "Only the fault", "Nothing"], rows)


def seizures() -> None:
    rows, fields = [], ("resting", "lowest", "highest", "rise_latency", "longest_pause", "after")
    for name, (onset, offset) in SEIZURES.items():
        leads, rate = read(name)
        end = SeizureEnd(source=name, time=offset, reason="ended", onset=onset, offset=offset)
        own = np.column_stack([reference(name), np.diff(reference(name), prepend=np.nan)])
        for source, beats in (("ictal's", watch(leads[0], rate)[1]), ("its own", own)):
            heart = heart_around(end, beats, offset + 60)
            rows.append([name[5:], source, *(str(getattr(heart, field)) for field in fields)])
    print_table(["Record", "Beats", *fields], rows)


def cost() -> None:
    leads, rate = read("mitdb/119")
    began = time.process_time()
    watch(leads[0], rate)
    print(f"{(time.process_time() - began) * 3600 * rate / leads.shape[1]:.2f} s of CPU for an hour of one lead")


if __name__ == "__main__":
    beats_and_pauses()
    standstills()
    other_people()
    both_leads()
    loose_leads(1)
    loose_leads(10)
    convulsions()
    hardest_stretches()
    seizures()
    cost()
