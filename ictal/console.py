"""Lines for a person, on standard error. Imports nothing heavy, since every command starts with it."""

import sys
from contextlib import suppress


def printable(text: str) -> str:
    """The text on one line, with anything that a terminal would obey written as an escape."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(text: str) -> None:
    """Print a note. If nobody is there to read it, the work goes on."""
    with suppress(OSError):
        sys.stderr.write(printable(text) + "\n")
        sys.stderr.flush()


def complain(error: Exception | str) -> None:
    """Print the one line that tells what could not be done."""
    say("ictal: " + " ".join(line.strip() for line in str(error).splitlines()))
