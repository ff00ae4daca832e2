"""The ways by which an alarm reaches someone who is not at the screen."""

from collections.abc import Sequence

from ictal.sink import Sink
from ictal.stream.routes.delivery import Route
from ictal.stream.routes.dispatcher import Dispatcher
from ictal.stream.routes.targets import command_route, notify_route


def alarm_routes(notify: Sequence[str] = (), on_alarm: str | None = None) -> list[Route]:
    """A route for each Apprise URL and one for the command. Raises InputError for a URL that Apprise cannot use."""
    chosen = [notify_route(url, number) for number, url in enumerate(notify, 1)]
    return [*chosen, command_route(on_alarm)] if on_alarm else chosen


def routes(*, notify: Sequence[str] = (), on_alarm: str | None = None, label: str = "") -> list[Sink]:
    return [Dispatcher(alarm_routes(notify, on_alarm), label)]
