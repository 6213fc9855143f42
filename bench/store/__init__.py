"""The result store: a folder of cells, and the listings that name them. See docs/store.md."""

from .folders import CellFolder, Store
from .records import Cell, Listing, Scoring

__all__ = ["Cell", "CellFolder", "Listing", "Scoring", "Store"]
