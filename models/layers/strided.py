"""Convolutions of kernel 3 and stride 2 over (batch, length, channels), with Keras's "same" padding.

Each is one matrix product. On short sequences PyTorch's own CPU kernels take about twice as long.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad


class Halving(nn.Conv1d):
    """Gives ⌈length / 2⌉ steps. An even length is padded on the right only."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, stride=2)

    def forward(self, sequence: Tensor) -> Tensor:
        padded = pad(sequence, (0, 0, sequence.shape[1] % 2, 1))
        pairs = padded[:, :-1].unflatten(1, (-1, 2)).flatten(2)
        return linear(torch.cat([pairs, padded[:, 2::2]], 2), self.weight.mT.flatten(1), self.bias)


class Doubling(nn.ConvTranspose1d):
    """The transposed convolution, without the last of its 2 x length + 1 steps."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, stride=2)

    def forward(self, sequence: Tensor) -> Tensor:  # type: ignore[override]
        first, middle, last = self.weight.permute(2, 1, 0).contiguous()
        even = linear(sequence, first, self.bias) + linear(pad(sequence, (0, 0, 1, -1)), last)
        return torch.stack([even, linear(sequence, middle, self.bias)], 2).flatten(1, 2)
