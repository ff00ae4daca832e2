"""Each kind of route: a notification service, a command, a heartbeat."""

import logging
import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Self
from urllib.parse import urlsplit

import psutil

from ictal.errors import InputError
from ictal.stream.bed import digest
from ictal.stream.notify.delivery import DeliveryError, RefusalError, Route
from ictal.stream.notify.messages import Message

COMMAND_S = 30.0
HEARTBEAT_TIMEOUT_S = 10.0

_HIGHEST = {
    "priority=max": "ntfy fcm",
    "priority=emergency": "pover prowl growl join psafer dapnet wirepusher",
    "priority=10": "gotify",
    "priority=5": "spush",
    "priority=2": "nowlark lauther",
    "priority=1": "opsgenie jira",
    "priority=P1": "squadcast amonit",
    "priority=high": "smseagle gorush firehydrant ilert anypush beepo exotel",
    "priority=urgent": "gatewayapi pinglet",
    "priority=critical": "lametric youlmk",
    "priority=now": "vikunja",
    "level=critical": "bark pushward opush",
    "severity=critical": "pagerduty opsimate",
    "urgency=critical": "pagertree",
    "urgency=time_sensitive": "trigv",
    "critical=yes": "signalgrid",
    "urgent=yes": "notifyapp hook2push",
}
"""The parameter of an Apprise URL that asks for the highest priority, and the schemes of the services that take it."""
_HIGH = {"priority=high": "ntfy gotify pover prowl growl join psafer", "level=timeSensitive": "bark"}
"""Likewise for a fault, which must not sound like an all-clear either."""
_TRY_LATER = (408, 425, 429)
_LISTENER: ContextVar[object] = ContextVar("listener")


class _HttpStatus(logging.Handler):
    """The status of this try's failed request, which Apprise tells only to its log."""

    status: int | None = None

    def __enter__(self) -> Self:
        _LISTENER.set(self)
        logging.getLogger("apprise").addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("apprise").removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if _LISTENER.get(None) is self and (found := re.search(r"error=([45]\d\d)\b", record.getMessage())):
            self.status = int(found[1])


def alarm_routes(notify: Sequence[str], on_alarm: str | None) -> list[Route]:
    """A route for each Apprise URL and one for the command. Raises InputError for a URL that Apprise cannot use."""
    chosen = [notify_route(url, number) for number, url in enumerate(notify, 1)]
    return [*chosen, command_route(on_alarm)] if on_alarm else chosen


def notify_route(url: str, number: int) -> Route:
    import apprise

    if not (services := apprise_for(url, {})):
        _require_packages(url, number)
        raise InputError(
            f"--notify URL number {number} is not one that Apprise can use (it is not shown, as it may hold a secret); "
            "a web hook is json://HOST/PATH, and `apprise --details` lists the rest"
        )

    def send(message: Message) -> None:
        # Each try has its own, since one that hung may still be using the last.
        sender = apprise_for(url, _HIGHEST if message.alarm else _HIGH if message.tone == "warning" else {})
        # Stating the format has Apprise escape the text for services that take HTML.
        with _HttpStatus() as answer:
            if sender.notify(message.body, message.title, message.tone, body_format=apprise.NotifyFormat.TEXT):
                return
        if not answer.status:
            raise DeliveryError("the service refused the message or could not be reached")
        refused = answer.status < 500 and answer.status not in _TRY_LATER
        raise (RefusalError if refused else DeliveryError)(f"the service answered {answer.status}")

    name = f"--notify number {number} ({services[0].service_name})"
    return Route(f"notify_{number}", name, send, retries=True, all_clears=True, key=digest(url))


def _require_packages(url: str, number: int) -> None:
    """Apprise turns off a service, such as MQTT, whose library is not installed, and then only refuses its URLs."""
    import apprise

    scheme = url.strip().partition(":")[0].lower()
    for service in apprise.Apprise().details(show_requirements=True, show_disabled=True)["schemas"]:
        schemes = (*(service["protocols"] or ()), *(service["secure_protocols"] or ()))
        if scheme in schemes and not service["enabled"] and (packages := service["requirements"]["packages_required"]):
            needs = f"{service['service_name']}, which needs {' and '.join(packages)}"
            raise InputError(f"--notify URL number {number} is for {needs}; install that beside ictal")


def apprise_for(url: str, priorities: dict[str, str] = _HIGHEST) -> Any:
    """An Apprise for the URL, or None. It asks for one of these priorities, unless the URL itself names one."""
    import apprise

    asset = apprise.AppriseAsset(async_mode=False)  # A thread of its own that hung would keep the process from exiting.
    plain, raised = apprise.Apprise(asset=asset), apprise.Apprise(asset=asset)
    if not plain.add(url):
        return None
    service: Any
    for service in plain:
        scheme, full = service.url().partition(":")[0], url.strip() if len(plain) == 1 else service.url()
        wanted = next((key for key, known in priorities.items() if {scheme, scheme[:-1]} & {*known.split()}), "")
        named = any(f"{mark}{wanted.partition('=')[0]}=" in url.lower() for mark in "?&")
        if not wanted or named or not raised.add(f"{full}{'&' if '?' in full else '?'}{wanted}"):
            raised.add(service)
    return raised


def command_route(command: str) -> Route:
    """The shell gets the user's own words and nothing else. A command is not tried twice: it may have done its work."""

    def send(message: Message) -> None:
        # Its output joins our standard error, which keeps --json clean.
        with subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, stdout=2, **apart()) as process:
            try:
                process.communicate(f"{message.line}\n".encode(), timeout=COMMAND_S)
            except subprocess.TimeoutExpired:
                kill_with_children(process.pid)
                raise DeliveryError(f"it was stopped after {COMMAND_S:g} s") from None
        if process.returncode:
            raise DeliveryError(f"its exit status was {process.returncode}")

    return Route("on_alarm", "the --on-alarm command", send, deadline=COMMAND_S + 5)


def apart() -> dict[str, Any]:
    """The arguments of `Popen` that keep the terminal's Ctrl-C from a process."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def kill_with_children(pid: int) -> None:
    """For a child that was started `apart`, and has not been waited for."""
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.Error):
                process.kill()
    if hasattr(os, "killpg"):  # Its group also has the processes whose own parent has ended.
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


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
