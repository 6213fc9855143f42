"""DiffWave, unconditional, with features as channels: Kong, Ping, Huang, Zhao and Catanzaro,
"DiffWave: A Versatile Diffusion Model for Audio Synthesis", ICLR 2021."""

from typing import Any

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from ..base import Profile, Shape
from ..diffusion import DiffusionConfig, DiffusionGenerator
from ..diffusion.recipes import PUBLISHED, QUICK, standard_budget, training_budget
from ..layers.basic import Convolution, start_at_zero
from ..layers.step_embedding import SMOOTH_FREQUENCIES, StepEmbedding


class DiffWaveConfig(DiffusionConfig):
    sampling_steps: PositiveInt | None = 8
    width: PositiveInt = 64
    depth: PositiveInt = 5
    dilation_cycle: PositiveInt = 4
    """Block i has dilation 2 ** (i % dilation_cycle)."""
    step_features: PositiveInt = 16
    """Sinusoids of the step; its embedding is four times as wide."""
    step_frequencies: tuple[PositiveFloat, PositiveFloat] = SMOOTH_FREQUENCIES


class Block(nn.Module):
    def __init__(self, width: int, step_width: int, dilation: int) -> None:
        super().__init__()
        self.step = nn.Linear(step_width, width)
        self.convolution = Convolution(width, 2 * width, dilation=dilation)
        self.residual_and_skip = nn.Linear(width, 2 * width)

    def forward(self, hidden: Tensor, step: Tensor) -> tuple[Tensor, Tensor]:
        # tanh(x) = 2 sigmoid(2x) - 1, and a CPU's sigmoid is three times as fast as its tanh.
        content, gate = self.convolution(hidden + self.step(step)[:, None]).chunk(2, dim=2)
        gated = (2 * (2 * content).sigmoid() - 1) * gate.sigmoid()
        residual, skip = self.residual_and_skip(gated).chunk(2, dim=2)
        return (hidden + residual) * 0.5**0.5, skip


class Denoiser(nn.Module):
    def __init__(self, features: int, config: DiffWaveConfig) -> None:
        super().__init__()
        width, step_width = config.width, 4 * config.step_features
        self.step = nn.Sequential(
            StepEmbedding(config.diffusion_steps, config.step_features, config.step_frequencies),
            nn.Linear(config.step_features, step_width),
            nn.SiLU(),
            nn.Linear(step_width, step_width),
            nn.SiLU(),
        )
        self.input = nn.Sequential(nn.Linear(features, width), nn.ReLU())
        self.blocks = nn.ModuleList(
            Block(width, step_width, 2 ** (index % config.dilation_cycle)) for index in range(config.depth)
        )
        self.output = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, features))
        start_at_zero(self.output[-1])

    def forward(self, noisy: Tensor, time: Tensor) -> Tensor:
        step, hidden, skips = self.step(time), self.input(noisy), 0
        for block in self.blocks:
            hidden, skip = block(hidden, step)
            skips = skips + skip
        return self.output(skips * len(self.blocks) ** -0.5)


class DiffWave(DiffusionGenerator[DiffWaveConfig]):
    config_class = DiffWaveConfig

    @classmethod
    def recipe(cls, profile: Profile, shape: Shape, dataset: str | None) -> dict[str, Any]:
        # The widest dilation is at most half the window: wider ones would reach mostly padding.
        cycle = max(1, shape.length.bit_length() - 1)
        if profile == "quick":
            sizes = {"width": 16, "depth": 3, "dilation_cycle": cycle, "sampling_steps": 2}
            return QUICK | training_budget(shape, 300, 32) | sizes
        if profile == "standard":
            depth = max(5, cycle)
            return standard_budget(shape, 7400 * 5 // depth) | {"depth": depth, "dilation_cycle": cycle}
        return PUBLISHED | {
            "steps": 125_000,
            "batch_size": 128,
            "learning_rate": 2e-4,
            "depth": 30,
            "dilation_cycle": min(10, cycle),
            "step_features": 128,
            "step_frequencies": (1.0, 1e-4),
            "noise_schedule": "linear",
            "target": "noise",
        }

    def build(self, length: int, features: int) -> nn.Module:
        return Denoiser(features, self.config)
