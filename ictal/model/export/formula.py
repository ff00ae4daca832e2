"""The classifier as a formula to read."""

from ictal.model.export.preamble import Exportable, classifier_of, preamble
from ictal.model.export.simplify import number, signed, simplify, text_of

RAMP_LEGEND = "ramp(x, a, b) goes in a straight line from 0 at x = a to 1 at x = b, and is flat beyond."


def formula(model: Exportable, *, headed: bool = True) -> str:
    """The simplified log-odds, one addend a line, and the ranges within which the inputs are held."""
    first, *rest = simplify(classifier_of(model)).addends()
    addends = "".join(f"    {line}\n" for line in [f"  {text_of(first)}", *map(signed, rest)])
    legend = f"# {RAMP_LEGEND}\n" if "ramp(" in addends else ""
    ranges = "".join(
        f"#   {entry.name}: {number(entry.low)} to {number(entry.high)}\n"
        for entry in classifier_of(model).used_inputs().values()
    )
    heading = f"{preamble(model, '#')}\n" if headed else ""
    return (
        f"{heading}log_odds = (\n{addends})\n"
        "score = 1 / (1 + exp(-log_odds))\n\n"
        f"{legend}# Each input is first held within the range that it had in training:\n{ranges}"
    )
