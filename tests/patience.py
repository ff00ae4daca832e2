"""No test may depend on how fast the machine is. Limits are there only to end one that has failed."""

import sys
import time

LONG_S = 200

SIGNAL_STEPS = ("SUMMARY_BY", "ABANDON_BY", "FILES_BY", "SINKS_BY", "LAST_WORD_BY")
LIMITS = (
    *(f"ictal.session.session.{step}" for step in SIGNAL_STEPS),
    "ictal.session.live._STOP_S",
    "ictal.session.live._SLOW_START_S",
    "ictal.ecg.sidecar.SLOW_S",
    "ictal.ecg.sidecar.PATIENCE_S",
    "ictal.ecg.sidecar.PARTING_S",
    "ictal.monitor.server._GOODBYE_S",
    "ictal.monitor.review.viewer._PATIENCE_S",
    "ictal.stream.notify.delivery.SLOW_S",
    "ictal.stream.notify.delivery.DEADLINE_S",
    "ictal.stream.notify.dispatcher.FAREWELL_S",
    "ictal.stream.notify.targets.HEARTBEAT_TIMEOUT_S",
    "ictal.stream.terminal._STALLED_S",
    "ictal.monitor.ward._CALL_S",
    "apprise.URLBase.socket_connect_timeout",
    "apprise.URLBase.socket_read_timeout",
)
"""Where ictal gives up on something slow. Each is `LONG_S` in the tests, but for one that means it to run out."""

PATIENT_ICTAL = [
    sys.executable,
    "-c",
    f"""
import sys
from ictal.cli import main
from ictal.session import session
from ictal.stream.lsl import inlet
vars(session).update(dict.fromkeys({SIGNAL_STEPS}, {LONG_S}))
inlet.ANSWER_S = {LONG_S}
sys.exit(main())
""",
]
"""The `ictal` command, with time to reach an amplifier and to finish after a signal."""


def eventually(condition):
    deadline = time.monotonic() + LONG_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result
