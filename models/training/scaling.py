"""Invertible maps, per feature, from the [0, 1] scale to the one a network trains on."""

from typing import Literal

import torch
from torch import Tensor, nn

ScalingName = Literal["unit", "signed", "standard", "normal-scores"]


class Scaling(nn.Module):
    """Leaves (..., features) on the [0, 1] scale."""

    def __init__(self, features: int) -> None:
        super().__init__()

    def fit(self, windows: Tensor) -> None:
        """Learn from (windows, length, features)."""

    def forward(self, values: Tensor) -> Tensor:
        return values

    def inverse(self, values: Tensor) -> Tensor:
        return values


class Signed(Scaling):
    def forward(self, values: Tensor) -> Tensor:
        return 2 * values - 1

    def inverse(self, values: Tensor) -> Tensor:
        return (values + 1) / 2


class Standard(Scaling):
    """Mean 0 and deviation 1. A constant feature comes back as its constant."""

    def __init__(self, features: int) -> None:
        super().__init__(features)
        self.mean = nn.Buffer(torch.zeros(features))
        self.deviation = nn.Buffer(torch.ones(features))

    def fit(self, windows: Tensor) -> None:
        self.deviation[:], self.mean[:] = torch.std_mean(windows, dim=(0, 1), correction=0)

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.deviation.clamp_min(1e-6)

    def inverse(self, values: Tensor) -> Tensor:
        return values * self.deviation + self.mean


class NormalScores(Scaling):
    """Each value's rank as a standard normal quantile, which evens out skewed and discrete features.

    Tied values share the middle of their ranks, and every score within their ranks maps back to them.
    Samples therefore stay inside the training range.
    """

    KNOTS = 2049
    LIMIT = 4.0
    MAX_ROWS = 500_000

    def __init__(self, features: int) -> None:
        super().__init__(features)
        self.scores = nn.Buffer(torch.linspace(-self.LIMIT, self.LIMIT, self.KNOTS))
        self.quantiles = nn.Buffer(torch.zeros(features, self.KNOTS))

    def fit(self, windows: Tensor) -> None:
        rows = windows[:: 1 + windows.shape[0] * windows.shape[1] // self.MAX_ROWS].flatten(0, 1)
        ranks = (torch.special.ndtr(self.scores.double()) * (len(rows) - 1)).round().long()
        for quantiles, column in zip(self.quantiles, rows.T, strict=True):
            quantiles[:] = column.sort().values[ranks]

    def forward(self, values: Tensor) -> Tensor:
        scores = torch.empty_like(values)
        for feature, quantiles in enumerate(self.quantiles):
            scores[..., feature] = self._scores_of(values[..., feature].contiguous(), quantiles)
        return scores

    def _scores_of(self, values: Tensor, quantiles: Tensor) -> Tensor:
        levels, counts = quantiles.unique_consecutive(return_counts=True)
        if len(levels) == 1:
            return torch.zeros_like(values)
        last = counts.cumsum(0) - 1
        shares = torch.special.ndtr(self.scores.double())
        level_scores = torch.special.ndtri((shares[last - counts + 1] + shares[last]) / 2).float()
        above = torch.searchsorted(levels, values).clamp(1, len(levels) - 1)
        weight = ((values - levels[above - 1]) / (levels[above] - levels[above - 1])).clamp(0, 1)
        between = self.scores[last[above - 1]] + weight * (self.scores[1] - self.scores[0])
        nearest = above - (weight < 0.5).long()
        return torch.where(values == levels[nearest], level_scores[nearest], between)

    def inverse(self, values: Tensor) -> Tensor:
        position = (values.clamp(-self.LIMIT, self.LIMIT) + self.LIMIT) * ((self.KNOTS - 1) / 2 / self.LIMIT)
        below = position.nan_to_num().long().clamp_max(self.KNOTS - 2)
        feature = torch.arange(len(self.quantiles), device=values.device)
        return self.quantiles[feature, below].lerp(self.quantiles[feature, below + 1], position - below)


SCALINGS: dict[ScalingName, type[Scaling]] = {
    "unit": Scaling,
    "signed": Signed,
    "standard": Standard,
    "normal-scores": NormalScores,
}
