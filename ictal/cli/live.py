"""`ictal live`"""

import os
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import App, ArgumentCollection, CycloptsError
from cyclopts.config import Dict
from platformdirs import user_config_path

from ictal.cli import COMMANDS
from ictal.cli.reading import DEFAULT_OPTIONS, Reading
from ictal.console import say
from ictal.errors import InputError, UsageError
from ictal.session.options import DEFAULT_WATCH, WatchOptions

if TYPE_CHECKING:
    from ictal.session.live import BedSettings


def _read_toml(path: Path) -> dict[str, Any]:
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
    return settings


def _read_settings(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Fill in whatever the command line left open from the settings file. No route of the file is dropped unsaid."""
    named = arguments["--config"].tokens
    path = Path(named[0].value) if named else user_config_path("ictal", appauthor=False) / "live.toml"
    if not named and not path.exists():
        return
    settings = _read_toml(path)
    if given := arguments["--notify"].tokens:
        urls = settings.pop("notify", [])
        more = dict.fromkeys(map(str, urls if isinstance(urls, list) else [urls]))
        given += [given[0].evolve(value=url) for url in more if url not in {token.value for token in given}]
    for key in ("on-alarm", "heartbeat"):
        if settings.get(key) and any(token.value != settings[key] for token in arguments[f"--{key}"].tokens):
            say(f"--{key} replaces the one in {path}, which is not used in this run")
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
    from ictal.session.live import BedSettings, watch_amplifier

    bed = BedSettings(reading, options, duration, record, heartbeat)
    if test_alarm:
        from ictal.cli.alarm_test import send_test_alarm

        return send_test_alarm(options, heartbeat)
    watch_amplifier(bed)
    return 0


def settings_in(path: Path) -> "BedSettings":
    """What `ictal live PATH --monitor` would be told. A bed with no label is called after its file."""
    from ictal.session.live import BedSettings

    try:
        _, bound, _ = live.parse_args(
            [f"--config={path}", "--monitor"], print_error=False, exit_on_error=False, help_on_error=False
        )
        bound.apply_defaults()
        bed = BedSettings(**{name: bound.arguments[name] for name in BedSettings.__dataclass_fields__})
    except (CycloptsError, UsageError) as error:
        raise InputError(f"{path}: {error}") from None
    return replace(bed, options=replace(bed.options, label=bed.options.label or path.stem))
