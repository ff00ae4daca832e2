"""Filling a report's template. Whatever goes in is escaped, so labels and names stay text."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ictal.reports.charts import GRID, Chart


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ictal.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["draw"] = draw
    return templates


def render(template: str, **values: Any) -> bytes:
    return _templates().get_template(template).render(values).encode(errors="replace")


def render_to(path: Path, template: str, **values: Any) -> None:
    """Write piece by piece, for a report that may be large."""
    with path.open("wb") as file:
        _templates().get_template(template).stream(values).dump(file, "utf-8", "replace")


def draw(chart: Chart) -> str:
    """A chart as markup that a template takes in as it is."""
    return Markup(_templates().get_template("chart.html").render(chart=chart, GRID=GRID))
