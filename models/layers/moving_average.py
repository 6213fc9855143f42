"""Trend and season by moving averages: fixed, or STDiffusion's learnable one (Ma and Huang, 2025)."""

import torch
from torch import Tensor, nn


def averaging_matrix(length: int, kernel: int) -> Tensor:
    """Row t averages steps t - kernel // 2 to t + (kernel - 1) // 2, with the end values repeated."""
    sources = (torch.arange(length)[:, None] + torch.arange(kernel) - kernel // 2).clamp(0, length - 1)
    return torch.zeros(length, length).scatter_add_(1, sources, torch.full(sources.shape, 1 / kernel))


class MovingAverage(nn.Module):
    """Splits (batch, length, features) into (trend, season); `restore` joins predictions of the two."""

    def __init__(self, length: int, kernel: int) -> None:
        super().__init__()
        self.matrix = nn.Buffer(averaging_matrix(length, kernel), persistent=False)

    def forward(self, series: Tensor) -> tuple[Tensor, Tensor]:
        trend = self.matrix @ series
        return trend, series - trend

    def as_trend(self, level: Tensor) -> Tensor:
        """Values of the series, on the scale of its trend."""
        return level

    def restore(self, trend: Tensor, season: Tensor) -> Tensor:
        return trend + season


class LearnableMovingAverage(nn.Module):
    """The LMA: each entry mixes five averages by its own value, then each feature is scaled and shifted.

    It is used like `MovingAverage`. `restore` undoes the scale and shift, and takes any length.
    """

    KERNELS = (1, 2, 4, 6, 12)

    def __init__(self, length: int, features: int) -> None:
        super().__init__()
        matrices = torch.stack([averaging_matrix(length, kernel).T for kernel in self.KERNELS])
        self.matrices = nn.Buffer(matrices, persistent=False)
        self.slopes = nn.Parameter(torch.empty(len(self.KERNELS), 1, 1).uniform_(-1, 1))
        self.intercepts = nn.Parameter(torch.empty(len(self.KERNELS), 1, 1).uniform_(-1, 1))
        self.scale = nn.Parameter(torch.ones(features))
        self.shift = nn.Parameter(torch.zeros(features))

    def forward(self, series: Tensor) -> tuple[Tensor, Tensor]:
        # With the kernels on the first axis, the softmax runs over long vectors and not over fives.
        rows = series.mT.reshape(1, -1, series.shape[1])
        weights = (self.slopes * rows + self.intercepts).softmax(0)
        mixed = (weights * (rows @ self.matrices)).sum(0).view(series.mT.shape).mT.contiguous()
        trend = self.as_trend(mixed)
        return trend, series - trend

    def as_trend(self, level: Tensor) -> Tensor:
        return level * self.scale + self.shift

    def restore(self, trend: Tensor, season: Tensor) -> Tensor:
        return (trend - self.shift) / (self.scale + 1e-10) + season
