import os
import stat
from pathlib import Path

import pytest

from ictal.disk import InUseError, Output, rewriting
from ictal.errors import InputError

REPORT = Output("a report", rb"made by ictal")


def save(path, text="made by ictal"):
    with REPORT.writing(path) as draft:
        draft.write_text(text)


def test_an_output_replaces_only_its_own_kind(tmp_path):
    save(tmp_path / "new/a.html")
    save(tmp_path / "new/a.html", "again made by ictal")
    (tmp_path / "notes.html").write_text("mine")
    for taken in ("notes.html", "new"):
        with pytest.raises(InputError, match="is not a report that ictal wrote"):
            save(tmp_path / taken)
    assert (tmp_path / "notes.html").read_text() == "mine"
    assert [path.read_text() for path in (tmp_path / "new").iterdir()] == ["again made by ictal"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_only_the_owner_can_read_an_output(tmp_path):
    save(tmp_path / "new/a.html")
    assert [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("new", "new/a.html")] == [0o700, 0o600]


def test_a_write_that_fails_leaves_the_old_file_alone(tmp_path):
    save(tmp_path / "a.html")
    with pytest.raises(ZeroDivisionError), rewriting(tmp_path / "a.html") as draft:
        draft.write_text(str(1 / 0))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["made by ictal"]


def hold_open(monkeypatch, held):
    """Do as Windows does with a file that another program has open."""

    def guarded(act):
        def method(path, *arguments, **keywords):
            if held in (path, *arguments):
                error = PermissionError(13, "Access is denied")
                error.winerror = 5
                raise error
            return act(path, *arguments, **keywords)

        return method

    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, guarded(getattr(Path, name)))


def test_a_file_that_is_open_elsewhere_is_said_to_be(tmp_path, monkeypatch):
    save(tmp_path / "a.html")
    hold_open(monkeypatch, tmp_path / "a.html")
    with pytest.raises(InUseError, match="open in another program"):
        save(tmp_path / "a.html")
    assert [path.name for path in tmp_path.iterdir()] == ["a.html"]
