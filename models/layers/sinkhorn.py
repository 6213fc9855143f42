"""Entropic optimal transport between batches of equal size (Cuturi, 2013)."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


class _Balance(torch.autograd.Function):
    """Scale the rows of (problems, n, n), then its columns, to sum to 1, again and again.

    The backward pass goes through every iteration, but gathers their outer products into one product.
    Scalings are row vectors, (problems, 1, n).
    """

    @staticmethod
    def forward(ctx: Any, kernel: Tensor, iterations: int) -> Tensor:
        rows, columns = [], [torch.ones_like(kernel[:, :1])]
        transposed = kernel.mT.contiguous()
        for _ in range(iterations):
            rows.append(torch.bmm(columns[-1], transposed).reciprocal_())
            columns.append(torch.bmm(rows[-1], kernel).reciprocal_())
        ctx.save_for_backward(kernel, transposed, torch.cat(rows, 1), torch.cat(columns, 1))
        return rows[-1].mT * kernel * columns[-1]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_plan: Tensor) -> tuple[Tensor, None]:
        kernel, transposed, rows, columns = ctx.saved_tensors
        weighted = d_plan * kernel
        d_row, d_column = columns[:, -1:] @ weighted.mT, rows[:, -1:] @ weighted
        # Each starts as the slope of a reciprocal, and becomes the gradient of the sum that was inverted.
        d_row_sums, d_column_sums = -rows.square(), -columns[:, 1:].square()
        steps = list(zip(d_row_sums.split(1, 1), d_column_sums.split(1, 1), strict=True))
        for d_row_sum, d_column_sum in reversed(steps):
            d_row = d_row + torch.bmm(d_column_sum.mul_(d_column), transposed)
            d_column, d_row = torch.bmm(d_row_sum.mul_(d_row), kernel), 0
        direct = rows[:, -1:].mT * d_plan * columns[:, -1:]
        return direct + rows.mT @ d_column_sums + d_row_sums.mT @ columns[:, :-1], None


def transport_cost(costs: Tensor, epsilon: float, iterations: int) -> Tensor:
    """Σ plan·cost for each of (problems, n, n), with uniform marginals and at least two iterations.

    The first iteration runs on logarithms and leaves weight in every row and column. Later ones rescale
    by a factor of n at most, so in float64 they can be plain products, with no exponential each time.
    """
    kernel = (costs.double() / -epsilon).log_softmax(2).softmax(1)
    plan = _Balance.apply(kernel, iterations - 1).to(costs.dtype)
    return (plan * costs).sum((1, 2)) / costs.shape[1]
