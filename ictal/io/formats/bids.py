"""What BIDS says of a recording's channels, in the `_channels.tsv` beside it."""

import csv
from dataclasses import replace

from ictal.io import tables
from ictal.io.contents import Contents, Signal, known_kind
from ictal.io.stored import StoredFile


def channel_rows(table: StoredFile) -> dict[str, dict[str, str]]:
    """Each channel's cells by their headings."""
    lines = tables.read_text(table.open_bytes(), 1 << 22).splitlines()
    rows = csv.DictReader(lines, delimiter="\t", restval="", quoting=csv.QUOTE_NONE)
    return {row["name"]: row for row in rows if "name" in row}


def with_declared_types(contents: Contents, table: StoredFile) -> Contents:
    """An EDF or a BrainVision file has no field for a channel's type, or for its being bad."""
    rows = channel_rows(table)

    def declared(signal: Signal) -> Signal:
        row = rows.get(signal.label, {})
        if not tables.is_missing(kind := row.get("type", "").strip().lower()):
            signal = replace(signal, kind=known_kind(kind))
        if row.get("status", "").strip().lower() == "bad":
            signal = replace(signal, unusable=f"{table.filename} marks it as bad")
        return signal

    return replace(contents, signals=list(map(declared, contents.signals)))
