from .base import Config as Config
from .base import Generator as Generator
from .base import Shape as Shape
from .diffusion import DiffusionConfig as DiffusionConfig
from .diffusion import DiffusionGenerator as DiffusionGenerator
from .neural import NeuralConfig as NeuralConfig
from .neural import NeuralGenerator as NeuralGenerator
