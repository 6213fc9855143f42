"""The paper's scores in plain PyTorch, one trial at a time: the baseline for speed and for the tests.

Nothing here is shared with `bench.metrics`. Windows are tensors of shape (windows, length, features).
"""

import numpy as np
import scipy.linalg
import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Gru(nn.Module):
    """TensorFlow's GRU cell, step by step, with a logit at each step."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.gates = nn.Linear(inputs + hidden, 2 * hidden)
        self.candidate = nn.Linear(inputs + hidden, hidden)
        self.dense = nn.Linear(hidden, 1)
        for layer, bias in ((self.gates, 1), (self.candidate, 0), (self.dense, 0)):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.constant_(layer.bias, bias)

    def forward(self, windows: Tensor) -> Tensor:
        state = windows.new_zeros(len(windows), self.dense.in_features)
        states = []
        for x in windows.unbind(1):
            reset, update = self.gates(torch.cat([x, state], 1)).sigmoid().chunk(2, 1)
            candidate = self.candidate(torch.cat([x, reset * state], 1)).tanh()
            state = update * state + (1 - update) * candidate
            states.append(state)
        return self.dense(torch.stack(states, 1))[..., 0]


def discriminative(real: Tensor, samples: Tensor, steps: int) -> float:
    network = Gru(real.shape[2], max(real.shape[2] // 2, 1))
    real, samples = (side[torch.randperm(len(side))] for side in (real, samples))
    return discriminative_on_split(real, samples, steps, network)


def discriminative_on_split(real: Tensor, samples: Tensor, steps: int, network: Gru) -> float:
    """Train on the first 80% of each side, and test on the rest."""
    optimiser = torch.optim.Adam(network.parameters())
    cut = len(real) * 4 // 5
    for _ in range(steps):
        batch = torch.cat([_batch(real[:cut]), _batch(samples[:cut])])
        of_real, of_samples = network(batch)[:, -1].chunk(2)
        _update(optimiser, F.softplus(-of_real).mean() + F.softplus(of_samples).mean())
    with torch.no_grad():
        correct = torch.cat([network(real[cut:])[:, -1] > 0, network(samples[cut:])[:, -1] <= 0])
    return abs(correct.float().mean().item() - 0.5)


def predictive(real: Tensor, samples: Tensor, steps: int, network: Gru | None = None) -> float:
    network = network or Gru(real.shape[2] - 1, max(real.shape[2] // 2, 1))
    optimiser = torch.optim.Adam(network.parameters())

    def error(windows: Tensor) -> Tensor:
        return F.l1_loss(network(windows[:, :-1, :-1]).sigmoid(), windows[:, 1:, -1])

    for _ in range(steps):
        _update(optimiser, error(_batch(samples)))
    with torch.no_grad():
        return error(real).item()


def correlation(real: Tensor, samples: Tensor, size: int | None) -> float:
    """On `size` windows drawn from each set, or on all of them."""

    def products(windows: Tensor) -> Tensor:
        rows = (windows[torch.randint(len(windows), (size,))] if size else windows).flatten(0, 1)
        standard = (rows - rows.mean(0)) / rows.std(0)
        return (standard.T @ standard / len(rows)).tril()

    return (products(real) - products(samples)).abs().sum().item() / 10


class Block(nn.Module):
    def __init__(self, outputs: int, dilation: int) -> None:
        super().__init__()
        self.first = nn.Conv1d(64, outputs, 3, padding=dilation, dilation=dilation)
        self.second = nn.Conv1d(outputs, outputs, 3, padding=dilation, dilation=dilation)
        self.skip = nn.Identity() if outputs == 64 else nn.Conv1d(64, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.skip(x) + self.second(F.gelu(self.first(F.gelu(x))))


class Encoder(nn.Module):
    """TS2Vec: (windows, length, features) to (windows, length, 320)."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.projection = nn.Linear(features, 64)
        self.blocks = nn.Sequential(*(Block(320 if i == 10 else 64, 2**i) for i in range(11)))

    def forward(self, windows: Tensor, kept: Tensor | int = 1) -> Tensor:
        return self.blocks((self.projection(windows) * kept).mT).mT


def hierarchical_loss(first: Tensor, second: Tensor) -> Tensor:
    """Of two views, each (windows, steps, channels)."""

    def contrast(a: Tensor, b: Tensor) -> Tensor:
        both, n = torch.cat([a, b], 1), a.shape[1]
        chances = (both @ both.mT).masked_fill(torch.eye(2 * n, dtype=torch.bool), -torch.inf).log_softmax(2)
        return -(chances.diagonal(n, 1, 2).mean() + chances.diagonal(-n, 1, 2).mean()) / 2

    levels = []
    while first.shape[1] > 1:
        levels.append((contrast(first.transpose(0, 1), second.transpose(0, 1)) + contrast(first, second)) / 2)
        first, second = (F.max_pool1d(view.mT, 2).mT for view in (first, second))
    levels.append(contrast(first.transpose(0, 1), second.transpose(0, 1)) / 2)
    return torch.stack(levels).mean()


def context_fid(real: Tensor, samples: Tensor, steps: int) -> float:
    encoder = Encoder(real.shape[2])
    average = torch.optim.swa_utils.AveragedModel(encoder)
    average.update_parameters(encoder)
    optimiser = torch.optim.AdamW(encoder.parameters())
    for _ in range(steps):
        _update(optimiser, hierarchical_loss(*_views(encoder, _batch(real, 8))))
        average.update_parameters(encoder)
    with torch.no_grad():
        a, b = (torch.cat([average(part).amax(1) for part in side.split(64)]) for side in (real, samples))
    return frechet_distance(a.double().numpy(), b.double().numpy())


def frechet_distance(a: np.ndarray, b: np.ndarray) -> float:
    """Between the rows of two arrays."""
    first, second = np.cov(a, rowvar=False), np.cov(b, rowvar=False)
    root = scipy.linalg.sqrtm(first @ second).real
    return float(np.square(a.mean(0) - b.mean(0)).sum() + np.trace(first + second - 2 * root))


def _views(encoder: Encoder, batch: Tensor) -> tuple[Tensor, Tensor]:
    def between(low: int, high: int) -> int:
        return int(torch.randint(low, high + 1, ()))

    length = batch.shape[1]
    overlap = between(2, length)
    start = between(0, length - overlap)
    before, after = between(0, start), between(start + overlap, length)
    shifts = [between(-before, length - after) for _ in batch]

    def encode(low: int, high: int) -> Tensor:
        crops = torch.stack([window[low + o : high + o] for window, o in zip(batch, shifts, strict=True)])
        return F.dropout(encoder(crops, torch.rand(len(crops), high - low, 1) < 0.5), 0.1)

    return encode(before, start + overlap)[:, -overlap:], encode(start, after)[:, :overlap]


def _batch(windows: Tensor, size: int = 128) -> Tensor:
    return windows[torch.randperm(len(windows))[:size]]


def _update(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
