"""Files in, windows out: catalogue, download, reading, scaling and splitting.

Names are imported on first use, so that listing the catalogue costs no NumPy or pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .cache import cache_folder
from .catalogue import CATALOGUE
from .options import PROTOCOLS, DataError, ReadOptions

if TYPE_CHECKING:
    from .arrays import read_array
    from .dataset import Dataset, Split
    from .loading import from_data, load
    from .windows import Scaler, Windows
    from .writing import write_windows

__all__ = [
    "CATALOGUE",
    "PROTOCOLS",
    "DataError",
    "Dataset",
    "ReadOptions",
    "Scaler",
    "Split",
    "Windows",
    "cache_folder",
    "from_data",
    "load",
    "read_array",
    "write_windows",
]

_MODULES = {
    "Dataset": "dataset",
    "Scaler": "windows",
    "Split": "dataset",
    "Windows": "windows",
    "from_data": "loading",
    "load": "loading",
    "read_array": "arrays",
    "write_windows": "writing",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
