"""TS2Vec's training (Yue et al., 2022), with the settings that Context-FID uses."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, max_pool2d

from .ts2vec import EMBEDDING, Encoder

BATCH = 8
_DROPOUT = 0.1


class Crops(NamedTuple):
    """Two overlapping views of each window in a batch, and the noise they are encoded with."""

    starts: np.ndarray
    """(2, windows): each view's first step."""
    lengths: np.ndarray
    """(2,). The first view ends with the overlap, and the second begins with it."""
    overlap: int
    kept: np.ndarray
    """(longer length, 2, windows): False where a step is masked."""
    dropout: np.ndarray
    """(overlap, 2, windows, 320): the factors on the output."""


def default_steps(windows: np.ndarray) -> int:
    return 200 if windows.size <= 100_000 else 600


def train(encoder: Encoder, windows: np.ndarray, steps: int, rng: np.random.Generator) -> None:
    """Train in place, and leave the mean of the initial weights and those after every update."""
    weights: list[Tensor] = list(encoder.parameters())
    averages = [weight.detach().clone() for weight in weights]
    optimiser = torch.optim.AdamW(weights, lr=1e-3, fused=True)
    for step, rows in enumerate(islice(batches(len(windows), rng), steps), start=1):
        crops = draw_crops(len(rows), windows.shape[1], rng)
        optimiser.zero_grad()
        hierarchical_loss(encode_overlap(encoder, windows[rows], crops)).backward()
        optimiser.step()
        with torch.no_grad():
            torch._foreach_lerp_(averages, weights, 1 / (step + 1))
    with torch.no_grad():
        torch._foreach_copy_(weights, averages)


def batches(count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Endless shuffled epochs, each without its partial last batch."""
    while True:
        yield from rng.permutation(count)[: count - count % BATCH].reshape(-1, BATCH)


def draw_crops(count: int, length: int, rng: np.random.Generator) -> Crops:
    overlap = int(rng.integers(2, length, endpoint=True))
    start = rng.integers(0, length - overlap, endpoint=True)
    extended_start = rng.integers(0, start, endpoint=True)
    extended_end = rng.integers(start + overlap, length, endpoint=True)
    shifts = rng.integers(-extended_start, length - extended_end, count, endpoint=True)
    lengths = np.array([start + overlap - extended_start, extended_end - start])
    kept = rng.random((lengths.max(), 2, count)) < 0.5
    survives = rng.random((overlap, 2, count, EMBEDDING), np.float32) >= _DROPOUT
    starts = np.stack([extended_start + shifts, start + shifts])
    return Crops(starts, lengths, overlap, kept, survives * np.float32(1 / (1 - _DROPOUT)))


def encode_overlap(encoder: Encoder, batch: np.ndarray, crops: Crops) -> Tensor:
    """Both views in one pass: (windows, length, features) to (overlap, 2, windows, 320)."""
    like = encoder.projection.weight
    steps = np.arange(crops.lengths.max())[:, None, None]
    inside = np.broadcast_to(steps < crops.lengths[:, None], crops.kept.shape)
    views = batch[np.arange(len(batch)), (crops.starts + steps) * inside]
    rows = np.arange(inside.size).reshape(inside.shape)
    first_end = crops.lengths[0]
    wanted = np.stack([rows[first_end - crops.overlap : first_end, 0], rows[: crops.overlap, 1]], axis=1)
    encoded = encoder.encode_crops(
        torch.from_numpy(views).to(like).flatten(1, 2),
        torch.from_numpy(inside.flatten()).to(like)[:, None],
        torch.from_numpy(crops.kept.flatten()).to(like)[:, None],
        torch.from_numpy(wanted.flatten()).to(like.device),
    )
    return encoded.view(crops.dropout.shape) * torch.from_numpy(crops.dropout).to(like)


def hierarchical_loss(z: Tensor) -> Tensor:
    """The instance and temporal contrasts of (steps, 2, windows, channels), averaged over pooling levels."""
    levels = len(z).bit_length()
    windows = z.shape[2]
    same_window = torch.arange(2 * windows, device=z.device).roll(windows)
    terms = [_contrast(z.flatten(1, 2), same_window)]
    while len(z) > 1:
        same_step = torch.arange(2 * len(z), device=z.device) ^ 1
        terms.append(_contrast(z.flatten(0, 1).transpose(0, 1), same_step))
        z = _halve(z)
        terms.append(_contrast(z.flatten(1, 2), same_window))
    return torch.stack(terms).sum() / (2 * levels)


def _contrast(vectors: Tensor, partners: Tensor) -> Tensor:
    """Cross-entropy of finding each vector's partner among the others of its group: (groups, n, channels)."""
    not_itself = torch.diag(vectors.new_full(partners.shape, -torch.inf))
    similarity = torch.baddbmm(not_itself, vectors, vectors.mT)
    return cross_entropy(similarity.flatten(0, 1), partners.repeat(len(vectors)))


def _halve(z: Tensor) -> Tensor:
    """Max-pool the first axis, as an image with channels last: the only layout that pools in vectors."""
    image = z.view(1, len(z), 1, -1).permute(0, 3, 1, 2)
    return max_pool2d(image, (2, 1)).permute(0, 2, 3, 1).reshape(-1, *z.shape[1:])
