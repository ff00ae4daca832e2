"""Whose each recording is: from the user's table, from its path, or from its header. It is never guessed."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePath, PureWindowsPath

from ictal.errors import InputError
from ictal.io import tables
from ictal.io.recording import RecordingFile, named_errors

logger = logging.getLogger(__name__)

_ROLE_WORD = r"(?:patient|subject|participant|subj|person)"
_NAMED = re.compile(
    r"(?:^|_)sub-(?!clinical|study|set|group)([a-z0-9]+)"  # BIDS
    r"|^(chb\d\d|pn\d\d)"  # CHB-MIT and Siena
    r"|^([a-z]{8}|\d{8})_s\d{3}_t\d{3}"  # Temple University Hospital
    # P300 is a paradigm.
    rf"|^((?:{_ROLE_WORD}|pt|pat|sub)[-_ ]?\d+|p(?!300)\d\d+(?![a-z0-9])|{_ROLE_WORD}[-_ ][a-z](?![a-z0-9]))",
    re.IGNORECASE,
)
_NAMED_LATER = re.compile(rf"[-_ ]({_ROLE_WORD}[-_ ]?\d+)", re.IGNORECASE)  # but night_pt2 is a part
_SAME_PERSON = {"chb21": "chb01"}  # CHB-MIT recorded one child twice.
_FOLDERS_UP = 3  # as in sub-01/ses-1/eeg
# EDF+ puts a code, the sex, the birth date and the name in the patient field. Anonymisers leave codes such as X or 0.
_EDF_PATIENT = re.compile(rb"(\S*[1-9]\S*) [MFX] \S+ \S")
_RECORDING_HEADING = re.compile(r"(edf|eeg)?(recording|record|file|path|folder|run|edf)(name|path|id)?s?")
_PERSON_HEADING = re.compile(r"(person|patient|subject|participant)(id|code|name|no|number)?|people")


def people_of(files: Sequence[RecordingFile], table: str | Path | None = None) -> dict[RecordingFile, str | None]:
    """The person of each recording, or None where nothing names one.

    The `table` of `--people` goes first, then the names of the file and its folders, then an EDF+ patient code. Such a
    code may be a hospital number, so it is replaced by "patient 1" and so on.
    """
    entries = [] if table is None else _read_table(Path(table))
    listed = {file: _listed_person(file, entries, table) for file in files}
    if table is not None and files and not any(listed.values()):
        example = f"as in {files[0].filename.name}"
        raise InputError(f"{table}: it names none of the recordings; give their names, paths or folders, {example}")
    people: dict[RecordingFile, str | None] = {}
    spellings: dict[str, str] = {}
    codes: dict[bytes, str] = {}
    for file in files:
        if person := listed[file] or _named_person(file.location):
            key = person.casefold() if listed[file] else _key(person)
            people[file] = spellings.setdefault(key, person)
    for file in files:
        if file not in people and (code := _patient_code(file)):
            taken = {*spellings, *map(_key, codes.values())}
            free = next(n for n in range(1, len(taken) + 2) if not {f"patient{n}", f"patient {n}"} & taken)
            people[file] = codes.setdefault(code, f"patient {free}")
    return {file: people.get(file) for file in files}


def person_in(name: str) -> str | None:
    """The person that the name of one file or folder starts with."""
    person = next(filter(None, match.groups())) if (match := _NAMED.search(name)) else None
    return person and _SAME_PERSON.get(person.lower(), person)


def _key(person: str) -> str:
    """The same for Patient_07 and patient7."""
    return re.sub(r"[-_ ]|(?<!\d)0+(?=\d)", "", person.casefold())


def _named_person(path: PurePath) -> str | None:
    later = _NAMED_LATER.search(path.name)
    in_folders = (person_in(folder.name) for folder in path.parents[:_FOLDERS_UP])
    return person_in(path.name) or (later and later[1]) or next(filter(None, in_folders), None)


def patient_field(file: RecordingFile) -> bytes:
    """Whatever an EDF or BDF says of its patient. It is only compared, and is kept nowhere."""
    if file.plain_name.suffix.lower() not in (".edf", ".bdf"):
        return b""
    try:
        with named_errors(file.name):
            return file.head(88)[8:]
    except InputError:  # Whoever opens the recording reports this.
        logger.debug("%s has no header to name its patient", file.name, exc_info=True)
        return b""


def _patient_code(file: RecordingFile) -> bytes | None:
    match = _EDF_PATIENT.match(patient_field(file))
    return match and match[1]


@dataclass(frozen=True)
class _Entry:
    parts: tuple[str, ...]
    """The end of a recording's path or of a folder's, in lower case. `*` stands for any text."""
    person: str
    line: int

    def closeness(self, path: PurePath) -> tuple[int, int, bool] | None:
        """None if this is about another recording. An entry for the file beats one for its folder, and a longer path a
        shorter one."""
        parts = [_folded(part) for part in path.parts]
        bare = re.sub(r"\.[^.]+(\.gz)?$", "", parts[-1])
        names = [
            [*parts[:-1], name]
            for name in (parts[-1], parts[-1].removesuffix(".gz"), bare, re.sub(r"_i?eeg$", "", bare))
        ]
        for candidate in names + [parts[:end] for end in range(len(parts) - 1, 0, -1)]:
            tail = candidate[-len(self.parts) :]
            if len(tail) == len(self.parts) and all(map(_matches, tail, self.parts)):
                return len(candidate), len(tail), not any("*" in part for part in self.parts)
        return None


def _plain(text: str) -> str:
    """macOS stores accents apart from their letters, and text from the web has no-break spaces."""
    return unicodedata.normalize("NFKC", text)


def _folded(text: str) -> str:
    return _plain(text).casefold()


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or ("*" in pattern and fnmatchcase(name, pattern))


def _listed_person(file: RecordingFile, entries: list[_Entry], table: str | Path | None) -> str | None:
    path = file.location
    text = _folded(path.as_posix())
    likely = (entry for entry in entries if entry.parts[-1] in text or "*" in entry.parts[-1])
    found = [(closeness, entry) for entry in likely if (closeness := entry.closeness(path))]
    best = [entry for closeness, entry in found if closeness == max(closeness for closeness, _ in found)]
    if other := next((entry for entry in best if entry.person.casefold() != best[0].person.casefold()), None):
        lines = f"lines {best[0].line} and {other.line}"
        raise InputError(f"{table}: {lines} give {file.name} two people; keep one, or add the folder to each name")
    return best[0].person if best else None


def _read_table(path: Path) -> list[_Entry]:
    with named_errors(path):
        rows = tables.read_cells(tables.read_text(path.open("rb"))).rows
        for line, cells in rows.items():
            headings = [tables.time_heading(cell)[0] for cell in cells]
            recordings, people = (
                [column for column, heading in enumerate(headings) if pattern.fullmatch(heading)]
                for pattern in (_RECORDING_HEADING, _PERSON_HEADING)
            )
            if recordings and people:
                return _entries({later: rows[later] for later in rows if later > line}, recordings[0], people[0])
        raise InputError("no row names its columns; head them recording and person")


def _entries(rows: dict[int, list[str]], recording: int, person: int) -> list[_Entry]:
    entries = []
    for line, cells in rows.items():
        if len(cells) > max(recording, person) and not tables.is_missing(cells[person]):
            path = PureWindowsPath(_folded(cells[recording]))  # which takes either slash
            if parts := tuple(part for part in path.parts if part not in (path.anchor, "..")):
                entries.append(_Entry(parts, _plain(cells[person]), line))
    return entries
