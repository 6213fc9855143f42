"""The TS2Vec encoder (Yue et al., 2022), as matrix products.

Activations are (length * windows, channels) with time outermost. A dilated tap is then a product of two
row slices, so nothing is padded and no product touches padding.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

WIDTH = 64
EMBEDDING = 320
BLOCKS = 11


class Encoder(nn.Module):
    """The encoder for windows of at most `length` steps, without the taps that could only see padding."""

    def __init__(self, length: int, features: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.projection = Linear(features, WIDTH, rng)
        widths = [WIDTH] * (BLOCKS - 1) + [EMBEDDING]
        self.blocks = nn.ModuleList(Block(width, 2**i, length, rng) for i, width in enumerate(widths))
        self._mixing_blocks = (length - 1).bit_length()

    def forward(self, windows: Tensor) -> Tensor:
        """(windows, length, features) to (windows, 320): each channel's maximum over time."""
        x = self.projection(windows.transpose(0, 1).flatten(0, 1))
        for block in self.blocks:
            x = block(x, len(windows))
        return x.view(-1, len(windows), EMBEDDING).amax(0)

    def encode_crops(self, crops: Tensor, inside: Tensor, kept: Tensor, wanted: Tensor) -> Tensor:
        """Encode crops of unequal lengths, (longest, crops, features), and return the rows `wanted`.

        `inside` and `kept` are (rows, 1): 0 past a crop's end, and 0 where a step is masked.
        """
        count = crops.shape[1]
        x = self.projection(crops.flatten(0, 1)) * kept
        blocks = list(self.blocks)
        for block in blocks[: self._mixing_blocks]:
            x = block(x, count, inside)
        # The other blocks treat each step alone, so only the wanted steps need them.
        x = x.index_select(0, wanted)
        for block in blocks[self._mixing_blocks :]:
            x = block(x, count)
        return x


class Linear(nn.Module):
    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.weight = _uniform(rng, inputs, (inputs, outputs))
        self.bias = _uniform(rng, inputs, (outputs,))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, x, self.weight)


class Convolution(nn.Module):
    """Three taps with zero padding; `outer` holds the earlier and the later one, if they can reach a step."""

    def __init__(
        self, inputs: int, outputs: int, dilation: int, length: int, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.dilation = dilation
        self.weight = _uniform(rng, 3 * inputs, (inputs, outputs))
        self.bias = _uniform(rng, 3 * inputs, (outputs,))
        self.outer = _uniform(rng, 3 * inputs, (2, inputs, outputs)) if dilation < length else None

    def forward(self, x: Tensor, windows: int, inside: Tensor | None) -> Tensor:
        if self.outer is None:
            return torch.addmm(self.bias, x, self.weight)
        if inside is not None:
            x = x * inside
        return _ThreeTaps.apply(x, self.weight, self.outer, self.bias, self.dilation * windows)


class Block(nn.Module):
    def __init__(self, outputs: int, dilation: int, length: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.first = Convolution(WIDTH, outputs, dilation, length, rng)
        self.second = Convolution(outputs, outputs, dilation, length, rng)
        self.skip = None if outputs == WIDTH else Linear(WIDTH, outputs, rng)

    def forward(self, x: Tensor, windows: int, inside: Tensor | None = None) -> Tensor:
        y = self.second(gelu(self.first(gelu(x), windows, inside)), windows, inside)
        if self.skip is None:
            return y.add_(x)
        return y.addmm_(x, self.skip.weight).add_(self.skip.bias)


class _ThreeTaps(torch.autograd.Function):
    """Autograd would copy the whole tensor for each slice that is updated in place."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, centre: Tensor, outer: Tensor, bias: Tensor, shift: int) -> Tensor:
        ctx.save_for_backward(x, centre, outer)
        ctx.shift = shift
        y = torch.addmm(bias, x, centre)
        y[shift:].addmm_(x[:-shift], outer[0])
        y[:-shift].addmm_(x[shift:], outer[1])
        return y

    @staticmethod
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        x, centre, outer = ctx.saved_tensors
        shift = ctx.shift
        d_x = d_y @ centre.T
        d_x[:-shift].addmm_(d_y[shift:], outer[0].T)
        d_x[shift:].addmm_(d_y[:-shift], outer[1].T)
        d_outer = torch.stack([x[:-shift].T @ d_y[shift:], x[shift:].T @ d_y[:-shift]])
        return d_x, x.T @ d_y, d_outer, d_y.sum(0), None


def _uniform(rng: np.random.Generator, fan_in: int, shape: tuple[int, ...]) -> nn.Parameter:
    """PyTorch's default initialisation."""
    bound = 1 / math.sqrt(fan_in)
    return nn.Parameter(torch.tensor(rng.uniform(-bound, bound, shape), dtype=torch.float32))
