"""One tidy table of results (and samples) in; tables, figures and a page out."""

from .figures.projection import SampleView, embed
from .report import terminal_tables, write_report
from .results import read_results, summarise

__all__ = ["SampleView", "embed", "read_results", "summarise", "terminal_tables", "write_report"]
