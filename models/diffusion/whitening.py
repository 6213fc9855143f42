"""Principal components of whole windows, at a cost that stays low for long and wide ones."""

import torch
from torch import Tensor, nn

WINDOWS_PER_DIMENSION = 4
MAX_ENTRIES = 32_000_000


class PrincipalAxes(nn.Module):
    """An orthogonal map from (batch, length, features) to nearly uncorrelated (batch, length * features).

    Time is first rotated onto its own principal axes, which are close to frequencies. Runs of neighbouring
    frequencies then each get a joint PCA over all features, of at most `block_size` dimensions. A single
    block is the exact PCA; several lose little, as a stationary series' frequencies are uncorrelated.
    """

    def __init__(self, windows: int, length: int, features: int, block_size: int) -> None:
        super().__init__()
        longest_run = max(1, min(block_size, windows // WINDOWS_PER_DIMENSION) // features)
        run = max(run for run in range(1, longest_run + 1) if length % run == 0)
        if length * run * features**2 > MAX_ENTRIES:
            raise ValueError(
                f"Windows of {length} steps by {features} features are too large to fit a Gaussian to. "
                "Use shorter windows or fewer features, or lower the setting block_size."
            )
        self.mean = nn.Buffer(torch.zeros(length, features))
        self.time_axes = nn.Buffer(torch.eye(length))
        self.block_axes = nn.Buffer(torch.zeros(length // run, run * features, run * features))
        self.variances = nn.Buffer(torch.ones(length * features))

    def fit(self, windows: Tensor) -> None:
        self.mean[:] = windows.mean(0)
        chunks = windows.split(max(256, 2**20 // self.mean.numel()))
        series = ((chunk - self.mean).mT.flatten(0, 1).double() for chunk in chunks)
        self.time_axes[:] = torch.linalg.eigh(sum(rows.T @ rows for rows in series)).eigenvectors
        blocks = (self._blocks(chunk - self.mean) for chunk in chunks)
        variances, self.block_axes[:] = torch.linalg.eigh(sum((rows.mT @ rows).double() for rows in blocks))
        self.variances[:] = variances.flatten().clamp_min(0) / len(windows)

    def _blocks(self, windows: Tensor) -> Tensor:
        frequencies = torch.bmm(self.time_axes.T.expand(len(windows), -1, -1), windows)
        return frequencies.view(len(windows), len(self.block_axes), -1).transpose(0, 1)

    def rotate(self, windows: Tensor) -> Tensor:
        return (self._blocks(windows) @ self.block_axes).transpose(0, 1).flatten(1)

    def rotate_back(self, components: Tensor) -> Tensor:
        blocks = components.unflatten(1, (len(self.block_axes), -1)).transpose(0, 1) @ self.block_axes.mT
        frequencies = blocks.transpose(0, 1).reshape(-1, *self.mean.shape)
        return torch.bmm(self.time_axes.expand(len(components), -1, -1), frequencies)
