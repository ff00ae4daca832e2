from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from ictal.io.recording import RecordingFile
from ictal.replay.consecutive import nights
from ictal.replay.joined import Joined
from ictal.runs.receipt import RecordingHeader
from tests.runs.made import STARTED, write_eeg


def found(*files, since=STARTED):
    """Each file is a name, its start, and perhaps a person, a length and channels. None can be opened."""

    def describe(name, start, person=None, seconds=3600, channels="cap"):
        started = None if start is None else since + timedelta(seconds=start)
        return RecordingFile(name, Path("/eeg", name)), person, RecordingHeader(started, seconds, channels, ())

    described = [describe(*file) for file in files]
    return nights({file: person for file, person, _ in described}, {file: header for file, _, header in described})


def joined(*files, since=STARTED):
    return [" ".join(f"{link.file.name}@{link.start:g}" for link in night) for night in found(*files, since=since)]


def notes(*files, since=STARTED):
    return {link.file.name: link.notes[0] for night in found(*files, since=since) for link in night if link.notes}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([("b", 3600), ("a", 0), ("c", 7200)], ["a@0 b@3600 c@7200"]),
        ([("a", 0, None, 3599.5), ("b", 3600)], ["a@0 b@3599.5"]),  # The clock has whole seconds.
        ([("a", 0), ("b", 3607)], ["a@0 b@3607"]),  # The recorder lost seven.
        ([("a", 0, None, 20), ("b", 20, None, 20), ("c", 40, None, 20)], ["a@0 b@20 c@40"]),
        ([("day1/a", 0, "ann"), ("day2/b", 3600, "ann")], ["day1/a@0 day2/b@3600"]),
        ([("a", 0, "ann"), ("b", 0, "bo"), ("c", 3600, "bo"), ("d", 3600, "ann")], ["a@0 d@3600", "b@0 c@3600"]),
    ],
)
def test_files_that_follow_each_other_are_one_night(files, expected):
    assert joined(*files) == expected


@pytest.mark.parametrize(
    "files",
    [
        [("a", 0), ("b", 3700)],
        [("a", 0), ("b", 3590)],
        [("a", 0), ("b", 0)],  # An anonymiser gave all the same start.
        [("a", None), ("b", None)],
        [("a", 0, "ann"), ("b", 3600, "bo")],
        [("bed1/a", 0), ("bed2/b", 3600)],
        [("a", 0), ("b", 3600, None, 3600, "other cap")],
        [("a", 0), ("b", 0), ("c", 3600), ("d", 3600)],  # Two beds, and nothing says which is whose.
        [("a", 0), ("b", 0), ("c", 3600)],
    ],
)
def test_others_stay_apart(files):
    assert joined(*files) == [f"{file[0]}@0" for file in files]


@pytest.mark.parametrize(
    ("files", "expected", "said"),
    [
        ([("a", 0), ("b", 3597)], ["a@0 b@3600"], "taken for a clock's drift"),
        ([("a", 0), ("b", 3590)], ["a@0", "b@0"], "begins 10 s before a ends"),
        ([("a", 0), ("b", 3600), ("c", 3610)], ["a@0", "b@0", "c@0"], "may continue a"),
    ],
)
def test_what_is_not_plain_is_said(files, expected, said):
    assert joined(*files) == expected and said in notes(*files)["b"]


@pytest.mark.parametrize(
    ("since", "files", "expected", "said"),
    [
        ("2024-03-31 01:00", [("a", 0), ("b", 7200), ("c", 10800)], ["a@0 b@3600 c@7200"], "forward an hour"),
        ("2024-03-10 01:30", [("a", 0), ("b", 7205)], ["a@0 b@3605"], "forward an hour"),
        ("2024-10-27 00:30", [("a", 0, None, 10800), ("b", 7200)], ["a@0 b@10800"], "back an hour"),
        ("2024-11-03 01:58", [("a", 0, None, 120), ("b", -3480, None, 60)], ["a@0 b@120"], "back an hour"),
        ("2024-06-16 01:00", [("a", 0), ("b", 7200)], ["a@0", "b@0"], ""),  # On this Sunday, a file is missing.
        ("2024-03-31 13:00", [("a", 0), ("b", 7200)], ["a@0", "b@0"], ""),
        ("2024-03-31 01:00+00:00", [("a", 0), ("b", 7200)], ["a@0", "b@0"], ""),
        ("2024-10-27 01:00", [("z", 0), ("a", 3600), ("b", 3600)], ["z@0", "a@0", "b@0"], "summer time repeats"),
        ("2024-10-27 02:00", [("a", 0), ("b", 0)], ["a@0", "b@0"], "summer time repeats"),
    ],
)
def test_a_night_goes_on_across_summer_time_where_one_order_fits(since, files, expected, said):
    since = datetime.fromisoformat(since)
    assert joined(*files, since=since) == expected
    assert said in notes(*files, since=since)["b"] if said else not notes(*files, since=since)


@pytest.mark.parametrize(("overlap", "clock_error"), [(1, 0), (2, 0), (2, -1), (3, 1), (8, 0)])
def test_what_files_repeat_is_played_once(tmp_path, overlap, clock_error):
    samples, starts = np.random.default_rng(0).normal(0, 20, (2, 60 * 64)), np.arange(3) * (20 - overlap)
    headers = {}
    for number, start in enumerate(starts.tolist()):
        path, started = tmp_path / f"{number}.edf", STARTED + timedelta(seconds=start + number * clock_error)
        write_eeg(path, samples[:, start * 64 : (start + 20) * 64], ("T3", "F7"), 64, started)
        headers[file] = RecordingHeader.of((file := RecordingFile(path.name, path)).open())
    (night,) = nights(dict.fromkeys(headers), headers)
    assert [link.start for link in night] == starts.tolist() and f"first {overlap} s repeat" in night[1].notes[0]
    chunks = list(Joined(night, night[0].file.open(), lambda index: night[index].file.open()).chunks(3))
    times = np.concatenate([chunk.start * 64 + np.arange(chunk.samples.shape[1]) for chunk in chunks])
    assert times.tolist() == list(range((starts[-1] + 20) * 64))
    np.testing.assert_allclose(np.hstack([chunk.samples for chunk in chunks]), samples[:, : len(times)], atol=0.2)
