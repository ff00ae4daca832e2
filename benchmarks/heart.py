"""How well beats, pauses and loose leads are told, on real ECG with recorded noise, and what that costs.

`--tuning` uses the records and the half of each noise on which the rules were set, and the default the others.
"""

import sys
import time
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
import wfdb
from scipy.signal import resample_poly
from sleepecg import compare_heartbeats, detect_heartbeats

from benchmarks.common import data_folder, print_table
from benchmarks.ecg import MIT_RATE, PTB, high_pass, read
from ictal.ecg.rates import heart_around
from ictal.ecg.watcher import HeartWatcher
from ictal.events import Event, FaultStart, HeartPause, SeizureEnd
from ictal.signals import Channel, Chunk, Floats, Layout

TUNING = "--tuning" in sys.argv
RECORDS = ("mitdb/100", "mitdb/119", "szdb/sz01") if TUNING else ("mitdb/101", "szdb/sz05", "208")
NOISES = (None, "bw", "em", "ma")
SEIZURES = {"szdb/sz01": (876, 972), "szdb/sz05": (1447, 1530)}
generator = np.random.default_rng(0)


def watch(lead: Floats, rate: float) -> tuple[list[Event], Floats]:
    """The events, and a row of time and interval for each beat."""
    watcher, step = HeartWatcher(), round(60 * rate)
    watcher.configure(Layout("benchmark", rate, (Channel("ECG", "ecg"),)))
    for first in range(0, len(lead), step):
        watcher.push(Chunk(lead[None, first : first + step], first / rate))
    watcher.finish(len(lead) / rate)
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


def each_lead() -> Iterator[tuple[str, str, Floats, float]]:
    for name in RECORDS:
        leads, rate = read(name)
        for number, lead in enumerate(leads, 1):
            yield name, f"{name.split('/')[-1]}, lead {number}", lead.astype(float), rate


def noise_for(lead: Floats, rate: float, kind: str | None, decibels: float = 6) -> Floats:
    """Five minutes of both channels of a recorded noise, repeated, and scaled to the lead's RMS above 0.5 Hz."""
    if kind is None:
        return np.zeros_like(lead)
    half = read(f"noise/{kind}")[0][:, : 600 * MIT_RATE].reshape(2, 2, -1)[:, 0 if TUNING else 1]
    channels = resample_poly(half - half.mean(axis=1, keepdims=True), round(rate), MIT_RATE, axis=1)
    channels /= high_pass(channels, rate).std(axis=1, keepdims=True)
    # Forwards and then backwards, so that there is no jump where it repeats.
    channels[1] += channels[0, -1] - channels[1, 0]
    noise = np.resize(np.concatenate([channels.ravel(), channels.ravel()[::-1]]), len(lead))
    return noise * high_pass(lead, rate).std() * 10 ** (-decibels / 20)


def with_pauses(lead: Floats, rate: float, beats: Floats) -> tuple[Floats, list[float]]:
    """Every 40 s, 4.2 to 15 s of beats give way to a line with 10 µV of noise. Also gives each last beat's time."""
    lead, onsets = lead.copy(), []
    for about in np.arange(30, len(lead) / rate - 30, 40):
        last = np.searchsorted(beats, about)
        following = np.searchsorted(beats, beats[last] + generator.uniform(4.2, 15))
        first = round((beats[last] + 0.6 * min(1, beats[last + 1] - beats[last])) * rate)
        stop = round((beats[following] - 0.25) * rate)
        lead[first:stop] = np.linspace(lead[first], lead[stop], stop - first) + generator.normal(0, 10, stop - first)
        onsets.append(beats[last])
    return lead, onsets


def with_standstill(lead: Floats, rate: float, beats: Floats) -> tuple[Floats, list[float]]:
    """Every 40 s, the P waves go on for 8 s while the QRS complexes and T waves give way to a line."""
    lead, onsets = lead.copy(), []
    for about in np.arange(30, len(lead) / rate - 30, 40):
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
            noise = noise_for(lead, rate, kind)
            events, beats = watch(lead + noise, rate)
            errors = []
            for found in (beats[:, 0], detect_heartbeats(lead + noise, rate) / rate):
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
    """Short records without annotations, on which nothing was tuned. They have no pause."""
    names = [PTB, *(str(path) for path in sorted(data_folder().glob("scalp/awake/sub-mat*/eeg/*.edf")))]
    leads = [(lead, read(name)[1]) for name in names for lead in read(name)[0]]
    rows = []
    for kind in NOISES:
        events = [event for lead, rate in leads for event in watch(lead + noise_for(lead, rate, kind), rate)[0]]
        counts = (sum(isinstance(event, type_) for event in events) for type_ in (HeartPause, FaultStart))
        rows.append([kind or "none", len(leads), *counts])
    print_table(["Noise", "Leads of PTB and Zyma", "False pauses", "Lead off"], rows)


def loose_leads() -> None:
    """A minute of ECG, and then four of nothing but noise."""
    rows = []
    for kind, decibels in [(kind, decibels) for kind in ("white", "em", "ma") for decibels in (0, -12)]:
        named = paused = beats_after = 0
        leads = list(each_lead())
        for _, _, whole, rate in leads:
            lead, off = whole[: round(300 * rate)].copy(), round(60 * rate)
            noise = noise_for(lead, rate, "ma" if kind == "white" else kind, decibels)
            noise = generator.normal(0, high_pass(noise, rate).std(), len(lead)) if kind == "white" else noise
            lead[off:] = lead[off] + noise[off:] - noise[off]
            events, beats = watch(lead, rate)
            named += any(isinstance(event, FaultStart) and event.time < 90 for event in events)
            paused += any(isinstance(event, HeartPause) for event in events)
            beats_after += int((beats[:, 0] > 61).sum())
        rows.append([f"{kind}, {decibels} dB", len(leads), named, paused, beats_after])
    print_table(["Only noise", "Leads", "Named off within 30 s", "With a pause", "False beats"], rows)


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
    loose_leads()
    seizures()
    cost()
