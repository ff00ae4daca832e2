from pathlib import PureWindowsPath

from ictal.channels.options import DEFAULT_OPTIONS
from ictal.io.finding import find_recordings
from ictal.replay.results import mirrored, place_results


def touch(*paths):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return paths


def place(paths, out):
    return place_results(find_recordings(paths), paths, out, None, DEFAULT_OPTIONS, print)


def tables(paths, out):
    return [results.folder.szcore_table.relative_to(out).as_posix() for results in place(paths, out)]


def test_recordings_of_one_name_get_a_place_each(tmp_path):
    paths = touch(tmp_path / "a/night.edf", tmp_path / "a/night.bdf", tmp_path / "b/night.edf")
    assert tables(paths, tmp_path / "out") == ["a/night_events.tsv", "a/night-2_events.tsv", "b/night_events.tsv"]


def test_a_later_call_keeps_the_results_of_another_recording_and_finds_its_own(tmp_path):
    first, second = touch(tmp_path / "a/night.edf", tmp_path / "b/night.edf")
    for path in (first, second):
        place([path], tmp_path / "out")[0].claim(None)
    assert tables([second], tmp_path / "out") == ["night-2_events.tsv"]
    assert tables([first], tmp_path / "out") == ["night_events.tsv"]


def test_a_table_never_lands_beside_its_recording_nor_on_one_that_ictal_did_not_write(tmp_path):
    recording, _ = touch(tmp_path / "data/night.edf", tmp_path / "truth/night_events.tsv")
    assert tables([recording], tmp_path / "data") == ["ictal-results/night_events.tsv"]
    assert tables([recording], tmp_path / "truth") == ["night-2_events.tsv"]


def test_folders_on_two_windows_drives_are_mirrored_drive_by_drive():
    folders = map(PureWindowsPath, [r"C:\eeg\a", r"c:\EEG\b", r"D:\night", r"\\server\share\ward"])
    assert [path.as_posix() for path in mirrored(list(folders))] == ["C/a", "c/b", "D", "server-share"]
