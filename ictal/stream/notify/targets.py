"""Each kind of route: a notification service, a command, a heartbeat."""

import os
import signal
import subprocess
from collections.abc import Sequence
from urllib.parse import urlsplit

from ictal.errors import InputError
from ictal.stream.notify.delivery import DeliveryError, Message, Route, labelled_json

RETRIES_S = (1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0, 60.0, 120.0, 300.0)
COMMAND_S = 30.0
HEARTBEAT_TIMEOUT_S = 10.0


def alarm_routes(notify: Sequence[str], on_alarm: str | None) -> list[Route]:
    """A route for each Apprise URL and one for the command. Raises InputError for a URL that Apprise cannot use."""
    chosen = [notify_route(url, number) for number, url in enumerate(notify, 1)]
    return [*chosen, command_route(on_alarm)] if on_alarm else chosen


def notify_route(url: str, number: int) -> Route:
    import apprise

    service = apprise.Apprise()
    if not service.add(url):
        raise InputError(
            f"--notify URL number {number} is not one that Apprise can use (it is not shown, as it may hold a secret); "
            "a web hook is json://HOST/PATH, and `apprise --details` lists the rest"
        )

    def send(message: Message) -> None:
        # Stating the format has Apprise escape the text for services that take HTML.
        if not service.notify(message.body, message.title, message.urgency, body_format=apprise.NotifyFormat.TEXT):
            raise DeliveryError("the service refused the message or could not be reached")

    name = f"--notify number {number} ({service[0].service_name})"
    return Route(f"notify_{number}", name, send, RETRIES_S, all_clears=True)


def command_route(command: str) -> Route:
    """The shell gets the user's own words and nothing else. A command is not tried twice: it may have done its work."""

    def send(message: Message) -> None:
        line = labelled_json(message.event, message.label) + "\n"
        # Its output joins our standard error, which keeps --json clean; its own session keeps Ctrl-C from it.
        with subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, stdout=2, start_new_session=True) as process:
            try:
                process.communicate(line.encode(), timeout=COMMAND_S)
            except subprocess.TimeoutExpired:
                if hasattr(os, "killpg"):
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
                raise DeliveryError(f"it was stopped after {COMMAND_S:g} s") from None
        if process.returncode:
            raise DeliveryError(f"its exit status was {process.returncode}")

    return Route("on_alarm", "the --on-alarm command", send)


def heartbeat_route(url: str) -> Route:
    import requests

    try:
        usable = urlsplit(url).scheme in ("http", "https") and bool(urlsplit(url).hostname)
    except ValueError:
        usable = False
    if not usable:
        raise InputError("--heartbeat is no web address; give one that begins with http:// or https://")

    def send(message: Message) -> None:
        with requests.get(url, timeout=HEARTBEAT_TIMEOUT_S, stream=True) as answer:
            if not answer.ok:
                raise DeliveryError(f"the server answered {answer.status_code}")

    return Route("heartbeat", "--heartbeat", send)
