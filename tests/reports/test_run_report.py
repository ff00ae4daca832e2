import re
from dataclasses import replace

import numpy as np
import pytest

from ictal.reports.charts import GRID
from ictal.reports.run_report import write_run_report
from ictal.runs.folder import RunFolder
from ictal.signals import Channel
from ictal.times import duration_text
from tests.monitor.bedside import MARKUP, NIGHT, SHORT, Bedside
from tests.reports.reading import Report


def test_the_night_is_all_there(full_bed):
    bed = full_bed
    bed.play_until(130)
    bed.now = 160
    bed.play_until(200)
    onset = bed.json("events")[-1]["time"]
    bed.ask("api/mark", {"verdict": "real", "onset": onset})
    bed.ask("api/mark", {"verdict": "missed", "onset": 20, "end": 32})
    bed.close()
    report = Report(write_run_report(bed.folder))
    assert report.is_self_contained()
    assert "Seizures 2 1 real, 1 missed by the detector Alarms 1" in report.text
    monitored = bed.folder.events()[-1].monitored
    assert 120 < monitored <= 170 and f"Monitored {duration_text(monitored)} of 3 min 20 s" in report.text
    assert "1 1 Mar 23:58:50 Missed by the detector 12 s none" in report.text
    assert "30.0 s of signal are missing" in report.text
    assert "at least" not in report.text
    assert "Why it fired" in report.text and "Heart rate" in report.text
    blind = report.having("rect", "blind")[-1]
    assert float(blind["x"].rstrip("%")) == pytest.approx(65, abs=1)
    assert len(report.having("figure", "eeg")) == 4
    assert len(report.having("path", "left")) == 4 * 8


def test_the_eeg_is_negative_up_and_true_to_its_scale_bar(tmp_path):
    samples = np.random.default_rng(0).normal(0, 5, (1, 40 * 256))
    samples[0] -= 100 * np.exp(-(((np.arange(40 * 256) / 256 - 22) / 0.015) ** 2))
    layout = replace(NIGHT.layout, channels=(Channel("C3", "eeg"),))
    with Bedside(tmp_path, layout=layout, samples=samples) as bed:
        bed.play_until(40)
        bed.ask("api/mark", {"verdict": "missed", "onset": 20, "end": 30})
    report = Report(write_run_report(bed.folder))

    def points(style):
        return np.array(re.findall(r"-?\d+", report.having("path", style)[0]["d"]), int).reshape(-1, 2).cumsum(axis=0)

    x, y = points("left").T
    microvolts = float(re.search(r"(\d+) µV", report.text)[1]) / np.ptp(points("scale")[:, 1])
    assert x[y.argmin()] / GRID == pytest.approx(0.5, abs=0.005)
    assert (np.median(y) - y.min()) * microvolts == pytest.approx(90, abs=10)


def test_a_run_too_short_to_judge_is_never_called_free_of_seizures(bed):
    bed.play_until(10)
    bed.close()
    text = Report(write_run_report(bed.folder)).text
    assert "a seizure cannot be ruled out" in text and "No alarm was raised" not in text


def test_a_run_that_was_cut_off_and_lost_its_clip_still_gets_a_report(bed):
    bed.play_until(80)
    bed.close()
    lines = bed.folder.journal.read_text().splitlines(keepends=True)
    bed.folder.journal.write_text(lines[0] + lines[1][:20])
    bed.folder.clips()[0].path.write_bytes(b"")
    text = Report(write_run_report(bed.folder)).text
    assert "had not ended" in text and "at least" in text and "could not be read" in text


def test_a_seizure_whose_end_fell_in_a_gap_has_only_a_least_duration(bed):
    bed.play_until(80)
    bed.now = 110
    bed.play_until(150)
    bed.close()
    assert [event.reason for event in bed.folder.events() if event.event == "seizure_end"] == ["ended"]
    assert "at least" in Report(write_run_report(bed.folder)).text


def test_an_empty_folder_gets_a_report(tmp_path):
    assert "Not monitored" in Report(write_run_report(RunFolder(tmp_path))).text


def test_names_stay_text(tmp_path):
    channels = tuple(replace(channel, label=f"<i>{row}{MARKUP}") for row, channel in enumerate(SHORT.layout.channels))
    with Bedside(tmp_path, SHORT, layout=replace(SHORT.layout, source=MARKUP, channels=channels), label=MARKUP) as bed:
        bed.play_until(80)
    report = Report(write_run_report(bed.folder))
    assert report.having("figure", "eeg") and MARKUP in report.text
    assert not {"img", "i"} & dict(report.tags).keys()
