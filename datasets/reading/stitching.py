"""Rejoin ready windows into the series they were cut from, so that a split by rows cannot leak."""

import numpy as np
from pandas.util import hash_array

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Odd, so multiplying by it modulo 2**64 loses nothing.


def stitch(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From (windows, length, features): the rows, each series' first row and each window's first row.

    A window continues another when it begins with the other's last rows, at any stride and wherever in the
    array it stands. A window that continues none starts a series.
    """
    count, length, features = windows.shape
    successor, stride = _link(windows)
    order, is_first = _walk(successor)
    advance = np.where(is_first[1:], length, stride[order[:-1]])
    positions = np.concatenate([[0], np.cumsum(advance)])
    place = np.empty(count, np.int64)
    place[order] = positions
    rows = np.empty((positions[-1] + length, features))
    for step in range(length):
        rows[place + step] = windows[:, step]
    return rows, positions[is_first], positions


def _link(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each window's successor (-1 for none) and how many rows later it starts. Long overlaps come first."""
    count, length, _ = windows.shape
    powers = _MULTIPLIER ** np.arange(length, dtype=np.uint64)
    prefixes = _prefix_hashes(windows, powers)
    successor, stride = np.full(count, -1), np.zeros(count, np.int64)
    is_taken = np.zeros(count, bool)

    def join(earlier: np.ndarray, later: np.ndarray, shift: int) -> None:
        # Hashes only propose a pair; the values decide.
        for step in range(length - shift):
            if not earlier.size:
                return
            tail, head = windows[earlier, step + shift], windows[later, step]
            same = ((tail == head) | (np.isnan(tail) & np.isnan(head))).all(axis=1) & (earlier != later)
            earlier, later = earlier[same], later[same]
        successor[earlier], stride[earlier], is_taken[later] = later, shift, True

    for shift in range(1, length):
        tails = prefixes[-1] - prefixes[shift - 1]
        heads = prefixes[-1 - shift] * powers[shift]
        # Neighbours first: in a flat stretch many windows match, and the stored order tells them apart.
        neighbours = np.flatnonzero((tails[:-1] == heads[1:]) & (successor[:-1] < 0) & ~is_taken[1:])
        join(neighbours, neighbours + 1, shift)
        ends, starts = np.flatnonzero(successor < 0), np.flatnonzero(~is_taken)
        _, end, start = np.intersect1d(tails[ends], heads[starts], return_indices=True)
        join(ends[end], starts[start], shift)
    return successor, stride


def _prefix_hashes(windows: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """(length, windows): a polynomial hash of each window's rows up to each step."""
    count, length, features = windows.shape
    weights = _MULTIPLIER ** np.arange(features, dtype=np.uint64)
    hashes = np.empty((length, count), np.uint64)
    for step in range(length):
        cells = hash_array(windows[:, step].astype(np.float64).ravel()).reshape(count, features)
        hashes[step] = hash_array((cells * weights).sum(axis=1)) * powers[step]
    return np.cumsum(hashes, axis=0, out=hashes)


def _walk(successor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All windows, chain by chain, and which of them open a chain."""
    following = successor.tolist()
    unseen = [True] * len(following)
    order, is_first = [], []
    heads = np.setdiff1d(np.arange(len(following)), successor).tolist()
    # What no head leads to is a loop, as periodic data make; it is opened at its earliest window.
    for head in [*heads, *range(len(following))]:
        window = head
        while window >= 0 and unseen[window]:
            unseen[window] = False
            order.append(window)
            is_first.append(window == head)
            window = following[window]
    return np.array(order), np.array(is_first)
