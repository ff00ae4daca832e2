import io
import pickle
import zipfile

import pytest

from ictal.errors import InputError
from ictal.io.finding import find_recordings, open_recording
from tests.io.builders import noise, write_edf

BONN = "".join(f"{value:.0f}\r\n" for value in noise(1, 4097))


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def test_a_folder_gives_its_recordings_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kept = {"a.edf": "", "b/A001.txt": "", "b/c.CSV": "Cz\n" + BONN, "d.vhdr": "", "e.eeg": "", "f_raw.fif": ""}
    companions = ["d.eeg", "d.vmrk", "a.edf.seizures", "a_events.tsv", "chb01-summary.txt", "README.txt", "f_raw-1.fif"]
    hidden = ["._a.edf", "__MACOSX/Z001.txt", "derivatives/x.edf", "dataset_description.json", "f-ave.fif"]
    run = ["out/run.json", "out/scores.tsv", "out/clips/alarm.edf"]
    put(tmp_path / "data", kept | dict.fromkeys(companions + hidden + run, "") | {"a.csv": "onset;end", "x.txt": "hi"})
    (tmp_path / "data/b/loop").symlink_to("..")
    told = []
    assert [file.name for file in find_recordings(["./data", "data/a.edf"], told.append)] == [
        f"./data/{n}" for n in kept
    ]
    assert told == ["./data/x.txt: passed over, as it does not look like a table of samples"]


def test_bonn_files_are_found_in_zips_and_in_zips_of_zips(tmp_path):
    inner = io.BytesIO()
    with zipfile.ZipFile(inner, "w") as archive:
        archive.writestr("N/N001.TXT", BONN)
    with zipfile.ZipFile(tmp_path / "all (2).zip", "w") as archive:
        for name, content in {"E/E001.txt": BONN, "__MACOSX/E/._E001.txt": "x", "n.zip": inner.getvalue()}.items():
            archive.writestr(name, content)
    files = pickle.loads(pickle.dumps(find_recordings([tmp_path])))
    assert [file.bonn_set for file in files] == ["S", "N"]
    assert [file.open().duration for file in files] == [4097 / 173.61] * 2


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.edf", None, "No such file"),
        ("a.edf", "", "empty"),
        ("a.edf", "hello" * 100, "EDF or BDF header"),
        ("a.docx", "hello", "no format that ictal reads"),
        ("a.zip", "hello", "damaged"),
        ("a.xdf", "hello", "damaged"),
        ("a.set", "hello", "damaged"),
    ],
)
def test_bad_input_gets_one_line_that_names_it(tmp_path, name, content, cause):
    put(tmp_path, {} if content is None else {name: content})
    with pytest.raises(InputError, match=f"^{tmp_path / name}: .*{cause}[^\n]*; [^\n]+$"):
        open_recording(tmp_path / name)


def test_a_folder_is_one_recording_only_if_it_holds_one(tmp_path):
    with pytest.raises(InputError, match="holds no recording"):
        open_recording(tmp_path)
    write_edf(tmp_path / "a.edf", ("Cz", noise(2)))
    assert open_recording(tmp_path).duration == 2
    write_edf(tmp_path / "b.edf", ("Cz", noise(2)))
    with pytest.raises(InputError, match="2 recordings"):
        open_recording(tmp_path)
