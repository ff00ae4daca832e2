"""Lines for a person, on standard error. Imports nothing heavy, since every command starts with it."""

import codecs
import io
import logging
import os
import re
import shlex
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress

DEBUG_VARIABLE = "ICTAL_DEBUG"
"""Set by `--debug`, so that the processes which a command starts log too."""


def printable(text: str) -> str:
    """The text on one line, with anything that a terminal would obey written as an escape."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def aligned(rows: Sequence[Sequence[object]], *, right: Collection[int] = (), gap: int = 2) -> list[str]:
    """A line for each row, in columns that are never wrapped. Those numbered in `right` are flush right."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid, written = Table.grid(padding=(0, gap)), io.StringIO()
    for column in range(len(rows[0])):
        grid.add_column(justify="right" if column in right else "left", no_wrap=True)
    for row in rows:
        grid.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(file=written, width=100_000, color_system=None, force_jupyter=False).print(grid)
    return [line.rstrip() for line in written.getvalue().splitlines()]


def say(text: str) -> None:
    """Print a note. If nobody is there to read it, the work goes on."""
    with suppress(OSError):
        sys.stderr.write(printable(text) + "\n")
        sys.stderr.flush()


def complain(error: Exception | str) -> None:
    """Print the one line that tells what could not be done."""
    say("ictal: " + " ".join(line.strip() for line in str(error).splitlines()))


def log_if_debugging() -> None:
    """Show ictal's log, tracebacks and libraries' warnings on standard error, if `--debug` asked for that."""
    if os.environ.get(DEBUG_VARIABLE):
        # Other libraries' own debugging stays off, since it would quote URLs that hold secrets.
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"))
        for name in ("ictal", "py.warnings"):
            logging.getLogger(name).handlers = [handler]
            logging.getLogger(name).setLevel(logging.DEBUG)
        logging.captureWarnings(True)


def print_in_any_encoding() -> None:
    """On Windows a pipe has the system's code page, which may lack a µ. Such a character is spelled another way."""
    plain = {"µ": "u", "μ": "u", "×": "x", "−": "-", "–": "-", "±": "+-", "≥": ">=", "≤": "<=", "…": "..."}

    def respell(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        return "".join(plain.get(c) or ascii(c)[1:-1] for c in error.object[error.start : error.end]), error.end

    codecs.register_error("ictal", respell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="ictal")


def command_line(*words: object) -> str:
    """A command for the user to paste: into a POSIX shell or, on Windows, into cmd.exe or PowerShell."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    # Both keep or obey single quotes in their own ways, but take double ones, which no Windows path holds.
    quoted = ('"' + re.sub(r"(\\+)$", r"\1\1", str(word)).replace('"', '""') + '"' for word in words)
    return " ".join(word[1:-1] if re.fullmatch(r'"[\w.:/\\-]*[\w.]"', word) else word for word in quoted)
