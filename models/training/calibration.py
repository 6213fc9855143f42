"""A last map, per feature, that gives a generator's samples the data's marginal distribution."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from .scaling import NormalScores

ROWS_PER_WINDOW = 8


class Calibration(nn.Module):
    """Takes a value at some quantile of the generator's samples to the same quantile of the data."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.data, self.samples = NormalScores(features), NormalScores(features)

    def fit_samples(self, chunks: Iterable[Tensor]) -> None:
        """Learn from chunks of generated (windows, length, features)."""
        rows = []
        for windows in chunks:
            # Neighbouring steps say much the same, so a few from each of many windows serve best.
            drawn = windows.flatten(0, 1)
            rows.append(drawn[torch.randperm(len(drawn))[: ROWS_PER_WINDOW * len(windows)]])
        self.samples.fit(torch.cat(rows)[:, None])

    def forward(self, windows: Tensor) -> Tensor:
        return self.data.inverse(self.samples(windows))
