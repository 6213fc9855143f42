"""Windows in, samples out: the generator contract, the trainer, the diffusion core and the generators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .base import Config, Generator, Shape
    from .diffusion import DiffusionConfig, DiffusionGenerator
    from .neural import NeuralConfig, NeuralGenerator

__all__ = [
    "Config",
    "DiffusionConfig",
    "DiffusionGenerator",
    "Generator",
    "NeuralConfig",
    "NeuralGenerator",
    "Shape",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that listing the models does not load PyTorch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "diffusion" if "Diffusion" in name else "neural" if "Neural" in name else "base"
    return getattr(import_module(f".{module}", __name__), name)
