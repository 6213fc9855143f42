"""Our own reference model: flow matching (Lipman et al., 2023) from the fitted Gaussian, on normal scores."""

from typing import Any, Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from ..base import MAX_VALUES_AT_ONCE, Profile, Shape
from ..diffusion import DiffusionConfig, DiffusionGenerator
from ..diffusion.config import Power
from ..diffusion.recipes import QUICK, limit_epochs
from ..diffusion.spaces import VARIANCE_FLOOR, GaussianSpace, Space
from ..layers.basic import feed_forward, modulate, start_at_zero
from ..layers.step_embedding import StepEmbedding
from ..training.scaling import ScalingName

STEP_FEATURES = 16


class FlowConfig(DiffusionConfig):
    gaussian_start: Literal[True] = True
    scaling: ScalingName = "standard"
    batch_size: PositiveInt = 512
    learning_rate: PositiveFloat = 6e-3
    sampling_steps: PositiveInt | None = 12
    input_power: Power = 0.125
    width: PositiveInt = 192
    depth: PositiveInt = 3
    components: PositiveInt = 256
    """How many leading principal components the network moves. The others stay Gaussian."""


class LeadingSpace(GaussianSpace):
    """Only the largest components are diffused, and the network takes them as they are."""

    def __init__(self, shape: Shape, config: FlowConfig) -> None:
        super().__init__(shape, config)
        self.dimensions = min(self.dimensions, config.components)
        self.leading = nn.Buffer(torch.arange(self.dimensions))

    def fit(self, windows: Tensor) -> None:
        super().fit(windows)
        self.leading[:] = self.axes.variances.topk(self.dimensions).indices

    @property
    def variances(self) -> Tensor:
        return self.axes.variances[self.leading] + VARIANCE_FLOOR

    def encode(self, windows: Tensor) -> Tensor:
        return super().encode(windows)[:, self.leading]

    def decode(self, states: Tensor) -> Tensor:
        components = torch.randn(len(states), len(self.axes.variances), device=states.device)
        return super().decode(components.index_copy_(1, self.leading, states))

    def to_network(self, states: Tensor) -> Tensor:
        return states

    def from_network(self, outputs: Tensor) -> Tensor:
        return outputs


class Velocity(nn.Module):
    """A residual MLP on (batch, components)."""

    def __init__(self, components: int, config: FlowConfig) -> None:
        super().__init__()
        width = config.width
        self.step = StepEmbedding(config.diffusion_steps, STEP_FEATURES)
        self.input = nn.Linear(components, width)
        self.modulations = nn.ModuleList(nn.Linear(STEP_FEATURES, 2 * width) for _ in range(config.depth + 1))
        self.blocks = nn.ModuleList(feed_forward(width, 2 * width) for _ in range(config.depth))
        self.output = nn.Linear(width, 2 * components)
        start_at_zero(self.output, self.modulations)

    def forward(self, noisy: Tensor, time: Tensor) -> Tensor:
        step = self.step(time)
        hidden = self.input(noisy).float()
        for block, modulation in zip(self.blocks, self.modulations, strict=False):
            hidden = hidden + block(modulate(hidden, modulation(step)))
        # The gain widens or narrows each component without its value having to fit through the MLP.
        shift, gain = self.output(modulate(hidden, self.modulations[-1](step))).chunk(2, dim=1)
        return shift + gain * noisy


class Flow(DiffusionGenerator[FlowConfig]):
    config_class = FlowConfig

    @classmethod
    def recipe(cls, profile: Profile, shape: Shape, dataset: str | None) -> dict[str, Any]:
        if profile == "quick":
            sizes = {"width": 64, "depth": 2, "components": 128, "sampling_steps": 6}
            return QUICK | sizes | {"steps": 300, "batch_size": 256, "scaling": "normal-scores"}
        steps = limit_epochs(shape, 4500, cls.config_class.model_fields["batch_size"].default)
        return {
            "steps": steps * (10 if profile == "paper" else 1),
            "precision": "float32" if profile == "paper" else "auto",
            "calibration_windows": min(40_000, MAX_VALUES_AT_ONCE // (shape.length * shape.features) + 1),
        }

    def make_space(self) -> Space:
        return LeadingSpace(self.shape, self.config)

    def build(self, length: int, features: int) -> nn.Module:
        return Velocity(self.space.dimensions, self.config)
