"""A table as LaTeX, Markdown and CSV."""

import csv
import io
from collections.abc import Iterable, Iterator

from .. import escape
from .model import Cell, Table

MOST_LATEX_COLUMNS = 10
MOST_LATEX_LINES = 52
LATEX_EMPHASIS = {"best": r"\textbf{%s}", "second": r"\underline{%s}", "absent": r"\textit{%s}"}
MARKDOWN_EMPHASIS = {"best": "**%s**", "second": "<ins>%s</ins>", "absent": "*%s*"}

# The two boxes shrink a table that is wider than the line or too tall for the page, and never enlarge one.
LATEX_FLOAT = r"""\begin{%(float)s}[tp]
\centering
\caption[%(title)s]{%(title)s. %(caption)s}
\label{tab:%(label)s}
\smallskip
\footnotesize
\setlength{\tabcolsep}{4pt}
\resizebox*{!}{\ifdim\totalheight>%(room).2f\textheight %(room).2f\textheight\else\totalheight\fi}{%%
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{l*{%(count)d}{c}}
\toprule
%(body)s
\bottomrule
\end{tabular}}}
\par\smallskip
\parbox{\linewidth}{\scriptsize %(notes)s\par}
\end{%(float)s}
"""


def table_files(table: Table) -> dict[str, str]:
    """File name to content."""
    formats = {"tex": to_latex, "md": to_markdown, "csv": to_csv}
    return {f"{table.name}.{suffix}": render(table) for suffix, render in formats.items()}


def to_latex(table: Table) -> str:
    """Floats to `\\input` into a document that loads booktabs and graphicx."""
    # The share of an article's page that is left once the caption and the notes have had theirs.
    room = max(0.4, 0.9 - len(table.caption) / 3000 - sum(map(len, table.notes)) / 6000)
    parts = [
        part for tall in table.split(MOST_LATEX_COLUMNS) for part in tall.split_sections(MOST_LATEX_LINES)
    ]
    floats = (
        LATEX_FLOAT
        % {
            "float": "table*" if len(part.columns) > 2 else "table",
            "title": escape.latex(table.title + (" (continued)" if index else "")),
            "caption": escape.latex(table.caption),
            "label": f"{table.name}-{index + 1}" if index else table.name,
            "room": room,
            "count": len(part.columns),
            "body": "\n".join(_latex_lines(part)),
            "notes": "\n".join(map(escape.latex, table.notes)),
        }
        for index, part in enumerate(parts)
    )
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "\n".join(floats)


def _latex_lines(table: Table) -> Iterator[str]:
    def line(label: str, cells: Iterable[Cell]) -> str:
        return " & ".join([label, *map(_latex_cell, cells)]) + r" \\"

    yield line(table.row_kind, map(Cell, table.columns))
    for section in table.sections:
        yield r"\midrule"
        if section.title:
            yield line(rf"\textbf{{{escape.latex(section.title)}}}", table.heading(section))
        for previous, row in zip((None, *section.rows), section.rows, strict=False):
            if previous and row.control and not previous.control:
                yield r"\addlinespace[2pt]"
            label = _latex_cell(row.label)
            yield line(rf"\textit{{{label}}}" if row.control else label, row.cells)


def _latex_cell(cell: Cell) -> str:
    text = escape.latex(cell.text) + (
        rf"{{\scriptsize$\pm${escape.latex(cell.spread)}}}" if cell.spread else ""
    )
    marks = rf"\rlap{{\textsuperscript{{{escape.latex(cell.marks)}}}}}" if cell.marks else ""
    remark = rf"\enspace{{\scriptsize {escape.latex(cell.remark)}}}" if cell.remark else ""
    return LATEX_EMPHASIS.get(cell.emphasis, "%s") % text + marks + remark


def to_markdown(table: Table) -> str:
    def line(label: str, cells: Iterable[Cell]) -> str:
        return f"| {' | '.join([label, *map(_markdown_cell, cells)])} |"

    lines = [f"**{escape.markdown(table.title)}.** {escape.markdown(table.caption)}", ""]
    lines += [line(table.row_kind, map(Cell, table.columns)), "|:--|" + ":-:|" * len(table.columns)]
    for section in table.sections:
        if section.title:
            lines.append(line(f"**{escape.markdown(section.title.strip())}**", table.heading(section)))
        for row in section.rows:
            label = _markdown_cell(row.label)
            lines.append(line(f"*{label}*" if row.control else label, row.cells))
    return "\n".join([*lines, "", *(f"- {escape.markdown(note)}" for note in table.notes)]).rstrip() + "\n"


def _markdown_cell(cell: Cell) -> str:
    text = escape.markdown(f"{cell.text}±{cell.spread}" if cell.spread else cell.text)
    marks = f"<sup>{escape.markdown(cell.marks)}</sup>" if cell.marks else ""
    remark = f" {escape.markdown(cell.remark)}" if cell.remark else ""
    return MARKDOWN_EMPHASIS.get(cell.emphasis, "%s") % text + marks + remark


def to_csv(table: Table) -> str:
    """A rectangle of plain numbers: mean, interval and remarks for each column, and the caption last."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    header = [column + suffix for column in table.columns for suffix in ("", " ci95", " remark")]
    writer.writerow(map(escape.spreadsheet, [table.section_kind, table.row_kind, *header, "Caption"]))
    caption = escape.spreadsheet(" ".join([f"{table.title}.", table.caption, *table.notes]))
    for section in table.sections:
        flags = table.heading(section)
        for row in section.rows:
            values = [field for pair in zip(row.cells, flags, strict=True) for field in _csv_fields(*pair)]
            writer.writerow([*map(escape.spreadsheet, (section.title, row.label.text)), *values, caption])
            caption = ""
    return buffer.getvalue()


def _csv_fields(cell: Cell, flag: Cell) -> tuple[float | str | None, float | None, str]:
    place = cell.emphasis if cell.emphasis in ("best", "second") else ""
    remark = " ".join(filter(None, (place, cell.marks + flag.marks, cell.remark)))
    return escape.spreadsheet(cell.text) if cell.mean is None else cell.mean, cell.ci95, remark
