"""From a name, a file or data in memory to a dataset."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

from .catalogue import CATALOGUE
from .dataset import Dataset
from .options import DataError, ReadOptions

_INFER = ReadOptions()


def load(source: str | Path, options: ReadOptions = _INFER) -> Dataset:
    """A catalogue dataset, by its name in any case, or a file. `options` apply to files only."""
    if isinstance(source, str) and source.lower() in CATALOGUE:
        from .named import load_named

        return load_named(source.lower())
    nearest = get_close_matches(str(source).lower(), CATALOGUE, cutoff=0.5)
    raise DataError(f"No dataset or file named {source}. Did you mean {nearest}?")


def from_data(data: Any, name: str = "data", options: ReadOptions = _INFER) -> Dataset:
    raise NotImplementedError
