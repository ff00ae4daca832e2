"""`ictal streams`"""

from ictal.cli.reading import DEFAULT_OPTIONS, Reading
from ictal.console import printable, say
from ictal.detector.options import MontageChoice


def streams(*, montage: MontageChoice = "auto", reading: Reading = DEFAULT_OPTIONS) -> None:
    """List LSL streams, and how ictal would read each. It listens for a few seconds to measure amplitude and rate.

    Parameters
    ----------
    montage
        Which derivations to list, as for `ictal live`.
    """
    from ictal.stream.lsl.survey import survey

    reports = survey(reading, montage)
    if not reports:
        named = f" named {reading.stream!r}" if reading.stream else ""
        say(f"No LSL stream{named} answered. Check that the amplifier's app is streaming, and the firewall.")
    for report in reports:
        print(*map(printable, report), "", sep="\n")
