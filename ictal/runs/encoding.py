"""Events as JSON lines, the same on standard output and on disk."""

import json

import msgspec

from ictal.events import Event


def to_json(event: Event) -> str:
    return json.dumps(event.to_dict(), default=lambda number: number.item())


def from_json(line: bytes) -> Event:
    """Raises ValueError for a line that is no event."""
    kinds = {kind.event: kind for kind in Event.__subclasses__()}
    fields = json.loads(line)
    try:
        return msgspec.convert(fields, kinds[fields["event"]])
    except (KeyError, TypeError, msgspec.ValidationError) as error:
        raise ValueError(f"not an event: {error}") from None
