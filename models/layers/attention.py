"""Multi-head attention (Vaswani et al., 2017)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .basic import Dropout


class Attention(nn.Module):
    """Self-attention, or with `cross` attention to a context. Heads have `width // heads` channels."""

    def __init__(self, width: int, heads: int, dropout: float = 0.0, cross: bool = False) -> None:
        super().__init__()
        if heads > width:
            raise ValueError(f"A width of {width} cannot be split into {heads} heads. Use fewer heads.")
        self.heads, self.head_size = heads, width // heads
        inner = heads * self.head_size
        self.from_input = nn.Linear(width, inner if cross else 3 * inner)
        self.from_context = nn.Linear(width, 2 * inner) if cross else None
        self.dropout = Dropout(dropout)
        self.output = nn.Linear(inner, width)

    def forward(self, values: Tensor, context: Tensor | None = None, mask: Tensor | None = None) -> Tensor:
        """`mask` (length, context length) is added to the scores."""
        parts = self._split(self.from_input(values))
        if self.from_context is not None:
            parts += self._split(self.from_context(context))
        queries, keys, contents = parts
        if self.training and values.is_cpu and (self.dropout.p or keys.shape[2] <= 32):
            # The fused CPU kernel has no dropout, and its backward pass is the slower on short sequences.
            mixed = self._attend(queries, keys, contents, mask)
        else:
            mask = None if mask is None else mask.to(queries.dtype)
            dropout = self.dropout.p if self.training else 0.0
            mixed = functional.scaled_dot_product_attention(queries, keys, contents, mask, dropout)
        return self.output(mixed.transpose(1, 2).flatten(2))

    def _split(self, projected: Tensor) -> list[Tensor]:
        parts = projected.unflatten(2, (-1, self.heads, self.head_size)).unbind(2)
        return [part.transpose(1, 2) for part in parts]

    def _attend(self, queries: Tensor, keys: Tensor, contents: Tensor, mask: Tensor | None) -> Tensor:
        scores = torch.baddbmm(
            queries.new_zeros(()) if mask is None else mask,
            queries.flatten(0, 1),
            keys.flatten(0, 1).mT,
            beta=int(mask is not None),
            alpha=self.head_size**-0.5,
        )
        return (self.dropout(scores.softmax(2)) @ contents.flatten(0, 1)).view(queries.shape)


def attention_mask(lengths: list[int], causal: bool) -> Tensor:
    """For sequences laid end to end: each sees only itself, and if `causal` only its past."""
    allowed = torch.block_diag(*(torch.ones(length, length) for length in lengths))
    return (allowed.tril() if causal else allowed).log()
