"""How urgent each event is. Every route to a person, and the page, goes by this."""

from ictal import events
from ictal.events import Event

BLINDING = frozenset({"no_data", "gap", "bad_signal"})
"""Faults under which nothing is judged. One loss of the signal often raises several of them in turn."""
UNRESOLVED = frozenset({"evidence_lost", "prolonged"})
"""Faults that say that a seizure's alarm may never end by itself."""


def is_alarm(event: Event) -> bool:
    """Whether a person should go to the bed now."""
    match event:
        case events.SeizureStart() | events.SeizureOngoing() | events.HeartPause():
            return True
        case events.FaultStart():
            return event.kind in UNRESOLVED
        case events.HeartPauseEnd():
            return event.reason == "signal_lost"
    return False


def fault_group(kind: str) -> str:
    """Faults of one group are a single mishap to a person, until a window has been judged again."""
    return "signal" if kind in BLINDING else kind
