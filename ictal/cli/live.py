"""`ictal live`"""

import math
import os
import tomllib
from pathlib import Path

from cyclopts import App, ArgumentCollection, CycloptsError
from cyclopts.config import Dict
from platformdirs import user_config_path

from ictal.cli import COMMANDS
from ictal.cli.reading import DEFAULT_OPTIONS, Reading
from ictal.console import say
from ictal.errors import InputError, UsageError
from ictal.session.options import DEFAULT_WATCH, WatchOptions
from ictal.session.session import watch


def _read_settings(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Fill in whatever the command line left open from the settings file."""
    named = arguments["--config"].tokens
    path = Path(named[0].value) if named else user_config_path("ictal") / "live.toml"
    if not named and not path.exists():
        return
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f'{path} is not TOML in UTF-8 ({error}); a line looks like: label = "Bed 3"') from None
    if once := settings.keys() & {"config", "test-alarm", "test_alarm"}:
        raise InputError(f"{path}: {min(once)} belongs on the command line; take it out of the file")
    for key, value in settings.items():
        if isinstance(value, dict) or key in COMMANDS:  # Cyclopts would pass over it, as meant for another command.
            raise InputError(f"{path}: {key} is no option; write those of `ictal live --help`, under no [heading]")
    settings = {key.replace("_", "-"): value for key, value in settings.items()}
    for key in settings.keys() & {"out", "model"}:  # No shell has seen them.
        settings[key] = os.path.expanduser(str(settings[key]))  # noqa: PTH111 - a model's name is no path
    try:
        Dict(settings, source=str(path), use_commands_as_keys=False)(app, commands, arguments)
    except CycloptsError as error:
        raise InputError(f"{error} The file's keys are the options of `ictal live --help`.") from None
    if not named:
        say(f"Using the settings in {path}")


live = App(config=_read_settings)


@live.default
def _live(
    config: Path | None = None,
    *,
    reading: Reading = DEFAULT_OPTIONS,
    duration: float | None = None,
    record: bool = False,
    heartbeat: str | None = None,
    test_alarm: bool = False,
    options: WatchOptions = DEFAULT_WATCH,
) -> int:
    """Watch an LSL amplifier. It waits for one to appear, and finds it again whenever it is lost.

    Parameters
    ----------
    config
        A TOML file of these options. The default is ictal/live.toml in your configuration folder, if it is there.
    duration
        Stop after this many seconds. The default is to go on until Ctrl-C.
    record
        Keep the whole signal as XDF.
    heartbeat
        A web address to fetch every 15 s while the detector is alive.
    test_alarm
        Send a test along every route, say how each did, and stop.
    """
    if duration is not None and not duration > 0:
        raise UsageError(f"--duration {duration:g} is no length of time; give seconds above 0")
    if test_alarm:
        from ictal.cli.alarm_test import rehearse

        return rehearse(options, heartbeat)

    from ictal.sink import Sink
    from ictal.stream.lsl.source import LiveSource
    from ictal.stream.lsl.table import Announcer
    from ictal.stream.notify.liveness import Heartbeat, Watchdog
    from ictal.stream.notify.targets import heartbeat_route

    source = LiveSource(reading, duration or math.inf)
    sinks: list[Sink] = [Announcer(lambda: source.intake.probe, options.detection.montage)]
    if heartbeat:
        sinks.append(Heartbeat(heartbeat_route(heartbeat)))
    if address := os.environ.get("NOTIFY_SOCKET"):
        sinks.append(Watchdog(address))
    summary = watch(iter(source), options, name=source.intake.name, live=True, record=record, sinks=sinks)
    if source.ran_out and not summary.channels:
        wanted = f"the stream {reading.stream!r}" if reading.stream else "any amplifier"
        raise InputError(f"no samples came from {wanted} in {duration:g} s; `ictal streams` shows what can be reached")
    return 0
