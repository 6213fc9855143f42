"""Splitting windows by blocks of time, so that no row reaches both sides."""

import numpy as np


def split_blocks(
    positions: np.ndarray, length: int, span: int, every: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the kept and the held-out windows; one of each `every` consecutive blocks is held out.

    Blocks are about `span` rows. A window that overlaps a later one on the other side is on neither.
    """
    blocks = number_blocks(positions, length, span)
    count = blocks[-1] + 1
    groups = max(count // every, 1)
    edges = np.arange(groups + 1) * count // groups
    held = np.isin(blocks, rng.integers(edges[:-1], edges[1:]))

    changes = np.flatnonzero(held[1:] != held[:-1]) + 1
    following = np.searchsorted(changes, np.arange(len(positions)), side="right")
    clear = np.append(positions[changes], np.inf)[following] - positions >= length
    return clear & ~held, clear & held


def number_blocks(positions: np.ndarray, length: int, span: int) -> np.ndarray:
    """Each window's block, from 0. Each run of overlapping windows is cut into equal blocks."""
    starts = np.append(True, np.diff(positions) >= length)
    run = np.cumsum(starts) - 1
    first, last = positions[starts], positions[np.roll(starts, -1)]
    extent = last - first + 1
    pieces = np.maximum(np.rint(extent / span), 1).astype(int)
    piece = (positions - first[run]) * pieces[run] // extent[run]
    return np.cumsum(starts | np.append(True, np.diff(piece) != 0)) - 1
