"""Runs whose alarms are given, for tests of all that comes after the detector."""

import csv
import os
from datetime import datetime

import edfio
import numpy as np

from ictal.channels.options import DEFAULT_OPTIONS
from ictal.events import SeizureEnd, SeizureStart, Summary, to_json
from ictal.io.finding import find_recordings
from ictal.replay.results import place_results
from ictal.runs.folder import About
from ictal.runs.receipt import RecordingHeader

STARTED = datetime(2026, 3, 1, 23, 55)


def alarm(onset, *offsets, rise=8, reason="ended"):
    """The events of one alarm. Further pairs of times are further seizures under it; with none, it never ended."""
    start = SeizureStart(source="bed", time=onset + rise, onset=onset, channels=("C3-P3",), score=0.9)
    if not offsets:
        return [start]
    spans = tuple(zip((onset, *offsets[1::2]), offsets[::2], strict=True))
    end = max(offsets[-1], start.time) + 10
    return [start, SeizureEnd(source="bed", time=end, reason=reason, onset=onset, offset=offsets[-1], seizures=spans)]


def write_eeg(path, samples, labels=("C3-P3", "C4-P4"), rate=64, started=STARTED, **header):
    signals = [
        edfio.EdfSignal(row, rate, label=label, physical_dimension="uV", physical_range=(-3000, 3000))
        for label, row in zip(labels, samples, strict=True)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    clock = {"recording": edfio.Recording(startdate=started.date()), "starttime": started.time()}
    edfio.Edf(signals, **clock, **header).write(path)
    return path


def background(seconds, seed=0, rows=2, rate=64):
    return np.random.default_rng(seed).normal(0, 10, (rows, seconds * rate))


def made_run(recording, out, alarms=(), peaks=None, person=None):
    """The folder that a replay would leave, but for clips and outputs. `peaks` gives the score at some times."""
    (place,) = place_results(find_recordings([recording]), [recording], out, None, DEFAULT_OPTIONS, print)
    header = RecordingHeader.of(place.file.open())
    place.claim(person)
    place.begin(header)
    folder, duration = place.folder, header.duration
    times = np.arange(1, duration + 1)
    scores = np.full(len(times), 0.001)
    for time, score in (peaks or {}).items():
        scores[time - 3 : time + 2] = score
        scores[time - 1] *= 1.01
    with folder.trace.open("w") as trace:
        trace.write("time\tscore\tthreshold\tseizure\n")
        trace.writelines(f"{time}\t{score}\t0.5\t0\n" for time, score in zip(times, scores, strict=True))
    events = [event for times in alarms for event in alarm(*times)]
    events.append(Summary(source="bed", time=duration, duration=duration, monitored=duration, seizures=0, channels=()))
    folder.journal.write_text("".join(f"{to_json(event)}\n" for event in events))
    folder.save_about(About(source=os.fspath(recording), model="made", started=header.started))
    place.finish()
    return folder


def table(path, *columns):
    """The rows of a CSV or TSV file, or some of their cells."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))
    return [tuple(row[column] for column in columns) for row in rows] if columns else rows
