import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.patience import LONG_S

MOCK = Path(__file__).with_name("mock_amplifier.py")


@contextmanager
def mock_amplifiers():
    """Gives a function that starts amplifiers, set up as in mock_amplifier.py, in a new process, and returns it."""
    processes = []

    def start(*settings):
        command = [sys.executable, MOCK, json.dumps(settings)]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        processes.append(process)
        assert process.stdout.readline() == b"ready\n"
        return process

    try:
        yield start
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def subscribe(lsl, name):
    [found] = lsl.resolve_byprop("name", name, timeout=LONG_S)
    inlet = lsl.StreamInlet(found, recover=False)
    inlet.open_stream(LONG_S)
    return inlet
