import os
import subprocess
import sys
from importlib.metadata import version

import pytest

import ictal
from ictal.cli import COMMANDS, main
from ictal.console import DEBUG_VARIABLE
from tests.patience import LONG_S


def test_help_lists_the_commands_and_imports_nothing_heavy():
    script = "import sys; from ictal.cli import main; main(['--help']); print(*sys.modules, file=sys.stderr)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert all(command in result.stdout for command in COMMANDS)
    assert not {"numpy", "numba", "scipy", "pylsl"} & set(result.stderr.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"Usage: ictal {command}" in (shown := capsys.readouterr().out) and "--debug" in shown


def test_version(capsys):
    assert main(["--version"]) == 0 and capsys.readouterr().out.strip() == version("ictal") == ictal.__version__


@pytest.mark.parametrize(
    ("call", "status", "words"),
    [
        ("dmeo", 2, "demo"),
        ("demo --spede 2", 2, "--spede"),
        ("demo --speed 0", 2, "above 0"),
        ("demo --speed nan", 2, "above 0"),
        ("demo --speed fast", 2, "or max"),
        ("demo --sensitivity extreme", 2, "normal"),
        ("demo --port 70000", 2, "--port"),
        ("demo --port 8751", 2, "--monitor"),
        ("replay night.edf --host 127.0.0.2", 2, "--monitor"),
        ("review nowhere", 1, "nowhere"),
        ("play", 2, "FILE"),
        ("demo --model nowhere.json", 1, "nowhere.json"),
        ("play nowhere.edf", 1, "nowhere.edf"),
    ],
)
def test_a_mistake_gets_one_line_and_its_status(call, status, words, capsys):
    assert main(call.split()) == status
    out, err = capsys.readouterr()
    assert out == "" and err.startswith("ictal: ") and err.count("\n") == 1 and words in err


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_reader_that_has_gone_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "ictal", "demo", "--json", "--model", "paper", "--speed", "max"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, timeout=LONG_S)
    os.close(writer)
    assert result.returncode == 141 and "Error" not in result.stderr


def test_debug_may_come_before_the_command(monkeypatch):
    monkeypatch.setenv(DEBUG_VARIABLE, "")
    monkeypatch.setattr("ictal.cli.log_if_debugging", lambda: None)
    assert main(["--debug", "play", "nowhere.edf"]) == 1 and os.environ[DEBUG_VARIABLE]


def test_debug_shows_where_an_error_came_from():
    command = [sys.executable, "-m", "ictal", "play", "nowhere.edf", "--debug"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and not result.stdout
    assert "Traceback" in result.stderr and "FileNotFoundError" in result.stderr
    assert result.stderr.splitlines()[-1].startswith("ictal: nowhere.edf")
