"""What differs on Windows, as far as any system can stand in for it: by its encodings, its errors and its quoting."""

import os
import shlex
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from ictal.console import command_line
from ictal.times import local


def test_a_pipe_in_a_code_page_without_a_micro_sign_still_gets_the_line():
    program = "import ictal.cli as c; c._run = lambda _: print('5 \\xb5V, \\u8133, \\U0001f9e0') or 0; c.main()"
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONIOENCODING": "cp932"})
    assert printed.decode("cp932").strip() == "5 uV, 脳, \\U0001f9e0"


def test_a_date_before_1970_has_a_local_time():
    class OnWindows(datetime):
        def astimezone(self, zone=None):
            if zone is None:
                raise OSError(22, "Invalid argument")
            return super().astimezone(zone)

    assert local(OnWindows(1925, 5, 1, 12, tzinfo=UTC)) == datetime(1925, 5, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("path", "quoted"),
    [
        (r"C:\runs\night-1", r"C:\runs\night-1"),
        (r"D:\Bed 3\O'Neil & co", '"D:\\Bed 3\\O\'Neil & co"'),
        ("D:\\Bed 3\\", '"D:\\Bed 3\\\\"'),
    ],
)
def test_a_printed_command_is_quoted_for_the_users_shell(monkeypatch, path, quoted):
    monkeypatch.setattr(sys, "platform", "linux")
    assert shlex.split(command_line("ictal", "review", path)) == ["ictal", "review", path]
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line("ictal", "review", path) == f"ictal review {quoted}"
