"""The groups of options that say how to read a source and its annotations."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ictal.channels.options import DEFAULT_OPTIONS, SourceOptions
from ictal.io.annotations.options import DEFAULT_ANNOTATIONS, AnnotationOptions

__all__ = ["DEFAULT_ANNOTATIONS", "DEFAULT_OPTIONS", "Annotations", "PeopleTable", "Reading"]

# Each command sets `main` for itself.
Reading = Annotated[SourceOptions, Parameter(name="*", group="Reading", parse="^(?!main$)", show_default=False)]
Annotations = Annotated[AnnotationOptions, Parameter(name="*", group="Annotations", show_default=False)]
PeopleTable = Annotated[
    Path | None,
    Parameter(help="A table with the columns recording and person, where the recordings' names do not say whose."),
]
