"""A new denoiser on the diffusion core, which supplies the loss, the sampler, budgets and resuming.

python -m bench run --models flow,examples/denoiser.py:MlpDiffusion --profile quick
"""

import torch
from torch import nn

from bench.models import DiffusionGenerator


class Mlp(nn.Module):
    def __init__(self, size, width=256):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(size + 1, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, size)
        )

    def forward(self, noisy, time):
        """`noisy` is (batch, length, features); `time` is (batch,), from 0 (clean) to 1 (pure noise)."""
        return self.layers(torch.cat([noisy.flatten(1), time[:, None]], 1)).view_as(noisy)


class MlpDiffusion(DiffusionGenerator):
    def build(self, length, features):
        return Mlp(length * features)
