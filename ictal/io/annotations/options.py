"""What a user says of annotated recordings. `--help` imports this, so it stays light."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ictal.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class AnnotationOptions:
    seizure_label: Sequence[str] = ()
    """A label that marks a seizure, in any case; * stands for any text. May be repeated. No other label is taken."""
    people: Path | None = None
    """A table with the columns recording and person, where the recordings' names do not say whose they are."""

    def __post_init__(self) -> None:
        labels = (self.seizure_label,) if isinstance(self.seizure_label, str) else tuple(map(str, self.seizure_label))
        if not all(label.strip() for label in labels):
            raise UsageError("--seizure-label is blank; give the text of a label, such as sz")
        object.__setattr__(self, "seizure_label", labels)
        object.__setattr__(self, "people", None if self.people is None else Path(self.people))


DEFAULT_ANNOTATIONS = AnnotationOptions()
