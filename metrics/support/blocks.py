"""Splitting windows by blocks of time, so that no row reaches both sides. Positions ascend."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

MATCHED_VALUES = 8
"""Two windows overlap when this many consecutive values are equal, which chance hardly brings about."""


def hold_out(blocks: np.ndarray, every: int, rng: np.random.Generator) -> np.ndarray:
    """A mask of the windows in one random block of each `every` consecutive ones."""
    count = blocks.max() + 1
    groups = max(count // every, 1)
    edges = np.arange(groups + 1) * count // groups
    return np.isin(blocks, rng.integers(edges[:-1], edges[1:]))


def purge(positions: np.ndarray, length: int, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the kept and the held windows, less those that overlap a later one on the other side."""
    changes = np.flatnonzero(held[1:] != held[:-1]) + 1
    following = np.searchsorted(changes, np.arange(len(positions)), side="right")
    clear = np.append(positions[changes], np.inf)[following] - positions >= length
    return clear & ~held, clear & held


def number_blocks(positions: np.ndarray, length: int, span: int) -> np.ndarray:
    """Each window's block, from 0. Each run of overlapping windows is cut evenly, about every `span` rows."""
    starts = np.append(True, np.diff(positions) >= length)
    run = np.cumsum(starts) - 1
    first, last = positions[starts], positions[np.roll(starts, -1)]
    extent = last - first + 1
    pieces = np.maximum(np.rint(extent / span), 1).astype(int)
    piece = (positions - first[run]) * pieces[run] // extent[run]
    return np.cumsum(starts | np.append(True, np.diff(piece) != 0)) - 1


def recover_positions(windows: np.ndarray) -> np.ndarray:
    """Positions for windows in any order, such that those cut from one series overlap as they did there.

    Unrelated windows come out at least a length apart.
    """
    count, length, _ = windows.shape
    if length == 1:
        return np.arange(count)
    keys = _stretch_keys(windows)
    openings, members, nodes = np.unique(keys[:, 0], return_index=True, return_inverse=True)
    own = np.arange(len(openings))
    # Link each window to the first one that opens inside it.
    later = keys[members, 1:]
    found = np.searchsorted(openings, later).clip(max=len(openings) - 1)
    hits = (openings[found] == later) & (found != own[:, None])
    linked, first = hits.any(1), hits.argmax(1)
    links = csr_matrix((first[linked] + 1.0, (found[own, first][linked], own[linked])), shape=(len(own),) * 2)
    rows, _, ends = dijkstra(links, indices=own[~linked], min_only=True, return_predecessors=True)
    # Data that repeats itself links up in circles, which reach no end.
    chained = np.isfinite(rows)
    stride = (count + 1) * length
    return (np.where(chained, ends, own) * stride - np.where(chained, rows, 0).astype(np.int64))[nodes]


def _stretch_keys(windows: np.ndarray) -> np.ndarray:
    """A hash of the few steps that start at each step: (windows, at least 2). Sums wrap around."""
    _, length, features = windows.shape
    steps = min(-(-MATCHED_VALUES // features), length - 1)
    factors = np.random.default_rng(0).integers(2**64, size=features + steps, dtype=np.uint64) | np.uint64(1)
    rows = np.einsum("ijk,k->ij", windows.astype(np.float32, copy=False).view(np.uint32), factors[:features])
    return sliding_window_view(rows, steps, axis=1) @ factors[features:]
