"""Filling a report's template. Whatever goes in is escaped, so labels and names stay text."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ictal.atomic import replacing
from ictal.monitor.charts import GRID, Chart


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ictal.monitor"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["draw"] = draw
    return templates


def write_html(path: Path, template: str, **values: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(_templates().get_template(template).render(values), encoding="utf-8", errors="replace")


def draw(chart: Chart) -> str:
    """A chart as markup that a template takes in as it is."""
    return Markup(_templates().get_template("chart.html").render(chart=chart, GRID=GRID))
