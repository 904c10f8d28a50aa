"""The frame of every report: one self-contained page, in which users' text stays text.

A report is a template beside its code that extends `templates/base.html`:

    {% extends "base.html" %}
    {% import "parts.html" as parts %}
    {% block content %}
    <p class="verdict">Found {{ misses|count_of("likely miss", "likely misses") }} at {{ precision|percent }}.</p>
    <section><h2>Scores</h2>{{ parts.table(scores) }}{{ parts.figure(curves, "What the plot shows.") }}</section>
    {{ parts.warnings(warnings) }}
    {% endblock %}

and one call: `write_page(path, "studies/results/new.html", title="Misses", scores=HtmlTable.of(frame))`.
`embed` is in `plots.py`. Add style in `{% block style %}`; `page.css` has the colours and the common classes.

Every value is escaped, so never wrap users' text in `Markup` or `|safe`. The page's policy lets no script run but the
table sorter, and lets nothing be fetched.
"""

import base64
import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from labelvet_base.versions import labelvet_version
from pipelines.common.wording import UNDEFINED, count_of, number, percent, shorten

TEMPLATES = Path(__file__).with_name("templates")
PIPELINES = Path(__file__).parents[1]  # a page's own template lies beside its code, and is named from here
MAX_ROWS = 500


class Cell(NamedTuple):
    text: str
    order: float | None = None  # what a number sorts by
    style: str = ""  # a CSS class, such as "tag good"


@dataclass(frozen=True)
class HtmlTable:
    """What `parts.table` shows: sortable, and with a line about the rows that were left out."""

    headings: list[str]
    numeric: list[bool]
    rows: list[list[Cell]]
    total: int  # rows before the cut
    rest_in: str = ""  # the file that has them all

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        formats: Mapping[str, str] | None = None,
        *,
        styles: Mapping[str, Mapping[Any, str]] | None = None,
        limit: int = MAX_ROWS,
        total: int | None = None,
        rest_in: str = "",
    ) -> "HtmlTable":
        """The frame's columns, not its index, under their own names.

        `formats` gives a column a format such as ".1%"; else floats have three decimals. `styles` gives
        a column's values CSS classes: {"verdict": {"keep": "tag good"}}.
        """
        formats = formats or {}
        styles = styles or {}
        columns = [
            [_cell(value, formats.get(str(name)), styles.get(str(name), {})) for value in column.tolist()]
            for name, column in frame.head(limit).items()
        ]
        numeric = [any(cell.order is not None for cell in column) for column in columns]
        rows = [list(row) for row in zip(*columns, strict=True)]
        return cls([str(name) for name in frame], numeric, rows, len(frame) if total is None else total, rest_in)


def write_page(path: Path, template: str, /, *, title: str, **values: Any) -> None:
    page = _environment().get_template(template).render(title=title, **values)
    path.write_text(page, encoding="utf-8", errors="replace")


def _cell(value: Any, spec: str | None, styles: Mapping[Any, str]) -> Cell:
    if value is None or value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return Cell(UNDEFINED)
    if isinstance(value, float):  # before the abstract types, which are slow to test
        return Cell(format(value, spec or ",.3f"), value)
    if not isinstance(value, str | bool) and isinstance(value, Real):
        return Cell(format(value, spec or ("," if isinstance(value, Integral) else ",.3f")), float(value))
    return Cell(shorten(value), None, styles.get(value, "") if styles else "")


@cache
def _environment() -> Environment:
    """Without Jinja's cache of compiled templates, whose files are pickles."""
    environment = Environment(
        loader=FileSystemLoader([TEMPLATES, PIPELINES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, number=number, count_of=count_of, shorten=shorten)
    script = (TEMPLATES / "sort.js").read_text(encoding="utf-8")
    environment.globals.update(
        page_style=Markup((TEMPLATES / "page.css").read_text(encoding="utf-8")),
        sort_script=Markup(script),
        sort_script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=labelvet_version(),
        today=date.today,
    )
    return environment
