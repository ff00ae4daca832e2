from datetime import timedelta
from pathlib import Path

import pytest

from ictal.io.recording import RecordingFile
from ictal.replay.consecutive import nights
from ictal.runs.receipt import RecordingHeader
from tests.runs.made import STARTED


def joined(*files):
    """Each file is a name, its start, and perhaps a person, a length and channels."""

    def describe(name, start, person=None, seconds=3600, channels="cap"):
        started = None if start is None else STARTED + timedelta(seconds=start)
        return RecordingFile(name, Path("/eeg", name)), person, RecordingHeader(started, seconds, channels, ())

    described = [describe(*file) for file in files]
    found = nights({file: person for file, person, _ in described}, {file: header for file, _, header in described})
    return [" ".join(f"{link.file.name}@{link.start:g}" for link in night) for night in found]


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
