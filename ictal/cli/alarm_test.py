"""`ictal live --test-alarm`"""

import json
import sys
from concurrent.futures import wait
from dataclasses import replace
from datetime import UTC, datetime

from ictal.console import printable
from ictal.errors import InputError
from ictal.events import Note
from ictal.session.options import WatchOptions
from ictal.stream.notify.delivery import Failure
from ictal.stream.notify.messages import compose
from ictal.stream.notify.targets import alarm_routes, heartbeat_route

READER_WAIT_S = 5.0


class AlarmTest(Note):
    event = "test_alarm"


def send_test_alarm(options: WatchOptions, heartbeat: str | None) -> int:
    """Try each route once, all at the same time and as loudly as a seizure would, and print how each did."""
    routes = alarm_routes(options.notify, options.on_alarm) + ([heartbeat_route(heartbeat)] if heartbeat else [])
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    event = AlarmTest(source="ictal", time=0.0, utc=now, message="This is a test of the alarm. There is no seizure")
    attempts = [route.begin(replace(compose(event, options.label), alarm=True)) for route in routes]
    results: dict[str, tuple[bool, str]] = {}
    if sys.stderr.isatty():
        print("\a", end="", file=sys.stderr, flush=True)
        results["bell"] = True, "the terminal's bell was rung"
    if options.publish:
        results["publish"] = True, _publish(event, options.label)
    wait(attempts, max((route.patience for route in routes), default=0))
    for route, attempt in zip(routes, attempts, strict=True):
        failure = attempt.result() if attempt.done() else Failure(route.overdue)
        results[route.kind] = not failure, failure.text if failure else f"{route.name} works"
    if not results:
        raise InputError("no alarm would reach anyone: give --notify, --on-alarm or --publish, or run in a terminal")
    for kind, (works, message) in results.items():
        fields = {**event.to_dict(), "route": kind, "ok": works, "message": message}
        print(json.dumps(fields) if options.json else printable(f"{'ok    ' if works else 'FAILED'}  {message}"))
    if failed := [message for works, message in results.values() if not works]:
        raise InputError(f"{'; '.join(failed)}; put that right before the night")
    return 0


def _publish(event: AlarmTest, label: str) -> str:
    from ictal.stream.lsl.outlets import Publisher

    publisher = Publisher(label)
    heard = publisher.wait_for_reader(READER_WAIT_S)
    publisher.on_event(event)
    publisher.close()
    return "the LSL marker was sent" + ("" if heard else f", but no reader subscribed within {READER_WAIT_S:g} s")
