"""tsgen-bench: train, score and compare time series generators."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

# In a checkout, datasets/, models/, metrics/ and reports/ stand beside this package, not inside it.
if not (Path(__file__).parent / "models").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

if TYPE_CHECKING:
    from .api import Slurm, dataset, generator, load, report, run, sample, save, score, stress, summarise

__version__ = "0.1.0"
__all__ = [
    "Slurm",
    "dataset",
    "generator",
    "load",
    "report",
    "run",
    "sample",
    "save",
    "score",
    "stress",
    "summarise",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` and `list` load no numerical library.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".api", __name__), name)
