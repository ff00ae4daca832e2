"""The command line. Each command is the function NAME of `cli/NAME.py`, imported only when it is called."""

import errno
import gc
import logging
import os
import platform
import sys
import warnings
from collections.abc import Sequence
from itertools import takewhile

import ictal
from ictal.console import DEBUG_VARIABLE, complain, log_if_debugging, print_in_any_encoding
from ictal.errors import InputError, UsageError
from ictal.session import stopping

COMMANDS = {
    "demo": "Watch simulated EEG with a seizure in it. Start here.",
    "live": "Watch an LSL amplifier.",
    "ward": "Keep several beds watched, on one page.",
    "replay": "Run recordings through the detector.",
    "review": "Go through every alarm in one queue, correct the seizures, and add those that were missed.",
    "play": "Serve a recording as an LSL amplifier.",
    "streams": "List LSL streams, and how ictal would read each.",
    "train": "Evolve a classifier from annotated recordings or labelled segments.",
    "evaluate": "Score a detector, list its errors, or compare several.",
    "export": "Write a classifier as a formula, a picture, Python or C.",
    "denoise": "Clean the ECG channels of a recording, or of a folder of them.",
}

# As a shell reports a process that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
PIPE_CLOSED = 141

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # At Python's 700, importing numba and SciPy sets off hundreds.

logger = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. With no `argv`, this is the process's entry point."""
    if argv is not None:
        return _run(argv)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # It was closed when the process began.
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w"))
    print_in_any_encoding()
    if not sys.warnoptions and "--debug" not in sys.argv:
        warnings.simplefilter("ignore")  # Those of libraries are for developers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin on the cores that ictal's own need.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = _run(sys.argv[1:])
    if stopping.was_signalled():
        os._exit(status)  # All is written, and a normal exit would wait for any thread that is stuck.
    _discard_unwritable_output()
    gc.freeze()  # so that the exit does not search all that was imported for cycles
    return status


def _run(argv: Sequence[str]) -> int:
    try:
        with stopping.interrupting():
            return _dispatch(_without_debug(argv)) or 0
    except InputError as error:
        logger.debug("The command failed", exc_info=True)
        complain(error)
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        return PIPE_CLOSED
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename:  # its broken pipe
            return PIPE_CLOSED
        logger.debug("The command failed", exc_info=True)
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED


def _without_debug(argv: Sequence[str]) -> list[str]:
    """Act on `--debug`, which every command takes, and return the other arguments."""
    options = list(takewhile(lambda word: word != "--", argv))
    if "--debug" in options:
        os.environ[DEBUG_VARIABLE] = "1"
    log_if_debugging()
    if logger.isEnabledFor(logging.DEBUG):
        logger.debug("ictal %s, Python %s, %s", ictal.__version__, platform.python_version(), platform.platform())
    return [*(word for word in options if word != "--debug"), *argv[len(options) :]]


def _dispatch(argv: Sequence[str]) -> int | None:
    from cyclopts import App, CycloptsError, Parameter  # Here, Ctrl-C is already handled.

    app = App(
        name="ictal",
        help="A streaming seizure detector for EEG.",
        help_epilogue="Every command takes --debug, which logs what happens, with tracebacks.",
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
    )
    for order, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"ictal.cli.{name}:{name}", name=name, help=summary, sort_key=order)
    try:
        status: int | None = app(list(argv))
    except CycloptsError as error:
        command = f"ictal {argv[0]}" if argv and argv[0] in COMMANDS else "ictal"
        raise UsageError(f"{error} See `{command} --help`.") from None
    return status


def _discard_unwritable_output() -> None:
    """Python flushes once more as it exits, and would print a traceback if the reader has gone."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
