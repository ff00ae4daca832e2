"""Times as text."""

import math
from datetime import datetime


def elapsed_text(seconds: float) -> str:
    """A moment of a recording, such as 0:01:12."""
    minutes, second = divmod(int(max(seconds, 0)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


def duration_text(seconds: float) -> str:
    """A length of time, such as 23.6 s, 2 min 05 s or 1 h 02 min."""
    if round(seconds, 1) < 60:
        return f"{round(seconds, 1):g} s"
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes} min {second:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


def local(moment: datetime) -> datetime:
    """In this machine's zone, unless the clock has none, as an EDF's has not."""
    try:
        return moment.astimezone() if moment.tzinfo else moment
    except (OSError, OverflowError):  # Windows knows no zone before 1970, where anonymised dates often lie.
        return moment.astimezone(datetime.now().astimezone().tzinfo)


def time_of_day_text(moment: datetime) -> str:
    """Such as 23:58:04."""
    return f"{local(moment):%H:%M:%S}"


def file_name_text(seconds: float) -> str:
    """A moment of a recording as part of a file's name, such as 01h02m03s."""
    return "{:0>2}h{}m{}s".format(*elapsed_text(seconds).split(":"))


def tick_step(least: float) -> float:
    """The first round length of time, in seconds, that is at least `least`: the distance between an axis's ticks."""
    steps = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 21600, 43200, 86400)
    return next((step for step in steps if step >= least), math.ceil(least / 86400) * 86400)
