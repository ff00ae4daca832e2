"""The tables beside a cleaned recording. They say what an EDF cannot: channel types and seizures."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from ictal.channels.roles import assign_roles, channels_of, type_of
from ictal.disk import rewriting, writing
from ictal.errors import InputError
from ictal.io.contents import known_kind
from ictal.io.formats.bids import channel_rows
from ictal.io.formats.edf.writing import written_label
from ictal.io.recording import Recording, RecordingFile, named_errors
from ictal.signals import Role

_LARGEST_BYTES = 65 << 20


class SideTables:
    """The tables of one cleaned recording.

    A copied table cannot bear a mark of ictal's, so the recording's header holds a digest of each. By that a later run
    knows which it may replace, and leaves alone one that the user has edited.
    """

    def __init__(self, target: Path, source: RecordingFile) -> None:
        self._folder, self._stem = target.parent, _file(target).stem
        self._tables: dict[Path, bytes] = {}
        # Under the source's own name and in its folder, the tables there are the source's, and must stay as they are.
        self._is_shared = (
            not source.members
            and self._folder.resolve() == source.path.parent.resolve()
            and self._stem.casefold() == source.stem.casefold()
        )
        earlier: set[str] = set()
        for path in filter(Path.is_file, (target.with_suffix(suffix) for suffix in {target.suffix, ".bdf"})):
            with named_errors(path):
                earlier.update(_file(path).purpose()[1:])
        beside = (path for path in (self._folder.iterdir() if earlier else ()) if path.name.startswith(self._stem))
        self._ours = [path for path in beside if _digest(path, _content(path)) in earlier]

    def add(self, table: tuple[str, bytes] | None) -> None:
        """A table is the end of its name, and its content."""
        if table and not self._is_shared:
            path = self._folder / f"{self._stem}{table[0]}"
            if path in self._ours or _content(path) != table[1]:
                self._tables[path] = table[1]

    @property
    def digests(self) -> list[str]:
        return [_digest(path, content) for path, content in self._tables.items()]

    def check(self) -> None:
        for path in self._tables:
            if path.exists() and path not in self._ours:
                raise InputError(f"{path}: it exists, and is not as ictal wrote it; move it, or give another --out")

    def write(self) -> None:
        """Those of an earlier result go, since they may be about another recording."""
        self.check()
        for path, content in self._tables.items():
            with rewriting(path) as draft:
                draft.write_bytes(content)
        for path in set(self._ours) - set(self._tables):
            with writing(path):
                path.unlink(missing_ok=True)


def channel_table(file: RecordingFile, recording: Recording) -> tuple[str, bytes] | None:
    """BIDS's table of the channels, if the source has one or if the labels alone would be read in another way."""
    channels, signals = recording.layout.channels, recording.contents.signals
    labels, units = [written_label(channel.label) for channel in channels], [signal.unit for signal in signals]
    by_label = channels_of(labels, [""] * len(labels), units, assign_roles(labels, units=units), named=False)
    listed: dict[str, dict[str, str]] = {}
    for table in file.channel_tables():
        with named_errors(table.name):
            listed = channel_rows(table)
    if not listed and [(c.role, c.intracranial) for c in by_label] == [(c.role, c.intracranial) for c in channels]:
        return None
    rows = []
    for label, channel, signal in zip(labels, channels, signals, strict=True):
        row = {"name": "", "type": "", "units": "", "status": "good", **listed.get(signal.label, {})}
        declared = row["type"] if known_kind(row["type"].lower()) == signal.kind else signal.kind.upper()
        is_sensor = channel.role == "other" and signal.kind in ("eog", "emg", "misc")
        is_implanted = channel.intracranial and signal.kind in ("ecog", "dbs")
        kind = (declared or signal.kind.upper()) if signal.unusable or is_sensor or is_implanted else type_of(channel)
        rows.append(row | {"name": label, "type": kind, "status": "bad" if signal.unusable else row["status"]})
    columns = list(dict.fromkeys(column for row in rows for column in row if column))
    cells = [columns, *([row.get(column) or "n/a" for column in columns] for row in rows)]
    return "_channels.tsv", "".join("\t".join(row) + "\n" for row in cells).encode()


def options_needed(cleaned: Path, source: Recording) -> str:
    """The options without which the cleaned file's channels are read otherwise than the source's were."""
    with suppress(InputError):  # Its unit may need an option too, which `replay` then names.
        layout = _file(cleaned).open().layout
        rows: dict[Role, list[int]] = {"eeg": source.layout.rows("eeg"), "ecg": source.layout.rows("ecg")}
        return " ".join(
            f"--{role} {','.join(str(row + 1) for row in own)}"
            for role, own in rows.items()
            if own and own != layout.rows(role)
        )
    return ""


def _file(path: Path) -> RecordingFile:
    return RecordingFile(str(path), path.absolute())


def _content(path: Path) -> bytes | None:
    """None for what is missing, or too large to be a table."""
    with suppress(OSError):
        if path.suffix.lower() not in (".edf", ".bdf") and path.is_file() and path.stat().st_size <= _LARGEST_BYTES:
            return path.read_bytes()
    return None


def _digest(path: Path, content: bytes | None) -> str:
    return hashlib.blake2b(os.fsencode(path.name) + (content or b""), digest_size=6).hexdigest()
