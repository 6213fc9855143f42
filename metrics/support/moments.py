"""Means and covariances of more rows than are worth holding in float64."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Moments(NamedTuple):
    mean: np.ndarray
    covariance: np.ndarray
    """With divisor n - 1."""


def moments(blocks: Iterable[np.ndarray]) -> Moments:
    """Moments in float64 of the rows of all blocks, each (rows, columns), in one pass."""
    count = 0
    for block in blocks:
        if not count:
            # Measuring from one of the rows avoids cancellation, and leaves a constant column exactly 0.
            origin = block[0].astype(np.float64)
            total, products = np.zeros(len(origin)), np.zeros((len(origin), len(origin)))
        shifted = block - origin
        count += len(block)
        total += shifted.sum(axis=0)
        products += shifted.T @ shifted
    return Moments(origin + total / count, (products - np.outer(total, total) / count) / (count - 1))
