"""The Python API, reached as `bench.run`, `bench.score` and so on. The command line is a layer over it."""

from ..executors.slurm import Slurm
from ..reports import summarise
from .corrupting import stress
from .data import dataset
from .generators import generator, load, sample, save
from .grid import report, run
from .scoring import score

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
