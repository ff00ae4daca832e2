"""The `--speed` option."""

import math
from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter, Token


def _speed(_: type, tokens: Sequence[Token]) -> float:
    text = tokens[0].value
    try:
        speed = math.inf if text.lower() == "max" else float(text)
    except ValueError:
        speed = math.nan
    if not speed > 0:
        raise ValueError("give a factor above 0, such as 1 for real time, or max.")
    return speed


def _show_speed(speed: float) -> str:
    return "max" if math.isinf(speed) else f"{speed:g}"


Speed = Annotated[float, Parameter(converter=_speed, show_default=_show_speed)]
"""Seconds of signal for each second; `max` is infinity."""
