"""index.html: every table and figure in one file that needs no other."""

import base64
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import jinja2

from .comparison import Comparison
from .folder import Drawn
from .tables.model import Table


@cache
def templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def embedded(figure: Drawn, folder: Path) -> str:
    return base64.b64encode((folder / "figures" / f"{figure.name}.png").read_bytes()).decode()


def render_page(
    groups: Sequence[Comparison],
    tables: Mapping[str, Sequence[Table]],
    figures: Sequence[Drawn],
    folder: Path,
    *,
    current: bool,
) -> str:
    """`tables` are by each comparison's slug. Figures that are not `current` are said to be older."""

    def drawn(group: Comparison, dataset: str) -> list[Drawn]:
        return [figure for figure in figures if (figure.comparison, figure.dataset) == (group.slug, dataset)]

    return (
        templates()
        .get_template("index.html.j2")
        .render(
            groups=groups,
            tables=tables,
            drawn=drawn,
            image=partial(embedded, folder=folder),
            current=current,
            unfinished=_unfinished,
        )
    )


def _unfinished(group: Comparison) -> int:
    """How many pairs of a model and a dataset are still to come."""
    columns = group.columns.items()
    return len(
        {(m, d) for (_, d), column in columns for m, entry in column.items() if entry.status == "missing"}
    )
