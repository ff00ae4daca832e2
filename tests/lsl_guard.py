"""Keeps LSL on this machine, in a session of this process's own that its children share."""

import atexit
import os
import secrets
import tempfile
from pathlib import Path

SETTINGS = Path(__file__).with_name("lsl_api.cfg")


def confine(worker=0):
    """Call before liblsl is first used. Returns the session's name."""
    session = f"ictal-tests-{secrets.token_hex(4)}"
    text = SETTINGS.read_text().replace("ictal-tests", session).replace("17572", str(17572 + 100 * worker))
    handle, path = tempfile.mkstemp(".cfg", "lsl_api")
    with os.fdopen(handle, "w") as copy:
        copy.write(text)
    atexit.register(os.unlink, path)
    os.environ["LSLAPICFG"] = path
    return session


def is_confined(session):
    """Whether liblsl took those settings. Only an outlet tells its session, and opening one sends nothing."""
    import pylsl

    outlet = pylsl.StreamOutlet(pylsl.StreamInfo("guard", "guard", 1, 0, "string", "guard"))
    return outlet.get_info().session_id() == session
