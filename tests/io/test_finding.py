import gc
import gzip
import io
import lzma
import pickle
import zipfile

import edfio
import mne
import numpy as np
import pytest

from ictal.errors import InputError
from ictal.io.finding import find_recordings, open_recording, parts_of
from ictal.io.formats.edf import reading
from tests.io.builders import noise, read, write_edf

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
    assert told == [
        "./data/derivatives: passed over, as BIDS keeps its recordings elsewhere",
        "./data/x.txt: passed over, as it does not look like a table of samples",
    ]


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


def zipped(path, folder):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder))
    return path


def test_every_file_of_a_folder_is_read_or_named(tmp_path):
    plain = write_edf(tmp_path / "in/night4.edf", ("Cz", noise(80)))
    folder = zipped(tmp_path / "in/night4.zip", write_edf(tmp_path / "to zip/a.edf", ("Cz", noise(80))).parent).parent
    table = "Sampling rate: 128 Hz\nCz\n" + "".join(f"{value}\n" for value in noise(80))
    put(folder, {"patient3_seizures.csv": table, "records_bed3.txt": table, "night3.TRC": "x", "all.7z": "x"})
    put(folder, {"night5.new": "x" * 20_000, "small.new": "x", "night4.side": "x" * 20_000, "photo.JPG": "x" * 20_000})
    (folder / "night2.edf.gz").write_bytes(gzip.compress(plain.read_bytes()))
    (folder / "night6.csv.xz").write_bytes(lzma.compress(table.encode()))
    (folder / "night7.000").write_bytes(plain.read_bytes())
    (folder / "night9.txt").write_text(table, "utf-16")
    (folder / "night8.edf").symlink_to("never fetched")
    told, outcomes = [], {}
    for file in find_recordings([folder], told.append):
        try:
            np.testing.assert_allclose(file.open().read(70, 71).samples[0], noise(80)[70 * 128 : 71 * 128], atol=0.01)
        except InputError as error:
            outcomes[file.filename.name] = str(error).split(": ")[1].split(";")[0]
        else:
            outcomes[file.filename.name] = "read"
    names = "a.edf night2.edf.gz night4.edf night6.csv.xz night7.000 patient3_seizures.csv records_bed3.txt"
    assert outcomes == dict.fromkeys(names.split(), "read") | {
        "all.7z": "ictal does not open .7z archives",
        "night3.TRC": "ictal does not read Micromed files",
        "night5.new": "it is in no format that ictal reads",
        "night9.txt": "it is not UTF-8 text",
        "night8.edf": "No such file or directory",
    }
    passed_over = [folder / "night4.side", folder / "small.new"]
    assert told == [f"{path}: passed over, as it is in no format that ictal reads" for path in passed_over]


def test_a_zipped_recording_finds_its_parts_under_any_names(tmp_path, monkeypatch):
    folder = tmp_path / "data/sub-1"
    folder.mkdir(parents=True)
    raw = mne.io.RawArray([noise(10) / 1e6], mne.create_info(["C3"], 128, "eeg"), verbose="error")
    raw.export(folder / "old.vhdr", verbose="error")
    (folder / "old.vhdr").rename(folder / "new.vhdr")
    (file,) = find_recordings([folder])
    assert [part.name for part in parts_of(file)] == ["new.vhdr", "old.eeg", "old.vmrk"]
    assert find_recordings([folder / "old.eeg"])[0].path == file.path

    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    archive = zipped(tmp_path / "all.zip", folder.parent)
    for name in (archive, archive / "sub-1/new.vhdr"):
        recording, samples = read(name)
        assert recording.layout.source == str(archive / "sub-1/new.vhdr")
        np.testing.assert_allclose(samples[0], noise(10), atol=0.01)
    del recording
    gc.collect()
    assert not list(scratch.iterdir())


def test_no_name_in_a_zip_leads_out_of_it(tmp_path):
    content = write_edf(tmp_path / "a.edf", ("Cz", noise(2))).read_bytes()
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("../b.edf", "/c.edf", "d\\e.edf"):
            archive.writestr(name, content)
    files = find_recordings([tmp_path / "a.zip"])
    assert [file.location.relative_to(file.path).as_posix() for file in files] == ["b.edf", "c.edf", "d/e.edf"]
    assert [file.open().duration for file in files] == [2, 2, 2]


def test_a_pattern_is_expanded_where_the_shell_has_not(tmp_path):
    for name in ("a.edf", "b.edf", "c.rec"):
        write_edf(tmp_path / "bed [1]" / name, ("Cz", noise(2)))
    assert [file.path.name for file in find_recordings([tmp_path / "bed [1]/*.edf"])] == ["a.edf", "b.edf"]
    with pytest.raises(InputError, match="no file matches"):
        find_recordings([tmp_path / "*.bdf"])


@pytest.mark.parametrize(
    ("where", "error", "expected", "cause"),
    [
        ((reading, "_notes"), KeyError("ours"), KeyError, "ours"),
        ((edfio, "read_edf"), ModuleNotFoundError("No module named 'x'"), InputError, "package .* is missing .*'x'"),
    ],
)
def test_only_a_file_is_ever_called_damaged(tmp_path, monkeypatch, where, error, expected, cause):
    def fail(*_, **__):
        raise error

    path = write_edf(tmp_path / "a.edf", ("Cz", noise(2)))
    monkeypatch.setattr(*where, fail)
    with pytest.raises(expected, match=cause):
        open_recording(path)


def test_bids_declares_types_and_bad_channels(tmp_path):
    path = write_edf(tmp_path / "sub-1_eeg.edf", *((label, noise(2)) for label in ("C3", "C4", "Cz", "X9", "Pz")))
    rows = ["name\ttype\tstatus", "C3\tEEG\tgood", "C4\tEEG\tbad", "X9\tECG\tn/a", "Pz\tAUDIO\tgood"]
    (tmp_path / "sub-1_channels.tsv").write_text("\n".join(rows))
    assert [c.role for c in open_recording(path).layout.channels] == ["eeg", "other", "eeg", "ecg", "other"]


def test_what_may_be_eeg_is_named_even_beside_a_recording_of_its_name(tmp_path):
    row = ",".join(["1.5"] * 3000) + "\n"
    put(tmp_path, {"a.edf": "", "a.sig": "x" * 20000, "a.cmt": "x", "b.edf.part": "", "by-row.csv": row * 2})
    notes = []
    assert [file.path.name for file in find_recordings([tmp_path], notes.append)] == ["a.edf", "by-row.csv"]
    assert [note.split(": ")[0] for note in notes] == [str(tmp_path / name) for name in ("a.sig", "b.edf.part")]
